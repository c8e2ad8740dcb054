//! From the application's message to parts: checks, hooks and planning. Nothing is stored yet.

use std::time::Duration;

use super::Outbox;
use super::job::{Intent, Job, Original};
use super::progress::{End, Progress};
use crate::Error;
use crate::adapter::Draft;
use crate::data::{
    Conversation, Digest, DurabilityPolicy, EventId, MAX_ID_BYTES, MAX_TEXT_BYTES, MediaSource,
    Message, Part, Payload, Refusal, ReplyRoute, SendOptions, Suppression, Timestamp, is_sound_id,
};
use crate::runtime::{Outgoing, Verdict, encode};

const MAX_KEY_BYTES: usize = 512;
/// Keys that the engine gives to its own messages start with this.
pub(crate) const RESERVED_KEY_PREFIX: &str = "chatpost:";

/// A message that is ready to be stored.
#[derive(Clone)]
pub(crate) struct Composed {
    pub(super) job: Job,
    pub(super) route: Option<ReplyRoute>,
    pub(super) key: Option<String>,
    pub(super) event: Option<EventId>,
    pub(super) original: Option<Original>,
    pub(super) durability: DurabilityPolicy,
    pub(super) deadline: Duration,
    pub(super) dry_run: bool,
}

impl Composed {
    pub(crate) fn parts(&self) -> &[Part] {
        &self.job.parts
    }

    pub(crate) fn keyed(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    pub(super) fn wants_storing(&self) -> bool {
        !self.dry_run && self.durability != DurabilityPolicy::Disabled
    }

    /// Ties the message to the event whose turn made it. A re-run may word it differently, so
    /// `name` alone says that it is the same message.
    pub(crate) fn for_event(self, event: EventId, name: Option<&str>) -> Self {
        let key = name.map(|name| format!("{RESERVED_KEY_PREFIX}turn:{event}:{name}"));
        Self { key, event: Some(event), durability: DurabilityPolicy::Required, ..self }
    }

    /// Makes it an edit of `original` or, with no parts, a delete.
    pub(super) fn revising(mut self, original: Original) -> Self {
        let Job { intent, progress, .. } = &mut self.job;
        if intent.payloads.is_empty() {
            progress.end = None;
        }
        progress.awaits_original = true;
        (intent.revises, self.durability) = match original {
            Original::Stored(id) => (Some(id), DurabilityPolicy::Required),
            Original::Direct(_) => (None, DurabilityPolicy::Disabled),
        };
        Self { original: Some(original), ..self }
    }
}

impl Outbox {
    pub(crate) async fn compose(&self, mut message: Message) -> Result<Composed, Error> {
        let (account, engine) = (&self.account, &self.account.engine);
        check_ids(&message)?;
        message.to.conversation = account.adapter.resolve(message.to.conversation)?;
        self.fit_content(&mut message).await?;
        // Before the hooks, which may add something that differs each time, such as the date.
        let digest = message.key.as_ref().map(|_| {
            let options = SendOptions { relation: Default::default(), ..message.options.clone() };
            let mut payloads = message.payloads.clone();
            for media in payloads.iter_mut().flat_map(Payload::media_mut) {
                // Each copy of the same bytes has another id.
                if let MediaSource::Stored(file) | MediaSource::Served(_, file) = &media.source {
                    media.source = MediaSource::Url(file.digest.to_string());
                }
            }
            Digest::of([encode(&(&message.to, payloads, options)).as_str()])
        });

        let mut suppression = Suppression::NothingVisible;
        if !engine.hooks.before_send.is_empty() && !message.payloads.is_empty() {
            let (to, options) = (message.to.clone(), message.options.clone());
            let outgoing =
                Outgoing { to, payloads: message.payloads.clone(), options, preview: false };
            let verdict = engine.hooks.before_send(outgoing).await;
            match verdict.map_err(|fault| Error::Hook(account.foreign_failure(fault).detail))? {
                Verdict::Send(rewritten) => message.payloads = rewritten,
                Verdict::Cancel => suppression = Suppression::Hook,
            }
            self.fit_content(&mut message).await?;
        }

        let (expires, due) =
            (self.expiry_of(&message), message.send_at.filter(|&at| at > engine.now()));
        let Message { to, payloads, options, route, key, .. } = message;
        let parts = match suppression {
            Suppression::Hook => Vec::new(),
            _ => account.adapter.plan(&Draft {
                route: route.as_ref().and_then(ReplyRoute::as_data),
                ..Draft::new(&to.conversation, &payloads, &options)
            })?,
        };
        let end = parts.is_empty().then_some(End::Suppressed(suppression));
        let progress = Progress {
            end,
            digest,
            due: due.unwrap_or_default(),
            scheduled: due,
            ..Progress::new(&parts, expires)
        };
        let channel = account.profile.channel.into();
        let intent =
            Intent { to, channel, payloads, options, route: None, revises: None, stream: None };
        let durability = message.durability.or(account.profile.durability);
        let deadline = message.deadline.unwrap_or(engine.settings.send_deadline);
        Ok(Composed {
            job: Job::new(intent, parts, progress),
            route,
            key,
            event: None,
            original: None,
            durability: durability.unwrap_or(engine.settings.durability),
            deadline: if due > Some(engine.now() + deadline) { Duration::ZERO } else { deadline },
            dry_run: message.dry_run,
        })
    }

