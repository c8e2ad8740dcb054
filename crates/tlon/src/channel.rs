//! Eyre's channels: actions go in by PUT, and their results come out of an event stream.
//!
//! A PUT to a channel that the ship has discarded silently makes a new and empty one. So no channel
//! is shared or resumed: each poke has its own, and so has each connection of the receiver.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::Bytes;
use chatpost::{Failure, Secret};
use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::timeout;
use uuid::Uuid;

use crate::errors::{self, interrupted};
use crate::eyre::Eyre;

/// Eyre sends a heartbeat every 20 seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(50);
const RESULT_PATIENCE: Duration = Duration::from_secs(60);
/// A channel that is left behind does little harm: the ship discards it after 12 hours.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);

/// Pokes an agent on the bot's ship, and waits for its verdict.
pub(crate) async fn poke(
    eyre: &Arc<Eyre>,
    app: &str,
    mark: &str,
    json: Value,
) -> Result<(), Failure> {
    let action = json!({ "action": "poke", "app": app, "mark": mark, "json": json });
    let mut channel = Channel::open(eyre, vec![action]).await?;
    let refusal = channel.refusal(1).await;
    channel.handle.close().await;
    refusal?.map_or(Ok(()), |trace| Err(errors::nacked(app, &trace)))
}

pub(crate) struct Channel {
    handle: Handle,
    frames: BoxStream<'static, Result<Frame, Failure>>,
    /// The id of the latest event that has been read, unless it is acked.
    unacked: Option<u64>,
}

/// One event of the stream.
struct Frame {
    id: Option<u64>,
    news: News,
}

pub(crate) enum News {
    /// An agent has taken the opening action at this index, or refused it with this trace.
    Verdict(usize, Option<String>),
    /// What was published to the subscription at this index of the opening actions.
    Fact(usize, String),
    /// A subscription has been ended.
    Quit,
    /// An event that is none of Eyre's.
    Malformed(String),
}

impl Channel {
    /// Makes a channel with these actions in it, and listens to it.
    pub(crate) async fn open(eyre: &Arc<Eyre>, mut actions: Vec<Value>) -> Result<Self, Failure> {
        for (index, action) in actions.iter_mut().enumerate() {
            action["id"] = (index + 1).into();
            action["ship"] = eyre.ship().trim_start_matches('~').into();
        }
        let (cookie, last_action) = (eyre.session().await?, actions.len());
        let path = format!("/~/channel/chatpost-{}", Uuid::new_v4());
        eyre.put(&path, &cookie, &actions.into()).await?;
        let handle = Handle { eyre: eyre.clone(), path, cookie, last_action, open: true };
        let bytes = timeout(RESULT_PATIENCE, eyre.listen(&handle.path, &handle.cookie)).await;
        let bytes = bytes.map_err(|_| interrupted("the event stream did not open"))?;
        let frames = frames(bytes.map_err(Failure::after_posting)?.boxed());
        Ok(Self { handle, frames, unacked: None })
    }

    /// Waits for the verdicts on the first `needed` opening actions, and gives the trace of the
    /// first refusal. Whatever else comes before the last of them is skipped.
    pub(crate) async fn refusal(&mut self, needed: usize) -> Result<Option<String>, Failure> {
        let verdicts = async {
            let mut undecided = needed;
            while undecided > 0 {
                match self.next().await? {
                    News::Verdict(index, _) if index >= needed => {}
                    News::Verdict(_, None) => undecided -= 1,
                    News::Verdict(_, trace) => return Ok(trace),
                    News::Quit => return Err(interrupted("the ship ended a subscription")),
                    News::Fact(..) | News::Malformed(_) => {}
                }
            }
            Ok(None)
        };
        timeout(RESULT_PATIENCE, verdicts)
            .await
            .map_err(|_| interrupted("the ship gave no result"))?
    }

    pub(crate) async fn next(&mut self) -> Result<News, Failure> {
        let frame = self.frames.try_next().await?;
        let frame = frame.ok_or_else(|| interrupted("the ship closed the event stream"))?;
        self.unacked = frame.id.or(self.unacked);
        Ok(frame.news)
    }

    /// Like [`next`](Self::next), if that need not wait.
    pub(crate) fn next_if_ready(&mut self) -> Option<Result<News, Failure>> {
        self.next().now_or_never()
    }

    /// Lets the ship forget every event that has been read.
    pub(crate) async fn ack(&mut self) -> Result<(), Failure> {
        let Some(event) = self.unacked.take() else { return Ok(()) };
        self.handle.act(json!({ "action": "ack", "event-id": event })).await
    }
}

fn frames(
    bytes: BoxStream<'static, Result<Bytes, Failure>>,
) -> BoxStream<'static, Result<Frame, Failure>> {
    // Heartbeats are comments, which the parser swallows, so silence is measured before it.
    let watched = stream::try_unfold(bytes, async |mut bytes| {
        let chunk = timeout(LONGEST_SILENCE, bytes.try_next()).await;
        let chunk = chunk.map_err(|_| interrupted("the event stream has fallen silent"))??;
        Ok(chunk.map(|chunk| (chunk, bytes)))
    });
    // The parser panics if the first thing that it reads is a byte order mark. After a blank line,
    // one spoils only the first event's id, which the next ack covers.
    let padded = stream::iter([Ok(Bytes::from("\n"))]).chain(watched);
    let frames = padded.eventsource().map(|event| match event {
        Ok(event) => Ok(Frame { id: event.id.parse().ok(), news: News::read(event.data) }),
        Err(EventStreamError::Transport(failure)) => Err(failure),
        Err(_) => Err(interrupted("the event stream is malformed")),
    });
    frames.boxed()
}

impl News {
    fn read(data: String) -> Self {
        #[derive(Deserialize)]
        struct Response {
            id: usize,
            response: String,
            ok: Option<String>,
            err: Option<String>,
            json: Option<Box<RawValue>>,
        }
        let Ok(Response { id, response, ok, err, json }) = serde_json::from_str(&data) else {
            return Self::Malformed(data);
        };
        match (response.as_str(), id.checked_sub(1), json) {
            ("poke" | "subscribe", Some(index), _) if ok.is_some() || err.is_some() => {
                Self::Verdict(index, err)
            }
            ("diff", Some(index), Some(fact)) => Self::Fact(index, fact.get().into()),
            ("quit", ..) => Self::Quit,
            _ => Self::Malformed(data),
        }
    }
}

/// The sending side of a channel. Dropping it deletes the channel in the background.
struct Handle {
    eyre: Arc<Eyre>,
    path: String,
    cookie: Secret,
    last_action: usize,
    open: bool,
}

impl Handle {
    fn act(&mut self, mut action: Value) -> impl Future<Output = Result<(), Failure>> + use<> {
        self.last_action += 1;
        action["id"] = self.last_action.into();
        let (eyre, path, cookie) = (self.eyre.clone(), self.path.clone(), self.cookie.clone());
        async move { eyre.put(&path, &cookie, &json!([action])).await }
    }

    fn close(&mut self) -> impl Future<Output = ()> + use<> {
        self.open = false;
        let delete = self.act(json!({ "action": "delete" }));
        async { _ = timeout(CLOSE_PATIENCE, delete).await }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.open, tokio::runtime::Handle::try_current()) {
            runtime.spawn(self.close());
        }
    }
}
