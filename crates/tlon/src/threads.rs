//! The threads that the bot has joined, where it answers without being mentioned.
//!
//! The core's `joins_threads` is not enough here, and is left off. A reply does not say whose message
//! it hangs from, and a channel post has its receipt only some time after people can answer it.

use std::time::Duration;

use chatpost::adapter::{ChannelState, StateChange};
use chatpost::{ChatId, Conversation, Event, EventKind, Failure, PlatformId};

use crate::ids::is_ship;

/// Counted from the bot's latest message in the thread.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

/// Joins the thread that the bot's `message` is in or, if it is in none, the one that it may start.
pub(crate) fn join(
    ship: &str,
    at: &Conversation,
    message: Option<&PlatformId>,
) -> Vec<StateChange> {
    let thread = at.thread.as_ref().map(|it| it.as_str()).or(message.map(PlatformId::as_str));
    // A DM needs no mention anywhere.
    let thread = thread.filter(|_| !is_ship(at.chat.as_str()));
    let joined = |thread| StateChange::put(key(ship, &at.chat, thread), "").expiring(LIFETIME);
    Vec::from_iter(thread.map(joined))
}

pub(crate) async fn recognize(
    ship: &str,
    event: &mut Event,
    state: &ChannelState,
) -> Result<Vec<StateChange>, Failure> {
    let at = &event.conversation;
    if event.sender.is_self && event.kind == EventKind::Message {
        // The receipt can be stored after a quick follow-up is heard. The echo comes before it.
        return Ok(join(ship, at, Some(&event.message_id)));
    }
    // A reaction to the message that a thread hangs from belongs with that thread.
    let thread = at.thread.as_ref().map_or(event.message_id.as_str(), |thread| thread.as_str());
    if event.overheard && (at.thread.is_some() || event.kind != EventKind::Message) {
        event.overheard = state.get(&key(ship, &at.chat, thread)).await?.is_none();
    }
    Ok(Vec::new())
}

fn key(ship: &str, chat: &ChatId, thread: &str) -> String {
    format!("thread/{ship}/{chat}/{thread}")
}
