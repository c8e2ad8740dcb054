//! The adapter under the real engine, against the fake server, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod auth;
mod content;
mod contract;
mod events;
mod formatting;
mod pubsub;
mod sending;
mod webhook;

use chatpost::{Event, Message};
use chatpost_googlechat::Config;
use chatpost_googlechat::fake::{Content, FakeGoogleChat, Setup};
use chatpost_testkit::{echo, health, secs, to};

type Bot = chatpost_testkit::Bot<FakeGoogleChat>;

const DM: &str = "spaces/DM0";
const ROOM: &str = "spaces/ROOM0";

async fn start() -> Bot {
    start_with(Setup::ProjectNumber, |config| config).await
}

async fn start_with(setup: Setup, configure: fn(Config) -> Config) -> Bot {
    let chat = FakeGoogleChat::start(setup);
    Bot::start(chat, move |chat| configure(chat.config()).build().unwrap()).await
}

async fn echoing(setup: Setup) -> Bot {
    let bot = start_with(setup, |config| config).await;
    bot.serve(echo);
    bot
}

/// What a message to the direct chat shows.
async fn shows(bot: &Bot, message: impl FnOnce(Message) -> Message) -> Vec<Content> {
    let before = bot.fake.messages(DM).len();
    bot.send(message(to(DM))).await;
    bot.fake.messages(DM).into_iter().skip(before).map(|it| it.content).collect()
}

async fn received(bot: &Bot) -> Vec<Event> {
    let entries = bot.post.events(None, None, 999).await.unwrap();
    entries.into_iter().filter_map(|entry| entry.event).collect()
}

fn calls_to(bot: &Bot, chat: &str) -> usize {
    bot.fake.faults.calls().iter().filter(|call| call.chat == chat).count()
}
