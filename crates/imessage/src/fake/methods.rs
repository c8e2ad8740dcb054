//! The methods of `imsg rpc`, as one child serves them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chatpost::FailureKind;
use chatpost_testkit::{Faults, Mishap, Op};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::errors::{Answer, delivery_error, error};
use super::output::Output;
use super::world::{Database, World};
use super::{Generation, sending};

/// Fewer than imsg gives, so that a short backlog takes several.
const PAGE: usize = 50;
const WATCH_BUFFER: usize = 256;
const WATCH_POLL: Duration = Duration::from_secs(5);

const OLD: bool = true;
const NEW: bool = false;
const SEND_KEYS: &str =
    "to chat_guid text file service transport region reply_to allow_sms_fallback attempt_id";

/// Each method's name, its kind, whether the old generation has it, and its parameters.
const METHODS: [(&str, Op, bool, &str); 13] = [
    ("status", Op::Other, NEW, ""),
    ("chats.list", Op::LookUp, OLD, "limit"),
    ("messages.history", Op::LookUp, OLD, "chat_id limit start end attachments"),
    ("message.send_status", Op::LookUp, NEW, "guid"),
    ("messages.after", Op::Receive, NEW, "since_rowid limit attachments include_reactions"),
    ("watch.subscribe", Op::Receive, OLD, "since_rowid attachments include_reactions"),
    ("typing", Op::Typing, OLD, "to chat_guid typing"),
    ("send", Op::Send, OLD, SEND_KEYS),
    ("send.tracked", Op::Send, NEW, SEND_KEYS),
    ("send.rich", Op::Send, OLD, "chat_guid text reply_to effect subject text_formatting"),
    ("send.attachment", Op::Send, OLD, "chat_guid file reply_to audio"),
    ("poll.send", Op::Send, NEW, "chat_guid question options suppress_comment"),
    ("tapback", Op::Send, OLD, "chat_guid message_guid reaction"),
];

pub(super) struct Child {
    world: Arc<Mutex<World>>,
    output: Output,
    is_old: bool,
    /// The old generation opens it once.
    first_database: Database,
    subscriptions: Mutex<JoinSet<()>>,
    is_blocked: Mutex<bool>,
}

impl Child {
    pub(super) fn new(world: Arc<Mutex<World>>, output: Output) -> Arc<Self> {
        let is_old = world.lock().generation == Generation::Old;
        let first_database = world.lock().database.clone();
        let (subscriptions, is_blocked) = Default::default();
        Arc::new(Self { world, output, is_old, first_database, subscriptions, is_blocked })
    }

    /// The line that answers `line`. With none, the child ends.
    pub(super) async fn respond(self: &Arc<Self>, line: &str, faults: &Faults) -> Option<String> {
        let request: Value = serde_json::from_str(line).unwrap_or_default();
        let (id, params) = (request["id"].clone(), &request["params"]);
        let op = METHODS.iter().find(|it| request["method"] == it.0).map_or(Op::Other, |it| it.1);
        let chat = params["to"].as_str().or(params["chat_guid"].as_str()).unwrap_or_default();
        let (chat, child) = (chat.trim_start_matches("iMessage;-;").to_owned(), self.clone());
        let answer = match faults.play(op, &chat, async move { child.handle(&request) }).await {
            Ok(answer) => answer,
            Err(Mishap::Reset | Mishap::Hang) => return None,
            Err(Mishap::Garbage) => return Some("\u{1b}[2J{\"jsonrpc\":".into()),
            Err(mishap) => Err(self.error_for(mishap)),
        };
        let (key, value) = answer.map_or_else(|it| ("error", it), |it| ("result", it));
        Some(json!({ "jsonrpc": "2.0", "id": id, key: value }).to_string())
    }

