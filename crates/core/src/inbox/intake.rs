//! Stores raw events. Nothing is acked, and no cursor moves, before this has committed.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::OwnedRwLockReadGuard;

use super::journal::{Claim, Journal, Received};
use super::{DropReason, Inbox, Server};
use crate::adapter::{Acknowledge, Decoded, Incoming};
use crate::data::{Digest, Event, EventId, EventKind, EventState, MAX_ID_BYTES, Timestamp};
use crate::runtime::{
    FORMAT, LaneGuard, Overlap, Priority, StoredRoute, encode, lane_of, panic_message,
};
use crate::store::{
    Body, Book, Change, Fence, Inserted, Lane, NewRecord, Standing, StoreError, Transaction, Write,
};

/// Where events with no readable conversation are filed.
const NO_LANE: &str = "unreadable";

/// An event that has been decoded, and is waiting to be stored.
pub(super) struct Arrival {
    lane: Lane,
    key: String,
    raw: String,
    /// Or why it cannot be read.
    received: Result<Received, String>,
    ack: Option<Box<dyn Acknowledge>>,
}

/// Who starts an event's turn.
enum Start {
    /// Whichever worker is first to hear of it, so that a busy one leaves it to the others.
    Anywhere,
    Here,
    AtOnce(HeadStart),
}

/// All that a turn needs, in hand before its event is stored, so that the two share a commit.
struct HeadStart {
    server: Arc<Server>,
    lane: LaneGuard,
    company: OwnedRwLockReadGuard<()>,
    journal: Journal,
}

impl Inbox {
    pub(super) fn decode(&self, events: Vec<Incoming>) -> Vec<Arrival> {
        events.into_iter().filter_map(|incoming| self.decode_one(incoming)).collect()
    }

    fn decode_one(&self, Incoming { raw, route: given, ack }: Incoming) -> Option<Arrival> {
        let account = &self.account;
        let decoded = catch_unwind(AssertUnwindSafe(|| account.adapter.decode(&raw)))
            .unwrap_or_else(|panic| Decoded::unreadable(None, panic_message(&*panic)));
        let decoded = match decoded {
            Decoded::Message { event, .. } if !self.wants(&event) => Decoded::Ignored,
            Decoded::Message { key, event, .. } if !event.conversation.has_sound_ids() => {
                Decoded::unreadable(
                    Some(key),
                    "its chat or thread has an id that cannot be answered",
                )
            }
            decoded => decoded,
        };
        let (key, chat, lane, received) = match decoded {
            Decoded::Ignored => {
                self.count_drop(DropReason::Ignored);
                ack.into_iter().for_each(|ack| self.ack_stored(ack, None));
                return None;
            }
            Decoded::Message { key, event, route } => {
                let route = given.or(route).map(|route| account.engine.routes.keep(route));
                let (chat, lane) =
                    (event.conversation.chat.clone(), lane_of(&account.id, &event.conversation));
                (key, chat, lane, Ok(Received { event, route }))
            }
            Decoded::Unreadable { key, reason } => {
                let lane = Lane { account: account.id.clone(), name: NO_LANE.into() };
                let key = key.unwrap_or_else(|| encode(&Digest::of([raw.as_str()])));
                (key, "".into(), lane, Err(account.foreign_failure(reason).detail))
            }
        };
        // An index takes only so much.
        let key = if key.len() > MAX_ID_BYTES { Digest::of([&*key]).to_string() } else { key };
        // The chat comes last, so that keys which grow with time stay neighbours in the index.
        let key = format!("{}\t{}\t{key}\t{chat}", account.id, account.profile.receiver());
        Some(Arrival { lane, key, raw, received, ack })
    }

    fn wants(&self, event: &Event) -> bool {
        let optional = matches!(
            event.kind,
            EventKind::Edited | EventKind::Deleted | EventKind::Reaction { .. }
        );
        !optional || self.account.options.all_events
    }

