//! The policy's decisions, at the millisecond on either side of each boundary.

use std::time::Duration;

use super::StepStatus::{self, Done, Failed, InDoubt, Planned, Unknown};
use super::policy::{Facts, Next};
use super::progress::{Action, End, Progress, Step, StepState};
use crate::adapter::{Call, Reconciliation};
use crate::data::FailureKind::{self, Auth, Conflict, NotFound, Permission, RateLimit, Transient};
use crate::data::{Digest, Failure, LimitScope, PartKind, PartReceipt, Timestamp};
use crate::runtime::OnUnknown;

const SEND: Next = Next::Call(Call::Send);
const LOOK_UP: Next = Next::Call(Call::LookUp);
/// In milliseconds, like every time here.
const BEGAN: i64 = 1_000;
const ENDED: i64 = 2_000;
const SETTLED: i64 = ENDED + 15_000;
const EXPIRES: i64 = 100_000;
const HOUR: i64 = 3_600_000;

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

fn refused(kind: FailureKind) -> Failure {
    Failure::not_posted(kind, "refused")
}

fn unclear() -> Failure {
    Failure::new(Transient, "no answer")
}

fn edit() -> Action {
    Action::Edit(0, PartReceipt::with_id("7"))
}

fn delete() -> Action {
    Action::Delete(PartReceipt::with_id("7"))
}

const ANCHOR: Action = Action::Anchor { placeholder: 1, part: 0 };

/// A message of one step, on a platform that can settle nothing until a case says otherwise.
#[derive(Clone)]
struct Case(Progress, Facts);

impl Case {
    fn of(action: Action) -> Self {
        let steps = vec![Step::new(action, PartKind::Text)];
        let facts = Facts {
            identity: Digest::default(),
            replay_window: None,
            can_look_up: false,
            settle_delay: Some(Duration::from_secs(15)),
            steady_since: at(0),
            on_unknown: OnUnknown::Hold,
        };
        Self(Progress { steps, expires: at(EXPIRES), ..Progress::default() }, facts)
    }

    fn post() -> Self {
        Self::of(Action::Post(0))
    }

    fn in_doubt() -> Self {
        Self::post().meets(unclear())
    }

    fn with(mut self, change: impl FnOnce(&mut Progress, &mut Facts)) -> Self {
        change(&mut self.0, &mut self.1);
        self
    }

    fn standing_in(self) -> Self {
        self.with(|it, _| it.steps[0].replaces_stand_in = true)
    }

    fn begun(self) -> Self {
        self.with(|it, facts| it.begin(0, facts.identity, 1, at(BEGAN)))
    }

    /// Leaves the back-off in place.
    fn fails(self, failure: Failure) -> Self {
        self.begun().with(|it, _| it.failed(0, failure, at(ENDED)))
    }

    fn meets(self, failure: Failure) -> Self {
        self.fails(failure).with(|it, _| it.due = at(0))
    }

    fn looks(self, began: i64, answer: Result<Reconciliation, Failure>) -> Self {
        self.with(|it, facts| it.not_found(0, answer, facts, (at(began), at(began))))
    }

    fn next(&self, now: i64) -> Next {
        self.clone().0.next(0, &self.1, at(now))
    }

    fn after(self, now: i64) -> Self {
        self.with(|it, facts| _ = it.next(0, facts, at(now)))
    }

    fn step(&self) -> &Step {
        &self.0.steps[0]
    }

    fn state(&self) -> StepStatus {
        StepStatus::of(&self.step().state)
    }

    fn backs_off_from(&self, now: i64) -> bool {
        (at(now + 250)..=at(now + 30_000)).contains(&self.0.due)
    }
}

