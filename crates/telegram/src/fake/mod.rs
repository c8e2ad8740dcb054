//! A Bot API server on loopback, for tests.
//!
//! It follows the Bot API reference and the source of Telegram's own server, and shares no code
//! with the adapter. Any chat with a numeric id exists; a negative id is a forum supergroup.

mod content;
mod form;
mod methods;
mod people;
mod subject;
mod text;
mod updates;
mod world;

use std::sync::Arc;
use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, binary, json};
use chatpost_testkit::{Faults, Op};
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use subject::TelegramSubject;
use tokio::sync::Notify;
pub use world::{File, Shown, Trouble};

use self::world::World;
use crate::{Config, Telegram};

/// The bot's user id.
pub const BOT_ID: i64 = 424_242;
/// The bot's username.
pub const USERNAME: &str = "chatpost_test_bot";
/// The token that the server starts out accepting.
pub const TOKEN: &str = "424242:MARKER-of-a-secret_0123456789abcdef";

/// The server, until it is dropped.
#[derive(Debug)]
pub struct FakeTelegram {
    /// What goes wrong, and every call that has arrived.
    pub faults: Faults,
    /// The socket.
    pub server: FakeServer,
    api: Arc<BotApi>,
}

#[derive(Debug, Default)]
struct BotApi {
    world: Mutex<World>,
    /// Wakes a waiting poll.
    news: Notify,
}

impl FakeTelegram {
    /// Starts a server that knows one bot.
    pub fn start() -> Self {
        let (api, faults) = (Arc::new(BotApi::default()), Faults::default());
        api.world.lock().token = TOKEN.into();
        Self { server: FakeServer::start(api.clone(), faults.clone()), faults, api }
    }

    /// Settings that point at this server, with the token that it accepts.
    pub fn config(&self) -> Config {
        Config::new(self.api.world.lock().token.as_str()).api_url(self.server.url())
    }

    /// An adapter for this server.
    pub fn adapter(&self) -> Telegram {
        self.config().build().expect("the fake's settings are valid")
    }

    /// Revokes the token, and accepts this one instead.
    pub fn replace_token(&self, token: &str) {
        self.api.world.lock().token = token.into();
    }

    /// Answers 429 beyond Telegram's published rates. Off by default.
    pub fn enforce_rate_limits(&self) {
        self.api.world.lock().rate_limited = true;
    }

    /// How many calls have been answered 429 for their rate.
    pub fn throttled(&self) -> usize {
        self.api.world.lock().throttled
    }

    /// Has something happen to a chat.
    pub fn trouble(&self, chat: i64, trouble: Trouble) {
        self.api.world.lock().chat(chat).troubles.push(trouble);
    }

    /// Deletes a message, as a person would.
    pub fn remove(&self, chat: i64, message: i64) {
        self.api.world.lock().chat(chat).messages.remove(&message);
    }

    /// The bot's messages in a chat, oldest first.
    pub fn messages(&self, chat: i64) -> Vec<Shown> {
        let mut world = self.api.world.lock();
        world.chat(chat).messages.values().filter(|it| it.from == BOT_ID).cloned().collect()
    }

    /// The texts of the bot's messages in a chat, oldest first.
    pub fn visible(&self, chat: i64) -> Vec<String> {
        self.messages(chat).into_iter().map(|message| message.text).collect()
    }

    /// Every draft that a chat has shown, oldest first.
    pub fn drafts(&self, chat: i64) -> Vec<String> {
        self.api.world.lock().chat(chat).drafts.clone()
    }

    /// Has a person write in a chat, and gives the message's id.
    pub fn say(&self, chat: i64, from: i64, text: &str) -> i64 {
        self.say_with(chat, from, text, json!({}))
    }

    /// Like [`say`](Self::say), with more fields in the `Message`.
    pub fn say_with(&self, chat: i64, from: i64, text: &str, fields: Value) -> i64 {
        let (id, mut message) = {
            let mut world = self.api.world.lock();
            let shown =
                Shown { from, text: text.into(), entities: text::detect(text), ..Shown::default() };
            let id = world.chat(chat).add(shown);
            (id, world.message_json(chat, id))
        };
        for (name, value) in fields.as_object().into_iter().flatten() {
            message[name] = value.clone();
        }
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        self.push_update("message", message);
        id
    }

    /// Queues an update of any kind and shape.
    pub fn push_update(&self, kind: &str, content: Value) {
        self.api.world.lock().updates.push(kind, content);
        self.api.news.notify_waiters();
    }

