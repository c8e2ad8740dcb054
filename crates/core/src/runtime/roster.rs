//! The bookkeeping behind [`Lanes`](super::Lanes), free of I/O and of time's passing.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use smol_str::SmolStr;

use super::Priority;
use crate::data::Timestamp;
use crate::store::LaneHead;

/// A waiting lane beyond this many has no alarm, and is found by a later sweep.
const MAX_ALARMS: usize = 8192;

/// How many lanes may already be active when one more, of each priority, wants to start. Lanes that
/// the sweep finds count as bulk, so a backlog never crowds out a fresh message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Room {
    pub(crate) reply: usize,
    pub(crate) ordinary: usize,
    pub(crate) bulk: usize,
}

/// What becomes of a lane when its worker lets go.
#[derive(Clone, Copy)]
pub(super) enum Then {
    Rest,
    WaitUntil(Timestamp),
    StepAside,
}

#[derive(Default)]
pub(super) struct Roster {
    room: Room,
    /// For each active lane, whether it has had new work since its worker last looked.
    active: HashMap<SmolStr, bool>,
    /// Active lanes that have no worker yet.
    ready: Vec<SmolStr>,
    alarms: HashMap<SmolStr, Timestamp>,
    alarm_order: BTreeSet<(Timestamp, SmolStr)>,
    /// Found by the sweep, and waiting for room.
    swept: VecDeque<LaneHead>,
    /// A lane with work has been turned away since the sweep began.
    overflowed: bool,
    /// If set, only these lanes are served: the ones that have been woken.
    own: Option<HashSet<SmolStr>>,
}

impl Roster {
    pub(super) fn new(room: Room, own_only: bool) -> Self {
        Self { room, own: own_only.then(HashSet::new), ..Self::default() }
    }

    pub(super) fn wake(&mut self, name: &SmolStr, priority: Priority) {
        self.adopt(name);
        if let Some(woken) = self.active.get_mut(name) {
            *woken = true;
            return;
        }
        self.clear_alarm(name);
        if self.has_room(priority) {
            self.start(name.clone());
        } else {
            self.overflowed = true;
        }
    }

    pub(super) fn serve_all(&mut self) {
        self.overflowed |= self.own.take().is_some();
    }

    pub(super) fn reserve(&mut self, name: &SmolStr, priority: Priority) -> bool {
        let free = self.has_room(priority) && self.is_idle(name);
        if free {
            self.adopt(name);
            self.active.insert(name.clone(), false);
        }
        free
    }

    pub(super) fn look(&mut self, name: &SmolStr) {
        self.active.insert(name.clone(), false);
    }

    /// True if the dispatcher now has something to do.
    pub(super) fn release(&mut self, name: &SmolStr, then: Then) -> bool {
        let woken = self.active.remove(name).unwrap_or_default();
        match then {
            Then::StepAside if self.has_waiting_lanes() => self.overflowed = true,
            Then::StepAside => self.start(name.clone()),
            _ if woken => self.start(name.clone()),
            Then::WaitUntil(time) => self.set_alarm(name.clone(), time),
            Then::Rest => return self.has_waiting_lanes(),
        }
        true
    }

    /// The lanes to start a worker for.
    pub(super) fn take_ready(&mut self, now: Timestamp) -> Vec<SmolStr> {
        while let Some((_, name)) = self.alarm_order.first().filter(|(at, _)| *at <= now).cloned() {
            self.clear_alarm(&name);
            self.wake(&name, Priority::Ordinary);
        }
        while self.has_room(Priority::Bulk)
            && let Some(LaneHead { name, due }) = self.swept.pop_front()
        {
            match self.is_idle(&name) && self.serves(&name) {
                true if due > now => self.set_alarm(name, due),
                true => self.start(name),
                false => {}
            }
        }
        std::mem::take(&mut self.ready)
    }

    pub(super) fn any_active(&self) -> bool {
        !self.active.is_empty()
    }

    pub(super) fn next_alarm(&self) -> Option<Timestamp> {
        self.alarm_order.first().map(|&(time, _)| time)
    }

    pub(super) fn want_sweep(&mut self) {
        self.overflowed = true;
    }

    pub(super) fn needs_sweep(&self) -> bool {
        self.overflowed && self.has_room(Priority::Bulk)
    }

    pub(super) fn begin_sweep(&mut self) {
        self.overflowed = false;
    }

    pub(super) fn can_take_page(&self) -> bool {
        self.swept.is_empty()
    }

    pub(super) fn take_page(&mut self, page: Vec<LaneHead>) {
        self.swept = page.into();
    }

    fn has_room(&self, priority: Priority) -> bool {
        self.active.len()
            < match priority {
                Priority::Reply => self.room.reply,
                Priority::Ordinary => self.room.ordinary,
                Priority::Bulk => self.room.bulk,
            }
    }

    fn has_waiting_lanes(&self) -> bool {
        self.overflowed || !self.swept.is_empty()
    }

    fn is_idle(&self, name: &SmolStr) -> bool {
        !self.active.contains_key(name) && !self.alarms.contains_key(name)
    }

    fn serves(&self, name: &SmolStr) -> bool {
        self.own.as_ref().is_none_or(|own| own.contains(name))
    }

