//! Pushes, their errors, and the loading indicator.

use chatpost::adapter::{Certainty, RetryAfter};
use chatpost::{Error, FailureKind, MessageState, Refusal, SendOutcome, Turn};
use chatpost_line::Config;
use chatpost_line::fake::Via::Push;
use chatpost_testkit::http::{FakeServer, Response};
use chatpost_testkit::{Fault, Faults, Mishap, Op, Rig, to};
use serde_json::json;
use tokio::time::sleep;

use crate::{ANN, GROUP, attempts, outbox, secs, start};

#[tokio::test(start_paused = true)]
async fn a_push_whose_response_is_lost_is_repeated_with_its_key_and_shows_once() {
    let bot = start().await;
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    let receipt = bot.send(to(ANN).plain("x")).await;
    assert_eq!(attempts(&bot), [(Push, 1, 200), (Push, 1, 409)]);
    let (tries, shown) = (bot.fake.attempts(), bot.fake.messages(ANN));
    assert!(tries[0].retry_key.is_some() && tries[0].retry_key == tries[1].retry_key);
    assert_eq!((shown.len(), receipt.primary_id()), (1, Some(&shown[0].id.as_str().into())));
}

#[tokio::test(start_paused = true)]
async fn a_push_is_replayed_under_a_new_token_but_not_once_its_key_may_be_forgotten() {
    for (hours, state) in [(22, MessageState::Sent), (24, MessageState::UnknownAfterSend)] {
        let mut bot = start().await;
        bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
        bot.post.enqueue(to(ANN).plain("x")).await.unwrap();
        bot.run_for(1).await;
        bot.fake.replace_token("a-newer-token");
        bot.rig.downtime(secs(hours * 3600));
        bot.crash().await;
        bot.run_for(5).await;
        assert_eq!((outbox(&bot).await[0].state, bot.fake.visible(ANN).len()), (state, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_waited_out_and_a_spent_quota_is_not() {
    let bot = start().await;
    bot.fake.set_quota(1);
    bot.fake.faults.on(Op::Send).times(3).inject(Fault::Before(Mishap::RateLimit(secs(1))));
    bot.send(to(ANN).plain("one")).await;
    let outcome = bot.post.send(to(ANN).plain("two")).await.unwrap();
    let SendOutcome::Failed { failure, .. } = outcome else { panic!("{outcome}") };
    assert_eq!(failure.retry_after, Some(RetryAfter::QuotaSpent));
    assert_eq!((bot.fake.visible(ANN), bot.fake.faults.count(Op::Send)), (vec!["one".into()], 5));
}

async fn outcome_of(status: u16, body: &str) -> SendOutcome {
    let mut answer = Response::new(body.into());
    *answer.status_mut() = status.try_into().unwrap();
    let (rig, server) = (Rig::new(), FakeServer::answering(answer, Faults::default()));
    let post = rig.start(Config::new("token").api_url(server.url()).build().unwrap()).await;
    post.send(to(ANN).plain("x").wait_at_most(secs(2))).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn only_a_list_of_messages_is_a_receipt_and_only_a_refusal_is_proof() {
    use Certainty::*;
    use FailureKind::*;
    let numbered = outcome_of(200, r#"{"sentMessages":[{"id":461230966842064897}]}"#).await;
    assert_eq!(numbered.into_result().unwrap().primary_id().unwrap(), &"461230966842064897");

    for (status, body, expected) in [
        (200, r#"{"message":"hello"}"#, (Unknown, MaybePosted)),
        (409, r#"{"message":"some other conflict"}"#, (Unknown, MaybePosted)),
        (400, "<html>", (Unknown, MaybePosted)),
        (504, "<html>", (Transient, MaybePosted)),
        (401, "<html>", (Transient, NotPosted)),
        (413, "<html>", (InvalidPayload, NotPosted)),
        (429, "", (RateLimit, NotPosted)),
        (410, r#"{"message":"Gone"}"#, (NotFound, NotPosted)),
    ] {
        let outcome = outcome_of(status, body).await;
        let failure = outcome.failure().unwrap();
        assert_eq!((failure.kind, failure.certainty), expected, "{status} {body}");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_targets_and_settings_are_refused_by_name_with_no_call() {
    let bot = start().await;
    for chat in ["12345", "@shop", "U", "U1/../x", "Uø"] {
        let refused = bot.post.send(to(chat).plain("x")).await;
        assert!(matches!(refused, Err(Error::Refused(Refusal::BadTarget { .. }))), "{chat}");
    }
    assert!(bot.fake.faults.calls().is_empty());

    let good = || bot.fake.config();
    for (config, setting) in [
        (Config::new("two\nlines").api_url(bot.fake.server.url()), "token"),
        (good().secret(" "), "secret"),
        (good().api_url("127.0.0.1"), "api_url"),
    ] {
        assert!(matches!(config.build(), Err(Error::Setting { name, .. }) if name == setting));
    }
}

#[tokio::test(start_paused = true)]
async fn the_loading_indicator_lasts_for_a_one_to_one_turn_and_is_not_tried_in_a_group() {
    let bot = start().await;
    bot.serve(async |_: Turn| {
        sleep(secs(20)).await;
        Ok("done")
    });
    let mut in_group = bot.fake.text_event(GROUP, ANN, "@bot hi");
    in_group["message"]["mention"] = json!({ "mentionees": [{ "type": "user", "isSelf": true }] });
    bot.fake.deliver([in_group, bot.fake.text_event(ANN, ANN, "hi")]);
    for _ in 0..19 {
        bot.run_for(1).await;
        assert!(bot.fake.is_loading(ANN));
    }
    bot.run_for(2).await;
    assert!(!bot.fake.is_loading(ANN));
    assert_eq!([bot.fake.visible(ANN), bot.fake.visible(GROUP)], [["done"], ["done"]]);
    assert!(bot.fake.faults.calls().iter().all(|call| call.op == Op::Send || call.chat == ANN));
}

#[tokio::test(start_paused = true)]
async fn a_check_tries_the_token_and_posts_nothing() {
    let bot = start().await;
    let check = || bot.post.probe(chatpost_testkit::ACCOUNT);
    assert_eq!(check().await.unwrap().as_deref(), Some("Test bot (@216test)"));
    bot.fake.replace_token("another");
    assert!(check().await.unwrap_err().to_string().contains("token was refused"));
    assert_eq!(attempts(&bot), []);
}
