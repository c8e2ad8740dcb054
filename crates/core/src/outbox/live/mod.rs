//! Streams, and their previews.
//!
//! The producer writes to a [feed], whose [recorder] stores a frame at most once a second. It never
//! waits for the platform. The account's owner reads them, and [keeps the preview](previewer) up to date
//! from a side lane, so the conversation is held only while a preview message is being posted.
//!
//! To finish, the producer stores an [ending] and moves the record into the conversation's lane, in
//! one write. From there it is an ordinary message, whose steps edit the previews into the final.

mod buffer;
mod ending;
mod feed;
mod frame;
mod previewer;
mod recorder;

use serde::{Deserialize, Serialize};

pub(crate) use self::buffer::Author;
pub(crate) use self::ending::ANSWER;
pub(crate) use self::feed::Feed;
pub(super) use self::previewer::Previews;

/// Starts the name of a side lane. No chat's id does.
const SIDE_LANE: char = '\t';

pub(super) fn is_side_lane(name: &str) -> bool {
    name.starts_with(SIDE_LANE)
}

/// Where a streamed message's preview stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LivePhase {
    /// There is no preview: the text is only being gathered.
    #[default]
    Idle,
    /// The text so far is stored, and is being shown.
    Previewing,
    /// The final text is stored, and is being edited in.
    Finalizing,
    /// The final has been delivered, or has failed.
    Finalized,
    /// The message was cancelled or suppressed, and its preview removed.
    Cancelled,
}
