//! Reply tokens, and the step from a reply to a push.

use chatpost::MessageState::{Sent, UnknownAfterSend};
use chatpost::adapter::{Draft, Request};
use chatpost::{
    FailureKind, MessageAdapter, MessageState, Resolution, SendOptions, SendOutcome, Turn,
    TurnError,
};
use chatpost_line::fake::REPLY_TOKEN_PREFIX;
use chatpost_line::fake::Via::{Push, Reply};
use chatpost_testkit::{Fault, Logs, Mishap, Op};
use serde_json::json;
use tokio::time::sleep;

use crate::{ANN, Bot, attempts, echo, numbers, outbox, payloads, secs, start, start_with};

async fn two_messages(turn: Turn) -> Result<&'static str, TurnError> {
    turn.say("wait").await?;
    Ok("done")
}

async fn states(bot: &Bot) -> Vec<MessageState> {
    outbox(bot).await.iter().map(|message| message.state).collect()
}

#[tokio::test(start_paused = true)]
async fn of_seven_messages_five_go_in_one_reply_and_two_in_one_push() {
    let bot = start().await;
    bot.serve(async |_| Ok(payloads(7)));
    bot.fake.say(ANN, "hi");
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Reply, 5, 200), (Push, 2, 200)]);
    assert_eq!(bot.fake.visible(ANN), numbers(7));

    let outcome = outbox(&bot).await.remove(0).outcome;
    let ids: Vec<_> = outcome.receipt().unwrap().platform_ids().map(ToString::to_string).collect();
    assert_eq!(ids, bot.fake.messages(ANN).into_iter().map(|it| it.id).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn after_a_slow_turn_the_token_is_not_tried() {
    let bot = start().await;
    bot.serve(async |_| {
        sleep(secs(61)).await;
        Ok(payloads(7))
    });
    bot.fake.say(ANN, "hi");
    bot.run_for(70).await;
    assert_eq!(attempts(&bot), [(Push, 5, 200), (Push, 2, 200)]);
    assert_eq!(bot.fake.visible(ANN), numbers(7));
}

#[tokio::test(start_paused = true)]
async fn a_token_that_expires_early_is_refused_once_and_all_go_by_push() {
    let bot = start().await;
    bot.serve(async |_| Ok(payloads(7)));
    bot.fake.say(ANN, "hi");
    bot.fake.expire_reply_tokens();
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Reply, 5, 400), (Push, 5, 200), (Push, 2, 200)]);
    assert_eq!((bot.fake.visible(ANN), states(&bot).await), (numbers(7), vec![Sent]));
}

