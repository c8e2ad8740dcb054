//! What a homeserver holds, and the rules by which it takes an event.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use chatpost::Timestamp;
use chatpost_testkit::clock;
use serde_json::{Value, json};

use super::{BOT, TOKEN};

const MAX_EVENT_BYTES: usize = 65_536;
/// Hashes, signatures and the ids of earlier events, which clients never see.
const ENVELOPE_BYTES: usize = 1000;
const TRANSACTION_LIFETIME: Duration = Duration::from_hours(24);

/// A status, an `errcode` and an `error`.
pub(super) type Refused = (u16, &'static str, &'static str);
pub(super) const NOT_FOUND: Refused = (404, "M_NOT_FOUND", "Event not found.");
pub(super) const FORBIDDEN: Refused = (403, "M_FORBIDDEN", "User not in room");
pub(super) const BAD_JSON: Refused = (400, "M_BAD_JSON", "Bad JSON");

#[derive(Debug, Default)]
pub(super) struct World {
    /// The events of every room. A token is a position in here.
    pub(super) stream: Vec<Stored>,
    pub(super) rooms: BTreeMap<String, Room>,
    pub(super) media: Vec<Vec<u8>>,
    /// The one that is valid. Each is a device of its own.
    pub(super) token: String,
    /// The position that the bot last synced from.
    pub(super) synced: usize,
    pub(super) downloads_redirect_to: Option<String>,
    pub(super) broken_event: Option<String>,
    /// The longest timeline that a sync can be answered with.
    pub(super) heaviest_sync: Option<usize>,
    /// How many requests for history a proxy is yet to answer in the server's place.
    pub(super) unrouted: usize,
    transactions: HashMap<(String, String), usize>,
    /// The positions of each event's edits.
    edits: HashMap<String, Vec<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Room {
    pub(super) members: BTreeSet<String>,
    /// Who has invited the bot.
    pub(super) inviter: Option<String>,
    pub(super) encrypted: bool,
    /// The positions of its events.
    timeline: Vec<usize>,
}

#[derive(Debug, Clone)]
pub(super) struct Stored {
    pub(super) room: String,
    pub(super) event: Value,
    /// Its place in the room's history, which for one that came late is not that of its arrival.
    pub(super) depth: usize,
    /// The token and the transaction id that it was sent with.
    transaction: Option<(String, String)>,
}

impl Stored {
    pub(super) fn relation(&self, kind: &str) -> Option<&str> {
        let relation = &self.event["content"]["m.relates_to"];
        relation["event_id"].as_str().filter(|_| relation["rel_type"] == kind)
    }

    pub(super) fn id(&self) -> &str {
        self.event["event_id"].as_str().unwrap_or_default()
    }

    fn age(&self) -> Duration {
        let made = self.event["origin_server_ts"].as_i64().unwrap_or_default();
        clock().now().since(Timestamp::from_millis(made))
    }
}

impl World {
    pub(super) fn new() -> Self {
        Self { token: TOKEN.into(), ..Self::default() }
    }

    pub(super) fn add(&mut self, room: &str, sender: &str, kind: &str, content: Value) -> String {
        // Older room versions have slashes and plus signs in their ids.
        let id = format!("$e/{}+", self.stream.len());
        let (made, depth) = (clock().now().as_millis(), self.stream.len());
        let event = json!({ "event_id": id, "sender": sender, "type": kind, "content": content, "origin_server_ts": made });
        self.push(Stored { room: room.into(), event, depth, transaction: None });
        id
    }

    pub(super) fn push(&mut self, stored: Stored) {
        let position = self.stream.len();
        self.rooms.entry(stored.room.clone()).or_default().timeline.push(position);
        if let Some(original) = stored.relation("m.replace") {
            self.edits.entry(original.into()).or_default().push(position);
        }
        self.stream.push(stored);
    }

    /// A room's events from this position on, each with its own.
    pub(super) fn timeline(&self, room: &str, from: usize) -> Vec<(usize, &Stored)> {
        let all = self.rooms.get(room).map_or(&[][..], |room| &room.timeline);
        let wanted = &all[all.partition_point(|&at| at < from)..];
        wanted.iter().map(|&at| (at, &self.stream[at])).collect()
    }

    pub(super) fn set_membership(&mut self, room: &str, sender: &str, user: &str, to: &str) {
        self.add(room, sender, "m.room.member", json!({ "membership": to }));
        self.stream.last_mut().into_iter().for_each(|it| it.event["state_key"] = user.into());
        let room = self.rooms.entry(room.into()).or_default();
        match to {
            "join" => room.members.insert(user.into()),
            _ => room.members.remove(user),
        };
        if user == BOT {
            room.inviter = (to == "invite").then(|| sender.into());
        }
    }

