//! What is posted, and the fallbacks when Telegram objects.

use chatpost::{FailureKind, Payload, Relation, SendOutcome};
use chatpost_telegram::Config;
use chatpost_telegram::fake::{FakeTelegram, Trouble};
use chatpost_testkit::{Op, Rig, to};
use tokio::time::Instant;

use crate::start;

#[tokio::test(start_paused = true)]
async fn a_long_text_is_split_to_fit_and_only_its_first_part_is_a_reply() {
    let (_rig, telegram, post) = start().await;
    let question = telegram.say(-5, 7, "what is <b>this</b>?");
    let text = "😀 *a* <b> ".repeat(900);
    let message = to("-5").plain(&text).thread("9").quote(question.to_string(), "<b>this").silent();
    let receipt = post.send(message).await.unwrap().into_result().unwrap();

    let shown = telegram.messages(-5);
    assert_eq!(telegram.visible(-5).join(" "), text.trim_end());
    let details: Vec<_> =
        shown.iter().map(|it| (it.topic, it.reply_to, it.quote.as_deref(), it.silent)).collect();
    let rest = (Some(9), None, None, true);
    assert_eq!(details, [(Some(9), Some(1), Some("<b>this"), true), rest, rest]);
    insta::assert_snapshot!(serde_json::to_string(&receipt.parts[..2]).unwrap(), @r#"[{"index":0,"kind":"text","id":"2","thread":"9","reply_to":"1"},{"index":1,"kind":"text","id":"3","thread":"9"}]"#);
}

#[tokio::test(start_paused = true)]
async fn addresses_are_checked_and_have_one_spelling() {
    let (_rig, telegram, post) = start().await;
    for message in [to("bob"), to("0"), to("@a/b"), to("5").thread("x"), to("5").reply_to("-1")] {
        let error = post.send(message.plain("x")).await.unwrap_err().to_string();
        assert!(error.starts_with("bad target") && error.contains("Telegram"), "{error}");
    }
    for message in [to("+05"), to("5").thread("1")] {
        post.send(message.plain("x").key("same")).await.unwrap().into_result().unwrap();
    }
    assert_eq!(telegram.visible(5), ["x"]);
}

#[test]
fn bad_settings_are_named_and_never_repeated() {
    let good = || Config::new(" 1:MARKER\r\n");
    assert!(good().build().is_ok());
    for (config, setting) in [
        (Config::new("MARKER"), "token"),
        (Config::new("1:MARKER/../x"), "token"),
        (good().api_url("MARKER"), "api_url"),
        (good().api_url("http://user:MARKER@127.0.0.1"), "api_url"),
        (good().webhook_secret("MARKER!"), "webhook_secret"),
        (good().webhook_url("https://127.0.0.1/MARKER"), "webhook_secret"),
    ] {
        let error = config.build().unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("bad `{setting}`")) && !error.contains("MARKER"),
            "{error}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_changes_nothing_succeeds_and_a_message_can_be_deleted() {
    let (_rig, telegram, post) = start().await;
    let message = post.enqueue(to("5").plain("one")).await.unwrap();
    for text in ["one", "two"] {
        message.edit(Payload::plain(text)).await.unwrap().outcome().await.into_result().unwrap();
        assert_eq!(telegram.visible(5), [text]);
    }
    message.delete().await.unwrap().outcome().await.into_result().unwrap();
    assert_eq!(telegram.visible(5), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_arrives_in_the_same_place_when_its_quote_or_its_target_is_gone() {
    let (_rig, telegram, post) = start().await;
    let (edited, deleted) = (telegram.say(-5, 7, "changed since"), telegram.say(-5, 7, "original"));
    telegram.remove(-5, deleted);
    for id in [edited, deleted] {
        let reply = to("-5").thread("9").plain("x").quote(id.to_string(), "original");
        post.send(reply).await.unwrap().into_result().unwrap();
    }
    let shown: Vec<_> =
        telegram.messages(-5).into_iter().map(|it| (it.topic, it.reply_to, it.quote)).collect();
    assert_eq!(shown, [(Some(9), Some(edited), None), (Some(9), None, None)]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_topic_fails_the_send_unless_the_parent_chat_was_chosen() {
    for (fallback, visible) in [(false, 0), (true, 1)] {
        let (rig, telegram) = (Rig::new(), FakeTelegram::start());
        let post =
            rig.start(telegram.config().parent_chat_fallback(fallback).build().unwrap()).await;
        telegram.trouble(-5, Trouble::TopicDeleted(9));
        let outcome = post.send(to("-5").thread("9").plain("x")).await.unwrap();
        assert_eq!(
            outcome.failure().map(|it| it.kind),
            (!fallback).then_some(FailureKind::NotFound)
        );
        assert_eq!(telegram.visible(-5).len(), visible);
    }
}

#[tokio::test(start_paused = true)]
async fn every_part_follows_a_group_that_became_a_supergroup_and_so_does_an_edit() {
    let (_rig, telegram, post) = start().await;
    telegram.trouble(-5, Trouble::MigratedTo(-1005));
    let message = post.enqueue(to("-5").plain("one").plain("two")).await.unwrap();
    message.outcome().await.into_result().unwrap();
    assert_eq!(telegram.visible(-1005), ["one", "two"]);

    message.edit(Payload::plain("both")).await.unwrap().outcome().await.into_result().unwrap();
    assert_eq!(telegram.visible(-1005), ["both"]);
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_is_gone_or_closed_ends_the_send_after_one_attempt() {
    let (_rig, telegram, post) = start().await;
    for (chat, trouble, kind) in
        [(1, Trouble::Gone, FailureKind::NotFound), (2, Trouble::Blocked, FailureKind::Permission)]
    {
        telegram.trouble(chat, trouble);
        let outcome = post.send(to(&chat.to_string()).plain("x")).await.unwrap();
        assert!(matches!(outcome, SendOutcome::Failed { failure, .. } if failure.kind == kind));
    }
    assert_eq!(telegram.faults.count(Op::Send), 2);
}

#[tokio::test(start_paused = true)]
async fn a_broadcast_stays_just_within_the_published_rates() {
    let (_rig, telegram, post) = start().await;
    telegram.enforce_rate_limits();
    let started = Instant::now();
    post.enqueue_all(
        (1..=150).map(|chat| to(&chat.to_string()).plain("x").relation(Relation::Broadcast)),
    )
    .await;
    post.drain().await.unwrap();
    let rate = 150.0 / started.elapsed().as_secs_f64();
    assert!(rate > 28.5, "{rate}");

    post.enqueue_all((0..25).flat_map(|_| [to("-5").plain("x"), to("5").plain("x")])).await;
    post.drain().await.unwrap();
    assert_eq!((telegram.visible(-5).len(), telegram.throttled()), (25, 0));
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_is_not_found_says_what_to_do() {
    let (_rig, telegram, post) = start().await;
    telegram.trouble(5, Trouble::Gone);
    let outcome = post.send(to("5").plain("x")).await.unwrap();
    assert!(outcome.failure().unwrap().detail.contains("write to the bot first"), "{outcome}");
}
