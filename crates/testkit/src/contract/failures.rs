//! Proofs about what an adapter says and does when things go wrong.

use chatpost::adapter::{Certainty, Posted, Reconciliation, RetryAfter};
use chatpost::store::Store;
use chatpost::{AccountOptions, Capability, Conversation, FailureKind, MessageState, SendOutcome};
use tokio::time::{Instant, sleep};

use super::bench::{sent, until};
use super::{Bench, Proved, ensure};
use crate::{ACCOUNT, Fault, Logs, Mishap, Op, Rig, secs};

/// From the caller's side, none of these says whether the message was posted.
const UNCLEAR: [Fault; 8] = [
    Fault::Before(Mishap::Reset),
    Fault::Before(Mishap::ServerError),
    Fault::Before(Mishap::Garbage),
    Fault::After(Mishap::Reset),
    Fault::After(Mishap::ServerError),
    Fault::After(Mishap::Garbage),
    Fault::After(Mishap::Hang),
    Fault::AcceptLate(secs(5)),
];
const RATE_LIMIT: Fault = Fault::Before(Mishap::RateLimit(secs(7)));

pub(super) async fn one_attempt_per_send(bench: Bench) -> Proved {
    let faults = [Fault::Before(Mishap::Reset), Fault::Before(Mishap::ServerError), RATE_LIMIT];
    for fault in bench.possible(faults) {
        let (before, started) = (bench.subject.faults().count(Op::Send), Instant::now());
        let result = bench.send_under(fault, "x").await?;
        let (requests, took) = (bench.subject.faults().count(Op::Send) - before, started.elapsed());
        ensure!(
            requests == 1,
            "under {fault:?} one send made {requests} requests, and gave {result:?}"
        );
        ensure!(took < secs(5), "under {fault:?} one send took {took:?}, so something sleeps");
    }
    Ok(())
}

pub(super) async fn honest_certainty(bench: Bench) -> Proved {
    let part = bench.part("x").await?;
    bench.subject.set_reachable(false);
    sleep(secs(1)).await;
    let result = bench.adapter.send(bench.request(&part)).await;
    let never_left = result.as_ref().is_err_and(|it| it.certainty == Certainty::NotPosted);
    ensure!(never_left, "with no connection the send gave {result:?}");
    bench.subject.set_reachable(true);

    for (number, fault) in bench.possible(UNCLEAR).into_iter().enumerate() {
        let text = format!("number {number}");
        let honest = match bench.send_under(fault, &text).await? {
            Ok(Posted::Confirmed(_)) if bench.copies_of(&text) == 0 => Err("sent".to_owned()),
            Err(failure) if failure.certainty == Certainty::NotPosted => {
                Err(format!("not posted ({failure})"))
            }
            _ => Ok(()),
        };
        honest.map_err(|claim| format!("under {fault:?} the send claimed: {claim}"))?;
    }
    Ok(())
}

pub(super) async fn error_table(bench: Bench) -> Proved {
    use FailureKind::*;
    let refusals = [Permission, NotFound, InvalidPayload, Auth]
        .map(|kind| Fault::Before(Mishap::Refused(kind)));
    for fault in bench.possible([RATE_LIMIT].into_iter().chain(refusals)) {
        let result = bench.send_under(fault, "x").await?;
        let right = result.as_ref().is_err_and(|failure| {
            let waits = matches!(failure.retry_after, Some(RetryAfter::Wait { delay, .. }) if delay >= secs(7));
            failure.certainty == Certainty::NotPosted
                && match fault {
                    Fault::Before(Mishap::Refused(kind)) => failure.kind == kind,
                    _ => failure.kind == RateLimit && (waits || !bench.facts.states_its_wait),
                }
        });
        ensure!(right, "under {fault:?} the send gave {result:?}");
    }
    Ok(())
}

pub(super) async fn no_secret_leaks(bench: Bench) -> Proved {
    let logs = Logs::capture();
    let mut seen = format!("{:?} {}", bench.profile, bench.subject.describe_adapter());
    for fault in bench.possible(
        UNCLEAR[..3].iter().copied().chain([Fault::Before(Mishap::Refused(FailureKind::Auth))]),
    ) {
        seen += &format!("{:?}", bench.send_under(fault, "x").await?);
    }
    let post = match bench.receives() {
        true => {
            let bot = bench.start_bot(AccountOptions::default(), secs(0)).await?;
            bench.subject.say(&bench.chat, "hi");
            until(|| bench.copies_of("re: hi") == 1, || "a question went unanswered".into())
                .await?;
            bot.post
        }
        false => bench.start().await?,
    };
    bench.subject.set_reachable(false);
    sleep(secs(1)).await;
    seen += &format!("{:?}", post.send(bench.message().plain("x").wait_at_most(secs(5))).await);
    seen += &format!("{:?}", post.health());
    for (place, text) in [
        ("an error or a Debug", seen),
        ("the log", logs.text()),
        ("the store", bench.rig.stored_text()),
    ] {
        ensure!(
            !bench.profile.secrets.iter().any(|secret| text.contains(secret.expose())),
            "a secret is in {place}"
        );
    }
    Ok(())
}

