//! Claims each conversation's events in order, runs the handler, and records how the turn ended.

use std::sync::Arc;
use std::time::Duration;

use super::ask::ASK_PREFIX;
use super::journal::{AfterDeath, Claim, Journal, Received};
use super::respond::Reply;
use super::screen::Screened;
use super::turn::TurnState;
use super::{DropReason, Inbox, Server, Turn, TurnError};
use crate::Error;
use crate::data::{
    EventId, EventKind, EventState, FailureKind, Origin, Payload, Relation, Timestamp,
};
use crate::runtime::{LaneGuard, Overlap, decode};
use crate::store::{
    Book, Lane, ProcessId, Record, Standing, Status, StoreError, StoreErrorKind, Update, Write,
};

/// How many turns a lane takes before it lets lanes that are waiting for room go first.
const TURNS_PER_VISIT: usize = 8;
/// Keeps a bulk retry in one conversation from costing the square of its size.
const REVIVED_LOOK_AHEAD: usize = 64;
/// When to look again at an event that another process is running, or that could not be read.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// Whether whoever sent a dead letter is told that there is no answer.
enum Sender {
    Waiting,
    /// The event has passed no gate, so it may be from a stranger or from the bot itself.
    Unscreened,
}

impl Inbox {
    pub(super) async fn work(self: Arc<Self>, server: Arc<Server>, lane: LaneGuard) {
        let engine = &self.account.engine;
        for _ in 0..TURNS_PER_VISIT {
            lane.look();
            let head = async { engine.store()?.head(Book::Inbox, &lane.lane).await };
            let visit = match head.await {
                Ok(Some(record)) if !server.is_stopping() => self.visit(&server, record).await,
                Ok(_) => return,
                Err(error) => Err(error),
            };
            match visit {
                Ok(None) => {}
                Ok(Some(time)) => return lane.park(time),
                Err(error) if error.kind == StoreErrorKind::Conflict => {}
                Err(error) => {
                    tracing::error!(account = %self.account.id, "cannot start a turn: {error}");
                    return lane.park(engine.now() + LOOK_AGAIN);
                }
            }
        }
        lane.step_aside();
    }

    /// Deals with the head of a lane. A time means that the lane has to wait until then.
    async fn visit(
        self: &Arc<Self>,
        server: &Arc<Server>,
        record: Record,
    ) -> Result<Option<Timestamp>, StoreError> {
        let engine = &self.account.engine;
        let (store, now) = (engine.store()?, engine.now());
        let (id, revision) = (EventId(record.id), record.revision);
        let read = Received::of(&record)
            .and_then(|it| Ok((it, decode::<Journal>(&record.status.progress)?)));
        let (received, journal) = match read {
            Ok((Some(received), journal)) => (received, journal),
            unreadable => {
                let error = unreadable.err().map(|error| error.to_string());
                let status =
                    Journal { error, ..Journal::default() }.end(EventState::DeadLetter, now);
                return store.commit(vec![update(id, revision, status)].into()).await.map(|_| None);
            }
        };
        let raw = record.body.map(|body| body.wire).unwrap_or_default();
        let mut claim = Claim { id, revision, arrived: record.created, journal, received, raw };

        if let Some(runner) = claim.journal.runner {
            if self.runs_elsewhere(server, runner).await? {
                return Ok(Some(now + LOOK_AGAIN));
            }
            match claim.journal.died() {
                AfterDeath::Resume => {}
                AfterDeath::ResumeOnceUpFor(time) => {
                    if let Some(left) = time.checked_sub(server.started.elapsed()) {
                        return Ok(Some(now + left + Duration::from_millis(1)));
                    }
                }
                AfterDeath::Convict => {
                    let (turn, journal) = self.turn_for(server, claim, Vec::new());
                    Box::pin(self.dead_letter(&turn, journal, Sender::Waiting)).await;
                    return Ok(None);
                }
            }
        } else if record.status.at > now {
            return Ok(Some(record.status.at));
        } else if let (Overlap::Burst(window), false, 0) =
            (self.account.options.overlap, claim.journal.gathered, claim.journal.attempts)
        {
            return self.gather(server, &record.lane, &claim, window).await;
        }

        let mut writes = Vec::new();
        if claim.journal.revived {
            match self.hold_back_behind(server, &record.lane, id).await? {
                Some(holds) => writes = holds,
                None => return Ok(Some(now + LOOK_AGAIN)),
            }
        }

        let alone = claim.journal.must_run_alone(engine.settings.turn_attempts);
        let _company = match alone {
            true => (None, Some(server.company.write().await)),
            false => (Some(server.company.read().await), None),
        };
        if server.is_stopping() {
            return Ok(Some(now));
        }
        writes.push(update(id, revision, claim.journal.claim(server.process(), alone)));
        store.commit(writes.into()).await?;
        claim.revision += 1;
        Ok(self.take_turn(server, claim).await)
    }

