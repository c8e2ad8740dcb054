#![doc = include_str!("../README.md")]

mod backfill;
mod channel;
mod config;
mod decode;
mod download;
mod errors;
mod eyre;
mod fact;
#[cfg(feature = "fake")]
pub mod fake;
mod history;
mod ids;
mod invites;
mod media;
mod plan;
mod prose;
mod reactions;
mod receive;
mod send;
mod sent;
mod signature;
mod story;
mod threads;

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{
    Budget, Bytes, Call, ChannelState, Decoded, Draft, LimitScope, Part, Posted, Profile,
    Receiving, Reconciliation, Request, Source, SourceContext, StateChange, async_trait,
};
use chatpost::{
    AckPolicy, Attachment, Capability, ChatId, Conversation, Event, Failure, MessageAdapter,
    PartKind, PartReceipt, Refusal, Timestamp,
};
pub use config::Config;

use self::decode::GroupDms;
use self::download::Downloader;
use self::eyre::Eyre;
use self::ids::{Chat, Place};
use self::plan::Writing;
use self::sent::SentTimes;
use self::signature::Signature;

const CHANNEL: &str = "tlon";
/// A ship remembers the id of a DM for good, so any long time will do.
const REPLAY_WINDOW: Duration = Duration::from_hours(30 * 24);
/// Each edit is an event on the ship of everyone in the channel.
const EDIT_GAP: Duration = Duration::from_secs(2);

/// One ship, as a bot on Tlon Messenger. Make it with [`Tlon::from_env`] or a [`Config`].
#[derive(Debug, Clone)]
pub struct Tlon {
    eyre: Arc<Eyre>,
    sent: Arc<SentTimes>,
    signature: Option<Signature>,
    group_dms: GroupDms,
    downloader: Downloader,
}

#[async_trait]
impl MessageAdapter for Tlon {
    fn profile(&self) -> Profile {
        use Capability::*;
        let posting = [Text, Thread, Edit, Delete, Typing];
        let settling = [IdempotentSend, ReconcileUnknownSend, AfterSendSuccess];
        let content = [Media, Album, Reactions, Payload];
        let hearing = [Attachments, HearsDeletions, HearsReactions];
        let mut profile =
            Profile::new(CHANNEL, [&posting[..], &settling, &content, &hearing].concat());
        profile.identity = self.eyre.ship().into();
        profile.secrets = vec![self.eyre.code().clone()];
        profile.endpoint = self.eyre.endpoint().to_string();
        // A ship drops a subscription whose events go unacked for long.
        profile.ack_policies = vec![AckPolicy::AfterReceiveRecord];
        profile.typing_interval = send::TYPING_INTERVAL;
        // A post waits for its channel's host for as long as that is offline.
        profile.settle_delay = None;
        profile.media_by_url = true;
        // A bot is a ship like any other, and is marked only if it says so.
        profile.marks_bots = false;
        profile
    }

    fn resolve(&self, conversation: Conversation) -> Result<Conversation, Refusal> {
        Place::parse(&conversation).map(Conversation::from)
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        plan::plan(draft, self.signature.as_ref())
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        let sent = Some(self.sent.next(request.state).await?);
        Ok(request.part.with_body(&Writing { sent, ..request.part.body()? })?)
    }

    fn before_send(&self, request: Request<'_>) -> Vec<StateChange> {
        let sent = request.part.body::<Writing>().ok().and_then(|writing| writing.sent);
        Vec::from_iter(sent.map(|sent| self.sent.used(sent)))
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        match request.part.kind() {
            PartKind::Reaction => send::react(&self.eyre, request).await,
            _ => send::post(&self.eyre, request).await,
        }
    }

    fn after_send_success(&self, request: Request<'_>, posted: &PartReceipt) -> Vec<StateChange> {
        threads::join(self.eyre.ship(), request.conversation, posted.id.as_ref())
    }

    fn replay_window(&self, part: &Part) -> Option<Duration> {
        part.body::<Writing>().ok()?.replayable.then_some(REPLAY_WINDOW)
    }

    async fn reconcile(
        &self,
        request: Request<'_>,
        since: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        if request.part.kind() == PartKind::Reaction {
            return Ok(Reconciliation::Unresolved);
        }
        send::reconcile(&self.eyre, request, since).await
    }

    fn fallback(&self, part: &Part, failure: &Failure) -> Option<Vec<Part>> {
        plan::without_mentions(part, failure)
    }

    fn can_edit_in(&self, at: &Conversation) -> bool {
        matches!(Chat::parse(at.chat.as_str()), Some(Chat::Channel(_)))
    }

    async fn edit(&self, request: Request<'_>, posted: &PartReceipt) -> Result<(), Failure> {
        send::edit(&self.eyre, request, posted).await
    }

    async fn delete(&self, at: &Conversation, posted: &PartReceipt) -> Result<(), Failure> {
        send::delete(&self.eyre, at, posted).await
    }

    async fn typing(&self, at: &Conversation) -> Result<(), Failure> {
        send::typing(&self.eyre, at).await
    }

    fn budgets(&self, _: &ChatId, call: Call) -> Vec<Budget> {
        let edits = Budget { scope: LimitScope::ChatMethod, calls: 1, per: EDIT_GAP };
        Vec::from_iter((call == Call::Edit).then_some(edits))
    }

    /// Only a login tries the code. The read shows that Tlon is installed, and new enough.
    async fn check(&self, state: &ChannelState) -> Result<Option<String>, Failure> {
        self.eyre.renew_session().await?;
        backfill::changes(&self.eyre, state.now()).await?;
        Ok(Some(self.eyre.ship().into()))
    }

    fn receiving(&self) -> Receiving {
        Receiving::Source
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        receive::connect(self.eyre.clone(), context).await
    }

    fn decode(&self, raw: &str) -> Decoded {
        decode::decode(raw, self.eyre.ship(), &self.group_dms)
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        self.downloader.fetch(&attachment.handle, limit).await
    }

    async fn recognize(
        &self,
        event: &mut Event,
        _: &str,
        state: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        threads::recognize(self.eyre.ship(), event, state).await
    }
}