#[test]
fn a_failed_part_stops_the_message_and_a_failed_removal_does_not() {
    let current = |first: Action, state| {
        let mut progress = Case::of(first).with(|it, _| it.steps[0].state = state).0;
        progress.steps.push(Step::new(Action::Post(1), PartKind::Text));
        progress.current()
    };
    assert_eq!(current(Action::Post(0), StepState::Planned), Some(0));
    assert_eq!(current(Action::Post(0), StepState::Unknown), Some(1));
    assert_eq!(current(Action::Post(0), StepState::Failed), None);
    assert_eq!(current(delete(), StepState::Failed), Some(1));
}

#[test]
fn a_planned_step_waits_until_it_is_due_and_ends_when_it_expires() {
    let due = Case::post().with(|it, _| it.due = at(50));
    assert_eq!([49, 50, EXPIRES - 1].map(|now| due.next(now)), [Next::Wait(at(50)), SEND, SEND]);
    assert_eq!(due.after(EXPIRES).0.end, Some(End::Expired));

    let settling = Case::of(edit()).with(|it, _| it.steps[0].settles_from = Some(at(ENDED)));
    assert_eq!(settling.next(0), Next::Wait(at(SETTLED)));
    let clock_was_set = settling.with(|_, facts| facts.steady_since = at(ENDED + 1));
    assert_eq!(clock_was_set.next(0), Next::Wait(at(SETTLED + 1)));
}

#[test]
fn a_cancelled_message_still_tidies_up() {
    let cancelled = |case: Case, streamed: bool| {
        let cancel = |it: &mut Progress, _: &mut _| {
            (it.cancel, it.live) = (true, streamed.then(Default::default))
        };
        case.with(cancel).after(0).0.end == Some(End::Cancelled)
    };
    assert!(cancelled(Case::post(), false));
    assert!(!cancelled(Case::of(edit()).standing_in(), false), "a placeholder is filled");
    assert!(cancelled(Case::of(edit()).standing_in(), true), "a preview is not");
    assert!(!cancelled(Case::of(delete()).standing_in(), true));
    assert!(!cancelled(Case::in_doubt(), false));

    let removal = Case::of(delete()).standing_in();
    assert_eq!(removal.next(EXPIRES - 1), Next::Call(Call::Delete));
    let Progress { steps, chores, end, .. } = removal.after(EXPIRES).0;
    assert_eq!((steps.len(), chores.len(), end), (0, 1, None));
}

#[test]
fn a_post_in_doubt_is_replayed_inside_its_window_and_then_looked_up() {
    let case = Case::in_doubt().with(|_, facts| {
        (facts.replay_window, facts.can_look_up) = (Some(Duration::from_secs(10)), true);
    });
    assert_eq!([10_999, 11_000].map(|now| case.next(now)), [SEND, LOOK_UP]);
    let due = case.clone().with(|it, _| it.due = at(11_000));
    assert_eq!([10_999, 11_000].map(|now| due.next(now)), [Next::Wait(at(11_000)), LOOK_UP]);
    assert_eq!(case.clone().meets(refused(Permission)).next(ENDED), LOOK_UP);
    assert_eq!(case.clone().meets(refused(Transient)).next(ENDED), SEND);
    assert_eq!(
        case.clone().begun().with(|it, _| it.unconfirmed(0, at(ENDED))).next(5_000),
        LOOK_UP
    );

    let other_bot = case.with(|_, facts| facts.identity = Digest::of(["other"]));
    assert_eq!(other_bot.after(ENDED).state(), Unknown);
    assert_eq!(Case::in_doubt().after(ENDED).state(), Unknown);
}

