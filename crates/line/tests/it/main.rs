//! The adapter under the real engine, against the fake server, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod content;
mod contract;
mod events;
mod formatting;
mod quotes;
mod receiving;
mod replies;
mod sending;

use chatpost::{MessageEntry, Payload};
use chatpost_line::Config;
use chatpost_line::fake::{FakeLine, Via};
use chatpost_testkit::{echo, secs};

type Bot = chatpost_testkit::Bot<FakeLine>;

const ANN: &str = "U0123456789abcdef0123456789abcdef";
const GROUP: &str = "C0123456789abcdef0123456789abcdef";

fn numbers(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

fn payloads(count: usize) -> Vec<Payload> {
    numbers(count).into_iter().map(Payload::plain).collect()
}

async fn start() -> Bot {
    start_with(|config| config).await
}

async fn start_with(configure: fn(Config) -> Config) -> Bot {
    Bot::start(FakeLine::start(), move |line| configure(line.config()).build().unwrap()).await
}

async fn outbox(bot: &Bot) -> Vec<MessageEntry> {
    bot.post.messages(None, None, 99).await.unwrap()
}

/// Each request to post: its endpoint, its number of messages, and its status.
fn attempts(bot: &Bot) -> Vec<(Via, usize, u16)> {
    bot.fake.attempts().iter().map(|it| (it.via, it.messages, it.status)).collect()
}
