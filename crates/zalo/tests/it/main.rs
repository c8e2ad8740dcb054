//! The adapter under the real engine, against the fake server, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod content;
mod contract;
mod events;
mod formatting;
mod polling;
mod sending;
mod webhook;

use chatpost::{Failure, Message, ReceiveHealth};
use chatpost_testkit::{PUBLIC_URL, echo, health, secs};
use chatpost_zalo::Config;
use chatpost_zalo::fake::{FakeZalo, SECRET, Shown, WEBHOOK_URL};

type Bot = chatpost_testkit::Bot<FakeZalo>;

const ANN: &str = "0123456789abcdef0123";

async fn start_polling() -> Bot {
    start_with(|config| config).await
}

/// Its owner has registered the webhook.
async fn start_with_webhook() -> Bot {
    let bot = start_with(|config| config.webhook_secret(SECRET)).await;
    bot.fake.set_webhook(WEBHOOK_URL);
    bot
}

async fn start_with(configure: fn(Config) -> Config) -> Bot {
    Bot::start(FakeZalo::start(), move |zalo| configure(zalo.config()).build().unwrap()).await
}

/// What a message that has to arrive adds to Ann's chat.
async fn shows(bot: &Bot, message: Message) -> Vec<Shown> {
    let before = bot.fake.messages(ANN).len();
    bot.send(message).await;
    bot.fake.messages(ANN).split_off(before)
}

fn why_deaf(bot: &Bot) -> Option<Failure> {
    match health(&bot.post) {
        ReceiveHealth::Failing(failure) | ReceiveHealth::Unauthorized(failure) => Some(failure),
        _ => None,
    }
}
