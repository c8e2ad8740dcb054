//! Adds to each event what it takes to decode it with no I/O.
//!
//! An event says nothing of its room, and names what it edits, quotes or deletes only by id.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{Batch, Incoming, SourceContext, StateChange};
use chatpost::http::Method;
use chatpost::{EventKind, Failure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::api::{Api, parse};
use crate::decode::{self, Setting, Subject};
use crate::{errors, event};

/// How long after a message or a reaction its deletion is heard.
const MEMORY: Duration = Duration::from_hours(7 * 24);
/// How long an impatient read goes on asking for subjects. Each can take a whole time-out.
const SUBJECTS_DEADLINE: Duration = Duration::from_secs(60);

pub(crate) struct Reader {
    api: Arc<Api>,
    bot: String,
    context: SourceContext,
    rooms: HashMap<String, Setting>,
    /// What this batch remembers, which is not in the store yet.
    fresh: HashMap<String, String>,
    /// The encrypted rooms that the log has named.
    encrypted: HashSet<String>,
}

impl Reader {
    pub(crate) fn new(api: Arc<Api>, bot: String, context: SourceContext) -> Self {
        Self {
            api,
            bot,
            context,
            rooms: HashMap::new(),
            fresh: HashMap::new(),
            encrypted: HashSet::new(),
        }
    }

    pub(crate) fn begin_batch(&mut self) {
        self.fresh.clear();
    }

    pub(crate) fn is_own_membership(&self, event: &Value) -> bool {
        event["type"] == "m.room.member" && event["state_key"] == self.bot
    }

    /// Some events of a room. Unless `patient`, it goes on without a subject that fails.
    pub(crate) async fn read(
        &mut self,
        room: &str,
        events: &[Box<RawValue>],
        patient: bool,
    ) -> Result<Batch, Failure> {
        let (mut batch, began) = (Batch::default(), Instant::now());
        for raw in events {
            let mut event = parse(raw);
            match event["type"].as_str() {
                Some("m.room.member") => self.members_changed(room, &event),
                Some("m.room.encrypted") if self.encrypted.insert(room.into()) => {
                    tracing::warn!("{room:?} is encrypted, so the bot cannot read it");
                }
                Some(_) => {}
                None => batch.events.push(Incoming::new(raw.get())),
            }
            if !decode::is_talk(&event) {
                continue;
            }
            let mut setting = Setting::of(&self.bot);
            let sender = event["sender"].as_str().unwrap_or_default();
            // The others will be dropped whatever they say, and are not worth a request.
            let counts = sender != self.bot && self.context.allowed.admits(sender);
            if counts {
                setting = or_without(self.setting(room).await, true)?.unwrap_or(setting);
                if patient || began.elapsed() < SUBJECTS_DEADLINE {
                    setting.subject =
                        or_without(self.subject(room, &event).await, patient)?.flatten();
                }
            }
            event["room_id"] = room.into();
            event[Setting::FIELD] = json!(setting);
            if counts {
                batch.state.extend(self.remember(room, &event, &setting));
            }
            batch.events.push(Incoming::new(event.to_string()));
        }
        Ok(batch)
    }

    fn members_changed(&mut self, room: &str, event: &Value) {
        // A large room is costly to list, and one more member changes nothing there.
        let stays_a_group = self.rooms.get(room).is_some_and(|setting| !setting.direct)
            && event["content"]["membership"] == "join"
            && !self.is_own_membership(event);
        if !stays_a_group {
            self.rooms.remove(room);
        }
    }

    async fn setting(&mut self, room: &str) -> Result<Setting, Failure> {
        #[derive(Deserialize)]
        struct Members {
            joined: HashMap<String, Box<RawValue>>,
        }
        if let Some(setting) = self.rooms.get(room) {
            return Ok(setting.clone());
        }
        let request = self.api.in_room(Method::GET, room, &["joined_members"]);
        let Members { joined } = self.api.call(request).await?;
        let name =
            joined.get(&self.bot).and_then(|it| Some(parse(it)["display_name"].as_str()?.into()));
        let setting = Setting { name, direct: joined.len() <= 2, ..Setting::of(&self.bot) };
        self.rooms.insert(room.into(), setting.clone());
        Ok(setting)
    }

    async fn subject(&self, room: &str, event: &Value) -> Result<Option<Subject>, Failure> {
        if event["type"] == "m.room.redaction" {
            let key = key(room, event::redacts(event).unwrap_or_default());
            let stored = self.context.state.get(&key).await?;
            let remembered = self.fresh.get(&key).or(stored.as_ref());
            return Ok(remembered.and_then(|it| serde_json::from_str(it).ok()));
        }
        let content = &event["content"];
        let id = event::related(content, "m.replace").or(event::related(content, "m.annotation"));
        match id.or(event::reply_to(content)) {
            Some(id) => Ok(Subject::of(&self.api.event(room, id).await?, &self.bot)),
            None => Ok(None),
        }
    }

    /// A deletion erases the thread of a message, and all that a reaction was.
    fn remember(&mut self, room: &str, raw: &Value, setting: &Setting) -> Option<StateChange> {
        let event = decode::event(raw, setting).ok()??;
        // The core knows whether the bot has joined a thread.
        if event.overheard && event.conversation.thread.is_none() {
            return None;
        }
        let emoji = match event.kind {
            EventKind::Message => None,
            EventKind::Reaction { emoji, added: true } => Some(emoji),
            _ => return None,
        };
        let (id, sender, thread) = (event.message_id, event.sender.id, event.conversation.thread);
        let subject =
            Subject { id, sender, thread, emoji, text: None, concerns_bot: !event.overheard };
        let (key, value) = (key(room, raw["event_id"].as_str()?), json!(subject).to_string());
        self.fresh.insert(key.clone(), value.clone());
        Some(StateChange::put(key, value).expiring(MEMORY))
    }
}

fn key(room: &str, event: &str) -> String {
    format!("heard/{room}/{event}")
}

fn or_without<T>(fetched: Result<T, Failure>, patient: bool) -> Result<Option<T>, Failure> {
    match fetched {
        Ok(fetched) => Ok(Some(fetched)),
        Err(failure) if failure.is_permanent() => Ok(None),
        Err(failure) if patient || errors::stops_everything(&failure) => Err(failure),
        Err(failure) => {
            tracing::warn!("an event is read without what it refers to: {failure}");
            Ok(None)
        }
    }
}
