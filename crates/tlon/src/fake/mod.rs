//! A ship on loopback, for tests.
//!
//! It follows Eyre's reference and the Hoon source of Tlon's agents, and shares no code with the
//! adapter. A DM can be had with any ship; [`CLUB`] and [`NEST`] are the other chats.

mod eyre;
mod hoon;
mod pokes;
mod scries;
mod server;
mod storage;
mod story;
mod subject;
mod world;

use std::sync::Arc;

use chatpost_testkit::Faults;
use chatpost_testkit::http::FakeServer;
use serde_json::{Value, json};
pub use storage::Storage;
pub use subject::TlonSubject;
pub use world::Host;

use self::server::Server;
use self::world::is_channel;
use crate::{Config, Tlon};

/// The bot's ship.
pub const SHIP: &str = "~dozzod-marzod";
/// The login code that the ship starts out accepting.
pub const CODE: &str = "marker-secret-pillex-ridrup";
/// A group DM that the ship is in.
pub const CLUB: &str = "0v4.00000.qd4mk.d4htu";
/// A channel that the ship has joined.
pub const NEST: &str = "chat/~bus/general";

/// The ship, until it is dropped.
#[derive(Debug)]
pub struct FakeTlon {
    /// What goes wrong, and every call that has arrived.
    pub faults: Faults,
    /// The socket.
    pub server: FakeServer,
    /// The host of every attachment, for an adapter made from [`config`](Self::config).
    pub storage: Storage,
    ship: Arc<Server>,
}

/// One of the bot's messages.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shown {
    /// Its id, with dots.
    pub id: String,
    /// The id of its thread, with dots.
    pub thread: Option<String>,
    /// Its `sent` time.
    pub sent: u64,
    /// Its content.
    pub story: Value,
    /// The files in it, other than images.
    pub blob: Option<String>,
    /// The words in it.
    pub text: String,
}

impl FakeTlon {
    /// Starts a ship.
    pub fn start() -> Self {
        let (ship, faults) = (Arc::new(Server::default()), Faults::default());
        Self {
            server: FakeServer::start(ship.clone(), faults.clone()),
            faults,
            storage: Storage::start(),
            ship,
        }
    }

    /// Settings that point at this ship, with the code that it accepts.
    pub fn config(&self) -> Config {
        let mut config = Config::new(self.server.url(), SHIP, self.ship.lock().eyre.code.as_str());
        config.downloader.stand_in = Some(self.storage.address());
        config
    }

    /// An adapter for this ship.
    pub fn adapter(&self) -> Tlon {
        self.config().build().expect("the fake's settings are valid")
    }

    /// The bot's messages in a chat and its threads, oldest first.
    pub fn messages(&self, chat: &str) -> Vec<Shown> {
        let world = self.ship.lock();
        let posts = world.chats.get(chat).into_iter().flatten();
        let shown = posts.filter(|post| !post.deleted && post.author() == SHIP).map(|post| Shown {
            id: post.id.clone(),
            thread: post.parent.clone(),
            sent: post.essay["sent"].as_u64().unwrap_or_default(),
            story: post.essay["content"].clone(),
            blob: post.essay["blob"].as_str().map(Into::into),
            text: story::read(&post.essay["content"]).unwrap_or_default().text,
        });
        shown.collect()
    }

    /// The texts of the bot's messages in a chat and its threads, oldest first.
    pub fn visible(&self, chat: &str) -> Vec<String> {
        self.messages(chat).into_iter().map(|message| message.text).collect()
    }

    /// Has a person write, and gives the message's id.
    pub fn say(&self, chat: &str, thread: Option<&str>, from: &str, text: &str) -> String {
        self.write(chat, thread, from.into(), json!([{ "inline": [text, { "break": null }] }]))
    }

    /// Like [`say`](Self::say), with a mention of the bot before the text.
    pub fn mention(&self, chat: &str, thread: Option<&str>, from: &str, text: &str) -> String {
        self.write(chat, thread, from.into(), json!([{ "inline": [{ "ship": SHIP }, " ", text] }]))
    }

    /// Like [`say`](Self::say), with any author and story.
    pub fn write(&self, chat: &str, thread: Option<&str>, author: Value, story: Value) -> String {
        let mut world = self.ship.lock();
        let essay = world::essay(author, story, thread.is_none().then_some("/chat"));
        if !is_channel(chat) && !world.chats.contains_key(chat) && chat.starts_with('~') {
            world.invite_to_dm(chat);
        }
        world.add(chat, thread, None, essay)
    }

