//! Looking at stored messages, and an operator's verbs. Each verb is a compare-and-set, so it is
//! safe beside a running owner.

use super::job::Intent;
use super::progress::{Action, End, Progress, Step, StepState};
use super::{LivePhase, Outcomes};
use crate::Error;
use crate::data::{
    AccountId, Failure, FailureKind, MessageId, MessageState, PartReceipt, Payload, SendOutcome,
    Target, Timestamp,
};
use crate::runtime::{Engine, lane_of, scheduled_lane};
use crate::store::{Book, Change, Lane, Record, Standing, Status, StoreErrorKind, Update, Write};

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
            // One that was set aside as unreadable, and can now be read, carries on where it was.
            if had_ended || was_open || verb != Verb::Retry {
                (progress.apply(verb, intent.revises.is_some(), now + engine.settings.expiry))
                    .map_err(|advice| Error::WrongState { id, state, advice })?;
            }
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
