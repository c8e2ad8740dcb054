//! A Slack workspace on loopback, for tests.
//!
//! It follows Slack's method reference, and shares no code with the adapter. Any channel whose id
//! starts with `C` or `D` exists and has the bot in it. A post to user `U1` lands in `D1`.

mod blocks;
mod events;
mod files;
mod messages;
mod methods;
mod people;
mod reading;
mod socket;
mod subject;
mod text;
mod world;

use std::sync::Arc;
use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::contract::Act;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, json};
use chatpost_testkit::websocket::FakeSockets;
use chatpost_testkit::{Faults, Op, Webhooks};
pub use events::signature;
pub use messages::Message;
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use subject::SlackSubject;
pub use text::Rendered;
pub use world::Settings;

use self::world::World;
use crate::{Config, Slack};

/// The bot's user id.
pub const BOT_USER: &str = "UBOT";
/// The bot's token.
pub const TOKEN: &str = "xoxb-11-22-MARKERofabottoken";
/// The app-level token.
pub const APP_TOKEN: &str = "xapp-1-A1-33-MARKERofanapptoken";
/// What signs the Events API's requests.
pub const SIGNING_SECRET: &str = "MARKERofasigningsecret";
/// What every event carries, for apps that check no signature.
pub const VERIFICATION_TOKEN: &str = "MARKERofaverificationtoken";

/// The workspace, until it is dropped.
#[derive(Debug)]
pub struct FakeSlack {
    /// What goes wrong, and every call that has arrived.
    pub faults: Faults,
    /// The Web API's socket.
    pub server: FakeServer,
    world: Arc<Mutex<World>>,
    _sockets: FakeSockets,
}

impl FakeSlack {
    /// Starts a workspace whose app uses Socket Mode.
    pub fn start() -> Self {
        let (world, faults) = (Arc::<Mutex<World>>::default(), Faults::default());
        let served = world.clone();
        let sockets = FakeSockets::start(move |client| socket::serve(served.clone(), client));
        world.lock().events.socket_url = sockets.url().into();
        let server = FakeServer::start(Arc::new(WebApi(world.clone())), faults.clone());
        world.lock().url = server.url();
        Self { faults, server, world, _sockets: sockets }
    }

    /// Has the app use the Events API from now on, and gives its requests.
    pub fn use_events_api(&self) -> Webhooks {
        self.world.lock().events.webhooks.get_or_insert_default().clone()
    }

    /// Settings that point at this workspace, and receive in the way that it delivers.
    pub fn config(&self) -> Config {
        let world = self.world.lock();
        let config = Config::new(world.settings.token.unwrap_or(TOKEN)).api_url(self.server.url());
        match world.events.webhooks {
            Some(_) => config.signing_secret(SIGNING_SECRET),
            None => config.app_token(APP_TOKEN),
        }
    }

    /// An adapter for this workspace.
    pub fn adapter(&self) -> Slack {
        self.config().build().expect("the fake's settings are valid")
    }

    /// Changes how the workspace behaves.
    pub fn set(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.world.lock().settings);
    }

    /// Has a person write in a channel or a thread, and gives the message's `ts`.
    pub fn say(&self, channel: &str, thread: Option<&str>, text: &str) -> String {
        self.post(Message::new(channel, thread, "UANN", text))
    }

    /// Has that person do something else.
    pub fn act(&self, channel: &str, thread: Option<&str>, act: Act<'_>) {
        self.world.lock().act(channel, thread, act).expect("there is a message to act on");
    }

    /// Shows the files that [`Settings::holds_shares`] has kept back.
    pub fn release_shares(&self) {
        let mut world = self.world.lock();
        std::mem::take(&mut world.held_shares).into_iter().for_each(|it| _ = world.add(it));
    }

    /// Forgets every upload so far, as Slack does with those that are not completed.
    pub fn drop_uploads(&self) {
        self.world.lock().files.iter_mut().for_each(|file| file.dropped = true);
    }

    /// The bytes of a message's files.
    pub fn files(&self, message: &Message) -> Vec<Vec<u8>> {
        let world = self.world.lock();
        message.files.iter().filter_map(|&index| world.files[index].bytes.clone()).collect()
    }

    /// Adds any message, and gives its `ts`.
    pub fn post(&self, message: Message) -> String {
        self.world.lock().add(message)
    }

    /// Deletes a message, as a person would.
    pub fn remove(&self, ts: &str) {
        self.world.lock().messages.by_ts.remove(ts);
    }

    /// Delivers an event of any kind and shape.
    pub fn push_event(&self, event: Value) {
        self.world.lock().events.push(event);
    }

    /// Delivers a message again, under a new event id.
    pub fn redeliver(&self, ts: &str) {
        self.world.lock().announce(ts);
    }

    /// How many events Socket Mode is still trying to deliver.
    pub fn unacked(&self) -> usize {
        self.world.lock().events.unacked()
    }

    /// Has the open socket stay open, but neither send nor answer anything.
    pub fn silence_socket(&self) {
        let events = &mut self.world.lock().events;
        events.silenced = events.connections;
    }

    /// Has the open socket announce its routine end.
    pub fn refresh_socket(&self) {
        self.world.lock().events.refresh = true;
    }

    /// Ends every open stream, as Slack does after some minutes.
    pub fn end_streams(&self) {
        let messages = &mut self.world.lock().messages.by_ts;
        messages.values_mut().for_each(|it| it.streaming = it.streaming.and(Some(false)));
    }

    /// How many calls of this method have been served.
    pub fn calls(&self, method: &str) -> usize {
        self.world.lock().calls.iter().filter(|call| call.method == method).count()
    }

    /// How many calls have been answered 429 for their rate.
    pub fn throttled(&self) -> usize {
        self.world.lock().throttled
    }

    /// The bot's messages in exactly this channel or thread, oldest first.
    pub fn messages(&self, channel: &str, thread: Option<&str>) -> Vec<Message> {
        let world = self.world.lock();
        world.messages.within(channel, thread).filter(|it| it.user == BOT_USER).cloned().collect()
    }

    /// Their texts, as people see them.
    pub fn visible(&self, channel: &str, thread: Option<&str>) -> Vec<String> {
        self.messages(channel, thread).iter().map(|message| message.rendered().text).collect()
    }
}