    fn error_for(&self, mishap: Mishap) -> Value {
        match mishap {
            Mishap::RateLimit(_) => error(-32000, "too many requests are open"),
            Mishap::Refused(FailureKind::NotFound) => error(-32602, "unknown chat_id 9"),
            Mishap::Refused(FailureKind::InvalidPayload) => error(-32602, "invalid service"),
            Mishap::Refused(_) => error(-32603, "AppleScript failed: Not authorized (-1743)"),
            _ if self.is_old => error(-32603, "AppleScript failed: AppleEvent timed out."),
            _ => delivery_error(-32001, "may_have_completed", "no row was observed"),
        }
    }

    fn handle(&self, request: &Value) -> Answer {
        let (Some(name), true) = (request["method"].as_str(), request["jsonrpc"] == "2.0") else {
            return Err(error(-32600, "not a JSON-RPC 2.0 request"));
        };
        let known = METHODS.iter().find(|it| it.0 == name && (it.2 || !self.is_old));
        let &(_, op, _, keys) = known.ok_or_else(|| error(-32601, name))?;
        let none = json!({});
        let params = request.get("params").unwrap_or(&none);
        if !self.is_old {
            check_params(params, keys)?;
        }
        let world = &mut *self.world.lock();
        let database = if self.is_old { &self.first_database } else { &world.database }.clone();
        match name {
            _ if matches!(op, Op::LookUp | Op::Receive) && !world.has_disk_access => {
                Err(error(if self.is_old { -32603 } else { -32002 }, "Grant Full Disk Access"))
            }
            _ if op == Op::Send => self.send(world, name, params),
            "status" => Ok(status(world.bridge)),
            "chats.list" => Ok(chats(&database, params)),
            "messages.history" => history(&database, params),
            "message.send_status" => {
                let is_there = database.has(params["guid"].as_str().unwrap_or_default());
                let fields = is_there.then(|| json!({ "is_sent": true, "error": 0 }));
                let state = if is_there { "sent" } else { "pending" };
                let guid = &params["guid"];
                Ok(
                    json!({ "ok": true, "guid": guid, "send_state": state, "status_fields": fields }),
                )
            }
            "messages.after" => page(&database, params),
            "watch.subscribe" => {
                let after = params["since_rowid"].as_i64().filter(|&id| id != 0);
                let after = after.unwrap_or(database.0.borrow().last_id);
                let (output, mut subscriptions) = (self.output.clone(), self.subscriptions.lock());
                subscriptions.spawn(watch(database, after, params.clone(), self.is_old, output));
                Ok(json!({ "subscription": 1 }))
            }
            _ => Ok(json!({ "ok": true })),
        }
    }

    fn send(&self, world: &mut World, method: &str, params: &Value) -> Answer {
        let is_blocked = &mut *self.is_blocked.lock();
        if *is_blocked {
            return Err(delivery_error(-32004, "still_in_flight", "an earlier send is"));
        }
        let answer = sending::send(world, method, params);
        *is_blocked =
            answer.as_ref().is_err_and(|it| it["data"]["disposition"] == "still_in_flight");
        answer
    }
}

fn check_params(params: &Value, keys: &str) -> Result<(), Value> {
    for (key, value) in params.as_object().ok_or_else(|| error(-32602, "params is no object"))? {
        let has_its_type = match key.as_str() {
            "chat_id" | "limit" => value.as_i64() > Some(0),
            "since_rowid" => value.is_i64(),
            "attachments" | "typing" | "allow_sms_fallback" => value.is_boolean(),
            "include_reactions" | "audio" | "suppress_comment" => value.is_boolean(),
            "options" | "text_formatting" => value.is_array(),
            _ => value.is_string(),
        };
        if !has_its_type || !keys.split(' ').any(|known| known == key) {
            return Err(error(-32602, &format!("bad parameter {key}")));
        }
    }
    Ok(())
}

