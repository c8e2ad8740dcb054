//! What the web server holds: sessions, channels and their event streams.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use chatpost_testkit::http::{Response, json, streamed};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, interval_at};

use super::{CODE, SHIP};

const HEARTBEAT: Duration = Duration::from_secs(20);
/// A subscription is dropped when this many events are unacked, and no ack has come for this long.
const CLOG: (usize, Duration) = (50, Duration::from_secs(30));

#[derive(Debug, Default)]
pub(super) struct Eyre {
    pub(super) code: String,
    pub(super) sessions: Vec<String>,
    pub(super) channels: BTreeMap<String, Channel>,
    pub(super) preamble: Option<String>,
    logins: usize,
}

#[derive(Debug)]
pub(super) struct Channel {
    /// The id of each one's action, and its agent and path.
    pub(super) subscriptions: Vec<(u64, String)>,
    unacked: VecDeque<(u64, String)>,
    next_event: u64,
    last_ack: Instant,
    /// Sending `None` leaves the stream open and silent for good.
    listener: Option<UnboundedSender<Option<String>>>,
}

pub(super) fn status(status: u16) -> Response {
    json(status, &Value::Null).map(|_| String::new())
}

impl Eyre {
    pub(super) fn new() -> Self {
        Self { code: CODE.into(), ..Self::default() }
    }

    pub(super) fn give(&mut self, source: &str, fact: &Value) {
        self.give_raw(source, |id| {
            json!({ "id": id, "response": "diff", "json": fact }).to_string()
        });
    }

    pub(super) fn give_raw(&mut self, source: &str, data: impl Fn(u64) -> String) {
        for channel in self.channels.values_mut() {
            let Some(&(id, _)) = channel.subscriptions.iter().find(|it| it.1 == source) else {
                continue;
            };
            if channel.unacked.len() >= CLOG.0 && channel.last_ack.elapsed() >= CLOG.1 {
                channel.quit(id);
            } else {
                channel.emit(data(id));
            }
        }
    }

    pub(super) fn kick(&mut self) {
        for channel in self.channels.values_mut() {
            channel.subscriptions.clone().into_iter().for_each(|(id, _)| channel.quit(id));
        }
    }

    pub(super) fn discard_channels(&mut self) {
        for listener in
            std::mem::take(&mut self.channels).into_values().filter_map(|it| it.listener)
        {
            listener.send(None).ok();
        }
    }

    pub(super) fn unacked(&self) -> usize {
        let subscribed = self.channels.values().filter(|it| !it.subscriptions.is_empty());
        subscribed.map(|channel| channel.unacked.len()).sum()
    }

    pub(super) fn log_in(&mut self, form: &[u8]) -> Response {
        if form != format!("password={}", self.code).as_bytes() {
            return status(400);
        }
        self.logins += 1;
        let (cookie, mut response) =
            (format!("urbauth-{SHIP}=0v{}.kukie", self.logins), status(204));
        let header = format!("{cookie}; Path=/; Max-Age=604800").parse();
        response.headers_mut().insert("set-cookie", header.expect("it is plain ASCII"));
        self.sessions.push(cookie);
        response
    }
}

impl Channel {
    pub(super) fn new() -> Self {
        let (subscriptions, unacked, next_event, listener) = Default::default();
        Self { subscriptions, unacked, next_event, last_ack: Instant::now(), listener }
    }

    pub(super) fn emit(&mut self, data: String) {
        let event = format!("id: {}\ndata: {data}\n\n", self.next_event);
        self.listener.iter().for_each(|listener| _ = listener.send(Some(event.clone())));
        self.unacked.push_back((self.next_event, event));
        self.next_event += 1;
    }

    pub(super) fn ack(&mut self, up_to: Option<u64>) {
        self.unacked.retain(|(event, _)| Some(*event) > up_to);
        self.last_ack = Instant::now();
    }

    fn quit(&mut self, id: u64) {
        self.subscriptions.retain(|subscription| subscription.0 != id);
        self.emit(json!({ "id": id, "response": "quit" }).to_string());
    }

    /// Displaces any earlier listener, and starts with every event that is unacked.
    pub(super) fn listen(&mut self, preamble: Option<String>) -> Response {
        let (listener, events) = unbounded_channel();
        preamble.into_iter().for_each(|text| _ = listener.send(Some(text)));
        self.unacked.iter().for_each(|(_, event)| _ = listener.send(Some(event.clone())));
        self.listener = Some(listener);
        let heartbeats = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        let pieces = stream::unfold((events, heartbeats), async |(mut events, mut heartbeats)| {
            let piece = tokio::select! {
                event = events.recv() => event?,
                _ = heartbeats.tick() => Some(":\n".into()),
            };
            match piece {
                Some(piece) => Some((piece, (events, heartbeats))),
                None => std::future::pending().await,
            }
        });
        streamed("text/event-stream", pieces)
    }
}
