//! Updates as events.
//!
//! Only what an event needs is read. teloxide's `Message` would come out empty, with its text
//! lost, if it held a single entity of a kind that is newer than teloxide.

use std::collections::{HashMap, HashSet};

use chatpost::adapter::Decoded;
use chatpost::{Attachment, Event, EventKind, MediaKind, Quoted, ReplyRoute, Sender, Turn};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use teloxide_core::types;

use crate::{CHANNEL, address};

/// What a person can send without any text. A message with none of these is a service notice.
const WORDLESS_CONTENT: [&str; 18] = [
    "animation",
    "audio",
    "checklist",
    "contact",
    "dice",
    "document",
    "game",
    "giveaway",
    "invoice",
    "location",
    "paid_media",
    "photo",
    "poll",
    "sticker",
    "story",
    "video",
    "video_note",
    "voice",
];

/// A slash, a command of 64 letters, an `@` and a name of 32.
const LONGEST_MENTION: usize = 98;

/// The fields that hold a file, with a name for one that has none. The first match wins, because
/// an animation is also given as a document.
const FILES: [(&str, MediaKind, &str); 8] = [
    ("photo", MediaKind::Image, "photo.jpg"),
    ("animation", MediaKind::Video, "animation.mp4"),
    ("video", MediaKind::Video, "video.mp4"),
    ("video_note", MediaKind::Video, "video.mp4"),
    ("audio", MediaKind::Audio, "audio.mp3"),
    ("voice", MediaKind::Voice, "voice.ogg"),
    ("sticker", MediaKind::Image, "sticker.webp"),
    ("document", MediaKind::Document, "file"),
];

#[derive(Deserialize)]
struct Update {
    update_id: i64,
    message: Option<Message>,
    edited_message: Option<Message>,
    callback_query: Option<Press>,
    message_reaction: Option<Reactions>,
}

#[derive(Deserialize)]
struct Press {
    id: String,
    from: User,
    message: Option<Message>,
    data: Option<String>,
}

/// All of one person's reactions to a message, before and after.
#[derive(Deserialize)]
struct Reactions {
    chat: Chat,
    message_id: i32,
    user: Option<User>,
    actor_chat: Option<Chat>,
    old_reaction: Vec<Value>,
    new_reaction: Vec<Value>,
}

#[derive(Deserialize)]
struct Message {
    message_id: i32,
    chat: Chat,
    from: Option<User>,
    sender_chat: Option<Chat>,
    message_thread_id: Option<i32>,
    #[serde(default)]
    is_topic_message: bool,
    #[serde(alias = "caption")]
    text: Option<String>,
    #[serde(default, alias = "caption_entities")]
    entities: Vec<Entity>,
    reply_to_message: Option<RepliedTo>,
    #[serde(flatten)]
    rest: HashMap<String, Value>,
}

#[derive(Deserialize)]
struct RepliedTo {
    message_id: Option<i32>,
    from: Option<User>,
    sender_chat: Option<Chat>,
    #[serde(alias = "caption")]
    text: Option<String>,
    forum_topic_created: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
    title: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    #[serde(default)]
    is_bot: bool,
    first_name: Option<String>,
}

#[derive(Deserialize)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    user: Option<User>,
}

/// teloxide's own form of the update that started a turn. `None` for another channel's turn.
pub fn update_of(turn: &Turn) -> Option<types::Update> {
    (turn.channel() == CHANNEL).then(|| serde_json::from_str(turn.raw()).ok())?
}

pub(crate) fn update_id(raw: &str) -> Option<i64> {
    #[derive(Deserialize)]
    struct Id {
        update_id: i64,
    }
    serde_json::from_str(raw).ok().map(|id: Id| id.update_id)
}

pub(crate) fn press_id(raw: &str) -> Option<String> {
    Some(serde_json::from_str::<Update>(raw).ok()?.callback_query?.id)
}

pub(crate) fn decode(raw: &str, bot_id: u64, username: &str) -> Decoded {
    let update: Update = match serde_json::from_str(raw) {
        Ok(update) => update,
        Err(error) => return Decoded::unreadable(update_id(raw).map(|id| id.to_string()), error),
    };
    let key = update.update_id.to_string();
    let event = match update {
        Update { message: Some(message), .. } if message.has_content() => {
            let Some(event) = message.event(bot_id, username) else {
                return Decoded::unreadable(Some(key), "the message has no sender");
            };
            Some(message.as_command(event, username))
        }
        // A live location is edited at every step.
        Update { edited_message: Some(message), .. }
            if message.has_content() && !message.rest.contains_key("location") =>
        {
            message.event(bot_id, username).map(|event| of_kind(EventKind::Edited, event))
        }
        Update { callback_query: Some(press), .. } => press.event(bot_id),
        Update { message_reaction: Some(reactions), .. } => reactions.event(bot_id),
        _ => None,
    };
    let Some(event) = event else { return Decoded::Ignored };
    // Among several people, an answer has to show which question it is for.
    let question = event.message_id.as_str().parse::<i32>().ok();
    let question = question.filter(|_| address::is_group(&event.conversation.chat));
    Decoded::Message { key, event, route: question.map(|id| ReplyRoute::data(id.into())) }
}

fn of_kind(kind: EventKind, mut event: Event) -> Event {
    event.kind = kind;
    event
}

fn sender(user: Option<&User>, chat: Option<&Chat>, bot_id: u64) -> Option<Sender> {
    // Whoever posts as a group or a channel gets one placeholder user, shared by all of them.
    if let Some(chat) = chat {
        let mut sender = Sender::new(chat.id.to_string());
        sender.name.clone_from(&chat.title);
        return Some(sender);
    }
    let user = user?;
    let mut sender = Sender::new(user.id.to_string());
    sender.name.clone_from(&user.first_name);
    (sender.is_bot, sender.is_self) = (user.is_bot, user.id == bot_id);
    Some(sender)
}

