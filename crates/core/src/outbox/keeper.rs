//! Keeps a driver's record in step with its progress.
//!
//! What a platform said is never thrown away: a save is retried for as long as the process runs,
//! and merged if an operator changed the record meanwhile.

use std::fmt;
use std::ops::ControlFlow::{Break, Continue};

use super::Outbox;
use super::halt::{Flow, Halt};
use super::job::{Intent, Job, Original};
use super::progress::{Action, Progress};
use crate::data::{MessageId, MessageState};
use crate::runtime::{Priority, encode};
use crate::store::{
    Book, Change, Lease, Record, Standing, Status, StoreError, StoreErrorKind, Transaction, Update,
    Write,
};

pub(super) struct Keeper<'a> {
    outbox: &'a Outbox,
    /// A direct send has none.
    record: Option<Kept<'a>>,
    original: Option<Original>,
    /// Go with the next save.
    writes: Vec<Write>,
    failures: u32,
}

struct Kept<'a> {
    lease: &'a Lease,
    id: i64,
    revision: i64,
    /// What the store has, unless a commit has ended unclearly.
    saved: Option<Status>,
}

impl<'a> Keeper<'a> {
    pub(super) fn stored(
        outbox: &'a Outbox,
        lease: &'a Lease,
        (id, revision): (i64, i64),
        saved: Status,
        revises: Option<MessageId>,
    ) -> Self {
        let record = Some(Kept { lease, id, revision, saved: Some(saved) });
        Self::new(outbox, record, revises.map(Original::Stored))
    }

    pub(super) fn direct(outbox: &'a Outbox, original: Original) -> Self {
        Self::new(outbox, None, Some(original))
    }

    fn new(outbox: &'a Outbox, record: Option<Kept<'a>>, original: Option<Original>) -> Self {
        Self { outbox, record, original, writes: Vec::new(), failures: 0 }
    }

    pub(super) fn records(&self) -> bool {
        self.record.is_some()
    }

