#![doc = include_str!("../README.md")]

mod check;
mod config;
mod connection;
mod decode;
mod directory;
mod envelope;
mod errors;
#[cfg(feature = "fake")]
pub mod fake;
mod feed;
mod files;
mod mail;
mod plan;
mod prepare;
mod receive;
mod relays;
mod send;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Request, Source, SourceContext, StateChange, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Event, Failure, MessageAdapter,
    Refusal, Secret,
};
pub use config::Config;
pub use decode::rumor_of;
pub use nostr;

use self::directory::Directory;
use self::files::Files;
use self::relays::Relays;

const CHANNEL: &str = "nostr";
/// Relays deduplicate for as long as they keep an event. This only bounds how long a message that
/// is in doubt holds up its chat.
const REPLAY_WINDOW: Duration = Duration::from_hours(24);

/// One Nostr bot. Make it with [`Nostr::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Nostr {
    relays: Arc<Relays>,
    directory: Arc<Directory>,
    files: Files,
    /// The key in each of its spellings.
    secrets: Vec<Secret>,
    announce: bool,
    /// When this process first tried to receive.
    first_try: Arc<OnceLock<nostr::types::Timestamp>>,
}

impl Nostr {
    /// The bot's address, for people to write to.
    pub fn npub(&self) -> String {
        envelope::npub(self.relays.keys.public_key())
    }
}

#[async_trait]
impl MessageAdapter for Nostr {
    fn profile(&self) -> Profile {
        use Capability::*;
        let sending = [Text, Media, ReplyTo, Reactions, IdempotentSend, OriginTag];
        let hearing = [Attachments, HearsReactions, HearsDeletions];
        let mut profile = Profile::new(CHANNEL, sending.into_iter().chain(hearing));
        profile.identity = self.npub();
        profile.secrets = self.secrets.clone();
        let hosts = self.relays.own.iter().map(|relay| relay.origin().ascii_serialization());
        profile.endpoint = Vec::from_iter(hosts).join(" ");
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile.media_by_url = true;
        profile.marks_bots = false;
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        let chat = envelope::npub(plan::recipient(&conversation.chat)?).into();
        Ok(Conversation { chat, ..conversation })
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft)
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        prepare::sign(&self.relays, &self.directory, request).await
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        send::post(&self.relays, request).await.map(Posted::from)
    }

    fn replay_window(&self, _: &Part) -> Option<Duration> {
        Some(REPLAY_WINDOW)
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        prepare::dated_now(part, failure).map(|part| vec![part])
    }

    fn budgets(&self, _: &ChatId, _: Call) -> Vec<Budget> {
        vec![
            // Messages are dated a second apart, so a faster pace would date them in the future.
            Budget { scope: LimitScope::Chat, calls: 1, per: Duration::from_secs(1) },
            Budget { scope: LimitScope::Account, calls: 1, per: Duration::from_millis(250) },
        ]
    }

    fn before_send(&self, request: Request<'_>) -> Vec<StateChange> {
        prepare::latest_date(request).into_iter().collect()
    }

    async fn check(&self, state: &ChannelState) -> Result<Option<String>, Failure> {
        check::check(&self.relays, state).await.map(|()| Some(self.npub()))
    }

    fn receiving(&self) -> Receiving {
        Receiving::Source
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        let inbox = receive::Inbox::open(&self.relays, self.announce, &self.first_try, context);
        Ok(Box::new(inbox.await?))
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw, self.relays.keys.public_key())
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        self.files.download(attachment, limit).await
    }

    async fn recognize(
        &self,
        event: &mut Event,
        raw: &str,
        state: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        decode::track_reactions(event, raw, state).await
    }
}
