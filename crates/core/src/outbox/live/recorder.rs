//! Stores what a feed has gathered, as frames. The first one also makes the message's record, or
//! takes over the one that an earlier attempt left.

use std::sync::Arc;
use std::time::Duration;

use smol_str::format_smolstr;
use tokio::time::sleep;
use uuid::Uuid;

use super::SIDE_LANE;
use super::buffer::{Author, Shared, common_start};
use super::frame::Frame;
use crate::data::{Capability, Payload, RouteKind, Timestamp};
use crate::outbox::Outbox;
use crate::outbox::compose::{Composed, RESERVED_KEY_PREFIX};
use crate::outbox::job::{Job, Producer, Stream};
use crate::outbox::progress::{Live, Progress};
use crate::runtime::{Outgoing, Priority, Verdict, typing};
use crate::store::{Book, Inserted, Lane, Presence, StoreError, StoreErrorKind, Update, Write};

/// A text that is complete within this long of its first word gets no preview.
const FIRST_FRAME_AFTER: Duration = Duration::from_millis(500);
const FRAME_INTERVAL: Duration = Duration::from_secs(1);
const BEAT_MS: u64 = 100;

pub(super) struct Recorder {
    pub(super) key: String,
    outbox: Arc<Outbox>,
    shared: Arc<Shared>,
    template: Composed,
    author: Author,
    token: Uuid,
    lane: Lane,
    frames: u64,
    /// The stored text, where hooks make that differ from the buffer's.
    hooked: String,
    /// Tells the owner that this stream will still be finished.
    presence: Option<Arc<Presence>>,
}

impl Recorder {
    pub(super) fn new(
        outbox: Arc<Outbox>,
        shared: Arc<Shared>,
        mut template: Composed,
        author: Author,
    ) -> Self {
        let token = Uuid::new_v4();
        let key = template
            .key
            .get_or_insert_with(|| format!("{RESERVED_KEY_PREFIX}stream:{token}"))
            .clone();
        let lane =
            Lane { account: outbox.account.id.clone(), name: format_smolstr!("{SIDE_LANE}{key}") };
        let (frames, hooked, presence) = Default::default();
        Self { key, outbox, shared, template, author, token, lane, frames, hooked, presence }
    }

    /// Runs until the feed is stopped. A commit that has begun is always seen through.
    pub(super) async fn run(&mut self) {
        let (account, shared) = (self.outbox.account.clone(), self.shared.clone());
        let at = self.template.job.intent.to.conversation.clone();
        // A turn shows typing by itself.
        let types = matches!(self.author, Author::Application) && !self.template.dry_run;
        let typing = shared.previewing.run_until_cancelled(typing::show(&account, &at));
        let frames = async {
            let mut going = self.can_preview();
            while going && shared.stop.run_until_cancelled(self.frame_is_due()).await.is_some() {
                going = self.record(false).await;
            }
            shared.stop.cancelled().await;
        };
        tokio::select! {
            biased;
            () = frames => {}
            Some(never) = typing, if types => match never {},
        }
    }

    /// Has the owner close the preview. A turn's is left for the next attempt to take over.
    pub(super) async fn abandon(&mut self) {
        if self.frames > 0 && matches!(self.author, Author::Application) {
            self.record(true).await;
        }
    }

    /// Clears the frames that were stored after someone else had ended the stream.
    pub(super) async fn tidy(&self) -> Result<(), StoreError> {
        let (account, Some(last)) = (&self.outbox.account, self.frames.checked_sub(1)) else {
            return Ok(());
        };
        let store = account.engine.store()?;
        if Frame::get(account, self.token, last).await?.is_some() {
            let record = store.find(Book::Outbox, &self.key).await?;
            if !record.is_some_and(|it| Job::of(&it).is_ok_and(|job| job.is_previewing())) {
                store.commit(vec![Frame::clear_all(account, self.token)].into()).await?;
            }
        }
        Ok(())
    }

    fn can_preview(&self) -> bool {
        let (account, message) = (&self.outbox.account, &self.template);
        let by_callback =
            message.route.as_ref().is_some_and(|it| matches!(it.0, RouteKind::Callback(_)));
        let editable = account.can_edit_in(&message.job.intent.to.conversation)
            && account.can(Capability::Delete);
        editable && message.wants_storing() && !by_callback && account.engine.store.is_some()
    }

    async fn frame_is_due(&self) {
        let changed = self.shared.changed.notified();
        // On a common beat, so that many streams' frames share one commit.
        let past_beat = || {
            let now = self.outbox.account.engine.now().as_millis().unsigned_abs();
            Duration::from_millis(now % BEAT_MS)
        };
        if self.frames == 0 {
            changed.await;
            sleep(FIRST_FRAME_AFTER + Duration::from_millis(BEAT_MS) - past_beat()).await;
        } else {
            tokio::join!(changed, sleep(FRAME_INTERVAL - past_beat()));
        }
    }

