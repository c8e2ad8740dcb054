//! Following `/sync`, and reading from history what it leaves out.
//!
//! The position is channel state under the bot's user id, and not the core's cursor. That one
//! belongs to the profile's identity, which ends with each token, and would take with it whatever
//! was said while the token was being replaced.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{Batch, Source, SourceContext, StateChange, async_trait};
use chatpost::http::{Method, TRANSFER_TIMEOUT};
use chatpost::{Failure, FailureKind};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::Instant;
use uuid::Uuid;

use crate::api::{Api, Page, parse};
use crate::chores::{Chore, Chores, Gap};
use crate::errors;
use crate::invites::Invites;
use crate::timeline::Reader;

const POLL_WAIT: Duration = Duration::from_secs(25);
/// How much longer than expected a poll may take before the connection counts as dead.
const GRACE: Duration = Duration::from_secs(20);
const TIMELINE_LIMIT: usize = 50;
/// After this many failures in a row, a step that one room or event can make fail is gone without.
const PATIENCE: u32 = 3;

pub(crate) struct Receiver {
    api: Arc<Api>,
    key: String,
    position: Position,
    reader: Reader,
    invites: Invites,
    patient: bool,
    wait: Duration,
}

/// Stored with each batch.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    since: Option<String>,
    chores: Chores,
}

