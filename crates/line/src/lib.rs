#![doc = include_str!("../README.md")]

mod api;
mod card;
mod config;
mod content;
mod decode;
mod download;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod plan;
mod quotes;
mod receive;
mod reply_token;
mod send;

use std::time::Duration;

use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Rejection, Request, StateChange, WebhookEvents, WebhookRequest, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Event, Failure, MessageAdapter,
    PartReceipt, Refusal, Secret,
};
pub use config::Config;
pub use content::native;

use self::api::Api;
use self::plan::Post;

const CHANNEL: &str = "line";
/// LINE remembers a retry key for 24 hours.
const PUSH_REPLAY_WINDOW: Duration = Duration::from_hours(23);

/// One LINE Official Account. Make it with [`Line::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Line {
    api: Api,
    files: Api,
    secret: Option<Secret>,
    receiving: Receiving,
    push_only: bool,
    preview_image: Option<String>,
}

#[async_trait]
impl MessageAdapter for Line {
    fn profile(&self) -> Profile {
        use Capability::*;
        let sends = [Text, Media, Buttons, Payload, Silent, ReplyTo, Typing];
        let recovers = [IdempotentSend, AfterSendSuccess];
        let hears = [Attachments, HearsEdits, HearsDeletions];
        let mut profile = Profile::new(CHANNEL, sends.into_iter().chain(recovers).chain(hears));
        profile.media_by_url = true;
        profile.max_file_bytes = content::MAX_FILE_BYTES;
        // Neither credential names the bot, but the secret outlasts any number of tokens.
        profile.identity = self.secret.as_ref().unwrap_or(&self.api.token).fingerprint();
        profile.secrets = self.secret.iter().chain([&self.api.token]).cloned().collect();
        profile.endpoint = self.api.http.endpoint().to_string();
        // The response is due within two seconds.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        plan::check_chat(&conversation.chat).map(|()| conversation)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft, self.preview_image.as_deref())
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        plan::prepare(request, self.push_only).await
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        send::post(&self.api, request.part).await.map(Posted::from)
    }

    async fn typing(&self, at: &Conversation) -> Result<(), Failure> {
        send::show_loading(&self.api, &at.chat).await
    }

    /// A reply is as safe to repeat as a push, because its token works only once.
    fn replay_window(&self, part: &Part) -> Option<Duration> {
        let is_reply = part.body::<Post>().ok()?.reply.is_some();
        Some(if is_reply { reply_token::LONGEST_LIFE } else { PUSH_REPLAY_WINDOW })
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        plan::fallback(part, failure)
    }

    /// 2,000 posts and 100 loading indicators a second, with room for requests that bunch up.
    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        let calls = if call == Call::Typing { 9 } else { 195 };
        vec![Budget { scope: LimitScope::Method, calls, per: Duration::from_millis(100) }]
    }

    fn before_send(&self, request: Request<'_>) -> Vec<StateChange> {
        let token = request.part.body::<Post>().ok().and_then(|post| post.reply);
        token.iter().map(reply_token::ReplyToken::claim).collect()
    }

    fn after_send_success(&self, request: Request<'_>, posted: &PartReceipt) -> Vec<StateChange> {
        quotes::of_receipt(&request.conversation.chat, posted)
    }

    /// Only the access token. The one kind of call that takes the secret issues or revokes tokens.
    async fn check(&self, _: &ChannelState) -> Result<Option<String>, Failure> {
        self.api.name().await.map(Some)
    }

    fn receiving(&self) -> Receiving {
        self.receiving.clone()
    }

    async fn webhook(
        &self,
        request: &WebhookRequest,
        state: &ChannelState,
    ) -> Result<WebhookEvents, Rejection> {
        let secret = self.secret.as_ref().filter(|_| self.receiving == Receiving::Webhook);
        receive::authenticate(secret.ok_or(Rejection::NoWebhook)?, request)?;
        Ok(receive::events(&request.body, self.push_only, state.now()))
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        download::fetch(&self.files, attachment, limit).await
    }

    async fn recognize(
        &self,
        event: &mut Event,
        _: &str,
        state: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        if event.overheard
            && let Some(quoted) = &event.quoted
            && let Some(quoted) = quotes::find(state, &event.conversation.chat, &quoted.id).await?
        {
            event.overheard = !quoted.own;
        }
        Ok(Vec::new())
    }
}
