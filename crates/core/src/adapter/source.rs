//! The receiving side of an adapter.
//!
//! The core pulls. It commits a batch and its cursor together, and only then acks or asks for the
//! next batch, so a source cannot tell its platform "got it" too early.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::{ChannelState, StateChange};
use crate::data::{Event, Failure, ReplyRoute, SenderId};

/// Whether, and how, an account receives.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receiving {
    /// It does not, for the reason given.
    Off(String),
    /// Through a [`Source`], and through its webhook if it has one.
    Source,
    /// Through its webhook alone.
    Webhook,
}

/// One connection or polling session.
#[async_trait]
pub trait Source: Send {
    /// Waits for the next batch. Being called again means that the last batch is stored.
    ///
    /// Give an empty batch for any other sign of life, and `None` when the source has ended for
    /// good. After an error the core drops the source and connects anew.
    async fn next(&mut self) -> Result<Option<Batch>, Failure>;

    /// The longest that a healthy [`next`](Self::next) takes. After that the core reconnects.
    fn liveness_deadline(&self) -> Option<Duration>;

    /// What keeps some events waiting while the source goes on with the others, such as one chat
    /// whose history fails. The account's health is `failing` for as long as there is any.
    fn trouble(&self) -> Option<Failure> {
        None
    }

    /// How long a rate limit keeps [`next`](Self::next) waiting, for a source that would lose its
    /// place or its connection by failing. The core does the waiting.
    fn busy_for(&self) -> Option<Duration> {
        None
    }

    /// What can still be done during that wait, such as a heartbeat. It is called in place of
    /// `next`, under the same deadline, and is dropped when the wait ends.
    async fn meanwhile(&mut self) -> Result<Batch, Failure> {
        std::future::pending().await
    }
}

/// What a source starts from.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SourceContext {
    /// The last cursor that was stored under this identity. A first start has none.
    pub cursor: Option<String>,
    /// How many connections in a row have failed or died young.
    pub failures: u32,
    /// The account's stored channel state.
    pub state: ChannelState,
    /// Who may talk to the bot, for what a source decides by itself, such as accepting an invitation.
    pub allowed: Allowed,
}

/// The allow-list that an account is served with. The default is nobody.
#[derive(Clone, Default)]
pub struct Allowed(pub(crate) Option<Arc<Admits>>);

type Admits = dyn Fn(&SenderId) -> bool + Send + Sync;

impl Allowed {
    /// Whether this sender's messages reach the handler.
    pub fn admits(&self, sender: impl Into<SenderId>) -> bool {
        self.0.as_ref().is_some_and(|admits| admits(&sender.into()))
    }
}

impl fmt::Debug for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allowed").finish_non_exhaustive()
    }
}

/// Events, and the position after them. All of it is committed in one transaction.
#[derive(Debug, Default)]
pub struct Batch {
    /// The events, oldest first.
    pub events: Vec<Incoming>,
    /// Where to resume, if that has moved.
    pub cursor: Option<String>,
    /// Channel state that these events cause.
    pub state: Vec<StateChange>,
}

/// One event as the platform sent it.
pub struct Incoming {
    pub(crate) raw: String,
    pub(crate) route: Option<ReplyRoute>,
    pub(crate) ack: Option<Box<dyn Acknowledge>>,
}

impl Incoming {
    /// An event, to be stored as it is. Remove credentials from it first.
    pub fn new(raw: impl Into<String>) -> Self {
        Self { raw: raw.into(), route: None, ack: None }
    }

    /// Gives the event a route that is not to be stored with its raw form: a token, or a callback.
    #[must_use]
    pub fn route(self, route: ReplyRoute) -> Self {
        Self { route: Some(route), ..self }
    }

    /// Gives the event an ack of its own, which fires as the account's [`AckPolicy`] says.
    #[must_use]
    pub fn ack(self, ack: impl Acknowledge + 'static) -> Self {
        Self { ack: Some(Box::new(ack)), ..self }
    }
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").finish_non_exhaustive()
    }
}

/// Tells the platform the fate of one event. The core calls at most one method, once.
#[async_trait]
pub trait Acknowledge: Send {
    /// The event need not be delivered again.
    async fn ack(self: Box<Self>) -> Result<(), Failure>;

    /// The event should be delivered again. Most platforms do that when they hear nothing.
    async fn nack(self: Box<Self>) -> Result<(), Failure> {
        Ok(())
    }
}

/// When the platform hears an ack. The event is stored first and kept until its turn is done under
/// every policy, so none of them loses a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum AckPolicy {
    /// Once the event is stored.
    AfterReceiveRecord,
    /// Once its handler has been started.
    AfterAgentDispatch,
    /// Once its answer is stored.
    AfterDurableSend,
    /// When the handler says so, or else once the event is finished with.
    Manual,
}

/// What a raw event turned out to be.
///
/// A `key` names an event across redeliveries. The core scopes it to the account, the bot's
/// identity and the chat.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
#[non_exhaustive]
pub enum Decoded {
    /// A message for the handler.
    Message {
        /// The dedupe key.
        key: String,
        /// The message.
        event: Event,
        /// How to answer it, beyond its conversation.
        route: Option<ReplyRoute>,
    },
    /// Something that starts no turn, such as a member joining. It is counted, and not stored.
    Ignored,
    /// Something that cannot be parsed. It is kept as a dead letter.
    Unreadable {
        /// The dedupe key, if that much could be read.
        key: Option<String>,
        /// What is wrong with it.
        reason: String,
    },
}

impl Decoded {
    /// A [`Decoded::Unreadable`].
    pub fn unreadable(key: Option<String>, reason: impl ToString) -> Self {
        Self::Unreadable { key, reason: reason.to_string() }
    }
}
