//! The three policies, and a store that fails.

use chatpost::store::StoreErrorKind;
use chatpost::{Chatpost, DurabilityPolicy, Error, FailureKind, MessageState, SendOutcome};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, eventually, to};
use tokio::time::sleep;

use crate::{ids, secs, states};

#[tokio::test(start_paused = true)]
async fn when_the_store_refuses_required_fails_and_best_effort_goes_out_unrecorded() {
    for kind in [StoreErrorKind::Locked, StoreErrorKind::Full] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        let best_effort =
            |text| to("a").plain(text).key(text).durability(DurabilityPolicy::BestEffort);
        let recorded = post.send(best_effort("stored")).await.unwrap();
        assert!(recorded.is_recorded());
        rig.refuse_writes(Some(kind));

        let required = post.send(to("a").plain("required")).await;
        assert!(matches!(required, Err(Error::Store(error)) if error.kind == kind));
        let direct = post.send(best_effort("direct")).await.unwrap();
        assert!(!direct.into_result().unwrap().recorded);
        assert_eq!(post.send(best_effort("stored")).await.unwrap(), recorded);
        assert_eq!(platform.visible("a"), ["stored", "direct"]);
    }
}

#[tokio::test(start_paused = true)]
async fn best_effort_does_not_send_directly_what_may_have_been_stored() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().searchable()).await;
    rig.lose_next_commit_reply();
    assert!(post.send(to("a").plain("x").durability(DurabilityPolicy::BestEffort)).await.is_err());
    post.drain().await.unwrap();
    assert_eq!(platform.visible("a"), ["x"]);
}

#[tokio::test(start_paused = true)]
async fn disabled_needs_no_store_and_still_retries_in_order() {
    let platform = Scripted::new();
    let builder =
        Chatpost::builder().clock(chatpost_testkit::clock()).durability(DurabilityPolicy::Disabled);
    let post = builder.account(ACCOUNT, platform.adapter()).start().await.unwrap();
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::Refused(FailureKind::Transient)));
    assert_eq!(post.enqueue(to("a").plain("first")).await.unwrap().id(), None);
    assert_eq!(ids(&post.send(to("a").plain("second")).await.unwrap()), ["2"]);

    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::Refused(FailureKind::Auth)));
    let refused = post.send(to("a").plain("x")).await.unwrap();
    assert!(matches!(refused, SendOutcome::Failed { recorded: false, .. }), "{refused}");
    let required = post.send(to("a").plain("x").durability(DurabilityPolicy::Required)).await;
    assert_eq!(required.unwrap_err().to_string(), "no store is configured");
}

#[tokio::test(start_paused = true)]
async fn a_receipt_is_held_until_the_store_takes_it() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().limit(5)).await;
    platform.faults.on(Op::Send).inject(Fault::Slow(secs(1)));
    let delivery = post.enqueue(to("a").plain("one two")).await.unwrap();
    rig.refuse_writes(Some(StoreErrorKind::Full));
    sleep(secs(60)).await;
    assert_eq!(platform.visible("a"), ["one"], "no mark, no request");

    rig.refuse_writes(None);
    assert_eq!(ids(&delivery.outcome().await), ["1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_commit_whose_reply_is_lost_neither_loses_nor_repeats_a_part() {
    for part in 1..=2 {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter().limit(5)).await;
        platform.faults.on(Op::Send).always().inject(Fault::Slow(secs(1)));
        let delivery = post.enqueue(to("a").plain("one two")).await.unwrap();
        eventually(|| platform.faults.count(Op::Send) == part).await;
        rig.lose_next_commit_reply();

        assert_eq!(ids(&delivery.outcome().await), ["1", "2"]);
        assert_eq!(
            (platform.faults.count(Op::Send), states(&post).await),
            (2, vec![MessageState::Sent])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_waits_a_little_for_the_store_and_then_reports_the_receipt_as_unrecorded() {
    for (outage, recorded) in [(2, true), (60, false)] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        platform.faults.on(Op::Send).inject(Fault::Slow(secs(1)));
        let delivery = post.enqueue(to("a").plain("x")).await.unwrap();
        rig.refuse_writes(Some(StoreErrorKind::Locked));
        let recovery = async {
            sleep(secs(outage)).await;
            rig.refuse_writes(None);
        };
        tokio::join!(post.shutdown(), recovery);
        assert_eq!(delivery.outcome().await.into_result().unwrap().recorded, recorded);
    }
}

#[tokio::test(start_paused = true)]
async fn a_drain_waits_for_direct_sends_too() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(60))));
    post.enqueue(to("a").plain("direct").durability(DurabilityPolicy::Disabled)).await.unwrap();
    post.drain().await.unwrap();
    post.shutdown().await;
    assert_eq!(platform.visible("a"), ["direct"]);
}
