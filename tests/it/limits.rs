//! Each stated limit, tried at it and just over it, by a binary that is short of memory.

mod webhooks;

use std::sync::Arc;
use std::time::{Duration, Instant};

use chatpost::store::SqliteStore;
use chatpost::{Chatpost, MAX_TEXT_BYTES, Message, Target};
use chatpost_telegram::fake::FakeTelegram;
use chatpost_testkit::eventually;
use chatpost_tests::{Home, Ran, feed, finish, signal};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Child;

use crate::account;

/// With room for a machine that is busy with other tests.
const QUICK: Duration = Duration::from_secs(20);
const MEMORY: usize = 128 << 20;
const SORRY: &str = "Sorry, I could not answer that message.";

/// The binary, with one Telegram account, the usual 1024 file handles, and a cap on its data.
struct Capped {
    home: Home,
    telegram: FakeTelegram,
    memory: usize,
}

impl Capped {
    fn new() -> Self {
        let (home, telegram) = (Home::new("prlimit"), FakeTelegram::start());
        home.configure(account(&telegram));
        Self { home, telegram, memory: MEMORY }
    }

    fn spawn(&self, args: &[&str]) -> Child {
        let binary = env!("CARGO_BIN_EXE_chatpost-under-test");
        let data = format!("--data={}", self.memory);
        let mut command = self.home.command(&[&data, "--nofile=1024", "--core=0", binary]);
        // Stacks count as data, and there would be one for each core.
        command.args(args).env("TOKIO_WORKER_THREADS", "2").spawn().unwrap()
    }

    async fn pipe(&self, input: impl Into<Vec<u8>>, args: &[&str]) -> Ran {
        survived(feed(self.spawn(args), input)).await
    }

    async fn refuses(&self, input: impl Into<Vec<u8>>, args: &[&str], cause: &str) {
        let started = Instant::now();
        let ran = self.pipe(input, args).await;
        assert!(ran.code == 2 && ran.err.contains(cause), "{}: {}", ran.code, ran.err);
        assert!(started.elapsed() < QUICK && ran.err.len() < 1000, "{}", ran.err);
    }

    async fn takes(&self, input: impl Into<Vec<u8>>, args: &[&str]) {
        let ran = self.pipe(input, args).await;
        assert_eq!(ran.code, 0, "{}", ran.err);
    }

    async fn list(&self, book: &str, field: &str) -> Vec<Value> {
        let listed = self.pipe("", &[book, "list", "--json"]).await.json();
        listed.iter().map(|entry| entry[field].clone()).collect()
    }
}

async fn survived(child: Child) -> Ran {
    let ran = finish(child).await;
    assert!(ran.code != -1 && !ran.err.contains("panicked"), "{}", ran.err);
    ran
}

async fn stop(bot: Child) {
    signal(&bot, Signal::TERM);
    assert_eq!(survived(bot).await.code, 0);
}

#[tokio::test]
async fn a_text() {
    let (bot, most) = (Capped::new(), "x".repeat(MAX_TEXT_BYTES));
    for over in [1, MEMORY] {
        let text = "x".repeat(MAX_TEXT_BYTES + over);
        bot.refuses(text.clone(), &["send", "tg:7"], "the limit is 2097152").await;
        bot.refuses(text, &["send", "tg:8", "--stream"], "the limit is 2097152").await;
    }
    bot.takes(most.clone(), &["send", "tg:7", "--no-wait"]).await;
    assert!(bot.list("outbox", "text").await.last() == Some(&most.into()));
    assert_eq!(bot.telegram.visible(7), [""; 0]);
}

#[tokio::test]
async fn a_key_and_each_id() {
    let (bot, most, over) = (Capped::new(), "7".repeat(512), "7".repeat(513));
    bot.refuses("x", &["send", "tg:7", "--key", &over], "513, and the limit is 512").await;
    bot.refuses("x", &["send", &format!("tg:{over}")], "512 bytes").await;
    for id in ["--thread", "--reply-to"] {
        bot.refuses("x", &["send", "tg:7", id, &over], "512 bytes").await;
    }
    bot.takes("x", &["send", "tg:7", "--key", &most]).await;
    assert_eq!(bot.list("outbox", "key").await, [most.as_str()]);

    // Telegram's own ids are shorter.
    bot.home.configure("[accounts.console]\nchannel = \"console\"");
    bot.takes("x", &["send", &format!("console:{most}")]).await;
}

