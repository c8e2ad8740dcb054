//! Catching up after downtime.

use chatpost_slack::fake::FakeSlack;
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually};
use tokio::time::sleep;

use crate::{bot, secs};

/// A workspace whose bot has run once, and is now down.
async fn down(events_api: bool) -> (Rig, FakeSlack, String) {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    let thread = slack.say("C1", None, "<@UBOT> before the first start");
    sleep(secs(400)).await;
    if events_api {
        slack.use_events_api();
    }
    rig.kill(bot(&rig, &slack).await).await;
    (rig, slack, thread)
}

#[tokio::test(start_paused = true)]
async fn what_slack_gave_up_on_is_answered_once_and_in_order() {
    for events_api in [false, true] {
        let (rig, slack, thread) = down(events_api).await;
        (0..120).for_each(|number| _ = slack.say("D1", None, &number.to_string()));
        slack.say("C1", Some(&thread), "<@UBOT> in an old thread");
        sleep(secs(400)).await;

        let answers: Vec<_> = (0..120).map(|number| format!("re: {number}")).collect();
        for _ in 0..2 {
            let post = bot(&rig, &slack).await;
            sleep(secs(140)).await;
            assert_eq!(slack.visible("D1", None), answers);
            assert_eq!(slack.visible("C1", Some(&thread)), ["re: in an old thread"]);
            rig.kill(post).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_event_waits_behind_its_channels_gap_even_through_a_kill() {
    let (rig, slack, _) = down(false).await;
    slack.say("D1", None, "missed");
    sleep(secs(400)).await;
    slack.faults.on(Op::LookUp).in_chat("D1").inject(Fault::Before(Mishap::RateLimit(secs(60))));
    let post = bot(&rig, &slack).await;
    slack.say("D1", None, "live");
    sleep(secs(30)).await;
    assert_eq!((slack.faults.count(Op::Send), slack.unacked()), (0, 1));
    rig.kill(post).await;

    let _post = bot(&rig, &slack).await;
    sleep(secs(60)).await;
    assert_eq!(slack.visible("D1", None), ["re: missed", "re: live"]);
}

#[tokio::test(start_paused = true)]
async fn more_channels_than_the_rate_allows_are_caught_up_on_one_connection() {
    let (rig, slack, _) = down(false).await;
    (100..220).for_each(|number| _ = slack.say(&format!("D{number}"), None, "missed"));
    sleep(secs(400)).await;
    slack.set(|it| it.rate_limits = true);
    let _post = bot(&rig, &slack).await;
    eventually(|| slack.faults.count(Op::Send) == 120).await;
    assert!(slack.throttled() > 0);
    assert_eq!(slack.faults.count(Op::Receive), 2);
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_may_not_read_history_still_hears() {
    for method in ["users.conversations", "conversations.history"] {
        let (rig, slack, _) = down(false).await;
        slack.set(|it| it.forbidden.push(method));
        let _post = bot(&rig, &slack).await;
        slack.say("D1", None, "hi");
        eventually(|| slack.visible("D1", None) == ["re: hi"]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_first_start_answers_no_retry_of_an_older_message() {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    slack.say("D1", None, "too early");
    sleep(secs(1)).await;
    let _post = bot(&rig, &slack).await;
    slack.say("D1", None, "hi");
    sleep(secs(10)).await;
    assert_eq!((slack.visible("D1", None), slack.unacked()), (vec!["re: hi".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_channel_that_cannot_be_read_does_not_hold_up_the_others() {
    let (rig, slack, _) = down(false).await;
    slack.set(|it| it.broken.push(("C1", "channel_is_limited_access")));
    slack.set(|it| it.broken.push(("C2", "an_error_of_next_year")));
    slack.say("C2", None, "unreadable");
    slack.say("D1", None, "missed");
    sleep(secs(400)).await;
    let _post = bot(&rig, &slack).await;
    sleep(secs(60)).await;
    assert_eq!(slack.visible("D1", None), ["re: missed"]);
}

#[tokio::test(start_paused = true)]
async fn a_long_rate_limit_keeps_the_socket_and_holds_up_no_channel_that_has_caught_up() {
    let (rig, slack, _) = down(false).await;
    slack.say("D1", None, "missed");
    sleep(secs(400)).await;
    slack.faults.on(Op::LookUp).in_chat("D1").inject(Fault::Before(Mishap::RateLimit(secs(120))));
    let _post = bot(&rig, &slack).await;
    sleep(secs(60)).await;
    let ts = slack.say("C1", None, "<@UBOT> live");
    sleep(secs(5)).await;
    assert_eq!(slack.visible("C1", Some(&ts)), ["re: live"]);
    assert!(slack.visible("D1", None).is_empty());
    eventually(|| slack.visible("D1", None) == ["re: missed"]).await;
    assert_eq!(slack.faults.count(Op::Receive), 2);
}
