//! Slack's events as chatpost's.

use chatpost::adapter::{Decoded, Incoming};
use chatpost::{Attachment, Event, EventKind, MediaKind, Quoted, ReplyRoute, Sender, Turn};
use serde::Deserialize;
use serde_json::{Value, json};
use slack_morphism::events::SlackEventCallbackBody;

use crate::api::Bot;
use crate::mrkdwn::readable;
use crate::post::Recipient;
use crate::tag::Tag;
use crate::ts::Ts;
use crate::{CHANNEL, activity, address};

/// The subtypes that someone said. The others are changes, joins and the like.
const SAID: [&str; 4] = ["bot_message", "file_share", "me_message", "thread_broadcast"];

/// The event that started a turn, as slack-morphism's type. `None` for a turn of another channel,
/// and for a press or a command, whose payload is [`Turn::raw`].
///
/// A mention arrives both as a `message` and as an `app_mention`, and this is whichever came first.
pub fn event_of(turn: &Turn) -> Option<SlackEventCallbackBody> {
    let callback: Value = (turn.channel() == CHANNEL).then(|| turn.raw().parse().ok())??;
    SlackEventCallbackBody::deserialize(&callback["event"]).ok()
}

/// An event callback, on its way to the store.
pub(crate) struct Callback {
    pub(crate) channel: Option<String>,
    pub(crate) ts: Option<Ts>,
    pub(crate) incoming: Incoming,
}

impl Callback {
    /// Leaves out the app's verification token, and whatever lets it act for the sender.
    pub(crate) fn new(mut callback: Value) -> Self {
        let response_url =
            callback["response_url"].as_str().filter(|_| callback["command"].is_string());
        let route = response_url.map(|url| ReplyRoute::data(json!({ "response_url": url })));
        for (holder, name) in [
            ("", "token"),
            ("", "response_url"),
            ("", "response_urls"),
            ("", "bot_access_token"),
            ("", "interactivity"),
            ("/event", "action_token"),
            ("/event/assistant_thread", "action_token"),
        ] {
            if let Some(Value::Object(holder)) = callback.pointer_mut(holder) {
                holder.remove(name);
            }
        }
        let event = &callback["event"];
        Self {
            channel: event["channel"]
                .as_str()
                .or(event["item"]["channel"].as_str())
                .map(Into::into),
            ts: event["ts"].as_str().and_then(Ts::parse),
            incoming: route.into_iter().fold(Incoming::new(callback.to_string()), Incoming::route),
        }
    }
}

/// What is needed of a message, be it in an event or in history.
#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) ts: String,
    pub(crate) thread_ts: Option<String>,
    #[serde(default)]
    pub(crate) text: String,
    #[serde(default)]
    pub(crate) metadata: Value,
    #[serde(default)]
    pub(crate) files: Vec<Value>,
    subtype: Option<String>,
    user: Option<String>,
    user_team: Option<String>,
    bot_id: Option<String>,
    username: Option<String>,
    parent_user_id: Option<String>,
}

impl Message {
    pub(crate) fn is_said(&self) -> bool {
        self.subtype.as_deref().is_none_or(|subtype| SAID.contains(&subtype))
    }

    pub(crate) fn is_from(&self, bot: &Bot) -> bool {
        self.user.as_ref() == Some(&bot.user_id)
            || bot.bot_id.is_some() && self.bot_id == bot.bot_id
    }
}

pub(crate) fn decode(raw: &str, bot: Option<&Bot>) -> Decoded {
    let Some(bot) = bot else { return Decoded::unreadable(None, "the bot's own id is not known") };
    read(raw, bot).unwrap_or_else(|error| Decoded::unreadable(None, error))
}

fn read(raw: &str, bot: &Bot) -> serde_json::Result<Decoded> {
    let callback: Value = raw.parse()?;
    let event = &callback["event"];
    match event["type"].as_str().or(callback["type"].as_str()) {
        Some("message") => message(&callback, bot),
        Some("app_mention") if event["edited"].is_null() => message(&callback, bot),
        Some("reaction_added") => activity::reaction(event, true, bot),
        Some("reaction_removed") => activity::reaction(event, false, bot),
        Some("block_actions") => activity::press(&callback),
        None if callback["command"].is_string() => activity::command(&callback),
        _ => Ok(Decoded::Ignored),
    }
}

