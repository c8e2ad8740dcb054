//! Being an account's owner: taking the lease, and working through its lanes.
//!
//! Recovery is not a separate pass. A record that an earlier process left is simply the head of its
//! lane, and an in-flight mark on it is an attempt in doubt.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::Outbox;
use super::driver::Driver;
use super::halt::Halt;
use super::job::Job;
use super::live::is_side_lane;
use super::progress::Progress;
use crate::data::{Failure, FailureKind, MessageId, MessageState, SendOutcome};
use crate::runtime::{LaneGuard, is_scheduled, lane_of, wait_for_role};
use crate::store::{
    Book, Lane, Lease, Record, Role, Standing, Status, StoreError, StoreErrorKind, Transaction,
    Update, Write,
};

/// How many messages a lane sends before it lets lanes that are waiting for room go first.
const MESSAGES_PER_TURN: usize = 16;
const REMINDERS_PER_PAGE: usize = 64;
/// An owner that stays longer than this is keeping others from the lanes that it does not serve.
const BRIEF_OWNERSHIP: Duration = Duration::from_secs(10);
const AFTER_STORE_ERROR: Duration = Duration::from_secs(1);

impl Outbox {
    /// Takes the lease if it is free, so that the very first send can use it.
    pub(crate) async fn try_to_own(&self) -> Result<(), StoreError> {
        let account = &self.account;
        match account.engine.store()?.acquire(&account.id, Role::Sender).await? {
            Some(lease) => self.own(lease).await,
            None => Ok(()),
        }
    }

    async fn own(&self, lease: Lease) -> Result<(), StoreError> {
        let engine = &self.account.engine;
        self.account.restraints.load(engine.store()?, engine.now()).await?;
        self.account.steadiness.restart(engine.now());
        self.lease.send_replace(Some(Arc::new(lease)));
        Ok(())
    }

    /// Gives up a lease that has passed to another process, or is about to.
    pub(super) fn resign(&self, lost: &Lease) {
        let is_lost = |lease: &mut Arc<Lease>| lease.fence == lost.fence;
        if self.lease.send_if_modified(|lease| lease.take_if(is_lost).is_some()) {
            tracing::warn!(account = %self.account.id, "another process is taking over");
        }
    }

    /// Delivers whenever this process owns the account and it is not paused, for ever.
    pub(crate) fn deliver(self: Arc<Self>) -> impl Future<Output = ()> {
        // Made here, so that it lets go even if this is dropped before its first poll.
        let hand_over = HandOver(self);
        async move { hand_over.0.keep_delivering().await }
    }

    async fn keep_delivering(self: &Arc<Self>) {
        let (account, mut owned, mut failures) = (&self.account, self.lease.subscribe(), 0);
        loop {
            let Some(lease) = self.lease() else {
                if let Err(error) = self.own(wait_for_role(account, Role::Sender).await).await {
                    account.engine.wait_out(&error, &mut failures).await;
                }
                continue;
            };
            let start = |lane: LaneGuard| {
                let span =
                    tracing::info_span!("deliver", account = %account.id, lane = ?lane.lane.name);
                account.engine.tasks.spawn(self.clone().work(lease.clone(), lane).instrument(span))
            };
            let widen = async {
                tokio::time::sleep(BRIEF_OWNERSHIP).await;
                self.lanes.serve_all();
            };
            let until_paused = async {
                account.restraints.until_paused_is(false).await;
                tokio::select! {
                    biased;
                    () = account.restraints.until_paused_is(true) => {}
                    _ = async { tokio::join!(self.lanes.schedule(&account.engine, start), widen) } => {}
                }
            };
            tokio::select! {
                biased;
                _ = owned.wait_for(Option::is_none) => {}
                () = lease.ended() => self.resign(&lease),
                () = until_paused => {}
            }
        }
    }

    async fn work(self: Arc<Self>, lease: Arc<Lease>, lane: LaneGuard) {
        if is_scheduled(&lane.lane.name) {
            let halt = self.release_when_due(&lease, &lane).await;
            return release(lane, &halt.unwrap_or_else(|error| self.after_store_error(&error)));
        }
        if is_side_lane(&lane.lane.name) {
            let halt = self.visit_side_lane(&lease, &lane).await;
            return release(lane, &halt.unwrap_or_else(|error| self.after_store_error(&error)));
        }
        // An outcome is held back until the lane has been looked at again, so that a caller who
        // sends the next message at once finds an emptied lane free.
        let mut finished: Option<(MessageId, SendOutcome)> = None;
        for sent in 0.. {
            lane.look();
            let halt = match self.next_in(&lane.lane).await {
                Ok(None) => Halt::Idle,
                Ok(Some(_)) if sent == MESSAGES_PER_TURN => Halt::Stale,
                Ok(Some(record)) => {
                    finished.take().into_iter().for_each(|(id, outcome)| self.publish(id, outcome));
                    let id = MessageId(record.id);
                    match self.resume(&lease, record).await {
                        Ok(Halt::Finished(outcome)) => {
                            finished = Some((id, outcome));
                            continue;
                        }
                        Ok(halt) => halt,
                        Err(error) => self.after_store_error(&error),
                    }
                }
                Err(error) => self.after_store_error(&error),
            };
            release(lane, &halt);
            return finished.into_iter().for_each(|(id, outcome)| self.publish(id, outcome));
        }
    }