    /// Commits the events together with `writes`, then acks them and starts their turns. On an
    /// error they stay in `arrivals`, to be tried again or [refused](Self::refuse).
    pub(super) async fn store(
        self: &Arc<Self>,
        arrivals: &mut Vec<Arrival>,
        mut writes: Vec<Write>,
        fence: Option<Fence>,
    ) -> Result<(), StoreError> {
        let engine = &self.account.engine;
        let server = self.server.read().clone().filter(|server| !server.is_stopping());
        let shares_turns = engine.store()?.has_other_workers();
        let (mut starts, mut announced) = (Vec::new(), HashSet::new());
        for arrival in arrivals.iter() {
            let mut record = arrival.record(engine.now());
            let offer = shares_turns && self.lanes.any_active() && !arrival.needs_this_process();
            let start = match server.as_ref().filter(|_| arrival.received.is_ok() && !offer) {
                Some(server) => self.start_here(server, &mut record),
                None => Start::Anywhere,
            };
            // Even a head start may turn out to be behind another worker's turn.
            if (server.is_none() || shares_turns) && announced.insert(&arrival.lane.name) {
                writes.push(Write::Announce(Change::Lane(Book::Inbox, arrival.lane.clone())));
            }
            starts.push(start);
            writes.push(Write::Insert(record));
        }
        if writes.is_empty() {
            return Ok(());
        }
        let inserted = engine.store()?.commit(Transaction { fence, writes }).await?;
        for ((arrival, inserted), start) in arrivals.drain(..).zip(inserted).zip(starts) {
            self.stored(arrival, inserted, start);
        }
        Ok(())
    }

    /// Hands events that could not be stored back to the platform.
    pub(super) fn refuse(&self, arrivals: Vec<Arrival>) {
        for Arrival { received, ack, .. } in arrivals {
            self.account.engine.routes.release(received.ok().and_then(|it| it.route).as_ref());
            ack.into_iter().for_each(|ack| self.tell(ack.nack()));
        }
    }

    fn start_here(&self, server: &Arc<Server>, record: &mut NewRecord) -> Start {
        let at_once = !matches!(self.account.options.overlap, Overlap::Burst(_));
        let Some(company) = server.try_join().filter(|_| at_once) else { return Start::Here };
        let Some(lane) = self.lanes.reserve(&record.lane.name, Priority::Ordinary) else {
            return Start::Here;
        };
        let mut journal = Journal::default();
        record.if_first = Some(journal.claim(server.process(), false));
        Start::AtOnce(HeadStart { server: server.clone(), lane, company, journal })
    }

    fn stored(
        self: &Arc<Self>,
        Arrival { lane, raw, received, ack, .. }: Arrival,
        inserted: Inserted,
        start: Start,
    ) {
        let account = &self.account;
        let (id, open) = match &inserted {
            Inserted::Queued(id) | Inserted::First(id) => (EventId(*id), received.is_ok()),
            Inserted::Existing(first) => {
                (EventId(first.id), first.status.standing == Standing::Open)
            }
        };
        ack.into_iter().for_each(|ack| self.ack_stored(ack, open.then_some(id)));
        match (inserted, received, start) {
            (Inserted::Existing(_), received, _) => {
                self.count_drop(DropReason::Duplicate);
                account.engine.routes.release(received.ok().and_then(|it| it.route).as_ref());
            }
            (_, Err(reason), _) => {
                tracing::warn!(account = %account.id, "event {id} is a dead letter: {reason}");
            }
            (Inserted::First(_), Ok(received), Start::AtOnce(start)) => {
                let (inbox, HeadStart { server, lane, company, journal }) = (self.clone(), start);
                let claim = Claim {
                    id,
                    revision: 0,
                    arrived: account.engine.now(),
                    journal,
                    received,
                    raw,
                };
                account.engine.tasks.spawn(async move {
                    let retry = inbox.take_turn(&server, claim).await;
                    drop(company);
                    if let Some(time) = retry {
                        lane.park(time);
                    }
                });
            }
            (_, _, Start::Anywhere) => {}
            _ => self.wake(&lane.name),
        }
    }
}

impl Arrival {
    fn needs_this_process(&self) -> bool {
        matches!(self.received, Ok(Received { route: Some(StoredRoute::Callback(_)), .. }))
    }

    fn record(&self, now: Timestamp) -> Box<NewRecord> {
        let error = self.received.as_ref().err().cloned();
        let status = match error {
            None => Journal::default().status(EventState::Pending, Timestamp::default()),
            Some(_) => Journal { error, ..Journal::default() }.status(EventState::DeadLetter, now),
        };
        let content = encode(&self.received.as_ref().ok());
        Box::new(NewRecord {
            book: Book::Inbox,
            lane: self.lane.clone(),
            key: Some(self.key.clone()),
            event: None,
            files: Vec::new(),
            created: now,
            body: Body { format: FORMAT, content, wire: self.raw.clone() },
            status,
            if_first: None,
        })
    }
}
