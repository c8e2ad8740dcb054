//! Stored messages, as they are listed.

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
    /// `post`, `anchor`, `edit` or `delete`.
    pub action: &'static str,
    /// The index of the part that it carries. A delete has none.
    pub part: Option<usize>,
    /// `planned`, `in_flight`, `in_doubt`, `done`, `failed` or `unknown`.
    pub state: &'static str,
    /// The attempts spent on it.
    pub attempts: u32,
    /// How its latest failed attempt failed.
    pub failure: Option<Failure>,
}

impl StepEntry {
    fn of(step: &Step) -> Self {
        Self {
            action: (&step.action).into(),
            part: step.part(),
            state: (&step.state).into(),
            attempts: step.attempts,
            failure: step.failure.clone(),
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
