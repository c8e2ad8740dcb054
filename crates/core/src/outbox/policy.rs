//! What to do next with a message, as pure functions of its progress, an event and the time.
//!
//! ```text
//! planned ─► in flight ─► done
//!    ▲          ├─► refused ─► planned again | fallback | failed
//!    │          └─► in doubt (no clear answer, or the process died)
//!    │                 ├─► in flight again, inside the replay window
//!    └── not sent ◄────┴─► look-up ─► done | unknown
//! ```
//!
//! The one rule: a post that is in doubt leaves that state only as done, as proved absent, or as
//! unknown. It never fails, falls back, expires or is cancelled, because a refusal of a later
//! attempt says nothing about an earlier one.

use std::time::Duration;

use super::progress::{Action, Doubt, End, Progress, Step, StepState};
use crate::adapter::{Call, Profile, Reconciliation};
use crate::data::{
    Certainty, Digest, Failure, FailureKind, PartKind, PartReceipt, RetryAfter, Timestamp,
};
use crate::runtime::{Backoff, OnUnknown};

/// Stops an adapter whose fallbacks lead in a circle.
const MAX_FALLBACKS: u8 = 4;
/// Each resend may be one more copy in the chat.
const MAX_RESENDS: u8 = 3;
/// How long a part that the platform accepted is looked for.
const CONFIRM_PATIENCE: Duration = Duration::from_mins(10);
/// How long failing look-ups, edits and deletes are retried, if the message expires sooner than this.
const SETTLING_PATIENCE: Duration = Duration::from_hours(1);

/// What the account offers for settling the current step.
#[derive(Debug, Clone, Copy)]
pub(super) struct Facts {
    pub(super) identity: Digest,
    pub(super) replay_window: Option<Duration>,
    pub(super) can_look_up: bool,
    pub(super) settle_delay: Option<Duration>,
    /// The clock may have been set before this time.
    pub(super) steady_since: Timestamp,
    pub(super) on_unknown: OnUnknown,
}

