//! What the ship's agents hold, and the facts that they give when it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chatpost_testkit::clock;
use serde_json::{Map, Value, json};

use super::eyre::Eyre;
use super::hoon::{da, dotted};
use super::{CLUB, NEST};

/// What a ship adds to a time that is taken.
const TICK: u128 = 1 << 48;

/// How a channel's host treats what is forwarded to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Host {
    /// It takes it at once.
    #[default]
    Online,
    /// It takes it when it is online again.
    Offline,
    /// It drops it, as when the bot may not write.
    Refusing,
}

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) eyre: Eyre,
    /// Messages and replies alike, oldest first.
    pub(super) chats: BTreeMap<String, Vec<Post>>,
    pub(super) host: Host,
    pub(super) host_lag: Duration,
    /// When the ship joined the group of [`NEST`].
    pub(super) joined: chatpost::Timestamp,
    /// The agents and paths whose scries crash, and those that refuse a subscription.
    pub(super) unreadable: Vec<String>,
    pub(super) unwatchable: Vec<String>,
    /// Actions on [`NEST`] that its host has yet to get.
    pub(super) forwarded: Vec<Value>,
    /// The `sent` times of the top-level posts that have been forwarded.
    pub(super) debounce: BTreeSet<u64>,
    pub(super) dm_invites: BTreeSet<String>,
    pub(super) foreigns: Map<String, Value>,
    pub(super) accepted: Vec<String>,
    pub(super) typing: Vec<String>,
    /// The latest message of a person's, as the path and the fact that brought it.
    pub(super) last_fact: Option<(&'static str, Value)>,
    /// The latest time given out by the ship, and by the host.
    clocks: [u128; 2],
}

#[derive(Debug, Clone)]
pub(super) struct Post {
    /// With dots, as is `parent`.
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) time: u128,
    pub(super) changed: u128,
    pub(super) revision: u32,
    pub(super) deleted: bool,
    pub(super) essay: Value,
    pub(super) reacts: BTreeMap<String, String>,
}

impl Post {
    pub(super) fn author(&self) -> &str {
        author_of(&self.essay)
    }
}

pub(super) fn author_of(essay: &Value) -> &str {
    essay["author"].as_str().or(essay["author"]["ship"].as_str()).unwrap_or_default()
}

pub(super) fn is_channel(chat: &str) -> bool {
    chat.contains('/')
}

/// An essay or, with no kind, a reply's.
pub(super) fn essay(author: Value, story: Value, kind: Option<&str>) -> Value {
    let mut essay =
        json!({ "content": story, "author": author, "sent": clock().now(), "blob": null });
    if let Some(kind) = kind {
        (essay["kind"], essay["meta"]) = (kind.into(), Value::Null);
    }
    essay
}

impl World {
    pub(super) fn new() -> Self {
        let chats = [CLUB, NEST].map(|chat| (chat.into(), Vec::new())).into();
        Self { chats, eyre: Eyre::new(), ..Self::default() }
    }

    pub(super) fn get(&self, chat: &str, id: &str) -> Option<&Post> {
        self.chats.get(chat)?.iter().find(|post| post.id == id)
    }

    /// Stores a message unless its id is known, announces it either way, and gives its id.
    pub(super) fn add(
        &mut self,
        chat: &str,
        parent: Option<&str>,
        id: Option<&str>,
        essay: Value,
    ) -> String {
        let time = self.tick(chat);
        let id = id.map(String::from).unwrap_or_else(|| match is_channel(chat) {
            true => dotted(time),
            false => format!("{}/{}", author_of(&essay), dotted(time)),
        });
        if self.get(chat, &id).is_none() {
            let (id, parent) = (id.clone(), parent.map(String::from));
            let post = Post {
                id,
                parent,
                time,
                changed: time,
                revision: 0,
                deleted: false,
                essay,
                reacts: BTreeMap::new(),
            };
            self.chats.entry(chat.into()).or_default().push(post);
        }
        self.announce(chat, &id);
        id
    }

    /// Does nothing to a message that is missing or deleted.
    pub(super) fn change(&mut self, chat: &str, id: &str, change: impl FnOnce(&mut Post)) {
        let time = self.tick(chat);
        let mut posts = self.chats.get_mut(chat).into_iter().flatten();
        if let Some(post) = posts.find(|post| post.id == id && !post.deleted) {
            change(post);
            (post.changed, post.revision) = (time, post.revision + 1);
            self.announce(chat, id);
        }
    }

