//! Delivering events, by Socket Mode or the Events API.

use chatpost_testkit::{Webhooks, clock};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::time::Instant;

use super::{SIGNING_SECRET, VERIFICATION_TOKEN};

/// When an event is tried, in seconds after it happened. A try with no socket open is spent.
const TRIES: [u64; 4] = [0, 3, 63, 363];

#[derive(Debug, Default)]
pub(super) struct Events {
    pub(super) socket_url: String,
    pub(super) webhooks: Option<Webhooks>,
    /// Only the latest connection gets events.
    pub(super) connections: usize,
    pub(super) silenced: usize,
    pub(super) refresh: bool,
    pub(super) ticket: usize,
    count: usize,
    queue: Vec<Delivery>,
}

#[derive(Debug)]
struct Delivery {
    id: String,
    kind: &'static str,
    callback: Value,
    happened: Instant,
    tries: usize,
}

/// The `X-Slack-Signature` of a request that is made at `timestamp`, in seconds.
pub fn signature(timestamp: i64, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(SIGNING_SECRET.as_bytes()).expect("any key does");
    mac.update(format!("v0:{timestamp}:{body}").as_bytes());
    format!("v0={}", hex::encode(mac.finalize().into_bytes()))
}

impl Events {
    pub(super) fn push(&mut self, event: Value) {
        let (id, now) = (format!("Ev{}", self.count), clock().now().as_millis() / 1000);
        let callback = json!({
            "type": "event_callback",
            "token": VERIFICATION_TOKEN,
            "team_id": "T1",
            "api_app_id": "A1",
            "event_id": id,
            "event_time": now,
            "event": event,
        });
        self.deliver("events_api", callback);
    }

    /// `kind` is the type of its envelope in Socket Mode.
    pub(super) fn deliver(&mut self, kind: &'static str, callback: Value) {
        let (id, now) = (format!("En{}", self.count), clock().now().as_millis() / 1000);
        self.count += 1;
        let Some(webhooks) = &self.webhooks else {
            let happened = Instant::now();
            return self.queue.push(Delivery { id, kind, callback, happened, tries: 0 });
        };
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let fields = callback.as_object().into_iter().flatten();
        let body = match kind {
            "interactive" => form.append_pair("payload", &callback.to_string()).finish(),
            "slash_commands" => form
                .extend_pairs(fields.filter_map(|(name, it)| Some((name, it.as_str()?))))
                .finish(),
            _ => callback.to_string(),
        };
        let timestamp = now.to_string();
        let signature = signature(now, &body);
        webhooks.push(
            &[("x-slack-request-timestamp", &timestamp), ("x-slack-signature", &signature)],
            body,
        );
    }

    pub(super) fn ticket(&mut self) -> String {
        self.ticket += 1;
        format!("{}/link/?ticket={}", self.socket_url, self.ticket)
    }

    pub(super) fn ack(&mut self, envelope: &Value) {
        self.queue.retain(|it| *envelope != it.id);
    }

    pub(super) fn unacked(&self) -> usize {
        self.queue.iter().filter(|it| it.tries_due() < TRIES.len()).count()
    }

    /// The envelopes whose time has come.
    pub(super) fn due(&mut self) -> Vec<Value> {
        let envelope = |delivery: &mut Delivery| {
            let tries = delivery.tries_due();
            // Only events are tried again.
            let tries = if delivery.kind == "events_api" { tries } else { 1 };
            (std::mem::replace(&mut delivery.tries, tries) < tries).then(|| {
                json!({
                    "type": delivery.kind,
                    "envelope_id": delivery.id,
                    "retry_attempt": tries - 1,
                    "payload": delivery.callback,
                })
            })
        };
        self.queue.iter_mut().filter_map(envelope).collect()
    }
}

impl Delivery {
    fn tries_due(&self) -> usize {
        TRIES.partition_point(|&after| after <= self.happened.elapsed().as_secs())
    }
}
