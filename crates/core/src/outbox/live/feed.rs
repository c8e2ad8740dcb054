//! The producer's end of a stream: a buffer that never blocks.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::buffer::{Author, Shared, common_start};
use super::ending::ANSWER;
use super::recorder::Recorder;
use crate::Error;
use crate::data::{Capability, Chunk, MAX_TEXT_BYTES, Message, Payload, Refusal, Text};
use crate::outbox::Outbox;

const MAX_PROGRESS_BYTES: usize = 300;

/// Dropping it before it has been [concluded](Self::concluded) abandons the stream.
pub(crate) struct Feed {
    shared: Arc<Shared>,
    key: String,
    quiet: Option<oneshot::Receiver<()>>,
    concluded: Option<oneshot::Sender<()>>,
}

impl Outbox {
    /// Starts a stream. `message` says where it goes, and `text` how it is read and how it begins.
    /// `previewing` is cancelled when typing has become needless.
    pub(crate) async fn feed(
        self: &Arc<Self>,
        mut message: Message,
        mut text: Text,
        author: Author,
        previewing: CancellationToken,
    ) -> Result<Feed, Error> {
        self.account.require(Capability::Text)?;
        if message.send_at.is_some_and(|at| at > self.account.engine.now()) {
            return Err(Refusal::Invalid("a stream cannot be scheduled for later".into()).into());
        }
        message.payloads.clear();
        let mut template = self.compose(message).await?;
        if let Author::Turn { event, .. } = author {
            template = template.for_event(event, Some(ANSWER));
        }
        let beginning = std::mem::take(&mut text.body);
        template.job.intent.payloads = vec![Payload::Text(text)];

        let stop = self.account.engine.tasks.stopping.child_token();
        let shared = Arc::new(Shared { previewing, stop, ..Shared::default() });
        let mut recorder = Recorder::new(self.clone(), shared.clone(), template, author);
        let ((went_quiet, quiet), (concluded, conclusion)) =
            (oneshot::channel(), oneshot::channel());
        let feed = Feed {
            shared,
            key: recorder.key.clone(),
            quiet: Some(quiet),
            concluded: Some(concluded),
        };
        feed.append(&beginning)?;
        let stopping = self.account.engine.tasks.stopping.clone();
        self.account.engine.tasks.spawn(async move {
            recorder.run().await;
            went_quiet.send(()).ok();
            match stopping.run_until_cancelled(conclusion).await {
                Some(Ok(())) => {}
                Some(Err(_dropped)) => recorder.abandon().await,
                None => return,
            }
            if let Err(error) = recorder.tidy().await {
                tracing::warn!("a stream's frames are left to expire: {error}");
            }
        });
        Ok(feed)
    }
}

impl Feed {
    pub(crate) fn apply(&self, chunk: Chunk) -> Result<(), Refusal> {
        match chunk {
            Chunk::Text(more) => return self.append(&more),
            Chunk::Replace(text) => return self.replace(&text),
            Chunk::Progress(line) => self.progress(&line),
        }
        Ok(())
    }

    fn append(&self, more: &str) -> Result<(), Refusal> {
        let mut buffer = self.shared.buffer.lock();
        Refusal::check_size(
            "the message, in bytes,",
            buffer.text.len() + more.len(),
            MAX_TEXT_BYTES,
        )?;
        buffer.text.push_str(more);
        if !more.is_empty() {
            buffer.progress.clear();
            self.shared.changed.notify_one();
        }
        Ok(())
    }

    fn replace(&self, text: &str) -> Result<(), Refusal> {
        Refusal::check_size("the message, in bytes,", text.len(), MAX_TEXT_BYTES)?;
        let buffer = &mut *self.shared.buffer.lock();
        let same = common_start(&buffer.text, text);
        buffer.unchanged = buffer.unchanged.min(same);
        buffer.text.replace_range(same.., &text[same..]);
        buffer.progress.clear();
        self.shared.changed.notify_one();
        Ok(())
    }

    fn progress(&self, line: &str) {
        self.shared.buffer.lock().progress =
            line[..line.floor_char_boundary(MAX_PROGRESS_BYTES)].into();
        self.shared.changed.notify_one();
    }

    pub(crate) fn is_previewing(&self) -> bool {
        self.shared.previewing.is_cancelled()
    }

    /// The key of its record, if it has one.
    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    /// Stores no more frames, and gives the whole text.
    pub(crate) async fn stop(&mut self) -> String {
        self.shared.stop.cancel();
        if let Some(quiet) = self.quiet.take() {
            quiet.await.ok();
        }
        self.shared.buffer.lock().text.clone()
    }

    /// Says that an ending has been stored.
    pub(crate) fn concluded(mut self) {
        if let Some(concluded) = self.concluded.take() {
            concluded.send(()).ok();
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.shared.stop.cancel();
    }
}
