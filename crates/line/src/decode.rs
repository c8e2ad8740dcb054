//! Webhook events as typed events.

use chatpost::adapter::Decoded;
use chatpost::{
    Attachment, ChatId, Event, EventKind, MediaKind, PlatformId, Quoted, Sender, SenderId,
    Timestamp,
};
use serde::Deserialize;

use crate::plan;

/// What every kind of event has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    mode: Option<String>,
    webhook_event_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChatEvent {
    webhook_event_id: String,
    pub(crate) timestamp: Timestamp,
    pub(crate) source: Source,
    #[serde(flatten)]
    pub(crate) content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum Content {
    Message { message: Message },
    MessageEdited { message: Message },
    Postback { postback: Postback },
    Unsend { unsend: Unsend },
}

#[derive(Deserialize)]
pub(crate) struct Postback {
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Unsend {
    message_id: PlatformId,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Source {
    User { user_id: ChatId },
    Group { group_id: ChatId, user_id: Option<SenderId> },
    Room { room_id: ChatId, user_id: Option<SenderId> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Message {
    pub(crate) id: PlatformId,
    pub(crate) quote_token: Option<String>,
    text: Option<String>,
    quoted_message_id: Option<PlatformId>,
    mention: Option<Mention>,
    #[serde(rename = "type")]
    kind: String,
    content_provider: Option<Provider>,
    file_name: Option<String>,
    file_size: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provider {
    /// Only for a file that LINE does not hold.
    original_content_url: Option<String>,
}

#[derive(Deserialize)]
struct Mention {
    #[serde(default)]
    mentionees: Vec<Mentionee>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mentionee {
    #[serde(default)]
    is_self: bool,
}

impl Source {
    pub(crate) fn chat(&self) -> &ChatId {
        match self {
            Self::User { user_id: chat }
            | Self::Group { group_id: chat, .. }
            | Self::Room { room_id: chat, .. } => chat,
        }
    }

    /// A member whom LINE does not name speaks as the group.
    fn sender(&self) -> Sender {
        match self {
            Self::Group { user_id: Some(id), .. } | Self::Room { user_id: Some(id), .. } => {
                Sender::new(id)
            }
            _ => Sender::new(self.chat().as_str()),
        }
    }
}

pub(crate) fn decode(raw: &str) -> Decoded {
    let Envelope { kind, mode, webhook_event_id } = match serde_json::from_str(raw) {
        Ok(envelope) => envelope,
        Err(error) => return Decoded::unreadable(None, error),
    };
    let is_known = matches!(&*kind, "message" | "messageEdited" | "postback" | "unsend");
    // On standby, another channel has the chat, and this one is not to answer.
    if !is_known || mode.as_deref() == Some("standby") {
        return Decoded::Ignored;
    }
    let ChatEvent { webhook_event_id: key, source, content, .. } = match serde_json::from_str(raw) {
        Ok(event) => event,
        Err(error) => return Decoded::unreadable(webhook_event_id, error),
    };
    let (kind, mut event) = match content {
        Content::Message { message } => (EventKind::Message, message.into_event(&source)),
        Content::MessageEdited { message } => (EventKind::Edited, message.into_event(&source)),
        Content::Unsend { unsend } => {
            let mut event = Event::new(source.chat(), unsend.message_id, source.sender(), "");
            // The core knows whether the message was meant for the bot.
            event.overheard = !plan::is_one_to_one(source.chat());
            (EventKind::Deleted, event)
        }
        Content::Postback { postback: Postback { data } } => {
            // LINE does not say which message the button is on.
            let event = Event::new(source.chat(), key.as_str(), source.sender(), &data);
            (EventKind::Press { value: data }, event)
        }
    };
    event.kind = kind;
    Decoded::Message { key, event, route: None }
}

impl Message {
    fn into_event(self, source: &Source) -> Event {
        let elsewhere = self.content_provider.and_then(|it| it.original_content_url);
        let file = match &*self.kind {
            _ if elsewhere.is_some() => None,
            "image" => Some((MediaKind::Image, "image.jpg")),
            "video" => Some((MediaKind::Video, "video.mp4")),
            "audio" => Some((MediaKind::Audio, "audio.m4a")),
            "file" => Some((MediaKind::Document, "file")),
            _ => None,
        };
        let text = self.text.or(elsewhere).unwrap_or_default();
        let mut event = Event::new(source.chat(), self.id.clone(), source.sender(), text);
        event.attachments.extend(file.map(|(kind, usual_name)| {
            Attachment::new(
                kind,
                self.file_name.unwrap_or_else(|| usual_name.into()),
                self.file_size,
                self.id.to_string(),
            )
        }));
        event.quoted = self.quoted_message_id.map(|id| Quoted::new(id, None, None));
        event.mentioned = self.mention.iter().flat_map(|it| &it.mentionees).any(|it| it.is_self);
        event.overheard = !plan::is_one_to_one(source.chat()) && !event.mentioned;
        event
    }
}
