//! What people do, and how the app hears of it.

use chatpost::Conversation;
use serde_json::{Value, json};

use super::content::items;
use super::{ENDPOINT_URL, FakeGoogleChat, GOOGLE_KEY, Message, USER};

/// What stands for each credential that an event carries.
pub const EVENT_SECRET: &str = "MARKER-in-an-event";

/// The app's connection settings in the Cloud console.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setup {
    /// HTTP, with the project's number as the audience.
    ProjectNumber,
    /// HTTP, with the endpoint's address as the audience.
    EndpointUrl,
    /// HTTP, as a Workspace add-on, whose events have another shape.
    AddOn,
    /// Pub/Sub.
    PubSub,
}

impl FakeGoogleChat {
    /// Has [`USER`] write. In a named space, the text starts with a mention of the app.
    pub fn say(&self, at: impl Into<Conversation>, text: &str) -> Message {
        let (message, mut resource) = self.write(&at.into(), text);
        resource["argumentText"] = text.into();
        if is_named(&message.space) {
            let mention =
                json!({ "type": "MENTION", "user": { "name": "users/999", "type": "BOT" } });
            resource["annotations"] = json!([{ "type": "USER_MENTION", "userMention": mention }]);
            resource["text"] = format!("@Bot {text}").into();
            resource["argumentText"] = format!(" {text}").into();
        }
        self.emit(("MESSAGE", "messagePayload"), resource, json!({}));
        message
    }

    /// Has them give a slash command.
    pub fn command(&self, at: impl Into<Conversation>, name: &str, arguments: &str) {
        let (_, mut resource) = self.write(&at.into(), format!("/{name} {arguments}").trim_end());
        let command = json!({ "commandName": format!("/{name}"), "commandId": "1" });
        resource["annotations"] = json!([{ "type": "SLASH_COMMAND", "slashCommand": command }]);
        resource["slashCommand"] = json!({ "commandId": "1" });
        if !arguments.is_empty() {
            resource["argumentText"] = format!(" {arguments}").into();
        }
        self.emit(("MESSAGE", "appCommandPayload"), resource, json!({}));
    }

    /// Has them upload a document.
    pub fn attach(&self, at: impl Into<Conversation>, name: &str, bytes: &[u8]) {
        let (message, mut resource) = self.write(&at.into(), "");
        let handle = format!("{}/attachments/Cg+A==", message.name);
        resource["attachment"] = json!([{
            "contentName": name,
            "contentType": "application/pdf",
            "source": "UPLOADED_CONTENT",
            "attachmentDataRef": { "resourceName": handle },
            "downloadUri": format!("{}/download?token={EVENT_SECRET}", self.server.url()),
        }]);
        self.google.0.lock().files.insert(handle, bytes.into());
        self.emit(("MESSAGE", "messagePayload"), resource, json!({}));
    }

    /// Has them press the newest button with this label.
    pub fn press(&self, space: &str, label: &str) {
        let with_button = |message: Message| {
            let button = message.content.buttons.iter().find(|it| it["text"] == label)?;
            Some((message.resource(), button["onClick"]["action"].clone()))
        };
        let found = self.messages(space).into_iter().rev().find_map(with_button);
        let (card, action) = found.expect("a button has that label");
        // An add-on's press goes to the address that the button names.
        if self.setup == Setup::AddOn && action["function"] != ENDPOINT_URL {
            return;
        }
        let pair = |it: &Value| Some((it["key"].as_str()?.to_owned(), it["value"].clone()));
        let parameters: Value = items(&action["parameters"]).filter_map(pair).collect();
        let common = json!({ "invokedFunction": action["function"], "parameters": parameters });
        self.emit(("CARD_CLICKED", "buttonClickedPayload"), card, common);
    }

    /// Delivers these bytes as an event.
    pub fn deliver(&self, event: impl Into<Vec<u8>>) {
        self.google.0.lock().last_event = event.into();
        self.redeliver();
    }

    /// Delivers the latest event once more, under a new token or Pub/Sub id.
    pub fn redeliver(&self) {
        let event = self.google.0.lock().last_event.clone();
        if self.setup == Setup::PubSub {
            return self.google.0.lock().publish(&event);
        }
        let (key_id, claims) = self.claims();
        let bearer = format!("Bearer {}", GOOGLE_KEY.sign(&key_id, &claims));
        self.webhooks.push(&[("authorization", &bearer)], String::from_utf8_lossy(&event));
    }

    pub(super) fn write(&self, at: &Conversation, text: &str) -> (Message, Value) {
        let mut world = self.google.0.lock();
        let mut message =
            world.draft(at.chat.as_str(), at.thread.as_ref().map(|it| it.to_string()));
        message.content.text = text.into();
        world.messages.push(message.clone());
        let resource = message.resource();
        (message, resource)
    }

    fn emit(&self, (kind, payload): (&str, &str), message: Value, common: Value) {
        let name = message["space"]["name"].as_str().unwrap_or_default();
        let space_type = if is_named(name) { "SPACE" } else { "DIRECT_MESSAGE" };
        let space = json!({ "name": name, "spaceType": space_type });
        let user = json!({ "name": USER, "displayName": "Ann", "type": "HUMAN" });
        let time = self.google.0.lock().time();
        let redirect = format!("{}/config_complete?token={EVENT_SECRET}", self.server.url());
        let event = match self.setup {
            Setup::AddOn => json!({
                "commonEventObject": common,
                "authorizationEventObject": { "systemIdToken": EVENT_SECRET },
                "chat": {
                    "user": user,
                    "eventTime": time,
                    payload: { "message": message, "space": space, "configCompleteRedirectUri": redirect },
                },
            }),
            _ => json!({
                "type": kind,
                "eventTime": time,
                "token": EVENT_SECRET,
                "user": user,
                "space": space,
                "message": message,
                "common": common,
                "configCompleteRedirectUrl": redirect,
            }),
        };
        self.deliver(event.to_string());
    }
}

fn is_named(space: &str) -> bool {
    space.starts_with("spaces/ROOM")
}
