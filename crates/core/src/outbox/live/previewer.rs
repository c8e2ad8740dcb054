//! The owner's end of a stream: keeps the preview messages showing the newest frame.
//!
//! Each visit to the side lane makes at most one call. Updates are never stored or retried: a later
//! frame, or the final, makes up for one that is lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smol_str::SmolStr;
use uuid::Uuid;

use super::ending::{Certain, digest_of};
use super::frame::Frame;
use crate::adapter::{Call, Draft, Request};
use crate::data::{
    Certainty, Digest, Failure, Part, PartKind, Payload, SendOptions, Text, Timestamp,
};
use crate::outbox::Outbox;
use crate::outbox::halt::Halt;
use crate::outbox::job::{Ending, Intent, Job, Producer, Stream};
use crate::outbox::progress::{Action, End, Step};
use crate::runtime::{LaneGuard, Priority, StoredRoute, lane_of};
use crate::store::{Book, Lease, Record, Standing, StoreError};
use crate::text::Pages;

const INTERRUPTED: &str = "[interrupted]";
/// When to try again after a shed update, or a conversation that was busy.
const SOON: Duration = Duration::from_millis(300);
/// How long a final waits for an update that is in flight, before it goes ahead regardless.
const UPDATE_PATIENCE: Duration = Duration::from_secs(2);
/// Platforms let a draft fade.
const DRAFT_REFRESH: Duration = Duration::from_secs(15);

/// What this process remembers of each stream between visits, by side lane.
#[derive(Default)]
pub(in crate::outbox) struct Previews(Mutex<HashMap<SmolStr, Arc<tokio::sync::Mutex<Preview>>>>);

#[derive(Default)]
struct Preview {
    /// The lease under which all of the preview messages were posted, if it was ours.
    posted_under: Option<i64>,
    /// An update has ended unclearly, at this time.
    unclear: Option<Timestamp>,
    /// For each preview message, the last part that it was given, and whether it took it.
    given: Vec<Option<(Digest, bool)>>,
    drafted: Timestamp,
    drafts_refused: bool,
    source: Source,
}

/// One producer's frames, as far as they have been read.
#[derive(Default)]
struct Source {
    token: Uuid,
    frames: u64,
    text: String,
    progress: String,
    abandoned: bool,
    pages: Pages,
    /// The first page that may be out of date.
    page: usize,
    /// The previews show all of it, so there is nothing to render until the next frame.
    shown: bool,
}

impl Previews {
    /// Ends a stream's updates. `None` means that one of them could still land.
    pub(in crate::outbox) async fn close(&self, stream: &Stream, lease: &Lease) -> Option<Certain> {
        let preview = self.0.lock().remove(&stream.lane)?;
        let preview = tokio::time::timeout(UPDATE_PATIENCE, preview.lock()).await.ok()?;
        let taken =
            |given: &Option<(Digest, bool)>| given.and_then(|(part, took)| took.then_some(part));
        let certain = preview.posted_under == Some(lease.fence.epoch) && preview.unclear.is_none();
        certain.then(|| Certain { showing: preview.given.iter().map(taken).collect() })
    }
}

impl Outbox {
    /// Visits a side lane, which holds either a stream or the chores after its final.
    pub(in crate::outbox) async fn visit_side_lane(
        &self,
        lease: &Lease,
        lane: &LaneGuard,
    ) -> Result<Halt, StoreError> {
        let (engine, name) = (&self.account.engine, &lane.lane.name);
        // Locked before the record is read, so a final that is stored after that waits for us.
        let entry = self.previews.0.lock().entry(name.clone()).or_default().clone();
        let mut preview = entry.lock().await;
        lane.look();
        let Some(record) = engine.store()?.head(Book::Outbox, &lane.lane).await? else {
            // What is known of real messages is left for their final to collect.
            if preview.given.is_empty() {
                self.previews.0.lock().remove(name);
            }
            return Ok(Halt::Idle);
        };
        let Some(job) = self.load(lease, &record).await? else { return Ok(Halt::Stale) };
        if !job.is_previewing() {
            self.previews.0.lock().remove(name);
            return Ok(self.drive(lease, record, job).await);
        }
        let halt = self.show(lease, record, job, &mut preview).await?;

        // The final went ahead without this update. Its chores wait in this lane until it has settled.
        let overtaken = !self.previews.0.lock().contains_key(name);
        if let (Some(ended), true) = (preview.unclear, overtaken) {
            drop(preview);
            engine.tasks.sleep((ended + self.account.settle_delay()).since(engine.now())).await;
        }
        Ok(halt)
    }