impl Press {
    fn event(self, bot_id: u64) -> Option<Event> {
        let (message, value) = (self.message?, self.data?);
        let sender = sender(Some(&self.from), None, bot_id)?;
        let event =
            Event::new(message.conversation(), message.message_id.to_string(), sender, &value);
        Some(of_kind(EventKind::Press { value }, event))
    }
}

impl Reactions {
    /// Of one that replaces another, only the new one is told.
    fn event(self, bot_id: u64) -> Option<Event> {
        let (old, new) = (&self.old_reaction, &self.new_reaction);
        let added = first_new(old, new);
        let changed = added.or_else(|| first_new(new, old))?;
        let emoji =
            ["emoji", "custom_emoji_id", "type"].iter().find_map(|it| changed[it].as_str())?;
        let sender = sender(self.user.as_ref(), self.actor_chat.as_ref(), bot_id)?;
        let chat = address::conversation(self.chat.id, None);
        let kind = EventKind::Reaction { emoji: emoji.into(), added: added.is_some() };
        let mut event = Event::new(chat, self.message_id.to_string(), sender, "");
        // Telegram does not say whose message it is. The core knows those that concern the bot.
        event.overheard = self.chat.id < 0;
        Some(of_kind(kind, event))
    }
}

fn first_new<'a>(before: &[Value], after: &'a [Value]) -> Option<&'a Value> {
    let before: HashSet<_> = before.iter().collect();
    after.iter().find(|it| !before.contains(it))
}

impl Message {
    fn has_content(&self) -> bool {
        self.text.is_some() || WORDLESS_CONTENT.iter().any(|&it| self.rest.contains_key(it))
    }

    fn conversation(&self) -> chatpost::Conversation {
        // Outside a topic, the same field holds the root of a chain of replies.
        address::conversation(
            self.chat.id,
            self.message_thread_id.filter(|_| self.is_topic_message),
        )
    }

    fn event(&self, bot_id: u64, username: &str) -> Option<Event> {
        let author = sender(self.from.as_ref(), self.sender_chat.as_ref(), bot_id)?;
        let text = self.text.as_deref().unwrap_or_default();
        let mut event = Event::new(self.conversation(), self.message_id.to_string(), author, text);
        // Everything in a topic counts as a reply to its start, which the bot may have made.
        let original = self.reply_to_message.as_ref().filter(|it| it.forum_topic_created.is_none());
        let its_author =
            original.and_then(|it| sender(it.from.as_ref(), it.sender_chat.as_ref(), bot_id));
        event.mentioned = self.mentions(bot_id, username);
        event.overheard = self.chat.id < 0
            && !event.mentioned
            && self.command(username).is_none()
            && !its_author.as_ref().is_some_and(|it| it.is_self);
        event.quoted = original.and_then(|original| {
            let passage = self.rest.get("quote").and_then(|quote| quote["text"].as_str());
            Some(Quoted::new(
                original.message_id?.to_string().into(),
                its_author.map(|it| it.id),
                passage.or(original.text.as_deref()).map(Into::into),
            ))
        });
        event.attachments.extend(self.attachment());
        Some(event)
    }

    fn attachment(&self) -> Option<Attachment> {
        let (file, kind, name) = FILES
            .iter()
            .find_map(|&(field, kind, name)| Some((self.rest.get(field)?, kind, name)))?;
        // A photo comes in several sizes.
        let sizes = file.as_array().into_iter().flatten();
        let file = sizes.max_by_key(|size| size["width"].as_u64()).unwrap_or(file);
        let (kind, name) = match file {
            _ if file["is_video"] == true => (MediaKind::Video, "sticker.webm"),
            _ if file["is_animated"] == true => (MediaKind::Document, "sticker.tgs"),
            _ => (kind, name),
        };
        Some(Attachment::new(
            kind,
            file["file_name"].as_str().unwrap_or(name).into(),
            file["file_size"].as_u64(),
            file["file_id"].as_str()?.into(),
        ))
    }

    /// The name of the command that it starts with and the text after that, unless it is for
    /// another bot.
    fn command(&self, username: &str) -> Option<(&str, &str)> {
        let entity = self.entities.iter().find(|it| it.kind == "bot_command" && it.offset == 0)?;
        // A command is ASCII, so its length is also in bytes.
        let (command, rest) = self.text.as_deref()?.split_at_checked(entity.length)?;
        let (name, bot) = command.split_once('@').unwrap_or((command, username));
        bot.eq_ignore_ascii_case(username).then_some((name.strip_prefix('/')?, rest))
    }

    fn as_command(&self, mut event: Event, username: &str) -> Event {
        let Some((name, rest)) = self.command(username) else { return event };
        event.text = format!("/{name}{rest}");
        of_kind(EventKind::Command { name: name.into() }, event)
    }

    fn mentions(&self, bot_id: u64, username: &str) -> bool {
        let text: Vec<u16> = self.text.as_deref().unwrap_or_default().encode_utf16().collect();
        self.entities.iter().any(|entity| {
            let units = text.get(entity.offset..entity.offset.saturating_add(entity.length));
            let units = units.filter(|units| units.len() <= LONGEST_MENTION);
            let words = String::from_utf16_lossy(units.unwrap_or_default());
            match (entity.kind.as_str(), words.split_once('@')) {
                ("mention" | "bot_command", Some((_, name))) => name.eq_ignore_ascii_case(username),
                _ => entity.user.as_ref().is_some_and(|user| user.id == bot_id),
            }
        })
    }
}
