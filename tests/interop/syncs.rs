//! As strace sees it, no ack and no platform call comes before the sync of what it depends on.

use std::collections::HashMap;

use chatpost_telegram::fake::{FakeTelegram, TOKEN};
use chatpost_testkit::eventually;
use chatpost_tests::{Home, client, finish, reserve_port, signal};
use rustix::process::Signal;
use tokio::process::Child;

const QUESTION: &str = "the-question";
const ANSWER: &str = "THE-QUESTION";
const PARTS: usize = 3;

#[tokio::test]
async fn a_poll_confirms_and_answers_only_what_is_synced() {
    let (home, telegram) = (Home::new("strace"), FakeTelegram::start());
    home.configure(account(&telegram));
    let update = ask(&telegram);
    let bot = start(&home);
    eventually(|| telegram.unconfirmed().is_empty()).await;
    let offset = update["update_id"].as_i64().unwrap() + 1;
    judge(&trace(&home, bot, &telegram).await, &format!(r#"\"offset\":{offset}"#));
}

#[tokio::test]
async fn a_webhook_confirms_and_answers_only_what_is_synced() {
    let (home, telegram) = (Home::new("strace"), FakeTelegram::start());
    let (_port, address) = reserve_port();
    let top = format!("listen = \"{address}\"\npublic_url = \"http://{address}\"\n");
    home.configure(top + &account(&telegram) + "webhook_secret = \"s3cret\"");
    let bot = start(&home);
    eventually(|| telegram.webhook().is_some()).await;
    let request = client().post(format!("http://{address}/webhook/tg")).json(&ask(&telegram));
    let response = request.header("x-telegram-bot-api-secret-token", "s3cret").send().await;
    assert_eq!(response.unwrap().status(), 200);
    judge(&trace(&home, bot, &telegram).await, "HTTP/1.1 200");
}

fn account(telegram: &FakeTelegram) -> String {
    let url = telegram.server.url();
    format!(
        "[accounts.tg]\nchannel = \"telegram\"\ntoken = \"{TOKEN}\"\napi_url = \"{url}\"\npacing = false\n"
    )
}

fn ask(telegram: &FakeTelegram) -> serde_json::Value {
    telegram.say(5, 5, &format!("{QUESTION} ").repeat(300));
    telegram.unconfirmed().remove(0)
}

/// `-D` makes the bot itself our child. Syncs are slowed, so that whatever does not wait for one
/// is sure to overtake it.
fn start(home: &Home) -> Child {
    let strace = "-D -f -y -s 100000 -o trace -e inject=fsync,fdatasync:delay_enter=100ms \
                  -e trace=fsync,fdatasync,pwrite64,write,writev,sendto,sendmsg";
    let thrice = r#"a=$(tr a-z A-Z); printf '%s\n\n' "$a" "$a" "$a""#;
    let binary = env!("CARGO_BIN_EXE_chatpost-under-test");
    let bot = [binary, "run", "--allow", "5", "--", "sh", "-c", thrice];
    home.spawn(&Vec::from_iter(strace.split(' ').chain(bot)))
}

async fn trace(home: &Home, bot: Child, telegram: &FakeTelegram) -> Vec<Call> {
    eventually(|| telegram.visible(5).len() == PARTS).await;
    signal(&bot, Signal::TERM);
    let ran = finish(bot).await;
    assert_eq!(ran.code, 0, "{ran:?}");
    parse(&std::fs::read_to_string(home.path("trace")).unwrap())
}

/// Checks the trace, and that the check fails on the same trace with each fault planted in it.
fn judge(calls: &[Call], ack: &str) {
    assert_eq!(early_effects(calls, ack), [""; 0]);

    let everything = ["the ack", "the answer", "part 0", "part 1", "part 2"];
    let faults: [fn(&mut Call); 4] = [
        |sync| sync.text.clear(),
        |sync| sync.text = sync.text.replace("-wal>", ">"),
        |sync| sync.text = sync.text.replace("= 0", "= -1 EIO"),
        |sync| sync.ended = usize::MAX,
    ];
    for plant in faults {
        let mut calls = calls.to_vec();
        calls.iter_mut().filter(|call| call.is_sync()).for_each(plant);
        assert_eq!(early_effects(&calls, ack), everything);
    }
}

/// The effects that began before what they depend on was both written and synced.
fn early_effects(calls: &[Call], ack: &str) -> Vec<String> {
    let sent = |text| calls.iter().filter(move |it| it.is_on("<socket:") && it.text.contains(text));
    let parts = Vec::from_iter(sent("/sendMessage"));
    assert_eq!(parts.len(), PARTS);

    // What the effect is called, the effect, what has to be stored for it, and since when.
    let mut needs = vec![
        ("the ack".to_owned(), sent(ack).next().expect("there is an ack"), QUESTION, 0),
        ("the answer".to_owned(), parts[0], ANSWER, 0),
    ];
    let mut since = 0;
    for (number, part) in parts.into_iter().enumerate() {
        needs.push((format!("part {number}"), part, "in_flight", since));
        since = part.ended;
    }
    needs.retain(|&(_, effect, thing, since)| {
        let holds_it =
            |it: &&Call| it.began > since && it.is_on("-wal>") && it.text.contains(thing);
        let write = calls.iter().find(holds_it).expect("it is stored at some time");
        !calls.iter().any(|it| it.is_sync() && write.ended < it.began && it.ended < effect.began)
    });
    needs.into_iter().map(|(name, ..)| name).collect()
}

/// A system call, with the lines of the trace on which it began and ended.
#[derive(Clone)]
struct Call {
    text: String,
    began: usize,
    ended: usize,
}

impl Call {
    fn is_on(&self, file: &str) -> bool {
        self.text.split_inclusive('>').next().is_some_and(|start| start.contains(file))
    }

    fn is_sync(&self) -> bool {
        ["fsync(", "fdatasync("].iter().any(|name| self.text.starts_with(name))
            && self.is_on("-wal>")
            && self.text.contains("= 0")
    }
}

/// A call that another thread's call interrupts takes two lines.
fn parse(trace: &str) -> Vec<Call> {
    let (mut calls, mut unfinished) = (Vec::<Call>::new(), HashMap::new());
    for (line, text) in trace.lines().enumerate() {
        let (thread, text) = text.split_once(' ').unwrap();
        let text = text.trim_start();
        if text.starts_with("<... ") {
            let call: &mut Call = &mut calls[unfinished[thread]];
            call.text += text;
            call.ended = line;
        } else {
            unfinished.insert(thread, calls.len());
            let ended = if text.ends_with("<unfinished ...>") { usize::MAX } else { line };
            calls.push(Call { text: text.into(), began: line, ended });
        }
    }
    calls
}
