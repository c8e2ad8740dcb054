//! The web server: sessions, channels and their event streams.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use chatpost::adapter::async_trait;
use chatpost_testkit::Op;
use chatpost_testkit::http::{FakeApi, Request, Response, json, streamed};
use futures_util::stream;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, interval_at};

use super::hoon::fields;
use super::world::World;
use super::{CODE, SHIP};

const HEARTBEAT: Duration = Duration::from_secs(20);
/// A subscription is dropped when this many events are unacked, and no ack has come for this long.
const CLOG: (usize, Duration) = (50, Duration::from_secs(30));
const PATHS: [&str; 4] = ["chat/v4", "channels/v4", "chat/dm/invited", "groups/v1/foreigns"];

#[derive(Debug)]
pub(super) struct Server(Mutex<World>);

#[derive(Debug, Default)]
pub(super) struct Eyre {
    pub(super) code: String,
    pub(super) sessions: Vec<String>,
    pub(super) channels: BTreeMap<String, Channel>,
    pub(super) preamble: Option<String>,
    logins: usize,
}

#[derive(Debug)]
pub(super) struct Channel {
    /// The id of each one's action, and its agent and path.
    subscriptions: Vec<(u64, String)>,
    unacked: VecDeque<(u64, String)>,
    next_event: u64,
    last_ack: Instant,
    /// Sending `None` leaves the stream open and silent for good.
    listener: Option<UnboundedSender<Option<String>>>,
}

impl Default for Server {
    fn default() -> Self {
        Self(Mutex::new(World::new()))
    }
}

impl Server {
    pub(super) fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }
}

#[async_trait]
impl FakeApi for Server {
    fn classify(&self, request: &Request) -> (Op, String) {
        let actions: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let (action, path) = (&actions[0], request.uri().path());
        let poke = &action["json"];
        let chat = [&poke["ship"], &poke["id"], &poke["channel"]["nest"]];
        let chat = chat.into_iter().find_map(Value::as_str).unwrap_or_default();
        // Quotes in a message's own words are escaped, so these find only keys.
        let has = |key| poke.to_string().contains(&format!("\"{key}\":"));
        let op = match action["app"].as_str() {
            _ if action["action"] == "subscribe" || path.contains("/changes/") => Op::Receive,
            _ if path.contains("/posts/") || path.contains("/writs/") => Op::LookUp,
            Some("presence") => Op::Typing,
            _ if has("add") || has("add-react") => Op::Send,
            _ if has("edit") => Op::Edit,
            _ if has("del") => Op::Delete,
            _ => Op::Other,
        };
        (op, chat.into())
    }

    async fn handle(&self, request: Request) -> Response {
        let (mut world, path) = (self.lock(), request.uri().path());
        let header = |name| request.headers().get(name).and_then(|it| it.to_str().ok());
        if (request.method().as_str(), path) == ("POST", "/~/login") {
            return world.eyre.log_in(request.body());
        }
        if !world.eyre.sessions.iter().any(|session| header("cookie") == Some(session)) {
            return status(403);
        }
        let scry = path.strip_prefix("/~/scry/").and_then(|path| path.strip_suffix(".json"));
        match (request.method().as_str(), path.strip_prefix("/~/channel/"), scry) {
            ("GET", _, Some(path)) if world.blocks(path) => status(500),
            ("GET", _, Some(path)) => world.scry(path).map_or(status(404), |it| json(200, &it)),
            ("GET", Some(uid), _) => {
                let preamble = world.eyre.preamble.clone();
                world.eyre.channels.get_mut(uid).map_or(status(404), |it| it.listen(preamble))
            }
            ("PUT", Some(uid), _) if header("content-type") == Some("application/json") => {
                let actions: Vec<Value> =
                    serde_json::from_slice(request.body()).unwrap_or_default();
                if actions.is_empty() || !actions.iter().all(is_action) {
                    return status(400);
                }
                actions.iter().for_each(|action| world.act(uid, action));
                status(204)
            }
            _ => status(400),
        }
    }
}

fn status(status: u16) -> Response {
    json(status, &Value::Null).map(|_| String::new())
}

fn is_action(action: &Value) -> bool {
    let is_addressed = action["ship"] == SHIP[1..] && action["app"].is_string();
    action["id"].is_u64()
        && match action["action"].as_str() {
            Some("poke") => is_addressed && fields(action, ["mark", "json"]).is_some(),
            Some("subscribe") => is_addressed && action["path"].is_string(),
            Some("ack") => action["event-id"].is_u64(),
            action => action == Some("delete"),
        }
}