#[derive(Deserialize)]
struct Sync {
    next_batch: String,
    #[serde(default)]
    rooms: Rooms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rooms {
    join: BTreeMap<String, Room>,
    invite: BTreeMap<String, Room>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Room {
    timeline: Events,
    invite_state: Events,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Events {
    events: Vec<Box<RawValue>>,
    limited: bool,
}

impl Receiver {
    pub(crate) async fn connect(api: Arc<Api>, context: SourceContext) -> Result<Self, Failure> {
        let bot = api.user().await?.to_owned();
        let key = format!("sync/{bot}");
        let stored = context.state.get(&key).await?.map(|it| serde_json::from_str(&it));
        let mut position: Position = stored.transpose().map_err(unreadable)?.unwrap_or_default();
        let invites = Invites::new(&bot, context.allowed.clone());
        for invite in invites.now_welcome(&context.state).await? {
            position.chores.join(invite);
        }
        let patient = context.failures < PATIENCE;
        let reader = Reader::new(api.clone(), bot, context);
        Ok(Self { api, key, position, reader, invites, patient, wait: Duration::ZERO })
    }

    async fn poll(&mut self) -> Result<Sync, Failure> {
        // The first poll does not wait, so that the connection's health is known at once.
        let wait = std::mem::replace(&mut self.wait, POLL_WAIT);
        let wait = self.position.chores.next_in().map_or(wait, |next| next.min(wait));
        let (limit, timeout) = match self.position.since {
            // It may be the answer's size that fails. What is left out is read as a gap.
            Some(_) if !self.patient => (1, TRANSFER_TIMEOUT),
            Some(_) if !wait.is_zero() => (TIMELINE_LIMIT, wait + GRACE),
            Some(_) => (TIMELINE_LIMIT, TRANSFER_TIMEOUT),
            None => (1, TRANSFER_TIMEOUT),
        };
        // The timeline is not filtered by type: a room with nothing left would not show its gap.
        let none = json!({ "not_types": ["*"] });
        let room = json!({ "timeline": { "limit": limit }, "state": none, "ephemeral": none, "account_data": none });
        let mut filter = json!({ "room": room, "presence": none, "account_data": none });
        if self.position.since.is_none() {
            // Synapse answers a repeated request from a cache, whose position would be history.
            filter["presence"]["not_senders"] = json!([format!("@{}:invalid", Uuid::new_v4())]);
        }
        let request = (self.api.request(Method::GET, "client/v3/sync", &[]))
            .query(&[("filter", filter.to_string()), ("timeout", wait.as_millis().to_string())])
            .query(&[("since", &self.position.since)]);
        self.api.call(request.timeout(timeout)).await
    }

    /// Says whether the position is worth storing. An idle server's moves too.
    async fn sync(&mut self, batch: &mut Batch) -> Result<bool, Failure> {
        let Sync { next_batch, rooms } = self.poll().await?;
        let since = self.position.since.replace(next_batch.clone());
        let eventful = since.is_none() || !rooms.join.is_empty() || !rooms.invite.is_empty();
        let gap = |room| {
            Some(Gap { room, from: since.clone()?, to: next_batch.clone(), read_before: None })
        };

        // Each failure can take a whole time-out, so after one the other rooms are left to chores.
        let mut failed = false;
        for (room, Room { timeline, .. }) in rooms.join {
            // A first start answers no history.
            let Some(gap) = gap(room) else { break };
            // The timeline of a room that was just joined reaches back before `since`.
            let follows_on = !timeline.limited
                && !self.position.chores.any_in(&gap.room)
                && !timeline.events.iter().any(|it| self.reader.is_own_membership(&parse(it)));
            if follows_on && !failed {
                let began = Instant::now();
                match self.read(&gap.room, &timeline.events, batch).await {
                    Ok(()) => continue,
                    Err(failure) => self.pass_over(&gap.room, failure, began)?,
                }
                failed = true;
            }
            self.position.chores.fill_last(gap);
        }
        for (room, Room { invite_state, .. }) in rooms.invite {
            if let Some(invite) = self.invites.consider(&room, &invite_state.events, batch) {
                self.position.chores.join(invite);
                // People write as soon as they have invited.
                if let Some(gap) = gap(room) {
                    self.position.chores.fill_last(gap);
                }
            }
        }
        self.patient = true;
        Ok(eventful)
    }

    /// Reads a gap's newest page, or puts it off until what is older has been read.
    ///
    /// It pages backwards, so that every request has `from` as its bound. Synapse pages by depth in
    /// the room, and forwards from an event that came late it would go through old history again.
    async fn fill(&mut self, gap: &Gap, batch: &mut Batch) -> Result<(), Failure> {
        let query = [("dir", Some("b")), ("from", Some(&*gap.to)), ("to", Some(&*gap.from))];
        let Page { mut chunk, end } = match self.api.history(&gap.room, &query).await {
            Err(failure) if failure.is_permanent() => {
                tracing::warn!("what was missed in {:?} cannot be read: {failure}", gap.room);
                return Ok(());
            }
            page => page?,
        };
        chunk.reverse();
        let first = chunk.first().map(|raw| parse(raw)["event_id"].to_string());
        // A page that has shifted since it was put off is put off again.
        let is_next = first.is_some() && first == gap.read_before;
        let Some(end) = end.filter(|end| !is_next && *end != gap.to && *end != gap.from) else {
            return self.read(&gap.room, &chunk, batch).await;
        };
        let older = Gap { to: end, read_before: None, ..gap.clone() };
        if first.is_some() {
            self.position.chores.fill_first(Gap { read_before: first, ..gap.clone() });
        }
        self.position.chores.fill_first(older);
        Ok(())
    }

    /// Adds all of these events to `batch`, or none.
    async fn read(
        &mut self,
        room: &str,
        events: &[Box<RawValue>],
        batch: &mut Batch,
    ) -> Result<(), Failure> {
        let patient = self.position.chores.failures(room) < PATIENCE;
        let read = self.reader.read(room, events, patient).await?;
        batch.events.extend(read.events);
        batch.state.extend(read.state);
        Ok(())
    }

    /// Lets the other rooms go on. If it is the server that fails, the next sync shows that.
    fn pass_over(&mut self, room: &str, failure: Failure, began: Instant) -> Result<(), Failure> {
        if errors::stops_everything(&failure) {
            return Err(failure);
        }
        self.position.chores.rest(room, failure, began.elapsed());
        Ok(())
    }

    /// Says whether there was one that could be done.
    async fn do_chore(&mut self, batch: &mut Batch) -> Result<bool, Failure> {
        let began = Instant::now();
        match self.position.chores.take() {
            Some(Chore::Join(invite)) => {
                batch.state.push(self.invites.accept(&self.api, &invite, self.patient).await?);
            }
            Some(Chore::Fill(gap)) => {
                if let Err(failure) = self.fill(&gap, batch).await {
                    self.pass_over(&gap.room, failure, began)?;
                    self.position.chores.fill_first(gap);
                    return Ok(false);
                }
                self.position.chores.recovered(&gap.room);
            }
            None => return Ok(false),
        }
        Ok(true)
    }
}

#[async_trait]
impl Source for Receiver {
    async fn next(&mut self) -> Result<Option<Batch>, Failure> {
        let mut batch = Batch::default();
        self.reader.begin_batch();
        if self.do_chore(&mut batch).await? || self.sync(&mut batch).await? {
            batch.state.push(StateChange::put(&self.key, json!(self.position).to_string()));
        }
        Ok(Some(batch))
    }

    fn trouble(&self) -> Option<Failure> {
        self.position.chores.trouble()
    }

    /// Long, since a batch can take many requests. Each has a time-out of its own.
    fn liveness_deadline(&self) -> Option<Duration> {
        Some(TRANSFER_TIMEOUT + Duration::from_mins(1))
    }
}

fn unreadable(error: serde_json::Error) -> Failure {
    Failure::new(FailureKind::Unknown, format!("the stored position cannot be read: {error}"))
}
