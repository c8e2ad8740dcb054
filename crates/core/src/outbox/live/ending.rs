//! How a stream ends: the write that stores its final, and the steps that the final becomes.

use std::sync::Arc;

use super::LivePhase;
use super::frame::Frame;
use crate::Error;
use crate::data::{Digest, Failure, FailureKind, MessageId, Part, PartReceipt, Timestamp};
use crate::outbox::compose::Composed;
use crate::outbox::job::{Ending, Intent, Job, Stream};
use crate::outbox::progress::{Action, End, Live, Progress, Step, StepState};
use crate::outbox::{Delivery, Outbox};
use crate::runtime::{StoredRoute, lane_of};
use crate::store::{Book, Record, StoreError, StoreErrorKind, Update, Write};

/// Names a turn's streamed answer, in its key.
pub(crate) const ANSWER: &str = "answer";

/// About an hour of trying. Chores do not expire with their message, which may be why they exist.
const MAX_CHORE_SETBACKS: u32 = 150;

/// What the owner knows of the preview messages, if it has been the one to update them all along.
#[derive(Default)]
pub(in crate::outbox) struct Certain {
    /// What each of them shows.
    pub(super) showing: Vec<Option<Digest>>,
}

pub(super) fn digest_of(part: &Part) -> Digest {
    Digest::of([part.json().get()])
}

impl Outbox {
    /// Makes `message` the final of the stream that has its key, in one transaction with
    /// `alongside`. If there is no such stream, it is admitted like any message.
    pub(crate) async fn conclude(
        self: &Arc<Self>,
        message: Composed,
        alongside: Vec<Write>,
    ) -> Result<Delivery, Error> {
        match self.find(&message).await? {
            // An operator has purged an earlier attempt's preview, whose key must not swallow this.
            Some(Record { body: None, status, .. })
                if message.event.is_some() && !Progress::of(&status)?.cancel =>
            {
                self.admit(Composed { key: None, ..message }, alongside).await
            }
            Some(record) => self.conclude_record(record, &message, alongside).await,
            None => self.admit(message, alongside).await,
        }
    }

    pub(crate) async fn find(&self, message: &Composed) -> Result<Option<Record>, StoreError> {
        let Some(key) = message.key.as_ref().filter(|_| message.wants_storing()) else {
            return Ok(None);
        };
        self.account.engine.store()?.find(Book::Outbox, key).await
    }

    /// A record that already has its final keeps it, and `message` is then a repeat of that.
    pub(in crate::outbox) async fn conclude_record(
        self: &Arc<Self>,
        mut record: Record,
        message: &Composed,
        alongside: Vec<Write>,
    ) -> Result<Delivery, Error> {
        let store = self.account.engine.store()?;
        let Job { intent, parts, progress, .. } = &message.job;
        loop {
            let Some(job) = Job::of(&record).ok().filter(|job| job.awaits_final(intent)) else {
                if !alongside.is_empty() {
                    store.commit(alongside.into()).await?;
                }
                return self.repeat_of(&record, message);
            };
            let route =
                message.route.as_ref().and_then(|it| it.as_data().cloned()).map(StoredRoute::Data);
            let Progress { expires, digest, end, .. } = *progress;
            let ending = Ending { parts: parts.clone(), expires, digest, end };
            // Watched before the write, since the outcome can follow it at once.
            let delivery = self.delivery(MessageId(record.id), message);
            let intent = Intent { route, ..intent.clone() };
            match self.end_stream(&record, job, (intent, ending, true), alongside.clone()).await {
                Err(error) if error.kind == StoreErrorKind::Conflict => {
                    // If the record has not changed, the conflict was in `alongside`.
                    let changed = store.get(Book::Outbox, record.id).await?;
                    record = changed.filter(|it| it.revision != record.revision).ok_or(error)?;
                }
                stored => return Ok(stored.map(|()| delivery)?),
            }
        }
    }

    /// Stores an ending, and moves the record into its conversation's lane. The steps are left as
    /// they are, since the owner may have a preview's post in flight.
    pub(super) async fn end_stream(
        &self,
        record: &Record,
        mut job: Job,
        (intent, ending, concluded): (Intent, Ending, bool),
        mut writes: Vec<Write>,
    ) -> Result<(), StoreError> {
        let (account, mut progress) = (&self.account, Progress::of(&record.status)?);
        let stream =
            job.intent.stream.take().map(|it| Stream { ending: Some(ending), concluded, ..it });
        writes.extend(stream.iter().map(|stream| Frame::clear_all(account, stream.token)));
        job.intent = Intent { stream, ..intent };
        writes.extend(job.intent.files().into_iter().map(|file| Write::UseFile(record.id, file)));
        (progress.end, progress.due) = (None, Timestamp::default());

        let lane = lane_of(&account.id, &job.intent.to.conversation);
        let update = Update::status(
            Book::Outbox,
            record.id,
            record.revision,
            progress.status(account.engine.now()),
        );
        writes.push(Write::Update(Update {
            lane: Some(lane.name.clone()),
            body: Some(job.body()),
            ..update
        }));
        writes.extend(self.announcement(&lane));
        account.engine.store()?.commit(writes.into()).await?;
        self.wake(&job.intent);
        Ok(())
    }
}

impl Job {
    /// Whether the record is in its side lane, showing frames.
    pub(in crate::outbox) fn is_previewing(&self) -> bool {
        self.progress.is_previewing() && !self.has_ending()
    }

