//! The channels and their messages.

use std::collections::{BTreeMap, HashMap};

use chatpost::Timestamp;
use chatpost_testkit::{Op, clock};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::hub::Hub;
use super::{BOT_ID, Rendered};

pub(super) const GUILD_ID: &str = "9000";
const DISCORD_EPOCH: i64 = 1_420_070_400_000;

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) token: String,
    pub(super) url: String,
    /// Where downloads are sent on to.
    pub(super) redirect: Option<String>,
    pub(super) hub: Hub,
    pub(super) interactions: Vec<Interaction>,
    pub(super) messages: BTreeMap<u64, Message>,
    pub(super) troubles: Vec<(u64, Trouble)>,
    /// For each nonce: the message that it made, and when.
    pub(super) nonces: HashMap<String, (u64, Instant)>,
    pub(super) page_size: Option<usize>,
    pub(super) bucket_size: Option<u32>,
    /// For each route and channel: when its period began, and the calls since.
    pub(super) buckets: Vec<((Op, u64), Instant, u32)>,
    pub(super) throttled: usize,
    pub(super) edits: usize,
    /// Deleting a message does not take this back.
    last_ids: BTreeMap<u64, u64>,
}

#[derive(Debug)]
pub(super) struct Interaction {
    pub(super) acked: bool,
    pub(super) token: String,
    pub(super) channel: u64,
    pub(super) is_command: bool,
    pub(super) began: Instant,
    pub(super) original: Option<u64>,
}

/// A message in a channel.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    /// Its id.
    pub id: u64,
    /// Where it is.
    pub channel: u64,
    /// Who wrote it. Ids from 400,000 up are bots.
    pub author: u64,
    /// Its Markdown.
    pub content: String,
    /// The message that it replies to.
    pub reply_to: Option<u64>,
    /// Whether it came without a notification.
    pub silent: bool,
    /// Whether a mention in it notifies anyone.
    pub pings: bool,
    /// Its files, each with its name.
    pub files: Vec<(String, Vec<u8>)>,
    /// The emoji that the bot has put on it.
    pub reactions: Vec<String>,
    /// Its other fields, such as `embeds`, `components` and `poll`.
    pub fields: Value,
}

impl Message {
    /// What Discord's client makes of it.
    pub fn rendered(&self) -> Rendered {
        Rendered::of(&self.content)
    }
}

/// What can be wrong with a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// The bot lacks Read Message History.
    NoHistory,
    /// The bot lacks View Channel.
    Hidden,
    /// It is an archived thread: edits fail until a post reopens it.
    Archived,
}

impl World {
    pub(super) fn has(&self, channel: u64, trouble: Trouble) -> bool {
        self.troubles.contains(&(channel, trouble))
    }

    pub(super) fn history(&self, channel: u64) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.values().filter(move |message| message.channel == channel)
    }

    pub(super) fn post(&mut self, mut message: Message, nonce: Value) -> u64 {
        let stamp = (clock().now().as_millis() - DISCORD_EPOCH).unsigned_abs() << 22;
        message.id = self.last_ids.values().fold(stamp, |id, last| id.max(last + 1));
        self.last_ids.insert(message.channel, message.id);
        self.troubles.retain(|&it| it != (message.channel, Trouble::Archived));
        if !self.has(message.channel, Trouble::Hidden) {
            let mut event = self.event(&message);
            event["nonce"] = nonce;
            self.hub.dispatch("MESSAGE_CREATE", &event);
        }
        let id = message.id;
        self.messages.insert(id, message);
        id
    }

    /// A message as the Gateway shows it.
    pub(super) fn event(&self, message: &Message) -> Value {
        let mut event = self.message_json(message);
        event["channel_type"] = self.channel_json(message.channel)["type"].take();
        if message.channel >= 200 {
            event["guild_id"] = GUILD_ID.into();
        }
        event
    }

    /// A message as history shows it: with no server and no nonce.
    pub(super) fn message_json(&self, message: &Message) -> Value {
        let mut shown = bare_json(message);
        let file = |(place, (name, bytes)): (usize, &(String, Vec<u8>))| {
            let url = format!("{}/attachments/{}/{place}?hm=signed", self.url, message.id);
            json!({ "id": "1", "filename": name, "size": bytes.len(), "url": url, "proxy_url": url })
        };
        shown["attachments"] = message.files.iter().enumerate().map(file).collect();
        for (name, value) in message.fields.as_object().into_iter().flatten() {
            shown[name] = value.clone();
        }
        if let Some(id) = message.reply_to {
            shown["type"] = 19.into();
            shown["message_reference"] =
                json!({ "message_id": id.to_string(), "channel_id": shown["channel_id"] });
            shown["referenced_message"] = self.messages.get(&id).map(bare_json).into();
        }
        shown
    }

    pub(super) fn channel_json(&self, channel: u64) -> Value {
        let kind = [1, 0, 11][(channel / 100 - 1) as usize];
        let last = self.last_ids.get(&channel).map(u64::to_string);
        json!({ "id": channel.to_string(), "type": kind, "last_message_id": last })
    }

    pub(super) fn guild_json(&self) -> Value {
        let listed = |ids| self.last_ids.range(ids).map(|(&id, _)| self.channel_json(id));
        json!({
            "id": GUILD_ID,
            "joined_at": "2020-01-01T00:00:00.000000+00:00",
            "channels": listed(200..300).collect::<Vec<_>>(),
            "threads": listed(300..400).collect::<Vec<_>>(),
        })
    }
}

pub(super) fn user_json(id: u64) -> Value {
    let name = format!("user{id}");
    json!({ "id": id.to_string(), "username": name, "discriminator": "0", "bot": id >= 400_000 })
}

fn bare_json(message: &Message) -> Value {
    let made = Timestamp::from_millis((message.id >> 22).cast_signed() + DISCORD_EPOCH);
    let mentioned = message.content.contains(&format!("<@{BOT_ID}>")).then(|| user_json(BOT_ID));
    json!({
        "id": message.id.to_string(),
        "channel_id": message.channel.to_string(),
        "type": 0,
        "author": user_json(message.author),
        "content": message.content,
        "timestamp": made.to_string(),
        "edited_timestamp": null,
        "tts": false,
        "pinned": false,
        "mention_everyone": false,
        "mentions": Vec::from_iter(mentioned),
        "mention_roles": [],
        "attachments": [],
        "embeds": [],
    })
}
