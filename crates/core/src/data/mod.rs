//! The plain data that every other module speaks: no I/O, and no knowledge of the engine.

mod capability;
mod card;
mod chunk;
mod event;
mod failure;
mod id;
mod media;
mod message;
mod outcome;
mod payload;
mod receipt;
mod refusal;
mod route;
mod secret;
mod target;
mod time;

pub use capability::{Capabilities, Capability};
pub(crate) use card::check_web_url;
pub use card::{Button, ButtonAction, Card, Poll};
pub use chunk::{BoxError, Chunk, IntoChunk};
pub use event::{Attachment, Event, EventKind, EventState, Quoted, Sender};
pub use failure::{Certainty, Failure, FailureKind, LimitScope, RetryAfter};
pub use id::{AccountId, ChatId, EventId, MessageId, PlatformId, SenderId, ThreadId};
pub(crate) use id::{MAX_ID_BYTES, is_sound_id};
pub use media::{FileId, Location, Media, MediaKind, StoredFile, plain_file_name};
pub(crate) use media::{MediaSource, mime_of};
pub use message::{DurabilityPolicy, Message, Origin, Relation, SendOptions};
pub use outcome::{MessageState, OutcomeError, SendOutcome, Suppression};
pub use payload::{MAX_TEXT_BYTES, Payload, Reaction};
pub use receipt::{MessageReceipt, Part, PartKey, PartKind, PartReceipt, ReceiptPart};
pub use refusal::Refusal;
pub use route::ReplyRoute;
pub(crate) use route::{Callback, RouteKind};
pub(crate) use secret::Digest;
pub use secret::Secret;
pub use target::{Conversation, Target};
pub use time::{Clock, Timestamp};

pub use crate::text::source::{Format, Text};

/// For `skip_serializing_if`: stored rows leave out whatever has its usual value.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
