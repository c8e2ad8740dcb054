//! The methods that post.

use chatpost::Poll;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Generation;
use super::errors::{Answer, delivery_error, error};
use super::world::{Shown, World, guid_of, tapback_fields};

pub(super) fn send(world: &mut World, method: &str, params: &Value) -> Answer {
    if let Some(error) = world.next_send_error.take() {
        return Err(error);
    }
    let is_old = world.generation == Generation::Old;
    let string = |key: &str| params[key].as_str().filter(|value| !value.is_empty());
    let (text, file) = (string("text").unwrap_or_default(), string("file"));
    // The old `send` has no such parameter.
    let reply_to = string("reply_to").filter(|_| !is_old || method != "send");
    let chat_guid = match (string("to"), string("chat_guid")) {
        (Some(to), None) if !is_old || method == "send" => guid_of(to),
        (None, Some(guid)) => guid.into(),
        _ => return Err(error(-32602, "exactly one target is required")),
    };
    if !matches!(method, "tapback" | "poll.send") && text.is_empty() == file.is_none() {
        return Err(error(-32602, "this fake takes one text or one file"));
    }

    let has_chat = world.database.has_chat(&chat_guid);
    let needs_bridge = method != "send" || reply_to.is_some() || params["transport"] == "bridge";
    let by_bridge = world.bridge && has_chat && params["transport"] != "applescript";
    if needs_bridge && !by_bridge {
        return Err(match is_old {
            true => error(-32603, "Timed out waiting for the bridge"),
            false => error(-32602, "bridge transport requires an existing chat target"),
        });
    }
    if !has_chat && string("to").is_none() {
        return Err(error(-32603, "AppleScript failed: Messages can’t get chat id."));
    }
    if method == "tapback" {
        return tapback(world, &chat_guid, params);
    }
    let mut fields = json!({ "thread_originator_guid": reply_to });
    let bytes = file.map(read).transpose()?.unwrap_or_default();
    let file = file.and_then(|path| path.rsplit('/').next());
    if let Some(name) = file {
        fields["attachments"] = json!([{ "transfer_name": name }]);
    }
    let poll = (method == "poll.send").then(|| poll(params)).transpose()?;
    if let Some(poll) = &poll {
        let options = Value::from_iter(poll.options.iter().map(|it| json!({ "text": it })));
        fields["poll"] = json!({ "question": poll.question, "options": options });
    }
    if method == "send.tracked" {
        let id = string("attempt_id").and_then(|id| Uuid::parse_str(id).ok());
        let id =
            id.filter(|_| file.is_none()).ok_or(error(-32602, "a UUID and a text are needed"))?;
        let guid = id.to_string().to_lowercase();
        if world.database.has(&guid) {
            return Err(delivery_error(-32603, "not_started", "attempt_id already identifies one"));
        }
        fields["guid"] = guid.into();
    }

    let guid = world.send(&chat_guid, if file.is_some() { "\u{FFFC}" } else { text }, fields);
    let mut result = json!({ "ok": true });
    if by_bridge || !(world.withholds_guids || is_old && file.is_some()) {
        let earlier = world.sent.iter().find(|it| world.repeats_guids && it.text == text);
        result["guid"] = earlier.map_or(&guid, |it| &it.guid).as_str().into();
    }
    let (file, reply_to) = (file.map(String::from), reply_to.map(String::from));
    world.sent.push(Shown {
        guid,
        chat_guid,
        text: text.into(),
        file,
        bytes,
        poll,
        reply_to,
        method: method.into(),
    });
    Ok(result)
}

/// Stricter than imsg: a file that other users can read is refused.
fn read(path: &str) -> Result<Vec<u8>, Value> {
    let missing = |_| error(-32603, &format!("AppleScript failed: Attachment not found at {path}"));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(path).map_err(missing)?) & 0o77 != 0
    {
        return Err(error(-32602, "this fake takes only a private file"));
    }
    std::fs::read(path).map_err(missing)
}

fn poll(params: &Value) -> Result<Poll, Value> {
    let poll = serde_json::from_value::<Poll>(params.clone()).ok();
    poll.filter(|poll| poll.options.len() >= 2 && params["suppress_comment"] == true)
        .ok_or_else(|| error(-32602, "this fake takes a question, two options and no comment"))
}

fn tapback(world: &mut World, chat: &str, params: &Value) -> Answer {
    let emoji = match params["reaction"].as_str().unwrap_or_default() {
        "love" => "❤️",
        "like" => "👍",
        "dislike" => "👎",
        "laugh" => "😂",
        "emphasize" => "‼️",
        "question" => "❓",
        _ => return Err(error(-32602, "unsupported tapback reaction")),
    };
    let on = params["message_guid"].as_str().ok_or(error(-32602, "message_guid is required"))?;
    world.send(chat, "Reacted to a message", tapback_fields(on, emoji, true));
    world.tapbacks.insert(on.into(), emoji);
    Ok(json!({ "ok": true }))
}
