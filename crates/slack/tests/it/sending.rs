//! Addresses, replies, pacing and settings.

use chatpost::{AccountOptions, FailureKind, MessageAdapter, Payload, adapter::Receiving};
use chatpost_slack::Config;
use chatpost_slack::fake::FakeSlack;
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, to};
use serde_json::json;
use tokio::time::sleep;

use crate::{secs, start};

#[tokio::test(start_paused = true)]
async fn a_message_waits_for_its_channel_to_be_registered_and_spends_no_attempt() {
    let (rig, slack, post) = start().await;
    slack.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(5))));
    post.enqueue(to("C1").plain("hello")).await.unwrap();
    sleep(secs(1)).await;
    rig.kill(post).await;

    let post = rig.builder().start().await.unwrap();
    sleep(secs(600)).await;
    let waiting = post.messages(None, None, 9).await.unwrap().remove(0);
    assert_eq!((waiting.state, waiting.attempts), (chatpost::MessageState::Queued, 0));
    post.add_account(ACCOUNT, slack.adapter(), AccountOptions::default()).await.unwrap();
    sleep(secs(5)).await;
    assert_eq!(slack.visible("C1", None), ["hello"]);
}

#[tokio::test(start_paused = true)]
async fn a_post_to_a_user_is_found_and_edited_in_the_direct_channel() {
    let (_rig, slack, post) = start().await;
    slack.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    for text in ["lost", "answered"] {
        let delivery = post.enqueue(to("U7").plain("x")).await.unwrap();
        let receipt = delivery.outcome().await.into_result().unwrap();
        assert_eq!(receipt.parts[0].posted.chat, Some("D7".into()));
        delivery.edit(Payload::plain(text)).await.unwrap().outcome().await.into_result().unwrap();
    }
    assert_eq!(slack.visible("D7", None), ["lost", "answered"]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_outlives_its_question_but_a_post_does_not_leave_its_thread() {
    let (_rig, slack, post) = start().await;
    let question = slack.say("C1", None, "?");
    slack.remove(&question);
    post.send(to("C1").reply_to(&*question).plain("reply")).await.unwrap().into_result().unwrap();
    let outcome = post.send(to("C1").thread(question).plain("private")).await.unwrap();
    assert_eq!(outcome.failure().unwrap().kind, FailureKind::NotFound);
    assert_eq!(slack.visible("C1", None), ["reply"]);
}

#[tokio::test(start_paused = true)]
async fn posts_and_edits_keep_within_slacks_rates() {
    let (_rig, slack, post) = start().await;
    slack.set(|it| it.rate_limits = true);
    for number in 0..70 {
        let message = post.enqueue(to(&format!("C{}", number % 7)).plain("x")).await.unwrap();
        message.edit(Payload::plain("y")).await.unwrap();
    }
    post.drain().await.unwrap();
    assert_eq!((slack.visible("C6", None), slack.throttled()), (vec!["y".into(); 10], 0));
}

#[tokio::test(start_paused = true)]
async fn names_and_malformed_ids_are_refused_before_any_call() {
    let (_rig, slack, post) = start().await;
    let bad = [to("#general"), to("c1"), to("C"), to("C1").thread("7"), to("C1").reply_to("1.5")];
    for message in bad {
        let error = post.send(message.plain("x")).await.unwrap_err().to_string();
        assert!(error.contains("a Slack "), "{error}");
    }
    assert_eq!(slack.faults.calls(), []);
}

#[tokio::test(start_paused = true)]
async fn a_refused_token_pauses_the_account_and_the_next_one_sends_its_queue() {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    let old = Config::new("xoxb-11-22-revoked").api_url(slack.server.url()).build().unwrap();
    assert_eq!(old.profile().identity, slack.adapter().profile().identity);
    assert!(matches!(old.receiving(), Receiving::Off(reason) if reason.contains("app_token")));
    let post = rig.start(old).await;
    post.enqueue(to("C1").plain("kept")).await.unwrap();
    sleep(secs(60)).await;
    assert_eq!(slack.faults.count(Op::Send), 1);
    rig.kill(post).await;
    rig.start(slack.adapter()).await.drain().await.unwrap();
    assert_eq!(slack.visible("C1", None), ["kept"]);
}

#[test]
fn a_bad_setting_is_named_and_not_repeated() {
    for (config, name) in [
        (Config::new("xapp-MARKER"), "token"),
        (Config::new("xoxb-1").app_token("MARKER\nx"), "app_token"),
        (Config::new("xoxb-1").signing_secret(" "), "signing_secret"),
    ] {
        let error = config.api_url("http://127.0.0.1").build().unwrap_err().to_string();
        assert!(error.contains(name) && !error.contains("MARKER"), "{error}");
    }
}

#[test]
fn a_target_is_made_from_the_sdks_message() {
    for (message, conversation) in [
        (json!({ "ts": "2.000000", "channel": "C1" }), Some("C1/2.000000")),
        (
            json!({ "ts": "2.000000", "channel": "C1", "thread_ts": "1.000000" }),
            Some("C1/1.000000"),
        ),
        (json!({ "ts": "2.000000", "channel": "D1", "channel_type": "im" }), Some("D1")),
        (json!({ "ts": "2.000000" }), None),
    ] {
        let target = chatpost_slack::target_of("s", &serde_json::from_value(message).unwrap());
        assert_eq!(target.map(|it| it.conversation.to_string()).as_deref(), conversation);
    }
}

#[tokio::test(start_paused = true)]
async fn a_post_that_a_policy_forbids_fails_at_once() {
    let (_rig, slack, post) = start().await;
    for (channel, error) in [
        ("C1", "slack_connect_file_link_sharing_blocked"),
        ("C2", "app_access_restricted"),
        ("C3", "attachment_payload_limit_exceeded"),
    ] {
        slack.set(|it| it.refuses_posts.push((channel, error)));
        let outcome = post.send(to(channel).plain("x")).await.unwrap();
        assert!(matches!(outcome, chatpost::SendOutcome::Failed { .. }), "{outcome}");
    }
    assert_eq!(slack.faults.count(Op::Send), 3);
}

#[tokio::test(start_paused = true)]
async fn a_channel_that_the_bot_is_not_in_says_what_to_do() {
    let (_rig, slack, post) = start().await;
    for (channel, error) in [("C1", "not_in_channel"), ("C2", "channel_not_found")] {
        slack.set(|it| it.refuses_posts.push((channel, error)));
        let outcome = post.send(to(channel).plain("x")).await.unwrap();
        assert!(outcome.failure().unwrap().detail.contains("invite the bot"), "{outcome}");
    }
}
