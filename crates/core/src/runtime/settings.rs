//! What the application may choose, and the defaults.

use std::time::Duration;

use serde::Deserialize;

use crate::adapter::AckPolicy;
use crate::data::DurabilityPolicy;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) durability: DurabilityPolicy,
    pub(crate) delivers: Delivers,
    pub(crate) send_deadline: Duration,
    pub(crate) expiry: Duration,
    pub(crate) retention: Duration,
    pub(crate) turn_timeout: Duration,
    pub(crate) turn_attempts: u32,
    pub(crate) concurrent_turns: usize,
    pub(crate) shutdown_grace: Duration,
    pub(crate) failure_notice: String,
    pub(crate) download_limit: usize,
    pub(crate) public_url: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            durability: DurabilityPolicy::Required,
            delivers: Delivers::Everything,
            send_deadline: Duration::from_secs(30),
            expiry: Duration::from_hours(24),
            retention: Duration::from_hours(7 * 24),
            turn_timeout: Duration::from_mins(15),
            turn_attempts: 5,
            concurrent_turns: 256,
            shutdown_grace: Duration::from_secs(5),
            download_limit: 25 << 20,
            public_url: None,
            failure_notice: "Sorry, I could not answer that message.".into(),
        }
    }
}

/// Which stored messages a process delivers, for the accounts that no other process owns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivers {
    /// All of them, recovered ones included. It also prunes the store.
    Everything,
    /// Those of the conversations that it, or another process, sends to while it runs. This is for a
    /// short-lived sender: one that keeps an account for over ten seconds delivers all of them.
    OwnLanes,
    /// None: it only stores, inspects and operates.
    Nothing,
}

/// What to do with a part that may or may not have been posted, when the platform cannot say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnUnknown {
    /// List it and report it, but do not send it again.
    #[default]
    Hold,
    /// Send it again, up to three times. The receipt flags a possible duplicate.
    Resend,
}

/// What a message does that arrives while its conversation is busy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overlap {
    /// It waits for its turn.
    #[default]
    Queue,
    /// It waits too, and messages that one sender sends less than this far apart share a turn. So do
    /// the photos of an album. Every turn starts this much later.
    Burst(Duration),
    /// It cuts the running turn short, as a stop command does, and then has its own.
    Interrupt,
}

/// Choices for one account.
#[derive(Debug, Clone)]
#[must_use]
pub struct AccountOptions {
    pub(crate) on_unknown: OnUnknown,
    pub(crate) anchor: bool,
    pub(crate) pacing: bool,
    pub(crate) allow_bots: bool,
    pub(crate) bot_budget: u32,
    pub(crate) all_events: bool,
    pub(crate) overlap: Overlap,
    pub(crate) typing: bool,
    pub(crate) reply_prefix: String,
    pub(crate) ack_policy: Option<AckPolicy>,
}

impl Default for AccountOptions {
    fn default() -> Self {
        Self {
            on_unknown: OnUnknown::Hold,
            anchor: false,
            pacing: true,
            allow_bots: false,
            bot_budget: 20,
            all_events: false,
            overlap: Overlap::Queue,
            typing: true,
            reply_prefix: String::new(),
            ack_policy: None,
        }
    }
}

impl AccountOptions {
    /// What to do with a part that stays in doubt. Default: hold it.
    pub fn on_unknown(self, on_unknown: OnUnknown) -> Self {
        Self { on_unknown, ..self }
    }

    /// Whether to post a placeholder and edit each text into it. Text then arrives exactly once on
    /// a platform that has edits but no look-up. It costs a second call, a notification that shows
    /// only the placeholder, and rarely a stray one. Default: no.
    pub fn anchor(self, anchor: bool) -> Self {
        Self { anchor, ..self }
    }

    /// Whether to keep within the channel's declared rate limits. Default: yes. A wait that the
    /// platform itself asks for is always kept.
    pub fn pacing(self, pacing: bool) -> Self {
        Self { pacing, ..self }
    }

    /// Whether other bots' messages may reach the handler. Default: no.
    pub fn allow_bots(self, allow_bots: bool) -> Self {
        Self { allow_bots, ..self }
    }

    /// How many turns one other bot gets in a conversation before a person has to speak, or ten
    /// minutes pass. Default: 20.
    pub fn bot_budget(self, bot_budget: u32) -> Self {
        Self { bot_budget, ..self }
    }

    /// Whether the handler also gets edits, deletions and reactions. Default: no.
    pub fn all_events(self, all_events: bool) -> Self {
        Self { all_events, ..self }
    }

    /// What a message does that arrives while its conversation is busy. Default: it waits.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Whether to show typing while a turn runs. Default: yes.
    pub fn typing(self, typing: bool) -> Self {
        Self { typing, ..self }
    }

    /// Plain text to put before each message of a handler's that starts with text.
    pub fn reply_prefix(self, prefix: impl Into<String>) -> Self {
        Self { reply_prefix: prefix.into(), ..self }
    }

    /// When the platform hears an ack. Default: the first policy that the channel lists.
    pub fn ack_policy(self, policy: AckPolicy) -> Self {
        Self { ack_policy: Some(policy), ..self }
    }
}
