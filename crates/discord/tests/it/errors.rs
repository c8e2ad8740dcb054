//! Responses that the fake platform does not give by itself.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::Certainty::{MaybePosted, NotPosted};
use chatpost::adapter::{LimitScope, RetryAfter, async_trait};
use chatpost::{Failure, FailureKind, MessageAdapter};
use chatpost_discord::Config;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response};
use chatpost_testkit::{Faults, Op};

struct Canned(u16, &'static str);

#[async_trait]
impl FakeApi for Canned {
    fn classify(&self, _: &Request) -> (Op, String) {
        (Op::Other, String::new())
    }

    async fn handle(&self, _: Request) -> Response {
        let mut response = Response::new(self.1.into());
        *response.status_mut() = self.0.try_into().unwrap();
        response.headers_mut().insert("retry-after", 9.into());
        response
    }
}

async fn failure(status: u16, body: &'static str) -> Failure {
    let server = FakeServer::start(Arc::new(Canned(status, body)), Faults::default());
    let adapter = Config::new("MARKER").api_url(server.url()).build().unwrap();
    adapter.typing(&"1".into()).await.unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn only_an_explicit_refusal_proves_that_nothing_was_posted() {
    use FailureKind::*;
    let cases = [
        (400, r#"{"code":200000,"message":"Blocked by moderation"}"#, Permission, NotPosted),
        (400, r#"{"code":40058,"message":"A forum channel"}"#, InvalidPayload, NotPosted),
        (400, r#"{"code":130000,"message":"Overloaded"}"#, Transient, MaybePosted),
        (401, r#"{"code":0,"message":"Bad token MARKER"}"#, Auth, NotPosted),
        (401, "<html>a proxy</html>", Transient, NotPosted),
        (502, "<html>a proxy</html>", Transient, MaybePosted),
        (302, "", Unknown, MaybePosted),
    ];
    for (status, body, kind, certainty) in cases {
        let failure = failure(status, body).await;
        assert_eq!((failure.kind, failure.certainty), (kind, certainty), "{body}");
        assert!(!failure.detail.contains("MARKER"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_429_says_how_long_and_what_has_to_wait() {
    let cases = [
        (r#"{"message":"Wait","retry_after":0.5,"global":true}"#, 500, LimitScope::Account),
        (r#"{"message":"Slow mode","code":20016,"retry_after":2}"#, 2000, LimitScope::ChatMethod),
        (r#"{"message":"Wait","retry_after":-1}"#, 9000, LimitScope::ChatMethod),
        ("<html>banned</html>", 9000, LimitScope::Account),
    ];
    for (body, millis, scope) in cases {
        let wait = RetryAfter::Wait { delay: Duration::from_millis(millis), scope };
        assert_eq!(failure(429, body).await.retry_after, Some(wait), "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_names_the_bot_or_refuses_its_token() {
    let (discord, state) = (chatpost_discord::fake::FakeDiscord::start(), Default::default());
    let adapter = discord.adapter();
    assert_eq!(adapter.check(&state).await.unwrap().as_deref(), Some("user424242"));
    discord.replace_token("another");
    assert_eq!(adapter.check(&state).await.unwrap_err().kind, chatpost::FailureKind::Auth);
}