#[tokio::test(start_paused = true)]
async fn a_redelivered_token_is_used_unless_its_event_is_twenty_minutes_old() {
    for (age, via) in [(5, Reply), (21, Push)] {
        let bot = start().await;
        bot.serve(echo);
        let mut event = bot.fake.text_event(ANN, ANN, "hi");
        event["timestamp"] = json!(bot.rig.clock().now() - secs(age * 60));
        bot.fake.deliver([event]);
        bot.run_for(5).await;
        assert_eq!(attempts(&bot), [(via, 1, 200)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_leaves_a_partial_result_that_names_it_and_is_not_retried() {
    let bot = start().await;
    bot.serve(async |_| Ok(payloads(12)));
    bot.fake.set_quota(0);
    bot.fake.say(ANN, "hi");
    bot.run_for(120).await;
    assert_eq!(attempts(&bot), [(Reply, 5, 200), (Push, 5, 429)]);
    let message = outbox(&bot).await.remove(0);
    assert!(matches!(message.outcome, SendOutcome::PartialFailed { .. }));
    assert_eq!(
        message.outcome.to_string(),
        "partly sent, without part 2, 3 (rate_limit: the monthly message quota is spent \
        (429 You have reached your monthly limit.))"
    );

    bot.fake.set_quota(2);
    bot.post.retry(message.id).await.unwrap();
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), numbers(12));
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_may_have_arrived_is_never_pushed_until_an_operator_says_so() {
    for (fault, shown) in [(Fault::After(Mishap::Reset), 1), (Fault::Before(Mishap::Hang), 0)] {
        let bot = start().await;
        bot.serve(echo);
        bot.fake.faults.on(Op::Send).inject(fault);
        bot.fake.say(ANN, "hi");
        bot.run_for(120).await;
        assert_eq!(states(&bot).await, [UnknownAfterSend]);
        assert!(attempts(&bot).iter().all(|attempt| attempt.0 == Reply));
        assert_eq!((bot.fake.visible(ANN).len(), bot.fake.faults.count(Op::Send)), (shown, 2));

        if shown == 0 {
            bot.post.resolve(outbox(&bot).await[0].id, Resolution::NotSent).await.unwrap();
            bot.run_for(5).await;
            assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_was_lost_or_came_late_shows_once() {
    let rate_limit = Fault::Before(Mishap::RateLimit(secs(1)));
    for fault in [Fault::Before(Mishap::Reset), Fault::AcceptLate(secs(5)), rate_limit] {
        let bot = start().await;
        bot.serve(echo);
        bot.fake.faults.on(Op::Send).inject(fault);
        bot.fake.say(ANN, "hi");
        bot.run_for(10).await;
        assert_eq!(attempts(&bot)[0], (Reply, 1, 200));
        assert_eq!(
            (bot.fake.visible(ANN), states(&bot).await),
            (vec!["re: hi".into()], vec![Sent])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_first_message_of_a_turn_uses_the_token() {
    let bot = start().await;
    bot.serve(two_messages);
    bot.fake.say(ANN, "hi");
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Reply, 1, 200), (Push, 1, 200)]);
    assert_eq!(bot.fake.visible(ANN), ["wait", "done"]);
}

/// Had it tried the spent token, the lost refusal would have left it unknown, and not shown.
#[tokio::test(start_paused = true)]
async fn a_spent_token_puts_no_later_message_in_doubt() {
    let bot = start().await;
    bot.serve(two_messages);
    bot.fake.faults.on(Op::Send).after(1).inject(Fault::After(Mishap::Reset));
    bot.fake.say(ANN, "hi");
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["wait", "done"]);
    assert_eq!(states(&bot).await, [Sent, Sent]);
}

#[tokio::test(start_paused = true)]
async fn the_choice_of_a_reply_and_its_claim_on_the_token_survive_a_kill_before_the_commit() {
    let mut bot = start().await;
    bot.serve(two_messages);
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    bot.fake.say(ANN, "hi");
    bot.run_for(2).await;
    assert_eq!(bot.fake.visible(ANN), ["wait"]);
    bot.crash().await;
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Reply, 1, 200), (Reply, 1, 400), (Push, 1, 200)]);
    assert_eq!(bot.fake.visible(ANN), ["wait", "done"]);
    assert_eq!(states(&bot).await, [UnknownAfterSend, Sent]);
}

#[tokio::test(start_paused = true)]
async fn push_only_recovers_an_answer_that_a_kill_cut_off() {
    let mut bot = start_with(|config| config.push_only(true)).await;
    bot.serve(echo);
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    bot.fake.say(ANN, "hi");
    bot.run_for(2).await;
    bot.crash().await;
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Push, 1, 200), (Push, 1, 409)]);
    assert_eq!((bot.fake.visible(ANN), states(&bot).await), (vec!["re: hi".into()], vec![Sent]));
    assert!(!bot.rig.stored_text().contains(REPLY_TOKEN_PREFIX));
}

#[tokio::test(start_paused = true)]
async fn a_reply_token_is_in_no_event_listing_log_or_debug() {
    let (logs, bot) = (Logs::capture(), start().await);
    bot.serve(async |turn: Turn| Ok(format!("{turn:?} {}", turn.raw())));
    bot.fake.faults.on(Op::Send).inject(Fault::Before(Mishap::Refused(FailureKind::Permission)));
    bot.fake.say(ANN, "hi");
    let cut_short = bot.fake.text_event(ANN, ANN, "cut short").to_string();
    bot.fake.deliver_body(&format!(r#"{{"events":[{cut_short}"#));
    bot.fake.deliver([json!({ "type": "message", "replyToken": REPLY_TOKEN_PREFIX })]);
    bot.run_for(5).await;
    let events = bot.post.events(None, None, 9).await.unwrap();
    assert_eq!((events.len(), bot.fake.visible(ANN).len()), (3, 1));

    let route = json!({ "reply": { "token": REPLY_TOKEN_PREFIX, "until": 0 } });
    let (chat, payloads, options) = (ANN.into(), payloads(1), SendOptions::default());
    let mut draft = Draft::new(&chat, &payloads, &options);
    draft.route = Some(&route);
    let (part, state) = (bot.fake.adapter().plan(&draft).unwrap().remove(0), Default::default());
    assert!(part.needs_preparing());

    let (messages, request) = (outbox(&bot).await, Request::new(&chat, &part, &state));
    let seen = format!("{events:?} {messages:?} {draft:?} {request:?} {}", logs.text());
    assert!(!seen.contains(REPLY_TOKEN_PREFIX), "{seen}");
}
