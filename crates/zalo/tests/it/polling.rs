//! Polling, which has no ack.

use chatpost::store::StoreErrorKind;
use chatpost::{FailureKind, ReceiveHealth};
use chatpost_testkit::{Fault, Logs, Mishap, Op, eventually, to};
use chatpost_zalo::fake::WEBHOOK_URL;

use crate::{ANN, Bot, echo, health, shows, start_polling, why_deaf};

/// A bot that has polled "one", cannot store it, and has "two" waiting.
async fn with_a_full_disk() -> Bot {
    let bot = start_polling().await;
    bot.serve(echo);
    bot.run_for(3).await;
    bot.rig.refuse_writes(Some(StoreErrorKind::Full));
    bot.fake.say(ANN, "one");
    bot.fake.say(ANN, "two");
    bot.run_for(120).await;
    bot
}

#[tokio::test(start_paused = true)]
async fn an_update_is_held_until_the_store_takes_it() {
    let bot = with_a_full_disk().await;
    assert!(health(&bot.post).is_deaf());
    bot.rig.refuse_writes(None);
    bot.run_for(10).await;
    assert_eq!(bot.fake.visible(ANN), ["re: one", "re: two"]);
}

#[tokio::test(start_paused = true)]
async fn a_kill_loses_the_update_in_hand_and_no_other_and_the_log_warns_of_it() {
    let logs = Logs::capture();
    let mut bot = with_a_full_disk().await;
    bot.crash().await;
    bot.serve(echo);
    bot.run_for(10).await;
    assert_eq!(bot.fake.visible(ANN), ["re: two"]);
    assert!(logs.text().contains("polling Zalo can lose updates"));
}

#[tokio::test(start_paused = true)]
async fn an_idle_poll_is_no_error() {
    let bot = start_polling().await;
    bot.serve(echo);
    for _ in 0..40 {
        bot.run_for(3).await;
        assert_eq!(health(&bot.post), ReceiveHealth::Live);
    }
    assert_eq!((bot.fake.faults.count(Op::Receive), bot.fake.faults.count(Op::Other)), (6, 1));
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_goes_wrong_shows_in_health_and_is_made_again() {
    for mishap in [Mishap::Hang, Mishap::ServerError, Mishap::Garbage, Mishap::Reset] {
        let bot = start_polling().await;
        bot.fake.faults.on(Op::Receive).after(1).inject(Fault::Before(mishap));
        bot.serve(echo);
        eventually(|| why_deaf(&bot).is_some()).await;
        assert!(!format!("{:?}", health(&bot.post)).contains("MARKER"));
        bot.fake.say(ANN, "hi");
        bot.run_for(10).await;
        assert_eq!(bot.fake.visible(ANN), ["re: hi"], "{mishap:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_webhook_is_a_conflict_and_is_left_alone() {
    let bot = start_polling().await;
    bot.fake.set_webhook(WEBHOOK_URL);
    bot.serve(echo);
    bot.run_for(60).await;
    assert_eq!(why_deaf(&bot).unwrap().kind, FailureKind::Conflict);
    assert_eq!(bot.fake.webhook_url().as_deref(), Some(WEBHOOK_URL));
    assert_eq!(bot.fake.faults.count(Op::Receive), 0);
    assert_eq!(shows(&bot, to(ANN).plain("it still sends")).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_revoked_token_stops_the_polling() {
    let bot = start_polling().await;
    bot.serve(echo);
    bot.run_for(3).await;
    bot.fake.replace_token("4242424242:another");
    bot.run_for(120).await;
    assert!(matches!(health(&bot.post), ReceiveHealth::Unauthorized(_)));
    assert_eq!(bot.fake.faults.count(Op::Receive), 3);
}
