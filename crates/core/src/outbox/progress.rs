//! Where each step of a stored message stands, and what that adds up to.

use serde::{Deserialize, Serialize};

use crate::data::{
    Digest, Failure, FailureKind, MessageReceipt, MessageState, Part, PartKind, PartReceipt,
    ReceiptPart, SendOutcome, Suppression, Timestamp, is_default,
};
use crate::runtime::{decode, encode};
use crate::store::{Standing, Status, StoreError};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    pub(super) steps: Vec<Step>,
    pub(super) expires: Timestamp,
    /// Nothing is done before this time. Stored in the status, where the sweep can see it.
    #[serde(skip)]
    pub(super) due: Timestamp,
    /// The time that a reminder was set for, which is its place in its conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) scheduled: Option<Timestamp>,
    /// When the latest attempt began, or the one that it repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) began: Option<Timestamp>,
    /// Set once nothing more will be done.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) end: Option<End>,
    /// Start no further step.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) cancel: bool,
    /// A process that does not own the account accepted it, and wants to hear when it ends.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) awaited_elsewhere: bool,
    /// An edit or delete that has yet to learn which platform messages it applies to.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) awaits_original: bool,
    /// What went wrong apart from the steps.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) fault: Option<Failure>,
    /// The platform messages that show this one now, once it has been edited or deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) showing: Option<Vec<PartReceipt>>,
    /// When an edit of those last ended unclearly. It could land on top of a later one.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unclear_edit: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) live: Option<Live>,
    /// Tidying that is done after the outcome is known, and does not change it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) chores: Vec<Step>,
    /// Of the content, for a message with a key. It is here because it must outlive the body.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) digest: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    /// The steps say how it went.
    Ran,
    Expired,
    Cancelled,
    Suppressed(Suppression),
}

/// The owner's part of a streamed message's record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Live {
    /// Until this is set, the steps are the posts of preview messages.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) finalizing: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) ends_as: Option<End>,
    /// A preview update may still land, on top of the final.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unclear: bool,
}

/// One platform request, and all attempts at it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) action: Action,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) kind: PartKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) state: StepState,
    /// Attempts that the platform did not turn away for its rate limit or the credential.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) attempts: u32,
    /// Failed calls of any kind, which the back-off grows with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) setbacks: u32,
    /// How many fallbacks led to this step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) generation: u8,
    /// How often it was started over while an earlier attempt was still in doubt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) resends: u8,
    /// It edits or deletes a preview or a placeholder, which must not be left as it is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) replaces_stand_in: bool,
    /// It waits until a request that ended at this time can no longer land.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) settles_from: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) failure: Option<Failure>,
}

/// Parts are named by their index among the message's stored parts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Post(usize),
    /// Posts a placeholder, and then becomes the edit that puts the part in.
    Anchor {
        placeholder: usize,
        part: usize,
    },
    Edit(usize, PartReceipt),
    Delete(PartReceipt),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StepState {
    /// No attempt can have taken effect.
    #[default]
    Planned,
    /// A request is out. `doubt` is what will hold if it gets no clear answer.
    InFlight {
        doubt: Doubt,
        /// Of the lease that it was made under.
        epoch: i64,
        /// An earlier attempt is in doubt already.
        #[serde(default, skip_serializing_if = "is_default")]
        replay: bool,
    },
    /// An attempt may have taken effect.
    InDoubt(Doubt),
    Done(PartReceipt),
    Failed,
    /// It stayed in doubt, and is left to an operator.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    /// When the first attempt that is in doubt began.
    pub(super) since: Timestamp,
    /// Who made it.
    pub(super) identity: Digest,
    /// When the latest one ended, or its process was found dead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) ended: Timestamp,
    /// The request could land at any time, so absence proves nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) unbounded: bool,
    /// Repeating it is unsafe or futile.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) no_replay: bool,
    /// The platform said that it would post it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) accepted: bool,
}

impl Step {
    pub(super) fn new(action: Action, kind: PartKind) -> Self {
        Self {
            action,
            kind,
            state: StepState::Planned,
            attempts: 0,
            setbacks: 0,
            generation: 0,
            resends: 0,
            replaces_stand_in: false,
            settles_from: None,
            failure: None,
        }
    }

    /// The part that it shows, unless it is a delete.
    pub(super) fn part(&self) -> Option<usize> {
        match self.action {
            Action::Post(part) | Action::Anchor { part, .. } | Action::Edit(part, _) => Some(part),
            Action::Delete(_) => None,
        }
    }

    pub(super) fn requested_part(&self) -> Option<usize> {
        match self.action {
            Action::Anchor { placeholder, .. } => Some(placeholder),
            _ => self.part(),
        }
    }

    pub(super) fn posts(&self) -> bool {
        matches!(self.action, Action::Post(_) | Action::Anchor { .. })
    }

    pub(super) fn receipt(&self) -> Option<&PartReceipt> {
        match &self.state {
            StepState::Done(receipt) => Some(receipt),
            _ => None,
        }
    }

    pub(super) fn is_unsettled(&self) -> bool {
        matches!(self.state, StepState::InFlight { .. } | StepState::InDoubt(_))
    }

