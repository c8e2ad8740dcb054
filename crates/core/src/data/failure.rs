//! What an adapter reports when a platform call goes wrong.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Refusal, Secret};

/// A gateway that gives a date in place of a delay must not silence an account for decades.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// A failed platform call: its kind, and separately whether it may have posted something.
///
/// ```
/// use chatpost::{Certainty, Failure, FailureKind};
///
/// let refused = Failure::not_posted(FailureKind::Permission, "the bot was blocked");
/// assert!(refused.is_permanent());
///
/// let cut_off = Failure::new(FailureKind::Transient, "the connection was reset");
/// assert_eq!(cut_off.certainty, Certainty::MaybePosted);
/// assert_eq!(cut_off.before_posting().certainty, Certainty::NotPosted);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{kind}: {detail}")]
#[non_exhaustive]
pub struct Failure {
    /// Decides what the core does next.
    pub kind: FailureKind,
    /// Whether this attempt may have posted. It says nothing about earlier attempts.
    pub certainty: Certainty,
    /// The cause, for people.
    pub detail: String,
    /// The wait that the platform asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<RetryAfter>,
    /// The adapter's own note, which it gets back when asked for a fallback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

/// The longest detail that is stored or logged, in bytes. A gateway's error page can be any size.
const MAX_DETAIL_BYTES: usize = 500;

impl Failure {
    /// A failure that may have posted. Use this unless there is proof to the contrary.
    pub fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        let certainty = Certainty::MaybePosted;
        Self { kind, certainty, detail: detail.into(), retry_after: None, code: None }
    }

    /// A failure that provably posted nothing: a failed connect, or an explicit refusal.
    pub fn not_posted(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self { certainty: Certainty::NotPosted, ..Self::new(kind, detail) }
    }

    /// For a call that comes before the one that posts: however it ended, nothing is posted.
    #[must_use]
    pub fn before_posting(self) -> Self {
        Self { certainty: Certainty::NotPosted, ..self }
    }

    /// For a call that comes after the one that posts: even its refusal says nothing about the post.
    #[must_use]
    pub fn after_posting(self) -> Self {
        Self { certainty: Certainty::MaybePosted, ..self }
    }

    /// Adds the wait that the platform asked for, if it did, and what has to wait.
    #[must_use]
    pub fn retry_after(self, delay: impl Into<Option<Duration>>, scope: LimitScope) -> Self {
        let wait = delay.into().map(|it| RetryAfter::Wait { delay: it.min(LONGEST_WAIT), scope });
        Self { retry_after: wait.or(self.retry_after), ..self }
    }

    /// Marks a rate limit as a spent quota, which waiting does not cure.
    #[must_use]
    pub fn quota_spent(self) -> Self {
        Self { retry_after: Some(RetryAfter::QuotaSpent), ..self }
    }

    /// Adds the adapter's own note.
    #[must_use]
    pub fn code(self, code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..self }
    }

    /// Whether the adapter's note is this one.
    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    /// Makes the detail fit to store and log: no secret, no control character, and short.
    #[must_use]
    pub fn scrubbed(mut self, secrets: &[Secret]) -> Self {
        for secret in secrets {
            secret.redact(&mut self.detail);
        }
        self.detail.truncate(self.detail.floor_char_boundary(MAX_DETAIL_BYTES));
        self.detail = self.detail.replace(char::is_control, " ");
        self
    }

    /// Whether the same request can never succeed.
    pub fn is_permanent(&self) -> bool {
        use FailureKind::{InvalidPayload, NotFound, Permission};
        matches!(self.kind, Permission | NotFound | InvalidPayload)
            || self.retry_after == Some(RetryAfter::QuotaSpent)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::not_posted(FailureKind::InvalidPayload, refusal.to_string())
    }
}

/// The closed set of ways in which a call fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// May work later. Retried with back-off until the message expires.
    Transient,
    /// Too many calls. Waits as told, and spends no attempt.
    RateLimit,
    /// The credential was refused. Pauses the account, which keeps its queue.
    Auth,
    /// The bot may not do this. Fails at once, unless the adapter has a fallback.
    Permission,
    /// The chat, thread or message is gone. Fails at once, unless the adapter has a fallback.
    NotFound,
    /// The platform rejects the content. Fails at once, unless the adapter has a fallback.
    InvalidPayload,
    /// The request clashes with the platform's state. If it may have posted, it is settled like any
    /// unclear send; if not, it takes the adapter's fallback or is retried.
    Conflict,
    /// The call was given up. Follows its certainty.
    Cancelled,
    /// Anything else. Follows its certainty.
    Unknown,
}

/// Whether a failed attempt may have left a message on the platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// It provably did not.
    NotPosted,
    /// It may have.
    MaybePosted,
}

/// What a platform said about trying again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RetryAfter {
    /// Make no call in `scope` for `delay`.
    Wait {
        /// How long.
        delay: Duration,
        /// Which calls.
        scope: LimitScope,
    },
    /// A daily or monthly allowance is used up.
    QuotaSpent,
}

/// Which calls share a rate limit, seen from one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitScope {
    /// Every call of the account.
    Account,
    /// Every call to the same chat, whatever its thread.
    Chat,
    /// Every call of the same kind.
    Method,
    /// Every call of the same kind to the same chat.
    ChatMethod,
}
