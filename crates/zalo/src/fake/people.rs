//! What people do, and the updates that it makes.

use serde_json::{Value, json};

use super::FakeZalo;
use super::world::{File, now};

impl FakeZalo {
    /// Has a user write in their private chat, and gives the message's id.
    pub fn say(&self, user: &str, text: &str) -> String {
        let update = self.update(user, "text", json!({ "text": text }));
        self.deliver(&update);
        update["message"]["message_id"].as_str().unwrap_or_default().into()
    }

    /// Has a user send the photo at `url`.
    pub fn send_photo(&self, user: &str, url: &str, caption: &str) {
        self.deliver(self.update(user, "image", json!({ "photo_url": url, "caption": caption })));
    }

    /// Serves a file, and gives its address.
    pub fn host(&self, name: &str, bytes: &[u8]) -> String {
        self.keep(name, File::Here(bytes.into()))
    }

    /// Gives an address that redirects to `url`.
    pub fn redirect(&self, name: &str, url: &str) -> String {
        self.keep(name, File::MovedTo(url.into()))
    }

    fn keep(&self, name: &str, file: File) -> String {
        let path = format!("/files/{name}");
        self.api.world.lock().files.insert(path.clone(), file);
        self.server.url() + &path
    }

    /// A `message.KIND.received` from a user's private chat, with the fields of `content`.
    pub fn update(&self, user: &str, kind: &str, mut content: Value) -> Value {
        content["message_id"] = self.api.world.lock().next_id().into();
        content["date"] = now();
        content["chat"] = json!({ "id": user, "chat_type": "PRIVATE" });
        content["from"] = json!({ "id": user, "display_name": "Ánh", "is_bot": false });
        json!({ "event_name": format!("message.{kind}.received"), "message": content })
    }

    /// Sends this to the webhook or, if there is none, queues it for a poll.
    pub fn deliver(&self, update: impl ToString) {
        let (mut world, update) = (self.api.world.lock(), update.to_string());
        world.last_update.clone_from(&update);
        match &world.webhook {
            Some((_, secret)) => self.webhooks.push(&[("x-bot-api-secret-token", secret)], update),
            None => world.updates.push_back(update),
        }
        self.api.arrivals.notify_waiters();
    }

    /// Delivers the latest update again.
    pub fn redeliver(&self) {
        let update = self.api.world.lock().last_update.clone();
        self.deliver(update);
    }
}
