//! What is left to do in each room before its live events are read.
//!
//! A room's chores are done in order. A room whose requests fail is passed over for a while, so
//! that the others are still heard.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use chatpost::Failure;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::invites::Invite;

const SHORTEST_REST: Duration = Duration::from_secs(10);
/// A rest is this many times as long as the failure took, since all rooms waited for that.
const REST_FACTOR: u32 = 4;

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Chores {
    queue: VecDeque<Chore>,
    #[serde(skip)]
    failing: BTreeMap<String, Rest>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Chore {
    Join(Invite),
    Fill(Gap),
}

/// The events of a room between two positions.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub(crate) room: String,
    pub(crate) from: String,
    pub(crate) to: String,
    /// The first event of its newest page, once all before that is another chore's.
    pub(crate) read_before: Option<String>,
}

struct Rest {
    until: Instant,
    failures: u32,
    cause: Failure,
}

impl Chores {
    /// Takes a join, or else a gap of a room that is well, or else the one that is longest overdue.
    ///
    /// No sync may come before a join: it would pass over what is said in that room meanwhile.
    pub(crate) fn take(&mut self) -> Option<Chore> {
        let rank = |chore| (matches!(chore, &Chore::Fill(_)), self.resting_until(chore));
        let (index, chore) = self.queue.iter().enumerate().min_by_key(|(_, chore)| rank(chore))?;
        let is_due = self.resting_until(chore).is_none_or(|until| until <= Instant::now());
        is_due.then(|| self.queue.remove(index))?
    }

    /// How long until there is a chore to take.
    pub(crate) fn next_in(&self) -> Option<Duration> {
        let until = self.queue.iter().map(|chore| self.resting_until(chore)).min()?;
        Some(until.map_or(Duration::ZERO, |until| until - Instant::now()))
    }

    pub(crate) fn any_in(&self, room: &str) -> bool {
        self.queue.iter().any(|chore| chore.room() == room)
    }

    pub(crate) fn join(&mut self, invite: Invite) {
        let join = Chore::Join(invite);
        if !self.queue.contains(&join) {
            self.queue.push_back(join);
        }
    }

    /// Adds a room's newest gap. It widens the one before, so a failing room takes no more space.
    pub(crate) fn fill_last(&mut self, gap: Gap) {
        match self.queue.iter_mut().rfind(|chore| chore.room() == gap.room) {
            // One that has been divided would be divided anew, and its older pages read twice.
            Some(Chore::Fill(earlier)) if earlier.read_before.is_none() => earlier.to = gap.to,
            _ => self.queue.push_back(Chore::Fill(gap)),
        }
    }

    pub(crate) fn fill_first(&mut self, gap: Gap) {
        self.queue.push_front(Chore::Fill(gap));
    }

    /// How many times in a row reading the room has failed.
    pub(crate) fn failures(&self, room: &str) -> u32 {
        self.failing.get(room).map_or(0, |rest| rest.failures)
    }

    /// Why a room is failing, if one is.
    pub(crate) fn trouble(&self) -> Option<Failure> {
        self.failing.values().next().map(|rest| rest.cause.clone())
    }

    pub(crate) fn rest(&mut self, room: &str, mut cause: Failure, failed_after: Duration) {
        cause.detail = format!("messages in {room:?} wait until it can be read: {}", cause.detail);
        let until = Instant::now() + SHORTEST_REST.max(failed_after * REST_FACTOR);
        self.failing.insert(room.into(), Rest { until, failures: self.failures(room) + 1, cause });
    }

    pub(crate) fn recovered(&mut self, room: &str) {
        self.failing.remove(room);
    }

    fn resting_until(&self, chore: &Chore) -> Option<Instant> {
        let Chore::Fill(gap) = chore else { return None };
        self.failing.get(&gap.room).map(|rest| rest.until)
    }
}

impl Chore {
    fn room(&self) -> &str {
        match self {
            Self::Join(Invite { room, .. }) | Self::Fill(Gap { room, .. }) => room,
        }
    }
}
