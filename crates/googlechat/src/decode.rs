//! Events, in a Chat app's shape and in a Workspace add-on's.

use chatpost::adapter::Decoded;
use chatpost::{Attachment, Conversation, Event, EventKind, MediaKind, Quoted, Sender};
use serde_json::Value;

use crate::{card, names};

/// What the two shapes have in common, wherever each keeps it.
struct Interaction<'a> {
    kind: Kind,
    time: &'a Value,
    user: &'a Value,
    space: &'a Value,
    message: &'a Value,
    thread: &'a Value,
    command_id: &'a Value,
    parameters: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Command,
    Press,
}

pub(crate) fn decode(raw: &str) -> Decoded {
    let read = || {
        let event: Value = raw.parse().map_err(|_| "it is not JSON")?;
        if !event["chat"].is_object() && !event["type"].is_string() {
            return Err("it is not a Chat event".into());
        }
        of_an_add_on(&event).or_else(|| of_an_app(&event)).map_or(Ok(Decoded::Ignored), decoded)
    };
    read().unwrap_or_else(|reason: String| Decoded::unreadable(None, reason))
}

fn of_an_app(event: &Value) -> Option<Interaction<'_>> {
    let kind = match event["type"].as_str()? {
        "MESSAGE" => Kind::Message,
        // A mention that adds the app to a space is not sent again as a message.
        "ADDED_TO_SPACE" if event["message"].is_object() => Kind::Message,
        "APP_COMMAND" => Kind::Command,
        "CARD_CLICKED" => Kind::Press,
        _ => return None,
    };
    Some(Interaction::new(kind, event, event, &event["common"]))
}

fn of_an_add_on(event: &Value) -> Option<Interaction<'_>> {
    let (chat, common) = (&event["chat"], &event["commonEventObject"]);
    let payloads = [
        ("messagePayload", Kind::Message),
        ("appCommandPayload", Kind::Command),
        ("buttonClickedPayload", Kind::Press),
    ];
    let read = |(name, kind)| Some(Interaction::new(kind, chat, chat.get(name)?, common));
    payloads.into_iter().find_map(read)
}

fn decoded(it: Interaction<'_>) -> Result<Decoded, String> {
    let (message, pressed) = (it.message, it.parameters[card::VALUE].as_str());
    // A native card's own widgets have no value.
    if it.kind == Kind::Press && pressed.is_none() {
        return Ok(Decoded::Ignored);
    }
    let (at, sender) = (it.conversation()?, it.sender()?);
    // Events have no id, and neither a press nor a command from the menu makes a message.
    let act = || required(it.time, "time").map(|time| format!("{}/{time}", sender.id));
    let id = match message["name"].as_str() {
        None if it.kind == Kind::Command => act()?,
        _ => required(&message["name"], "message name")?.into(),
    };
    let key = if it.kind == Kind::Message || it.is_slash_command() {
        id.clone()
    } else {
        format!("{id}/{}/{}", act()?, pressed.unwrap_or_default())
    };
    let mut event = Event::new(at, id, sender, "");
    match pressed.filter(|_| it.kind == Kind::Press) {
        Some(value) => {
            (event.kind, event.text) = (EventKind::Press { value: value.into() }, value.into());
        }
        None => it.fill(&mut event),
    }
    Ok(Decoded::Message { key, event, route: None })
}

impl<'a> Interaction<'a> {
    fn new(kind: Kind, envelope: &'a Value, payload: &'a Value, common: &'a Value) -> Self {
        Self {
            kind,
            time: &envelope["eventTime"],
            user: &envelope["user"],
            space: payload.get("space").unwrap_or(&envelope["space"]),
            message: &payload["message"],
            thread: &payload["thread"],
            command_id: &payload["appCommandMetadata"]["appCommandId"],
            parameters: &common["parameters"],
        }
    }

    /// In a named space each question gets a thread. A press belongs where its card was sent,
    /// because a turn may be waiting there.
    fn conversation(&self) -> Result<Conversation, String> {
        let starts_thread = match self.kind {
            Kind::Press => self.parameters[card::IN_THREAD].is_string(),
            _ => {
                self.space["spaceType"] == "SPACE"
                    && self.space["spaceThreadingState"] != "UNTHREADED_MESSAGES"
            }
        };
        let in_thread = starts_thread || self.message["threadReply"] == true;
        let thread = match self.message {
            // A command from the menu makes no message.
            Value::Null => self.thread["name"].as_str(),
            message => message["thread"]["name"].as_str().filter(|_| in_thread),
        };
        let chat = required(&self.space["name"], "space")?.into();
        let at = Conversation { chat, thread: thread.map(Into::into) };
        names::check(&at).map(|()| at).map_err(|refusal| refusal.to_string())
    }

    /// Not the message's sender, which for a press is the app itself.
    fn sender(&self) -> Result<Sender, String> {
        let mut sender = Sender::new(required(&self.user["name"], "user")?);
        sender.name = self.user["displayName"].as_str().map(Into::into);
        sender.is_bot = self.user["type"] == "BOT";
        Ok(sender)
    }

    fn is_slash_command(&self) -> bool {
        self.kind != Kind::Press && self.message["slashCommand"].is_object()
    }

    /// A command that is chosen from the menu has only its id for a name.
    fn command(&self) -> Option<String> {
        if self.is_slash_command() {
            let annotated = items(&self.message["annotations"])
                .find_map(|it| it["slashCommand"]["commandName"].as_str());
            let typed = || self.message["text"].as_str()?.split_whitespace().next();
            return annotated.or_else(typed).map(|name| name.trim_start_matches('/').into());
        }
        let id =
            || self.command_id.as_str().map_or_else(|| self.command_id.to_string(), Into::into);
        (self.kind == Kind::Command).then(id)
    }

    fn fill(&self, event: &mut Event) {
        let message = self.message;
        event.mentioned =
            items(&message["annotations"]).any(|it| it["userMention"]["user"]["type"] == "BOT");
        // `argumentText` is the text without mentions and commands, and is left out if empty.
        let has_more = event.mentioned || self.is_slash_command();
        let text =
            message["argumentText"].as_str().or(message["text"].as_str().filter(|_| !has_more));
        event.text = text.unwrap_or_default().trim().into();
        if let Some(name) = self.command() {
            event.text = format!("/{name} {}", event.text).trim_end().into();
            event.kind = EventKind::Command { name };
        }
        // Among several people, a link that the app previews is all that comes unasked.
        event.overheard = message["matchedUrl"].is_object()
            && event.kind == EventKind::Message
            && !event.mentioned
            && self.space["spaceType"] != "DIRECT_MESSAGE";
        event.attachments = items(&message["attachment"]).map(attachment).collect();
        let quoted = &message["quotedMessageMetadata"];
        let text = quoted["quotedMessageSnapshot"]["text"].as_str().map(Into::into);
        event.quoted = quoted["name"].as_str().map(|id| Quoted::new(id.into(), None, text));
    }
}

/// A file in Drive has no handle.
fn attachment(file: &Value) -> Attachment {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Attachment::new(
        MediaKind::of(&text(&file["contentType"])),
        text(&file["contentName"]),
        None,
        text(&file["attachmentDataRef"]["resourceName"]),
    )
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn required<'a>(value: &'a Value, what: &str) -> Result<&'a str, String> {
    value.as_str().ok_or_else(|| format!("the event has no {what}"))
}
