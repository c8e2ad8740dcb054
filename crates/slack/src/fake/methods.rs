//! The Web API's methods, apart from those that read.

use serde_json::{Value, json};

use super::messages::Message;
use super::people::EMOJI;
use super::world::World;
use super::{Answer, BOT_USER, blocks};

const MAX_TEXT: usize = 4000;
const MAX_MARKDOWN: usize = 12_000;

impl World {
    pub(super) fn call(&mut self, method: &str, arguments: &Value) -> Answer {
        match method {
            _ if self.settings.forbidden.contains(&method) => Err("missing_scope"),
            "auth.test" => {
                let user = self.settings.bot_user.unwrap_or(BOT_USER);
                Ok(json!({ "user": "helper", "user_id": user, "bot_id": "BBOT", "team_id": "T1" }))
            }
            "chat.getPermalink" => self.permalink(arguments),
            "apps.connections.open" => Ok(json!({ "url": self.events.ticket() })),
            "chat.postMessage" => self.post(arguments),
            "chat.update" => self.update(arguments),
            "chat.delete" => {
                let message = self.own(arguments, "cant_delete_message")?.clone();
                self.messages.by_ts.remove(&message.ts);
                Ok(address(&message))
            }
            "chat.startStream" => self.start_stream(arguments),
            "chat.appendStream" => self.continue_stream(arguments, true),
            "chat.stopStream" => self.continue_stream(arguments, false),
            "assistant.threads.setStatus" => {
                let channel = channel(&arguments["channel_id"])?;
                self.thread(channel, arguments)?.ok_or("invalid_thread_ts")?;
                arguments["status"].as_str().map(|_| json!({})).ok_or("invalid_arguments")
            }
            "files.getUploadURLExternal" => self.upload_url(arguments),
            "files.completeUploadExternal" => self.complete_upload(arguments),
            "files.info" => self.file_info(arguments),
            "reactions.add" => self.react(arguments),
            "conversations.open" => {
                let user = arguments["users"].as_str().and_then(|it| it.strip_prefix('U'));
                Ok(json!({ "channel": { "id": format!("D{}", user.ok_or("user_not_found")?) } }))
            }
            "conversations.history" => self.history(arguments),
            "conversations.replies" => self.replies(arguments),
            "users.conversations" => Ok(self.conversations(arguments)),
            _ => Err("unknown_method"),
        }
    }

    fn post(&mut self, arguments: &Value) -> Answer {
        let user = arguments["channel"].as_str().and_then(|it| it.strip_prefix('U'));
        let channel = match user {
            Some(user) => format!("D{user}"),
            None => channel(&arguments["channel"])?.into(),
        };
        let thread = self.thread(&channel, arguments)?;
        let blocks = blocks::list(&arguments["blocks"]).to_vec();
        let has_image = blocks.iter().any(|block| block["type"] == "image");
        if let Some((_, error)) = self.settings.refuses_posts.iter().find(|it| it.0 == channel) {
            return Err(error);
        } else if !blocks::are_valid(&blocks) || has_image && self.settings.refuses_images {
            return Err("invalid_blocks");
        } else if !blocks.is_empty() {
            let text = text(arguments).unwrap_or_default();
            let message = Message::new(&channel, thread.as_deref(), BOT_USER, text);
            let ts = self.add(Message { metadata: self.metadata(arguments), blocks, ..message });
            return Ok(self.posted(&channel, &ts));
        }
        let mut ts = String::new();
        // A long text becomes several messages, and the answer names only one of them.
        for piece in text(arguments)?.chars().collect::<Vec<_>>().chunks(MAX_TEXT) {
            let text = String::from_iter(piece);
            let message = Message::new(&channel, thread.as_deref(), BOT_USER, &text);
            ts = self.add(Message { metadata: self.metadata(arguments), ..message });
        }
        Ok(self.posted(&channel, &ts))
    }

    fn posted(&self, channel: &str, ts: &str) -> Value {
        json!({ "channel": channel, "ts": ts, "message": self.messages.find(channel, ts).map(|it| self.json(it)) })
    }