struct WebApi(Arc<Mutex<World>>);

fn method(request: &Request) -> &str {
    request.uri().path().strip_prefix("/api/").unwrap_or_default()
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Only the methods that write are sure to read JSON.
fn arguments(request: &Request) -> Value {
    let writes =
        ["chat.", "assistant.", "reactions.add"].iter().any(|it| method(request).starts_with(it));
    match header(request, "content-type").split(';').next() {
        Some("application/json") if writes => {
            serde_json::from_slice(request.body()).unwrap_or_default()
        }
        Some("application/x-www-form-urlencoded") => {
            url::form_urlencoded::parse(request.body()).into_owned().collect()
        }
        _ => Value::Null,
    }
}

fn error(status: u16, error: &str) -> Response {
    json(status, &json!({ "ok": false, "error": error }))
}

/// A method's result, or its error.
type Answer<T = Value> = Result<T, &'static str>;

#[async_trait]
impl FakeApi for WebApi {
    fn classify(&self, request: &Request) -> (Op, String) {
        let op = match method(request) {
            "chat.postMessage"
            | "chat.startStream"
            | "files.completeUploadExternal"
            | "reactions.add" => Op::Send,
            "chat.update" | "chat.appendStream" | "chat.stopStream" => Op::Edit,
            "chat.delete" => Op::Delete,
            "assistant.threads.setStatus" => Op::Typing,
            "conversations.history" | "conversations.replies" | "files.info" => Op::LookUp,
            "apps.connections.open" => Op::Receive,
            _ => Op::Other,
        };
        let arguments = arguments(request);
        let channel = arguments["channel"].as_str().or(arguments["channel_id"].as_str());
        (op, channel.unwrap_or_default().into())
    }

    async fn handle(&self, request: Request) -> Response {
        if let Some(response) = self.0.lock().serve_address(&request) {
            return response;
        }
        let (method, arguments) = (method(&request), arguments(&request));
        let bot_token = self.0.lock().settings.token.unwrap_or(TOKEN);
        let needed = if method == "apps.connections.open" { APP_TOKEN } else { bot_token };
        match header(&request, "authorization").strip_prefix("Bearer ") {
            Some(token) if token == needed => {}
            Some(token) if [bot_token, APP_TOKEN].contains(&token) => {
                return error(200, "not_allowed_token_type");
            }
            Some(_) => return error(200, "invalid_auth"),
            None => return error(200, "not_authed"),
        }
        let mut world = self.0.lock();
        if let Some(wait) = world.throttle(method, arguments["channel"].as_str()) {
            return self.rate_limited(wait);
        }
        match world.call(method, &arguments) {
            Ok(mut answer) => {
                answer["ok"] = true.into();
                json(200, &answer)
            }
            Err(name) => error(200, name),
        }
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        let mut response = error(429, "ratelimited");
        response.headers_mut().insert("retry-after", wait.as_secs().into());
        response
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        let name = match kind {
            FailureKind::Auth => "token_revoked",
            FailureKind::Permission => "restricted_action_read_only_channel",
            FailureKind::NotFound => "channel_not_found",
            FailureKind::Conflict => "streaming_state_conflict",
            _ => "invalid_arguments",
        };
        error(200, name)
    }

    fn server_error(&self, _: &str) -> Response {
        error(200, "fatal_error")
    }
}
