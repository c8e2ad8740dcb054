//! Parts, which are single platform requests, and the receipts that they earn.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{ChatId, Failure, FailureKind, PlatformId, Refusal, ThreadId};

/// One platform request that posts something. Parts are stored with the message, so a recovered
/// send repeats the same bytes under the same key.
///
/// The body may hold a route's short-lived token, so `Debug` shows nothing of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    kind: PartKind,
    key: PartKey,
    #[serde(default, skip_serializing_if = "super::is_default")]
    unprepared: bool,
    body: Box<RawValue>,
}

impl Part {
    /// A part with a fresh key. `body` is whatever the adapter needs to make the request.
    pub fn new(kind: PartKind, body: &impl Serialize) -> Result<Self, Refusal> {
        let body = serde_json::value::to_raw_value(body)
            .map_err(|error| Refusal::Invalid(format!("a part cannot be stored: {error}")))?;
        Ok(Self { kind, key: PartKey(Uuid::new_v4()), unprepared: false, body })
    }

    /// The same part, under the same key, with another body.
    pub fn with_body(&self, body: &impl Serialize) -> Result<Self, Refusal> {
        Ok(Self { key: self.key, ..Self::new(self.kind, body)? })
    }

    /// Has the core call [`prepare`](crate::adapter::MessageAdapter::prepare) before sending it.
    #[must_use]
    pub fn unprepared(self) -> Self {
        Self { unprepared: true, ..self }
    }

    /// Whether it has yet to be prepared.
    pub fn needs_preparing(&self) -> bool {
        self.unprepared
    }

    /// What the part shows.
    pub fn kind(&self) -> PartKind {
        self.kind
    }

    /// The key to derive a nonce, retry key or tag from.
    pub fn key(&self) -> PartKey {
        self.key
    }

    /// The body as JSON.
    pub fn json(&self) -> &RawValue {
        &self.body
    }

    /// The body as the adapter's own type.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_str(self.body.get()).map_err(|error| {
            let detail = format!("the stored part is not one of this channel's: {error}");
            Failure::not_posted(FailureKind::InvalidPayload, detail)
        })
    }
}

impl std::fmt::Debug for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Part")
            .field("kind", &self.kind)
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}

/// A random UUID that names one part for good, across retries, restarts and stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PartKey(Uuid);

impl PartKey {
    /// The key as a number, for platforms that want something shorter than a UUID.
    pub fn as_u128(self) -> u128 {
        self.0.as_u128()
    }
}

impl std::fmt::Display for PartKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// What a part shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartKind {
    /// Text.
    #[default]
    Text,
    /// An image or a file.
    Media,
    /// A poll.
    Poll,
    /// A card.
    Card,
    /// A reaction, which is no message. Making one twice is harmless, so an unclear one is repeated.
    Reaction,
    /// A payload in the platform's own format.
    Native,
}

/// What the platform said when it took one part.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartReceipt {
    /// The posted message's id. Some platforms give none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<PlatformId>,
    /// The ids of the messages after that one, where one request posts several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_ids: Vec<PlatformId>,
    /// The chat that it landed in, where that is not the one addressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatId>,
    /// The thread that it landed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadId>,
    /// The message that it replies to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<PlatformId>,
    /// The adapter's own note of what else the platform said. It gets it back in
    /// [`after_send_success`](crate::MessageAdapter::after_send_success), and nobody else sees it.
    #[serde(skip)]
    pub note: Option<String>,
}

impl PartReceipt {
    /// A receipt that holds just an id.
    pub fn with_id(id: impl Into<PlatformId>) -> Self {
        Self { id: Some(id.into()), ..Self::default() }
    }

    /// The id, for an edit or a delete. A receipt that an operator's verdict stands for has none.
    pub fn require_id(&self) -> Result<&PlatformId, Refusal> {
        self.id.as_ref().ok_or_else(|| Refusal::Invalid("the message has no id".into()))
    }
}

/// The platform messages that one send produced. It proves acceptance, not that anyone read them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MessageReceipt {
    /// The parts that were posted, in order.
    pub parts: Vec<ReceiptPart>,
    /// Whether a part was resent without proof that it was absent.
    pub possible_duplicate: bool,
    /// False if the send bypassed the store.
    pub recorded: bool,
}

impl MessageReceipt {
    /// The id to reply to or link to: the first one.
    pub fn primary_id(&self) -> Option<&PlatformId> {
        self.platform_ids().next()
    }

    /// Every platform id, in order.
    pub fn platform_ids(&self) -> impl Iterator<Item = &PlatformId> {
        self.parts.iter().flat_map(|part| part.posted.id.iter().chain(&part.posted.more_ids))
    }
}

/// One posted part of a [`MessageReceipt`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReceiptPart {
    /// Its place among the message's parts, from 0.
    pub index: usize,
    /// What it shows.
    pub kind: PartKind,
    /// Where it is.
    #[serde(flatten)]
    pub posted: PartReceipt,
}
