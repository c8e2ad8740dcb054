//! A platform that keeps nothing, so that all growth is the library's. One call in twenty fails.

use std::sync::Mutex;
use std::time::Duration;

use chatpost::adapter::{
    Batch, Budget, Call, Decoded, Draft, Incoming, LimitScope, Posted, Profile, Receiving, Request,
    Source, SourceContext, async_trait,
};
use chatpost::text::{self, Limit, PlainWriter};
use chatpost::{
    Capability, ChatId, Conversation, Event, Failure, FailureKind, Location, MessageAdapter, Part,
    PartKind, PartReceipt, Payload, Refusal, Sender,
};
use futures_util::TryStreamExt;
use tokio::sync::mpsc;

pub(crate) struct Forgetful(Mutex<Option<mpsc::Receiver<u64>>>);

impl Forgetful {
    /// Each number that is sent to the channel makes the chat of that name ask a question.
    pub(crate) fn new() -> (Self, mpsc::Sender<u64>) {
        let (ask, asking) = mpsc::channel(64);
        (Self(Mutex::new(Some(asking))), ask)
    }
}

async fn call() -> Result<(), Failure> {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(5..50))).await;
    match fastrand::u8(..60) {
        0 => Err(Failure::new(FailureKind::Transient, "no answer")),
        1 => Err(Failure::not_posted(FailureKind::Transient, "connection refused")),
        2 => Err(Failure::not_posted(FailureKind::RateLimit, "slow down")
            .retry_after(Duration::from_secs(1), LimitScope::Chat)),
        _ => Ok(()),
    }
}

#[async_trait]
impl MessageAdapter for Forgetful {
    fn profile(&self) -> Profile {
        use Capability::*;
        let can = [Text, Media, Thread, ReplyTo, Edit, Delete, Typing, IdempotentSend];
        let mut profile = Profile::new("forgetful", can);
        (profile.marks_bots, profile.joins_threads) = (false, true);
        // The wait starts again at each leap of the clock, so a longer one would never end.
        profile.settle_delay = Some(Duration::from_secs(1));
        profile
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        let mut parts = Vec::new();
        for payload in draft.payloads {
            match payload {
                Payload::Text(text) => {
                    for piece in text::render(text, &PlainWriter(Limit::utf16(1000))) {
                        parts.push(Part::new(PartKind::Text, &piece)?);
                    }
                }
                Payload::Media(file) => parts.push(Part::new(PartKind::Media, &file.location()?)?),
                _ => return Err(Refusal::Invalid("only text and files are taken".into())),
            }
        }
        Ok(parts)
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        if let Ok(Location::Stored(file)) = request.part.body() {
            request.state.read(&file).try_for_each(async |_| Ok(())).await?;
        }
        call().await?;
        Ok(PartReceipt::with_id(fastrand::u64(..).to_string()).into())
    }

    async fn edit(&self, _: Request<'_>, _: &PartReceipt) -> Result<(), Failure> {
        call().await
    }

    async fn delete(&self, _: &Conversation, _: &PartReceipt) -> Result<(), Failure> {
        call().await
    }

    async fn typing(&self, _: &Conversation) -> Result<(), Failure> {
        call().await
    }

    fn replay_window(&self, _: &Part) -> Option<Duration> {
        Some(crate::PATIENCE)
    }

    fn budgets(&self, _: &ChatId, _: Call) -> Vec<Budget> {
        vec![Budget { scope: LimitScope::Chat, calls: 8, per: Duration::from_secs(1) }]
    }

    fn receiving(&self) -> Receiving {
        Receiving::Source
    }

    async fn connect(&self, _: SourceContext) -> Result<Box<dyn Source>, Failure> {
        Ok(Box::new(Askers(self.0.lock().unwrap().take().unwrap())))
    }

    fn decode(&self, raw: &str) -> Decoded {
        let event = Event::new(raw, raw, Sender::new(raw), "What is new?");
        Decoded::Message { key: raw.into(), event, route: None }
    }
}

struct Askers(mpsc::Receiver<u64>);

#[async_trait]
impl Source for Askers {
    async fn next(&mut self) -> Result<Option<Batch>, Failure> {
        Ok(self.0.recv().await.map(|chat| Batch {
            events: vec![Incoming::new(chat.to_string())],
            cursor: Some(chat.to_string()),
            state: Vec::new(),
        }))
    }

    fn liveness_deadline(&self) -> Option<Duration> {
        None
    }
}
