//! An operator's verbs, and what is kept for how long.

use std::time::Duration;

use chatpost::{
    Allow, Delivers, Error, Event, EventId, EventState, FailureKind, MessageId, MessageState,
    Resolution, Sender, Turn,
};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, to};
use tokio::time::{Instant, sleep};

use crate::{secs, states};

const REFUSED: Fault = Fault::Before(Mishap::Refused(FailureKind::Permission));
const DAY: u64 = 86_400;

#[tokio::test(start_paused = true)]
async fn a_retry_skips_the_parts_that_were_sent() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().limit(5)).await;
    platform.faults.on(Op::Send).after(1).inject(REFUSED);
    let id = post.enqueue(to("a").plain("one two three")).await.unwrap().id().unwrap();
    post.drain().await.unwrap();
    post.retry(id).await.unwrap();
    post.drain().await.unwrap();

    assert_eq!(platform.visible("a"), ["one", "two", "three"]);
    assert!(matches!(
        post.retry(id).await,
        Err(Error::WrongState { state: MessageState::Sent, .. })
    ));
    assert_eq!(post.retry(MessageId(99)).await, Err(Error::NoSuchMessage(MessageId(99))));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_message_has_to_be_resolved() {
    for (fault, resolution) in [
        (Fault::After(Mishap::Reset), Resolution::Sent),
        (Fault::Before(Mishap::Reset), Resolution::NotSent),
    ] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        platform.faults.on(Op::Send).inject(fault);
        let id = post.enqueue(to("a").plain("x")).await.unwrap().id().unwrap();
        post.drain().await.unwrap();
        assert!(post.retry(id).await.unwrap_err().to_string().ends_with("then resolve it"));

        post.resolve(id, resolution).await.unwrap();
        post.drain().await.unwrap();
        assert_eq!(
            (platform.visible("a").len(), states(&post).await),
            (1, vec![MessageState::Sent])
        );
        assert_eq!(post.message_depths().await.unwrap(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_survives_a_purge() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    let message = || to("a").plain("x").key("k");
    let delivery = post.enqueue(message()).await.unwrap();
    let first = delivery.outcome().await;
    post.purge(delivery.id().unwrap()).await.unwrap();

    assert_eq!(states(&post).await, []);
    assert_eq!((post.send(message()).await.unwrap(), platform.visible("a").len()), (first, 1));
}

#[tokio::test(start_paused = true)]
async fn finished_messages_are_pruned_then_their_keys_and_unresolved_ones_never() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let message = || to("a").plain("x").key("k");
    let post = rig.start(platform.adapter()).await;
    platform.faults.on(Op::Send).inject(REFUSED);
    post.enqueue_all([to("a").plain("failed"), message()]).await;
    post.drain().await.unwrap();
    rig.kill(post).await;

    use MessageState::{Failed, Sent};
    for (days, listed, posts) in
        [(6, vec![Failed, Sent], 1), (2, vec![Failed], 1), (7, vec![Failed], 2)]
    {
        rig.downtime(secs(days * DAY));
        let post = rig.start(platform.adapter()).await;
        sleep(secs(60)).await;
        assert_eq!(states(&post).await, listed);
        post.send(message()).await.unwrap().into_result().unwrap();
        assert_eq!(platform.visible("a").len(), posts);
        rig.kill(post).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_bot_writes_nothing() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let store = rig.store();
    let post = rig
        .builder()
        .store(store.clone())
        .account(ACCOUNT, platform.adapter())
        .start()
        .await
        .unwrap();
    rig.serve(&post, Allow::anyone(), crate::echo);
    platform.say("a", "ann", "hi");
    sleep(secs(1)).await;
    assert_eq!(platform.visible("a"), ["re: hi"]);

    let before = store.commits();
    sleep(secs(3600)).await;
    assert_eq!(store.commits(), before);
}

#[tokio::test(start_paused = true)]
async fn a_retried_event_waits_for_the_turn_that_another_worker_is_running() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let busy = rig.start(platform.adapter()).await;
    rig.serve(&busy, Allow::senders(["ann"]), async |turn: Turn| {
        sleep(secs(60)).await;
        crate::echo(turn).await
    });
    platform.say("a", "bob", "dropped");
    platform.say("a", "ann", "slow");
    sleep(secs(1)).await;

    let idle = rig.start(platform.adapter()).await;
    rig.serve(&idle, Allow::anyone(), crate::echo);
    idle.retry_event(EventId(1)).await.unwrap();
    sleep(secs(30)).await;
    assert_eq!(idle.event(EventId(1)).await.unwrap().state, EventState::Pending);
    // Its turn may end, and it takes no other.
    let stop = tokio::spawn(async move {
        sleep(secs(28)).await;
        busy.shutdown().await;
    });
    sleep(secs(60)).await;
    stop.await.unwrap();
    assert_eq!(platform.visible("a"), ["re: slow", "re: dropped"]);
}

#[tokio::test(start_paused = true)]
async fn an_event_from_an_oversized_chat_id_is_one_dead_letter_and_holds_nothing_up() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    rig.serve(&post, Allow::anyone(), crate::echo);
    let oversized = Event::new("x".repeat(10_000), "m".repeat(10_000), Sender::new("ann"), "hi");
    platform.deliver(&oversized);
    platform.deliver(&oversized);
    platform.say("a", "ann", "next");
    sleep(secs(1)).await;

    let dead = post.events(Some(EventState::DeadLetter), None, 10).await.unwrap();
    assert_eq!((dead.len(), platform.acks().len()), (1, 3));
    assert!(dead[0].error.as_ref().unwrap().contains("cannot be answered"));
    assert_eq!(platform.visible("a"), ["re: next"]);
}

/// On the real clock, which is the one that carries announcements between processes.
#[tokio::test]
async fn a_guest_is_told_of_its_outcome_and_does_not_wait_for_its_next_look() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let _owner = rig.start(platform.adapter()).await;
    let guest = rig.builder().delivers(Delivers::Nothing).account(ACCOUNT, platform.adapter());
    let guest = guest.start().await.unwrap();
    // It looks after 1.26 seconds, and then not for another second.
    platform.faults.on(Op::Send).inject(Fault::Slow(Duration::from_millis(1400)));
    let asked = Instant::now();
    guest.send(to("a").plain("x")).await.unwrap().into_result().unwrap();
    assert!(asked.elapsed() < Duration::from_millis(2260), "{:?}", asked.elapsed());
}

#[tokio::test]
async fn a_deep_backlog_is_counted_and_listed_like_a_shallow_one() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let builder = rig.builder().delivers(Delivers::Nothing);
    let post = builder.account(ACCOUNT, platform.adapter()).start().await.unwrap();
    post.enqueue(to("a").plain("gone")).await.unwrap().cancel().await.unwrap();
    for (more, queued) in [(3, 3), (10_000, 10_003)] {
        post.enqueue_all((0..more).map(|n| to(&(9 - n % 10).to_string()).plain(n.to_string())))
            .await;
        let depths = &post.status().await.unwrap()[0].outbox;
        assert_eq!(
            Vec::from_iter(depths.iter().map(|it| (it.state, it.count))),
            [(MessageState::Queued, queued)]
        );
        let listed = post.messages(Some(MessageState::Queued), None, 3).await.unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|it| it.text())), ["0", "1", "2"]);
    }
}
