//! What a channel implements. **Channels translate; the core decides.**
//!
//! An adapter turns payloads into platform requests, makes each request once, and says honestly
//! what came of it. Retries, order, pacing, storage, splitting and reconnecting belong to the core:
//! a loop or a sleep for any of them in an adapter is a fault.

mod bridge;
mod profile;
mod request;
pub mod settings;
mod source;
mod state;
mod webhook;

use std::time::Duration;

pub use async_trait::async_trait;
pub use bridge::FunctionBridge;
pub use bytes::Bytes;
pub use profile::{Budget, Call, Profile};
pub use request::{Draft, Posted, Reconciliation, Request};
pub use source::{
    AckPolicy, Acknowledge, Allowed, Batch, Decoded, Incoming, Receiving, Source, SourceContext,
};
pub(crate) use state::CHANNEL_PREFIX;
pub use state::{ChannelState, FileStream, StateChange};
pub use webhook::{MAX_WEBHOOK_BYTES, Rejection, WebhookEvents, WebhookRequest};

use crate::data::{
    Attachment, ChatId, Conversation, Event, Failure, FailureKind, MessageReceipt, PartReceipt,
    Refusal, Timestamp,
};
pub use crate::data::{Certainty, LimitScope, Part, PartKey, RetryAfter};

/// The least time for which dedupe marks and message keys are kept. It outlasts every platform's
/// redelivery, and a source must not read an event again that is older.
pub const DEDUPE_LIFETIME: Duration = Duration::from_hours(14 * 24);

