//! What the bot has to remember in order to tell which events concern it.
//!
//! A deletion names no author.

use std::time::Duration;

use chatpost::adapter::{ChannelState, StateChange};
use chatpost::{Event, EventKind, Failure, Sender};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// As long as the core lets a deletion through. Any less, and one could arrive with no sender.
const LIFETIME: Duration = Duration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
struct Mark {
    author: Sender,
    /// If not, it is talk in a thread, and the core knows whether the bot has joined that.
    meant: bool,
}

pub(crate) async fn recognize(
    event: &mut Event,
    state: &ChannelState,
) -> Result<Vec<StateChange>, Failure> {
    let key = format!("author/{}", event.message_id);
    match event.kind {
        EventKind::Message | EventKind::Edited => {
            let meant = event.sender.is_self || !event.overheard;
            if meant || event.chat_is_thread {
                let mark = json!(Mark { author: event.sender.clone(), meant }).to_string();
                return Ok(vec![StateChange::put(key, mark).expiring(LIFETIME)]);
            }
        }
        EventKind::Deleted | EventKind::Reaction { .. } if event.overheard => {
            if let Some(Ok(Mark { author, meant })) =
                state.get(&key).await?.map(|mark| serde_json::from_str(&mark))
            {
                (event.overheard, event.chat_is_thread) = (!meant, !meant);
                if event.kind == EventKind::Deleted {
                    event.sender = author;
                }
            }
        }
        _ => {}
    }
    Ok(Vec::new())
}
