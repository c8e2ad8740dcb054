//! Updates as events. Zalo publishes no schema and has renamed fields, so each known name is read.

use chatpost::adapter::Decoded;
use chatpost::{Attachment, ChatId, Event, Media, MediaKind, Secret, Sender};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct Message {
    message_id: Option<String>,
    date: Option<IgnoredAny>,
    chat: Chat,
    from: User,
    text: Option<String>,
    caption: Option<String>,
    photo_url: Option<String>,
    photo: Option<String>,
    voice_url: Option<String>,
}

#[derive(Deserialize)]
struct Chat {
    id: ChatId,
}

#[derive(Deserialize)]
struct User {
    id: String,
    is_bot: Option<bool>,
    display_name: Option<String>,
    name: Option<String>,
    first_name: Option<String>,
}

pub(crate) fn decode(raw: &str, bot_id: &str) -> Decoded {
    let update: Map<String, Value> = match serde_json::from_str(raw) {
        Ok(update) => update,
        Err(error) => return Decoded::unreadable(None, error),
    };
    let is_message = |name: &str| name.starts_with("message.") && name.ends_with(".received");
    let wanted = update.get("event_name").and_then(Value::as_str).is_none_or(is_message);
    let Some(message) = update.get("message").filter(|message| wanted && !message.is_null()) else {
        return Decoded::Ignored;
    };
    let mut read = match Message::deserialize(message) {
        Ok(read) => read,
        Err(error) => return Decoded::unreadable(None, error),
    };
    let key = match given(read.message_id.take()) {
        Some(id) => id,
        // The id is optional. With its time in it, the content tells a repeat from a new message.
        None if read.date.is_some() => Secret::from(message.to_string()).fingerprint(),
        None => return Decoded::unreadable(None, "the message has neither an id nor a date"),
    };
    Decoded::Message { event: read.into_event(&key, bot_id), key, route: None }
}

impl Message {
    /// Nothing is overheard: in a group, Zalo passes on only mentions of the bot and replies to it.
    fn into_event(self, message_id: &str, bot_id: &str) -> Event {
        let User { id, is_bot, display_name, name, first_name } = self.from;
        let mut sender = Sender::new(id.as_str());
        sender.name = display_name.or(name).or(first_name);
        (sender.is_bot, sender.is_self) = (is_bot == Some(true), id == bot_id);

        let text = given(self.text).or(self.caption).unwrap_or_default();
        let mut event = Event::new(self.chat.id, message_id, sender, text);
        let photo = given(self.photo_url).or(given(self.photo));
        for (kind, url) in [(MediaKind::Image, photo), (MediaKind::Voice, given(self.voice_url))] {
            event.attachments.extend(url.map(|handle| {
                let name = Media::url(&handle).name;
                Attachment::new(kind, name, None, handle)
            }));
        }
        event
    }
}

fn given(field: Option<String>) -> Option<String> {
    field.filter(|value| !value.is_empty())
}
