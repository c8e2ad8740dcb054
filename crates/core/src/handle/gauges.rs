//! The metrics that are read when asked for, and so cost a message nothing.

use std::fmt::Display;

use metrics::{counter, gauge};

use super::{AccountHealth, Chatpost};
use crate::Error;
use crate::data::{EventState, MessageState};
use crate::inbox::ReceiveHealth;
use crate::store::Depth;

// The states that a store counts. Each is always reported, so that an alert on it can clear.
const MESSAGE_STATES: &[MessageState] = {
    use MessageState::*;
    &[Queued, Sending, PartialFailed, Failed, UnknownAfterSend, Expired]
};
const EVENT_STATES: &[EventState] =
    &[EventState::Pending, EventState::Running, EventState::DeadLetter];

impl Chatpost {
    /// Brings each account's gauges in the `metrics` recorder up to date. Call it before a scrape.
    ///
    /// The counters need only that the recorder is installed before [`start`](crate::Builder::start).
    pub async fn record_metrics(&self) -> Result<(), Error> {
        let accounts = self.health();
        for health in &accounts {
            let account = health.account.to_string();
            for (name, holds) in [
                ("chatpost_healthy", health.is_healthy()),
                ("chatpost_owner", health.owner),
                ("chatpost_paused", health.paused.is_some()),
                ("chatpost_receiving", health.receiving == ReceiveHealth::Live),
            ] {
                gauge!(name, "account" => account.clone()).set(u8::from(holds));
            }
            for (reason, &count) in &health.dropped {
                let labels = [("account", account.clone()), ("reason", reason.to_string())];
                counter!("chatpost_events_dropped_total", &labels).absolute(count);
            }
        }
        self.record_depths("outbox", MESSAGE_STATES, &self.message_depths().await?, &accounts);
        self.record_depths("inbox", EVENT_STATES, &self.event_depths().await?, &accounts);
        Ok(())
    }

    fn record_depths<State: PartialEq + Display>(
        &self,
        book: &str,
        states: &[State],
        depths: &[Depth<State>],
        accounts: &[AccountHealth],
    ) {
        let now = self.0.engine.now();
        for account in accounts.iter().map(|health| &health.account) {
            for state in states {
                let depth = depths.iter().find(|it| it.account == *account && it.state == *state);
                let (count, age) =
                    depth.map(|it| (it.count, now.since(it.oldest))).unwrap_or_default();
                let labels = [("account", account.to_string()), ("state", state.to_string())];
                gauge!(format!("chatpost_{book}_depth"), &labels).set(count as f64);
                gauge!(format!("chatpost_{book}_oldest_seconds"), &labels).set(age.as_secs_f64());
            }
        }
    }
}
