//! What each proof works with: the subject, a store, and ways to drive the adapter with or without
//! the engine.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{ChannelState, Draft, Posted, Profile, Receiving, Request};
use chatpost::{
    AccountOptions, AckPolicy, Allow, Answer, Capability, Chatpost, Conversation, Failure, Message,
    MessageAdapter, MessageReceipt, Part, Payload, ReceiveHealth, SendOptions, Target, Turn,
    TurnError,
};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{Facts, Proved, Shown, Subject};
use crate::{ACCOUNT, Fault, Op, PUBLIC_URL, Rig, health};

/// Outlasts a time-out, a settle delay and a reconnect.
const PATIENCE: Duration = Duration::from_secs(240);

pub(super) struct Bench {
    pub(super) subject: Box<dyn Subject>,
    pub(super) facts: Facts,
    pub(super) profile: Profile,
    pub(super) chat: Conversation,
    pub(super) rig: Rig,
    /// For calls without the engine.
    pub(super) adapter: Box<dyn MessageAdapter>,
    pub(super) state: ChannelState,
}

/// A process that answers each question with "re: " and its text.
pub(super) struct Listener {
    pub(super) post: Chatpost,
    heard: Arc<Mutex<Vec<String>>>,
    webhooks: Option<AbortOnDropHandle<()>>,
}

impl Bench {
    pub(super) fn new(subject: impl Subject) -> Self {
        let (adapter, facts, chat) = (subject.adapter(), subject.facts(), subject.chat());
        let (profile, rig) = (adapter.profile(), Rig::new());
        let state = rig.clock().into();
        Self { subject: Box::new(subject), facts, profile, chat, rig, adapter, state }
    }

    pub(super) fn can(&self, capability: Capability) -> bool {
        self.profile.capabilities.has(capability)
    }

    pub(super) fn receives(&self) -> bool {
        !matches!(self.adapter.receiving(), Receiving::Off(_))
    }

    pub(super) fn has_previews(&self) -> bool {
        self.can(Capability::Edit) && self.can(Capability::Delete)
    }

    pub(super) fn shows_drafts(&self) -> bool {
        self.has_previews() && self.adapter.shows_drafts(&self.subject.editable_chat())
    }

    pub(super) fn ack_policies(&self) -> Vec<AckPolicy> {
        match (self.receives(), &self.profile.ack_policies[..]) {
            (false, _) => Vec::new(),
            (true, []) => vec![AckPolicy::Manual],
            (true, listed) => listed.to_vec(),
        }
    }

    /// Those of `faults` that a send can meet here.
    pub(super) fn possible(&self, faults: impl IntoIterator<Item = Fault>) -> Vec<Fault> {
        faults.into_iter().filter(|&fault| self.subject.can_suffer(fault)).collect()
    }

    pub(super) fn to(&self, at: &Conversation) -> Message {
        Message::to(Target::new(ACCOUNT, at.clone())).wait_at_most(PATIENCE * 4)
    }

    pub(super) fn message(&self) -> Message {
        self.to(&self.chat)
    }

    pub(super) fn texts(&self, at: &Conversation) -> Vec<String> {
        self.subject.shown(at).into_iter().map(|message| message.text).collect()
    }

    pub(super) fn copies_of(&self, text: &str) -> usize {
        self.texts(&self.chat).iter().filter(|shown| *shown == text).count()
    }

    pub(super) fn last(&self, at: &Conversation) -> Proved<Shown> {
        self.subject.shown(at).pop().ok_or_else(|| format!("nothing is shown in {at}").into())
    }

    pub(super) async fn start(&self) -> Proved<Chatpost> {
        self.start_with(AccountOptions::default()).await
    }

    async fn start_with(&self, options: AccountOptions) -> Proved<Chatpost> {
        let builder = self.rig.builder().public_url(PUBLIC_URL).account_with(
            ACCOUNT,
            self.subject.adapter(),
            options,
        );
        builder.start().await.map_err(|error| format!("it did not start: {error}").into())
    }

    /// Starts a bot whose turns take `delay`, and waits until it is listening.
    pub(super) async fn start_bot(
        &self,
        options: AccountOptions,
        delay: Duration,
    ) -> Proved<Listener> {
        let heard = Arc::<Mutex<Vec<_>>>::default();
        let ears = heard.clone();
        let handler = async move |turn: Turn| {
            ears.lock().push(turn.text().to_owned());
            sleep(delay).await;
            Ok(Payload::plain(format!("re: {}", turn.text())).into())
        };
        Ok(Listener { heard, ..self.start_serving(options, handler).await? })
    }

    pub(super) async fn start_serving<F>(
        &self,
        options: AccountOptions,
        handler: impl FnOnce(Turn) -> F + Clone + Send + Sync + 'static,
    ) -> Proved<Listener>
    where
        F: Future<Output = Result<Answer, TurnError>> + Send + 'static,
    {
        let post = self.start_with(options).await?;
        self.rig.serve(&post, Allow::anyone(), handler);
        let receiver = post.clone();
        let webhooks = self.subject.webhooks().cloned().map(|webhooks| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                webhooks.deliver_to(&receiver, ACCOUNT).await
            }))
        });
        let seen = || format!("its source stayed {:?}", health(&post));
        until(|| health(&post) == ReceiveHealth::Live, seen).await?;
        Ok(Listener { post, heard: Arc::default(), webhooks })
    }

    pub(super) async fn kill(&self, bot: Listener) {
        drop(bot.webhooks);
        self.rig.kill(bot.post).await;
    }

    /// The one part that `text` becomes, ready to be sent.
    pub(super) async fn part(&self, text: &str) -> Proved<Part> {
        let (payloads, options) = ([Payload::plain(text)], SendOptions::default());
        let parts = self.adapter.plan(&Draft::new(&self.chat, &payloads, &options));
        let part = parts?.pop().ok_or("a text became no part")?;
        if !part.needs_preparing() {
            return Ok(part);
        }
        self.adapter
            .prepare(self.request(&part))
            .await
            .map_err(|failure| format!("preparing failed: {failure}").into())
    }

    pub(super) fn request<'a>(&'a self, part: &'a Part) -> Request<'a> {
        Request::new(&self.chat, part, &self.state)
    }

    /// One call of the adapter's `send`, with this fault on every request that it makes.
    pub(super) async fn send_under(
        &self,
        fault: Fault,
        text: &str,
    ) -> Proved<Result<Posted, Failure>> {
        let part = self.part(text).await?;
        self.subject.faults().on(Op::Send).always().inject(fault);
        let result = tokio::time::timeout(PATIENCE, self.adapter.send(self.request(&part))).await;
        self.subject.faults().clear();
        result.map_err(|_| format!("under {fault:?} the send had no time-out").into())
    }
}

impl Listener {
    pub(super) fn heard(&self) -> Vec<String> {
        self.heard.lock().clone()
    }
}

/// Sends a message that has to arrive.
pub(super) async fn sent(post: &Chatpost, message: Message) -> Proved<MessageReceipt> {
    let outcome =
        post.send(message).await.map_err(|error| format!("a message was refused: {error}"))?;
    outcome.into_result().map_err(|outcome| format!("a message ended as {outcome}").into())
}

pub(super) async fn until(condition: impl Fn() -> bool, seen: impl Fn() -> String) -> Proved {
    let started = Instant::now();
    while !condition() {
        super::ensure!(started.elapsed() < PATIENCE, "{}", seen());
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
