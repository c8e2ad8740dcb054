//! The webhook.

use chatpost::adapter::WebhookRequest;
use chatpost::store::StoreErrorKind;
use chatpost::{DropReason, EventState, ReceiveHealth, Turn};
use chatpost_line::Config;
use chatpost_line::fake::TOKEN;
use chatpost_testkit::{ACCOUNT, Rig};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{ANN, GROUP, echo, secs, start, start_with};

#[tokio::test(start_paused = true)]
async fn only_the_exact_body_that_was_signed_is_taken() {
    let bot = start_with(|config| config.secret("test-secret")).await;
    let signature = "AQQTPDN0VEjXZIlgGdat3T+SL3wHGAG+cHc684p/XqU=";
    for (body, signature, expected) in [
        (r#"{"destination":"U0","events":[]}"#, signature, 200),
        (r#"{"destination":"U0","events":[] }"#, signature, 401),
        (r#"{"destination":"U0","events":[]}"#, &signature[..40], 401),
        (r#"{"destination":"U0","events":[]}"#, "", 401),
    ] {
        let header = ("X-Line-Signature".parse().unwrap(), signature.parse().unwrap());
        let request = WebhookRequest::new([header].into_iter().collect(), body.into());
        assert_eq!(bot.webhook_status(&request).await, expected, "{body} {signature}");
    }
    assert!(bot.post.events(None, None, 9).await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_webhook_fails_until_it_is_stored_and_then_survives_a_kill() {
    let mut bot = start().await;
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
async fn the_response_waits_for_neither_the_handler_nor_line() {
    let bot = start().await;
    bot.serve(async |_| std::future::pending::<Result<(), _>>().await);
    bot.fake.server.set_reachable(false);
    bot.fake.deliver((0..100).map(|_| bot.fake.text_event(ANN, ANN, "hi")));
    let started = Instant::now();
    assert_eq!(bot.webhook_status(&bot.fake.webhooks.unacked()[0]).await, 200);
    assert!(started.elapsed() < secs(1));
    assert_eq!(bot.post.events(None, None, 999).await.unwrap().len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_starts_no_turn_even_under_a_new_access_token() {
    let mut bot = start().await;
    bot.serve(echo);
    bot.fake.say(ANN, "hi");
    bot.run_for(2).await;
    bot.fake.replace_token("a-newer-token");
    bot.crash().await;
    bot.serve(echo);
    bot.fake.redeliver();
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
    assert_eq!(bot.post.health()[0].dropped[&DropReason::Duplicate], 1);
}

#[tokio::test(start_paused = true)]
async fn bad_and_unknown_events_do_not_take_their_neighbours_with_them() {
    let bot = start().await;
    bot.serve(async |turn: Turn| Ok(format!("heard {:?}", turn.text())));
    let event = |text| bot.fake.text_event(ANN, ANN, text);
    let (mut standby, mut sticker, mut sourceless) = (event("standby"), event(""), event("lost"));
    standby["mode"] = "standby".into();
    sticker["message"] = json!({ "type": "sticker", "id": "9", "stickerId": "1" });
    sourceless["source"] = json!({ "type": "galaxy" });
    let novel = json!({ "type": "somethingNew", "message": 5 });
    let half_an_emoji = event("HALF").to_string().replace("HALF", r"\ud83d");
    bot.fake.deliver([event("one"), standby, novel, json!(7), sourceless, sticker]);
    bot.fake.deliver_body(&format!(r#"{{"events":[{half_an_emoji},{}]}}"#, event("two")));
    bot.fake.deliver_body("not JSON");
    bot.run_for(5).await;

    assert_eq!(bot.fake.visible(ANN), [r#"heard "one""#, r#"heard """#, r#"heard "two""#]);
    let dead = bot.post.events(Some(EventState::DeadLetter), None, 9).await.unwrap();
    assert_eq!((dead.len(), bot.post.health()[0].dropped[&DropReason::Ignored]), (4, 2));
    assert!(dead[1].raw.contains("lost") && bot.fake.webhooks.unacked().is_empty());
}

#[tokio::test(start_paused = true)]
async fn in_groups_and_rooms_only_a_mention_of_the_bot_starts_a_turn() {
    let bot = start().await;
    bot.serve(async |turn: Turn| Ok(format!("{} from {}", turn.text(), turn.sender().id)));
    for chat in [GROUP, &GROUP.replace('C', "R")] {
        let mentioning = |text, mentionee| {
            let mut event = bot.fake.text_event(chat, ANN, text);
            event["message"]["mention"] = json!({ "mentionees": [mentionee] });
            event
        };
        let me = json!({ "type": "user", "isSelf": true });
        let mut unnamed = mentioning("unnamed", me.clone());
        unnamed["source"].as_object_mut().unwrap().remove("userId");
        bot.fake.deliver([
            bot.fake.text_event(chat, ANN, "chatter"),
            mentioning("all", json!({ "type": "all" })),
            mentioning("another", json!({ "type": "user", "isSelf": false })),
            mentioning("named", me),
            unnamed,
        ]);
        bot.run_for(5).await;
        let answers = [format!("named from {ANN}"), format!("unnamed from {chat}")];
        assert_eq!(bot.fake.visible(chat), answers);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_secret_there_is_no_webhook_and_health_says_why() {
    let (rig, line) = (Rig::new(), chatpost_line::fake::FakeLine::start());
    let post = rig.start(Config::new(TOKEN).api_url(line.server.url()).build().unwrap()).await;
    line.say(ANN, "hi");
    assert_eq!(post.webhook(ACCOUNT, &line.webhooks.unacked()[0]).await.status(), 404);
    let health = post.health().remove(0).receiving;
    assert!(matches!(health, ReceiveHealth::Off(reason) if reason.contains("`secret`")));
}
