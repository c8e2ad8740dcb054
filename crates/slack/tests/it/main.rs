//! The adapter under the real engine, against the fake workspace, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod backfill;
mod content;
mod contract;
mod credentials;
mod files;
mod formatting;
mod receiving;
mod sending;
mod streaming;
mod threads;
mod unknown_sends;
mod webhook;

use std::time::Duration;

use chatpost::{Allow, Chatpost, ReceiveHealth, Turn, TurnError};
use chatpost_slack::fake::FakeSlack;
use chatpost_testkit::{Rig, eventually};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

async fn echo(turn: Turn) -> Result<String, TurnError> {
    Ok(format!("re: {}", turn.text()))
}

async fn start() -> (Rig, FakeSlack, Chatpost) {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    let post = rig.start(slack.adapter()).await;
    (rig, slack, post)
}

async fn until_live(post: &Chatpost) {
    eventually(|| post.health().iter().all(|it| it.receiving == ReceiveHealth::Live)).await;
}

/// A process that echoes, once it is listening.
async fn bot(rig: &Rig, slack: &FakeSlack) -> Chatpost {
    let post = rig.start(slack.adapter()).await;
    rig.serve(&post, Allow::anyone(), echo);
    until_live(&post).await;
    post
}
