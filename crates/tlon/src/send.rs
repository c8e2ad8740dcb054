//! Posting, editing, deleting, reacting and typing: one attempt each.
//!
//! A poke's ack proves little. For a channel it says only that the post is on its way to the host,
//! and a reply with no parent is acked and dropped. So most sends also read the ship's copy.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{Posted, Reconciliation, Request};
use chatpost::{Conversation, Failure, PartReceipt, Reaction, Refusal, Timestamp};
use serde_json::{Value, json};

use crate::channel::poke;
use crate::errors::gone;
use crate::eyre::Eyre;
use crate::history;
use crate::ids::{Chat, Place, dm_id};
use crate::plan::Writing;

pub(crate) const TYPING_INTERVAL: Duration = Duration::from_secs(8);
/// A little over the interval. Without one, typing would show for 30 s after the answer.
const TYPING_TIMEOUT: &str = "~s10";

pub(crate) async fn post(eyre: &Arc<Eyre>, request: Request<'_>) -> Result<Posted, Failure> {
    let (at, (writing, sent)) = (Place::parse(request.conversation)?, prepared(request)?);
    let (field, essay) = essay(eyre, &at, writing, sent);
    if let Chat::Channel(nest) = &at.chat {
        if let Some(thread) = &at.thread {
            let parent =
                history::post(eyre, &at.chat, thread).await.map_err(Failure::before_posting)?;
            parent.ok_or_else(|| gone("the channel has no such thread"))?;
        }
        poke_channel(eyre, nest, &at, json!({ "add": essay })).await?;
        return Ok(Posted::Unconfirmed);
    }
    let id = dm_id(eyre.ship(), sent.into());
    poke_dm(eyre, &at, &id, json!({ "add": { field: essay, "time": null } })).await?;
    if at.thread.is_some() || matches!(at.chat, Chat::Club(_)) {
        let stored = history::message(eyre, &at, &id).await.map_err(Failure::after_posting)?;
        stored.ok_or_else(|| gone("there is no such thread, or the bot is not in the group DM"))?;
    }
    Ok(receipt(at, id).into())
}

/// A ship acks a reaction to a message that it does not have, so that is looked up first.
pub(crate) async fn react(eyre: &Arc<Eyre>, request: Request<'_>) -> Result<Posted, Failure> {
    let (mut at, reaction) = (Place::parse(request.conversation)?, request.part.body()?);
    let Reaction { to, emoji } = reaction;
    let id = at.chat.message_id(to.as_str())?;
    let mut found = history::message(eyre, &at, &id).await.map_err(Failure::before_posting)?;
    if found.is_none() && at.thread.take().is_some() {
        found = history::post(eyre, &at.chat, &id).await.map_err(Failure::before_posting)?;
    }
    found.ok_or_else(|| gone("there is no such message; for a reply, name its thread"))?;
    if let Chat::Channel(nest) = &at.chat {
        let add = json!({ "id": id, "ship": eyre.ship(), "react": emoji });
        poke_channel(eyre, nest, &at, json!({ "add-react": add })).await?;
    } else {
        let add = json!({ "author": eyre.ship(), "react": emoji });
        poke_dm(eyre, &at, &id, json!({ "add-react": add })).await?;
    }
    Ok(PartReceipt::default().into())
}

/// Never "not sent": a post that is missing may still be waiting for its host.
pub(crate) async fn reconcile(
    eyre: &Eyre,
    request: Request<'_>,
    since: Timestamp,
) -> Result<Reconciliation, Failure> {
    let (at, (_, sent)) = (Place::parse(request.conversation)?, prepared(request)?);
    let found = history::find(eyre, &at, sent, since).await?;
    Ok(found.map_or(Reconciliation::Unresolved, |id| Reconciliation::Sent(receipt(at, id))))
}