/// One account on one platform.
///
/// Only [`profile`](Self::profile), [`plan`](Self::plan) and [`send`](Self::send) are required.
/// Most other methods belong to a [`Capability`](crate::Capability), and the core calls them only
/// if the profile declares it.
///
/// The core puts a deadline on every async call and survives a panic in one; either counts as "maybe
/// posted". Of the other methods, only [`decode`](Self::decode) may panic without holding a
/// conversation up.
///
/// ```
/// use chatpost::adapter::{Draft, Part, Posted, Profile, Request, async_trait};
/// use chatpost::text::{Limit, PlainWriter};
/// use chatpost::{Capability, Failure, MessageAdapter, PartReceipt, Refusal};
///
/// struct Pager;
///
/// #[async_trait]
/// impl MessageAdapter for Pager {
///     fn profile(&self) -> Profile {
///         Profile::new("pager", [Capability::Text])
///     }
///
///     fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
///         draft.text_parts(&PlainWriter(Limit::bytes(160)), |piece| piece)
///     }
///
///     async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
///         let text: String = request.part.body()?;
///         println!("{}: {text}", request.conversation);
///         Ok(PartReceipt::default().into())
///     }
/// }
/// ```
#[async_trait]
pub trait MessageAdapter: Send + Sync + 'static {
    /// The fixed facts about this account. Read once, when it is registered.
    fn profile(&self) -> Profile;

    /// Checks a conversation that the application named, and gives its one canonical spelling, so
    /// that two spellings do not become two lanes.
    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        Ok(conversation)
    }

    /// Turns payloads into requests, with no I/O. Nothing may be truncated or dropped: split it,
    /// degrade it in a documented way, or refuse it. No parts means that nothing is visible.
    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal>;

    /// Settles what only the sending process can, such as an upload or a signature, and posts
    /// nothing. Called for a part marked [`unprepared`](Part::unprepared); the part returned is
    /// stored in its place before anything else is done.
    async fn prepare(&self, _request: Request<'_>) -> Result<Part, Failure> {
        Err(undeclared("prepare"))
    }

    /// Makes **one attempt** to post a part: no retry and no sleep, here or inside an SDK.
    ///
    /// Report a failure as [`Failure::not_posted`] only with proof. The core may then repeat the
    /// request, and a wrong claim posts the message twice.
    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure>;

    /// Makes the `posted` message show the request's part. It must be safe to repeat, and must
    /// succeed if the message already shows that.
    async fn edit(&self, _request: Request<'_>, _posted: &PartReceipt) -> Result<(), Failure> {
        Err(undeclared("edit"))
    }

    /// Removes the `posted` message. The core takes `not_found` as success.
    async fn delete(&self, _at: &Conversation, _posted: &PartReceipt) -> Result<(), Failure> {
        Err(undeclared("delete"))
    }

    /// Whether streams to this conversation are shown with [`Self::show_draft`], and not by
    /// posting and editing.
    fn shows_drafts(&self, _at: &Conversation) -> bool {
        false
    }

    /// Shows the request's part as a draft, which is no message and fades by itself. A later call
    /// with the same `stream`, which is never 0, replaces it. If the platform refuses it for good,
    /// the core goes over to edits.
    async fn show_draft(&self, _request: Request<'_>, _stream: u64) -> Result<(), Failure> {
        Err(undeclared("draft"))
    }

    /// For anchored sends: a part that goes where `part` would but says next to nothing, and that
    /// [`edit`](Self::edit) can turn into `part`.
    fn placeholder(&self, _part: &Part) -> Option<Part> {
        None
    }

    /// Shows that the bot is typing, for at least [`Profile::typing_interval`].
    async fn typing(&self, _at: &Conversation) -> Result<(), Failure> {
        Err(undeclared("typing"))
    }

    /// Looks up, without posting, whether an attempt made at or after `since` was posted.
    ///
    /// Answer [`Reconciliation::NotSent`] only after a complete look-up. The core weighs whether
    /// the old request could still land, and tries a failed look-up again.
    async fn reconcile(
        &self,
        _request: Request<'_>,
        _since: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        Err(undeclared("reconcile_unknown_send"))
    }

    /// For how long after its first attempt the platform deduplicates `part`, less a margin.
    fn replay_window(&self, _part: &Part) -> Option<Duration> {
        None
    }

    /// Parts to send in place of one that was refused for good. All of them are delivered.
    fn fallback(&self, _part: &Part, _failure: &Failure) -> Option<Vec<Part>> {
        None
    }

    /// The rate limits that a call to `chat` draws on.
    fn budgets(&self, _chat: &ChatId, _call: Call) -> Vec<Budget> {
        Vec::new()
    }

    /// How long this call has to wait by what earlier responses said, such as a bucket with nothing
    /// remaining. The core does the waiting.
    fn busy_for(&self, _chat: &ChatId, _call: Call) -> Option<Duration> {
        None
    }

    /// Whether a message in this conversation can be edited, on a channel where only some can.
    fn can_edit_in(&self, _at: &Conversation) -> bool {
        true
    }

    /// Channel state to store with the in-flight mark, for an echo that may beat the response.
    fn before_send(&self, _request: Request<'_>) -> Vec<StateChange> {
        Vec::new()
    }

    /// Channel state to store in the same transaction as a receipt, be it live or recovered.
    fn after_send_success(&self, _request: Request<'_>, _posted: &PartReceipt) -> Vec<StateChange> {
        Vec::new()
    }

    /// Acts on a fully sent message once its receipts are stored. A crash makes it run again; a
    /// failure makes the outcome `PartialFailed`.
    async fn after_commit(
        &self,
        _at: &Conversation,
        _receipt: &MessageReceipt,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Tries each of the account's credentials with calls that change nothing on the platform, and
    /// gives the bot's name there. `None` means that the platform has no such call.
    async fn check(&self, _state: &ChannelState) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// Whether, and how, this account receives.
    fn receiving(&self) -> Receiving {
        Receiving::Off("this channel only sends".into())
    }

    /// Opens the account's source of events, in one attempt. The core reconnects, with back-off.
    async fn connect(&self, _context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        Err(undeclared("receiving"))
    }

    /// Authenticates a webhook request **before parsing it**, and gives the events in it.
    async fn webhook(
        &self,
        _request: &WebhookRequest,
        _state: &ChannelState,
    ) -> Result<WebhookEvents, Rejection> {
        Err(Rejection::NoWebhook)
    }

    /// Reads one raw event, with no I/O.
    fn decode(&self, _raw: &str) -> Decoded {
        Decoded::unreadable(None, "this channel only sends")
    }

    /// Takes down whatever still shows that a command is being worked on. Called with the data of
    /// its route once it is finished with, answered or not, and its conversation has nothing left
    /// to send. It is tried once, and not after a restart.
    async fn close_command(&self, _route: &serde_json::Value) -> Result<(), Failure> {
        Ok(())
    }

    /// Fetches a file that came with an event, and fails as soon as it is over `limit` bytes.
    /// Credentials go only to the platform's own hosts, and no redirect is followed.
    async fn download(&self, _attachment: &Attachment, _limit: usize) -> Result<Bytes, Failure> {
        Err(undeclared("attachments"))
    }

    /// Corrects an event by the channel state, just before the gates: an echo that only a stored
    /// mark gives away, or the author of a deleted message. The changes are stored with the end of
    /// the event. It makes no platform call, and may run again for the same event. A
    /// permanent failure, or a panic, costs the event an attempt.
    async fn recognize(
        &self,
        _event: &mut Event,
        _raw: &str,
        _state: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        Ok(Vec::new())
    }
}

impl<A: MessageAdapter> From<A> for Box<dyn MessageAdapter> {
    fn from(adapter: A) -> Self {
        Box::new(adapter)
    }
}

fn undeclared(operation: &str) -> Failure {
    let detail = format!("this channel does not support `{operation}`");
    Failure::not_posted(FailureKind::InvalidPayload, detail)
}
