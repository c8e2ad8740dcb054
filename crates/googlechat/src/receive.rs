//! How events arrive, and what is taken out of them before they are stored.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chatpost::adapter::{Batch, Incoming, Source, async_trait};
use chatpost::http::{Method, RequestBuilder};
use chatpost::{Failure, FailureKind};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::api::Api;
use crate::errors;
use crate::verify::Verifier;

const EVENTS_PER_PULL: usize = 100;
/// Pub/Sub does not say for how long it holds a pull open.
const PULL_TIMEOUT: Duration = Duration::from_secs(100);
const ACK_TIMEOUT: Duration = Duration::from_secs(10);
/// An event's own fields that are credentials.
const CREDENTIALS: [&str; 2] = ["token", "authorizationEventObject"];
/// Addresses with a token in them, at any depth.
const SIGNED_ADDRESSES: [&str; 4] =
    ["configCompleteRedirectUrl", "configCompleteRedirectUri", "downloadUri", "thumbnailUri"];

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "an account has just one")]
pub(crate) enum Inbound {
    Off(String),
    Http(Verifier),
    PubSub(Subscription),
}

#[derive(Debug, Clone)]
pub(crate) struct Subscription {
    pub(crate) api: Api,
    pub(crate) name: String,
}

impl Subscription {
    fn request(&self, verb: &str, body: &Value) -> RequestBuilder {
        self.api.request(Method::POST, &format!("{}:{verb}", self.name)).json(body)
    }

    /// Asks, and does not pull, since a pull would hold events back from a running bot.
    pub(crate) async fn check(&self) -> Result<(), Failure> {
        let permissions = json!(["pubsub.subscriptions.consume"]);
        let test = self.request("testIamPermissions", &json!({ "permissions": permissions }));
        if self.api.call::<Value>(test).await?["permissions"] == permissions {
            return Ok(());
        }
        let lack = "does not exist, or the service account lacks the Subscriber role on it";
        Err(Failure::not_posted(FailureKind::Permission, format!("{} {lack}", self.name)))
    }
}

pub(crate) struct Puller {
    subscription: Subscription,
    /// The ack ids of the last batch.
    to_ack: Vec<String>,
    has_pulled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pulled {
    received_messages: Vec<Received>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Received {
    ack_id: String,
    #[serde(default)]
    message: Value,
}

impl Received {
    /// Sorts as the time does, whatever the length of its fraction.
    fn published(&self) -> &str {
        self.message["publishTime"].as_str().unwrap_or_default().trim_end_matches('Z')
    }
}

impl Puller {
    pub(crate) fn new(subscription: Subscription) -> Self {
        Self { subscription, to_ack: Vec::new(), has_pulled: false }
    }
}

#[async_trait]
impl Source for Puller {
    async fn next(&mut self) -> Result<Option<Batch>, Failure> {
        let Self { subscription, to_ack, has_pulled } = self;
        if !to_ack.is_empty() {
            let body = json!({ "ackIds": std::mem::take(to_ack) });
            let ack = subscription.request("acknowledge", &body).timeout(ACK_TIMEOUT);
            subscription.api.call::<IgnoredAny>(ack).await?;
        }
        // The first pull does not wait, so that a quiet account is seen to be healthy at once.
        let at_once = !std::mem::replace(has_pulled, true);
        let body = json!({ "maxMessages": EVENTS_PER_PULL, "returnImmediately": at_once });
        let pull = subscription.request("pull", &body).timeout(PULL_TIMEOUT);
        let mut pulled = match subscription.api.call(pull).await {
            Err(failure) if failure.has_code(errors::DEADLINE_EXCEEDED) => Pulled::default(),
            pulled => pulled?,
        };
        pulled.received_messages.sort_by(|a, b| a.published().cmp(b.published()));
        let mut batch = Batch::default();
        for Received { ack_id, message } in pulled.received_messages {
            let data = BASE64_STANDARD.decode(message["data"].as_str().unwrap_or_default());
            batch.events.push(incoming(&data.unwrap_or_default()));
            to_ack.push(ack_id);
        }
        Ok(Some(batch))
    }

    fn liveness_deadline(&self) -> Option<Duration> {
        Some(ACK_TIMEOUT + PULL_TIMEOUT)
    }
}

/// An event from Google, without its credentials.
pub(crate) fn incoming(body: &[u8]) -> Incoming {
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(body) else {
        // It may hold tokens, so the dead letter does not quote it.
        return Incoming::new(format!("({} bytes that are not a JSON object)", body.len()));
    };
    fields.retain(|name, _| !CREDENTIALS.contains(&name.as_str()));
    let mut event = Value::Object(fields);
    remove_signed_addresses(&mut event);
    Incoming::new(event.to_string())
}

fn remove_signed_addresses(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !SIGNED_ADDRESSES.contains(&name.as_str()));
            fields.values_mut().for_each(remove_signed_addresses);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_signed_addresses),
        _ => {}
    }
}