pub(crate) async fn edit(
    eyre: &Arc<Eyre>,
    request: Request<'_>,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let (at, id) = locate(request.conversation, posted)?;
    let Chat::Channel(nest) = &at.chat else {
        return Err(Refusal::Invalid("Tlon cannot edit a DM".into()).into());
    };
    // An edit replaces the whole essay, and must leave its time as it is.
    let original = history::message(eyre, &at, &id).await.map_err(Failure::before_posting)?;
    let sent = original.and_then(|post| post.sent_by(eyre.ship()));
    let sent = sent.ok_or_else(|| gone("the post has been deleted"))?;
    let (field, essay) = essay(eyre, &at, request.part.body()?, sent);
    poke_channel(eyre, nest, &at, json!({ "edit": { "id": id, field: essay } })).await
}

pub(crate) async fn delete(
    eyre: &Arc<Eyre>,
    at: &Conversation,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let (at, id) = locate(at, posted)?;
    match &at.chat {
        Chat::Channel(nest) => poke_channel(eyre, nest, &at, json!({ "del": id })).await,
        Chat::Dm(_) | Chat::Club(_) => poke_dm(eyre, &at, &id, json!({ "del": null })).await,
    }
}

pub(crate) async fn typing(eyre: &Arc<Eyre>, at: &Conversation) -> Result<(), Failure> {
    let context = match Place::parse(at)?.chat {
        Chat::Dm(ship) => format!("/dm/{ship}"),
        Chat::Channel(nest) => format!("/channel/{nest}"),
        // Tlon has no presence in a group DM.
        Chat::Club(_) => return Ok(()),
    };
    let set = json!({
        "key": { "context": context, "ship": eyre.ship(), "topic": "typing" },
        "disclose": [],
        "timeout": TYPING_TIMEOUT,
        "display": { "icon": null, "text": null, "blob": null },
    });
    poke(eyre, "presence", "presence-action-1", json!({ "set": set })).await
}

/// An essay, and the name of the field that it goes in.
fn essay(eyre: &Eyre, at: &Place, writing: Writing, sent: Timestamp) -> (&'static str, Value) {
    // An author in this form is a bot, which other bots then know not to answer.
    let author = json!({ "ship": eyre.ship(), "nickname": null, "avatar": null });
    let Writing { story, blob, .. } = writing;
    let mut essay = json!({ "content": story, "author": author, "sent": sent, "blob": blob });
    if at.thread.is_some() {
        return ("reply-essay", essay);
    }
    (essay["kind"], essay["meta"]) = ("/chat".into(), Value::Null);
    ("essay", essay)
}

async fn poke_channel(
    eyre: &Arc<Eyre>,
    nest: &str,
    at: &Place,
    action: Value,
) -> Result<(), Failure> {
    let post = match &at.thread {
        Some(parent) => json!({ "reply": { "id": parent, "action": action } }),
        None => action,
    };
    let action = json!({ "channel": { "nest": nest, "action": { "post": post } } });
    poke(eyre, "channels", "channel-action-2", action).await
}

async fn poke_dm(eyre: &Arc<Eyre>, at: &Place, id: &str, delta: Value) -> Result<(), Failure> {
    let diff = match &at.thread {
        Some(parent) => {
            json!({ "id": parent, "delta": { "reply": { "id": id, "meta": null, "delta": delta } } })
        }
        None => json!({ "id": id, "delta": delta }),
    };
    let (mark, action) = match &at.chat {
        // The ship puts a uid of its own in this one's place.
        Chat::Club(club) => {
            let diff = json!({ "uid": "0v4", "delta": { "writ": diff } });
            ("chat-club-action-2", json!({ "id": club, "diff": diff }))
        }
        peer => ("chat-dm-action-2", json!({ "ship": peer.as_str(), "diff": diff })),
    };
    poke(eyre, "chat", mark, action).await
}

fn prepared(request: Request<'_>) -> Result<(Writing, Timestamp), Failure> {
    let writing: Writing = request.part.body()?;
    let sent = writing.sent.ok_or_else(|| Refusal::Invalid("the part is not prepared".into()))?;
    Ok((writing, sent))
}

fn receipt(at: Place, id: String) -> PartReceipt {
    PartReceipt { thread: at.thread.map(Into::into), ..PartReceipt::with_id(id) }
}

fn locate(at: &Conversation, posted: &PartReceipt) -> Result<(Place, String), Refusal> {
    let id = posted.require_id()?;
    let at = Place::parse(at)?;
    at.chat.message_id(id.as_str()).map(|id| (at, id))
}