    /// Makes the next update's id this one, as happens after a week with none.
    pub fn restart_update_ids(&self, id: i64) {
        self.api.world.lock().updates.last_id = id - 1;
    }

    /// Queues the latest update again, as a server that lost its state would.
    pub fn forget_last_confirmation(&self) {
        let updates = &mut self.api.world.lock().updates;
        updates.queue.extend(updates.last.clone());
        self.api.news.notify_waiters();
    }

    /// The updates that no poll has confirmed yet.
    pub fn unconfirmed(&self) -> Vec<Value> {
        self.api.world.lock().updates.queue.iter().cloned().collect()
    }

    /// The arguments of the `setWebhook` call that is in force.
    pub fn webhook(&self) -> Option<Value> {
        self.api.world.lock().updates.webhook.clone()
    }

    /// Has `getWebhookInfo` report a failed delivery.
    pub fn report_webhook_error(&self, message: &str) {
        self.api.world.lock().updates.webhook_errors.push(message.into());
    }
}

/// The token, and the method's name in lower case.
fn route(request: &Request) -> Option<(&str, String)> {
    let (token, method) = request.uri().path().strip_prefix("/bot")?.split_once('/')?;
    Some((token, method.to_lowercase()))
}

impl World {
    /// `path` is what follows `/file/bot`.
    fn download(&self, path: &str) -> Response {
        if let Some(url) = &self.downloads_moved_to {
            let mut response = json(302, &Value::Null);
            response.headers_mut().insert("location", url.parse().expect("it is a URL"));
            return response;
        }
        let id = path.strip_prefix(&self.token).and_then(|path| path.strip_prefix("/files/"));
        let file = id.and_then(|id| self.files.get(id));
        file.map_or_else(|| error(404, "Not Found"), |bytes| binary(bytes.clone()))
    }
}

fn error(code: u16, description: &str) -> Response {
    json(code, &json!({ "ok": false, "error_code": code, "description": description }))
}

fn error_with(code: u16, description: &str, parameters: Value) -> Response {
    let body = json!({ "ok": false, "error_code": code, "description": description, "parameters": parameters });
    json(code, &body)
}

fn bad_request(description: &str) -> Box<Response> {
    error(400, &format!("Bad Request: {description}")).into()
}

fn too_many_requests(seconds: u64) -> Response {
    let description = format!("Too Many Requests: retry after {seconds}");
    let mut response = error_with(429, &description, json!({ "retry_after": seconds }));
    response.headers_mut().insert("retry-after", seconds.into());
    response
}

/// A method's result, or its error response.
type Answer<T = Value> = Result<T, Box<Response>>;

#[async_trait]
impl FakeApi for BotApi {
    fn classify(&self, request: &Request) -> (Op, String) {
        let op = match route(request).unwrap_or_default().1.as_str() {
            "editmessagetext" | "sendmessagedraft" => Op::Edit,
            "deletemessage" | "deletemessages" => Op::Delete,
            "sendchataction" => Op::Typing,
            "getupdates" => Op::Receive,
            method if method.starts_with("send") || method == "setmessagereaction" => Op::Send,
            _ => Op::Other,
        };
        let chat =
            form::arguments(request).and_then(|(arguments, _)| arguments["chat_id"].as_i64());
        (op, chat.map(|chat| chat.to_string()).unwrap_or_default())
    }

    async fn handle(&self, request: Request) -> Response {
        if let Some(path) = request.uri().path().strip_prefix("/file/bot") {
            return self.world.lock().download(path);
        }
        let Some((token, method)) = route(&request) else { return error(404, "Not Found") };
        if token != self.world.lock().token {
            return error(401, "Unauthorized");
        }
        let (arguments, files) = form::arguments(&request).unwrap_or_default();
        let answer = match method.as_str() {
            "getupdates" => self.get_updates(&arguments).await,
            method => self.world.lock().call(method, &arguments, &files),
        };
        if method == "setwebhook" {
            self.news.notify_waiters();
        }
        answer.map_or_else(
            |error| *error,
            |result| json(200, &json!({ "ok": true, "result": result })),
        )
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        too_many_requests(wait.as_secs())
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        match kind {
            FailureKind::Auth => error(401, "Unauthorized"),
            FailureKind::Permission => error(403, "Forbidden: bot was blocked by the user"),
            FailureKind::NotFound => *bad_request("chat not found"),
            FailureKind::Conflict => error(409, updates::OTHER_POLLER),
            _ => *bad_request("message is too long"),
        }
    }

    fn server_error(&self, path: &str) -> Response {
        error(502, &format!("Bad Gateway: {path}"))
    }
}
