//! A disk that is really full: a small tmpfs, in a namespace of the test's own.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Command, Stdio};

use chatpost_line::fake::{self as line, FakeLine, user};
use chatpost_telegram::fake::{self as telegram, FakeTelegram};
use chatpost_testkit::eventually;

use crate::{client, free_address, home, until};

const MOUNTED: &str = "CHATPOST_TEST_SMALL_DISK";

#[tokio::test]
async fn a_full_disk_refuses_new_work_and_the_worker_recovers() {
    if let Some(disk) = std::env::var_os(MOUNTED) {
        return fill_and_free(disk.as_ref()).await;
    }
    let script = format!("mount -t tmpfs -o size=4m tmpfs \"${MOUNTED}\" && exec \"$@\"");
    let (folder, mut again) = (home(), Command::new("unshare"));
    again.args(["-Urm", "sh", "-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
    let ran = again.arg("disk::").env(MOUNTED, folder.path("")).output().unwrap();
    let told = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success() && told.contains(" 1 passed"), "{told}");
}

/// Telegram is polled, and LINE has only a webhook.
async fn fill_and_free(disk: &Path) {
    let (home, address) = (home(), free_address());
    let (telegram, line) = (FakeTelegram::start(), FakeLine::start());
    home.configure(format!(
        "store = {:?}\nlisten = \"{address}\"\nadmin_listen = \"{address}\"\n\
         [accounts.tg]\nchannel = \"telegram\"\ntoken = {:?}\napi_url = {:?}\npacing = false\n\
         [accounts.line]\nchannel = \"line\"\ntoken = {:?}\nsecret = {:?}\napi_url = {:?}",
        disk.join("chatpost.db"),
        telegram::TOKEN,
        telegram.server.url(),
        line::TOKEN,
        line::SECRET,
        line.server.url(),
    ));
    let client = client();
    let accounts_that_are = async |state: &str| {
        let health = client.get(format!("http://{address}/healthz")).send().await.unwrap();
        health.text().await.unwrap().matches(&format!("\"receiving\":\"{state}\"")).count()
    };
    let webhook = async || {
        let request = line.webhooks.unacked().remove(0);
        let post = client.post(format!("http://{address}/webhook/line"));
        post.headers(request.headers).body(request.body).send().await.unwrap().status()
    };
    let mut worker = home.command(&["run", "--allow", "*", "--", "cat"]);
    let _worker = worker.stderr(Stdio::null()).spawn().unwrap();
    telegram.say(5, 5, "before");
    eventually(|| telegram.visible(5) == ["before"]).await;
    assert_eq!(home.run(&["outbox", "drain"]).await.code, 0);

    let filled = std::fs::write(disk.join("ballast"), vec![1; 4 << 20]);
    assert_eq!(filled.unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    let refused = home.run(&["send", "tg:6", "refused"]).await;
    assert!(refused.code == 1 && refused.err.contains("disk is full"), "{refused:?}");
    telegram.say(5, 5, "during");
    line.say(&user(0), "during");
    assert_eq!(webhook().await, 503);
    until(async || accounts_that_are("failing").await == 2).await;
    assert_eq!((telegram.visible(5).len(), telegram.unconfirmed().len()), (1, 1));
    assert_eq!(home.outbox().await.len(), 1, "an operator can still look");

    std::fs::remove_file(disk.join("ballast")).unwrap();
    until(async || accounts_that_are("live").await == 2).await;
    assert_eq!(webhook().await, 200);
    eventually(|| telegram.visible(5) == ["before", "during"]).await;
    eventually(|| line.visible(&user(0)) == ["during"]).await;
    assert_eq!(home.run(&["send", "tg:6", "after"]).await.code, 0);
    assert_eq!(telegram.visible(6), ["after"]);
}