    pub(in crate::outbox) fn has_ending(&self) -> bool {
        self.intent.stream.as_ref().is_some_and(|stream| stream.ending.is_some())
    }

    /// Whether this is a stream, open or interrupted, that `message` can be the final of.
    pub(in crate::outbox) fn awaits_final(&self, message: &Intent) -> bool {
        let unconcluded = self.intent.stream.as_ref().is_some_and(|stream| !stream.concluded);
        unconcluded && !self.progress.cancel && self.intent.to == message.to
    }

    /// The digest of the final's content, wherever it is by now.
    pub(in crate::outbox) fn final_digest(&self) -> Option<Digest> {
        self.intent.stream.as_ref()?.ending.as_ref()?.digest
    }

    /// Turns a stored ending into steps: edit each preview, post what is over, delete the rest.
    pub(in crate::outbox) fn finalize(&mut self, certain: Option<Certain>) {
        let Some(Stream { ending, concluded, .. }) = &mut self.intent.stream else { return };
        let Some(Ending { mut parts, expires, digest, mut end }) = ending.take() else { return };
        let mut before = std::mem::take(&mut self.progress);
        // A preview that an earlier ending has replaced stands above its replacement, so it still goes.
        let replaced = |step: &mut Step| step.removes_stand_in() && step.receipt().is_none();
        let removals = Vec::from_iter(before.steps.extract_if(.., replaced));
        if before.cancel {
            (parts, end) = (Vec::new(), Some(End::Cancelled));
        }
        let mut progress =
            Progress { digest, cancel: before.cancel, ..Progress::new(&parts, expires) };
        progress.take_over(before.shown());
        // A fallback may have posted something other than what it was given, or more of it.
        let as_given = before.steps.iter().all(|step| step.generation == 0);
        let showing = certain
            .iter()
            .filter(|_| as_given)
            .flat_map(|it| it.showing.iter().copied())
            .chain(std::iter::repeat(None));
        for (step, showing) in progress.steps.iter_mut().zip(showing) {
            step.replaces_stand_in = !matches!(step.action, Action::Post(_));
            if let Action::Edit(part, message) = &step.action
                && showing == Some(digest_of(&parts[*part]))
            {
                step.state = StepState::Done(message.clone());
            }
            if let Action::Post(part) | Action::Edit(part, _) = &mut step.action {
                *part += self.parts.len();
            }
        }
        // A preview in doubt never holds the final back. It is settled, and removed, afterwards.
        let is_stray = |step: &Step| matches!(step.action, Action::Post(_)) && step.is_unsettled();
        let undoes_no_final = |chore: &Step| !matches!(chore.action, Action::Edit(..));
        progress.chores = before.steps.into_iter().filter(is_stray).chain(removals).collect();
        progress.chores.extend(before.chores.into_iter().filter(undoes_no_final));
        progress.live = Some(Live { finalizing: true, ends_as: end, unclear: certain.is_none() });
        if !*concluded && end.is_none() {
            progress.fault =
                Some(Failure::not_posted(FailureKind::Cancelled, "the stream was interrupted"));
        }
        self.parts.extend(parts);
        (self.progress, self.body_changed) = (progress, true);
    }
}

impl Progress {
    pub(in crate::outbox) fn is_previewing(&self) -> bool {
        self.end.is_none() && self.live.as_ref().is_some_and(|live| !live.finalizing)
    }

    pub(in crate::outbox) fn phase(&self) -> LivePhase {
        match (&self.live, self.end) {
            (None, _) => LivePhase::Idle,
            (_, Some(End::Cancelled | End::Suppressed(_))) => LivePhase::Cancelled,
            (_, Some(_)) => LivePhase::Finalized,
            (Some(live), None) if live.finalizing => LivePhase::Finalizing,
            (_, None) => LivePhase::Previewing,
        }
    }

    /// Ends a message whose steps have run.
    pub(in crate::outbox) fn conclude(&mut self) {
        let ends_as =
            self.live.as_ref().and_then(|live| live.ends_as).filter(|_| self.is_complete());
        self.end = Some(ends_as.unwrap_or(End::Ran));
    }

    /// If a preview update could still land, the final's edits are made again when it no longer can.
    pub(in crate::outbox) fn repeat_edits_later(&mut self, now: Timestamp) {
        if self.live.as_ref().is_some_and(|live| live.unclear) {
            let edited =
                |step: &&Step| matches!(step.action, Action::Edit(..)) && step.receipt().is_some();
            let again = |step: &Step| Step {
                settles_from: Some(now),
                ..Step::new(step.action.clone(), step.kind)
            };
            self.chores.extend(self.steps.iter().filter(edited).map(again));
            self.unclear_edit = Some(now);
        }
    }

    /// Among chores, a stray preview that turned up is deleted, and one that did not is forgotten.
    /// Nothing is reported of them, so one that fails does not stop the next.
    pub(in crate::outbox) fn tidy_chores(&mut self) {
        for step in &mut self.steps {
            match (&step.action, &step.state) {
                _ if step.setbacks > MAX_CHORE_SETBACKS => step.state = StepState::Unknown,
                (Action::Post(_), StepState::Done(stray)) if *stray != PartReceipt::default() => {
                    *step = Step::new(Action::Delete(stray.clone()), step.kind);
                }
                (Action::Post(_), StepState::Planned) | (_, StepState::Failed) => {
                    step.state = StepState::Unknown
                }
                _ => {}
            }
        }
    }
}