fn status(bridge: bool) -> Value {
    let all = METHODS.map(|it| it.0);
    let is_usable = |it: &&(&str, Op, bool, &str)| bridge || it.1 != Op::Send || it.0 == "send";
    let usable: Vec<_> = METHODS.iter().filter(is_usable).map(|it| it.0).collect();
    json!({
        "version": "0.15.10", "protocol_version": 1, "methods": usable, "supported_methods": all,
        "database": { "path": "/Users/bot/Library/Messages/chat.db", "ready": true },
        "bridge": { "ready": bridge },
    })
}

fn limit(params: &Value, usual: usize) -> usize {
    params["limit"].as_u64().map_or(usual, |limit| limit as usize)
}

fn date(value: &Value) -> Option<SystemTime> {
    humantime::parse_rfc3339(value.as_str()?).ok()
}

fn is_wanted(row: &Value, params: &Value) -> bool {
    row["is_reaction"] != true || params["include_reactions"] == true
}

fn shown(mut row: Value, params: &Value) -> Value {
    if params["attachments"] != true {
        row["attachments"] = json!([]);
    }
    row
}

fn chats(database: &Database, params: &Value) -> Value {
    let tables = database.0.borrow();
    let chat = |(id, guid): (i64, &String)| {
        let rows = tables.rows.iter().filter(|row| row["chat_id"] == id);
        let last = rows.max_by_key(|row| date(&row["created_at"]))?;
        Some(json!({
            "id": id, "guid": guid, "identifier": last["chat_identifier"], "name": "",
            "is_group": last["is_group"], "last_message_at": last["created_at"],
        }))
    };
    let mut chats: Vec<_> = (1..).zip(&tables.chats).filter_map(chat).collect();
    chats.sort_by_key(|chat| std::cmp::Reverse(date(&chat["last_message_at"])));
    chats.truncate(limit(params, 20));
    json!({ "chats": chats })
}

fn history(database: &Database, params: &Value) -> Answer {
    let chat = params.get("chat_id").ok_or_else(|| error(-32602, "chat_id is required"))?;
    let bound = |key| params.get(key).map(|it| date(it).ok_or(error(-32602, "a bad date")));
    let (start, end) = (bound("start").transpose()?, bound("end").transpose()?);
    let mut rows = database.after(0);
    rows.retain(|row| {
        let at = date(&row["created_at"]);
        is_wanted(row, params)
            && row["chat_id"] == *chat
            && at >= start
            && (end.is_none() || at < end)
    });
    rows.sort_by_key(|row| date(&row["created_at"]));
    let rows = rows.into_iter().rev().take(limit(params, 50)).map(|row| shown(row, params));
    Ok(json!({ "messages": Value::from_iter(rows) }))
}

fn page(database: &Database, params: &Value) -> Answer {
    let after = params["since_rowid"].as_i64().filter(|&id| id >= 0);
    let after = after.ok_or_else(|| error(-32602, "since_rowid is required"))?;
    let (mut rows, size) = (database.after(after), limit(params, PAGE).min(PAGE));
    let has_more = rows.len() > size;
    rows.truncate(size);
    let next = rows.last().map_or(after.into(), |row| row["id"].clone());
    rows.retain(|row| is_wanted(row, params));
    let rows = Value::from_iter(rows.into_iter().map(|row| shown(row, params)));
    Ok(json!({ "messages": rows, "next_rowid": next, "has_more": has_more }))
}

async fn watch(database: Database, mut after: i64, params: Value, is_old: bool, output: Output) {
    let notify = |method: &str, params: Value| {
        output.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    };
    let mut changes = database.0.subscribe();
    loop {
        let rows = database.after(after);
        if !is_old && rows.len() > WATCH_BUFFER {
            let end = json!({ "subscription": 1, "resume_after_rowid": after, "terminal": true });
            return notify("watch.overflow", end);
        }
        for row in rows.into_iter().take(PAGE) {
            after = row["id"].as_i64().unwrap_or(after);
            if is_wanted(&row, &params) {
                notify("message", json!({ "subscription": 1, "message": shown(row, &params) }));
            }
        }
        tokio::time::timeout(WATCH_POLL, changes.changed()).await.ok();
    }
}
