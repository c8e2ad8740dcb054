//! The adapter under the real engine, against the fake server, on a virtual clock.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod contract;
mod events;
mod formatting;
mod invites;
mod receiving;
mod sending;
mod unknown_sends;

use std::sync::Arc;

use chatpost::{AccountOptions, Allow, Chatpost, Conversation, Event, ReceiveHealth, Turn};
use chatpost_matrix::fake::FakeMatrix;
use chatpost_testkit::{Rig, eventually, health, secs};
use parking_lot::Mutex;

const MESSAGE: &str = "m.room.message";

fn to(room: &str) -> chatpost::Message {
    chatpost_testkit::to(room).wait_at_most(secs(1200))
}

fn thread(room: &str, root: &str) -> Conversation {
    Conversation { chat: room.into(), thread: Some(root.into()) }
}

fn unpaced() -> AccountOptions {
    AccountOptions::default().pacing(false)
}

async fn start() -> (Rig, FakeMatrix, Chatpost) {
    let (rig, matrix) = (Rig::new(), FakeMatrix::start());
    let post = rig.start_with(matrix.adapter(), unpaced()).await;
    (rig, matrix, post)
}

/// The event of each turn, over any number of processes.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<Event>>>);

impl Heard {
    /// Starts a process, and waits until it is listening.
    async fn start(&self, rig: &Rig, matrix: &FakeMatrix, allow: Allow) -> Chatpost {
        let post = self.spawn(rig, matrix, allow).await;
        eventually(|| health(&post) == ReceiveHealth::Live).await;
        post
    }

    /// Starts a process that answers just "ping".
    async fn spawn(&self, rig: &Rig, matrix: &FakeMatrix, allow: Allow) -> Chatpost {
        let post = rig.start_with(matrix.adapter(), unpaced().all_events(true)).await;
        let heard = self.0.clone();
        rig.serve(&post, allow, async move |turn: Turn| {
            heard.lock().push(turn.event().clone());
            Ok(if turn.text() == "ping" { "pong".into() } else { chatpost::Answer::nothing() })
        });
        post
    }

    /// All that is heard within a few seconds.
    async fn events(&self) -> Vec<Event> {
        tokio::time::sleep(secs(10)).await;
        self.0.lock().clone()
    }

    async fn texts(&self) -> Vec<String> {
        self.events().await.into_iter().map(|event| event.text).collect()
    }

    async fn count(&self, count: usize) {
        eventually(|| self.0.lock().len() >= count).await;
    }
}

async fn listening() -> (Rig, FakeMatrix, Chatpost, Heard) {
    let (rig, matrix, heard) = (Rig::new(), FakeMatrix::start(), Heard::default());
    let post = heard.start(&rig, &matrix, Allow::anyone()).await;
    (rig, matrix, post, heard)
}