    async fn show(
        &self,
        lease: &Lease,
        record: Record,
        mut job: Job,
        preview: &mut Preview,
    ) -> Result<Halt, StoreError> {
        let (account, now) = (&self.account, self.account.engine.now());
        let Some(Stream { token, producer, .. }) = job.intent.stream else { return Ok(Halt::Idle) };
        if job.progress.steps.is_empty() {
            preview.posted_under = Some(lease.fence.epoch);
        }
        let has_news = preview.source.catch_up(self, token).await?;
        let too_old = now >= record.created + account.engine.settings.expiry;
        if job.progress.cancel
            || preview.source.abandoned
            || too_old
            || !has_news && self.is_gone(producer).await?
        {
            return self.close_orphan(&record, job, &preview.source.text).await;
        }
        if job.progress.current().is_some() {
            return self.post_preview(lease, record, job).await;
        }

        let (at, messages) = (&job.intent.to.conversation, job.progress.shown());
        let drafting =
            !preview.drafts_refused && messages.is_empty() && account.adapter.shows_drafts(at);
        if preview.source.shown && !drafting {
            return Ok(Halt::Idle);
        }
        // Updates are not marked, so no fence would stop those of a process that has lost its lease.
        let updates = drafting || !messages.is_empty();
        if updates && !(lease.is_current() && account.has_spare(&at.chat, Call::Edit)) {
            return Ok(Halt::Until(now + SOON));
        }
        // How far past the end of a text that has shrunk we are. Those messages are blanked.
        let mut surplus = 0;
        loop {
            let page = preview.source.page + surplus;
            let rendered = match surplus {
                0 => self.render_page(&job.intent, &mut preview.source, page < messages.len()),
                _ => only(self.plan_page(&job.intent, true, "", "…")).map(|part| (part, false)),
            };
            let Some((part, full)) = rendered else { return Ok(Halt::Idle) };
            let (slot, digest) = (if drafting { 0 } else { page }, digest_of(&part));
            preview.given.resize(preview.given.len().max(slot + 1), None);
            let faded = now >= preview.drafted + DRAFT_REFRESH;
            let exists = if drafting { !faded } else { page < messages.len() };
            let up_to_date =
                exists && preview.given[slot].is_some_and(|(given, _)| given == digest);
            if full && (up_to_date || drafting) {
                preview.source.page += 1;
                continue;
            } else if up_to_date && page + 1 < messages.len() {
                surplus += 1;
                continue;
            } else if up_to_date {
                preview.source.shown = !drafting;
                return Ok(Halt::Idle);
            }

            let request = Request::new(at, &part, &account.state);
            let update = match messages.get(page) {
                Some(message) => account.adapter.edit(request, message),
                None if drafting => account.adapter.show_draft(request, record.id.unsigned_abs()),
                // After a preview that failed or is unknown, the rest is left to the final.
                None if !job.progress.is_complete() => return Ok(Halt::Idle),
                None => {
                    preview.given[slot] = Some((digest, true));
                    // The earlier pages are posted, and keeping them would make each write longer.
                    job.parts.clear();
                    let post = Step::new(Action::Post(job.add(part)), PartKind::Text);
                    job.progress.steps.push(post);
                    return self.post_preview(lease, record, job).await;
                }
            };
            let result = account.engine.tasks.stopping.run_until_cancelled(account.call_if_spare(
                &at.chat,
                Call::Edit,
                update,
            ));
            return Ok(match result.await.flatten() {
                Some(result) => {
                    preview.source.shown = result.is_ok() && !full && page + 1 == messages.len();
                    preview.updated(slot, digest, result, drafting, account.engine.now())
                }
                None => Halt::Until(now + SOON),
            });
        }
    }

    /// The current page as one part, and whether the text goes on after it. `None` if it cannot be
    /// shown, or is blank and not `needed` to replace something.
    fn render_page(
        &self,
        intent: &Intent,
        source: &mut Source,
        needed: bool,
    ) -> Option<(Part, bool)> {
        let [Payload::Text(template)] = &intent.payloads[..] else { return None };
        let continued = source.page > 0;
        let plan = |body: &str, suffix: &str| self.plan_page(intent, continued, body, suffix);
        let mut last_tried = Vec::new();
        let (body, full) = source.pages.get(source.page, (&source.text, template.format), |body| {
            last_tried = plan(body, "");
            last_tried.len() <= 1
        });
        let suffix = match (full, source.progress.as_str()) {
            (true, _) | (_, "") if !body.trim().is_empty() => "",
            (true, _) => "…",
            (_, "") => needed.then_some("…")?,
            (_, progress) => progress,
        };
        // A page that is not full is the last one that was tried.
        if !full && suffix.is_empty() && last_tried.len() == 1 {
            return only(last_tried).map(|part| (part, full));
        }
        Some((only(plan(&body, suffix)).or_else(|| only(plan(&body, "")))?, full))
    }