    /// A channel announces all of a message's reactions, and a DM only the change.
    pub(super) fn react(&mut self, chat: &str, id: &str, ship: &str, emoji: Option<&str>) {
        let mut posts = self.chats.get_mut(chat).into_iter().flatten();
        let Some(post) = posts.find(|post| post.id == id && !post.deleted) else { return };
        match emoji {
            Some(emoji) => post.reacts.insert(ship.into(), emoji.into()),
            None => post.reacts.remove(ship),
        };
        let change = match emoji {
            _ if is_channel(chat) => json!({ "reacts": post.reacts }),
            Some(emoji) => json!({ "add-react": { "author": ship, "react": emoji } }),
            None => json!({ "del-react": ship }),
        };
        let (path, fact) = fact(chat, post, change);
        self.eyre.give(path, &fact);
    }

    pub(super) fn invite_to_dm(&mut self, ship: &str) {
        self.dm_invites.insert(ship.into());
        self.eyre.give("chat/dm/invited", &json!(self.dm_invites));
    }

    pub(super) fn invite_to_group(&mut self, flag: &str, from: &str) {
        let invite =
            json!({ "flag": flag, "token": null, "from": from, "note": null, "valid": true });
        let foreign = json!({ "invites": [invite], "lookup": null, "preview": null, "progress": null, "token": null });
        self.eyre.give("groups/v1/foreigns", &json!({ flag: foreign }));
        self.foreigns.insert(flag.into(), foreign);
    }

    /// A message as a scry gives it. Only a DM's ids have dots.
    pub(super) fn json(&self, chat: &str, post: &Post, with_replies: bool) -> Value {
        let (id, time) = (wire_id(chat, &post.id), post.time.to_string());
        if post.deleted {
            return json!({ "id": id, "author": post.essay["author"], "seq": 0, "type": "tombstone" });
        }
        let mut json = match &post.parent {
            Some(parent) => {
                let seal =
                    json!({ "id": id, "parent-id": wire_id(chat, parent), "reacts": post.reacts });
                json!({ "seal": seal, "reply-essay": post.essay })
            }
            None => {
                let is_reply = |it: &&Post| with_replies && it.parent.as_ref() == Some(&post.id);
                let replies = self.by_time(chat, self.chats[chat].iter().filter(is_reply), false);
                let seal = json!({ "id": id, "reacts": post.reacts, "replies": replies });
                json!({ "seal": seal, "essay": post.essay, "type": "post" })
            }
        };
        match is_channel(chat) {
            true => json["revision"] = post.revision.to_string().into(),
            false => json["seal"]["time"] = time.into(),
        }
        json
    }

    pub(super) fn by_time<'a>(
        &self,
        chat: &str,
        posts: impl Iterator<Item = &'a Post>,
        with_replies: bool,
    ) -> Value {
        posts.map(|post| (dotted(post.time), self.json(chat, post, with_replies))).collect()
    }

    fn announce(&mut self, chat: &str, id: &str) {
        let Some(post) = self.get(chat, id) else { return };
        let field = if post.parent.is_some() { "reply-essay" } else { "essay" };
        let change = match (is_channel(chat), post.deleted) {
            (true, _) => json!({ "set": self.json(chat, post, true) }),
            (false, true) => json!({ "del": null }),
            (false, false) => {
                json!({ "add": { field: post.essay, "time": post.time.to_string() } })
            }
        };
        let (path, fact) = fact(chat, post, change);
        let is_persons = post.author() != super::SHIP;
        self.eyre.give(path, &fact);
        if is_persons {
            self.last_fact = Some((path, fact));
        }
    }

    fn tick(&mut self, chat: &str) -> u128 {
        let lag = if is_channel(chat) { self.host_lag } else { Duration::ZERO };
        let last = &mut self.clocks[usize::from(is_channel(chat))];
        *last = da(clock().now() - lag).max(*last) + TICK;
        *last
    }
}

/// The path and the fact that tell of a change to `post`.
fn fact(chat: &str, post: &Post, mut change: Value) -> (&'static str, Value) {
    let top = wire_id(chat, post.parent.as_ref().unwrap_or(&post.id));
    let id = wire_id(chat, &post.id);
    if is_channel(chat) {
        if post.parent.is_some() {
            change = json!({ "reply": { "id": id, "r-reply": change, "meta": {} } });
        }
        let response = json!({ "post": { "id": top, "r-post": change } });
        return ("channels/v4", json!({ "nest": chat, "response": response }));
    }
    if post.parent.is_some() {
        change = json!({ "reply": { "id": id, "meta": null, "delta": change } });
    }
    ("chat/v4", json!({ "whom": chat, "id": top, "response": change }))
}

fn wire_id(chat: &str, id: &str) -> String {
    if is_channel(chat) { id.replace('.', "") } else { id.into() }
}
