//! Stored messages, as they are listed.

use serde::Serialize;

use super::LivePhase;
use super::job::Intent;
use super::progress::{Action, End, Progress, Step, StepState};
use crate::data::{
    AccountId, Failure, FailureKind, MessageId, MessageState, Payload, SendOutcome, Target,
    Timestamp,
};
use crate::store::Record;

/// A stored message, as an operator sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MessageEntry {
    /// The store's id.
    pub id: MessageId,
    /// The idempotency key.
    pub key: Option<String>,
    /// Where it goes.
    pub to: Target,
    /// What it says. A delete has no payloads.
    pub payloads: Vec<Payload>,
    /// The message that it edits or deletes.
    pub revises: Option<MessageId>,
    /// Where it stands.
    pub state: MessageState,
    /// Where its preview stands, if it was streamed.
    pub live: LivePhase,
    /// Its receipt, or the reason that it has none.
    pub outcome: SendOutcome,
    /// The attempts spent on all its parts.
    pub attempts: u32,
    /// The requests that it takes, in order.
    pub steps: Vec<StepEntry>,
    /// When it was accepted.
    pub created: Timestamp,
    /// The time that it was scheduled for, if any.
    pub send_at: Option<Timestamp>,
}

/// One platform request of a stored message, and all attempts at it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StepEntry {
    /// What it does.
    pub action: StepAction,
    /// The index of the part that it carries. A delete has none.
    pub part: Option<usize>,
    /// Where it stands.
    pub state: StepStatus,
    /// The attempts spent on it.
    pub attempts: u32,
    /// How its latest failed attempt failed.
    pub failure: Option<Failure>,
}

/// What a platform request does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum StepAction {
    /// Posts a part.
    Post,
    /// Posts the placeholder that a part will be edited into.
    Anchor,
    /// Edits a part into a platform message.
    Edit,
    /// Deletes a platform message.
    Delete,
}

/// Where a platform request stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum StepStatus {
    /// No attempt can have taken effect.
    Planned,
    /// An attempt is out.
    InFlight,
    /// An attempt may have taken effect, and that is being settled.
    InDoubt,
    /// It has taken effect.
    Done,
    /// It did not take effect, and is not tried again.
    Failed,
    /// It stayed in doubt, and is left to an operator.
    Unknown,
}

impl StepEntry {
    fn of(step: &Step) -> Self {
        let action = match step.action {
            Action::Post(_) => StepAction::Post,
            Action::Anchor { .. } => StepAction::Anchor,
            Action::Edit(..) => StepAction::Edit,
            Action::Delete(_) => StepAction::Delete,
        };
        let (state, failure) = (StepStatus::of(&step.state), step.failure.clone());
        Self { action, part: step.part(), state, attempts: step.attempts, failure }
    }
}

impl StepStatus {
    pub(super) fn of(state: &StepState) -> Self {
        match state {
            StepState::Planned => Self::Planned,
            StepState::InFlight { .. } => Self::InFlight,
            StepState::InDoubt(_) => Self::InDoubt,
            StepState::Done(_) => Self::Done,
            StepState::Failed => Self::Failed,
            StepState::Unknown => Self::Unknown,
        }
    }
}

impl MessageEntry {
    /// A record that cannot be read is listed all the same, with that as its failure.
    pub(crate) fn of(record: Record) -> Self {
        let read = Intent::of(&record).and_then(|it| Ok((it, Progress::of(&record.status)?)));
        let (to, payloads, revises, progress) = match read {
            Ok((intent, progress)) => (intent.to, intent.payloads, intent.revises, progress),
            Err(error) => {
                let failure = Some(Failure::new(FailureKind::Unknown, error.to_string()));
                let step = Step::new(Action::Post(0), Default::default());
                let steps = vec![Step { state: StepState::Unknown, failure, ..step }];
                let to = Target::new(AccountId::from(&record.lane.account), &*record.lane.name);
                (
                    to,
                    Vec::new(),
                    None,
                    Progress { steps, end: Some(End::Ran), ..Progress::default() },
                )
            }
        };
        Self {
            id: MessageId(record.id),
            key: record.key,
            to,
            payloads,
            revises,
            state: record.status.state.parse().unwrap_or(progress.state()),
            live: progress.phase(),
            outcome: progress.outcome(true),
            attempts: progress.steps.iter().map(|step| step.attempts).sum(),
            steps: progress.steps.iter().map(StepEntry::of).collect(),
            created: record.created,
            send_at: progress.scheduled,
        }
    }

    /// The words of all its payloads, with a blank line between them.
    pub fn text(&self) -> String {
        self.payloads.iter().map(Payload::text).collect::<Vec<_>>().join("\n\n")
    }
}