    fn react(&mut self, arguments: &Value) -> Answer {
        let channel = channel(&arguments["channel"])?;
        let (name, _) =
            EMOJI.iter().find(|(it, _)| arguments["name"] == *it).ok_or("invalid_name")?;
        let ts = arguments["timestamp"].as_str().unwrap_or_default();
        let message = self.messages.find_mut(channel, ts).ok_or("message_not_found")?;
        if message.reactions.iter().any(|it| it == name) {
            return Err("already_reacted");
        }
        message.reactions.push((*name).into());
        Ok(json!({}))
    }

    fn update(&mut self, arguments: &Value) -> Answer {
        let metadata = self.metadata(arguments);
        let (message, text) = (self.own(arguments, "cant_update_message")?, text(arguments)?);
        if message.streaming == Some(true) {
            return Err("streaming_state_conflict");
        } else if text.len() > MAX_TEXT {
            return Err("msg_too_long");
        }
        message.text = text.into();
        message.blocks.clear();
        if !metadata.is_null() {
            message.metadata = metadata;
        }
        let message = &message.clone();
        self.events.push(json!({
            "type": "message",
            "subtype": "message_changed",
            "channel": message.channel,
            "ts": message.ts,
            "message": self.json(message),
        }));
        Ok(address(message))
    }

    fn start_stream(&mut self, arguments: &Value) -> Answer {
        let channel = channel(&arguments["channel"])?;
        let thread = self.thread(channel, arguments)?.ok_or("invalid_thread_ts")?;
        if !channel.starts_with('D') {
            arguments["recipient_user_id"].as_str().ok_or("missing_recipient_user_id")?;
            arguments["recipient_team_id"].as_str().ok_or("missing_recipient_team_id")?;
        }
        let message = Message::new(channel, Some(&thread), BOT_USER, markdown(arguments)?);
        let ts = self.add(Message { streaming: Some(true), ..message });
        Ok(json!({ "channel": channel, "ts": ts }))
    }

    fn continue_stream(&mut self, arguments: &Value, stays_open: bool) -> Answer {
        let (message, more) =
            (self.own(arguments, "message_not_owned_by_app")?, markdown(arguments)?);
        if message.streaming != Some(true) {
            return Err("message_not_in_streaming_state");
        } else if stays_open && more.is_empty() {
            return Err("no_text");
        }
        message.text.push_str(more);
        message.streaming = Some(stays_open);
        Ok(address(message))
    }

    /// The first message of the thread that a call names.
    pub(super) fn thread(&self, channel: &str, arguments: &Value) -> Answer<Option<String>> {
        let Some(ts) = arguments["thread_ts"].as_str() else { return Ok(None) };
        let named = self.messages.find(channel, ts);
        named.map(|it| Some(it.thread.as_deref().unwrap_or(ts).into())).ok_or("thread_not_found")
    }

    fn own(&mut self, arguments: &Value, if_not_ours: &'static str) -> Answer<&mut Message> {
        let (channel, ts) = (channel(&arguments["channel"])?, arguments["ts"].as_str());
        let message =
            self.messages.find_mut(channel, ts.unwrap_or_default()).ok_or("message_not_found")?;
        if message.user == BOT_USER { Ok(message) } else { Err(if_not_ours) }
    }

    /// Metadata of a bad type is dropped, and the post goes ahead.
    fn metadata(&self, arguments: &Value) -> Value {
        let metadata = &arguments["metadata"];
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let valid = metadata["event_type"].as_str().is_some_and(|it| it.chars().all(allowed))
            && metadata["event_payload"].is_object();
        if valid && !self.settings.drops_metadata { metadata.clone() } else { Value::Null }
    }
}

pub(super) fn channel(id: &Value) -> Answer<&str> {
    id.as_str().filter(|id| id.starts_with(['C', 'D'])).ok_or("channel_not_found")
}

fn text(arguments: &Value) -> Answer<&str> {
    arguments["text"].as_str().filter(|text| !text.trim().is_empty()).ok_or("no_text")
}

fn markdown(arguments: &Value) -> Answer<&str> {
    let markdown = arguments["markdown_text"].as_str().unwrap_or_default();
    if markdown.chars().count() > MAX_MARKDOWN { Err("msg_too_long") } else { Ok(markdown) }
}

fn address(message: &Message) -> Value {
    json!({ "channel": message.channel, "ts": message.ts })
}
