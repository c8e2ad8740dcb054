//! Joining the rooms that allowed users invite the bot to.
//!
//! `/sync` shows an invitation once. One that is not accepted is stored, so that it still can be
//! after its sender has been allowed.

use std::time::Duration;

use chatpost::Failure;
use chatpost::adapter::{Allowed, Batch, ChannelState, StateChange};
use chatpost::http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::api::{Api, parse};
use crate::errors;

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub(crate) struct Invites {
    bot: String,
    prefix: String,
    allowed: Allowed,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Invite {
    pub(crate) room: String,
    from: String,
}

impl Invites {
    pub(crate) fn new(bot: &str, allowed: Allowed) -> Self {
        Self { bot: bot.into(), prefix: format!("invite/{bot}/"), allowed }
    }

    /// The stored invitations whose senders are allowed.
    pub(crate) async fn now_welcome(&self, state: &ChannelState) -> Result<Vec<Invite>, Failure> {
        let stored = state.under(&self.prefix).await?.into_iter();
        let welcome = stored.filter(|(_, from)| self.allowed.admits(from.as_str()));
        Ok(welcome.map(|(room, from)| Invite { room, from }).collect())
    }

    /// The invitation, if it is to be accepted. `state` is what it shows of the room.
    pub(crate) fn consider(
        &self,
        room: &str,
        state: &[Box<RawValue>],
        batch: &mut Batch,
    ) -> Option<Invite> {
        let state: Vec<_> = state.iter().map(|raw| parse(raw)).collect();
        // The inviter's server can make up any of these but the last, which ours adds.
        let invitation = state
            .iter()
            .rfind(|it| it["type"] == "m.room.member" && it["state_key"] == self.bot)?;
        let invite = Invite { room: room.into(), from: invitation["sender"].as_str()?.into() };
        let from = &invite.from;
        if state.iter().any(|event| event["type"] == "m.room.encryption") {
            tracing::warn!("not joining {room:?}, to which {from:?} invites: it is encrypted");
            return None;
        }
        if !self.allowed.admits(from.as_str()) {
            tracing::warn!("not joining {room:?}: to accept the invitation, allow {from:?}");
            batch.state.push(self.keep(&invite));
            return None;
        }
        Some(invite)
    }

    /// Joining twice is harmless, so a crash before the result is stored is too.
    pub(crate) async fn accept(
        &self,
        api: &Api,
        invite: &Invite,
        patient: bool,
    ) -> Result<StateChange, Failure> {
        let room = &invite.room;
        let join = api.in_room(Method::POST, room, &["join"]).json(&json!({}));
        match api.call::<IgnoredAny>(join).await {
            Ok(_) => tracing::info!("joined {room:?}, invited by {:?}", invite.from),
            Err(failure) if failure.is_permanent() => {
                tracing::warn!("cannot join {room:?}: {failure}");
            }
            Err(failure) if patient || errors::stops_everything(&failure) => {
                return Err(failure);
            }
            // The room's own server may be down, and must not keep the bot from listening.
            Err(failure) => {
                tracing::warn!("joining {room:?} is left to the next connection: {failure}");
                return Ok(self.keep(invite));
            }
        }
        Ok(StateChange::remove(format!("{}{room}", self.prefix)))
    }

    fn keep(&self, Invite { room, from }: &Invite) -> StateChange {
        StateChange::put(format!("{}{room}", self.prefix), from).expiring(KEPT_FOR)
    }
}
