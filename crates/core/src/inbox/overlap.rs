//! What happens to events that arrive while their conversation is busy.
//!
//! They are all stored in the lane, behind the running turn. The turn looks at those behind it for
//! a stop command, an interruption, or the answer to a question that it has asked.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::watch;

use super::journal::{Claim, Journal, Received};
use super::{DropReason, Inbox, Server, Turn};
use crate::data::{Event, EventId, EventKind, EventState, Failure, Timestamp};
use crate::runtime::{FORMAT, Fading, Overlap, StoredRoute, encode, marks};
use crate::store::{Body, Book, Lane, Record, StoreError, Update, Write};

/// For events that another process stored.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const PAGE: usize = 100;
/// A sender who never pauses is answered after this many windows.
const LONGEST_BURST: u32 = 10;

/// Rings for the turns that are watching a lane, when this process stores an event in it.
#[derive(Default)]
pub(super) struct Bells(Mutex<Fading<SmolStr, Weak<watch::Sender<()>>>>);

impl Bells {
    pub(super) fn ring(&self, lane: &SmolStr) {
        if let Some(bell) = self.0.lock().get(lane).and_then(Weak::upgrade) {
            bell.send_replace(());
        }
    }

    fn of(&self, lane: &SmolStr) -> Arc<watch::Sender<()>> {
        let mut bells = self.0.lock();
        bells.get(lane).and_then(Weak::upgrade).unwrap_or_else(|| {
            let bell = Arc::default();
            bells.tidy(|_, bell| bell.strong_count() > 0);
            bells.insert(lane.clone(), Arc::downgrade(&bell));
            bell
        })
    }
}

/// An event behind the running turn, from a sender who may talk to the bot.
pub(super) struct Waiting {
    pub(super) id: EventId,
    pub(super) event: Event,
    pub(super) arrived: Timestamp,
    /// Finishes it, so that it gets no turn of its own.
    pub(super) consume: Write,
}

impl Inbox {
    /// Waits for the first event in the lane of `turn`, `after` this one, that `wanted` makes
    /// something of.
    pub(super) async fn look_behind<T>(
        &self,
        turn: &Turn,
        after: EventId,
        wanted: impl Fn(&Event, Timestamp) -> Option<T>,
    ) -> (Waiting, T) {
        let (lane, mut after) = (turn.lane(), after.0);
        let bell = self.bells.of(&lane.name);
        let mut rung = bell.subscribe();
        loop {
            // A look that fails is made good by the next.
            let page = self.queued(&lane, after).await.unwrap_or_default();
            let mut more = page.len() == PAGE;
            for record in &page {
                let Some(server) = turn.0.server.upgrade() else {
                    return std::future::pending().await;
                };
                match self.waiting(&server, record).await {
                    Ok(Some((_, waiting))) => {
                        if let Some(found) = wanted(&waiting.event, waiting.arrived) {
                            return (waiting, found);
                        }
                    }
                    Err(failure) if !failure.is_permanent() => {
                        more = false;
                        break;
                    }
                    _ => {}
                }
                after = record.id;
            }
            if !more {
                tokio::time::timeout(LOOK_INTERVAL, rung.changed()).await.ok();
            }
        }
    }

    /// Ends when the turn has been told to stop, with the write that uses the stop command up, or
    /// when a newer message has interrupted it.
    pub(super) async fn cut_short(&self, turn: &Turn) -> Option<Write> {
        let interrupts = self.account.options.overlap == Overlap::Interrupt;
        let cuts = |event: &Event, arrived| {
            let interruption =
                interrupts && event.kind == EventKind::Message && !turn.was_asking_at(arrived);
            (!event.overheard && (event.is_stop() || interruption)).then_some(())
        };
        let (waiting, ()) = self.look_behind(turn, turn.event_id(), cuts).await;
        waiting.event.is_stop().then_some(waiting.consume)
    }

    /// Folds the messages that one sender has sent in quick succession into the first of them, so
    /// that every attempt at the turn has the same ones. A time means that more may still come.
    pub(super) async fn gather(
        &self,
        server: &Server,
        lane: &Lane,
        head: &Claim,
        window: Duration,
    ) -> Result<Option<Timestamp>, StoreError> {
        let engine = &self.account.engine;
        let (mut received, mut last, mut writes) =
            (head.received.clone(), head.arrived, Vec::new());
        let mut first = received.event.clone();
        let joins = |event: &Event| event.kind == EventKind::Message && !event.is_stop();
        let mut open =
            joins(&first) && self.may_speak(server, &mut first, &head.raw).await == Ok(true);
        let (behind, mut spent_routes) =
            (if open { self.queued(lane, head.id.0).await? } else { Vec::new() }, Vec::new());
        for record in &behind {
            let next = self.waiting(server, record).await.unwrap_or_default();
            let belongs = |(_, it): &(_, Waiting)| {
                joins(&it.event)
                    && it.event.sender.id == first.sender.id
                    && it.arrived <= last + window
            };
            let Some((route, next)) = next.filter(belongs) else {
                open = false;
                break;
            };
            let is_heard = !(first.overheard && received.event.overheard && next.event.overheard);
            writes.extend(marks::after_hearing(&self.account, &next.event).filter(|_| is_heard));
            received.event.absorb(next.event);
            // The newest route has the freshest token.
            spent_routes.push(std::mem::replace(&mut received.route, route));
            last = next.arrived;
            writes.push(next.consume);
        }
        let quiet_at = (last + window).min(head.arrived + window.saturating_mul(LONGEST_BURST));
        if open && engine.now() < quiet_at {
            return Ok(Some(quiet_at));
        }
        let status = Journal { gathered: true, ..Journal::default() }
            .status(EventState::Pending, Timestamp::default());
        let body =
            Some(Body { format: FORMAT, content: encode(&received), wire: head.raw.clone() });
        writes.push(Write::Update(Update {
            body,
            ..Update::status(Book::Inbox, head.id.0, head.revision, status)
        }));
        engine.store()?.commit(writes.into()).await?;
        spent_routes.iter().for_each(|route| engine.routes.release(route.as_ref()));
        Ok(None)
    }

    async fn queued(&self, lane: &Lane, after: i64) -> Result<Vec<Record>, StoreError> {
        self.account.engine.store()?.queued(Book::Inbox, lane, after, PAGE).await
    }

    async fn waiting(
        &self,
        server: &Server,
        record: &Record,
    ) -> Result<Option<(Option<StoredRoute>, Waiting)>, Failure> {
        let (Ok(Some(Received { mut event, route })), Some(body)) =
            (Received::of(record), &record.body)
        else {
            return Ok(None);
        };
        if !self.may_speak(server, &mut event, &body.wire).await? {
            return Ok(None);
        }
        let handled = Journal::default().status(EventState::Handled, self.account.engine.now());
        let consume =
            Write::Update(Update::status(Book::Inbox, record.id, record.revision, handled));
        let waiting = Waiting { id: EventId(record.id), event, arrived: record.created, consume };
        Ok(Some((route, waiting)))
    }

    /// Whether the event passes every gate but the one for talk that is not meant for the bot.
    async fn may_speak(
        &self,
        server: &Server,
        event: &mut Event,
        raw: &str,
    ) -> Result<bool, Failure> {
        let screened = self.screen(server, event, raw).await?;
        Ok(matches!(screened.stopped_by, None | Some(DropReason::Overheard)))
    }
}
