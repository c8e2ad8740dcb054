//! One relay, after NIP-01 and NIP-42.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chatpost_testkit::Faults;
use chatpost_testkit::websocket::FakeSockets;
use nostr::event::{Event, EventId};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::session::Session;
use super::{now, reader};

const MAX_FRAME_BYTES: usize = 16 << 10;
const MAX_FUTURE_SECONDS: u64 = 900;

/// A relay on loopback, until it is dropped.
///
/// A message for a person is an `Op::Send`, a query for relay lists an `Op::LookUp`, one for
/// mail an `Op::Receive`, and any other event an `Op::Other`.
#[derive(Debug)]
pub struct Relay {
    /// Its faults and calls.
    pub faults: Faults,
    sockets: FakeSockets,
    shared: Arc<Shared>,
}

/// The ways in which relays differ.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// When it wants to know who a client is.
    pub auth: Auth,
    /// The most stored events that it gives for one query.
    pub page: Option<usize>,
    /// Refuses an event that is more than this many seconds old.
    pub max_age: Option<u64>,
    /// Refuses every event with these words.
    pub refusal: Option<&'static str>,
    /// As PyPI's `nostr-relay`: a duplicate is `false`, a refusal has no id, `until` is exclusive.
    pub quirks: bool,
    /// Keeps its sockets open, and neither reads nor writes.
    pub frozen: bool,
}

/// When a relay wants a client to authenticate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Auth {
    /// It does not.
    #[default]
    Never,
    /// For everything. Each refusal comes with a new challenge.
    Required,
    /// It challenges on connecting, and leaves mail out without a word until then.
    ForMail,
    /// For everything, and it admits nobody.
    Hopeless,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) world: Mutex<World>,
    pub(super) news: broadcast::Sender<News>,
}

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) url: String,
    pub(super) rules: Rules,
    pub(super) events: Vec<Event>,
    pub(super) offered: Vec<EventId>,
    pub(super) connections: usize,
    /// Each id with its signature, so that a forgery does not shut out the real event.
    seen: HashSet<(EventId, String)>,
    /// Those of `events` that are for someone, by their key.
    mail: HashMap<String, Vec<Event>>,
}

#[derive(Debug, Clone)]
pub(super) enum News {
    Event(Box<Event>),
    Frame(String),
}

impl Relay {
    /// Starts an empty relay that is open to all.
    pub fn start() -> Self {
        let shared = Shared { world: Mutex::default(), news: broadcast::channel(4096).0 };
        let (shared, faults) = (Arc::new(shared), Faults::default());
        let for_clients = (shared.clone(), faults.clone());
        let sockets = FakeSockets::start(move |client| {
            let (shared, faults) = for_clients.clone();
            Session::serve(client, shared, faults)
        });
        shared.world.lock().url = sockets.url().into();
        Self { faults, sockets, shared }
    }

    /// Its address.
    pub fn url(&self) -> &str {
        self.sockets.url()
    }

    /// Changes how it behaves.
    pub fn set_rules(&self, rules: Rules) {
        self.shared.world.lock().rules = rules;
    }

    /// With `false`, drops every connection and takes no new one.
    pub fn set_reachable(&self, reachable: bool) {
        self.sockets.set_reachable(reachable);
    }

    /// Stores an event with no check at all, and passes it to subscribers even if it is not new.
    pub fn inject(&self, event: &Event) {
        self.shared.keep(event);
        self.shared.news.send(News::Event(Box::new(event.clone()))).ok();
    }

    /// Sends this text to every client.
    pub fn broadcast(&self, frame: &str) {
        self.shared.news.send(News::Frame(frame.into())).ok();
    }

    /// What it has stored, in order of arrival.
    pub fn events(&self) -> Vec<Event> {
        self.shared.world.lock().events.clone()
    }

    pub(super) fn mail_for(&self, key: &str) -> Vec<Event> {
        self.shared.world.lock().mail.get(key).cloned().unwrap_or_default()
    }

    /// The id in each `Op::Send`, whatever came of it.
    pub fn offered(&self) -> Vec<EventId> {
        self.shared.world.lock().offered.clone()
    }

    /// How many clients have ever connected.
    pub fn connections(&self) -> usize {
        self.shared.world.lock().connections
    }
}

impl Shared {
    /// False if it is there already.
    fn keep(&self, event: &Event) -> bool {
        let world = &mut *self.world.lock();
        if !world.seen.insert((event.id, event.sig.to_string())) {
            return false;
        }
        if event.kind.is_replaceable() {
            let is_replaced = |it: &Event| {
                (it.kind, it.pubkey) == (event.kind, event.pubkey)
                    && it.created_at < event.created_at
            };
            world.events.retain(|it| !is_replaced(it));
        }
        if let Some(reader) = reader(event) {
            world.mail.entry(reader.into()).or_default().push(event.clone());
        }
        world.events.push(event.clone());
        true
    }

    pub(super) fn accept(&self, event: Event, frame_bytes: usize) -> Value {
        let (rules, at, now) = (self.world.lock().rules.clone(), event.created_at, now());
        let too_old = rules.max_age.is_some_and(|age| at + age < now);
        let faults = [
            (frame_bytes > MAX_FRAME_BYTES, "invalid: too large"),
            (event.verify().is_err(), "invalid: bad signature"),
            (too_old || at > now + MAX_FUTURE_SECONDS, "invalid: created_at is too far off"),
        ];
        match rules.refusal.or(faults.iter().find(|it| it.0).map(|it| it.1)) {
            Some(reason) if rules.quirks => json!(["OK", "", false, reason]),
            Some(reason) => json!(["OK", event.id, false, reason]),
            None if self.keep(&event) => {
                self.news.send(News::Event(Box::new(event.clone()))).ok();
                json!(["OK", event.id, true, ""])
            }
            None => json!(["OK", event.id, !rules.quirks, "duplicate: have it already"]),
        }
    }
}
