//! Intake, gates and sources.

use chatpost::adapter::WebhookRequest;
use chatpost::store::StoreErrorKind;
use chatpost::{
    AccountOptions, Allow, DropReason, Error, Event, EventState, FailureKind, Origin,
    ReceiveHealth, Sender,
};
use chatpost_testkit::{ACCOUNT, Fault, Logs, Mishap, Op, Rig, Scripted, eventually};
use tokio::time::sleep;

use crate::{echo, secs};

fn event(chat: &str, id: &str, text: &str) -> Event {
    Event::new(chat, id, Sender::new("ann"), text)
}

pub(crate) fn webhook_request(token: &str, text: &str) -> WebhookRequest {
    let body = serde_json::to_vec(&event("a", text, text)).unwrap().into();
    let headers =
        [("authorization".parse().unwrap(), token.parse().unwrap())].into_iter().collect();
    WebhookRequest::new(headers, body)
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_starts_no_second_turn_but_the_same_id_elsewhere_does() {
    let (rig, platform, other) = (Rig::new(), Scripted::new(), Scripted::new());
    for round in ["first", "after a restart"] {
        let builder =
            rig.builder().account(ACCOUNT, platform.adapter()).account("other", other.adapter());
        let post = builder.start().await.unwrap();
        rig.serve(&post, Allow::anyone(), echo);
        for (platform, chat) in
            [(&platform, "a"), (&platform, "a"), (&platform, "b"), (&other, "a")]
        {
            platform.deliver(&event(chat, "1", round));
        }
        sleep(secs(5)).await;
        rig.kill(post).await;
    }
    for visible in [platform.visible("a"), platform.visible("b"), other.visible("a")] {
        assert_eq!(visible, ["re: first"]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_gate_drops_and_counts() {
    let (rig, platform, logs) = (Rig::new(), Scripted::new(), Logs::capture());
    let post = rig.start(platform.adapter()).await;
    rig.serve(&post, Allow::senders(["ann"]).on("other", ["eve"]), echo);
    let changes: [fn(&mut Event); 6] = [
        |event| event.sender.is_self = true,
        |event| event.origin = Some(Origin::Notice),
        |event| event.sender.is_bot = true,
        |event| event.sender.id = "eve".into(),
        |event| event.overheard = true,
        |event| event.text = "welcome".into(),
    ];
    for (id, change) in changes.into_iter().enumerate() {
        let mut event = event("a", &id.to_string(), "unwelcome");
        change(&mut event);
        platform.deliver(&event);
    }
    eventually(|| platform.visible("a") == ["re: welcome"]).await;

    use DropReason::*;
    let expected = [OwnEcho, Notice, Bot, NotAllowed, Overheard].map(|reason| (reason, 1));
    assert_eq!(post.health()[0].dropped, expected.into());
    assert!(logs.text().contains(r#"sender "eve" is not on the allow-list"#));
    let kept = post.events(None, None, 10).await.unwrap();
    let senders: Vec<_> =
        kept.iter().map(|it| it.event.as_ref().unwrap().sender.id.as_str()).collect();
    assert_eq!(senders, ["eve", "ann"], "an allow-list can be a mistake");
}

#[tokio::test(start_paused = true)]
async fn allowing_bots_lets_in_neither_the_bot_itself_nor_a_notice() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start_with(platform.adapter(), AccountOptions::default().allow_bots(true)).await;
    rig.serve(&post, Allow::anyone(), echo);
    for (id, is_self, origin) in
        [("self", true, None), ("notice", false, Some(Origin::Notice)), ("bot", false, None)]
    {
        let mut event = event("a", id, id);
        (event.sender.is_bot, event.sender.is_self, event.origin) = (true, is_self, origin);
        platform.deliver(&event);
    }
    sleep(secs(5)).await;
    assert_eq!(platform.visible("a"), ["re: bot"]);
}

#[tokio::test(start_paused = true)]
async fn an_id_that_names_no_account_is_refused_across_channels() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let other = platform.adapter().profiled(|profile| profile.channel = "other");
    let post =
        rig.builder().account("x", platform.adapter()).account("y", other).start().await.unwrap();
    let error = post.serve(Allow::senders(["12345"]), echo).await.unwrap_err();
    assert!(error.to_string().starts_with("one id can be two people on other and scripted"));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_acked_while_the_store_refuses() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    rig.serve(&post, Allow::anyone(), echo);
    eventually(|| post.health()[0].receiving == ReceiveHealth::Live).await;
    rig.refuse_writes(Some(StoreErrorKind::Full));
    platform.say("a", "ann", "hi");
    sleep(secs(60)).await;
    assert_eq!(platform.acks(), []);
    assert!(matches!(post.health()[0].receiving, ReceiveHealth::Failing(_)));

    rig.refuse_writes(None);
    eventually(|| platform.visible("a") == ["re: hi"]).await;
    assert_eq!(platform.acks(), [(0, true)]);
}

#[tokio::test(start_paused = true)]
async fn a_webhook_gets_its_200_only_when_it_is_genuine_and_stored() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    let status = async |account, request| post.webhook(account, &request).await.status().as_u16();
    let genuine = || webhook_request("first-token", "hi");
    assert_eq!(status("nobody", genuine()).await, 404);
    assert_eq!(status(ACCOUNT, webhook_request("forged", "evil")).await, 401);
    assert_eq!(status(ACCOUNT, webhook_request("first-token", &"x".repeat(1 << 20))).await, 413);
    rig.refuse_writes(Some(StoreErrorKind::Locked));
    assert_eq!(status(ACCOUNT, genuine()).await, 503);
    rig.refuse_writes(None);
    assert_eq!((status(ACCOUNT, genuine()).await, status(ACCOUNT, genuine()).await), (200, 200));
    rig.kill(post).await;

    let post = rig.start(platform.adapter()).await;
    rig.serve(&post, Allow::anyone(), echo);
    sleep(secs(5)).await;
    assert_eq!(platform.visible("a"), ["re: hi"]);
    assert!(!rig.stored_text().contains("evil"));
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_event_is_kept_and_blocks_nothing() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    rig.serve(&post, Allow::anyone(), echo);
    platform.deliver_raw("{\"conversation\": 7");
    platform.say("a", "ann", "hi");
    eventually(|| platform.visible("a") == ["re: hi"]).await;

    let dead = &post.events(Some(EventState::DeadLetter), None, 10).await.unwrap()[0];
    assert_eq!(dead.raw, "{\"conversation\": 7");
    assert!(dead.error.as_ref().unwrap().contains("invalid type"));
}

#[tokio::test(start_paused = true)]
async fn reconnect_delays_grow_and_a_refused_credential_ends_serving() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    platform.faults.on(Op::Receive).times(7).inject(Fault::Before(Mishap::Reset));
    platform.faults.on(Op::Receive).inject(Fault::Before(Mishap::Refused(FailureKind::Auth)));
    let served = post.serve(Allow::anyone(), echo).await;
    assert!(matches!(served, Err(Error::Unauthorized { .. })), "{served:?}");

    let calls = platform.faults.calls();
    let gaps: Vec<_> = calls.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    assert!(gaps.is_sorted() && gaps[0] <= secs(2) && gaps[6] >= secs(32), "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn serving_ends_once_the_source_has_and_every_turn_is_done() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    platform.say("a", "ann", "1");
    platform.say("a", "ann", "2");
    platform.close();
    let slow = async |turn| {
        sleep(secs(10)).await;
        echo(turn).await
    };
    post.serve(Allow::anyone(), slow).await.unwrap();
    post.drain().await.unwrap();
    assert_eq!(platform.visible("a"), ["re: 1", "re: 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_process_that_only_sends_does_not_keep_another_from_receiving() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let (_sender, bot) = (rig.start(platform.adapter()).await, rig.start(platform.adapter()).await);
    rig.serve(&bot, Allow::anyone(), echo);
    platform.say("a", "ann", "hi");
    eventually(|| platform.visible("a") == ["re: hi"]).await;
    assert!(!bot.health()[0].owner);
}
