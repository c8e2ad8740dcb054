//! Posting, editing, deleting and typing: one attempt each.

use std::time::Duration;

use chatpost::adapter::Request;
use chatpost::http::Method;
use chatpost::{Conversation, Failure, FailureKind, PartKind, PartReceipt, Refusal};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::Api;
use crate::event::{self, RELATION};
use crate::plan::Outgoing;
use crate::{errors, ids, tag};

/// A little over the interval at which the core renews it.
const TYPING_SHOWS_FOR: Duration = Duration::from_secs(6);
/// How much of an edit is repeated for clients that know no edits. All of it would halve the limit.
const EDIT_FALLBACK_BYTES: usize = 300;

#[derive(Deserialize)]
struct Sent {
    event_id: String,
}

pub(crate) async fn post(api: &Api, request: Request<'_>) -> Result<PartReceipt, Failure> {
    let (room, key) = (request.conversation.chat.as_str(), request.part.key());
    let Outgoing { mut content, .. } = request.part.body()?;
    // The key is stored with the part, so a repeat carries the same one, even after a restart.
    let transaction = key.to_string();
    if request.part.kind() == PartKind::Reaction {
        return match put(api, room, "m.reaction", &transaction, &content).await {
            Err(failure) if !failure.has_code(errors::DUPLICATE_REACTION) => Err(failure),
            _ => Ok(PartReceipt::default()),
        };
    }
    tag::set_part(&mut content, key);
    let sent = put(api, room, "m.room.message", &transaction, &content).await?;
    Ok(receipt(&sent.event_id, &content))
}

pub(crate) fn receipt(id: &str, content: &Value) -> PartReceipt {
    let (thread, reply_to) = (event::thread(content), event::reply_to(content));
    let (thread, reply_to) = (thread.map(Into::into), reply_to.map(Into::into));
    PartReceipt { thread, reply_to, ..PartReceipt::with_id(id) }
}

pub(crate) async fn edit(
    api: &Api,
    request: Request<'_>,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let (room, id) = (request.conversation.chat.as_str(), id_of(posted)?);
    let Outgoing { mut content, .. } = request.part.body()?;
    content.as_object_mut().and_then(|content| content.remove(RELATION));

    let original = api.event(room, id).await.map_err(Failure::before_posting)?;
    // The server would accept the edit, and nobody would see it.
    if event::is_redacted(&original) {
        return Err(Failure::not_posted(FailureKind::NotFound, "the message has been deleted"));
    }
    if event::edited_content(&original) == Some(&content) {
        return Ok(());
    }
    let body = content["body"].as_str().unwrap_or_default();
    let start = &body[..body.floor_char_boundary(EDIT_FALLBACK_BYTES)];
    let edit = json!({
        "msgtype": if content["msgtype"] == "m.notice" { "m.notice" } else { "m.text" },
        "body": format!("* {start}{}", if start == body { "" } else { "…" }),
        "m.mentions": content.get("m.mentions").unwrap_or(&json!({})),
        "m.new_content": content,
        RELATION: { "rel_type": "m.replace", "event_id": id },
    });
    // Never the part's key: the core repeats an edit in order to get on top of one that came late.
    put(api, room, "m.room.message", &Uuid::new_v4().to_string(), &edit).await.map(drop)
}

pub(crate) async fn delete(
    api: &Api,
    at: &Conversation,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let id = id_of(posted)?;
    let redact =
        api.in_room(Method::PUT, at.chat.as_str(), &["redact", id, &format!("redact{id}")]);
    api.call::<Sent>(redact.json(&json!({}))).await.map(drop)
}

pub(crate) async fn typing(api: &Api, at: &Conversation) -> Result<(), Failure> {
    let typing = api.in_room(Method::PUT, at.chat.as_str(), &["typing", api.user().await?]);
    let body = json!({ "typing": true, "timeout": TYPING_SHOWS_FOR.as_millis() });
    api.call::<IgnoredAny>(typing.json(&body)).await.map(drop)
}

/// The only way in which content reaches a room.
async fn put(
    api: &Api,
    room: &str,
    kind: &str,
    transaction: &str,
    content: &Value,
) -> Result<Sent, Failure> {
    refuse_if_encrypted(api, room).await?;
    api.call(api.in_room(Method::PUT, room, &["send", kind, transaction]).json(content)).await
}

/// A server takes clear text in an encrypted room, and encryption can be switched on at any time.
/// So this is asked before each write, and only the server's own "no such state" lets one through.
pub(crate) async fn refuse_if_encrypted(api: &Api, room: &str) -> Result<(), Failure> {
    let state = api.in_room(Method::GET, room, &["state", "m.room.encryption", ""]);
    match api.call::<IgnoredAny>(state).await {
        Err(failure) if failure.has_code(errors::NOT_FOUND) => Ok(()),
        Err(failure) => Err(failure.before_posting()),
        Ok(_) => Err(Failure::not_posted(
            FailureKind::Permission,
            format!("the room {room} is encrypted, and chatpost writes only to unencrypted rooms"),
        )),
    }
}

fn id_of(posted: &PartReceipt) -> Result<&str, Refusal> {
    ids::event(posted.require_id()?.as_str())
}
