#![doc = include_str!("../README.md")]

mod api;
mod chores;
mod config;
mod decode;
mod errors;
mod event;
#[cfg(feature = "fake")]
pub mod fake;
mod html;
mod ids;
mod invites;
mod media;
mod plan;
mod receive;
mod reconcile;
mod send;
mod tag;
mod timeline;

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Reconciliation, Request, Source, SourceContext, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Failure, MessageAdapter, PartReceipt,
    Refusal, Timestamp,
};
pub use config::Config;

use self::api::Api;

const CHANNEL: &str = "matrix";
/// Synapse remembers a transaction for a day, but Matrix promises no period. History does the rest.
const REPLAY_WINDOW: Duration = Duration::from_mins(10);
/// Within Synapse's default for a user's events: a burst of ten, and then one in five seconds.
const EVENTS: Budget =
    Budget { scope: LimitScope::Account, calls: 10, per: Duration::from_secs(50) };
/// Keeps a preview from spending that burst at once.
const EDITS: Budget =
    Budget { scope: LimitScope::ChatMethod, calls: 2, per: Duration::from_secs(3) };

/// One Matrix bot. Make it with [`Matrix::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Matrix {
    api: Arc<Api>,
}

#[async_trait]
impl MessageAdapter for Matrix {
    fn profile(&self) -> Profile {
        use Capability::*;
        let posting = [Text, Silent, ReplyTo, Thread, Edit, Delete, Typing];
        let settling = [IdempotentSend, ReconcileUnknownSend, OriginTag];
        let content = [Media, Reactions, Payload];
        let hearing = [Attachments, HearsEdits, HearsDeletions, HearsReactions];
        let mut profile =
            Profile::new(CHANNEL, [&posting[..], &settling, &content, &hearing].concat());
        // Not the user: a transaction id holds for one device, and a new token may be another's.
        profile.identity = self.api.token.fingerprint();
        profile.secrets = vec![self.api.token.clone()];
        profile.endpoint = self.api.http.endpoint().to_string();
        // `/sync` has no ack, only a position to go on from.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile.joins_threads = true;
        profile.marks_bots = false;
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        ids::check(&conversation).map(|()| conversation)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft)
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        media::upload(&self.api, request).await
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        send::post(&self.api, request).await.map(Posted::from)
    }

    async fn edit(&self, request: Request<'_>, posted: &PartReceipt) -> Result<(), Failure> {
        send::edit(&self.api, request, posted).await
    }

    async fn delete(&self, at: &Conversation, posted: &PartReceipt) -> Result<(), Failure> {
        send::delete(&self.api, at, posted).await
    }

    async fn typing(&self, at: &Conversation) -> Result<(), Failure> {
        send::typing(&self.api, at).await
    }

    async fn reconcile(
        &self,
        request: Request<'_>,
        since: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        reconcile::look_up(&self.api, request, since).await
    }

    fn replay_window(&self, _: &Part) -> Option<Duration> {
        Some(REPLAY_WINDOW)
    }

    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        match call {
            Call::Send | Call::Delete => vec![EVENTS],
            Call::Edit => vec![EVENTS, EDITS],
            _ => Vec::new(),
        }
    }

    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        self.api.whoami().await.map(Some)
    }

    fn receiving(&self) -> Receiving {
        Receiving::Source
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        Ok(Box::new(receive::Receiver::connect(self.api.clone(), context).await?))
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        media::download(&self.api, attachment, limit).await
    }
}
