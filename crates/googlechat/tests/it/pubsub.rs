//! Pulling from a subscription.

use chatpost::{DropReason, FailureKind, ReceiveHealth};
use chatpost_googlechat::fake::{Setup, direct};
use chatpost_testkit::{Fault, Mishap, Op, eventually};

use crate::{DM, calls_to, echo, echoing, health, received, secs, start_with};

#[tokio::test(start_paused = true)]
async fn what_was_said_during_downtime_arrives_once_and_in_order() {
    let mut bot = start_with(Setup::PubSub, |config| config).await;
    let questions = Vec::from_iter((0..120).map(|number| number.to_string()));
    questions.iter().for_each(|question| drop(bot.fake.say(direct(1), question)));
    bot.crash_for(secs(3 * 86_400)).await;
    bot.serve(echo);
    eventually(|| bot.fake.visible(&direct(1)).len() == 120).await;
    assert!(received(&bot).await.iter().map(|event| &event.text).eq(&questions));
    assert_eq!((bot.fake.backlog(), calls_to(&bot, "ack")), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn a_lost_pull_or_ack_costs_only_a_redelivery() {
    let bot = start_with(Setup::PubSub, |config| config).await;
    bot.fake.faults.on(Op::Receive).inject(Fault::After(Mishap::Reset));
    bot.fake.faults.on(Op::Other).in_chat("ack").inject(Fault::Before(Mishap::ServerError));
    bot.fake.say(DM, "hi");
    bot.serve(echo);
    bot.run_for(40).await;
    assert_eq!((bot.fake.visible(DM), bot.fake.backlog()), (vec!["re: hi".into()], 0));
    assert_eq!(bot.post.health()[0].dropped[&DropReason::Duplicate], 1);
}

#[tokio::test(start_paused = true)]
async fn a_quiet_subscription_is_healthy_and_a_hung_pull_is_replaced() {
    let bot = echoing(Setup::PubSub).await;
    for seconds in [1, 130] {
        bot.run_for(seconds).await;
        assert_eq!(health(&bot.post), ReceiveHealth::Live);
    }
    bot.fake.faults.on(Op::Receive).inject(Fault::Before(Mishap::Hang));
    eventually(|| health(&bot.post).is_deaf()).await;
    bot.fake.say(DM, "hi");
    eventually(|| bot.fake.visible(DM) == ["re: hi"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_missing_subscription_shows_in_health_and_is_not_hammered() {
    const MISSING: &str = "projects/test-only/subscriptions/other";
    let bot = start_with(Setup::PubSub, |config| config.subscription(MISSING)).await;
    bot.serve(echo);
    bot.run_for(60).await;
    assert!(
        matches!(health(&bot.post), ReceiveHealth::Failing(it) if it.kind == FailureKind::NotFound)
    );
    assert!(bot.fake.faults.count(Op::Receive) < 15);
}
