//! What the fake server knows: chats, their messages, and the calls that count against its rates.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Duration;

use chatpost::Poll;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::updates::Updates;
use super::{Answer, BOT_ID, USERNAME, bad_request, error, error_with, too_many_requests};

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) token: String,
    pub(super) updates: Updates,
    pub(super) rate_limited: bool,
    pub(super) throttled: usize,
    /// What people have uploaded, by id.
    pub(super) files: HashMap<String, Vec<u8>>,
    pub(super) downloads_moved_to: Option<String>,
    /// The ids of callback queries.
    pub(super) unanswered: HashSet<String>,
    chats: HashMap<i64, Chat>,
    recent: VecDeque<(Instant, i64)>,
}

#[derive(Debug, Default)]
pub(super) struct Chat {
    pub(super) messages: BTreeMap<i64, Shown>,
    pub(super) troubles: Vec<Trouble>,
    pub(super) drafts: Vec<String>,
    last_id: i64,
}

/// A message, as a person in the chat sees it.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Shown {
    /// Its id.
    pub id: i64,
    /// Its author.
    pub from: i64,
    /// Its text.
    pub text: String,
    /// Its `MessageEntity` objects.
    pub entities: Vec<Value>,
    /// The topic that it is in.
    pub topic: Option<i64>,
    /// The message that it replies to.
    pub reply_to: Option<i64>,
    /// The passage that it quotes.
    pub quote: Option<String>,
    /// Whether it came without a notification.
    pub silent: bool,
    /// Its file, of which the text is the caption.
    pub file: Option<File>,
    /// Its poll.
    pub poll: Option<Poll>,
    /// Its `InlineKeyboardButton` objects.
    pub buttons: Vec<Value>,
    /// The bot's reaction to it.
    pub reaction: Option<String>,
}

/// A file that the bot has posted.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct File {
    /// Telegram's word for how it is shown, such as `photo`.
    pub kind: String,
    /// Its name, or the address that Telegram was given.
    pub name: String,
    /// What was uploaded, if anything.
    pub bytes: Vec<u8>,
}

/// Something that has happened to a chat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// The bot does not know it.
    Gone,
    /// The person has blocked the bot.
    Blocked,
    /// The group has become the supergroup with this id.
    MigratedTo(i64),
    /// This topic has been deleted.
    TopicDeleted(i64),
    /// Every request with entities is refused.
    RefusesEntities,
    /// Drafts are refused.
    RefusesDrafts,
    /// No photo can be processed.
    RefusesPhotos,
    /// The bot may not post videos.
    RefusesVideos,
    /// The bot may not post polls.
    RefusesPolls,
    /// No file can be fetched from the web.
    CannotFetch,
}

impl Chat {
    pub(super) fn add(&mut self, message: Shown) -> i64 {
        self.last_id += 1;
        self.messages.insert(self.last_id, Shown { id: self.last_id, ..message });
        self.last_id
    }
}

impl World {
    pub(super) fn chat(&mut self, id: i64) -> &mut Chat {
        self.chats.entry(id).or_default()
    }

    /// The chat that a request names, if the bot may write to it.
    pub(super) fn reach(&mut self, arguments: &Value) -> Answer<i64> {
        let id = match &arguments["chat_id"] {
            Value::Null => return Err(bad_request("chat_id is empty")),
            id => id.as_i64().ok_or_else(|| bad_request("chat not found"))?,
        };
        for trouble in &self.chat(id).troubles {
            return Err(match *trouble {
                Trouble::Gone => bad_request("chat not found"),
                Trouble::Blocked => error(403, "Forbidden: bot was blocked by the user").into(),
                Trouble::MigratedTo(new) => {
                    let description = "Bad Request: group chat was upgraded to a supergroup chat";
                    error_with(400, description, json!({ "migrate_to_chat_id": new })).into()
                }
                _ => continue,
            });
        }
        Ok(id)
    }

    /// 30 a second overall, one a second in a chat with short bursts allowed, 20 a minute in a group.
    pub(super) fn count_against_rates(&mut self, chat: i64) -> Answer<()> {
        if !self.rate_limited {
            return Ok(());
        }
        let now = Instant::now();
        self.recent.retain(|(at, _)| now - *at < Duration::from_secs(60));
        let within = |seconds, only: Option<i64>| {
            let counts = |(at, to): &&(Instant, i64)| {
                now - *at < Duration::from_secs(seconds) && only.is_none_or(|chat| chat == *to)
            };
            self.recent.iter().filter(counts).count()
        };
        if within(1, None) >= 30
            || within(3, Some(chat)) >= 3
            || chat < 0 && within(60, Some(chat)) >= 20
        {
            self.throttled += 1;
            return Err(too_many_requests(3).into());
        }
        self.recent.push_back((now, chat));
        Ok(())
    }

    pub(super) fn message_json(&self, chat: i64, id: i64) -> Value {
        let messages = &self.chats[&chat].messages;
        let shown = &messages[&id];
        let mut message = json!({
            "message_id": id,
            "from": user(shown.from),
            "chat": match chat {
                ..0 => json!({ "id": chat, "title": "Forum", "is_forum": true, "type": "supergroup" }),
                _ => json!({ "id": chat, "first_name": "Person", "type": "private" }),
            },
            "date": 1_800_000_000,
            "text": shown.text,
        });
        if !shown.entities.is_empty() {
            message["entities"] = shown.entities.clone().into();
        }
        if let Some(topic) = shown.topic {
            (message["message_thread_id"], message["is_topic_message"]) =
                (topic.into(), true.into());
        }
        if let Some(original) = shown.reply_to.filter(|id| messages.contains_key(id)) {
            message["reply_to_message"] = self.message_json(chat, original);
        }
        message
    }
}

pub(super) fn user(id: i64) -> Value {
    match id {
        BOT_ID => json!({ "id": id, "is_bot": true, "first_name": "Bot", "username": USERNAME }),
        _ => json!({ "id": id, "is_bot": false, "first_name": "Person" }),
    }
}