#[test]
fn what_can_be_repeated_freely_is_repeated_until_patience_ends() {
    let reaction = Case::in_doubt().with(|it, _| it.steps[0].kind = PartKind::Reaction);
    assert_eq!([EXPIRES - 1, EXPIRES].map(|now| reaction.next(now)), [SEND, Next::Again]);
    assert_eq!(reaction.meets(refused(Permission)).next(ENDED), Next::Again);

    let (doubted, patience) = (Case::of(edit()).meets(unclear()), BEGAN + 15_000 + HOUR);
    assert_eq!(
        [patience - 1, patience].map(|now| doubted.next(now)),
        [Next::Call(Call::Edit), Next::Again]
    );
    assert_eq!(doubted.after(ENDED).0.unclear_edit, Some(at(ENDED)));

    let anchor = Case::of(ANCHOR);
    assert_eq!(anchor.next(0), SEND);
    assert_eq!(anchor.meets(unclear()).after(ENDED).state(), Planned);
}

#[test]
fn absence_counts_only_once_the_request_can_no_longer_land() {
    let absent = || Ok(Reconciliation::NotSent);
    let early = Case::in_doubt().looks(SETTLED - 1, absent());
    assert_eq!((early.state(), early.0.due), (InDoubt, at(SETTLED)));
    assert_eq!(Case::in_doubt().looks(SETTLED, absent()).state(), Planned);
    assert_eq!(Case::in_doubt().looks(SETTLED, Ok(Reconciliation::Unresolved)).state(), Unknown);
    let unbounded = Case::in_doubt().with(|_, facts| facts.settle_delay = None);
    assert_eq!(unbounded.looks(SETTLED, absent()).state(), Unknown);

    for (frozen, state) in [(false, Planned), (true, Unknown)] {
        let orphan = Case::post().begun().with(|it, _| it.interrupted(|_| frozen, at(ENDED)));
        assert_eq!(orphan.clone().looks(SETTLED - 1, absent()).state(), InDoubt);
        assert_eq!(orphan.looks(SETTLED, absent()).state(), state);
    }

    let accepted = Case::post().begun().with(|it, _| it.unconfirmed(0, at(ENDED)));
    assert!(accepted.backs_off_from(ENDED));
    let patience = ENDED + HOUR / 6;
    assert!(accepted.clone().looks(patience - 1, absent()).backs_off_from(patience - 1));
    assert_eq!(accepted.looks(patience, absent()).state(), Unknown);
}

#[test]
fn a_look_up_that_fails_settles_nothing() {
    let patience = SETTLED + HOUR;
    let again = Case::in_doubt().looks(patience - 1, Err(unclear()));
    assert!(again.state() == InDoubt && again.backs_off_from(patience - 1));
    assert_eq!(Case::in_doubt().looks(patience, Err(unclear())).state(), Unknown);
    assert_eq!(Case::in_doubt().looks(SETTLED, Err(refused(Permission))).state(), Unknown);
}

#[test]
fn resending_stops_after_three_and_is_only_for_posts() {
    let resending = |case: Case| case.with(|_, facts| facts.on_unknown = OnUnknown::Resend);
    let mut case = resending(Case::post());
    for state in [Planned, Planned, Planned, Unknown] {
        case = case.meets(unclear()).after(ENDED);
        assert_eq!(case.state(), state);
    }
    assert_eq!(resending(Case::of(edit())).meets(unclear()).after(2 * HOUR).state(), Unknown);
}

