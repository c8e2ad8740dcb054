//! Which events reach the handler.

use serde::{Deserialize, Serialize};

use super::Allow;
use crate::data::{AccountId, Event, Origin};

/// Why an event started no turn, in the order that the gates are passed.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum DropReason {
    /// A webhook request was forged or stale.
    Unauthenticated,
    /// It is nothing that the handler gets: a member joined, say.
    Ignored,
    /// It had been received before.
    Duplicate,
    /// The bot sent it itself.
    OwnEcho,
    /// It is a chatpost bot's failure notice.
    Notice,
    /// It is from a bot, and the account does not allow bots.
    Bot,
    /// Its sender is not on the allow-list.
    NotAllowed,
    /// It is talk in a group that neither mentions the bot nor replies to it.
    Overheard,
    /// It is a press on a question that no turn is waiting on any more.
    StalePress,
    /// It is from a bot that has used up its budget in this conversation.
    BotLoop,
}

pub(super) fn stops(
    event: &Event,
    account: &AccountId,
    allow: &Allow,
    allow_bots: bool,
) -> Option<DropReason> {
    let gates = [
        (event.sender.is_self, DropReason::OwnEcho),
        (event.origin == Some(Origin::Notice), DropReason::Notice),
        (event.sender.is_bot && !allow_bots, DropReason::Bot),
        (!allow.admits(account, &event.sender.id), DropReason::NotAllowed),
        (event.overheard, DropReason::Overheard),
    ];
    gates.into_iter().find_map(|(closed, reason)| closed.then_some(reason))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Sender;

    #[test]
    fn the_first_closed_gate_is_the_reason() {
        let mut event = Event::new("chat", "1", Sender::new("ann"), "Hi");
        (event.sender.is_self, event.sender.is_bot) = (true, true);
        (event.origin, event.overheard) = (Some(Origin::Notice), true);
        let (nobody, ann) = (Allow::nobody(), Allow::senders(["ann"]));
        let stops = |event: &Event, allow, bots| stops(event, &"bot".into(), allow, bots);

        assert_eq!(stops(&event, &nobody, false), Some(DropReason::OwnEcho));
        event.sender.is_self = false;
        assert_eq!(stops(&event, &nobody, false), Some(DropReason::Notice));
        event.origin = None;
        assert_eq!(stops(&event, &nobody, false), Some(DropReason::Bot));
        assert_eq!(stops(&event, &nobody, true), Some(DropReason::NotAllowed));
        event.sender.is_bot = false;
        assert_eq!(stops(&event, &ann, false), Some(DropReason::Overheard));
        event.overheard = false;
        assert_eq!(stops(&event, &ann, false), None);
    }
}