    /// False means that there is no point in trying again.
    async fn record(&mut self, abandoned: bool) -> bool {
        let frame = match self.next_frame().await {
            Some(frame) => Frame { abandoned, ..frame },
            None if abandoned => Frame { keep: self.hooked.len(), abandoned, ..Frame::default() },
            None => return true,
        };
        match self.store(&frame).await {
            Ok(stored) => stored,
            Err(error) => {
                // What this frame held goes into the next.
                let buffer = &mut *self.shared.buffer.lock();
                buffer.unchanged = buffer.unchanged.min(frame.keep);
                self.hooked.truncate(frame.keep);
                self.shared.changed.notify_one();
                if error.may_have_committed() {
                    self.shared.previewing.cancel();
                }
                // Once the record is ours, a conflict can only mean that the turn is over.
                error.kind != StoreErrorKind::Conflict || self.frames == 0
            }
        }
    }

    /// `None` if a hook holds the text back.
    async fn next_frame(&mut self) -> Option<Frame> {
        let (hooks, intent) = (&self.outbox.account.engine.hooks, &self.template.job.intent);
        let whole = !hooks.before_send.is_empty();
        let frame = {
            let buffer = &mut *self.shared.buffer.lock();
            let keep = std::mem::replace(&mut buffer.unchanged, buffer.text.len());
            let keep = if whole { 0 } else { keep };
            Frame {
                keep,
                append: buffer.text[keep..].into(),
                progress: buffer.progress.clone(),
                abandoned: false,
            }
        };
        if !whole {
            return Some(frame);
        }
        let vet = async |body: String| {
            let mut payloads = intent.payloads.clone();
            if let [Payload::Text(text)] = &mut payloads[..] {
                text.body = body;
            }
            let (to, options) = (intent.to.clone(), intent.options.clone());
            match hooks.before_send(Outgoing { to, payloads, options, preview: true }).await {
                Ok(Verdict::Send(payloads)) => Some(payloads.first()?.text().to_owned()),
                _ => None,
            }
        };
        // A hook would not know half of a secret, so a word that may still grow is held back.
        let words = frame.append.trim_end_matches(|c: char| c.is_ascii_graphic());
        let text = if words.is_empty() { String::new() } else { vet(words.into()).await? };
        let progress = if frame.progress.is_empty() { None } else { vet(frame.progress).await };
        let keep = common_start(&self.hooked, &text);
        self.hooked = text;
        Some(Frame {
            keep,
            append: self.hooked[keep..].into(),
            progress: progress.unwrap_or_default(),
            abandoned: false,
        })
    }

    /// False if the key belongs to a message that this stream cannot take over.
    async fn store(&mut self, frame: &Frame) -> Result<bool, StoreError> {
        let outbox = self.outbox.clone();
        let mut writes = vec![frame.put(&outbox.account, self.token, self.frames)];
        if let Author::Turn { event, revision } = self.author {
            writes.push(Write::Require { book: Book::Inbox, id: event.0, revision });
        }
        if self.frames == 0 {
            let Some(opening) = self.opening().await? else { return Ok(false) };
            writes.extend(opening);
        }
        writes.extend(outbox.announcement(&self.lane));
        let inserted = outbox.account.engine.store()?.commit(writes.into()).await?;
        if let [Inserted::Existing(_)] = inserted[..] {
            return Ok(false);
        }
        self.frames += 1;
        self.shared.previewing.cancel();
        outbox.lanes.wake(&self.lane.name, Priority::Ordinary);
        Ok(true)
    }

    async fn opening(&mut self) -> Result<Option<Vec<Write>>, StoreError> {
        let outbox = &self.outbox;
        let store = outbox.account.engine.store()?;
        let producer = match self.author {
            Author::Turn { event, .. } => Producer::Turn(event),
            Author::Application => Producer::Process(
                self.presence.insert(outbox.account.engine.presence().await?).process,
            ),
        };
        let (lane, token) = (self.lane.name.clone(), self.token);
        let stream = Stream { lane, token, producer, ending: None, concluded: false };

        let Some(record) = store.find(Book::Outbox, &self.key).await? else {
            let job = &mut self.template.job;
            job.intent.stream = Some(stream);
            job.progress =
                Progress { live: Some(Live::default()), ..Progress::new(&[], Timestamp::MAX) };
            let mut record = outbox.new_record(&mut self.template);
            record.lane = self.lane.clone();
            return Ok(Some(vec![Write::Insert(record)]));
        };
        let job = Job::of(&record).ok().filter(|job| job.is_previewing());
        let Some(mut job) = job.filter(|job| job.intent.to == self.template.job.intent.to) else {
            return Ok(None);
        };
        let Some(before) = job.intent.stream.replace(stream) else { return Ok(None) };
        if let Producer::Process(process) = before.producer
            && before.token != token
            && outbox.account.engine.is_present(process).await?
        {
            return Ok(None);
        }
        let update = Update::status(Book::Outbox, record.id, record.revision, record.status);
        let mut writes = vec![Write::Update(Update { body: Some(job.body()), ..update })];
        writes.extend(
            (before.token != token).then(|| Frame::clear_all(&outbox.account, before.token)),
        );
        Ok(Some(writes))
    }
}
