//! The handle's sending methods.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};

use super::{Chatpost, SendContext};
use crate::Error;
use crate::data::{
    AccountId, BoxError, Chunk, IntoChunk, Message, MessageId, Relation, SendOutcome, Target,
};
use crate::outbox::{Delivery, Outbox, OutcomeStream};
use crate::runtime::{Backoff, PAST_SCHEDULED, is_scheduled};
use crate::store::Book;

impl Chatpost {
    /// Stores a message, and waits for its outcome up to a deadline.
    ///
    /// An error means that the message was not accepted, unless it is a store's that
    /// [may have committed](crate::store::StoreError::may_have_committed). Dropping the future never
    /// cancels a message that has been stored.
    pub async fn send(&self, message: Message) -> Result<SendOutcome, Error> {
        self.context(message).commit().await
    }

    /// Returns as soon as the message is synced to disk. It is delivered in the background, after
    /// the messages that were accepted for its conversation before it.
    pub async fn enqueue(&self, message: Message) -> Result<Delivery, Error> {
        self.context(message).into_delivery().await
    }

    /// Enqueues many messages, in order and with one commit for each account. Each has its own
    /// result: one that is refused does not stop the others.
    pub async fn enqueue_all(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Vec<Result<Delivery, Error>> {
        let (mut results, mut batches) = (Vec::new(), BTreeMap::new());
        for (place, message) in Vec::from_iter(messages).into_iter().enumerate() {
            let composed = async {
                let outbox = self.outbox(&message.to.account)?;
                Ok((outbox.compose(message).await?, outbox))
            };
            match composed.await {
                Ok((composed, outbox)) => {
                    let batch = batches.entry(outbox.account.id.clone());
                    let (_, places, batch) = batch.or_insert((outbox, Vec::new(), Vec::new()));
                    places.push(place);
                    batch.push(composed);
                }
                Err(error) => results.push((place, Err(error))),
            }
        }
        for (outbox, places, batch) in batches.into_values() {
            results.extend(places.into_iter().zip(outbox.admit_all(batch).await));
        }
        results.sort_by_key(|&(place, _)| place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Checks and renders a message, for you to store inside your own PostgreSQL transaction. It
    /// then exists exactly when the rest of that transaction does.
    ///
    /// The transaction must be on the database that this `Chatpost` uses. A key that another
    /// message has makes its commit fail.
    #[cfg(feature = "postgres")]
    pub async fn stage(&self, message: Message) -> Result<crate::store::Staged, Error> {
        let outbox = self.outbox(&message.to.account)?;
        outbox.stage(outbox.compose(message).await?)
    }

    /// Sends a text as it comes, with a preview where the channel has edits, and waits for the
    /// final's outcome. The text is Markdown, unless `message` has a first text to carry on from.
    ///
    /// If the stream yields an error, so does this. Its preview then stays, marked as interrupted.
    pub async fn stream(
        &self,
        message: Message,
        chunks: impl Stream<Item: IntoChunk>,
    ) -> Result<SendOutcome, Error> {
        Ok(self.enqueue_stream(message, chunks).await?.outcome().await)
    }

    /// Like [`stream`](Self::stream), but returns as soon as the final is stored.
    pub async fn enqueue_stream(
        &self,
        message: Message,
        chunks: impl Stream<Item: IntoChunk>,
    ) -> Result<Delivery, Error> {
        let (mut context, mut chunks) = (self.context(message), std::pin::pin!(chunks));
        // A bad target is refused before the first chunk is waited for.
        let mut next = Some(Ok(Chunk::Text(String::new())));
        while let Some(chunk) = next {
            let update = async {
                context
                    .preview_update(chunk.map_err(|it: BoxError| Error::Stream(it.to_string()))?)
                    .await
            };
            if let Err(error) = update.await {
                context.interrupt().await;
                return Err(error);
            }
            next = chunks.next().await.map(IntoChunk::into_chunk);
        }
        context.into_delivery().await
    }

    /// Enqueues `message` for each of `targets`, in place of its own, and gives one result for each.
    /// They yield to the accounts' other traffic. Files are stored once for each account, and a key
    /// is extended by the target, so the whole broadcast is safe to repeat.
    pub async fn broadcast(
        &self,
        message: Message,
        targets: impl IntoIterator<Item = Target>,
    ) -> Vec<Result<Delivery, Error>> {
        let (targets, mut by_account) = (Vec::from_iter(targets), BTreeMap::new());
        for account in targets.iter().map(|target| &target.account) {
            if !by_account.contains_key(account) {
                let mut stored = message.clone().relation(Relation::Broadcast);
                // If this fails, so will each of the account's messages, for the same reason.
                if let Ok(outbox) = self.outbox(account) {
                    outbox.store_files(&mut stored).await.ok();
                }
                by_account.insert(account, stored);
            }
        }
        let copy = |to: &Target| {
            let key =
                message.key.as_ref().map(|key| format!("{key}/{}:{}", to.account, to.conversation));
            Message { to: to.clone(), key, ..by_account[&to.account].clone() }
        };
        self.enqueue_all(Vec::from_iter(targets.iter().map(copy))).await
    }

    /// Takes a message through its steps one by one.
    pub fn context(&self, message: Message) -> SendContext {
        SendContext::new(self.outbox(&message.to.account), message)
    }

    /// The handle on a stored message, also one from before a restart.
    pub async fn delivery(&self, id: MessageId) -> Result<Delivery, Error> {
        let record = self.0.engine.store()?.get(Book::Outbox, id.0).await?;
        let record = record.filter(|it| it.body.is_some()).ok_or(Error::NoSuchMessage(id))?;
        self.inbox(&record.lane.account)?.outbox.delivery_of(&record)
    }

    /// Subscribes to the outcomes of the messages that this process finishes from now on. To see
    /// every recovered one, use [`Builder::outcomes`](crate::Builder::outcomes).
    pub fn outcomes(&self) -> OutcomeStream {
        self.0.outcomes.subscribe()
    }

    /// Waits until no account has a message queued or sending, apart from those that are paused.
    /// Messages that are scheduled for later are not waited for.
    pub async fn drain(&self) -> Result<(), Error> {
        let mut checks = 0_u32;
        while self.is_busy().await? {
            checks = checks.saturating_add(1);
            if !self.0.engine.tasks.sleep(Backoff::LOOK.delay(checks)).await {
                return Err(Error::Stopped);
            }
        }
        Ok(())
    }

    async fn is_busy(&self) -> Result<bool, Error> {
        let engine = &self.0.engine;
        for inbox in self.inboxes() {
            if inbox.outbox.is_sending_directly() {
                return Ok(true);
            }
            let (account, Some(store)) = (&inbox.account, &engine.store) else { continue };
            let first_after = async |name| {
                store.lanes(Book::Outbox, &account.id, name, 1).await.map(|mut it| it.pop())
            };
            let has_work = match first_after("").await? {
                Some(head) if is_scheduled(&head.name) && head.due > engine.now() => {
                    first_after(PAST_SCHEDULED).await?.is_some()
                }
                head => head.is_some(),
            };
            if has_work && account.restraints.pause().is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn outbox(&self, account: &AccountId) -> Result<Arc<Outbox>, Error> {
        if self.0.engine.tasks.is_stopping() {
            return Err(Error::Stopped);
        }
        Ok(self.inbox(account)?.outbox.clone())
    }
}
