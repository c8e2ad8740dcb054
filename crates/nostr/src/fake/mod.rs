//! Relays on loopback, and people who use them, for tests. Written from the NIPs.

mod filter;
mod person;
mod relay;
mod session;
mod storage;
mod subject;

use nostr::event::{Event, Tag, Tags};
use nostr::key::{Keys, SecretKey};
use nostr::nips::nip19::ToBech32;
use nostr::types::Timestamp;
use parking_lot::Mutex;

pub use self::person::Person;
pub use self::relay::{Auth, Relay, Rules};
pub use self::storage::Storage;
use crate::{Config, Nostr};

/// A bot's relay, a file server, and Ann, who takes her messages on the same relay.
#[derive(Debug)]
pub struct FakeNostr {
    /// The relay.
    pub relay: Relay,
    /// The file server.
    pub storage: Storage,
    /// Someone to talk to.
    pub ann: Person,
    /// The ids of the last message and the last reaction that the contract had Ann send.
    latest: Mutex<[String; 2]>,
}

impl FakeNostr {
    /// Starts the servers.
    pub fn start() -> Self {
        let (relay, storage, ann) = (Relay::start(), Storage::start(), Person::new("ann"));
        relay.inject(&ann.relay_list(&[relay.url()]));
        Self { relay, storage, ann, latest: Mutex::default() }
    }

    /// Someone else who takes their messages on the relay.
    pub fn person(&self, name: &str) -> Person {
        let person = Person::new(name);
        self.relay.inject(&person.relay_list(&[self.relay.url()]));
        person
    }

    /// Settings that point at these servers.
    pub fn config(&self) -> Config {
        Config::new(token()).relays([self.relay.url()]).file_servers([self.storage.url()])
    }

    /// A bot with those settings.
    pub fn adapter(&self) -> Nostr {
        self.config().build().expect("the fake's settings are valid")
    }
}

/// The secret key of the bot that every [`Person`] writes to.
pub fn token() -> String {
    let Ok(nsec) = keys_of("bot").secret_key().to_bech32();
    nsec
}

/// The time in this test, as Nostr counts it.
pub fn now() -> Timestamp {
    Timestamp::from_secs(chatpost_testkit::clock().now().as_millis().unsigned_abs() / 1000)
}

/// The first value of each tag with this name.
pub fn tags(tags: &Tags, name: &str) -> Vec<String> {
    tags.iter().filter(|tag| tag.kind() == name).filter_map(Tag::content).map(Into::into).collect()
}

/// The key of whom an event is for, in hex.
fn reader(event: &Event) -> Option<&str> {
    event.tags.iter().find(|tag| tag.kind() == "p")?.content()
}

fn keys_of(name: &str) -> Keys {
    let bytes = Vec::from_iter(name.bytes().chain([1]).cycle().take(32));
    Keys::new(SecretKey::from_slice(&bytes).expect("any text is below the curve's order"))
}
