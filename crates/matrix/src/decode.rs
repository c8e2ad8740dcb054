//! Room events as the core's events.

use chatpost::adapter::Decoded;
use chatpost::{
    Attachment, Conversation, Event, EventKind, MediaKind, PlatformId, Quoted, ReplyRoute, Sender,
    SenderId, ThreadId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::{self, RELATION};
use crate::{ids, tag};

/// What the source found out about an event. It is stored in it, under [`Setting::FIELD`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub(crate) bot: String,
    /// The bot's display name in the room.
    pub(crate) name: Option<String>,
    /// Whether the room has just one other member.
    pub(crate) direct: bool,
    pub(crate) subject: Option<Subject>,
}

/// The message that an event quotes, edits, deletes or reacts to.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) id: PlatformId,
    pub(crate) sender: SenderId,
    pub(crate) thread: Option<ThreadId>,
    pub(crate) text: Option<String>,
    /// Set if what is deleted is not the message, but this reaction to it.
    pub(crate) emoji: Option<String>,
    /// Whether the bot wrote it, or is mentioned in it. The core's own marks do not replace this:
    /// they leave out a reaction to a question, and any message that this store has not seen.
    pub(crate) concerns_bot: bool,
}

impl Setting {
    pub(crate) const FIELD: &str = "chatpost";

    pub(crate) fn of(bot: &str) -> Self {
        Self { bot: bot.into(), name: None, direct: false, subject: None }
    }

    /// Clients write a mention at the start as `Name: `.
    fn without_address<'a>(&self, text: &'a str) -> &'a str {
        let after = |name: &String| {
            let rest = text.strip_prefix(name)?;
            rest.strip_prefix([':', ',', ' ']).map(str::trim_start).filter(|it| !it.is_empty())
        };
        after(&self.bot).or_else(|| after(self.name.as_ref()?)).unwrap_or(text)
    }
}

impl Subject {
    pub(crate) fn of(event: &Value, bot: &str) -> Option<Self> {
        let (content, sender) = (&event["content"], event["sender"].as_str()?);
        let text = event::text(event::edited_content(event).unwrap_or(content));
        Some(Self {
            id: event["event_id"].as_str()?.into(),
            sender: sender.into(),
            thread: event::thread(content).map(Into::into),
            text: (!text.is_empty()).then(|| text.into()),
            emoji: None,
            concerns_bot: sender == bot || mentions(content, bot),
        })
    }
}

/// Whether it is a kind of event that a handler can get.
pub(crate) fn is_talk(event: &Value) -> bool {
    matches!(event["type"].as_str(), Some("m.room.message" | "m.reaction" | "m.room.redaction"))
        && event.get("state_key").is_none()
}

pub(crate) fn decode(raw: &str) -> Decoded {
    let raw: Value = match serde_json::from_str(raw) {
        Ok(raw) => raw,
        Err(error) => return Decoded::unreadable(None, error),
    };
    let key = raw["event_id"].as_str().map(String::from);
    let (Some(key), Ok(setting)) = (key.clone(), Setting::deserialize(&raw[Setting::FIELD])) else {
        return Decoded::unreadable(key, "it is not a room event");
    };
    match event(&raw, &setting) {
        Ok(Some(event)) => {
            // Among several people, an answer says which question it is to.
            let quotes = !setting.direct && event.kind == EventKind::Message;
            let route = quotes.then(|| ReplyRoute::data(key.as_str().into()));
            Decoded::Message { key, event, route }
        }
        Ok(None) => Decoded::Ignored,
        Err(reason) => Decoded::unreadable(Some(key), reason),
    }
}

pub(crate) fn event(raw: &Value, setting: &Setting) -> Result<Option<Event>, String> {
    let field = |name| raw[name].as_str().ok_or_else(|| format!("it has no `{name}`"));
    let (content, mut sender) = (&raw["content"], Sender::new(field("sender")?));
    sender.is_self = sender.id == setting.bot.as_str();
    let (chat, thread) = (field("room_id")?.into(), event::thread(content).map(Into::into));
    let mut event = Event::new(Conversation { chat, thread }, field("event_id")?, sender, "");
    let subject = setting.subject.as_ref();

    let is_message = raw["type"] == "m.room.message";
    if is_message && event::is_redacted(raw) {
        return Ok(None);
    }
    if is_message && event::related(content, "m.replace").is_none() {
        read_message(&mut event, content, setting)?;
        event.quoted = event::reply_to(content).map(|id| {
            Quoted::new(
                id.into(),
                subject.map(|it| it.sender.clone()),
                subject.and_then(|it| it.text.clone()),
            )
        });
        event.overheard &= subject.is_none_or(|it| it.sender != setting.bot.as_str());
        return Ok(Some(event));
    }

    let Some(subject) = subject else { return Ok(None) };
    (event.message_id, event.conversation.thread) = (subject.id.clone(), subject.thread.clone());
    event.overheard = !setting.direct;
    event.kind = match (raw["type"].as_str(), content[RELATION]["key"].as_str(), &subject.emoji) {
        // A server passes on an edit of someone else's message, which is void.
        _ if is_message && subject.sender != event.sender.id => return Ok(None),
        _ if is_message => {
            read_message(&mut event, &content["m.new_content"], setting)?;
            EventKind::Edited
        }
        (Some("m.reaction"), Some(key), _) => {
            EventKind::Reaction { emoji: key.into(), added: true }
        }
        (Some("m.reaction"), None, _) => return Ok(None),
        (_, _, Some(emoji)) => EventKind::Reaction { emoji: emoji.clone(), added: false },
        _ => EventKind::Deleted,
    };
    event.overheard &= !subject.concerns_bot;
    Ok(Some(event))
}

fn read_message(event: &mut Event, content: &Value, setting: &Setting) -> Result<(), String> {
    let (Some(kind), Some(body)) = (content["msgtype"].as_str(), content["body"].as_str()) else {
        return Err("a message needs a `msgtype` and a `body`".into());
    };
    let text = event::text(content);
    event.mentioned = mentions(content, &setting.bot);
    event.overheard = !setting.direct && !event.mentioned;
    event.text = if event.mentioned { setting.without_address(text) } else { text }.into();
    event.origin = tag::origin(content);
    // Matrix has no bot accounts, only the custom that bots post notices.
    event.sender.is_bot = kind == "m.notice" || event.origin.is_some();
    event.attachments.extend(content["url"].as_str().map(|url| {
        Attachment::new(
            match kind {
                "m.image" => MediaKind::Image,
                "m.video" => MediaKind::Video,
                "m.audio" if content.get("org.matrix.msc3245.voice").is_some() => MediaKind::Voice,
                "m.audio" => MediaKind::Audio,
                _ => MediaKind::Document,
            },
            content["filename"].as_str().unwrap_or(body).into(),
            content["info"]["size"].as_u64(),
            url.into(),
        )
    }));
    Ok(())
}

/// By `m.mentions`, by the id typed out, or by the link that older clients make of a name.
fn mentions(content: &Value, bot: &str) -> bool {
    let listed = content["m.mentions"]["user_ids"].as_array();
    let html = content["formatted_body"].as_str().filter(|_| content.get("m.mentions").is_none());
    let said = html.and_then(|html| html.rsplit("</mx-reply>").next());
    listed.is_some_and(|users| users.iter().any(|user| user == bot))
        || ids::mentioned_in(event::text(content)).any(|user| user == bot)
        || said.is_some_and(|html| html.contains(&format!("matrix.to/#/{bot}\"")))
}