/// A message that is new, edited or deleted.
fn message(callback: &Value, bot: &Bot) -> serde_json::Result<Decoded> {
    let event = &callback["event"];
    let (before, after) = (&event["previous_message"], &event["message"]);
    let (kind, message) = match event["subtype"].as_str() {
        // A deleted message that has replies leaves this behind.
        Some("message_changed") if after["subtype"] == "tombstone" => (EventKind::Deleted, before),
        // An unfurled link or a new reply raises one too.
        Some("message_changed") if after["text"] == before["text"] || after["edited"].is_null() => {
            return Ok(Decoded::Ignored);
        }
        Some("message_changed") => (EventKind::Edited, after),
        Some("message_deleted") if before.is_null() => return Ok(Decoded::Ignored),
        Some("message_deleted") => (EventKind::Deleted, before),
        _ => (EventKind::Message, event),
    };
    let (message, is_new) = (Message::deserialize(message)?, kind == EventKind::Message);
    if !message.is_said() || !is_new && message.is_from(bot) {
        return Ok(Decoded::Ignored);
    }
    // Not the event's id: one message comes under several.
    let key = match kind {
        EventKind::Message => message.ts.clone(),
        EventKind::Edited => {
            format!("{}/edited/{}", message.ts, <&str>::deserialize(&event["ts"])?)
        }
        _ => format!("{}/deleted", message.ts),
    };
    let is_mention = event["type"] == "app_mention";
    let author = message.user.as_deref().or(message.bot_id.as_deref());
    let (Some(channel), Some(author)) = (event["channel"].as_str(), author) else {
        return Ok(Decoded::unreadable(None, "the message has no channel, or no author"));
    };

    let mut sender = Sender::new(author);
    sender.name.clone_from(&message.username);
    sender.is_bot = message.bot_id.is_some() || author == "USLACKBOT";
    sender.is_self = message.is_from(bot);
    let direct = address::is_direct(channel, event["channel_type"].as_str());
    let thread = message.thread_ts.as_deref().filter(|root| *root != message.ts);
    let at = address::answer_in(channel, direct, thread, &message.ts);
    let mention = format!("<@{}>", bot.user_id);
    let text = message.text.strip_prefix(&mention).map_or(&*message.text, str::trim_start);

    let mut event = Event::new(at, message.ts.as_str(), sender, readable(text));
    let replied_to = message.parent_user_id.as_ref() == Some(&bot.user_id);
    event.kind = kind;
    event.mentioned = is_mention || message.text.contains(&mention);
    event.overheard = !(direct || replied_to || event.mentioned);
    event.attachments = message.files.iter().filter_map(attachment).collect();
    let sender = message.parent_user_id.as_deref().map(Into::into);
    event.quoted = thread.map(|root| Quoted::new(root.into(), sender, None));
    event.origin = Tag::read(&message.metadata).and_then(|tag| tag.origin);
    let team = message.user_team.or_else(|| callback["team_id"].as_str().map(Into::into));
    let route = message.user.zip(team).map(|(user, team)| json!(Recipient { user, team }));
    Ok(Decoded::Message { key, event, route: route.map(ReplyRoute::data) })
}

/// `None` for a file that Slack withholds.
fn attachment(file: &Value) -> Option<Attachment> {
    let kind = MediaKind::of(file["mimetype"].as_str().unwrap_or_default());
    // An external file's address is its author's choice, and could be that of a private file.
    let is_external = file["is_external"] == true || file["mode"] == "external";
    let url = file["url_private"].as_str()?;
    Some(Attachment::new(
        if file["subtype"] == "slack_audio" { MediaKind::Voice } else { kind },
        file["name"].as_str().unwrap_or("file").into(),
        file["size"].as_u64(),
        if is_external { String::new() } else { url.into() },
    ))
}
