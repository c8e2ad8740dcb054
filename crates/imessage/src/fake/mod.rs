//! A strict `imsg rpc`, for tests, which follows imsg's source and its documentation.
//!
//! The adapter starts a real child process. That is a line of bash, which relays its standard
//! streams to the fake over loopback, so faults and a paused clock work as they do for any other.

mod errors;
mod methods;
mod output;
mod relay;
mod sending;
mod subject;
mod world;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chatpost_testkit::Faults;
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use subject::IMessageSubject;
use tempfile::TempDir;
pub use world::Shown;

use self::relay::Relay;
use self::world::World;
use crate::{Config, IMessage};

/// The handle that Messages is signed in with. The chat with it is the self chat.
pub const OWNER: &str = "+15550100000";

/// Which protocol imsg speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Generation {
    /// As 0.9: no `status`, and it ignores parameters that it does not know.
    Old,
    /// As 0.15: `status`, pages, tracked sends and strict parameters.
    New,
}

/// A Mac with imsg, until it is dropped. A chat is a handle, or a GUID such as `iMessage;+;chat1`.
#[derive(Debug)]
pub struct FakeImsg {
    /// Its faults, and its log of calls. `Mishap::Reset` ends the child.
    pub faults: Faults,
    world: Arc<Mutex<World>>,
    relay: Relay,
    home: TempDir,
}

impl FakeImsg {
    /// A Mac with no messages, on which the bridge is not running.
    pub fn start(generation: Generation) -> Self {
        let (faults, world) = (Faults::default(), Arc::new(Mutex::new(World::new(generation))));
        let home = TempDir::new().expect("a temporary directory can be made");
        Self { relay: Relay::start(world.clone(), faults.clone()), faults, world, home }
    }

    /// The command that stands in for `imsg`, for an adapter in another process.
    pub fn command(&self) -> Vec<String> {
        self.relay.command()
    }

    /// Settings that use this fake, and keep a paused clock in step with its children.
    pub fn config(&self) -> Config {
        let mut config = Config::default().command(self.command());
        config.probe = Some(self.relay.probe.clone());
        config.home = Some(self.home().into());
        config
    }

    /// An adapter with the settings of [`config`](Self::config).
    pub fn adapter(&self) -> IMessage {
        self.config().build().expect("the fake's settings are valid")
    }

    /// With `false`, ends every child, and each new one at once.
    pub fn set_reachable(&self, reachable: bool) {
        self.relay.set_reachable(reachable);
    }

    /// The arguments of each child so far.
    pub fn launches(&self) -> Vec<Vec<String>> {
        self.relay.launches()
    }

    /// Has every child write this line.
    pub fn write_line(&self, line: &str) {
        self.relay.write_line(line);
    }

    /// Starts or stops the bridge.
    pub fn set_bridge(&self, running: bool) {
        self.world.lock().bridge = running;
    }

    /// Takes Full Disk Access away, so that the database cannot be read.
    pub fn deny_disk_access(&self) {
        self.world.lock().has_disk_access = false;
    }

    /// Has the next send do nothing, and answer with this JSON-RPC error.
    pub fn fail_next_send(&self, error: Value) {
        self.world.lock().next_send_error = Some(error);
    }

    /// Has sends by AppleScript give no GUID, as when the row is slow to show.
    pub fn withhold_guids(&self) {
        self.world.lock().withholds_guids = true;
    }

    /// Has a send give the GUID of an earlier one with its words, as the old generation can.
    pub fn repeat_guids(&self) {
        self.world.lock().repeats_guids = true;
    }

    /// Has the incoming copy of a self chat's message come this late, and start with `junk`.
    pub fn reflect_after(&self, delay: Duration, junk: &str) {
        self.world.lock().reflection = (delay, junk.into());
    }

    /// The home directory on the Mac. An adapter in another process needs it as its `HOME`.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Has a person send a file, and gives its path on the Mac.
    pub fn attach(&self, chat: &str, name: &str, bytes: &[u8]) -> String {
        let folder = format!("Library/Messages/Attachments/{}", uuid::Uuid::new_v4());
        let (folder, size) = (self.home().join(folder), bytes.len());
        let path = folder.join(name).display().to_string();
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes));
        written.expect("the fake's home can be written to");
        let file = json!({ "transfer_name": name, "total_bytes": size, "original_path": path });
        self.say_with(chat, "\u{FFFC}", json!({ "attachments": [file] }));
        path
    }

    /// Has a person put a tapback on the message with this GUID, or take it back.
    pub fn react(&self, chat: &str, on: &str, emoji: &str, added: bool) {
        self.say_with(chat, "Reacted to a message", world::tapback_fields(on, emoji, added));
    }

    /// The account's own tapback on the message with this GUID, if it has one.
    pub fn tapbacks(&self, on: &str) -> Vec<String> {
        Vec::from_iter(self.world.lock().tapbacks.get(on).map(ToString::to_string))
    }

    /// Has `person` write in their own chat, and gives the message's GUID.
    pub fn say(&self, person: &str, text: &str) -> String {
        self.say_with(person, text, json!({}))
    }

    /// Adds a row with `fields` in place of the usual ones, and gives its GUID.
    pub fn say_with(&self, chat: &str, text: &str, fields: Value) -> String {
        self.world.lock().database.insert(chat, text, fields)
    }

    /// Has the owner type on another device.
    pub fn type_as_owner(&self, chat: &str, text: &str) -> String {
        self.world.lock().send(chat, text, json!({}))
    }

    /// Has sync store the latest incoming message again, under a new row id.
    pub fn resync_latest(&self) {
        self.world.lock().database.reinsert_latest_incoming();
    }

    /// Replaces the database with one that lacks the `lost` oldest rows, and numbers the rest anew.
    pub fn replace_database(&self, lost: usize) {
        let world = &mut *self.world.lock();
        world.database = world.database.rebuilt(lost);
    }

    /// What imsg has sent to a chat, oldest first.
    pub fn messages(&self, chat: &str) -> Vec<Shown> {
        let (world, guid) = (self.world.lock(), world::guid_of(chat));
        world.sent.iter().filter(|message| message.chat_guid == guid).cloned().collect()
    }

    /// The texts of [`messages`](Self::messages).
    pub fn visible(&self, chat: &str) -> Vec<String> {
        self.messages(chat).into_iter().map(|message| message.text).collect()
    }
}
