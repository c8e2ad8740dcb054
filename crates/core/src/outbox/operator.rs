//! An operator's verbs for messages. Each is a compare-and-set, so it is safe beside a running owner.

use super::Outcomes;
use super::job::Intent;
use super::progress::{Action, End, Progress, Step, StepState};
use crate::Error;
use crate::data::{MessageId, MessageState, PartReceipt, Timestamp};
use crate::runtime::{Engine, lane_of, scheduled_lane};
use crate::store::{Book, Change, Lane, Standing, Status, StoreErrorKind, Update, Write};

/// What an operator found out about a message's unknown parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// They are in the chat.
    Sent,
    /// They are not, so send them.
    NotSent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verb {
    Cancel,
    Retry,
    Resolve(Resolution),
    Purge,
}

/// Applies a verb, and gives the message's lane, which may have work again.
pub(crate) async fn operate(
    engine: &Engine,
    outcomes: &Outcomes,
    id: MessageId,
    verb: Verb,
) -> Result<Lane, Error> {
    let store = engine.store()?;
    loop {
        let record = store.get(Book::Outbox, id.0).await?.filter(|record| record.body.is_some());
        let record = record.ok_or(Error::NoSuchMessage(id))?;
        let (now, was_open) = (engine.now(), record.status.standing == Standing::Open);
        let mut writes = Vec::new();
        let (mut ended, mut lane) = (None, record.lane.clone());
        let status = if verb == Verb::Purge && !was_open {
            writes.push(Write::Erase { book: Book::Outbox, id: id.0 });
            Status { standing: Standing::Done, at: now, ..record.status.clone() }
        } else {
            let (intent, mut progress) = (Intent::of(&record)?, Progress::of(&record.status)?);
            let (state, had_ended) = (progress.state(), progress.end.is_some());
            let has_final =
                intent.stream.as_ref().is_none_or(|it| it.concluded && !progress.cancel);
            if verb == Verb::Retry && had_ended && !has_final {
                let advice = "this stream has no whole text to retry, so send it again";
                return Err(Error::WrongState { id, state, advice });
            }
            let interruption = (progress.fault.clone())
                .filter(|_| intent.stream.as_ref().is_some_and(|it| !it.concluded));
            // One that was set aside as unreadable, and can now be read, carries on where it was.
            if had_ended || was_open || verb != Verb::Retry {
                (progress.apply(verb, intent.revises.is_some(), now + engine.settings.expiry))
                    .map_err(|advice| Error::WrongState { id, state, advice })?;
            }
            // Sending the rest of an interrupted text does not make it whole.
            progress.fault = interruption.or(progress.fault);
            if had_ended && progress.end.is_none() {
                lane = lane_of(&lane.account, &intent.to.conversation);
                if let Some(time) = progress.scheduled.filter(|&time| time > now) {
                    (progress.due, progress.expires) = (time, time + engine.settings.expiry);
                    lane = scheduled_lane(lane, time);
                }
            }
            writes.push(Write::Announce(Change::Lane(Book::Outbox, lane.clone())));
            ended = progress.end.map(|_| (intent.route, progress.outcome(true)));
            progress.status(now)
        };
        let update = Update::status(Book::Outbox, id.0, record.revision, status);
        writes.insert(0, Write::Update(Update { lane: Some(lane.name.clone()), ..update }));
        match store.commit(writes.into()).await {
            Err(error) if error.kind == StoreErrorKind::Conflict => continue,
            committed => committed?,
        };
        if let Some((route, outcome)) = ended {
            engine.routes.release(route.as_ref());
            outcomes.publish(id, outcome);
        }
        return Ok(lane);
    }
}

impl Progress {
    /// An error is advice on what to do instead.
    pub(super) fn apply(
        &mut self,
        verb: Verb,
        revises: bool,
        expires: Timestamp,
    ) -> Result<(), &'static str> {
        use MessageState::*;
        match (verb, self.state()) {
            (Verb::Cancel, Queued | Sending) => {
                self.cancel = true;
                // A message that has begun is left for its owner to end, and to account for.
                let untouched = self
                    .steps
                    .iter()
                    .all(|step| step.state == StepState::Planned && !step.replaces_stand_in);
                self.end = (untouched && self.live.is_none()).then_some(End::Cancelled);
            }
            (Verb::Retry, Failed | PartialFailed | Expired | Cancelled) => {
                self.reopen(revises, expires)
            }
            (Verb::Resolve(resolution), UnknownAfterSend) => {
                for step in self.steps.iter_mut().filter(|step| step.is_unknown()) {
                    (step.resends, step.failure) = (0, None);
                    step.state = match resolution {
                        Resolution::Sent => StepState::Done(PartReceipt::default()),
                        Resolution::NotSent => StepState::Planned,
                    };
                }
                match resolution {
                    Resolution::NotSent => self.reopen(revises, expires),
                    Resolution::Sent if self.is_complete() => self.end = Some(End::Ran),
                    Resolution::Sent => {}
                }
            }
            (Verb::Retry, UnknownAfterSend) => return Err("look in the chat, then resolve it"),
            (Verb::Retry, _) => return Err("only a failed, expired or cancelled one is retried"),
            (Verb::Cancel, _) => return Err("it is too late to cancel it"),
            (Verb::Resolve(_), _) => return Err("only an unknown_after_send one is resolved"),
            (Verb::Purge, _) => return Err("cancel it before purging it"),
        }
        Ok(())
    }

    fn reopen(&mut self, revises: bool, expires: Timestamp) {
        // Later revisions may have changed which platform messages this one applies to.
        if revises {
            let post = |step: &Step| Some(Step::new(Action::Post(step.part()?), step.kind));
            self.steps = self.steps.iter().filter_map(post).collect();
        }
        for step in self.steps.iter_mut().filter(|step| step.receipt().is_none()) {
            (step.state, step.setbacks) = (StepState::Planned, 0);
            if let Action::Anchor { .. } = step.action {
                step.attempts = 0;
            }
        }
        (self.end, self.fault, self.cancel) = (None, None, false);
        (self.awaits_original, self.expires) = (revises, expires);
    }
}
