//! The key, and its access tokens.

use chatpost::adapter::ChannelState;
use chatpost::{FailureKind, MessageAdapter};
use chatpost_googlechat::Config;
use chatpost_googlechat::fake::{ACCESS_TOKEN_PREFIX, FakeGoogleChat, SUBSCRIPTION, Setup, direct};
use chatpost_testkit::http::{FakeServer, json};
use chatpost_testkit::{Fault, Faults, Logs, Mishap, Op, eventually, to};
use serde_json::{Value, json};
use tokio::time::{advance, sleep};

use crate::{DM, calls_to, secs, start};

#[tokio::test(start_paused = true)]
async fn calls_share_one_token_which_is_renewed_before_it_ends() {
    let bot = start().await;
    for chat in 0..20 {
        bot.post.enqueue(to(&direct(chat)).plain("hi")).await.unwrap();
    }
    bot.post.drain().await.unwrap();
    assert_eq!(calls_to(&bot, "token"), 1);
    advance(secs(56 * 60)).await;
    bot.send(to(DM).plain("later")).await;
    assert_eq!((calls_to(&bot, "token"), bot.fake.faults.count(Op::Send)), (2, 21));
}

#[tokio::test(start_paused = true)]
async fn a_token_that_ends_early_is_replaced_without_a_pause() {
    let bot = start().await;
    bot.send(to(DM).plain("one")).await;
    advance(secs(120)).await;
    bot.fake.revoke_tokens();
    bot.send(to(DM).plain("two")).await;
    assert_eq!(bot.fake.visible(DM), ["one", "two"]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_of_every_token_pauses_the_account() {
    let bot = start().await;
    bot.send(to(DM).plain("one")).await;
    advance(secs(120)).await;
    bot.fake.faults.on(Op::Send).always().inject(Fault::Before(Mishap::Refused(FailureKind::Auth)));
    bot.post.enqueue(to(DM).plain("two")).await.unwrap();
    sleep(secs(60)).await;
    assert!(bot.post.health()[0].paused.is_some());
    assert_eq!(bot.fake.faults.count(Op::Send), 3);
}

#[tokio::test(start_paused = true)]
async fn a_revoked_key_pauses_the_account_until_it_is_replaced_and_nothing_leaks() {
    let (logs, mut bot) = (Logs::capture(), start().await);
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::ServerError));
    let message = bot.post.enqueue(to(DM).plain("once")).await.unwrap();
    eventually(|| !bot.fake.visible(DM).is_empty()).await;
    // Lets the answer arrive, but not the repeat leave.
    sleep(secs(1) / 10).await;
    bot.fake.replace_key();
    advance(secs(120)).await;
    eventually(|| bot.post.health()[0].paused.is_some()).await;
    let paused = bot.post.health().remove(0).paused.unwrap();
    assert!(paused.detail.contains("invalid_grant"), "{paused}");

    bot.crash_for(secs(1)).await;
    let outcome = bot.post.delivery(message.id().unwrap()).await.unwrap().outcome().await;
    assert!(outcome.into_result().is_ok());
    assert_eq!(bot.fake.visible(DM), ["once"]);
    let seen = format!("{paused} {} {}", logs.text(), bot.rig.stored_text());
    // Every JWT starts with the last of these.
    for secret in [ACCESS_TOKEN_PREFIX, "PRIVATE KEY", "eyJ"] {
        assert!(!seen.contains(secret), "{secret}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_that_an_error_repeats_is_in_no_field_of_the_failure() {
    let chat = FakeGoogleChat::start(Setup::ProjectNumber);
    let token = format!("{ACCESS_TOKEN_PREFIX}1");
    let answer = json(400, &json!({ "error": { "status": token, "message": token } }));
    let api = FakeServer::answering(answer, Faults::default());
    let adapter = chat.config().api_url(api.url()).build().unwrap();
    let failure = adapter.check(&ChannelState::default()).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::InvalidPayload);
    assert!(!format!("{failure:?}").contains(ACCESS_TOKEN_PREFIX), "{failure:?}");
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_token_endpoint_is_waited_out() {
    let bot = start().await;
    for mishap in [Mishap::ServerError, Mishap::Garbage, Mishap::Hang, Mishap::RateLimit(secs(1))] {
        bot.fake.faults.on(Op::Other).in_chat("token").inject(Fault::Before(mishap));
    }
    bot.send(to(DM).plain("hi")).await;
    assert_eq!((calls_to(&bot, "token"), bot.fake.faults.count(Op::Send)), (5, 1));
}

#[tokio::test(start_paused = true)]
async fn bad_settings_are_named_and_the_key_is_never_quoted() {
    let chat = FakeGoogleChat::start(Setup::PubSub);
    let with_key = |key: String| Config::new(key).api_url(chat.server.url());
    let changed = |field: &str, value: &str| {
        let mut key: Value = chat.key_file().parse().unwrap();
        key[field] = value.into();
        with_key(key.to_string())
    };
    let good = || with_key(chat.key_file());
    for (config, fault) in [
        (with_key(chat.key_file().replace('}', "")), "whole JSON file"),
        (changed("type", "external_account"), "`service_account`"),
        (changed("client_email", ""), "no `client_email`"),
        (changed("private_key", "PRIVATE KEY"), "not an RSA key"),
        (changed("token_uri", "ftp://127.0.0.1/token"), "https address"),
        (Config::from_key_file(chat.key_file()).api_url(chat.server.url()), "cannot read"),
        (good().subscription("chat-events"), "projects/PROJECT/subscriptions/NAME"),
        (good().subscription(SUBSCRIPTION).project_number("1"), "not both"),
        (good().project_number("my-project"), "not its id"),
        (good().add_on_account("a@b.gserviceaccount.com"), "`endpoint_url`"),
        (good().endpoint_url("bot"), "web address"),
        (good().text_limit(32_001), "from 1000 to 30000"),
    ] {
        let error = config.build().unwrap_err().to_string();
        assert!(error.contains(fault) && !error.contains("PRIVATE KEY"), "{fault}: {error}");
    }
    assert!(chat.faults.calls().is_empty());
    assert!(good().build().unwrap().profile().identity.ends_with(".gserviceaccount.com"));
}

#[tokio::test(start_paused = true)]
async fn a_check_tries_the_key_the_subscription_and_the_certificates() {
    let check =
        async |config: Config| config.build().unwrap().check(&ChannelState::default()).await;
    let (pulled, called) =
        (FakeGoogleChat::start(Setup::PubSub), FakeGoogleChat::start(Setup::AddOn));
    for chat in [&pulled, &called] {
        assert_eq!(check(chat.config()).await, Ok(Some(chat.adapter().profile().identity)));
        let old = chat.config();
        chat.replace_key();
        assert_eq!(check(old).await.unwrap_err().kind, FailureKind::Auth);
    }
    let missing = pulled.config().subscription("projects/test-only/subscriptions/other");
    assert!(check(missing).await.unwrap_err().detail.contains("Subscriber role"));
    assert_eq!(pulled.faults.count(Op::Receive), 0);
    called.faults.on(Op::Other).in_chat("certs").inject(Fault::Before(Mishap::ServerError));
    assert!(check(called.config()).await.unwrap_err().detail.contains("certificates"));
}
