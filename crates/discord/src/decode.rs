//! Messages as events.
//!
//! Only what an event needs is read. serenity's `Message` is refused whole if a single field has a
//! shape that is newer than serenity.

use chatpost::adapter::Decoded;
use chatpost::{Attachment, Event, EventKind, MediaKind, Quoted, ReplyRoute, Turn};
use serde::{Deserialize, Serialize};
use serenity::model::channel;
use serenity::model::id::{ChannelId, GuildId, MessageId, UserId, WebhookId};

use crate::api::Identified;
use crate::author::Author;
use crate::send::Reference;
use crate::{CHANNEL, activity};

/// Which dispatch an event came in, unless that was `MESSAGE_CREATE`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub(crate) name: String,
    pub(crate) position: String,
}

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    chatpost: Dispatch,
    edited_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    id: MessageId,
    channel_id: ChannelId,
    guild_id: Option<GuildId>,
    channel_type: Option<u8>,
    #[serde(rename = "type", default)]
    kind: u32,
    author: Author,
    webhook_id: Option<WebhookId>,
    #[serde(default)]
    content: String,
    #[serde(default)]
    mentions: Vec<Identified<UserId>>,
    referenced_message: Option<RepliedTo>,
    #[serde(default)]
    attachments: Vec<File>,
    message_reference: Option<Reference>,
    #[serde(default)]
    message_snapshots: Vec<Snapshot>,
}

/// A forwarded message. The one that carries it has no text or files of its own.
#[derive(Deserialize)]
struct Snapshot {
    message: Forwarded,
}

#[derive(Deserialize)]
struct Forwarded {
    content: Option<String>,
    #[serde(default)]
    attachments: Vec<File>,
}

#[derive(Deserialize)]
struct RepliedTo {
    id: MessageId,
    author: Option<Identified<UserId>>,
    content: Option<String>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    url: String,
    size: Option<u64>,
    content_type: Option<String>,
    /// Only a voice message has one.
    waveform: Option<String>,
}

/// serenity's own form of the message that started a turn. `None` for another channel's turn, or
/// if serenity cannot read it.
pub fn message_of(turn: &Turn) -> Option<channel::Message> {
    (turn.channel() == CHANNEL).then(|| serde_json::from_str(turn.raw()).ok())?
}

/// Whether a message of this type is an ordinary one or a reply, and not a notice of a pin, say.
pub(crate) fn is_spoken(kind: u32) -> bool {
    matches!(kind, 0 | 19)
}

pub(crate) fn decode(raw: &str, bot: Option<UserId>) -> Decoded {
    let Some(bot) = bot else {
        return Decoded::unreadable(None, "the bot's own id is not known yet");
    };
    let read = |Stored { chatpost: Dispatch { name, position }, edited_timestamp }| match &*name {
        "" => message(raw, None, bot),
        // A link's preview and a pin are updates too, but leave the time as it was.
        "MESSAGE_UPDATE" if edited_timestamp.is_some() => message(raw, edited_timestamp, bot),
        "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" => activity::deletion(raw),
        "MESSAGE_REACTION_ADD" => activity::reaction(raw, true, position, bot),
        "MESSAGE_REACTION_REMOVE" => activity::reaction(raw, false, position, bot),
        "INTERACTION_CREATE" => activity::interaction(raw, bot),
        _ => Ok(Decoded::Ignored),
    };
    serde_json::from_str(raw)
        .and_then(read)
        .unwrap_or_else(|error| Decoded::unreadable(None, error))
}

fn message(raw: &str, edited: Option<String>, bot: UserId) -> serde_json::Result<Decoded> {
    let message: Message = serde_json::from_str(raw)?;
    if !is_spoken(message.kind) {
        return Ok(Decoded::Ignored);
    }
    let mut sender = message.author.sender(bot);
    sender.is_bot |= message.webhook_id.is_some();

    let (mut key, in_server) = (message.id.to_string(), message.guild_id.is_some());
    let text = without_address(&message.content, bot);
    let mut event = Event::new(message.channel_id.to_string(), key.as_str(), sender, text);
    let mut replied_to = message.referenced_message.iter().flat_map(|it| &it.author);
    event.mentioned = message.mentions.iter().any(|it| it.id == bot);
    event.overheard = in_server && !event.mentioned && !replied_to.any(|it| it.id == bot);
    event.chat_is_thread = matches!(message.channel_type, Some(10..=12));
    event.attachments = message.attachments.into_iter().map(File::attachment).collect();
    event.quoted = message.referenced_message.map(|it| {
        Quoted::new(
            it.id.to_string().into(),
            it.author.map(|author| author.id.to_string().into()),
            it.content.filter(|text| !text.is_empty()),
        )
    });
    if let Some(Snapshot { message: forwarded }) = message.message_snapshots.into_iter().next() {
        let id = message.message_reference.and_then(|it| it.message_id).unwrap_or(message.id);
        let text = forwarded.content.filter(|text| !text.is_empty());
        event.quoted = Some(Quoted::new(id.to_string().into(), None, text));
        event.attachments.extend(forwarded.attachments.into_iter().map(File::attachment));
    }
    // Among several people, an answer has to show which question it is for.
    let route = in_server.then(|| ReplyRoute::data(key.as_str().into()));
    if let Some(time) = edited {
        (event.kind, key) = (EventKind::Edited, format!("{key}/{time}"));
    }
    Ok(Decoded::Message { key, event, route })
}

impl File {
    fn attachment(self) -> Attachment {
        let shown = MediaKind::of(self.content_type.as_deref().unwrap_or_default());
        let kind = if self.waveform.is_some() { MediaKind::Voice } else { shown };
        Attachment::new(kind, self.filename, self.size, self.url)
    }
}

/// A mention of the bot at the start is there to get its attention, and is no part of the question.
fn without_address(text: &str, bot: UserId) -> &str {
    let after = |mention: String| text.strip_prefix(&mention).map(str::trim_start);
    let rest = after(format!("<@{bot}>")).or_else(|| after(format!("<@!{bot}>")));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(text)
}
