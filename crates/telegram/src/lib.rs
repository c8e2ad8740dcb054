#![doc = include_str!("../README.md")]

mod address;
mod api;
mod config;
mod decode;
mod download;
mod entities;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod fallback;
mod media;
mod plan;
mod receive;
mod send;

use std::sync::Arc;
use std::time::Duration;

pub use address::target_of;
use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Rejection, Request, Source, SourceContext, WebhookEvents, WebhookRequest,
    async_trait,
};
use chatpost::http::WebhookSettings;
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Failure, MessageAdapter, PartReceipt,
    Refusal,
};
pub use config::Config;
pub use decode::update_of;
pub use entities::format;
pub use plan::native;
/// teloxide's requests, for [`native`].
pub use teloxide_core::payloads;
/// teloxide's types, which are the ones that `teloxide::types` has.
pub use teloxide_core::types;

use self::address::is_group;
use self::api::Api;

const CHANNEL: &str = "telegram";

/// One Telegram bot. Make it with [`Telegram::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Telegram {
    api: Arc<Api>,
    webhook: Option<WebhookSettings>,
    parent_chat_fallback: bool,
    drafts: bool,
}

#[async_trait]
impl MessageAdapter for Telegram {
    fn profile(&self) -> Profile {
        use Capability::*;
        let posting = [Text, Silent, ReplyTo, NativeQuote, Thread, Edit, Delete, Typing];
        let content = [Media, Album, Poll, Buttons, Reactions, Payload];
        let hearing = [Attachments, Commands, HearsEdits, HearsReactions];
        let mut profile = Profile::new(CHANNEL, [&posting[..], &content, &hearing].concat());
        profile.max_file_bytes = media::MAX_FILE_BYTES;
        profile.identity = self.api.bot_id().to_string();
        profile.secrets = self.api.secrets();
        profile.secrets.extend(self.webhook.iter().map(|webhook| webhook.secret.clone()));
        profile.endpoint = self.api.endpoint().to_string();
        // Holding an ack back would hold up every newer update behind it.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        address::resolve(&conversation)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft)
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

    fn shows_drafts(&self, at: &Conversation) -> bool {
        self.drafts && !is_group(&at.chat)
    }

    async fn show_draft(&self, request: Request<'_>, stream: u64) -> Result<(), Failure> {
        send::draft(&self.api, request, stream).await
    }

    fn placeholder(&self, part: &Part) -> Option<Part> {
        plan::placeholder(part)
    }

    async fn typing(&self, at: &Conversation) -> Result<(), Failure> {
        send::typing(&self.api, at).await
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        fallback::fallback(part, failure, self.parent_chat_fallback)
    }

    /// About 30 calls a second, one message a second in a chat and 20 a minute in a group, each
    /// with a little room for requests that bunch up on the way.
    fn budgets(&self, chat: &ChatId, call: Call) -> Vec<Budget> {
        let budget =
            |scope, calls, millis| Budget { scope, calls, per: Duration::from_millis(millis) };
        let is_group = is_group(chat);
        // Edits at a group's whole rate would use its minute up in one burst, and then stall.
        let gap = if is_group && call == Call::Edit { 4_100 } else { 1_020 };
        let mut budgets = vec![
            Budget { scope: LimitScope::Account, calls: 1, per: Duration::from_micros(34_700) },
            budget(LimitScope::Chat, 3, 3_060),
            budget(LimitScope::ChatMethod, 1, gap),
        ];
        budgets.extend(is_group.then(|| budget(LimitScope::Chat, 20, 60_500)));
        budgets
    }

    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        Ok(Some(format!("@{}", self.api.ask_username().await?)))
    }

    fn receiving(&self) -> Receiving {
        WebhookSettings::receiving(self.webhook.as_ref())
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        receive::connect(self.api.clone(), self.webhook.as_ref(), context).await
    }

    async fn webhook(
        &self,
        request: &WebhookRequest,
        _: &ChannelState,
    ) -> Result<WebhookEvents, Rejection> {
        receive::webhook(&self.api, self.webhook.as_ref(), request).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        download::download(&self.api, attachment, limit).await
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw, self.api.bot_id(), self.api.known_username())
    }
}
