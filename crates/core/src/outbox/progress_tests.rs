//! What a message's steps add up to, and what an operator's verbs do to them.

use super::progress::{Action, End, Progress, Step, StepState};
use super::{Resolution, StepStatus, Verb};
use crate::data::MessageState::{self, *};
use crate::data::{
    Digest, Failure, FailureKind, PartKind, PartReceipt, SendOutcome, Suppression, Timestamp,
};
use crate::store::Standing::{Done, Open, Unresolved};

const RAN: Option<End> = Some(End::Ran);
const WITHDRAWN: Option<End> = Some(End::Cancelled);

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

/// A letter for each post: planned, in flight, done, failed, unknown, or failed on a resend.
/// `x` is a delete that is done.
fn message(steps: &str, end: Option<End>) -> Progress {
    let mut progress = Progress { end, due: at(5), ..Progress::default() };
    for (index, letter) in steps.chars().enumerate() {
        let mut step = Step::new(Action::Post(index), PartKind::Text);
        let failure = Some(Failure::new(FailureKind::Transient, letter.to_string()));
        match letter {
            'd' | 'x' => step.state = StepState::Done(PartReceipt::with_id(index.to_string())),
            'f' | 'r' => (step.state, step.failure) = (StepState::Failed, failure),
            'u' => (step.state, step.failure) = (StepState::Unknown, failure),
            _ => {}
        }
        step.resends = u8::from(letter == 'r');
        if letter == 'x' {
            step.action = Action::Delete(PartReceipt::default());
        }
        progress.steps.push(step);
        if letter == 'i' {
            progress.begin(index, Digest::default(), 1, at(3));
        }
    }
    progress
}

#[test]
fn doubt_goes_before_failure_and_only_what_ended_well_is_pruned() {
    let (expired, suppressed) = (Some(End::Expired), Some(End::Suppressed(Suppression::Hook)));
    for (steps, end, state, standing) in [
        ("dp", None, Queued, Open),
        ("di", None, Sending, Open),
        ("dd", RAN, Sent, Done),
        ("", suppressed, Suppressed, Done),
        ("fp", RAN, Failed, Unresolved),
        ("xf", RAN, Failed, Unresolved),
        ("df", RAN, PartialFailed, Unresolved),
        ("dp", expired, PartialFailed, Unresolved),
        ("dp", WITHDRAWN, PartialFailed, Done),
        ("p", expired, Expired, Unresolved),
        ("p", WITHDRAWN, Cancelled, Done),
        ("uf", RAN, UnknownAfterSend, Unresolved),
        ("r", RAN, UnknownAfterSend, Unresolved),
        ("up", WITHDRAWN, UnknownAfterSend, Unresolved),
    ] {
        let (progress, time) = (message(steps, end), if standing == Open { 5 } else { 9 });
        let status = progress.status(at(9));
        assert_eq!((progress.state(), status.standing, status.at), (state, standing, at(time)));
        let due = if standing == Open { at(5) } else { at(0) };
        assert_eq!(Progress::of(&status).unwrap(), Progress { due, ..progress });
    }
    let sent = message("d", RAN);
    let fault = Some(Failure::new(FailureKind::Unknown, "a hook failed"));
    assert_eq!(Progress { fault, ..sent.clone() }.state(), PartialFailed);
    assert_eq!(Progress { chores: sent.steps.clone(), ..sent }.status(at(9)).standing, Open);
}

#[test]
fn an_outcome_names_the_parts_that_are_there_and_those_that_are_not() {
    let outcome = |steps, end| message(steps, end).outcome(true);
    let SendOutcome::UnknownAfterSend { receipt, unknown, failure } = outcome("dfxur", RAN) else {
        panic!("a doubt is reported first");
    };
    assert_eq!((receipt.parts.len(), receipt.possible_duplicate), (1, true));
    assert_eq!((unknown, &*failure.detail), (vec![2, 3], "u"));

    let SendOutcome::PartialFailed { receipt, missing, failure } = outcome("dfp", RAN) else {
        panic!("a part is there");
    };
    assert_eq!((receipt.possible_duplicate, missing, &*failure.detail), (false, vec![1, 2], "f"));

    assert!(matches!(outcome("d", RAN), SendOutcome::Sent(_)));
    assert_eq!(outcome("p", None), SendOutcome::Queued { cause: None, recorded: true });
    let hook = Suppression::Hook;
    assert_eq!(outcome("", Some(End::Suppressed(hook))), SendOutcome::Suppressed(hook));
    for (steps, end, detail) in [
        ("f", End::Cancelled, "the message was withdrawn"),
        ("p", End::Expired, "the message expired"),
        ("f", End::Expired, "the message expired, after transient: f"),
    ] {
        assert_eq!(outcome(steps, Some(end)).failure().unwrap().detail, detail);
    }
}

#[test]
fn a_question_can_have_been_seen_only_once_all_of_it_has_gone_out() {
    for (steps, from) in [("dui", Some(at(3))), ("ip", None), ("if", None)] {
        assert_eq!(Progress::visible_from(&message(steps, None).status(at(9))).unwrap(), from);
    }
}

#[test]
fn each_verb_applies_only_in_its_own_states() {
    let (sent, not_sent) = (Verb::Resolve(Resolution::Sent), Verb::Resolve(Resolution::NotSent));
    let cases: [(_, _, _, Option<MessageState>); 14] = [
        (Verb::Cancel, "p", None, Some(Cancelled)),
        (Verb::Cancel, "dp", None, Some(Queued)),
        (Verb::Cancel, "i", None, Some(Sending)),
        (Verb::Cancel, "d", RAN, None),
        (Verb::Retry, "df", RAN, Some(Queued)),
        (Verb::Retry, "p", WITHDRAWN, Some(Queued)),
        (Verb::Retry, "u", RAN, None),
        (Verb::Retry, "d", RAN, None),
        (sent, "ud", WITHDRAWN, Some(Sent)),
        (sent, "r", RAN, Some(Sent)),
        (sent, "up", WITHDRAWN, Some(PartialFailed)),
        (not_sent, "ud", RAN, Some(Queued)),
        (not_sent, "f", RAN, None),
        (Verb::Purge, "p", None, None),
    ];
    for (verb, steps, end, after) in cases {
        let mut progress = message(steps, end);
        let applied = progress.apply(verb, false, at(9));
        assert_eq!(applied.ok().map(|()| progress.state()), after, "{verb:?} {steps}");
    }
}

#[test]
fn a_withdrawn_message_stays_so_when_its_doubt_is_resolved() {
    let mut progress = message("up", WITHDRAWN);
    progress.apply(Verb::Resolve(Resolution::Sent), false, at(9)).unwrap();
    assert_eq!(progress.end, WITHDRAWN);
}

#[test]
fn a_retry_keeps_what_was_posted_unless_it_is_a_revision() {
    let retried = |revises| {
        let mut progress = Progress { cancel: true, ..message("dfx", RAN) };
        progress.apply(Verb::Retry, revises, at(9)).unwrap();
        assert_eq!((progress.cancel, progress.expires), (false, at(9)));
        assert_eq!(progress.awaits_original, revises);
        Vec::from_iter(progress.steps.iter().map(|step| StepStatus::of(&step.state)))
    };
    use StepStatus::{Done, Planned};
    assert_eq!(retried(false), [Done, Planned, Done]);
    assert_eq!(retried(true), [Planned, Planned]);
}
