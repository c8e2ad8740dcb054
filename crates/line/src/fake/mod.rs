//! A Messaging API server on loopback, for tests.
//!
//! It follows LINE's reference and OpenAPI file, and shares no code with the adapter. Any chat with
//! a well-formed id exists: see [`user`] and [`group`].

mod messages;
mod people;
mod requests;
mod subject;
mod world;

use std::sync::Arc;
use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, json};
use chatpost_testkit::{Faults, Op, Webhooks, clock};
use parking_lot::Mutex;
pub use people::REPLY_TOKEN_PREFIX;
use serde_json::{Value, json};
pub use subject::LineSubject;
pub use world::{Attempt, Shown, Via};

use self::requests::{LOADING, PUSH, REPLY};
use self::world::World;
use crate::{Config, Line};

/// The channel access token that the server starts out accepting.
pub const TOKEN: &str = "MARKER+of/an+access/token0123456789=";
/// The channel secret that it signs webhooks with.
pub const SECRET: &str = "MARKER-of-a-channel-secret";
const BOT: usize = 0xB07;

/// The id of a user, which is also that of the one-to-one chat with them.
pub fn user(number: usize) -> String {
    format!("U{number:032x}")
}

/// The id of a group.
pub fn group(number: usize) -> String {
    format!("C{number:032x}")
}

/// The server, until it is dropped.
#[derive(Debug)]
pub struct FakeLine {
    /// What goes wrong, and every call that has arrived.
    pub faults: Faults,
    /// The socket.
    pub server: FakeServer,
    /// The signed requests for the bot's webhook.
    pub webhooks: Webhooks,
    api: Arc<MessagingApi>,
}

#[derive(Debug)]
struct MessagingApi(Mutex<World>);

impl FakeLine {
    /// Starts a server that knows one bot, with no quota.
    pub fn start() -> Self {
        let api = Arc::new(MessagingApi(Mutex::new(World::new(TOKEN, clock()))));
        let (faults, webhooks) = (Faults::default(), Webhooks::default());
        Self { server: FakeServer::start(api.clone(), faults.clone()), faults, webhooks, api }
    }

    /// Settings that point at this server, with its secret and the token that it accepts.
    pub fn config(&self) -> Config {
        Config::new(self.api.0.lock().token.as_str()).secret(SECRET).api_url(self.server.url())
    }

    /// An adapter for this server.
    pub fn adapter(&self) -> Line {
        self.config().build().expect("the fake's settings are valid")
    }

    /// Revokes the access token, and accepts this one instead.
    pub fn replace_token(&self, token: &str) {
        self.api.0.lock().token = token.into();
    }

    /// Allows this many more pushes this month.
    pub fn set_quota(&self, pushes: usize) {
        self.api.0.lock().quota = Some(pushes);
    }

    /// Ends every reply token before its time, as LINE says that it may.
    pub fn expire_reply_tokens(&self) {
        self.api.0.lock().reply_tokens.clear();
    }

    /// Stops taking the quote tokens that have been given out so far.
    pub fn revoke_quote_tokens(&self) {
        self.api.0.lock().quote_tokens.clear();
    }

    /// The bot's messages in a chat, oldest first.
    pub fn messages(&self, chat: &str) -> Vec<Shown> {
        self.api.0.lock().chats.get(chat).cloned().unwrap_or_default()
    }

    /// The texts of the bot's messages in a chat, oldest first.
    pub fn visible(&self, chat: &str) -> Vec<String> {
        self.messages(chat).into_iter().map(|message| message.text).collect()
    }

    /// Every reply and push that got past the faults, whether or not it was accepted.
    pub fn attempts(&self) -> Vec<Attempt> {
        self.api.0.lock().attempts.clone()
    }

    /// Whether a chat shows the loading indicator.
    pub fn is_loading(&self, chat: &str) -> bool {
        let world = self.api.0.lock();
        world.loading.get(chat).is_some_and(|&until| world.clock.now() < until)
    }
}

impl AsRef<Webhooks> for FakeLine {
    fn as_ref(&self) -> &Webhooks {
        &self.webhooks
    }
}

fn error(status: u16, message: &str) -> Box<Response> {
    json(status, &json!({ "message": message })).into()
}

fn unauthorized() -> Box<Response> {
    error(401, "Authentication failed due to the following reason: invalid token.")
}

/// A result, or the error response.
type Answer<T = Response> = Result<T, Box<Response>>;

#[async_trait]
impl FakeApi for MessagingApi {
    fn classify(&self, request: &Request) -> (Op, String) {
        let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let text = |field: &str| body[field].as_str().unwrap_or_default().to_owned();
        match request.uri().path() {
            PUSH => (Op::Send, text("to")),
            REPLY => {
                let world = self.0.lock();
                let token = world.reply_tokens.get(&text("replyToken"));
                (Op::Send, token.map(|token| token.chat.clone()).unwrap_or_default())
            }
            LOADING => (Op::Typing, text("chatId")),
            _ => (Op::Other, String::new()),
        }
    }

    async fn handle(&self, request: Request) -> Response {
        self.0.lock().handle(&request)
    }

    fn rate_limited(&self, _: Duration) -> Response {
        *error(429, "The API rate limit has been exceeded. Try again later.")
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        *match kind {
            FailureKind::Auth => unauthorized(),
            FailureKind::Permission => {
                error(403, "Access to this API is not available for your account")
            }
            FailureKind::NotFound => error(400, "Failed to send messages"),
            _ => requests::invalid("messages[0].text", "May not be empty"),
        }
    }

    fn server_error(&self, path: &str) -> Response {
        *error(500, &format!("Internal server error at {path}, for {TOKEN}"))
    }
}