    /// This process has no other worker in the lane, so a claim of its own is a lost one.
    async fn runs_elsewhere(&self, server: &Server, runner: ProcessId) -> Result<bool, StoreError> {
        Ok(runner != server.process() && self.account.engine.is_present(runner).await?)
    }

    /// The writes that keep another worker from claiming what was the head of the lane before
    /// `revived` came back. `None` if one already has.
    async fn hold_back_behind(
        &self,
        server: &Server,
        lane: &Lane,
        revived: EventId,
    ) -> Result<Option<Vec<Write>>, StoreError> {
        let (store, mut after, mut holds) = (self.account.engine.store()?, revived.0, Vec::new());
        while let Some(next) = store.queued(Book::Inbox, lane, after, 1).await?.pop() {
            let journal: Journal = decode(&next.status.progress).unwrap_or_default();
            if let Some(runner) = journal.runner
                && self.runs_elsewhere(server, runner).await?
            {
                return Ok(None);
            }
            holds.push(update(EventId(next.id), next.revision, next.status));
            if !journal.revived || holds.len() == REVIVED_LOOK_AHEAD {
                break;
            }
            after = next.id;
        }
        Ok(Some(holds))
    }

    /// Runs a claimed event's turn. A time means that it is to be tried again then.
    pub(super) async fn take_turn(
        self: &Arc<Self>,
        server: &Arc<Server>,
        mut claim: Claim,
    ) -> Option<Timestamp> {
        let (account, engine) = (&self.account, &self.account.engine);
        let (arrived, screened) =
            (claim.arrived, self.screen(server, &mut claim.received.event, &claim.raw).await);
        let (stopped_by, writes) = match screened {
            Ok(Screened { stopped_by, writes }) => (stopped_by, writes),
            // Waiting may never cure these.
            Err(failure) if failure.is_permanent() || failure.kind == FailureKind::Unknown => {
                let (turn, journal) = self.turn_for(server, claim, Vec::new());
                return Box::pin(self.fail(&turn, journal, failure.into(), Sender::Unscreened))
                    .await;
            }
            Err(failure) => {
                tracing::error!(account = %account.id, "cannot start a turn: {failure}");
                let (turn, mut journal) = self.turn_for(server, claim, Vec::new());
                self.record(&turn, journal.release(), Reply::Nothing).await;
                return Some(engine.now() + LOOK_AGAIN);
            }
        };
        let (turn, mut journal) = self.turn_for(server, claim, writes);
        // A turn that waits on a press takes it before it gets this far.
        let stale = matches!(&turn.event().kind, EventKind::Press { value } if value.starts_with(ASK_PREFIX));
        if let Some(reason) = stopped_by.or(stale.then_some(DropReason::StalePress)) {
            Box::pin(self.drop_event(&turn, journal, reason)).await;
            return None;
        }
        if let Err(error) = turn.recall_waits().await {
            tracing::error!(account = %account.id, "cannot start a turn: {error}");
            self.record(&turn, journal.release(), Reply::Nothing).await;
            return Some(engine.now() + LOOK_AGAIN);
        }
        let Some(result) = self.respond_in_time(server, &turn, arrived).await else {
            self.record(&turn, journal.release(), Reply::Nothing).await;
            return Some(engine.now());
        };
        match result {
            Ok(answer) => {
                self.record(&turn, journal.end(EventState::Handled, engine.now()), answer).await;
                None
            }
            Err(error) => Box::pin(self.fail(&turn, journal, error, Sender::Waiting)).await,
        }
    }

    /// Spends an attempt. A time means that there will be another then.
    async fn fail(
        &self,
        turn: &Turn,
        mut journal: Journal,
        error: TurnError,
        sender: Sender,
    ) -> Option<Timestamp> {
        let (account, engine) = (&self.account, &self.account.engine);
        let (id, cause) = (turn.event_id(), account.foreign_failure(error.to_string()).detail);
        tracing::warn!(account = %account.id, attempt = turn.attempt(), "the turn for event {id} failed: {cause}");
        journal.error = Some(cause);
        if error.permanent || journal.attempts >= engine.settings.turn_attempts {
            self.dead_letter(turn, journal, sender).await;
            return None;
        }
        let status = journal.retry(engine.now());
        let due = status.at;
        self.record(turn, status, Reply::Nothing).await;
        Some(due)
    }