    /// Has a person send a document.
    pub fn attach(&self, chat: &str, from: &str, name: &str, bytes: &[u8]) {
        let (url, size) = (self.storage.upload(bytes), bytes.len());
        let file =
            json!({ "type": "file", "version": 1, "fileUri": url, "name": name, "size": size });
        let mut essay = world::essay(from.into(), json!([]), Some("/chat"));
        essay["blob"] = json!([file]).to_string().into();
        self.ship.lock().add(chat, None, None, essay);
    }

    /// Has a person set their reaction to a message, or take it back.
    pub fn react(&self, chat: &str, id: &str, from: &str, emoji: Option<&str>) {
        self.ship.lock().react(chat, id, from, emoji);
    }

    /// The bot's reaction to a message, if it has one.
    pub fn reactions(&self, chat: &str, id: &str) -> Vec<String> {
        Vec::from_iter(self.ship.lock().get(chat, id).and_then(|it| it.reacts.get(SHIP).cloned()))
    }

    /// Has a post's author change its text.
    pub fn edit(&self, chat: &str, id: &str, text: &str) {
        let content = json!([{ "inline": [text] }]);
        self.ship.lock().change(chat, id, |post| post.essay["content"] = content);
    }

    /// Deletes a message, as a person would.
    pub fn remove(&self, chat: &str, id: &str) {
        self.ship.lock().change(chat, id, |post| post.deleted = true);
    }

    /// Changes how the host of [`NEST`] treats what is forwarded to it.
    pub fn set_host(&self, host: Host) {
        self.ship.lock().set_host(host);
    }

    /// Has [`NEST`]'s host stamp its posts this much earlier, as if they were long on their way.
    pub fn set_host_lag(&self, lag: std::time::Duration) {
        self.ship.lock().host_lag = lag;
    }

    /// Makes now the time at which the ship joined the group of [`NEST`].
    pub fn join_group_now(&self) {
        self.ship.lock().joined = chatpost_testkit::clock().now();
    }

    /// Answers every scry of this agent and path, such as `chat/dm/invited`, with a 500.
    pub fn break_scry(&self, source: &str) {
        self.ship.lock().unreadable.push(source.into());
    }

    /// Refuses every subscription to this agent and path.
    pub fn refuse_subscription(&self, source: &str) {
        self.ship.lock().unwatchable.push(source.into());
    }

    /// Has a ship invite the bot to a group.
    pub fn invite_to_group(&self, flag: &str, from: &str) {
        self.ship.lock().invite_to_group(flag, from);
    }

    /// The DMs and groups whose invitations have been accepted by a poke, in order.
    pub fn accepted(&self) -> Vec<String> {
        self.ship.lock().accepted.clone()
    }

    /// The contexts that typing has been shown in, in order.
    pub fn typing(&self) -> Vec<String> {
        self.ship.lock().typing.clone()
    }

    /// Sends any event at all to the subscribers of DMs.
    pub fn push_event(&self, data: &str) {
        self.ship.lock().eyre.give_raw("chat/v4", |_| data.into());
    }

    /// Starts each later event stream with this text, as a proxy might.
    pub fn start_streams_with(&self, text: &str) {
        self.ship.lock().eyre.preamble = Some(text.into());
    }

    /// Ends every session, and from now on accepts this code.
    pub fn reset_code(&self, code: &str) {
        let eyre = &mut self.ship.lock().eyre;
        (eyre.code, eyre.sessions) = (code.into(), Vec::new());
    }

    /// Discards every Eyre channel. Their streams stay open, and fall silent.
    pub fn discard_channels(&self) {
        self.ship.lock().eyre.discard_channels();
    }

    /// Ends every subscription with a `quit`.
    pub fn kick(&self) {
        self.ship.lock().eyre.kick();
    }

    /// How many Eyre channels exist.
    pub fn channels(&self) -> usize {
        self.ship.lock().eyre.channels.len()
    }

    /// How many events of subscriptions are waiting for their ack.
    pub fn unacked(&self) -> usize {
        self.ship.lock().eyre.unacked()
    }
}