#[test]
fn each_failure_has_its_state_its_cost_and_its_wait() {
    let told_to_wait = refused(RateLimit).retry_after(Duration::from_secs(1), LimitScope::Chat);
    let quota_spent =
        Failure { retry_after: Some(crate::data::RetryAfter::QuotaSpent), ..refused(RateLimit) };
    for (case, failure, expected) in [
        (Case::post(), refused(Transient), (Planned, 1, true)),
        (Case::post(), told_to_wait, (Planned, 0, false)),
        (Case::post(), refused(Auth), (Planned, 0, false)),
        (Case::post(), quota_spent, (Failed, 1, true)),
        (Case::post(), refused(NotFound), (Failed, 1, true)),
        (Case::post(), Failure::new(Permission, "perhaps"), (InDoubt, 1, true)),
        (Case::post(), Failure::new(RateLimit, "perhaps"), (InDoubt, 1, true)),
        (Case::in_doubt(), refused(Permission), (InDoubt, 2, true)),
        (Case::of(edit()).meets(unclear()), refused(Transient), (InDoubt, 2, true)),
        (Case::of(edit()).meets(unclear()), refused(Permission), (Failed, 2, true)),
        (Case::of(edit()).standing_in(), refused(Transient), (Planned, 1, true)),
        (Case::of(edit()).standing_in(), refused(Permission), (Planned, 0, false)),
        (Case::of(delete()).standing_in(), refused(Permission), (Failed, 1, true)),
        (Case::of(delete()), refused(NotFound), (Done, 1, false)),
    ] {
        let case = case.fails(failure.clone());
        assert_eq!(
            (case.state(), case.step().attempts, case.backs_off_from(ENDED)),
            expected,
            "{failure:?}"
        );
    }
    let unprepared = Case::post().with(|it, _| it.failed(0, refused(Auth), at(ENDED)));
    assert_eq!(unprepared.step().attempts, 0);
    assert_eq!(Case::in_doubt().meets(unclear()).step().setbacks, 2);

    let later = Case::in_doubt().begun().with(|it, _| it.failed(0, unclear(), at(ENDED + 1)));
    assert_eq!(later.looks(SETTLED, Ok(Reconciliation::NotSent)).0.due, at(SETTLED + 1));
}

#[test]
fn only_a_post_that_was_surely_refused_falls_back() {
    let worn = Case::post().with(|it, _| it.steps[0].generation = 4);
    for (case, failure, may) in [
        (Case::post(), refused(Permission), true),
        (Case::post(), refused(Conflict), true),
        (Case::post(), refused(Transient), false),
        (Case::post(), Failure::new(Permission, "perhaps"), false),
        (Case::in_doubt(), refused(Permission), false),
        (Case::of(edit()), refused(Permission), false),
        (worn, refused(Permission), false),
    ] {
        assert_eq!(case.begun().0.may_fall_back(0, &failure), may, "{failure:?}");
    }

    let instead = |action| {
        let mut progress = Case::of(action).with(|it, _| it.steps[0].resends = 1).0;
        progress.fall_back(0, vec![(5, PartKind::Text), (6, PartKind::Text)]);
        Vec::from_iter(progress.steps.into_iter().map(|it| (it.action, it.generation, it.resends)))
    };
    assert_eq!(instead(Action::Post(0)), [(Action::Post(5), 1, 1), (Action::Post(6), 1, 1)]);
    assert_eq!(instead(ANCHOR), [(Action::Anchor { placeholder: 5, part: 0 }, 1, 1)]);
}

#[test]
fn a_doubt_outlasts_a_hold_an_expiry_and_a_shutdown() {
    let postponed = |case: Case| case.0.postponed_to(0, at(HOUR));
    assert_eq!([Case::post(), Case::in_doubt()].map(postponed), [at(EXPIRES), at(HOUR)]);
    let abandoned = |case: Case| case.with(|it, _| it.abandon(None)).state();
    assert_eq!([Case::post(), Case::in_doubt()].map(abandoned), [Failed, Unknown]);
}

#[test]
fn only_a_placeholder_that_is_cut_off_again_backs_off() {
    let waits = |action, earlier| {
        let case = Case::of(action).with(|it, _| it.steps[0].attempts = earlier).begun();
        case.with(|it, _| it.interrupted(|_| false, at(ENDED))).0.due > at(ENDED)
    };
    assert_eq!([waits(ANCHOR, 0), waits(ANCHOR, 1), waits(edit(), 1)], [false, true, false]);
}

#[test]
fn a_posted_placeholder_becomes_the_edit_that_fills_it() {
    let posted = Case::of(ANCHOR).begun().with(|it, _| it.succeeded(0, PartReceipt::with_id("7")));
    assert_eq!((&posted.step().action, posted.state()), (&edit(), Planned));
}