    fn adopt(&mut self, name: &SmolStr) {
        if let Some(own) = &mut self.own {
            own.insert(name.clone());
        }
    }

    fn start(&mut self, name: SmolStr) {
        self.active.insert(name.clone(), false);
        self.ready.push(name);
    }

    fn set_alarm(&mut self, name: SmolStr, time: Timestamp) {
        if self.alarms.len() < MAX_ALARMS {
            self.alarms.insert(name.clone(), time);
            self.alarm_order.insert((time, name));
        }
    }

    fn clear_alarm(&mut self, name: &SmolStr) {
        if let Some((name, time)) = self.alarms.remove_entry(name) {
            self.alarm_order.remove(&(time, name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Priority::{Bulk, Ordinary, Reply};

    const NONE: [&str; 0] = [];

    fn roster() -> Roster {
        Roster::new(Room { reply: 3, ordinary: 2, bulk: 1 }, false)
    }

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millis(millis)
    }

    fn found(name: &str, due: i64) -> LaneHead {
        LaneHead { name: name.into(), due: at(due) }
    }

    #[test]
    fn each_priority_has_its_own_room_and_a_sweep_follows_when_there_is_some() {
        let mut roster = roster();
        assert!(!roster.any_active() && !roster.needs_sweep());
        for (name, priority) in
            [("a", Bulk), ("b", Bulk), ("c", Ordinary), ("d", Ordinary), ("e", Reply), ("f", Reply)]
        {
            roster.wake(&name.into(), priority);
        }
        assert_eq!(roster.take_ready(at(0)), ["a", "c", "e"]);
        assert!(roster.any_active() && !roster.needs_sweep());
        assert!(["a", "c", "e"].iter().all(|&name| roster.release(&name.into(), Then::Rest)));
        assert!(roster.needs_sweep());
        roster.begin_sweep();
        assert!(!roster.needs_sweep());
        roster.want_sweep();
        assert!(roster.needs_sweep());
    }

    #[test]
    fn work_that_came_after_the_last_look_starts_the_lane_again() {
        let (mut roster, lane) = (roster(), &"a".into());
        assert!(roster.reserve(lane, Reply) && !roster.reserve(lane, Reply));
        assert!(!roster.reserve(&"b".into(), Bulk));
        roster.wake(lane, Reply);
        assert_eq!(roster.take_ready(at(0)), NONE);
        assert!(roster.release(lane, Then::WaitUntil(at(9))));
        assert_eq!(roster.take_ready(at(0)), ["a"]);

        roster.wake(lane, Reply);
        roster.look(lane);
        assert!(!roster.release(lane, Then::Rest));
        assert_eq!(roster.take_ready(at(0)), NONE);
    }

    #[test]
    fn a_parked_lane_starts_at_its_time_or_when_it_is_woken() {
        let mut roster = roster();
        for (name, time) in [("a", 5), ("b", 9)] {
            roster.release(&name.into(), Then::WaitUntil(at(time)));
        }
        assert!(!roster.reserve(&"a".into(), Reply));
        assert_eq!((roster.take_ready(at(4)), roster.next_alarm()), (vec![], Some(at(5))));
        assert_eq!(roster.take_ready(at(5)), ["a"]);
        roster.wake(&"b".into(), Reply);
        assert_eq!((roster.take_ready(at(5)), roster.next_alarm()), (vec!["b".into()], None));

        for lane in 0..=MAX_ALARMS {
            roster.release(&lane.to_string().into(), Then::WaitUntil(at(9)));
        }
        assert_eq!(roster.alarms.len(), MAX_ALARMS);
    }

    #[test]
    fn a_lane_steps_aside_only_for_one_that_is_waiting() {
        let (mut roster, lane) = (roster(), &"a".into());
        roster.release(lane, Then::StepAside);
        roster.take_page(vec![found("later", 9), found("b", 1), found("c", 0)]);
        assert_eq!(roster.take_ready(at(1)), ["a"]);
        roster.release(lane, Then::StepAside);
        assert!(roster.needs_sweep());
        assert_eq!(
            (roster.take_ready(at(1)), roster.next_alarm()),
            (vec!["b".into()], Some(at(9)))
        );
        assert!(!roster.can_take_page());
        roster.release(&"b".into(), Then::Rest);
        assert_eq!(roster.take_ready(at(1)), ["c"]);
        assert!(roster.can_take_page());
    }

    #[test]
    fn a_visitor_sweeps_only_its_own_lanes_until_it_serves_all() {
        let mut roster = Roster::new(Room { reply: 9, ordinary: 9, bulk: 9 }, true);
        roster.reserve(&"own".into(), Reply);
        roster.release(&"own".into(), Then::Rest);
        let page = vec![found("other", 0), found("own", 0)];
        roster.take_page(page.clone());
        assert_eq!(roster.take_ready(at(0)), ["own"]);
        roster.serve_all();
        assert!(roster.needs_sweep());
        roster.take_page(page);
        assert_eq!(roster.take_ready(at(0)), ["other"]);

        roster.serve_all();
        assert!(roster.needs_sweep());
    }
}
