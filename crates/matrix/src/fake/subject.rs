//! The fake, as the contract suite sees it.

use chatpost::text::Limit;
use chatpost::{Conversation, MessageAdapter, PlatformId};
use chatpost_testkit::Faults;
use chatpost_testkit::contract::{Act, Echo, Facts, Shown, ShownFile, Subject};
use serde_json::{Value, json};

use super::world::Stored;
use super::{ANN, BOB, BOT, BOT_NAME, DIRECT, FakeMatrix, GROUP};

const MESSAGE: &str = "m.room.message";

/// A fake homeserver, and the room that a bot is talked to in.
#[derive(Debug)]
pub struct MatrixSubject {
    matrix: FakeMatrix,
    room: &'static str,
    root: String,
}

impl MatrixSubject {
    /// A bot in a room with one person.
    pub fn direct() -> Self {
        let matrix = FakeMatrix::start();
        matrix.join("!threads", &[ANN, BOT]);
        Self { root: matrix.say("!threads", ANN, "a topic"), matrix, room: DIRECT }
    }

    /// A bot among several people, where each question mentions it.
    pub fn group() -> Self {
        Self { room: GROUP, ..Self::direct() }
    }

    fn question(&self, text: &str) -> Value {
        let address = if self.room == GROUP { format!("{BOT_NAME}: ") } else { String::new() };
        self.addressed(json!({ "msgtype": "m.text", "body": address + text }))
    }

    fn addressed(&self, mut content: Value) -> Value {
        if self.room == GROUP {
            content["m.mentions"] = json!({ "user_ids": [BOT] });
        }
        content
    }

    /// The newest event of this sender and type that is no edit.
    fn latest(&self, sender: &str, kind: &str) -> Stored {
        let world = self.matrix.homeserver.world.lock();
        let wanted = |it: &&Stored| {
            it.event["sender"] == sender
                && it.event["type"] == kind
                && it.relation("m.replace").is_none()
        };
        world.stream.iter().rfind(wanted).expect("there is such an event").clone()
    }
}

impl Subject for MatrixSubject {
    fn facts(&self) -> Facts {
        let mut facts = Facts::new(Limit::bytes(65_536), Echo::Author);
        facts.mentions = vec!["@room", ANN];
        facts.native_payload = Some(json!({ "msgtype": "m.emote", "body": "goes native" }));
        facts
    }

    fn adapter(&self) -> Box<dyn MessageAdapter> {
        self.matrix.adapter().into()
    }

    fn describe_adapter(&self) -> String {
        format!("{:?} {:?}", self.matrix.config(), self.matrix.adapter())
    }

    fn faults(&self) -> &Faults {
        &self.matrix.faults
    }

    fn set_reachable(&self, reachable: bool) {
        self.matrix.server.set_reachable(reachable);
    }

    fn chat(&self) -> Conversation {
        self.room.into()
    }

    fn thread(&self) -> Option<Conversation> {
        Some(Conversation { chat: "!threads".into(), thread: Some(self.root.as_str().into()) })
    }

    fn shown(&self, at: &Conversation) -> Vec<Shown> {
        self.matrix.shown(at.clone())
    }

    fn say(&self, at: &Conversation, text: &str) -> PlatformId {
        let mut content = self.question(text);
        if let Some(root) = &at.thread {
            content["m.relates_to"] = json!({ "rel_type": "m.thread", "event_id": root });
        }
        self.matrix.send(at.chat.as_str(), ANN, MESSAGE, content).into()
    }

    fn act(&self, at: &Conversation, act: Act<'_>) {
        let (room, message) = (at.chat.as_str(), self.latest(ANN, MESSAGE));
        let (kind, content) = match act {
            Act::Attach { name, bytes } => {
                let file =
                    json!({ "msgtype": "m.file", "body": name, "url": self.matrix.upload(bytes) });
                (MESSAGE, self.addressed(file))
            }
            Act::Edit { text } => {
                let mut edit = json!({ "msgtype": "m.text", "body": format!("* {text}") });
                edit["m.new_content"] = self.question(text);
                edit["m.relates_to"] = json!({ "rel_type": "m.replace", "event_id": message.id() });
                (MESSAGE, edit)
            }
            Act::React { emoji, added: true } => {
                let relation =
                    json!({ "rel_type": "m.annotation", "event_id": message.id(), "key": emoji });
                ("m.reaction", json!({ "m.relates_to": relation }))
            }
            Act::React { .. } => {
                return self.matrix.redact(room, ANN, self.latest(ANN, "m.reaction").id());
            }
            Act::Delete => return self.matrix.redact(room, ANN, message.id()),
            Act::Press { .. } | Act::Command { .. } => return,
        };
        self.matrix.send(room, ANN, kind, content);
    }

    fn files(&self, at: &Conversation) -> Vec<ShownFile> {
        let (contents, world) =
            (self.matrix.contents(at.clone()), self.matrix.homeserver.world.lock());
        let files = contents.iter().filter_map(|content| world.file(content["url"].as_str()?));
        files.cloned().map(ShownFile::Bytes).collect()
    }

    fn reactions(&self, _: &Conversation, on: &PlatformId) -> Vec<String> {
        let world = self.matrix.homeserver.world.lock();
        let on_it =
            world.stream.iter().filter(|it| it.relation("m.annotation") == Some(on.as_str()));
        on_it
            .filter_map(|it| Some(it.event["content"]["m.relates_to"]["key"].as_str()?.into()))
            .collect()
    }

    fn redeliver(&self) {
        let again = self.latest(ANN, MESSAGE);
        self.matrix.homeserver.change(|world| world.push(again));
    }

    fn copy_as_another_bot(&self, at: &Conversation) {
        let content = self.addressed(self.latest(BOT, MESSAGE).event["content"].take());
        let other = if self.room == GROUP { BOB } else { ANN };
        self.matrix.send(at.chat.as_str(), other, MESSAGE, content);
    }

    fn unacked(&self) -> Option<usize> {
        let world = self.matrix.homeserver.world.lock();
        Some(world.stream[world.synced..].iter().filter(|it| it.event["sender"] != BOT).count())
    }
}