    fn plan_page(&self, intent: &Intent, continued: bool, body: &str, suffix: &str) -> Vec<Part> {
        let [Payload::Text(template)] = &intent.payloads[..] else { return Vec::new() };
        let prefix = if continued { String::new() } else { template.prefix.clone() };
        let text = Text { body: body.into(), prefix, suffix: suffix.into(), ..*template };
        let text = [Payload::Text(text)];
        let later = SendOptions { reply_to: None, quote: None, ..intent.options.clone() };
        let options = if continued { &later } else { &intent.options };
        let draft = Draft { preview: true, continued, ..intent.draft(&text, options) };
        self.account.adapter.plan(&draft).unwrap_or_default()
    }

    /// Posting is a send like any other, so it waits until the conversation's lane is empty.
    async fn post_preview(
        &self,
        lease: &Lease,
        record: Record,
        job: Job,
    ) -> Result<Halt, StoreError> {
        let (engine, lane) =
            (&self.account.engine, lane_of(&self.account.id, &job.intent.to.conversation));
        let later = Ok(Halt::Until(engine.now() + SOON));
        let Some(_conversation) = self.lanes.reserve(&lane.name, Priority::Reply) else {
            return later;
        };
        if engine.store()?.head(Book::Outbox, &lane).await?.is_some() {
            self.wake(&job.intent);
            return later;
        }
        Ok(self.drive(lease, record, job).await)
    }

    async fn is_gone(&self, producer: Producer) -> Result<bool, StoreError> {
        let store = self.account.engine.store()?;
        Ok(match producer {
            Producer::Process(process) => !self.account.engine.is_present(process).await?,
            Producer::Turn(event) => store
                .get(Book::Inbox, event.0)
                .await?
                .is_none_or(|event| event.status.standing != Standing::Open),
        })
    }

    /// Leaves what people have been reading, with a note. What nobody has seen is not posted now.
    async fn close_orphan(
        &self,
        record: &Record,
        job: Job,
        text: &str,
    ) -> Result<Halt, StoreError> {
        let (engine, mut intent) = (&self.account.engine, job.intent.clone());
        if let [Payload::Text(last)] = &mut intent.payloads[..] {
            (last.body, last.suffix) = (text.into(), INTERRUPTED.into());
        }
        let parts = match job.progress.shown().is_empty() {
            true => Vec::new(),
            false => self
                .account
                .adapter
                .plan(&intent.draft(&intent.payloads, &intent.options))
                .unwrap_or_default(),
        };
        let (expires, end) =
            (engine.now() + engine.settings.expiry, parts.is_empty().then_some(End::Cancelled));
        let ending = Ending { parts, expires, digest: None, end };
        self.end_stream(record, job, (intent, ending, false), Vec::new()).await.map(|()| Halt::Idle)
    }
}

fn only(parts: Vec<Part>) -> Option<Part> {
    <[Part; 1]>::try_from(parts).ok().map(|[part]| part)
}

impl Intent {
    fn draft<'a>(&'a self, payloads: &'a [Payload], options: &'a SendOptions) -> Draft<'a> {
        let route = match &self.route {
            Some(StoredRoute::Data(route)) => Some(route),
            _ => None,
        };
        Draft { route, ..Draft::new(&self.to.conversation, payloads, options) }
    }
}

impl Preview {
    fn updated(
        &mut self,
        slot: usize,
        part: Digest,
        result: Result<(), Failure>,
        drafting: bool,
        now: Timestamp,
    ) -> Halt {
        let refused = result.as_ref().is_err_and(Failure::is_permanent);
        // A refused update is not made again. The final will find out why.
        self.given[slot] = (result.is_ok() || refused).then_some((part, result.is_ok()));
        if drafting {
            (self.drafted, self.drafts_refused) = (now, refused);
            if refused {
                (self.given, self.source.page) = (Vec::new(), 0);
            }
        }
        match result {
            Err(failure) if !refused => {
                self.unclear =
                    (failure.certainty == Certainty::MaybePosted).then_some(now).or(self.unclear);
                Halt::Until(now + UPDATE_PATIENCE)
            }
            _ if self.source.shown => Halt::Idle,
            _ => Halt::Stale,
        }
    }
}

impl Source {
    /// Whether there were new frames.
    async fn catch_up(&mut self, outbox: &Outbox, token: Uuid) -> Result<bool, StoreError> {
        if self.token != token {
            *self = Self { token, ..Self::default() };
        }
        let before = self.frames;
        while let Some(frame) = Frame::get(&outbox.account, token, self.frames).await? {
            if frame.keep < self.text.len() {
                self.text.truncate(self.text.floor_char_boundary(frame.keep));
                self.page = self.page.min(self.pages.truncate(self.text.len()));
            }
            self.text.push_str(&frame.append);
            (self.progress, self.abandoned) = (frame.progress, frame.abandoned);
            (self.frames, self.shown) = (self.frames + 1, false);
        }
        Ok(self.frames > before)
    }
}