    /// A lane is in the order of acceptance, which puts a reminder ahead of all that was accepted
    /// while it waited. Its place is that of its time, and never inside a message that has begun.
    async fn next_in(&self, lane: &Lane) -> Result<Option<Record>, StoreError> {
        let (store, mut after, mut page) = (self.account.engine.store()?, 0, 1);
        let mut next = None;
        loop {
            let records = store.queued(Book::Outbox, lane, after, page).await?;
            let mut look_on = records.len() == page;
            for record in records {
                // One that cannot be read is set aside when its turn comes.
                let Progress { scheduled, began, .. } =
                    Progress::of(&record.status).unwrap_or_default();
                let place = (began.is_none(), scheduled.unwrap_or(record.created));
                after = record.id;
                if next.as_ref().is_none_or(|(first, _)| place < *first) {
                    next = Some((place, record));
                }
                if scheduled.is_none() {
                    look_on = false;
                    break;
                }
            }
            if !look_on {
                return Ok(next.map(|(_, record)| record));
            }
            page = REMINDERS_PER_PAGE;
        }
    }

    /// Moves a scheduled message into its conversation's lane.
    async fn release_when_due(&self, lease: &Lease, lane: &LaneGuard) -> Result<Halt, StoreError> {
        let engine = &self.account.engine;
        lane.look();
        let Some(record) = engine.store()?.head(Book::Outbox, &lane.lane).await? else {
            return Ok(Halt::Idle);
        };
        if record.status.at > engine.now() {
            // A far-off one must not take up an alarm. The sweep comes back to it.
            let soon = record.status.at <= engine.now() + Duration::from_mins(2);
            return Ok(if soon { Halt::Until(record.status.at) } else { Halt::Idle });
        }
        let Some(job) = self.load(lease, &record).await? else { return Ok(Halt::Stale) };
        let lane = Some(lane_of(&self.account.id, &job.intent.to.conversation).name);
        let update = Update {
            lane,
            ..Update::status(Book::Outbox, record.id, record.revision, record.status)
        };
        let (fence, writes) = (Some(lease.fence.clone()), vec![Write::Update(update)]);
        engine.store()?.commit(Transaction { fence, writes }).await?;
        self.wake(&job.intent);
        Ok(Halt::Stale)
    }

    pub(super) fn let_go(&self, lane: LaneGuard, id: MessageId, halt: Halt) {
        release(lane, &halt);
        if let Halt::Finished(outcome) = halt {
            self.publish(id, outcome);
        }
    }

    async fn resume(&self, lease: &Lease, record: Record) -> Result<Halt, StoreError> {
        let Some(mut job) = self.load(lease, &record).await? else { return Ok(Halt::Stale) };
        if let Some(stream) = job.intent.stream.as_ref().filter(|_| job.has_ending()) {
            let certain = self.previews.close(stream, lease).await;
            job.finalize(certain);
        }
        Ok(self.drive(lease, record, job).await)
    }

    /// Reads a record that nobody in this process is driving. `None` if it had to be set aside.
    pub(super) async fn load(
        &self,
        lease: &Lease,
        record: &Record,
    ) -> Result<Option<Job>, StoreError> {
        let mut job = match Job::of(record) {
            Ok(job) => job,
            Err(error) => return self.set_aside(lease, record, &error).await.map(|()| None),
        };
        if job.progress.end.is_some() {
            job.turn_to_chores();
        }
        let may_be_frozen = |epoch| epoch != lease.fence.epoch && !lease.predecessors_stopped;
        job.progress.interrupted(may_be_frozen, self.account.engine.now());
        Ok(Some(job))
    }

    pub(super) async fn drive(&self, lease: &Lease, record: Record, mut job: Job) -> Halt {
        let (planned_by, channel) = (&job.intent.channel, self.account.profile.channel);
        if planned_by != channel {
            let detail =
                format!("it was made for {planned_by}, and the account is now on {channel}");
            job.progress.abandon(Some(Failure::not_posted(FailureKind::InvalidPayload, detail)));
        }
        Driver::stored(self, lease, (record.id, record.revision), record.status, job).run().await
    }

    /// Takes a record that cannot be read out of its lane, and leaves it as it is for an operator.
    async fn set_aside(
        &self,
        lease: &Lease,
        record: &Record,
        cause: &StoreError,
    ) -> Result<(), StoreError> {
        tracing::error!(account = %self.account.id, "message {} is set aside: {cause}", record.id);
        let state = <&str>::from(MessageState::UnknownAfterSend).into();
        let status = Status { standing: Standing::Unresolved, state, ..record.status.clone() };
        let update = Update::status(Book::Outbox, record.id, record.revision, status);
        let (fence, writes) = (Some(lease.fence.clone()), vec![Write::Update(update)]);
        self.account.engine.store()?.commit(Transaction { fence, writes }).await.map(drop)
    }

    fn after_store_error(&self, error: &StoreError) -> Halt {
        if error.kind == StoreErrorKind::Conflict {
            return Halt::Stale;
        }
        tracing::error!(account = %self.account.id, "cannot work on a lane: {error}");
        Halt::Until(self.account.engine.now() + AFTER_STORE_ERROR)
    }
}

fn release(lane: LaneGuard, halt: &Halt) {
    match *halt {
        Halt::Until(time) => lane.park(time),
        Halt::Stale => lane.step_aside(),
        Halt::Finished(_) | Halt::Idle => drop(lane),
    }
}

/// Lets go of the lease when delivering ends. Each worker has a share in it, so the lock itself is
/// freed only after the last request in flight.
struct HandOver(Arc<Outbox>);

impl Drop for HandOver {
    fn drop(&mut self) {
        self.0.lease.send_replace(None);
    }
}
