//! The Gateway's sessions, which outlive their sockets.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::BOT_ID;

pub(super) const MESSAGE_CONTENT: u64 = 1 << 15;

/// How a client asked for a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handshake {
    /// For a new one.
    Identify,
    /// For an old one.
    Resume,
}

/// What can befall a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outage {
    /// It stays open, and nothing comes through it.
    Silence,
    /// It is closed with this code.
    Close(u16),
    /// It is told to reconnect.
    Reconnect,
}

#[derive(Debug, Default)]
pub(super) struct Hub {
    pub(super) url: String,
    pub(super) sessions: HashMap<String, Session>,
    pub(super) handshakes: Vec<(Handshake, Instant)>,
    pub(super) lasting: Option<Outage>,
    pub(super) identifies_left: Option<(u32, Instant)>,
    pub(super) granted: u64,
    pub(super) outages: Vec<Outage>,
    pub(super) last_identify: Option<Instant>,
}

#[derive(Debug)]
pub(super) struct Session {
    pub(super) intents: u64,
    /// Each dispatch so far. Sequence numbers count from 1.
    pub(super) frames: Vec<Value>,
    pub(super) heard: Instant,
}

impl Session {
    pub(super) fn add(&mut self, name: &str, data: Value) {
        self.frames.push(json!({ "op": 0, "s": self.frames.len() + 1, "t": name, "d": data }));
    }
}

impl Hub {
    pub(super) fn entrance(&self) -> Value {
        let hour = Duration::from_hours(1);
        let left = self.identifies_left.filter(|(_, since)| since.elapsed() < hour);
        let (remaining, reset) =
            left.map_or((1000, hour), |(it, since)| (it, hour.saturating_sub(since.elapsed())));
        let limit =
            json!({ "total": 1000, "remaining": remaining, "reset_after": reset.as_millis() });
        json!({ "url": self.url, "shards": 1, "session_start_limit": limit })
    }

    pub(super) fn dispatch(&mut self, name: &str, data: &Value) {
        let (in_guild, mut withheld) = (data.get("guild_id").is_some(), data.clone());
        let own = data["author"]["id"].as_str() == Some(&BOT_ID.to_string());
        if in_guild && !own && data["mentions"] == json!([]) {
            (withheld["content"], withheld["attachments"]) = ("".into(), json!([]));
        }
        let messages = if in_guild { 1 << 9 } else { 1 << 12 };
        let intent = match name {
            "INTERACTION_CREATE" => 0,
            "MESSAGE_REACTION_ADD" | "MESSAGE_REACTION_REMOVE" => messages << 1,
            _ => messages,
        };
        for session in self.sessions.values_mut().filter(|it| it.intents & intent == intent) {
            let shown = if session.intents & MESSAGE_CONTENT == 0 { &withheld } else { data };
            session.add(name, shown.clone());
        }
    }

    pub(super) fn disrupt(&mut self, outage: Outage, lasting: bool) {
        self.outages.push(outage);
        self.lasting = lasting.then_some(outage);
    }
}