    pub(super) fn expiry_of(&self, message: &Message) -> Timestamp {
        let engine = &self.account.engine;
        engine.now().max(message.send_at.unwrap_or_default())
            + message.expiry.unwrap_or(engine.settings.expiry)
    }

    /// Puts the payloads in a form that the channel has, or refuses them, and stores their files.
    async fn fit_content(&self, message: &mut Message) -> Result<(), Error> {
        if message.payloads.iter().all(|payload| matches!(payload, Payload::Text(_))) {
            self.require_capabilities(message)?;
        } else {
            Box::pin(self.fit_rich_content(message)).await?;
        }
        let size = |payload: &Payload| match payload {
            Payload::Text(text) => text.body.len(),
            other => encode(other).len(),
        };
        let quote = message.options.quote.as_ref().map_or(0, String::len);
        let size = quote + message.payloads.iter().map(size).sum::<usize>();
        Ok(Refusal::check_size("the message, in bytes,", size, MAX_TEXT_BYTES)?)
    }

    async fn fit_rich_content(&self, message: &mut Message) -> Result<(), Error> {
        for payload in &message.payloads {
            match payload {
                Payload::Card(card) => card.check()?,
                Payload::Poll(poll) if poll.options.is_empty() => {
                    return Err(Refusal::Invalid("a poll needs options".into()).into());
                }
                _ => {}
            }
        }
        let (payloads, channel) =
            (std::mem::take(&mut message.payloads), self.account.profile.capabilities);
        message.payloads = payloads.into_iter().flat_map(|it| it.degraded_to(channel)).collect();
        self.require_capabilities(message)?;
        self.store_files(message).await
    }

    fn require_capabilities(&self, message: &Message) -> Result<(), Refusal> {
        message.required_capabilities().iter().try_for_each(|it| self.account.require(it))
    }
}

fn check_ids(message: &Message) -> Result<(), Refusal> {
    let Conversation { chat, thread } = &message.to.conversation;
    let thread = thread.as_ref().map(|thread| thread.as_str());
    let reply_to = message.options.reply_to.as_ref().map(|id| id.as_str());
    for id in [Some(chat.as_str()), thread, reply_to].into_iter().flatten() {
        if !is_sound_id(id) {
            let rule = format!("an id has 1 to {MAX_ID_BYTES} bytes and no control character");
            return Err(Refusal::bad_target(id, rule));
        }
    }
    let Some(key) = &message.key else { return Ok(()) };
    Refusal::check_size("the key, in bytes,", key.len(), MAX_KEY_BYTES)?;
    if key.is_empty() || key.starts_with(RESERVED_KEY_PREFIX) {
        let rule = format!("a key cannot be empty or start with {RESERVED_KEY_PREFIX:?}");
        return Err(Refusal::Invalid(rule));
    }
    Ok(())
}