    /// A resend that fails does not undo the doubt about the attempt before it.
    pub(super) fn is_unknown(&self) -> bool {
        self.state == StepState::Unknown || (self.resends > 0 && self.receipt().is_none())
    }
}

impl Progress {
    pub(super) fn new(parts: &[Part], expires: Timestamp) -> Self {
        let post = |(index, part): (usize, &Part)| Step::new(Action::Post(index), part.kind());
        Self { steps: parts.iter().enumerate().map(post).collect(), expires, ..Self::default() }
    }

    pub(super) fn of(status: &Status) -> Result<Self, StoreError> {
        let due = if status.standing == Standing::Open { status.at } else { Timestamp::default() };
        Ok(Self { due, ..decode(&status.progress)? })
    }

    pub(super) fn status(&self, now: Timestamp) -> Status {
        let state = self.state();
        let (standing, at) = match (self.end, state) {
            (None, _) => (Standing::Open, self.due),
            _ if !self.chores.is_empty() => (Standing::Open, self.due),
            (_, MessageState::UnknownAfterSend) => (Standing::Unresolved, now),
            (Some(End::Cancelled), _) | (_, MessageState::Sent | MessageState::Suppressed) => {
                (Standing::Done, now)
            }
            _ => (Standing::Unresolved, now),
        };
        Status { standing, state: <&str>::from(state).into(), at, progress: encode(self) }
    }

    /// The earliest time at which a reader can have seen all of it.
    pub(crate) fn visible_from(status: &Status) -> Result<Option<Timestamp>, StoreError> {
        let progress = Self::of(status)?;
        let went_out =
            |step: &Step| step.receipt().is_some() || step.is_unsettled() || step.is_unknown();
        Ok(progress.began.filter(|_| progress.steps.iter().all(went_out)))
    }

    pub(super) fn state(&self) -> MessageState {
        let any = |test: fn(&Step) -> bool| self.steps.iter().any(test);
        match self.end {
            None if self.live.is_some() || any(Step::is_unsettled) => MessageState::Sending,
            None => MessageState::Queued,
            Some(End::Suppressed(_)) => MessageState::Suppressed,
            // Before any kind of failure, because whoever reads "failed" sends again.
            Some(_) if any(Step::is_unknown) => MessageState::UnknownAfterSend,
            Some(End::Ran) if self.is_complete() && self.fault.is_none() => MessageState::Sent,
            Some(_) if any(|step| step.part().is_some() && step.receipt().is_some()) => {
                MessageState::PartialFailed
            }
            Some(End::Ran) => MessageState::Failed,
            Some(End::Expired) => MessageState::Expired,
            Some(End::Cancelled) => MessageState::Cancelled,
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.steps.iter().all(|step| step.receipt().is_some())
    }

    pub(super) fn outcome(&self, recorded: bool) -> SendOutcome {
        let indexes = |test: fn(&Step) -> bool| {
            let parts = self.shown_steps().enumerate();
            parts.filter(|(_, step)| test(step)).map(|(index, _)| index).collect()
        };
        let failure = || {
            self.failure()
                .unwrap_or_else(|| Failure::new(FailureKind::Unknown, "no cause is known"))
        };
        match (self.end, self.state()) {
            (None, _) => SendOutcome::Queued { cause: self.failure(), recorded },
            (Some(End::Suppressed(reason)), _) => SendOutcome::Suppressed(reason),
            (_, MessageState::Sent) => SendOutcome::Sent(self.receipt(recorded)),
            (_, MessageState::UnknownAfterSend) => SendOutcome::UnknownAfterSend {
                receipt: self.receipt(recorded),
                unknown: indexes(Step::is_unknown),
                failure: failure(),
            },
            (_, MessageState::PartialFailed) => SendOutcome::PartialFailed {
                receipt: self.receipt(recorded),
                missing: indexes(|step| step.receipt().is_none()),
                failure: failure(),
            },
            _ => SendOutcome::Failed { failure: failure(), recorded },
        }
    }

    pub(super) fn receipt(&self, recorded: bool) -> MessageReceipt {
        let posted = |(index, step): (usize, &Step)| {
            Some(ReceiptPart { index, kind: step.kind, posted: step.receipt()?.clone() })
        };
        MessageReceipt {
            parts: self.shown_steps().enumerate().filter_map(posted).collect(),
            possible_duplicate: self.steps.iter().any(|step| step.resends > 0),
            recorded,
        }
    }

    /// The steps that show a part, in the order that they appear in.
    pub(super) fn shown_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.part().is_some())
    }

    /// The failure that best explains the message's state.
    fn failure(&self) -> Option<Failure> {
        if let Some(unknown) = self.steps.iter().find(|step| step.state == StepState::Unknown) {
            return unknown.failure.clone();
        }
        let last = self.steps.iter().find_map(|step| step.failure.clone());
        let ended = match (self.end, last) {
            (Some(End::Cancelled), _) => "the message was withdrawn".to_owned(),
            (Some(End::Expired), None) => "the message expired".to_owned(),
            (Some(End::Expired), Some(last)) => format!("the message expired, after {last}"),
            (_, last) => return last.or_else(|| self.fault.clone()),
        };
        Some(Failure::not_posted(FailureKind::Cancelled, ended))
    }
}
