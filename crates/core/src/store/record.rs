//! What a store holds and gives back.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::data::{AccountId, Timestamp};

/// One of the two queues. They have the same shape, and separate ids and keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Book {
    /// Messages to send.
    Outbox,
    /// Events received.
    Inbox,
}

/// A queue within a book, whose records are worked on one at a time, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lane {
    /// The account.
    pub account: AccountId,
    /// Tells the account's lanes apart. Never empty.
    pub name: SmolStr,
}

/// A stored message or event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Grows in the order of insertion, and is never used twice.
    pub id: i64,
    /// Starts at 0, and grows by one with each update.
    pub revision: i64,
    /// Its lane.
    pub lane: Lane,
    /// Its key, which no other record of the book has.
    pub key: Option<String>,
    /// When it was accepted.
    pub created: Timestamp,
    /// The small part, which changes.
    pub status: Status,
    /// The large part. A record that is kept only for its key has none.
    pub body: Option<Body>,
}

/// The part of a record that changes as it is worked on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    /// Whether it is in its lane, and whether it may be pruned.
    pub standing: Standing,
    /// The state that operators see and filter by.
    pub state: SmolStr,
    /// For an open record, when it is next due; for any other, when it finished.
    pub at: Timestamp,
    /// The engine's own notes, as JSON.
    pub progress: String,
}

/// What a record's state means to the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// There is work to do. It is in its lane.
    Open,
    /// It ended badly, and stays until someone acts.
    Unresolved,
    /// It ended well, and is pruned by age.
    Done,
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
impl Standing {
    pub(super) fn code(self) -> i16 {
        match self {
            Self::Open => 0,
            Self::Unresolved => 1,
            Self::Done => 2,
        }
    }

    pub(super) fn from_code(code: i16) -> Self {
        match code {
            0 => Self::Open,
            2 => Self::Done,
            _ => Self::Unresolved,
        }
    }
}

/// The part of a record that is written once, or nearly so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Body {
    /// The version of the format that the record's JSON is in.
    pub format: u32,
    /// What was accepted, as JSON.
    pub content: String,
    /// The platform's form of it: the parts of a message, or the raw event.
    pub wire: String,
}

/// A lane that has open records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaneHead {
    /// The lane's name.
    pub name: SmolStr,
    /// When its oldest record is due.
    pub due: Timestamp,
}

/// Which records to list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    /// Only those in this state.
    pub state: Option<SmolStr>,
    /// Only those with a higher id.
    pub after: i64,
    /// At most this many.
    pub limit: usize,
}

/// How many open or unresolved records one account has in one state.
///
/// To a store, the state is only a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Depth<State = SmolStr> {
    /// The account.
    pub account: AccountId,
    /// The state.
    pub state: State,
    /// How many.
    pub count: u64,
    /// When the oldest was accepted.
    pub oldest: Timestamp,
}