#[tokio::test]
async fn a_file_to_send() {
    let (bot, send) = (Capped::new(), ["send", "tg:7", "--file", "big.bin"]);
    let file = std::fs::File::create(bot.home.path("big.bin")).unwrap();
    file.set_len((50 << 20) + 1).unwrap();
    bot.refuses("", &send, "52428801, and the limit is 52428800").await;
    assert!(bot.list("outbox", "id").await.is_empty());

    file.set_len(50 << 20).unwrap();
    bot.takes("", &[&send[..], &["--no-wait"]].concat()).await;
    assert_eq!(bot.list("outbox", "state").await, ["queued"]);
}

#[tokio::test]
async fn a_file_to_download() {
    let bot = Capped::new();
    let script = r#"wc -c < "$CHATPOST_ATTACHMENTS""#;
    let run = bot.spawn(&["run", "--allow", "7", "--", "sh", "-c", script]);
    for size in [(25 << 20) + 1, 25 << 20] {
        let document = bot.telegram.upload("big.bin", &vec![0; size]);
        bot.telegram.say_with(7, 7, "", json!({"text": null, "document": document}));
    }
    eventually(|| bot.telegram.visible(7) == [SORRY, "26214400"]).await;
    stop(run).await;
    assert_eq!(bot.list("inbox", "state").await, ["dead_letter", "handled"]);
    let cause = bot.list("inbox", "error").await[0].to_string();
    assert!(cause.contains("26214401, and the limit is 26214400"), "{cause}");
}

#[tokio::test]
async fn a_line_of_a_batch() {
    let bot = Capped::new();
    let line = |text: &str, length: usize| {
        let line = json!({"to": "tg:7", "text": text}).to_string();
        " ".repeat(length.saturating_sub(line.len())) + &line + "\n"
    };
    let most = 4 * MAX_TEXT_BYTES;
    let lines = [line("a", most), line("b", most + 1), line("c", MEMORY), line("d", 0)].concat();
    bot.refuses(lines, &["send", "--batch"], "line 2: it is too large: the limit is 8388608").await;
    assert_eq!(bot.telegram.visible(7), ["a", "d"]);
}

#[tokio::test]
async fn the_output_of_a_turn() {
    let bot = Capped::new();
    let script = r#"head -c "$(cat)" /dev/zero | tr '\0' x"#;
    let run = bot.spawn(&["run", "--allow", "7", "--", "sh", "-c", script]);
    for size in [MAX_TEXT_BYTES + 1, 8 * MEMORY, 3] {
        bot.telegram.say(7, 7, &size.to_string());
    }
    eventually(|| bot.telegram.visible(7).contains(&"xxx".into())).await;
    stop(run).await;
    assert_eq!(bot.list("inbox", "state").await, ["dead_letter", "dead_letter", "handled"]);
    for cause in &bot.list("inbox", "error").await[..2] {
        assert!(cause.to_string().contains("the limit is 2097152"), "{cause}");
    }
}

/// Text is never refused for its markup, so one with too many marks is sent as it is written.
#[tokio::test]
async fn markdown_that_is_nested_for_as_long_as_a_text_can_be() {
    let bot = Capped::new();
    for (opening, closing) in [(">", ""), ("- ", ""), ("*a ", " a*"), ("[", "](a)"), ("![", "](a)")]
    {
        let depth = (MAX_TEXT_BYTES - 10) / (opening.len() + closing.len());
        let text = opening.repeat(depth) + "inmost" + &closing.repeat(depth);
        let ran = bot.pipe(text, &["render", "--channel", "telegram"]).await;
        assert!(ran.code == 0 && ran.out.contains("inmost"), "{opening}: {}", ran.err);
    }
}

/// Only the library can lower this limit from ten million.
#[tokio::test]
async fn the_backlog() {
    let Capped { home, telegram, .. } = Capped::new();
    let store = SqliteStore::open_with_backlog_limit(home.path("bot.db"), 3).await.unwrap();
    let builder = Chatpost::builder().store(Arc::new(store)).account("tg", telegram.adapter());
    let post = builder.start().await.unwrap();
    let enqueue = |text| post.enqueue(Message::to(Target::new("tg", "7")).plain(text));
    telegram.server.set_reachable(false);
    for text in ["1", "2", "3"] {
        enqueue(text).await.unwrap();
    }
    let refusal = enqueue("4").await.unwrap_err().to_string();
    assert!(refusal.contains("backlog is at its limit"), "{refusal}");

    telegram.server.set_reachable(true);
    post.drain().await.unwrap();
    enqueue("5").await.unwrap();
    eventually(|| telegram.visible(7) == ["1", "2", "3", "5"]).await;
}