    pub(super) fn redact(&mut self, room: &str, sender: &str, id: &str) -> String {
        for stored in self.stream.iter_mut().filter(|it| it.id() == id) {
            stored.event["content"] = json!({});
        }
        self.add(room, sender, "m.room.redaction", json!({ "redacts": id }))
    }

    pub(super) fn joined(&self, room: &str) -> Result<&Room, Refused> {
        self.rooms.get(room).filter(|room| room.members.contains(BOT)).ok_or(FORBIDDEN)
    }

    pub(super) fn find(&self, room: &str, id: &str) -> Option<&Stored> {
        self.timeline(room, 0).into_iter().map(|(_, it)| it).find(|it| it.id() == id)
    }

    /// The newest valid edit. One of a deleted message counts for nothing.
    pub(super) fn edit_of(&self, original: &Stored) -> Option<&Stored> {
        let is_valid = |it: &&Stored| {
            it.relation("m.replace") == Some(original.id())
                && it.event["sender"] == original.event["sender"]
        };
        let mut edits = self.edits.get(original.id())?.iter().map(|&at| &self.stream[at]);
        edits.rfind(is_valid).filter(|_| original.event["content"] != json!({}))
    }

    /// An event as the bot is given it.
    pub(super) fn served(&self, stored: &Stored) -> Value {
        let mut event = stored.event.clone();
        event["unsigned"] = json!({ "age": stored.age().as_millis() });
        if let Some((token, id)) = &stored.transaction
            && *token == self.token
            && stored.age() < TRANSACTION_LIFETIME
        {
            event["unsigned"]["transaction_id"] = json!(id);
        }
        event
    }

    /// Does `act` unless this device has made the same request lately, whatever its body was.
    pub(super) fn once(
        &mut self,
        (path, transaction): (&str, &str),
        act: impl FnOnce(&mut Self) -> Result<String, Refused>,
    ) -> Result<Value, Refused> {
        let key = (self.token.clone(), path.to_owned());
        let known = self.transactions.get(&key).map(|&index| &self.stream[index]);
        if let Some(stored) = known.filter(|it| it.age() < TRANSACTION_LIFETIME) {
            return Ok(json!({ "event_id": stored.id() }));
        }
        let (id, index) = (act(self)?, self.stream.len() - 1);
        self.stream[index].transaction = Some((self.token.clone(), transaction.into()));
        self.transactions.insert(key, index);
        Ok(json!({ "event_id": id }))
    }

    /// Like a real server, it takes clear text in an encrypted room.
    pub(super) fn send(
        &mut self,
        room: &str,
        kind: &str,
        content: Value,
    ) -> Result<String, Refused> {
        self.joined(room)?;
        let is_whole = content["msgtype"].is_string() && content["body"].is_string();
        if !content.is_object() || kind == "m.room.message" && !is_whole || has_float(&content) {
            return Err(BAD_JSON);
        }
        if content.to_string().len() + ENVELOPE_BYTES > MAX_EVENT_BYTES {
            return Err((413, "M_TOO_LARGE", "event too large"));
        }
        let relation = &content["m.relates_to"];
        if let (Some(how), Some(id)) =
            (relation["rel_type"].as_str(), relation["event_id"].as_str())
        {
            let parent = self.find(room, id);
            let parent =
                parent.ok_or((400, "M_UNKNOWN", "Can't send relation to unknown event"))?;
            if how == "m.thread" && parent.event["content"]["m.relates_to"]["rel_type"].is_string()
            {
                return Err((
                    400,
                    "M_UNKNOWN",
                    "Cannot start threads from an event with a relation",
                ));
            }
            let same = |it: &Stored| {
                it.event["sender"] == BOT && it.event["content"]["m.relates_to"] == *relation
            };
            if how == "m.annotation" && self.stream.iter().any(same) {
                return Err((400, "M_DUPLICATE_ANNOTATION", "Can't send same reaction twice"));
            }
        }
        Ok(self.add(room, BOT, kind, content))
    }

    pub(super) fn upload(&mut self, bytes: &[u8]) -> String {
        self.media.push(bytes.into());
        format!("mxc://localhost/{}", self.media.len() - 1)
    }

    pub(super) fn file(&self, id: &str) -> Option<&Vec<u8>> {
        self.media.get(id.trim_start_matches("mxc://localhost/").parse::<usize>().ok()?)
    }
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(fields) => fields.values().any(has_float),
        _ => value.is_f64(),
    }
}