/// Where the platform deduplicates or has a reliable look-up, never twice is exactly once.
pub(super) async fn never_twice_under_faults(bench: Bench) -> Proved {
    let settles_absence = bench.can(Capability::IdempotentSend)
        || bench.can(Capability::ReconcileUnknownSend) && bench.profile.settle_delay.is_some();
    let (mut post, mut expected) = (bench.start().await?, Vec::new());
    let faults = bench.possible(UNCLEAR.into_iter().chain([RATE_LIMIT]));
    let kills =
        [Fault::Before(Mishap::Hang), Fault::After(Mishap::Hang)].map(|fault| (fault, true));
    for (fault, kill) in faults.into_iter().map(|fault| (fault, false)).chain(kills) {
        // The same words twice, so that a look-up by content cannot take one for the other.
        let text = format!("number {}", expected.len());
        sent(&post, bench.message().plain(&text)).await?;
        let before = bench.subject.faults().count(Op::Send);
        bench.subject.faults().on(Op::Send).inject(fault);
        let id = post.enqueue(bench.message().plain(&text)).await?.id();
        if kill {
            until(|| bench.subject.faults().count(Op::Send) > before, || "nothing was sent".into())
                .await?;
            bench.rig.kill(post).await;
            post = bench.start().await?;
        }
        let delivery = post.delivery(id.ok_or("it was not stored")?).await?;
        let outcome = delivery.outcome_within(secs(900)).await;
        sleep(secs(6)).await;

        let copies = bench.copies_of(&text) - 1;
        let findable = copies == 1 && bench.can(Capability::ReconcileUnknownSend);
        let right = match outcome {
            SendOutcome::Sent(_) => copies == 1,
            SendOutcome::UnknownAfterSend { .. } => copies <= 1 && !settles_absence && !findable,
            _ => false,
        };
        ensure!(
            right,
            "under {fault:?} (killed: {kill}) it showed {copies} times, and ended as {outcome}"
        );
        expected.extend(std::iter::repeat_n(text, copies + 1));
    }
    ensure!(
        bench.texts(&bench.chat) == expected,
        "the order became {:?}",
        bench.texts(&bench.chat)
    );
    Ok(())
}

pub(super) async fn idempotent_send(bench: Bench) -> Proved {
    let part = bench.part("x").await?;
    let window = bench.adapter.replay_window(&part).ok_or("a plain text has no replay window")?;
    let first = bench.adapter.send(bench.request(&part)).await;
    // A longer window is tried only this far.
    sleep(window.min(secs(300)).saturating_sub(secs(1))).await;
    let again = bench.subject.adapter().send(bench.request(&part)).await;
    let copies = bench.copies_of("x");
    ensure!(
        copies == 1 && first.is_ok() && first == again,
        "{copies} copies, from {first:?} and {again:?}"
    );

    let other = bench.adapter.send(bench.request(&bench.part("x").await?)).await;
    ensure!(bench.copies_of("x") == 2, "another part with the same words was swallowed: {other:?}");
    Ok(())
}

pub(super) async fn reconcile_unknown_send(bench: Bench) -> Proved {
    let (posted, absent) = (bench.part("posted").await?, bench.part("absent").await?);
    bench.subject.say(&bench.chat, "absent");
    sleep(secs(1)).await;
    let since = bench.rig.clock().now();
    bench.adapter.send(bench.request(&posted)).await?;
    sleep(secs(20)).await;

    let look = async |part| bench.subject.adapter().reconcile(bench.request(part), since).await;
    let (found, id) = (look(&posted).await, bench.last(&bench.chat)?.id);
    ensure!(
        matches!(&found, Ok(Reconciliation::Sent(it)) if it.id == id),
        "{id:?} was posted, but it gave {found:?}"
    );
    let missing = look(&absent).await;
    ensure!(
        matches!(missing, Ok(Reconciliation::NotSent | Reconciliation::Unresolved)),
        "an absent part gave {missing:?}"
    );
    for mishap in [Mishap::Reset, Mishap::Garbage, Mishap::Refused(FailureKind::Permission)] {
        bench.subject.faults().on(Op::LookUp).always().inject(Fault::Before(mishap));
        let blind = look(&posted).await;
        ensure!(
            blind != Ok(Reconciliation::NotSent),
            "a look-up that met {mishap:?} answered not sent"
        );
        bench.subject.faults().clear();
    }
    Ok(())
}

pub(super) async fn side_effects_after_recovery(bench: Bench) -> Proved {
    let at = bench.subject.thread().unwrap_or_else(|| bench.chat.clone());
    let recovered = state_written_by_a_send(&bench, &at, true).await?;
    let live = state_written_by_a_send(&Bench { rig: Rig::new(), ..bench }, &at, false).await?;
    ensure!(
        live != [0, 0] && recovered == live,
        "a live send left {live:?} values and joined threads, and a recovered one {recovered:?}"
    );
    Ok(())
}

async fn state_written_by_a_send(
    bench: &Bench,
    at: &Conversation,
    killed: bool,
) -> Proved<[usize; 2]> {
    let mut post = bench.start().await?;
    if killed {
        bench.subject.faults().on(Op::Send).inject(Fault::After(Mishap::Hang));
    }
    post.enqueue(bench.to(at).plain(format!("killed: {killed}"))).await?;
    if killed {
        until(|| !bench.texts(at).is_empty(), || "nothing was posted".into()).await?;
        bench.rig.kill(post).await;
        post = bench.start().await?;
    }
    post.drain().await?;
    let message = post.messages(None, None, 1).await?.remove(0);
    ensure!(
        message.state == MessageState::Sent,
        "the send (killed: {killed}) ended as {}",
        message.outcome
    );
    let count = async |prefix| {
        let values =
            bench.rig.store().values(&ACCOUNT.into(), prefix, bench.rig.clock().now()).await;
        values.map(|values| values.len())
    };
    Ok([count("channel/").await?, count("joined/").await?])
}
