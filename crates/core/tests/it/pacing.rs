//! Budgets, priorities and the waits that a platform asks for.

use std::time::Duration;

use chatpost::{AccountOptions, Clock, LimitScope, MessageState, Relation};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, clock, eventually, to};
use tokio::time::{Instant, sleep};

use crate::{secs, states};

const SLOT: Duration = Duration::from_millis(100);

#[tokio::test(start_paused = true)]
async fn a_broadcast_uses_the_whole_budget_and_a_reply_waits_for_one_slot() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().budget(LimitScope::Account, 1, SLOT)).await;
    let started = Instant::now();
    post.enqueue_all((0..100).map(|n| to(&n.to_string()).plain("x").relation(Relation::Broadcast)))
        .await;
    sleep(secs(2)).await;

    let asked = Instant::now();
    post.send(to("asker").plain("x").relation(Relation::Reply))
        .await
        .unwrap()
        .into_result()
        .unwrap();
    assert!(asked.elapsed() <= SLOT, "{:?}", asked.elapsed());
    post.drain().await.unwrap();

    let calls = platform.faults.calls();
    assert!(calls.windows(2).all(|pair| pair[1].at - pair[0].at >= SLOT));
    assert!(calls[100].at - started <= SLOT * 101);
}

#[tokio::test(start_paused = true)]
async fn the_threads_of_a_chat_take_turns_at_its_budget_and_other_chats_go_on() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().budget(LimitScope::Chat, 1, secs(1))).await;
    let thread = |name: &'static str| (0..3).map(move |_| to("a").thread(name).plain(name));
    post.enqueue_all(thread("x").chain(thread("y"))).await;
    post.send(to("b").plain("z").wait_at_most(SLOT)).await.unwrap().into_result().unwrap();
    post.drain().await.unwrap();
    let order = platform.visible("a").concat();
    assert!(order == "xyxyxy" || order == "yxyxyx", "{order}");
}

#[tokio::test(start_paused = true)]
async fn a_message_that_only_waited_for_its_turn_is_never_unknown() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let paced = platform.adapter().budget(LimitScope::Account, 1, secs(1));
    let post = rig.start(paced.clone()).await;
    for chat in ["a", "b", "c"] {
        post.enqueue(to(chat).plain("x")).await.unwrap();
    }
    sleep(SLOT).await;
    rig.kill(post).await;

    let post = rig.start(paced).await;
    post.drain().await.unwrap();
    assert_eq!(states(&post).await, [MessageState::Sent; 3]);
}

#[tokio::test(start_paused = true)]
async fn without_pacing_budgets_are_ignored_but_a_wait_is_still_kept() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let strict = platform.adapter().budget(LimitScope::Account, 1, secs(1000));
    let post = rig.start_with(strict, AccountOptions::default().pacing(false)).await;
    platform.faults.on(Op::Send).after(1).inject(Fault::Before(Mishap::RateLimit(secs(20))));
    let started = Instant::now();
    post.enqueue_all([to("a").plain("1"), to("a").plain("2")]).await;
    eventually(|| platform.visible("a").len() == 2).await;
    assert_eq!(started.elapsed().as_secs(), 20);
}

#[tokio::test(start_paused = true)]
async fn a_message_expires_on_time_during_a_long_wait() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(9000))));
    let outcome = post.send(to("a").plain("x").expires_in(secs(10))).await.unwrap();
    assert_eq!(
        outcome.to_string(),
        "failed (cancelled: the message expired, after rate_limit: slow down)"
    );
}

#[tokio::test(start_paused = true)]
async fn a_broadcast_does_not_spend_a_long_periods_budget_at_once() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().budget(LimitScope::Account, 600, secs(60))).await;
    post.broadcast(to("1").plain("x"), (0..700).map(|n| to(&n.to_string()).target().clone())).await;
    sleep(secs(2)).await;
    assert!((20..=21).contains(&platform.faults.calls().len()));
    let reply = to("asker").plain("x").relation(Relation::Reply).wait_at_most(SLOT);
    post.send(reply).await.unwrap().into_result().unwrap();
}

#[tokio::test(start_paused = true)]
async fn replies_among_a_broadcast_each_wait_one_slot_at_most_and_waste_none() {
    let (rig, platform, slot) = (Rig::new(), Scripted::new(), secs(5));
    let post = rig.start(platform.adapter().budget(LimitScope::Account, 10, 10 * slot)).await;
    post.broadcast(to("1").plain("x"), (0..200).map(|n| to(&n.to_string()).target().clone())).await;
    let (started, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    for asker in 0..40 {
        sleep(slot.mul_f64(1.0 + 2.0 * random.f64())).await;
        let asked = Instant::now();
        let reply = to(&format!("asker{asker}")).plain("x").relation(Relation::Reply);
        post.send(reply).await.unwrap().into_result().unwrap();
        assert!(asked.elapsed() <= slot, "reply {asker} took {:?}", asked.elapsed());
    }
    let slots = started.elapsed().as_secs() / slot.as_secs();
    assert!(platform.faults.count(Op::Send) as u64 >= slots);
}

#[tokio::test(start_paused = true)]
async fn a_wait_of_decades_is_cut_to_a_day() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let (post, day) = (rig.start(platform.adapter()).await, secs(24 * 3600));
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(1_800_000_000))));
    post.enqueue(to("a").plain("late").expires_in(day * 2)).await.unwrap();
    sleep(secs(1)).await;
    post.shutdown().await;

    let clock = Clock::virtual_from(clock().now() + day);
    let post = rig.builder().clock(clock).account(ACCOUNT, platform.adapter()).start().await;
    sleep(secs(10)).await;
    assert_eq!(states(&post.unwrap()).await, [MessageState::Sent]);
    assert_eq!(platform.faults.count(Op::Send), 2);
}
