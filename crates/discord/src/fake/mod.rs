//! Discord's REST API and Gateway on loopback, for tests.
//!
//! It follows the API reference, and shares no code with the adapter. Channels 100 to 199 are direct
//! conversations, 200 to 299 belong to one server, and 300 to 399 are threads in it.

mod errors;
mod form;
mod gateway;
mod hub;
mod markdown;
mod people;
mod rest;
mod subject;
mod world;

use std::sync::Arc;

use chatpost_testkit::Faults;
use chatpost_testkit::contract::Act;
use chatpost_testkit::http::FakeServer;
use chatpost_testkit::websocket::FakeSockets;
pub use hub::{Handshake, Outage};
pub use markdown::Rendered;
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use subject::DiscordSubject;
use tokio::sync::watch;
use tokio::time::Instant;
pub use world::{Message, Trouble};

use self::world::World;
use crate::{Config, Discord};

/// The bot's user id.
pub const BOT_ID: u64 = 424_242;
/// The bot's token.
pub const TOKEN: &str = "NDI0MjQy.MARKER.of-a-secret_0123456789abcdef";
/// What each interaction's token starts with.
pub const INTERACTION_TOKEN: &str = "aW50ZXJhY3Rpb24";

/// The platform, until it is dropped.
#[derive(Debug)]
pub struct FakeDiscord {
    /// What goes wrong with REST calls, and every one that has arrived.
    pub faults: Faults,
    /// The REST API's socket.
    pub server: FakeServer,
    _sockets: FakeSockets,
    platform: Arc<Platform>,
}

#[derive(Debug)]
struct Platform {
    world: Mutex<World>,
    /// Wakes the Gateway's connections.
    news: watch::Sender<()>,
}

impl Platform {
    fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.world.lock());
        self.news.send_replace(());
        result
    }
}

impl FakeDiscord {
    /// Starts a platform that knows one bot.
    pub fn start() -> Self {
        let platform = Arc::new(Platform { world: Mutex::default(), news: watch::Sender::new(()) });
        let (served, faults) = (platform.clone(), Faults::default());
        let _sockets = FakeSockets::start(move |client| gateway::serve(served.clone(), client));
        platform.change(|world| {
            (world.token, world.hub.url) = (TOKEN.into(), _sockets.url().into());
        });
        let server = FakeServer::start(platform.clone(), faults.clone());
        platform.change(|world| world.url = server.url());
        Self { faults, server, _sockets, platform }
    }

    /// Settings that point at this platform, with the token that it accepts.
    pub fn config(&self) -> Config {
        Config::new(self.platform.world.lock().token.as_str()).api_url(self.server.url())
    }

    /// An adapter for this platform.
    pub fn adapter(&self) -> Discord {
        self.config().build().expect("the fake's settings are valid")
    }

    /// Revokes the token, and accepts this one instead.
    pub fn replace_token(&self, token: &str) {
        self.platform.change(|world| world.token = token.into());
    }

    /// Allows this many calls in five seconds for each route and channel, and says so in headers.
    /// By default there is no limit.
    pub fn enforce_rate_limits(&self, calls: u32) {
        self.platform.change(|world| world.bucket_size = Some(calls));
    }

    /// How many calls have been answered 429 for their rate.
    pub fn throttled(&self) -> usize {
        self.platform.world.lock().throttled
    }

    /// Gives at most this many messages in a page of history.
    pub fn limit_pages(&self, messages: usize) {
        self.platform.change(|world| world.page_size = Some(messages));
    }

    /// Has something be wrong with a channel.
    pub fn trouble(&self, channel: u64, trouble: Trouble) {
        self.platform.change(|world| world.troubles.push((channel, trouble)));
    }

    /// Deletes a message, as a moderator would.
    pub fn remove(&self, message: u64) {
        self.platform.change(|world| world.messages.remove(&message));
    }

    /// The bot's messages in a channel, oldest first.
    pub fn messages(&self, channel: u64) -> Vec<Message> {
        let world = self.platform.world.lock();
        world.history(channel).filter(|it| it.author == BOT_ID).cloned().collect()
    }

    /// The bot's messages in a channel as a person reads them, oldest first.
    pub fn visible(&self, channel: u64) -> Vec<String> {
        self.messages(channel).iter().map(|message| message.rendered().text).collect()
    }

    /// Has someone write in a channel, and gives the message's id.
    pub fn say(&self, channel: u64, author: u64, content: &str) -> u64 {
        self.post(Message { channel, author, content: content.into(), ..Message::default() })
    }

    /// Has someone do something other than write. Nothing happens if there is nothing to do it to.
    pub fn act(&self, channel: u64, person: u64, act: Act<'_>) {
        self.platform.change(|world| world.act(channel, person, "", act));
    }

    /// Enables the Message Content intent, as the Developer Portal would.
    pub fn grant_message_content(&self) {
        self.platform.change(|world| world.hub.granted = hub::MESSAGE_CONTENT);
    }

    /// Answers each download with a redirect to `url`.
    pub fn redirect_downloads(&self, url: &str) {
        self.platform.change(|world| world.redirect = Some(url.into()));
    }

    /// Posts any message under a new id, and gives that.
    pub fn post(&self, message: Message) -> u64 {
        self.platform.change(|world| world.post(message, Value::Null))
    }

    /// Dispatches the latest message that is not the bot's again.
    pub fn redeliver(&self) {
        self.platform.change(|world| {
            let latest = world.messages.values().rfind(|message| message.author != BOT_ID);
            let event = latest.map_or(json!({}), |message| world.event(message));
            world.hub.dispatch("MESSAGE_CREATE", &event);
        });
    }

    /// Dispatches an event of any name and shape.
    pub fn dispatch(&self, name: &str, data: &Value) {
        self.platform.change(|world| world.hub.dispatch(name, data));
    }

    /// Has this befall the Gateway's open connections, and with `lasting` each new one too.
    pub fn disrupt(&self, outage: Outage, lasting: bool) {
        self.platform.change(|world| world.hub.disrupt(outage, lasting));
    }

    /// Lets new Gateway connections work again.
    pub fn restore(&self) {
        self.platform.change(|world| world.hub.lasting = None);
    }

    /// Makes every session so far impossible to resume.
    pub fn expire_sessions(&self) {
        self.platform.change(|world| world.hub.sessions.clear());
    }

    /// Sets how many identifies are left for the next hour.
    pub fn leave_identifies(&self, remaining: u32) {
        self.platform.change(|world| world.hub.identifies_left = Some((remaining, Instant::now())));
    }

    /// Every attempt to start or resume a session, in order.
    pub fn handshakes(&self) -> Vec<(Handshake, Instant)> {
        self.platform.world.lock().hub.handshakes.clone()
    }
}
