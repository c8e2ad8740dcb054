//! What people do other than write, and the routes that answer their interactions.

use std::time::Duration;

use chatpost_testkit::clock;
use chatpost_testkit::contract::Act;
use chatpost_testkit::http::Request;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::errors::{INVALID_FORM, Refusal, UNKNOWN_MESSAGE};
use super::form::{Form, list};
use super::world::{GUILD_ID, Interaction, World, user_json};
use super::{BOT_ID, INTERACTION_TOKEN, Message};

const ACK_DEADLINE: Duration = Duration::from_secs(3);
const TOKEN_LIFETIME: Duration = Duration::from_mins(15);
const EPHEMERAL: u64 = 1 << 6;
const LOADING: u64 = 1 << 7;

impl World {
    /// What is written starts with `address`.
    pub(super) fn act(
        &mut self,
        channel: u64,
        person: u64,
        address: &str,
        act: Act<'_>,
    ) -> Option<()> {
        let latest = self.history(channel).rfind(|it| it.author == person).cloned();
        match act {
            Act::Press { label } => {
                let pressed = |message: &Message| {
                    let button = message.buttons().find(|button| button["label"] == label)?;
                    let data = json!({ "custom_id": button["custom_id"], "component_type": 2 });
                    Some(json!({ "type": 3, "data": data, "message": self.message_json(message) }))
                };
                let event = self.history(channel).rev().find_map(pressed)?;
                self.interact(channel, person, event);
            }
            Act::Command { name, arguments } => {
                let options = [json!({ "name": "input", "type": 3, "value": arguments })];
                let data = json!({ "id": "1", "type": 1, "name": name, "options": options });
                self.interact(channel, person, json!({ "type": 2, "data": data }));
            }
            Act::Attach { name, bytes } => {
                let (content, files) = (address.trim().into(), vec![(name.into(), bytes.into())]);
                self.post(
                    Message { channel, author: person, content, files, ..Message::default() },
                    Value::Null,
                );
            }
            Act::Edit { text } => {
                let mut message = Message { content: format!("{address}{text}"), ..latest? };
                // The time is to the microsecond, and a virtual clock may not have moved.
                self.edits += 1;
                let time = clock().now().to_string().replace('Z', &format!(".{:06}Z", self.edits));
                message.fields["edited_timestamp"] = time.into();
                self.hub.dispatch("MESSAGE_UPDATE", &self.event(&message));
                self.messages.insert(message.id, message);
            }
            Act::Delete => {
                let id = self.messages.remove(&latest?.id)?.id;
                self.announce("MESSAGE_DELETE", channel, json!({ "id": id.to_string() }));
            }
            Act::React { emoji, added } => self.reacted(&latest?, person, emoji, added),
        }
        Some(())
    }

    pub(super) fn reacted(&mut self, to: &Message, user: u64, emoji: &str, added: bool) {
        let emoji = json!({ "id": null, "name": emoji });
        let mut event =
            json!({ "user_id": user.to_string(), "message_id": to.id.to_string(), "emoji": emoji });
        if added {
            event["message_author_id"] = to.author.to_string().into();
        }
        let name = if added { "MESSAGE_REACTION_ADD" } else { "MESSAGE_REACTION_REMOVE" };
        self.announce(name, to.channel, event);
    }

    fn announce(&mut self, name: &str, channel: u64, mut event: Value) {
        event["channel_id"] = channel.to_string().into();
        if channel >= 200 {
            event["guild_id"] = GUILD_ID.into();
        }
        self.hub.dispatch(name, &event);
    }

    fn interact(&mut self, channel: u64, person: u64, mut event: Value) {
        let id = self.interactions.len() + 1;
        let (token, is_command) = (format!("{INTERACTION_TOKEN}{id}"), event["type"] == 2);
        (event["id"], event["token"]) = (id.to_string().into(), token.as_str().into());
        event["application_id"] = BOT_ID.to_string().into();
        let user = if channel >= 200 { &mut event["member"]["user"] } else { &mut event["user"] };
        *user = user_json(person);
        let began = Instant::now();
        self.interactions.push(Interaction {
            acked: false,
            token,
            channel,
            is_command,
            began,
            original: None,
        });
        self.announce("INTERACTION_CREATE", channel, event);
    }

    pub(super) fn callback(&mut self, token: &str, request: &Request) -> Result<Value, Refusal> {
        const UNKNOWN: Refusal = Refusal(404, 10_062, "Unknown interaction");
        let index = self.interactions.iter().position(|it| it.token == token).ok_or(UNKNOWN)?;
        let Interaction { acked, channel, is_command, began, .. } = self.interactions[index];
        let body = Form::read(request)?.body;
        match body["type"].as_u64() {
            _ if acked => {
                return Err(Refusal(400, 40_060, "Interaction has already been acknowledged"));
            }
            _ if began.elapsed() > ACK_DEADLINE => return Err(UNKNOWN),
            // Only its one reader sees it, so it is in no history.
            Some(4)
                if body["data"]["flags"] == EPHEMERAL && body["data"]["content"].is_string() => {}
            Some(5) => {
                let fields = json!({ "type": 20, "flags": LOADING });
                let thinking = Message { channel, author: BOT_ID, fields, ..Message::default() };
                self.interactions[index].original = Some(self.post(thinking, Value::Null));
            }
            Some(6) if !is_command => {}
            _ => return Err(INVALID_FORM),
        }
        self.interactions[index].acked = true;
        Ok(Value::Null)
    }

    pub(super) fn original(&self, token: &str) -> Result<Message, Refusal> {
        let interaction = self.interactions.iter().find(|it| it.token == token && it.acked);
        let interaction = interaction.ok_or(Refusal(404, 10_015, "Unknown Webhook"))?;
        if interaction.began.elapsed() > TOKEN_LIFETIME {
            return Err(Refusal(401, 50_027, "Invalid Webhook Token"));
        }
        interaction.original.and_then(|id| self.messages.get(&id).cloned()).ok_or(UNKNOWN_MESSAGE)
    }
}

impl Message {
    pub(super) fn buttons(&self) -> impl Iterator<Item = &Value> {
        list(&self.fields["components"]).iter().flat_map(|row| list(&row["components"]))
    }
}
