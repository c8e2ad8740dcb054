#![doc = include_str!("../README.md")]

mod activity;
mod address;
mod api;
mod author;
mod backfill;
mod buckets;
mod config;
mod content;
mod decode;
mod download;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod gateway;
mod interaction;
mod marks;
mod markup;
mod outgoing;
mod plan;
mod receive;
mod reconcile;
mod send;
mod snowflake;
mod webhook;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub use address::target_of;
use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, Part, Posted, Profile, Receiving,
    Reconciliation, Request, Source, SourceContext, StateChange, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Event, Failure, MessageAdapter,
    PartReceipt, Refusal, Timestamp,
};
pub use config::Config;
pub use content::native;
pub use decode::message_of;
use serenity::model::gateway::GatewayIntents;
/// serenity's types.
pub use serenity::{builder, model};

use self::api::Api;

const CHANNEL: &str = "discord";
/// Discord promises only "a few minutes".
const REPLAY_WINDOW: Duration = Duration::from_mins(2);
/// A boosted server takes more, but a plan cannot know where it is going.
const MAX_FILE_BYTES: usize = 10 << 20;
/// Typing shows for ten seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(8);

/// One Discord bot. Make it with [`Discord::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Discord {
    api: Arc<Api>,
    identity: String,
    intents: GatewayIntents,
    /// How many resumes have been tried since one worked.
    resumes: Arc<AtomicU32>,
}

#[async_trait]
impl MessageAdapter for Discord {
    fn profile(&self) -> Profile {
        use Capability::*;
        let posting = [Text, Silent, ReplyTo, Thread, Edit, Delete, Typing];
        let settling = [IdempotentSend, ReconcileUnknownSend, AfterSendSuccess];
        let content = [Media, Album, Poll, Buttons, Reactions, Payload];
        let hearing = [Attachments, Commands, HearsEdits, HearsDeletions, HearsReactions];
        let mut profile =
            Profile::new(CHANNEL, [&posting[..], &settling, &content, &hearing].concat());
        profile.max_file_bytes = MAX_FILE_BYTES;
        // Without that intent, talk in a thread comes with nothing in it.
        profile.joins_threads = self.intents.contains(GatewayIntents::MESSAGE_CONTENT);
        profile.identity.clone_from(&self.identity);
        profile.secrets = vec![self.api.token().clone()];
        profile.endpoint = self.api.endpoint().to_string();
        // The Gateway has no ack, only a position to resume from.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile.typing_interval = TYPING_INTERVAL;
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        Ok(address::channel(&conversation)?.to_string().into())
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft)
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        interaction::prepare(&self.api, request).await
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

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        plan::fallback(part, failure)
    }

    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        self.api.buckets.budgets(call)
    }

    fn busy_for(&self, chat: &ChatId, call: Call) -> Option<Duration> {
        self.api.buckets.busy_for(call, snowflake::parse(chat.as_str(), "channel").ok()?)
    }

    fn after_send_success(&self, _: Request<'_>, posted: &PartReceipt) -> Vec<StateChange> {
        posted.id.iter().map(reconcile::claim).collect()
    }

    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        #[derive(serde::Deserialize)]
        struct User {
            username: String,
        }
        Ok(Some(self.api.get::<User>("/users/@me").await?.body.username))
    }

    fn receiving(&self) -> Receiving {
        Receiving::Source
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        Ok(Box::new(receive::Receiver::connect(self.clone(), context).await?))
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw, self.api.known_user())
    }

    async fn close_command(&self, route: &serde_json::Value) -> Result<(), Failure> {
        interaction::close(&self.api, route).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        self.api.http.download_from(&attachment.handle, download::FILE_HOSTS, limit).await
    }

    async fn recognize(
        &self,
        event: &mut Event,
        _: &str,
        state: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        marks::recognize(event, state).await
    }
}
