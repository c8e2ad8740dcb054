//! Tells those who are waiting how messages ended.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use crate::data::{MessageId, SendOutcome};

const STREAM_BUFFER: usize = 4096;

pub(super) type Watch = watch::Receiver<Option<SendOutcome>>;

#[derive(Default)]
pub(crate) struct Outcomes {
    waiting: Mutex<HashMap<MessageId, watch::Sender<Option<SendOutcome>>>>,
    /// Made for the first subscriber, and dropped at shutdown.
    stream: Mutex<Option<broadcast::Sender<(MessageId, SendOutcome)>>>,
}

impl Outcomes {
    pub(crate) fn subscribe(&self) -> OutcomeStream {
        let mut stream = self.stream.lock();
        OutcomeStream(
            stream.get_or_insert_with(|| broadcast::Sender::new(STREAM_BUFFER)).subscribe(),
        )
    }

    pub(super) fn watch(&self, id: MessageId) -> Watch {
        self.waiting.lock().entry(id).or_default().subscribe()
    }

    /// Called while the last watch for `id` may still exist, just before it is dropped.
    pub(super) fn unwatch(&self, id: MessageId) {
        let mut waiting = self.waiting.lock();
        if waiting.get(&id).is_some_and(|waiters| waiters.receiver_count() <= 1) {
            waiting.remove(&id);
        }
    }

    pub(crate) fn publish(&self, id: MessageId, outcome: SendOutcome) {
        if let Some(stream) = &*self.stream.lock() {
            stream.send((id, outcome.clone())).ok();
        }
        let waiters = self.waiting.lock().remove(&id);
        if let Some(waiters) = waiters {
            waiters.send_replace(Some(outcome));
        }
    }

    /// Has those who wait for a message look in the store.
    pub(crate) fn nudge(&self, id: MessageId) {
        if let Some(waiters) = self.waiting.lock().get(&id) {
            waiters.send_modify(|_| {});
        }
    }

    /// Wakes everyone, to find that no more outcomes will come.
    pub(crate) fn close(&self) {
        self.waiting.lock().clear();
        self.stream.lock().take();
    }
}

/// The outcomes of the stored messages that this process finishes, recovered ones included.
#[derive(Debug)]
pub struct OutcomeStream(broadcast::Receiver<(MessageId, SendOutcome)>);

impl OutcomeStream {
    /// The next outcome, or `None` after shutdown. A reader that falls thousands behind is told how
    /// many it missed; they are still in the store.
    pub async fn next(&mut self) -> Option<Result<(MessageId, SendOutcome), Missed>> {
        match self.0.recv().await {
            Ok(outcome) => Some(Ok(outcome)),
            Err(RecvError::Lagged(count)) => Some(Err(Missed(count))),
            Err(RecvError::Closed) => None,
        }
    }
}

/// This many outcomes were dropped because the reader was too slow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0} outcomes were missed")]
pub struct Missed(pub u64);