    pub(super) fn lease(&self) -> Option<&'a Lease> {
        self.record.as_ref().map(|record| record.lease)
    }

    pub(super) fn add(&mut self, writes: impl IntoIterator<Item = Write>) {
        self.writes.extend(writes);
    }

    pub(super) async fn save(&mut self, job: &mut Job) -> Flow {
        while let Err(error) = self.commit(job, Vec::new()).await {
            self.recover(error, job).await?;
        }
        Continue(())
    }

    /// Stores the in-flight mark. False means that it was not stored, and no request may be made.
    pub(super) async fn mark(
        &mut self,
        job: &mut Job,
        index: usize,
        with: Vec<Write>,
    ) -> Flow<bool> {
        let (account, unmarked) = (&self.outbox.account, job.progress.steps[index].clone());
        let epoch = self.record.as_ref().map_or(0, |record| record.lease.fence.epoch);
        job.progress.begin(index, account.identity, epoch, account.engine.now());
        let Err(error) = self.commit(job, with).await else { return Continue(true) };
        job.progress.steps[index] = unmarked;
        self.recover(error, job).await?;
        Continue(false)
    }

    /// The progress of the message that this one revises.
    pub(super) async fn original(&mut self) -> Flow<Option<Progress>> {
        loop {
            match self.read_original().await {
                Ok(original) => return Continue(original),
                Err(error) => self.wait_out(&error).await?,
            }
        }
    }

    async fn read_original(&self) -> Result<Option<Progress>, StoreError> {
        if let Some(Original::Direct(original)) = &self.original {
            return Ok(original.lock().clone());
        }
        let revisable = |record: &Record| Intent::of(record).is_ok_and(|it| !it.goes_by_callback());
        let record = self.stored_original().await?.filter(revisable);
        Ok(record.and_then(|record| Progress::of(&record.status).ok()))
    }

    async fn stored_original(&self) -> Result<Option<Record>, StoreError> {
        let Some(Original::Stored(id)) = self.original else { return Ok(None) };
        self.outbox.account.engine.store()?.get(Book::Outbox, id.0).await
    }

    async fn commit(&mut self, job: &mut Job, with: Vec<Write>) -> Result<(), StoreError> {
        let engine = &self.outbox.account.engine;
        let ends = job.progress.end.is_some() && !job.progress.awaits_original;
        let Some(record) = &self.record else {
            self.keep_directly(job, ends, with).await;
            return Ok(());
        };
        let status = job.status(engine.now());
        if record.saved.as_ref() == Some(&status) && self.writes.is_empty() && !job.body_changed {
            return Ok(());
        }
        let body = job.body_changed.then(|| job.body());
        let update = Update::status(Book::Outbox, record.id, record.revision, status.clone());
        // Chores are done in the stream's side lane, where they hold nothing up.
        let has_chores = job.progress.end.is_some() && !job.progress.chores.is_empty();
        let lane =
            job.intent.stream.as_ref().filter(|_| has_chores).map(|stream| stream.lane.clone());
        let mut writes = vec![Write::Update(Update { body, lane: lane.clone(), ..update })];
        writes.extend(self.writes.iter().cloned().chain(with));
        if job.progress.state() == MessageState::Sent && !job.intent.files().is_empty() {
            writes.push(Write::ReleaseFiles(record.id));
        }
        if ends && let Some(original) = self.stored_original().await? {
            writes.extend(now_showing(original, &job.progress));
        }
        if ends && job.progress.awaited_elsewhere {
            writes.push(Write::Announce(Change::Ended(MessageId(record.id))));
        }
        let fence = Some(record.lease.fence.clone());
        engine.store()?.commit(Transaction { fence, writes }).await?;

        if let Some(record) = &mut self.record {
            (record.revision, record.saved) = (record.revision + 1, Some(status));
        }
        self.writes.clear();
        (job.body_changed, self.failures) = (false, 0);
        if let Some(lane) = lane {
            self.outbox.lanes.wake(&lane, Priority::Ordinary);
        }
        Ok(())
    }

    async fn keep_directly(&mut self, job: &Job, ends: bool, with: Vec<Write>) {
        self.writes.extend(with);
        let writes = std::mem::take(&mut self.writes);
        if let (Ok(store), false) = (self.outbox.account.engine.store(), writes.is_empty()) {
            // Holds and channel state are worth keeping, but a direct send does not depend on them.
            store.commit(writes.into()).await.ok();
        }
        if let (Some(Original::Direct(original)), true) = (&self.original, ends) {
            match &mut *original.lock() {
                Some(original) => original.revised_by(&job.progress),
                none if !job.intent.goes_by_callback() => *none = Some(job.progress.clone()),
                None => {}
            }
        }
    }

    async fn recover(&mut self, error: StoreError, job: &mut Job) -> Flow {
        let Some(record) = &mut self.record else { return Continue(()) };
        let engine = &self.outbox.account.engine;
        match error.kind {
            StoreErrorKind::Fenced => {
                self.outbox.resign(record.lease);
                Break(Halt::Idle)
            }
            StoreErrorKind::Conflict => {
                if job.finished.is_some() || record.saved == Some(job.status(engine.now())) {
                    return Break(Halt::Stale);
                }
                // While a request is out, others can only ask to cancel it, or change its stream.
                match async { engine.store()?.get(Book::Outbox, record.id).await }.await {
                    Ok(Some(theirs)) if theirs.status.standing == Standing::Open => {
                        job.progress.cancel |=
                            Progress::of(&theirs.status).is_ok_and(|it| it.cancel);
                        if let (Some(_), Ok(intent)) = (&job.intent.stream, Intent::of(&theirs)) {
                            job.intent = intent;
                            job.progress.end.take_if(|_| {
                                job.intent.stream.iter().any(|it| it.ending.is_some())
                            });
                        }
                        (record.revision, record.saved) = (theirs.revision, None);
                        Continue(())
                    }
                    Ok(_) => Break(Halt::Stale),
                    Err(error) => self.wait_out(&error).await,
                }
            }
            _ => {
                record.saved.take_if(|_| error.may_have_committed());
                self.wait_out(&error).await
            }
        }
    }

    async fn wait_out(&mut self, error: &StoreError) -> Flow {
        let go_on = self.outbox.account.engine.wait_out(error, &mut self.failures).await;
        if go_on { Continue(()) } else { Break(Halt::Idle) }
    }
}

/// Tells an original which platform messages a finished revision has left it with.
fn now_showing(original: Record, revision: &Progress) -> Option<Write> {
    let mut progress = Progress::of(&original.status).ok()?;
    progress.revised_by(revision);
    // Repeating the final's edits would now undo this revision.
    progress.chores.retain(|chore| !matches!(chore.action, Action::Edit(..)));
    let progress = encode(&progress);
    let status = Status { progress, ..original.status };
    Some(Write::Update(Update::status(Book::Outbox, original.id, original.revision, status)))
}

impl fmt::Display for Keeper<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.record {
            Some(record) => record.id.fmt(f),
            None => f.write_str("without a record"),
        }
    }
}
