//! What a feed and its recorder have in common.

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::data::EventId;

#[derive(Default)]
pub(super) struct Shared {
    pub(super) buffer: Mutex<Buffer>,
    pub(super) changed: Notify,
    pub(super) stop: CancellationToken,
    /// Cancelled once a frame has been stored, or may have been.
    pub(super) previewing: CancellationToken,
}

#[derive(Default)]
pub(super) struct Buffer {
    pub(super) text: String,
    /// How much of it is as the last frame left it.
    pub(super) unchanged: usize,
    pub(super) progress: String,
}

/// Who is streaming.
#[derive(Clone, Copy)]
pub(crate) enum Author {
    Application,
    /// One attempt at a turn, which may write for as long as the event has this revision.
    Turn {
        event: EventId,
        revision: i64,
    },
}

pub(super) fn common_start(one: &str, other: &str) -> usize {
    other.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count())
}
