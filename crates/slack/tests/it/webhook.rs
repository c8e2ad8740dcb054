//! The Events API's requests.

use chatpost::adapter::{MAX_WEBHOOK_BYTES, WebhookRequest};
use chatpost_slack::fake::{FakeSlack, signature};
use chatpost_testkit::{ACCOUNT, Rig, clock};

use crate::start;

const CHALLENGE: &str = r#"{"type":"url_verification","challenge":"abc"}"#;

fn signed(seconds_off: i64, body: &str) -> WebhookRequest {
    let timestamp = (clock().now().as_millis() / 1000).saturating_add(seconds_off);
    let mut request = WebhookRequest::new(Default::default(), body.to_owned().into());
    request.headers.insert("x-slack-request-timestamp", timestamp.into());
    request.headers.insert("x-slack-signature", signature(timestamp, body).parse().unwrap());
    request
}

#[tokio::test(start_paused = true)]
async fn only_a_fresh_signed_request_of_a_sane_size_is_read() {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    slack.use_events_api();
    let post = rig.start(slack.adapter()).await;
    for (request, status, body) in [
        (signed(-290, CHALLENGE), 200, "abc"),
        (signed(-310, CHALLENGE), 401, ""),
        (signed(310, CHALLENGE), 401, ""),
        (signed(i64::MAX, CHALLENGE), 401, ""),
        (WebhookRequest::new(signed(0, "{}").headers, CHALLENGE.into()), 401, ""),
        (signed(0, &" ".repeat(MAX_WEBHOOK_BYTES + 1)), 413, ""),
        (signed(0, "token=MARKER&command=%2Fask"), 200, ""),
    ] {
        let response = post.webhook(ACCOUNT, &request).await;
        assert_eq!((response.status().as_u16(), response.body().as_str()), (status, body));
    }
    assert!(!rig.stored_text().contains("MARKER"));
}

#[tokio::test(start_paused = true)]
async fn a_socket_mode_bot_has_no_webhook() {
    let (_rig, _slack, post) = start().await;
    assert_eq!(post.webhook(ACCOUNT, &signed(0, CHALLENGE)).await.status(), 404);
}
