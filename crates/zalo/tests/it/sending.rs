//! Errors, which come with HTTP 200, and sends that end unknown.

use chatpost::adapter::Certainty::{MaybePosted, NotPosted};
use chatpost::adapter::{ChannelState, Draft, Request};
use chatpost::{
    AccountOptions, Conversation, Error, FailureKind, MessageAdapter, MessageState, OnUnknown,
    Payload, SendOptions, SendOutcome,
};
use chatpost_testkit::{Fault, Logs, Mishap, Op, Rig, to};
use chatpost_zalo::Config;
use chatpost_zalo::fake::{FakeZalo, user};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{ANN, secs, shows, start_polling};

fn error(code: u16) -> Value {
    json!({ "ok": false, "error_code": code, "description": "no" })
}

#[tokio::test(start_paused = true)]
async fn each_answer_has_its_kind_and_certainty() {
    use FailureKind::*;
    let (zalo, chat, state) = (FakeZalo::start(), Conversation::from(ANN), ChannelState::default());
    let (adapter, payloads) = (zalo.adapter(), [Payload::plain("hi")]);
    let parts = adapter.plan(&Draft::new(&chat, &payloads, &SendOptions::default())).unwrap();
    for (status, body, kind, certainty) in [
        (200, error(400), InvalidPayload, NotPosted),
        (200, error(401), Auth, NotPosted),
        (200, error(403), Transient, MaybePosted),
        (200, error(404), NotFound, NotPosted),
        (200, error(408), Transient, MaybePosted),
        (200, error(410), NotFound, NotPosted),
        (200, error(429), RateLimit, NotPosted),
        (200, error(999), Unknown, MaybePosted),
        (200, json!({ "ok": false, "errorCode": 410 }), NotFound, NotPosted),
        (401, json!({ "ok": false }), Auth, NotPosted),
        (502, error(400), Transient, MaybePosted),
        (401, json!("a gateway"), Transient, NotPosted),
        (429, json!("a gateway"), RateLimit, NotPosted),
        (504, json!("a gateway"), Transient, MaybePosted),
    ] {
        zalo.answer_next_send(status, body.clone());
        let failure = adapter.send(Request::new(&chat, &parts[0], &state)).await.unwrap_err();
        assert_eq!((failure.kind, failure.certainty), (kind, certainty), "{status} {body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_200_with_a_failure_in_it_is_never_sent() {
    let (bot, result) = (start_polling().await, json!({ "message_id": "1" }));
    for (body, state) in [
        (error(400), MessageState::Failed),
        (error(410), MessageState::Failed),
        (error(403), MessageState::UnknownAfterSend),
        (json!({ "ok": false, "result": result }), MessageState::UnknownAfterSend),
        (
            json!({ "ok": true, "error_code": 403, "result": result }),
            MessageState::UnknownAfterSend,
        ),
        (json!({ "ok": true }), MessageState::UnknownAfterSend),
        (json!({ "result": result }), MessageState::UnknownAfterSend),
    ] {
        bot.fake.answer_next_send(200, body.clone());
        assert!(bot.outcome(to(ANN).plain("hi")).await.into_result().is_err(), "{body}");
        let listed = bot.post.messages(None, None, 99).await.unwrap().pop().unwrap();
        assert_eq!(listed.state, state, "{body}");
    }
    assert_eq!((bot.fake.faults.count(Op::Send), bot.fake.visible(ANN).len()), (7, 0));
}

#[tokio::test(start_paused = true)]
async fn a_part_with_no_answer_is_held_or_resent_as_the_account_says() {
    for (policy, expected) in [(OnUnknown::Hold, "123"), (OnUnknown::Resend, "1223")] {
        let (rig, zalo) = (Rig::new(), FakeZalo::start());
        let options = AccountOptions::default().on_unknown(policy);
        let post = rig.start_with(zalo.adapter(), options).await;
        zalo.faults.on(Op::Send).after(1).inject(Fault::After(Mishap::Reset));
        match (policy, post.send(to(ANN).plain("1").plain("2").plain("3")).await.unwrap()) {
            (OnUnknown::Hold, SendOutcome::UnknownAfterSend { unknown, .. }) => {
                assert_eq!(unknown, [1]);
            }
            (OnUnknown::Resend, SendOutcome::Sent(receipt)) => assert!(receipt.possible_duplicate),
            other => panic!("{other:?}"),
        }
        assert_eq!(zalo.visible(ANN).concat(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_send_is_waited_for() {
    let bot = start_polling().await;
    bot.fake.faults.on(Op::Send).inject(Fault::Slow(secs(40)));
    assert_eq!(shows(&bot, to(ANN).plain("hi")).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_exceeded_quota_holds_every_chat_for_a_minute() {
    let (bot, started) = (start_polling().await, Instant::now());
    bot.fake.answer_next_send(200, error(429));
    let held = bot.post.send(to(ANN).plain("hi").wait_at_most(secs(5))).await.unwrap();
    assert!(held.failure().unwrap().detail.contains("monthly quota"), "{held}");
    bot.outcome(to(&user(2)).plain("hi")).await.into_result().unwrap();
    assert!(started.elapsed() >= secs(60));
    bot.run_for(2).await;
    assert_eq!((bot.fake.visible(ANN).len(), bot.fake.faults.count(Op::Send)), (1, 3));
}

#[tokio::test(start_paused = true)]
async fn a_refused_token_keeps_the_queue_until_there_is_another() {
    let mut bot = start_polling().await;
    bot.fake.replace_token("4242424242:a-newer-token");
    assert!(matches!(bot.outcome(to(ANN).plain("hi")).await, SendOutcome::Queued { .. }));
    assert_eq!(bot.post.health().remove(0).paused.unwrap().kind, FailureKind::Auth);
    bot.crash().await;
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["hi"]);
}

#[tokio::test(start_paused = true)]
async fn the_token_is_in_no_failure_even_where_its_colon_is_escaped() {
    let (logs, bot) = (Logs::capture(), start_polling().await);
    let mut seen = String::new();
    for mishap in [Mishap::ServerError, Mishap::Hang] {
        bot.fake.faults.on(Op::Send).inject(Fault::Before(mishap));
        seen += &format!("{:?}", bot.outcome(to(ANN).plain("hi")).await);
    }
    assert!(seen.contains("%3A[redacted]/sendMessage"), "{seen}");
    assert!(![seen, logs.text(), bot.rig.stored_text()].concat().contains("MARKER"));
}

#[test]
fn a_bad_setting_is_named() {
    let local = |token| Config::new(token).api_url("http://127.0.0.1");
    for (config, setting) in [
        (local(""), "token"),
        (local("1:a/../b?c"), "token"),
        (local("1:a").api_url("zalo"), "api_url"),
        (local("1:a").webhook_secret("seven77"), "webhook_secret"),
        (local("1:a").webhook_url("http://127.0.0.1"), "webhook_secret"),
        (local("1:a").webhook_secret("eight888").webhook_url("/hook"), "webhook_url"),
    ] {
        assert!(matches!(config.build(), Err(Error::Setting { name, .. }) if name == setting));
    }
}
