#![doc = include_str!("../README.md")]

mod api;
mod auth;
mod card;
mod config;
mod decode;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod markdown;
mod names;
mod plan;
mod receive;
mod send;
mod verify;

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Reconciliation, Rejection, Request, Source, SourceContext, WebhookEvents,
    WebhookRequest, async_trait,
};
use chatpost::http::Method;
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Failure, MessageAdapter, PartReceipt,
    Refusal, Timestamp,
};
pub use config::Config;
use serde::de::IgnoredAny;

use self::api::Api;
use self::plan::Planner;
use self::receive::{Inbound, Puller};

const CHANNEL: &str = "googlechat";
/// A message id is taken for as long as its message is kept: with history off, 24 hours.
const REPLAY_WINDOW: Duration = Duration::from_hours(23);

/// One Chat app. Make it with [`GoogleChat::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct GoogleChat {
    api: Api,
    planner: Planner,
    inbound: Arc<Inbound>,
}

#[async_trait]
impl MessageAdapter for GoogleChat {
    fn profile(&self) -> Profile {
        use Capability::*;
        let sends = [Text, Media, Buttons, Payload, Silent, ReplyTo, Thread, Edit, Delete];
        let recovers = [IdempotentSend, ReconcileUnknownSend];
        let hears = [Attachments, Commands];
        let mut profile = Profile::new(CHANNEL, sends.into_iter().chain(recovers).chain(hears));
        let account = &self.api.tokens.account;
        // A request id belongs to the account, whichever of its keys signs.
        profile.identity = account.email.clone();
        profile.secrets = account.secrets();
        profile.endpoint = self.api.http.endpoint().to_string();
        // Chat waits 30 seconds and Pub/Sub 10, and a turn may have to queue for longer.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        // A message that is not found may have been posted and then have expired.
        profile.settle_delay = None;
        // Only a person can upload a file.
        profile.media_by_url = true;
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        names::canonical(conversation)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        self.planner.plan(draft)
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        send::prepare(&self.api, request.part).await
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        send::post(&self.api, request).await.map(Posted::from)
    }

    async fn edit(&self, request: Request<'_>, posted: &PartReceipt) -> Result<(), Failure> {
        send::edit(&self.api, request.part, posted).await
    }

    async fn delete(&self, _: &Conversation, posted: &PartReceipt) -> Result<(), Failure> {
        send::delete(&self.api, posted).await
    }

    async fn reconcile(
        &self,
        request: Request<'_>,
        _: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        send::look_up(&self.api, request).await
    }

    fn replay_window(&self, _: &Part) -> Option<Duration> {
        Some(REPLAY_WINDOW)
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        plan::fallback(part, failure)
    }

    /// One write a second in a space, and 3,000 writes or reads a minute in the project.
    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        let budget =
            |scope, calls, millis| Budget { scope, calls, per: Duration::from_millis(millis) };
        match call {
            Call::LookUp => vec![budget(LimitScope::Method, 10, 1_000)],
            _ => vec![budget(LimitScope::Chat, 1, 1_020), budget(LimitScope::Account, 48, 1_000)],
        }
    }

    /// An app has no name that it can ask for, so this gives its service account's.
    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        let spaces = self.api.request(Method::GET, "spaces").query(&[("pageSize", 1)]);
        self.api.call::<IgnoredAny>(spaces).await?;
        match &*self.inbound {
            Inbound::Off(_) => {}
            Inbound::Http(verifier) => drop(verifier.fetch().await?),
            Inbound::PubSub(subscription) => subscription.check().await?,
        }
        Ok(Some(self.api.tokens.account.email.clone()))
    }

    fn receiving(&self) -> Receiving {
        match &*self.inbound {
            Inbound::Off(reason) => Receiving::Off(reason.clone()),
            Inbound::Http(_) => Receiving::Webhook,
            Inbound::PubSub(_) => Receiving::Source,
        }
    }

    async fn connect(&self, _: SourceContext) -> Result<Box<dyn Source>, Failure> {
        let Inbound::PubSub(subscription) = &*self.inbound else {
            return Err(Refusal::Invalid("this account has no `subscription`".into()).into());
        };
        self.api.tokens.get().await?;
        Ok(Box::new(Puller::new(subscription.clone())))
    }

    async fn webhook(
        &self,
        request: &WebhookRequest,
        state: &ChannelState,
    ) -> Result<WebhookEvents, Rejection> {
        let Inbound::Http(verifier) = &*self.inbound else { return Err(Rejection::NoWebhook) };
        verifier.check(request, state.now()).await?;
        // A message in the response would be posted with no receipt, so it says nothing.
        let (events, response) = (vec![receive::incoming(&request.body)], "{}".into());
        Ok(WebhookEvents { events, response, ..WebhookEvents::default() })
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        self.api.download(&names::media_path(&attachment.handle)?, limit).await
    }
}
