//! The adapter under the real engine, against fake relays, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod addresses;
mod content;
mod contract;
mod receiving;
mod relays;
mod sending;

use std::sync::Arc;

use chatpost::{Allow, Chatpost, Message, Payload, ReceiveHealth, SendOutcome, Turn};
use chatpost_nostr::Nostr;
use chatpost_nostr::fake::{FakeNostr, Person};
use chatpost_testkit::{Rig, eventually, health, secs};
use parking_lot::Mutex;

const DAY: u64 = 24 * 3600;

fn to(person: &Person) -> Message {
    chatpost_testkit::to(&person.npub()).wait_at_most(secs(120))
}

async fn start() -> (Rig, FakeNostr, Chatpost) {
    let (rig, nostr) = (Rig::new(), FakeNostr::start());
    let post = rig.start(nostr.adapter()).await;
    (rig, nostr, post)
}

async fn sent(post: &Chatpost, message: Message) {
    let outcome = post.send(message).await.unwrap();
    assert!(matches!(outcome, SendOutcome::Sent(_)), "{outcome}");
}

async fn failure(post: &Chatpost, message: Message) -> chatpost::Failure {
    match post.send(message).await.unwrap() {
        SendOutcome::Failed { failure, .. } => failure,
        outcome => panic!("it ended as {outcome}"),
    }
}

/// The text of each turn, over any number of processes.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    /// Starts a process that answers a text that ends in `?`, and waits until it is listening.
    async fn start(&self, rig: &Rig, adapter: Nostr) -> Chatpost {
        let (post, heard) = (rig.start(adapter).await, self.0.clone());
        rig.serve(&post, Allow::anyone(), async move |turn: Turn| {
            heard.lock().push(turn.text().into());
            let question = turn.text().strip_suffix('?');
            Ok(Payload::plain(question.map(|it| format!("{it}!")).unwrap_or_default()))
        });
        eventually(|| health(&post) == ReceiveHealth::Live).await;
        post
    }

    /// What has been heard, once that is `count` texts and a while has brought no more.
    async fn settled(&self, count: usize) -> Vec<String> {
        eventually(|| self.0.lock().len() >= count).await;
        tokio::time::sleep(secs(5)).await;
        self.0.lock().clone()
    }
}

async fn listening() -> (Rig, FakeNostr, Chatpost, Heard) {
    let (rig, nostr, heard) = (Rig::new(), FakeNostr::start(), Heard::default());
    let post = heard.start(&rig, nostr.adapter()).await;
    (rig, nostr, post, heard)
}