impl World {
    fn act(&mut self, uid: &str, action: &Value) {
        let text = |key: &str| action[key].as_str().unwrap_or_default();
        let (verb, source) = (text("action"), format!("{}{}", text("app"), text("path")));
        let taken = match verb {
            "poke" => self.poke(text("app"), text("mark"), &action["json"]).is_some(),
            _ => PATHS.contains(&source.as_str()) && !self.unwatchable.contains(&source),
        };
        // Any action at all makes a channel that is not there.
        let channel = self.eyre.channels.entry(uid.into()).or_insert_with(Channel::new);
        match verb {
            "delete" => _ = self.eyre.channels.remove(uid),
            "ack" => {
                channel.unacked.retain(|(event, _)| Some(*event) > action["event-id"].as_u64());
                channel.last_ack = Instant::now();
            }
            _ => {
                let (key, word) =
                    if taken { ("ok", "ok") } else { ("err", "bail: exit\n/app:<[1 1]>") };
                channel
                    .emit(json!({ "id": action["id"], "response": verb, key: word }).to_string());
                let id = action["id"].as_u64().filter(|_| taken && verb == "subscribe");
                channel.subscriptions.extend(id.map(|id| (id, source)));
            }
        }
    }
}

impl Eyre {
    pub(super) fn new() -> Self {
        Self { code: CODE.into(), ..Self::default() }
    }

    pub(super) fn give(&mut self, source: &str, fact: &Value) {
        self.give_raw(source, |id| {
            json!({ "id": id, "response": "diff", "json": fact }).to_string()
        });
    }

    pub(super) fn give_raw(&mut self, source: &str, data: impl Fn(u64) -> String) {
        for channel in self.channels.values_mut() {
            let Some(&(id, _)) = channel.subscriptions.iter().find(|it| it.1 == source) else {
                continue;
            };
            if channel.unacked.len() >= CLOG.0 && channel.last_ack.elapsed() >= CLOG.1 {
                channel.quit(id);
            } else {
                channel.emit(data(id));
            }
        }
    }

    pub(super) fn kick(&mut self) {
        for channel in self.channels.values_mut() {
            channel.subscriptions.clone().into_iter().for_each(|(id, _)| channel.quit(id));
        }
    }

    pub(super) fn discard_channels(&mut self) {
        for listener in
            std::mem::take(&mut self.channels).into_values().filter_map(|it| it.listener)
        {
            listener.send(None).ok();
        }
    }

    pub(super) fn unacked(&self) -> usize {
        let subscribed = self.channels.values().filter(|it| !it.subscriptions.is_empty());
        subscribed.map(|channel| channel.unacked.len()).sum()
    }

    fn log_in(&mut self, form: &[u8]) -> Response {
        if form != format!("password={}", self.code).as_bytes() {
            return status(400);
        }
        self.logins += 1;
        let (cookie, mut response) =
            (format!("urbauth-{SHIP}=0v{}.kukie", self.logins), status(204));
        let header = format!("{cookie}; Path=/; Max-Age=604800").parse();
        response.headers_mut().insert("set-cookie", header.expect("it is plain ASCII"));
        self.sessions.push(cookie);
        response
    }
}

impl Channel {
    fn new() -> Self {
        let (subscriptions, unacked, next_event, listener) = Default::default();
        Self { subscriptions, unacked, next_event, last_ack: Instant::now(), listener }
    }

    fn emit(&mut self, data: String) {
        let event = format!("id: {}\ndata: {data}\n\n", self.next_event);
        self.listener.iter().for_each(|listener| _ = listener.send(Some(event.clone())));
        self.unacked.push_back((self.next_event, event));
        self.next_event += 1;
    }

    fn quit(&mut self, id: u64) {
        self.subscriptions.retain(|subscription| subscription.0 != id);
        self.emit(json!({ "id": id, "response": "quit" }).to_string());
    }

    /// Displaces any earlier listener, and starts with every event that is unacked.
    fn listen(&mut self, preamble: Option<String>) -> Response {
        let (listener, events) = unbounded_channel();
        preamble.into_iter().for_each(|text| _ = listener.send(Some(text)));
        self.unacked.iter().for_each(|(_, event)| _ = listener.send(Some(event.clone())));
        self.listener = Some(listener);
        let heartbeats = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        let pieces = stream::unfold((events, heartbeats), async |(mut events, mut heartbeats)| {
            let piece = tokio::select! {
                event = events.recv() => event?,
                _ = heartbeats.tick() => Some(":\n".into()),
            };
            match piece {
                Some(piece) => Some((piece, (events, heartbeats))),
                None => std::future::pending().await,
            }
        });
        streamed("text/event-stream", pieces)
    }
}
