//! Receiving by webhook.

use chatpost::adapter::WebhookRequest;
use chatpost::{Allow, FailureKind, ReceiveHealth};
use chatpost_telegram::fake::FakeTelegram;
use chatpost_testkit::{ACCOUNT, Op, Rig, eventually};
use tokio::time::sleep;

use crate::{echo, secs, start};

/// Without its last slash it would be another address.
const URL: &str = "https://127.0.0.1/webhook/bot/";

fn request(secret: Option<&str>, body: String) -> WebhookRequest {
    let header = |secret: &str| {
        ("X-Telegram-Bot-Api-Secret-Token".parse().unwrap(), secret.parse().unwrap())
    };
    WebhookRequest::new(secret.map(header).into_iter().collect(), body.into())
}

#[tokio::test(start_paused = true)]
async fn the_webhook_is_registered_authenticated_and_watched() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let post = rig
        .start(telegram.config().webhook_secret("s3cret").webhook_url(URL).build().unwrap())
        .await;
    rig.serve(&post, Allow::anyone(), echo);
    eventually(|| post.health()[0].receiving == ReceiveHealth::Live).await;
    let registered = telegram.webhook().unwrap();
    assert_eq!((&registered["url"], &registered["secret_token"]), (&URL.into(), &"s3cret".into()));

    telegram.say(5, 5, "hi");
    let update = telegram.unconfirmed()[0].to_string();
    for (secret, status) in
        [(None, 401), (Some("s3cre"), 401), (Some("s3cret"), 200), (Some("s3cret"), 200)]
    {
        assert_eq!(post.webhook(ACCOUNT, &request(secret, update.clone())).await.status(), status);
    }
    sleep(secs(5)).await;
    assert_eq!(
        (telegram.visible(5), telegram.faults.count(Op::Receive)),
        (vec!["re: hi".into()], 0)
    );

    telegram.report_webhook_error("Connection refused");
    let failing =
        |it| matches!(it, ReceiveHealth::Failing(it) if it.detail.ends_with("Connection refused"));
    eventually(|| failing(post.health()[0].receiving.clone())).await;
}

#[tokio::test(start_paused = true)]
async fn a_polling_bot_has_no_webhook_and_does_not_remove_anothers() {
    let (rig, telegram, post) = start().await;
    assert_eq!(post.webhook(ACCOUNT, &request(Some(""), "{}".into())).await.status(), 404);

    let elsewhere = Rig::new();
    let other = elsewhere
        .start(telegram.config().webhook_secret("s").webhook_url(URL).build().unwrap())
        .await;
    elsewhere.serve(&other, Allow::anyone(), echo);
    eventually(|| telegram.webhook().is_some()).await;
    rig.serve(&post, Allow::anyone(), echo);
    sleep(secs(10)).await;
    let health = post.health()[0].receiving.clone();
    assert!(matches!(health, ReceiveHealth::Failing(it) if it.kind == FailureKind::Conflict));
    assert!(telegram.webhook().is_some());
}
