//! What people do, and the signed webhooks that tell of it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chatpost::ButtonAction;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::world::ReplyToken;
use super::{BOT, FakeLine, SECRET, user};

/// Every reply token starts with this, so that a test can search for them.
pub const REPLY_TOKEN_PREFIX: &str = "MARKER-of-a-reply-token-";

const REPLY_TOKEN_LIFE: Duration = Duration::from_secs(60);
const REDELIVERED_TOKENS_END: Duration = Duration::from_mins(20);

impl FakeLine {
    /// Has a user write in their one-to-one chat, and gives the message's id.
    pub fn say(&self, user: &str, text: &str) -> String {
        let event = self.text_event(user, user, text);
        let id = event["message"]["id"].as_str().unwrap_or_default().to_owned();
        self.api.0.lock().last_said.insert(user.into(), id.clone());
        self.deliver([event]);
        id
    }

    /// Has a user send a file in their one-to-one chat.
    pub fn attach(&self, user: &str, name: &str, bytes: &[u8]) {
        let mut event = self.text_event(user, user, "");
        let id = event["message"]["id"].as_str().unwrap_or_default().to_owned();
        event["message"] =
            json!({ "type": "file", "id": id, "fileName": name, "fileSize": bytes.len() });
        self.api.0.lock().files.insert(id, bytes.into());
        self.deliver([event]);
    }

    /// Has someone press the newest button with this label, if there is one.
    pub fn press(&self, chat: &str, from: &str, label: &str) {
        let mut buttons = self.messages(chat).into_iter().flat_map(|message| message.buttons);
        if let Some(ButtonAction::Press(data)) =
            buttons.rfind(|button| button.label == label).map(|button| button.action)
        {
            self.deliver([self.event_of("postback", chat, from, json!({ "data": data }))]);
        }
    }

    /// Has a user edit what they last [said](Self::say).
    pub fn edit(&self, user: &str, text: &str) {
        let mut event = self.text_event(user, user, text);
        let mut world = self.api.0.lock();
        let id = world.last_said.get(user).cloned().unwrap_or_default();
        let token = event["message"]["quoteToken"].as_str().unwrap_or_default();
        world.quote_tokens.insert(token.into(), (user.into(), id.clone()));
        drop(world);
        (event["type"], event["message"]["id"]) = ("messageEdited".into(), id.into());
        self.deliver([event]);
    }

    /// Has a user take back what they last [said](Self::say).
    pub fn unsend(&self, user: &str) {
        let id = self.api.0.lock().last_said.get(user).cloned();
        let mut event = self.event_of("unsend", user, user, json!({ "messageId": id }));
        event.as_object_mut().and_then(|fields| fields.remove("replyToken"));
        self.deliver([event]);
    }

    /// An event whose content is under the name of its type.
    fn event_of(&self, kind: &str, chat: &str, from: &str, content: Value) -> Value {
        let mut event = self.text_event(chat, from, "");
        event.as_object_mut().and_then(|fields| fields.remove("message"));
        (event["type"], event[kind]) = (kind.into(), content);
        event
    }

    /// The event for a new text message, with live tokens, to change or to
    /// [`deliver`](Self::deliver) as it is.
    pub fn text_event(&self, chat: &str, from: &str, text: &str) -> Value {
        let mut world = self.api.0.lock();
        let ((id, quote_token), now) = (world.new_message(chat), world.clock.now());
        let reply_token = format!("{REPLY_TOKEN_PREFIX}{id}");
        let until = now + REPLY_TOKEN_LIFE;
        world.reply_tokens.insert(reply_token.clone(), ReplyToken { chat: chat.into(), until });
        let source = match chat.chars().next() {
            Some('C') => json!({ "type": "group", "groupId": chat, "userId": from }),
            Some('R') => json!({ "type": "room", "roomId": chat, "userId": from }),
            _ => json!({ "type": "user", "userId": from }),
        };
        json!({
            "type": "message",
            "mode": "active",
            "timestamp": now,
            "webhookEventId": format!("01H{id:0>23}"),
            "deliveryContext": { "isRedelivery": false },
            "source": source,
            "replyToken": reply_token,
            "message": { "type": "text", "id": id, "text": text, "quoteToken": quote_token },
        })
    }

    /// Queues one webhook request with these events, of any shape.
    pub fn deliver(&self, events: impl IntoIterator<Item = Value>) {
        let events: Vec<_> = events.into_iter().collect();
        self.deliver_body(&json!({ "destination": user(BOT), "events": events }).to_string());
        self.api.0.lock().last_events = events;
    }

    /// Queues the latest events again, as a redelivery. That renews their unused reply tokens.
    pub fn redeliver(&self) {
        let mut world = self.api.0.lock();
        let (mut events, now) = (world.last_events.clone(), world.clock.now());
        for event in &mut events {
            event["deliveryContext"]["isRedelivery"] = true.into();
            let happened =
                chatpost::Timestamp::from_millis(event["timestamp"].as_i64().unwrap_or(0));
            let token = event["replyToken"].as_str().and_then(|it| world.reply_tokens.get_mut(it));
            if let Some(token) = token {
                token.until = (now + REPLY_TOKEN_LIFE).min(happened + REDELIVERED_TOKENS_END);
            }
        }
        drop(world);
        self.deliver(events);
    }

    /// Queues a webhook request with any body at all, rightly signed.
    pub fn deliver_body(&self, body: &str) {
        let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).expect("HMAC takes any key");
        let signature = BASE64_STANDARD.encode(mac.chain_update(body).finalize().into_bytes());
        let headers = [("content-type", "application/json"), ("x-line-signature", &signature)];
        self.webhooks.push(&headers, body);
    }
}
