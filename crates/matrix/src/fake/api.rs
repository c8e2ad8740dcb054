//! The client-server API's routes.

use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::Op;
use chatpost_testkit::http::{FakeApi, Request, Response, binary, json, redirect};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::reading::Query;
use super::world::{BAD_JSON, FORBIDDEN, NOT_FOUND, Refused, World};
use super::{BOT, BOT_NAME, Homeserver};

const UNKNOWN_TOKEN: Refused = (401, "M_UNKNOWN_TOKEN", "Invalid access token passed.");
const UNRECOGNIZED: Refused = (404, "M_UNRECOGNIZED", "Unrecognized request");

#[async_trait]
impl FakeApi for Homeserver {
    fn classify(&self, request: &Request) -> (Op, String) {
        let segments = segments(request);
        let segments = Vec::from_iter(segments.iter().map(String::as_str));
        let ["client", "v3", "rooms", room, verb, ..] = segments[..] else {
            let syncs = segments.last() == Some(&"sync");
            return (if syncs { Op::Receive } else { Op::Other }, String::new());
        };
        let op = match verb {
            "send" if body(request)["m.relates_to"]["rel_type"] == "m.replace" => Op::Edit,
            "send" => Op::Send,
            "redact" => Op::Delete,
            "typing" => Op::Typing,
            "messages" => Op::LookUp,
            _ => Op::Other,
        };
        (op, room.into())
    }

    async fn handle(&self, request: Request) -> Response {
        if request.uri().path().ends_with("/messages") {
            let mut world = self.world.lock();
            if let Some(left) = world.unrouted.checked_sub(1) {
                world.unrouted = left;
                return json(404, &"404 page not found".into());
            }
        }
        self.route(&request).await.unwrap_or_else(refuse)
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        let body = json!({ "errcode": "M_LIMIT_EXCEEDED", "error": "Too Many Requests", "retry_after_ms": wait.as_millis() });
        json(429, &body)
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        refuse(match kind {
            FailureKind::Auth => UNKNOWN_TOKEN,
            FailureKind::Permission => FORBIDDEN,
            FailureKind::NotFound => UNRECOGNIZED,
            _ => BAD_JSON,
        })
    }

    fn server_error(&self, path: &str) -> Response {
        let error = format!("{path} failed for {}", self.world.lock().token);
        json(500, &json!({ "errcode": "M_UNKNOWN", "error": error }))
    }
}

impl Homeserver {
    async fn route(&self, request: &Request) -> Result<Response, Refused> {
        let bearer = format!("Bearer {}", self.world.lock().token);
        request.headers().get("authorization").filter(|it| **it == bearer).ok_or(UNKNOWN_TOKEN)?;
        let query =
            url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let (query, segments) = (Query(query.into_owned().collect()), segments(request));
        let segments = Vec::from_iter(segments.iter().map(String::as_str));
        let answer = match (request.method().as_str(), &segments[..]) {
            ("GET", ["client", "v3", "account", "whoami"]) => json!({ "user_id": BOT }),
            ("GET", ["client", "v3", "sync"]) => self.long_poll(&query).await?,
            ("GET", ["client", "v3", "rooms", room, rest @ ..]) => {
                self.world.lock().get(room, rest, &query)?
            }
            (_, ["client", "v3", "rooms", room, rest @ ..]) => {
                self.change(|it| it.write(request, room, rest))?
            }
            ("POST", ["media", "v3", "upload"]) => {
                let no_length = (400, "M_UNKNOWN", "Request must specify a Content-Length");
                request.headers().get("content-length").ok_or(no_length)?;
                json!({ "content_uri": self.world.lock().upload(request.body()) })
            }
            ("GET", ["client", "v1", "media", "download", "localhost", id]) => {
                return self.world.lock().download(id);
            }
            _ => return Err(UNRECOGNIZED),
        };
        Ok(json(200, &answer))
    }

    async fn long_poll(&self, query: &Query) -> Result<Value, Refused> {
        let wait = Duration::from_millis(query.number("timeout").unwrap_or_default() as u64);
        let deadline = tokio::time::Instant::now() + wait;
        loop {
            let changed = self.changed.notified();
            let sync = self.world.lock().sync(query)?;
            if sync.get("rooms").is_some()
                || tokio::time::timeout_at(deadline, changed).await.is_err()
            {
                return Ok(sync);
            }
        }
    }
}

impl World {
    fn get(&self, id: &str, route: &[&str], query: &Query) -> Result<Value, Refused> {
        let room = self.joined(id)?;
        match route {
            ["messages"] => self.messages(id, query),
            ["state", "m.room.encryption", ""] => room
                .encrypted
                .then(|| json!({ "algorithm": "m.megolm.v1.aes-sha2" }))
                .ok_or(NOT_FOUND),
            ["joined_members"] => {
                let member = |user: &String| {
                    (user.clone(), json!({ "display_name": (user == BOT).then_some(BOT_NAME) }))
                };
                Ok(json!({ "joined": Map::from_iter(room.members.iter().map(member)) }))
            }
            ["event", event] if self.broken_event.as_deref() == Some(event) => {
                Err((500, "M_UNKNOWN", "Internal server error"))
            }
            ["event", event] => {
                let stored = self.find(id, event).ok_or(NOT_FOUND)?;
                let mut event = self.served(stored);
                if let Some(edit) = self.edit_of(stored) {
                    event["unsigned"]["m.relations"]["m.replace"] = self.served(edit);
                }
                Ok(event)
            }
            _ => Err(UNRECOGNIZED),
        }
    }

    fn write(&mut self, request: &Request, room: &str, route: &[&str]) -> Result<Value, Refused> {
        let (path, body) = (request.uri().path(), body(request));
        body.as_object().ok_or(BAD_JSON)?;
        match (request.method().as_str(), route) {
            ("PUT", ["send", kind, transaction]) => {
                self.once((path, transaction), |world| world.send(room, kind, body))
            }
            ("PUT", ["redact", id, transaction]) => self.once((path, transaction), |world| {
                world.joined(room)?;
                world.find(room, id).ok_or(NOT_FOUND)?;
                Ok(world.redact(room, BOT, id))
            }),
            ("PUT", ["typing", BOT]) if body["typing"].is_boolean() => {
                self.joined(room).map(|_| json!({}))
            }
            ("POST", ["join"]) => {
                if self.joined(room).is_err() {
                    self.rooms.get(room).and_then(|it| it.inviter.as_ref()).ok_or(FORBIDDEN)?;
                    self.set_membership(room, BOT, BOT, "join");
                }
                Ok(json!({ "room_id": room }))
            }
            _ => Err(UNRECOGNIZED),
        }
    }

    fn download(&self, id: &str) -> Result<Response, Refused> {
        match &self.downloads_redirect_to {
            Some(elsewhere) => Ok(redirect(elsewhere)),
            None => Ok(binary(self.file(id).ok_or(NOT_FOUND)?.clone())),
        }
    }
}

fn segments(request: &Request) -> Vec<String> {
    let path = request.uri().path().strip_prefix("/_matrix/").unwrap_or_default();
    path.split('/').map(|it| percent_decode_str(it).decode_utf8_lossy().into()).collect()
}

fn body(request: &Request) -> Value {
    serde_json::from_slice(request.body()).unwrap_or_default()
}

fn refuse((status, errcode, error): Refused) -> Response {
    json(status, &json!({ "errcode": errcode, "error": error }))
}
