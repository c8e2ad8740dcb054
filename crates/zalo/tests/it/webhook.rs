//! The webhook.

use chatpost::store::StoreErrorKind;
use chatpost::{DropReason, FailureKind, ReceiveHealth};
use chatpost_testkit::{ACCOUNT, Op, eventually};
use chatpost_zalo::fake::{NAME, SECRET, WEBHOOK_URL};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    ANN, Bot, echo, health, secs, start_polling, start_with, start_with_webhook, why_deaf,
};

async fn registering() -> Bot {
    start_with(|config| config.webhook_secret(SECRET).webhook_url(WEBHOOK_URL)).await
}

#[tokio::test(start_paused = true)]
async fn a_webhook_fails_until_it_is_stored_and_then_survives_a_kill() {
    let mut bot = start_with_webhook().await;
    bot.fake.say(ANN, "hi");
    let request = bot.fake.webhooks.unacked().remove(0);
    bot.rig.refuse_writes(Some(StoreErrorKind::Full));
    assert_eq!(bot.webhook_status(&request).await, 503);
    bot.rig.refuse_writes(None);
    assert_eq!(bot.webhook_status(&request).await, 200);
    bot.crash().await;
    bot.serve(echo);
    sleep(secs(5)).await;
    assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_exact_secret_is_taken_and_only_by_a_bot_that_has_one() {
    let bot = start_with_webhook().await;
    bot.fake.say(ANN, "hi");
    let mut request = bot.fake.webhooks.unacked().remove(0);
    assert_eq!(start_polling().await.webhook_status(&request).await, 404);
    for secret in ["", &SECRET[..10], &format!("{SECRET}x"), &SECRET.to_lowercase()] {
        request.headers.insert("x-bot-api-secret-token", secret.parse().unwrap());
        assert_eq!(bot.webhook_status(&request).await, 401, "{secret}");
    }
    assert!(bot.post.events(None, None, 9).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_request_that_only_tries_the_address_gets_a_200_and_leaves_nothing() {
    let bot = start_with_webhook().await;
    for body in ["", "{}", r#"{"ok":true}"#, r#"{"ok":true,"result":{"event_name":"test"}}"#] {
        bot.fake.deliver(body);
    }
    bot.run_for(1).await;
    assert!(bot.fake.webhooks.unacked().is_empty());
    assert!(bot.post.events(None, None, 9).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_update_is_the_same_one_wrapped_or_bare_and_under_a_new_token() {
    let mut bot = start_with_webhook().await;
    let update = bot.fake.update(ANN, "text", json!({ "text": "hi" }));
    bot.serve(echo);
    bot.fake.deliver(json!({ "ok": true, "result": update }));
    bot.run_for(2).await;
    bot.fake.replace_token("4242424242:a-newer-token");
    bot.crash().await;
    bot.serve(echo);
    bot.fake.deliver(update);
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
    assert_eq!(bot.post.health()[0].dropped[&DropReason::Duplicate], 1);
}

#[tokio::test(start_paused = true)]
async fn the_webhook_is_registered_and_put_back_if_it_is_changed() {
    let bot = registering().await;
    bot.serve(echo);
    bot.run_for(2).await;
    bot.fake.say(ANN, "hi");
    bot.run_for(2).await;
    assert_eq!(
        (bot.fake.visible(ANN), health(&bot.post)),
        (vec!["re: hi".into()], ReceiveHealth::Live)
    );

    bot.fake.set_webhook("https://other.example.org");
    eventually(|| why_deaf(&bot).is_some_and(|it| it.kind == FailureKind::Conflict)).await;
    eventually(|| health(&bot.post) == ReceiveHealth::Live).await;
    assert_eq!(bot.fake.webhook_url().as_deref(), Some(WEBHOOK_URL));
    assert_eq!(bot.fake.faults.count(Op::Receive), 0);
}

#[tokio::test(start_paused = true)]
async fn a_failed_verification_shows_in_health_but_does_not_fail_a_probe() {
    let bot = registering().await;
    bot.fake.fail_verification(true);
    bot.serve(echo);
    bot.run_for(20).await;
    assert!(why_deaf(&bot).unwrap().detail.contains("(webhook.err.tls): Check the certificate"));
    assert!(bot.post.probe(ACCOUNT).await.is_ok());
    bot.fake.fail_verification(false);
    eventually(|| health(&bot.post) == ReceiveHealth::Live).await;
}

#[tokio::test(start_paused = true)]
async fn a_check_tries_the_token_and_registers_nothing() {
    let bot = registering().await;
    assert_eq!(bot.post.probe(ACCOUNT).await.unwrap().as_deref(), Some(NAME));
    assert_eq!((bot.fake.faults.calls().len(), bot.fake.webhook_url()), (1, None));
    bot.fake.replace_token("4242424242:another");
    assert!(bot.post.probe(ACCOUNT).await.unwrap_err().to_string().contains("token was refused"));
}