impl Facts {
    /// When a request that ended at `ended` can no longer land.
    fn settled(&self, ended: Timestamp) -> Timestamp {
        ended.max(self.steady_since) + self.settle_delay.unwrap_or(Profile::USUAL_SETTLE_DELAY)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Next {
    /// Make this call for the step.
    Call(Call),
    Wait(Timestamp),
    /// The step or the message has changed state without a call. Ask again.
    Again,
}

impl Progress {
    /// The step to work on. None is left after a failed part, so that no text arrives with a gap.
    pub(super) fn current(&self) -> Option<usize> {
        let open = |step: &Step| match step.state {
            StepState::Done(_) | StepState::Unknown => false,
            StepState::Failed => step.part().is_some(),
            _ => true,
        };
        let index = self.steps.iter().position(open).filter(|_| self.end.is_none())?;
        (self.steps[index].state != StepState::Failed).then_some(index)
    }

    pub(super) fn next(&mut self, index: usize, facts: &Facts, now: Timestamp) -> Next {
        // All of the text is where it belongs, so what is left does not decide the outcome.
        if self.steps[index].removes_stand_in() && now >= self.expires {
            self.chores.extend(self.steps.drain(index..));
            return Next::Again;
        }
        let step = &mut self.steps[index];
        if let (Action::Edit(..), StepState::InDoubt(doubt)) = (&step.action, &step.state) {
            self.unclear_edit = self.unclear_edit.max(Some(doubt.ended));
        }
        let attempt = match step.action {
            Action::Anchor { .. } if step.is_unsettled() => {
                step.restart_anchor();
                return Next::Again;
            }
            Action::Post(_) | Action::Anchor { .. } => Call::Send,
            Action::Edit(..) => Call::Edit,
            Action::Delete(_) => Call::Delete,
        };
        let StepState::InDoubt(doubt) = step.state else {
            // A placeholder is still filled, but a preview is removed rather than finished.
            let tidies = step.replaces_stand_in && (self.live.is_none() || step.part().is_none());
            let cancelled = self.cancel && !tidies;
            if cancelled || now >= self.expires {
                self.end = Some(if cancelled { End::Cancelled } else { End::Expired });
                return Next::Again;
            }
            let settled = step.settles_from.map(|ended| facts.settled(ended));
            let due = self.due.max(settled.unwrap_or_default()).min(self.expires);
            return if now < due { Next::Wait(due) } else { Next::Call(attempt) };
        };

        let same_bot = doubt.identity == facts.identity;
        let when = self.due.max(now);
        let in_window = |window| same_bot && !doubt.no_replay && when < doubt.since + window;
        let call = match attempt {
            Call::Send
                if step.kind == PartKind::Reaction && !doubt.no_replay && when < self.expires =>
            {
                Call::Send
            }
            Call::Send if facts.replay_window.is_some_and(in_window) => Call::Send,
            Call::Send if facts.can_look_up && same_bot => Call::LookUp,
            // Edits and deletes can always be repeated.
            Call::Edit | Call::Delete if when < self.patience(doubt.since, facts) => attempt,
            _ => {
                self.give_up_on(index, facts.on_unknown);
                return Next::Again;
            }
        };
        if now < self.due { Next::Wait(self.due) } else { Next::Call(call) }
    }

    /// When to look at a step again that cannot be tried before `time`.
    pub(super) fn postponed_to(&self, index: usize, time: Timestamp) -> Timestamp {
        if self.steps[index].is_unsettled() { time } else { time.min(self.expires) }
    }

    /// Marks an attempt as about to be made.
    pub(super) fn begin(&mut self, index: usize, identity: Digest, epoch: i64, now: Timestamp) {
        let step = &mut self.steps[index];
        let (doubt, replay) = match step.state {
            StepState::InDoubt(doubt) => (doubt, true),
            _ => {
                let (unbounded, no_replay, accepted) = (false, false, false);
                let ended = Timestamp::default();
                (Doubt { since: now, identity, ended, unbounded, no_replay, accepted }, false)
            }
        };
        step.state = StepState::InFlight { doubt, epoch, replay };
        step.attempts += 1;
        self.began = Some(doubt.since);
    }

    /// Accounts for an attempt whose process is no longer making it. `may_be_frozen` says, of the
    /// epoch that it was made under, whether that process could still wake and carry on.
    pub(super) fn interrupted(&mut self, may_be_frozen: impl Fn(i64) -> bool, now: Timestamp) {
        for index in 0..self.steps.len() {
            let step = &mut self.steps[index];
            if let StepState::InFlight { doubt, epoch, .. } = step.state {
                let unbounded = doubt.unbounded || may_be_frozen(epoch);
                step.state = StepState::InDoubt(Doubt { ended: now, unbounded, ..doubt });
                let detail = "the sending process stopped before the platform's answer was stored";
                step.failure = Some(Failure::new(FailureKind::Cancelled, detail));
                // A process that keeps dying at its start must not use up the placeholders.
                if matches!(step.action, Action::Anchor { .. }) && step.attempts > 1 {
                    self.back_off(index, now);
                }
            }
        }
    }

    pub(super) fn succeeded(&mut self, index: usize, receipt: PartReceipt) {
        let step = &mut self.steps[index];
        match step.action {
            Action::Anchor { part, .. } => step.fill(part, receipt),
            _ => (step.state, step.failure) = (StepState::Done(receipt), None),
        }
        self.due = Timestamp::default();
    }

    /// The platform took the part, but has not posted it yet.
    pub(super) fn unconfirmed(&mut self, index: usize, now: Timestamp) {
        let step = &mut self.steps[index];
        if let StepState::InFlight { doubt, .. } = step.state {
            let doubt = Doubt { ended: now, no_replay: true, accepted: true, ..doubt };
            step.state = StepState::InDoubt(doubt);
            let detail = "the platform accepted it, but has not confirmed it";
            step.failure = Some(Failure::new(FailureKind::Unknown, detail));
            self.back_off(index, now);
        }
    }

    /// Whether the adapter should be asked for something to send in this step's place.
    pub(super) fn may_fall_back(&self, index: usize, failure: &Failure) -> bool {
        let step = &self.steps[index];
        let in_doubt = matches!(step.state, StepState::InFlight { replay: true, .. });
        step.posts()
            && !in_doubt
            && step.generation < MAX_FALLBACKS
            && failure.certainty == Certainty::NotPosted
            && (failure.is_permanent() || failure.kind == FailureKind::Conflict)
    }

    pub(super) fn fall_back(&mut self, index: usize, parts: Vec<(usize, PartKind)>) {
        let refused = self.steps[index].clone();
        let replacement = |(new, kind)| {
            let action = match refused.action {
                Action::Anchor { part, .. } => Action::Anchor { placeholder: new, part },
                _ => Action::Post(new),
            };
            Step {
                generation: refused.generation + 1,
                resends: refused.resends,
                ..Step::new(action, kind)
            }
        };
        // An anchor needs just one placeholder.
        let needed = if let Action::Post(_) = refused.action { parts.len() } else { 1 };
        self.steps.splice(index..=index, parts.into_iter().take(needed).map(replacement));
    }

    /// An attempt failed, or its preparation did.
    pub(super) fn failed(&mut self, index: usize, failure: Failure, now: Timestamp) {
        let step = &mut self.steps[index];
        let refused = failure.certainty == Certainty::NotPosted;
        let for_good = refused && failure.is_permanent();
        if matches!(step.action, Action::Delete(_)) && failure.kind == FailureKind::NotFound {
            return self.succeeded(index, PartReceipt::default());
        }
        if for_good && step.replaces_stand_in && matches!(step.action, Action::Edit(..)) {
            return self.post_afresh(index);
        }
        let not_its_fault = matches!(failure.kind, FailureKind::RateLimit | FailureKind::Auth);
        if step.is_unsettled() && refused && not_its_fault && !for_good {
            step.attempts -= 1;
        }
        step.state = match step.state {
            StepState::InFlight { doubt, .. } if !refused => {
                StepState::InDoubt(Doubt { ended: now, ..doubt })
            }
            StepState::InFlight { doubt, replay: true, .. }
                if !for_good || matches!(step.action, Action::Post(_)) =>
            {
                StepState::InDoubt(Doubt { no_replay: for_good, ..doubt })
            }
            _ if for_good => StepState::Failed,
            _ => StepState::Planned,
        };
        self.wait_after(index, &failure, now);
        self.steps[index].failure = Some(failure);
    }

    /// A look-up that began at `began` did not find the part, or failed.
    pub(super) fn not_found(
        &mut self,
        index: usize,
        answer: Result<Reconciliation, Failure>,
        facts: &Facts,
        (began, now): (Timestamp, Timestamp),
    ) {
        let StepState::InDoubt(doubt) = self.steps[index].state else { return };
        let bounded = facts.settle_delay.is_some() && !doubt.unbounded;
        let settled = facts.settled(doubt.ended);
        let patience = self.patience(doubt.ended, facts);
        match answer {
            Err(failure) if failure.is_permanent() || now >= patience => {
                self.give_up_on(index, facts.on_unknown);
            }
            Err(failure) => self.wait_after(index, &failure, now),
            Ok(_) if doubt.accepted && now < doubt.ended + CONFIRM_PATIENCE => {
                self.back_off(index, now);
            }
            Ok(_) if began < settled => self.due = settled,
            Ok(Reconciliation::NotSent) if bounded && !doubt.accepted => {
                self.steps[index].state = StepState::Planned;
            }
            Ok(_) => self.give_up_on(index, facts.on_unknown),
        }
    }

    /// Ends a message that cannot wait any longer, because nothing keeps it.
    pub(super) fn abandon(&mut self, cause: Option<Failure>) {
        let stopped = || Failure::not_posted(FailureKind::Cancelled, "chatpost was shut down");
        if let Some(index) = self.current() {
            let step = &mut self.steps[index];
            step.state = if step.is_unsettled() { StepState::Unknown } else { StepState::Failed };
            step.failure = Some(cause.unwrap_or_else(stopped));
        }
        self.end = Some(End::Ran);
    }

    /// Until when calls that are safe to repeat are made, to settle a doubt from this time.
    fn patience(&self, doubted: Timestamp, facts: &Facts) -> Timestamp {
        self.expires.max(facts.settled(doubted) + SETTLING_PATIENCE)
    }

    fn give_up_on(&mut self, index: usize, on_unknown: OnUnknown) {
        let step = &mut self.steps[index];
        if on_unknown == OnUnknown::Resend && step.posts() && step.resends < MAX_RESENDS {
            (step.state, step.resends) = (StepState::Planned, step.resends + 1);
        } else {
            step.state = StepState::Unknown;
            self.due = Timestamp::default();
        }
    }

    fn wait_after(&mut self, index: usize, failure: &Failure, now: Timestamp) {
        // A pause or a hold keeps every lane that it covers waiting, this one included.
        let restrained = failure.kind == FailureKind::Auth
            || matches!(failure.retry_after, Some(RetryAfter::Wait { .. }));
        if !restrained {
            self.back_off(index, now);
        }
    }

    fn back_off(&mut self, index: usize, now: Timestamp) {
        let step = &mut self.steps[index];
        step.setbacks += 1;
        self.due = now + Backoff::SEND.delay(step.setbacks);
    }
}
