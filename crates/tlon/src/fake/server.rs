//! The routes of the ship's web server.

use chatpost::adapter::async_trait;
use chatpost_testkit::Op;
use chatpost_testkit::http::{FakeApi, Request, Response, json};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::SHIP;
use super::eyre::{Channel, status};
use super::hoon::fields;
use super::world::World;

const PATHS: [&str; 4] = ["chat/v4", "channels/v4", "chat/dm/invited", "groups/v1/foreigns"];

#[derive(Debug)]
pub(super) struct Server(Mutex<World>);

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
            "ack" => channel.ack(action["event-id"].as_u64()),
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
