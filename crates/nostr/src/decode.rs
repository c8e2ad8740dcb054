//! Opened messages as events. A raw event is a rumor whose author has been verified.

use std::time::Duration;

use chatpost::adapter::{ChannelState, Decoded, StateChange};
use chatpost::{Event, EventKind, Failure, Origin, Quoted, ReplyRoute, Sender, Turn};
use nostr::event::{EventId, Kind, UnsignedEvent};
use nostr::key::PublicKey;
use serde_json::json;

use crate::envelope::{FILE, ORIGIN_TAG, npub, values};
use crate::files;
use crate::plan::{MAX_REACTION_BYTES, Route};

/// Stands for an event that was refused, so that it is counted. Anyone can send the bot junk, so
/// it is not kept as a dead letter.
pub(crate) const NOTHING: &str = "null";
/// How long it is remembered who wrote a message, and what a reaction said.
pub(crate) const DELETABLE_FOR: Duration = Duration::from_hours(30 * 24);

/// The rumor that started a turn, or its NIP-04 event, decrypted. `None` on another channel.
pub fn rumor_of(turn: &Turn) -> Option<UnsignedEvent> {
    serde_json::from_str(turn.raw()).ok().filter(|_| turn.channel() == crate::CHANNEL)
}

pub(crate) fn decode(raw: &str, me: PublicKey) -> Decoded {
    match serde_json::from_str::<Option<UnsignedEvent>>(raw) {
        Ok(rumor) => rumor.and_then(|rumor| message(rumor, me)).unwrap_or(Decoded::Ignored),
        Err(error) => Decoded::unreadable(None, error),
    }
}

fn message(mut rumor: UnsignedEvent, me: PublicKey) -> Option<Decoded> {
    let (id, person) = (rumor.id().to_hex(), other_party(&rumor, me)?);
    let parents = values(&rumor.tags, "e").filter_map(|id| EventId::from_hex(id).ok());
    let parent = parents.last().map(|id| id.to_hex().into());
    let origin = values(&rumor.tags, ORIGIN_TAG).next();
    let mut sender = Sender::new(npub(rumor.pubkey));
    (sender.is_self, sender.is_bot) = (rumor.pubkey == me, origin.is_some());

    let mut event = Event::new(npub(person), id.as_str(), sender, "");
    event.origin = origin.and_then(|origin| serde_json::from_value::<Origin>(origin.into()).ok());
    let legacy = rumor.kind == Kind::EncryptedDirectMessage;
    if rumor.kind == Kind::Reaction {
        let emoji = match rumor.content.as_str() {
            "+" | "" => "👍",
            "-" => "👎",
            emoji if emoji.len() > MAX_REACTION_BYTES => return None,
            emoji => emoji,
        };
        event.kind = EventKind::Reaction { emoji: emoji.into(), added: true };
        event.message_id = parent?;
    } else if rumor.kind == Kind::EventDeletion {
        (event.kind, event.message_id) = (EventKind::Deleted, parent?);
    } else {
        event.quoted = parent.map(|id| Quoted::new(id, None, None));
        match rumor.kind {
            kind if kind == FILE => event.attachments.push(files::attachment(&rumor)),
            kind if kind == Kind::PrivateDirectMessage || legacy => event.text = rumor.content,
            _ => return None,
        }
    }
    let route = Route { asker: person, asked_at: rumor.created_at, legacy };
    Some(Decoded::Message { key: id, event, route: Some(ReplyRoute::data(json!(route))) })
}

/// Whom the bot is talking with. `None` for a room of more than two.
fn other_party(rumor: &UnsignedEvent, me: PublicKey) -> Option<PublicKey> {
    let readers = values(&rumor.tags, "p").filter_map(|key| PublicKey::from_hex(key).ok());
    let mut others = readers.chain([rumor.pubkey]).filter(|key| *key != me);
    let person = others.next().unwrap_or(me);
    others.all(|key| key == person).then_some(person)
}

/// A reaction is taken back by deleting it, so what it said has to be remembered.
pub(crate) async fn track_reactions(
    event: &mut Event,
    raw: &str,
    state: &ChannelState,
) -> Result<Vec<StateChange>, Failure> {
    let key = |id: &str| format!("reaction/{}/{id}", event.sender.id);
    match &event.kind {
        EventKind::Reaction { emoji, .. } => {
            let Ok(mut rumor) = serde_json::from_str::<UnsignedEvent>(raw) else {
                return Ok(Vec::new());
            };
            let said = format!("{} {emoji}", event.message_id);
            return Ok(vec![
                StateChange::put(key(&rumor.id().to_hex()), said).expiring(DELETABLE_FOR),
            ]);
        }
        EventKind::Deleted => {
            let said = state.get(&key(event.message_id.as_str())).await?;
            if let Some((message, emoji)) = said.as_ref().and_then(|said| said.split_once(' ')) {
                event.kind = EventKind::Reaction { emoji: emoji.into(), added: false };
                event.message_id = message.into();
            }
        }
        _ => {}
    }
    Ok(Vec::new())
}
