//! All that the fake remembers.

use std::collections::HashMap;

use chatpost::Clock;
use chatpost_testkit::clock;
use serde_json::{Value, json};

use super::oauth::OAuth;
use super::pubsub::Published;
use super::{Content, USER};

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) clock: Clock,
    pub(super) oauth: OAuth,
    pub(super) messages: Vec<Message>,
    /// What each request id was answered with.
    pub(super) requests: HashMap<String, Value>,
    /// The thread for each space and key.
    pub(super) thread_keys: HashMap<(String, String), String>,
    /// The spaces that the app is not in.
    pub(super) closed: Vec<String>,
    pub(super) files: HashMap<String, Vec<u8>>,
    pub(super) subscription: Vec<Published>,
    pub(super) last_event: Vec<u8>,
    serial: u64,
}

/// A message in a space.
#[derive(Debug, Clone, Default)]
pub struct Message {
    /// Its resource name.
    pub name: String,
    /// Its thread's. Every message is in one.
    pub thread: String,
    /// False if it started that thread.
    pub is_reply: bool,
    /// What it shows.
    pub content: Content,
    /// Whether it came without a notification.
    pub silent: bool,
    /// The message that it quotes.
    pub quotes: Option<String>,
    pub(super) space: String,
    pub(super) by_app: bool,
    pub(super) client_id: Option<String>,
    pub(super) created: String,
}

impl World {
    pub(super) fn new() -> Self {
        Self { clock: clock(), oauth: OAuth::new(), ..Self::default() }
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// The time to the microsecond, which is never the same twice.
    pub(super) fn time(&mut self) -> String {
        let micros = self.next_id() % 1_000_000;
        self.clock.now().to_string().replace('Z', &format!(".{micros:06}Z"))
    }

    /// A message that is yet to be posted: in `thread`, or in a new one.
    pub(super) fn draft(&mut self, space: &str, thread: Option<String>) -> Message {
        let id = self.next_id();
        Message {
            name: format!("{space}/messages/M{id}.M{id}"),
            is_reply: thread.is_some(),
            thread: thread.unwrap_or_else(|| format!("{space}/threads/M{id}")),
            space: space.into(),
            created: self.time(),
            ..Message::default()
        }
    }
}

impl Message {
    /// As the API gives it. A field that is false or empty is left out.
    pub(super) fn resource(&self) -> Value {
        let (sender, kind) = if self.by_app { ("users/999", "BOT") } else { (USER, "HUMAN") };
        let mut resource = json!({
            "name": self.name,
            "sender": { "name": sender, "type": kind },
            "createTime": self.created,
            "thread": { "name": self.thread },
            "space": { "name": self.space },
        });
        if self.is_reply {
            resource["threadReply"] = true.into();
        }
        if !self.content.text.is_empty() {
            resource["text"] = self.content.text.as_str().into();
        }
        resource
    }
}
