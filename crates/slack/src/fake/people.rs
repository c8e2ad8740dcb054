//! What a person does, other than write.

use chatpost_testkit::contract::Act;
use serde_json::json;

use super::messages::Message;
use super::world::World;
use super::{VERIFICATION_TOKEN, blocks};

const PERSON: &str = "UANN";
/// The standard emoji that this workspace knows.
pub(super) const EMOJI: [(&str, &str); 3] =
    [("+1", "👍"), ("+1::skin-tone-4", "👍🏽"), ("thinking_face", "🤔")];

impl World {
    /// `None` if there is nothing to do it to.
    pub(super) fn act(&mut self, channel: &str, thread: Option<&str>, act: Act<'_>) -> Option<()> {
        let latest = self.messages.within(channel, thread).rfind(|it| it.user == PERSON).cloned();
        let now = self.next_ts();
        let response_url = format!("{}/commands/{channel}/MARKERofaresponseurl", self.url);
        let mut change =
            json!({ "type": "message", "channel": channel, "ts": now, "event_ts": now });
        match act {
            Act::Attach { name, bytes } => {
                let files = vec![self.store_file(name, bytes)];
                self.add(Message { files, ..Message::new(channel, thread, PERSON, "") });
            }
            Act::Press { label } => {
                let (message, button) =
                    self.messages.within(channel, thread).rev().find_map(|it| {
                        Some((
                            it,
                            blocks::buttons(&it.blocks).find(|it| it["text"]["text"] == label)?,
                        ))
                    })?;
                let mut action = button.clone();
                action["action_ts"] = now.as_str().into();
                let payload = json!({
                    "type": "block_actions",
                    "token": VERIFICATION_TOKEN,
                    "user": { "id": PERSON, "username": "ann", "team_id": "T1" },
                    "channel": { "id": channel },
                    "container": { "type": "message", "message_ts": message.ts, "channel_id": channel },
                    "message": self.json(message),
                    "trigger_id": now,
                    "response_url": response_url,
                    "actions": [action],
                });
                self.events.deliver("interactive", payload);
            }
            Act::Command { name, arguments } => {
                let payload = json!({
                    "token": VERIFICATION_TOKEN,
                    "command": format!("/{name}"),
                    "text": arguments,
                    "team_id": "T1",
                    "user_id": PERSON,
                    "channel_id": channel,
                    "trigger_id": now,
                    "response_url": response_url,
                });
                self.events.deliver("slash_commands", payload);
            }
            Act::Edit { text } => {
                let mut message = latest?;
                change["subtype"] = "message_changed".into();
                change["previous_message"] = self.json(&message);
                message.text = text.into();
                change["message"] = self.json(&message);
                self.messages.insert(message);
                change["message"]["edited"] = json!({ "user": PERSON, "ts": now });
                self.events.push(change);
            }
            Act::Delete => {
                let message = self.messages.by_ts.remove(&latest?.ts)?;
                change["subtype"] = "message_deleted".into();
                change["previous_message"] = self.json(&message);
                change["deleted_ts"] = message.ts.into();
                self.events.push(change);
            }
            Act::React { emoji, added } => self.events.push(json!({
                "type": if added { "reaction_added" } else { "reaction_removed" },
                "user": PERSON,
                "reaction": EMOJI.iter().find(|(_, it)| *it == emoji).map_or(emoji, |it| it.0),
                "item": { "type": "message", "channel": channel, "ts": latest?.ts },
                "item_user": PERSON,
                "event_ts": now,
            })),
        }
        Some(())
    }
}