    /// Where nothing tells a bot from a person, a loop can only be slowed.
    async fn respond_in_time(
        self: &Arc<Self>,
        server: &Server,
        turn: &Turn,
        arrived: Timestamp,
    ) -> Option<Result<Reply, TurnError>> {
        let (account, lane) = (&self.account, turn.lane().name);
        if account.profile.marks_bots {
            return self.respond(server, turn).await;
        }
        if let Some(brake) = self.reflexes.brake(&lane, arrived) {
            let at = turn.event().conversation.to_string();
            tracing::warn!(account = %account.id, "{at:?} answers faster than a person could, and is slowed");
            server.stopping.run_until_cancelled(tokio::time::sleep(brake)).await?;
        }
        let result = self.respond(server, turn).await;
        self.reflexes.turn_ended(&lane, account.engine.now());
        result
    }

    fn turn_for(
        self: &Arc<Self>,
        server: &Arc<Server>,
        claim: Claim,
        at_the_end: Vec<Write>,
    ) -> (Turn, Journal) {
        let Claim { id, revision, journal, received: Received { event, route }, raw, .. } = claim;
        let (inbox, server, attempt, at_the_end) =
            (self.clone(), Arc::downgrade(server), journal.attempts, at_the_end.into());
        let (said, stop, quiet, waits) = Default::default();
        let state = TurnState {
            inbox,
            server,
            id,
            revision,
            attempt,
            event,
            raw,
            route,
            said,
            stop,
            quiet,
            waits,
            at_the_end,
        };
        (Turn(Arc::new(state)), journal)
    }

    async fn drop_event(&self, turn: &Turn, mut journal: Journal, reason: DropReason) {
        let account = &self.account;
        self.count_drop(reason);
        let turned_away = reason == DropReason::NotAllowed && !turn.event().overheard;
        if turned_away {
            let sender = turn.sender().id.as_str();
            tracing::warn!(account = %account.id, "sender {sender:?} is not on the allow-list");
        }
        journal.dropped = Some(reason);
        let (id, status) =
            (turn.event_id(), journal.end(EventState::Dropped, account.engine.now()));
        let mut writes = vec![update(id, turn.0.revision, status)];
        // An allow-list can be a mistake, so what it stops stays readable. Of the rest, only the
        // dedupe mark is kept.
        writes.extend((!turned_away).then_some(Write::Erase { book: Book::Inbox, id: id.0 }));
        self.commit(turn, writes, Reply::Nothing, true).await;
    }

    async fn dead_letter(&self, turn: &Turn, mut journal: Journal, sender: Sender) {
        let (account, engine) = (&self.account, &self.account.engine);
        let cause = journal.error.as_deref().unwrap_or_default();
        tracing::error!(account = %account.id, "event {} is a dead letter: {cause}", turn.event_id());
        let notice = match sender {
            Sender::Waiting => self.notice(turn).await,
            Sender::Unscreened => Reply::Nothing,
        };
        self.record(turn, journal.end(EventState::DeadLetter, engine.now()), notice).await;
    }

    async fn notice(&self, turn: &Turn) -> Reply {
        let text = Payload::plain(&self.account.engine.settings.failure_notice);
        let mut notice = turn.message(vec![text], Relation::Reply, false);
        notice.options.origin = Origin::Notice;
        let notice = turn.compose(notice, None).await.ok().filter(|it| !it.parts().is_empty());
        notice.map_or(Reply::Nothing, |notice| Reply::Message(notice.into()))
    }

    /// Stores how a turn ended, in one transaction with its reply.
    async fn record(&self, turn: &Turn, status: Status, reply: Reply) {
        let finished = status.standing != Standing::Open;
        self.commit(turn, vec![update(turn.event_id(), turn.0.revision, status)], reply, finished)
            .await;
    }

    async fn commit(&self, turn: &Turn, mut writes: Vec<Write>, reply: Reply, finished: bool) {
        if finished {
            writes.append(&mut turn.0.at_the_end.lock());
        }
        let (engine, id, mut failures) = (&self.account.engine, turn.event_id(), 0);
        loop {
            let stored = match (reply.clone(), writes.clone()) {
                (Reply::Message(message), writes) => {
                    self.outbox.admit(*message, writes).await.map(drop)
                }
                (Reply::Final(message), writes) => {
                    Box::pin(self.outbox.conclude(*message, writes)).await.map(drop)
                }
                (Reply::Nothing, writes) => async { engine.store()?.commit(writes.into()).await }
                    .await
                    .map(drop)
                    .map_err(Error::from),
            };
            match stored {
                Ok(()) => break,
                Err(Error::Store(error)) if error.kind != StoreErrorKind::Conflict => {
                    if !engine.wait_out(&error, &mut failures).await {
                        return;
                    }
                }
                // The event is in other hands, or an unclear commit has gone through after all.
                Err(_) => return,
            }
        }
        if finished {
            engine.routes.release(turn.0.route.as_ref());
            self.ack_held(id);
            self.close_command(turn);
        }
    }
}

fn update(id: EventId, revision: i64, status: Status) -> Write {
    Write::Update(Update::status(Book::Inbox, id.0, revision, status))
}
