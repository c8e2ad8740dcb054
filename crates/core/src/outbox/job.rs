//! A message that is being worked on, and its stored form.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use uuid::Uuid;

use super::progress::{End, Progress};
use crate::data::{
    Digest, EventId, FileId, Media, MediaSource, MessageId, Part, Payload, SendOptions, Target,
    Timestamp, is_default,
};
use crate::runtime::{FORMAT, StoredRoute, body_of, decode, encode};
use crate::store::{Body, ProcessId, Record, Status, StoreError};

/// What was accepted.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Intent {
    pub(super) to: Target,
    /// The channel that planned the parts. An account can be given to another one later.
    pub(super) channel: SmolStr,
    pub(super) payloads: Vec<Payload>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) options: SendOptions,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<StoredRoute>,
    /// The message that this one edits or deletes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) revises: Option<MessageId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stream: Option<Stream>,
}

impl Intent {
    pub(super) fn of(record: &Record) -> Result<Self, StoreError> {
        decode(&body_of(record)?.content)
    }

    /// The files that have to last as long as the message. Those that are served last by the clock.
    pub(super) fn files(&mut self) -> Vec<FileId> {
        let stored = |media: &mut Media| match &media.source {
            MediaSource::Stored(file) => Some(file.id),
            _ => None,
        };
        self.payloads.iter_mut().flat_map(Payload::media_mut).filter_map(stored).collect()
    }

    pub(super) fn goes_by_callback(&self) -> bool {
        matches!(self.route, Some(StoredRoute::Callback(_)))
    }
}

/// The producer's part of a streamed message's record. The owner's part is in the progress, so
/// that neither overwrites the other.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stream {
    /// Where its previews, and any chores after the final, are worked on.
    pub(super) lane: SmolStr,
    /// Names the frames of the current producer.
    pub(super) token: Uuid,
    pub(super) producer: Producer,
    /// Stored, and not yet turned into steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ending: Option<Ending>,
    /// Whether a final has been given. One that only closes an orphan does not count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) concluded: bool,
}

/// Who is expected to finish a stream.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Producer {
    Process(ProcessId),
    /// Any attempt at this event's turn.
    Turn(EventId),
}

/// A stream's final, as its producer stores it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ending {
    pub(super) parts: Vec<Part>,
    pub(super) expires: Timestamp,
    pub(super) digest: Option<Digest>,
    /// With no parts: why, once the previews are gone.
    pub(super) end: Option<End>,
}

#[derive(Clone)]
pub(super) struct Job {
    pub(super) intent: Intent,
    /// Only ever added to: a fallback's parts go at the end.
    pub(super) parts: Vec<Part>,
    pub(super) progress: Progress,
    /// Set while `progress` is that of the chores which are left over from this finished message.
    pub(super) finished: Option<Box<Progress>>,
    /// The intent or the parts are not as they are stored.
    pub(super) body_changed: bool,
}

impl Job {
    pub(super) fn new(intent: Intent, parts: Vec<Part>, progress: Progress) -> Self {
        Self { intent, parts, progress, finished: None, body_changed: false }
    }

    pub(super) fn of(record: &Record) -> Result<Self, StoreError> {
        let parts = decode(&body_of(record)?.wire)?;
        Ok(Self::new(Intent::of(record)?, parts, Progress::of(&record.status)?))
    }

    pub(super) fn body(&self) -> Body {
        Body { format: FORMAT, content: encode(&self.intent), wire: encode(&self.parts) }
    }

    pub(super) fn status(&self, now: Timestamp) -> Status {
        let Some(finished) = &self.finished else { return self.progress.status(now) };
        let chores =
            if self.progress.end.is_none() { self.progress.steps.clone() } else { Vec::new() };
        Progress { chores, due: self.progress.due, ..*finished.clone() }.status(now)
    }

    /// Has a driver work on a finished message's chores as if they were its steps.
    pub(super) fn turn_to_chores(&mut self) {
        let (steps, expires) = (std::mem::take(&mut self.progress.chores), Timestamp::MAX);
        let chores = Progress { steps, expires, due: self.progress.due, ..Progress::default() };
        self.finished = Some(Box::new(std::mem::replace(&mut self.progress, chores)));
    }

    /// Adds a part, and gives its index.
    pub(super) fn add(&mut self, part: Part) -> usize {
        self.body_changed = true;
        self.parts.push(part);
        self.parts.len() - 1
    }

    /// The part that a step's request carries.
    pub(super) fn part(&self, step: usize) -> Option<&Part> {
        self.parts.get(self.progress.steps[step].requested_part()?)
    }
}

/// Where the message that an edit or a delete applies to is found.
#[derive(Clone)]
pub(super) enum Original {
    Stored(MessageId),
    /// A direct send leaves its progress here when it ends.
    Direct(Arc<Mutex<Option<Progress>>>),
}
