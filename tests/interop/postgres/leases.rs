//! Who has an account, and when it is given up.

use std::time::Duration;

use chatpost::{Allow, Chatpost, Delivers, ReceiveHealth, Turn};
use chatpost_testkit::{Cluster, Scripted, eventually};
use chatpost_tests::{finish, signal};
use rustix::process::Signal;
use tokio::time::{Instant, sleep};

use super::{Database, connect, start};
use crate::{home, until};

#[tokio::test]
async fn a_receiver_that_was_cut_off_is_replaced_in_time_and_stands_by_once_it_is_back() {
    let (cluster, platform) = (Cluster::start(), Scripted::new());
    let admin = connect(&cluster.url()).await;
    admin.batch_execute("CREATE ROLE far SUPERUSER LOGIN PASSWORD 'hunter2'").await.unwrap();
    let serve = async |url: &str| {
        let post = start(url, &platform, Delivers::Everything).await;
        let (serving, echo) = (post.clone(), async |turn: Turn| Ok(turn.text().to_owned()));
        tokio::spawn(async move { serving.serve(Allow::anyone(), echo).await });
        post
    };
    let stands_by = |post: &Chatpost| post.health()[0].receiving == ReceiveHealth::Standby;
    let far = serve(&cluster.url().replace("//chatpost", "//far")).await;
    platform.say("chat", "ann", "before");
    eventually(|| platform.visible("chat") == ["before"]).await;
    far.drain().await.unwrap();
    let near = serve(&cluster.url()).await;

    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'far'";
    admin.batch_execute("ALTER ROLE far NOLOGIN").await.unwrap();
    admin.batch_execute(cut).await.unwrap();
    let cut_at = Instant::now();
    eventually(|| near.health()[0].owner && !stands_by(&near)).await;
    assert!(cut_at.elapsed() < Duration::from_secs(10), "{:?}", cut_at.elapsed());

    // No event comes, so no refused write tells it.
    admin.batch_execute("ALTER ROLE far LOGIN").await.unwrap();
    eventually(|| !far.health()[0].owner && stands_by(&far)).await;
    platform.say("chat", "ann", "after");
    eventually(|| platform.visible("chat") == ["before", "after"]).await;
}

#[tokio::test]
async fn a_one_off_send_that_waits_long_takes_no_account_from_a_worker() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let worker = start(&database.url, &platform, Delivers::Everything).await;
    worker.add_account("b", platform.adapter(), Default::default()).await.unwrap();
    let _send = start(&database.url, &platform, Delivers::OwnLanes).await;
    sleep(Duration::from_secs(9)).await;
    assert!(worker.health().iter().all(|account| account.owner));
}

#[tokio::test]
async fn a_start_that_fails_frees_the_accounts_that_it_had_taken() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let builder = Chatpost::builder().postgres(&*database.url).account("a", platform.adapter());
    builder.account("a:b", platform.adapter()).start().await.unwrap_err();
    assert!(start(&database.url, &platform, Delivers::Everything).await.health()[0].owner);
}

#[tokio::test]
async fn every_command_frees_its_leases_and_keeps_the_url_from_a_turn() {
    let (database, home) = (Database::new().await, home());
    home.configure(format!("store = {:?}\n[accounts.me]\nchannel = \"console\"", database.url));
    let client = connect(&database.url).await;
    let held = "SELECT FROM chatpost.lease WHERE worker IS NOT NULL
        UNION ALL SELECT FROM chatpost.worker";
    let is_free = async || client.query(held, &[]).await.unwrap().is_empty();
    for (line, input, code) in [
        ("send me:1 hi", "", 0),
        ("send me:1 --stream", "hi", 0),
        ("send me:1 --file absent", "", 2),
        ("send --batch", r#"{"to":"me:1","text":"hi"}"#, 0),
        ("outbox drain", "", 0),
        ("status", "", 0),
        ("doctor", "", 0),
        ("resume me", "", 0),
        ("run -- cat", "hi\n", 0),
    ] {
        let ran = home.pipe(input, &Vec::from_iter(line.split(' '))).await;
        assert!(ran.code == code && is_free().await, "{line}: {ran:?}");
    }

    let mut run = home.command(&["-vv", "run", "--", "sh", "-c", "env > part; mv part env"]);
    let mut run = run.env("DATABASE_URL", &database.url).spawn().unwrap();
    let mut keyboard = run.stdin.take().unwrap();
    tokio::io::AsyncWriteExt::write_all(&mut keyboard, b"hi\n").await.unwrap();
    let stop = until(async || home.path("env").exists());
    // Its log is read only at the end, and must not fill the pipe meanwhile.
    let mut log = run.stderr.take().unwrap();
    let log = tokio::spawn(async move {
        let mut text = String::new();
        tokio::io::AsyncReadExt::read_to_string(&mut log, &mut text).await.map(|_| text)
    });
    stop.await;
    signal(&run, Signal::TERM);
    assert!(finish(run).await.code == 0 && is_free().await);
    let seen = std::fs::read_to_string(home.path("env")).unwrap() + &log.await.unwrap().unwrap();
    assert!(seen.contains("CHATPOST_SENDER") && !seen.contains("hunter2"), "{seen}");
}
