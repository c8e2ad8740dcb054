//! A Bot API server on loopback, for tests.
//!
//! It follows Zalo's reference, and shares no code with the adapter. Errors come with HTTP 200, and
//! a poll takes its update away for good. Any chat with a well-formed id exists: see [`user`].

mod people;
mod subject;
mod world;

use std::sync::Arc;
use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, json};
use chatpost_testkit::{Faults, Op, Webhooks};
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use subject::ZaloSubject;
use tokio::sync::Notify;
pub use world::Shown;

use self::world::World;
use crate::{Config, Zalo};

/// The token that the server starts out accepting.
pub const TOKEN: &str = "4242424242:MARKER-of-a-token";
/// The bot's account name.
pub const NAME: &str = "bot.chatpost";
/// A secret for a webhook.
pub const SECRET: &str = "MARKER-of-a-webhook-secret";
/// An address for a webhook. Nothing connects to it: requests wait in [`FakeZalo::webhooks`].
pub const WEBHOOK_URL: &str = "https://bot.example.org/webhook/zalo";

/// The id of a user, which is also that of the private chat with them.
pub fn user(number: usize) -> String {
    format!("{number:020x}")
}

/// The server, until it is dropped.
#[derive(Debug)]
pub struct FakeZalo {
    /// What goes wrong, and every call that has arrived.
    pub faults: Faults,
    /// The socket.
    pub server: FakeServer,
    /// The requests for the bot's webhook, while it has one.
    pub webhooks: Webhooks,
    api: Arc<BotApi>,
}

#[derive(Debug)]
struct BotApi {
    world: Mutex<World>,
    arrivals: Notify,
}

impl FakeZalo {
    /// Starts a server that knows one bot, with no webhook.
    pub fn start() -> Self {
        let api = Arc::new(BotApi { world: Mutex::new(World::new()), arrivals: Notify::new() });
        let (faults, webhooks) = (Faults::default(), Webhooks::default());
        Self { server: FakeServer::start(api.clone(), faults.clone()), faults, webhooks, api }
    }

    /// Settings that poll this server, with the token that it accepts.
    pub fn config(&self) -> Config {
        Config::new(self.api.world.lock().token.as_str()).api_url(self.server.url())
    }

    /// An adapter that polls this server.
    pub fn adapter(&self) -> Zalo {
        self.config().build().expect("the fake's settings are valid")
    }

    /// Revokes the token, and accepts this one instead.
    pub fn replace_token(&self, token: &str) {
        self.api.world.lock().token = token.into();
    }

    /// Registers a webhook with [`SECRET`], as the bot's owner might.
    pub fn set_webhook(&self, url: &str) {
        self.api.world.lock().webhook = Some((url.into(), SECRET.into()));
    }

    /// Where the webhook is registered.
    pub fn webhook_url(&self) -> Option<String> {
        self.api.world.lock().webhook.clone().map(|(url, _)| url)
    }

    /// Whether the request with which Zalo tries a new webhook fails.
    pub fn fail_verification(&self, fails: bool) {
        self.api.world.lock().verification_fails = fails;
    }

    /// Answers the next call that would post with this status and body, and posts nothing.
    pub fn answer_next_send(&self, status: u16, body: Value) {
        self.api.world.lock().scripted.push_back((status, body));
    }

    /// The bot's messages in a chat, oldest first.
    pub fn messages(&self, chat: &str) -> Vec<Shown> {
        self.api.world.lock().chats.get(chat).cloned().unwrap_or_default()
    }

    /// The texts and captions of the bot's messages in a chat, oldest first.
    pub fn visible(&self, chat: &str) -> Vec<String> {
        self.messages(chat).into_iter().map(|message| message.text).collect()
    }
}

impl AsRef<Webhooks> for FakeZalo {
    fn as_ref(&self) -> &Webhooks {
        &self.webhooks
    }
}

impl BotApi {
    /// Waits for one update, and forgets it whether or not the answer arrives.
    async fn poll(&self, fields: &Value) -> Response {
        let seconds = match &fields["timeout"] {
            Value::Null => Some(30),
            timeout => timeout.as_str().and_then(|seconds| seconds.parse().ok()),
        };
        let Some(seconds) = seconds else { return error(400, "timeout must be a string") };
        let next = async {
            loop {
                let arrived = self.arrivals.notified();
                if self.world.lock().webhook.is_some() {
                    return error(400, "getUpdates is not available while a webhook is set");
                }
                if let Some(update) = self.world.lock().updates.pop_front() {
                    return Response::new(format!(r#"{{"ok":true,"result":{update}}}"#));
                }
                arrived.await;
            }
        };
        let answer = tokio::time::timeout(Duration::from_secs(seconds), next).await;
        answer.unwrap_or_else(|_| error(408, "Request timeout"))
    }
}

fn error(code: u16, description: &str) -> Response {
    json(200, &json!({ "ok": false, "error_code": code, "description": description }))
}

#[async_trait]
impl FakeApi for BotApi {
    fn classify(&self, request: &Request) -> (Op, String) {
        let fields: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let op = match request.uri().path().rsplit('/').next().unwrap_or_default() {
            "sendMessage" | "sendPhoto" | "sendSticker" | "sendVoice" => Op::Send,
            "sendChatAction" => Op::Typing,
            "getUpdates" => Op::Receive,
            _ => Op::Other,
        };
        (op, fields["chat_id"].as_str().unwrap_or_default().into())
    }

    async fn handle(&self, request: Request) -> Response {
        let path = request.uri().path();
        let Some((token, method)) = path.strip_prefix("/bot").and_then(|it| it.split_once('/'))
        else {
            return self.world.lock().file(path);
        };
        if token != self.world.lock().token {
            return self.refusal(FailureKind::Auth);
        }
        let is_json =
            request.headers().get("content-type").is_some_and(|it| it == "application/json");
        match serde_json::from_slice(request.body()) {
            Ok(fields @ Value::Object(_)) if is_json && request.method() == "POST" => {
                match method {
                    "getUpdates" => self.poll(&fields).await,
                    _ => self.world.lock().call(method, &fields),
                }
            }
            _ => self.refusal(FailureKind::InvalidPayload),
        }
    }

    fn rate_limited(&self, _: Duration) -> Response {
        error(429, "Quota exceeded")
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        match kind {
            FailureKind::Auth => error(401, "Unauthorized"),
            FailureKind::NotFound => world::no_such_chat(),
            _ => error(400, "Bad request"),
        }
    }

    fn server_error(&self, path: &str) -> Response {
        error(403, &format!("Internal server error at {}", path.replace(':', "%3A")))
    }
}
