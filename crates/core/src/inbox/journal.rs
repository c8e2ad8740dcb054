//! An event's stored form, and the pure rules for how its turn is claimed, released and ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::DropReason;
use crate::data::{AccountId, Event, EventId, EventState, Timestamp, is_default};
use crate::runtime::{Backoff, StoredRoute, body_of, decode, encode};
use crate::store::{ProcessId, Record, Standing, Status, StoreError};

/// What was received. The raw event is stored beside it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Received {
    pub(super) event: Event,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<StoredRoute>,
}

impl Received {
    /// `None` for an event that could not be parsed.
    pub(super) fn of(record: &Record) -> Result<Option<Self>, StoreError> {
        decode(&body_of(record)?.content)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Journal {
    #[serde(skip_serializing_if = "is_default")]
    pub(super) attempts: u32,
    /// The rest of its burst has been folded into it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) gathered: bool,
    /// An operator has put it back, ahead of events whose turn may have begun.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) revived: bool,
    /// The process whose handler has it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) runner: Option<ProcessId>,
    /// A process has died during one of its turns.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) suspect: bool,
    /// Its latest turn was the only one in its process.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) alone: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) dropped: Option<DropReason>,
}

/// What becomes of an event whose process died during its turn.
pub(super) enum AfterDeath {
    Resume,
    /// It is not the first time. Were it to resume at once, a process that keeps dying at its start
    /// would use up the attempts of every turn, whatever the cause.
    ResumeOnceUpFor(Duration),
    Convict,
}

impl Journal {
    /// `at` is when a pending event is due, or when a finished one finished.
    pub(super) fn status(&self, state: EventState, at: Timestamp) -> Status {
        let standing = match state {
            EventState::Pending | EventState::Running => Standing::Open,
            EventState::Handled | EventState::Dropped => Standing::Done,
            EventState::DeadLetter => Standing::Unresolved,
        };
        Status { standing, state: <&str>::from(state).into(), at, progress: encode(self) }
    }

    /// Accounts for a turn whose process is gone.
    ///
    /// Any of a process's turns may have killed it. So the last attempt of a suspect is made with
    /// no other turn beside it, and only a death during that one convicts.
    pub(super) fn died(&mut self) -> AfterDeath {
        self.runner = None;
        self.error = Some("the process died during the turn".into());
        match (self.alone, std::mem::replace(&mut self.suspect, true)) {
            (true, _) => AfterDeath::Convict,
            (false, true) => AfterDeath::ResumeOnceUpFor(Backoff::TURN.delay(self.attempts)),
            (false, false) => AfterDeath::Resume,
        }
    }

    pub(super) fn must_run_alone(&self, cap: u32) -> bool {
        self.suspect && self.attempts + 1 >= cap
    }

    pub(super) fn claim(&mut self, process: ProcessId, alone: bool) -> Status {
        (self.runner, self.alone) = (Some(process), alone);
        self.attempts += 1;
        self.status(EventState::Running, Timestamp::default())
    }

    /// Gives back a turn that a shutdown cut short, at no cost to the event.
    pub(super) fn release(&mut self) -> Status {
        (self.runner, self.attempts) = (None, self.attempts - 1);
        self.status(EventState::Pending, Timestamp::default())
    }

    /// Gives back a turn that failed.
    pub(super) fn retry(&mut self, now: Timestamp) -> Status {
        self.runner = None;
        self.status(EventState::Pending, now + Backoff::TURN.delay(self.attempts))
    }

    pub(super) fn end(&mut self, state: EventState, now: Timestamp) -> Status {
        self.runner = None;
        self.status(state, now)
    }
}

/// An event that this process has the right to handle, for as long as its revision stands.
pub(super) struct Claim {
    pub(super) id: EventId,
    pub(super) revision: i64,
    pub(super) arrived: Timestamp,
    pub(super) journal: Journal,
    pub(super) received: Received,
    pub(super) raw: String,
}

/// A stored event, as an operator sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EventEntry {
    /// The store's id.
    pub id: EventId,
    /// The account that received it.
    pub account: AccountId,
    /// The message, unless it could not be parsed.
    pub event: Option<Event>,
    /// What the platform sent.
    pub raw: String,
    /// Where it stands.
    pub state: EventState,
    /// How many turns have been started for it.
    pub attempts: u32,
    /// Why the latest failed one failed, or why it could not be parsed.
    pub error: Option<String>,
    /// Why it started no turn, if it was dropped.
    pub dropped: Option<DropReason>,
    /// When it was stored.
    pub received: Timestamp,
}

impl EventEntry {
    pub(crate) fn of(record: Record) -> Self {
        let journal: Journal = decode(&record.status.progress).unwrap_or_default();
        Self {
            id: EventId(record.id),
            event: Received::of(&record).ok().flatten().map(|received| received.event),
            account: record.lane.account,
            raw: record.body.map(|body| body.wire).unwrap_or_default(),
            state: record.status.state.parse().unwrap_or(EventState::DeadLetter),
            attempts: journal.attempts,
            error: journal.error,
            dropped: journal.dropped,
            received: record.created,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_death_during_the_last_attempt_which_runs_alone_convicts() {
        let (mut journal, mut lives) = (Journal::default(), Vec::new());
        for _ in 0..3 {
            let alone = journal.must_run_alone(3);
            journal.claim(ProcessId::random(), alone);
            lives.push((alone, journal.died()));
        }
        use AfterDeath::*;
        assert!(matches!(
            lives[..],
            [(false, Resume), (false, ResumeOnceUpFor(_)), (true, Convict)]
        ));
        assert!(!Journal { attempts: 2, ..Journal::default() }.must_run_alone(3));
    }

    #[test]
    fn a_failed_turn_costs_an_attempt_and_a_released_one_does_not() {
        let (mut journal, now) = (Journal::default(), Timestamp::from_millis(5_000));
        journal.claim(ProcessId::random(), false);
        assert!(journal.retry(now).at > now);
        journal.claim(ProcessId::random(), false);
        journal.claim(ProcessId::random(), false);
        assert_eq!((journal.release().standing, journal.attempts), (Standing::Open, 2));
    }
}
