#![doc = include_str!("../README.md")]

mod activity;
mod address;
mod api;
mod backfill;
mod blocks;
mod config;
mod content;
mod decode;
mod emoji;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod history;
mod hosts;
mod mrkdwn;
mod plan;
mod post;
mod reactions;
mod receive;
mod reconcile;
mod send;
mod socket;
mod streams;
mod tag;
mod ts;
mod upload;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

pub use address::target_of;
use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Reconciliation, Rejection, Request, Source, SourceContext, StateChange,
    WebhookEvents, WebhookRequest, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Failure, MessageAdapter, PartReceipt,
    Refusal, Timestamp,
};
pub use config::Config;
pub use decode::event_of;
pub use plan::native;
/// The version of slack-morphism whose types this crate takes and gives.
pub use slack_morphism;

use self::api::{Api, Bot};
use self::receive::Inbound;
use self::reconcile::Scans;
use self::streams::Streams;

const CHANNEL: &str = "slack";

/// One bot in one Slack workspace. Make it with [`Slack::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Slack {
    api: Arc<Api>,
    inbound: Option<Inbound>,
    native_streaming: bool,
    streams: Arc<Streams>,
    scans: Arc<Scans>,
}

#[async_trait]
impl MessageAdapter for Slack {
    fn profile(&self) -> Profile {
        use Capability::*;
        let posting = [Text, ReplyTo, Thread, Edit, Delete, Typing];
        let settling = [ReconcileUnknownSend, AfterSendSuccess, OriginTag];
        let content = [Media, Album, Buttons, Reactions, Payload];
        let hearing = [Attachments, Commands, HearsEdits, HearsDeletions, HearsReactions];
        let mut profile =
            Profile::new(CHANNEL, [&posting[..], &settling, &content, &hearing].concat());
        profile.max_file_bytes = upload::MAX_FILE_BYTES;
        profile.joins_threads = true;
        profile.identity = self.api.identity();
        profile.identity_rotates = true;
        profile.secrets = self.api.secrets().to_vec();
        profile.endpoint = self.api.endpoint().to_string();
        // Slack waits three seconds for an ack, and a turn may have to queue for longer.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile.typing_interval = Duration::from_secs(30);
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        address::check(&conversation).map(|()| conversation)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft, self.native_streaming)
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        upload::prepare(&self.api, request).await
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        send::post(&self.api, &self.streams, request).await
    }

    async fn edit(&self, request: Request<'_>, posted: &PartReceipt) -> Result<(), Failure> {
        send::edit(&self.api, &self.streams, request, posted).await
    }

    async fn delete(&self, at: &Conversation, posted: &PartReceipt) -> Result<(), Failure> {
        send::delete(&self.api, &self.streams, at, posted).await
    }

    async fn typing(&self, at: &Conversation) -> Result<(), Failure> {
        send::typing(&self.api, at).await
    }

    async fn reconcile(
        &self,
        request: Request<'_>,
        since: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        reconcile::look_up(&self.api, &self.scans, request, since).await
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        plan::fallback(part, failure)
    }

    /// A message a second in a channel, and 50 calls a minute for most other methods. Those are
    /// spread out, or previews would use their minute up in one burst and then stall.
    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        use LimitScope::{ChatMethod, Method};
        let budget =
            |scope, calls, millis| Budget { scope, calls, per: Duration::from_millis(millis) };
        match call {
            Call::Send => vec![budget(ChatMethod, 1, 1_020), budget(Method, 300, 60_000)],
            Call::Typing => vec![budget(Method, 10, 2_000)],
            _ => vec![budget(Method, 5, 6_100)],
        }
    }

    fn after_send_success(&self, request: Request<'_>, posted: &PartReceipt) -> Vec<StateChange> {
        Vec::from_iter(streams::claim(request.part, posted))
    }

    /// A signing secret cannot be tried: only Slack's own requests show whether it is right.
    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        let Bot { user, user_id, .. } = self.api.ask_who().await?;
        if let Some(Inbound::Socket(app_token)) = &self.inbound {
            socket::address(&self.api, app_token).await?;
        }
        Ok(Some(user.unwrap_or(user_id)))
    }

    fn receiving(&self) -> Receiving {
        let needs = "it needs an `app_token` for Socket Mode, or a `signing_secret` for events";
        self.inbound.as_ref().map_or_else(|| Receiving::Off(needs.into()), |_| Receiving::Source)
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        receive::connect(self.api.clone(), self.inbound.as_ref(), context).await
    }

    async fn webhook(
        &self,
        request: &WebhookRequest,
        state: &ChannelState,
    ) -> Result<WebhookEvents, Rejection> {
        let Some(Inbound::Events(secret)) = &self.inbound else { return Err(Rejection::NoWebhook) };
        webhook::accept(&self.api, secret, request, state.now()).await
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw, self.api.known_bot())
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        self.api.download(&attachment.handle, limit).await
    }
}
