//! The handle's methods for operators.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::Chatpost;
use crate::Error;
use crate::data::{AccountId, Capabilities, EventId, EventState, Failure, MessageId, MessageState};
use crate::inbox::{DropReason, EventEntry, EventVerb, ReceiveHealth, operate_on_event};
use crate::outbox::{MessageEntry, Resolution, Verb, operate};
use crate::store::{Book, Depth, Filter, Record, StoreError, StoreErrorKind};

/// How one account is doing, as this process sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AccountHealth {
    /// The account.
    pub account: AccountId,
    /// Its channel.
    pub channel: &'static str,
    /// What the channel can do.
    pub capabilities: Capabilities,
    /// Whether this process is the one that sends for it.
    pub owner: bool,
    /// Why sending is paused, if it is.
    pub paused: Option<Failure>,
    /// Whether it hears from its platform.
    pub receiving: ReceiveHealth,
    /// How many events this process has dropped, by reason.
    pub dropped: BTreeMap<DropReason, u64>,
}

impl AccountHealth {
    /// False while it is paused or [deaf](ReceiveHealth::is_deaf).
    pub fn is_healthy(&self) -> bool {
        self.paused.is_none() && !self.receiving.is_deaf()
    }
}

impl Chatpost {
    /// How each account is doing.
    pub fn health(&self) -> Vec<AccountHealth> {
        let health = |inbox: std::sync::Arc<crate::inbox::Inbox>| AccountHealth {
            account: inbox.account.id.clone(),
            channel: inbox.account.profile.channel,
            capabilities: inbox.account.profile.capabilities,
            owner: inbox.outbox.lease().is_some(),
            paused: inbox.account.restraints.pause(),
            receiving: inbox.health.borrow().clone(),
            dropped: inbox.dropped(),
        };
        self.inboxes().into_iter().map(health).collect()
    }

    /// How many messages are unfinished or need an operator, by account and state.
    pub async fn message_depths(&self) -> Result<Vec<Depth<MessageState>>, Error> {
        self.depths(Book::Outbox).await
    }

    /// How many events are unfinished or need an operator, by account and state.
    pub async fn event_depths(&self) -> Result<Vec<Depth<EventState>>, Error> {
        self.depths(Book::Inbox).await
    }

    /// Up to `limit` retained messages, oldest first: those in `state` and after `after`, if given.
    pub async fn messages(
        &self,
        state: Option<MessageState>,
        after: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<MessageEntry>, Error> {
        let filter = filter(state.map(Into::into), after.map(|id| id.0), limit);
        let records = self.0.engine.store()?.list(Book::Outbox, filter).await?;
        Ok(records.into_iter().map(MessageEntry::of).collect())
    }

    /// Up to `limit` retained events, oldest first: those in `state` and after `after`, if given.
    pub async fn events(
        &self,
        state: Option<EventState>,
        after: Option<EventId>,
        limit: usize,
    ) -> Result<Vec<EventEntry>, Error> {
        let filter = filter(state.map(Into::into), after.map(|id| id.0), limit);
        let records = self.0.engine.store()?.list(Book::Inbox, filter).await?;
        Ok(records.into_iter().map(EventEntry::of).collect())
    }

    /// One retained message.
    pub async fn message(&self, id: MessageId) -> Result<MessageEntry, Error> {
        let record = self.retained(Book::Outbox, id.0).await?;
        record.map(MessageEntry::of).ok_or(Error::NoSuchMessage(id))
    }

    /// One retained event.
    pub async fn event(&self, id: EventId) -> Result<EventEntry, Error> {
        let record = self.retained(Book::Inbox, id.0).await?;
        record.map(EventEntry::of).ok_or(Error::NoSuchEvent(id))
    }

    /// Gives a dead letter, or an event that the allow-list dropped, a fresh set of attempts. It
    /// passes the gates again, and goes before whatever is waiting in its conversation.
    pub async fn retry_event(&self, id: EventId) -> Result<(), Error> {
        let lane = operate_on_event(&self.0.engine, id, EventVerb::Retry).await?;
        if let Ok(inbox) = self.inbox(&lane.account) {
            inbox.lanes.hint(&lane.name);
        }
        Ok(())
    }

    /// Erases a finished event's content. A redelivery of it is still known for a duplicate.
    pub async fn purge_event(&self, id: EventId) -> Result<(), Error> {
        operate_on_event(&self.0.engine, id, EventVerb::Purge).await.map(drop)
    }

    /// Withdraws whatever a queued or sending message has not sent yet.
    pub async fn cancel(&self, id: MessageId) -> Result<(), Error> {
        self.operate(id, Verb::Cancel).await
    }

    /// Sends the missing parts of a failed, expired or cancelled message, with a fresh expiry. They
    /// arrive after whatever the conversation has had since.
    pub async fn retry(&self, id: MessageId) -> Result<(), Error> {
        self.operate(id, Verb::Retry).await
    }

    /// Settles a message's unknown parts, after a look at the chat.
    pub async fn resolve(&self, id: MessageId, resolution: Resolution) -> Result<(), Error> {
        self.operate(id, Verb::Resolve(resolution)).await
    }

    /// Erases a finished message's content. Its key still stands.
    pub async fn purge(&self, id: MessageId) -> Result<(), Error> {
        self.operate(id, Verb::Purge).await
    }

    /// Lifts the pause that a refused credential put on an account's sending.
    pub async fn resume(&self, account: impl Into<AccountId>) -> Result<(), Error> {
        let inbox = self.inbox(&account.into())?;
        Ok(inbox.account.restraints.resume(self.0.engine.store().ok()).await?)
    }

    async fn depths<State: FromStr>(&self, book: Book) -> Result<Vec<Depth<State>>, Error> {
        let typed = |Depth { account, state, count, oldest }: Depth| match state.parse() {
            Ok(state) => Ok(Depth { account, state, count, oldest }),
            Err(_) => {
                let detail = format!("{state:?} is not a record's state");
                Err(StoreError::new(StoreErrorKind::Corrupt, detail).into())
            }
        };
        self.0.engine.store()?.depths(book).await?.into_iter().map(typed).collect()
    }

    async fn retained(&self, book: Book, id: i64) -> Result<Option<Record>, Error> {
        Ok(self.0.engine.store()?.get(book, id).await?.filter(|record| record.body.is_some()))
    }

    async fn operate(&self, id: MessageId, verb: Verb) -> Result<(), Error> {
        let lane = operate(&self.0.engine, &self.0.outcomes, id, verb).await?;
        if let Ok(inbox) = self.inbox(&lane.account) {
            inbox.outbox.lanes.hint(&lane.name);
        }
        Ok(())
    }
}

fn filter(state: Option<&'static str>, after: Option<i64>, limit: usize) -> Filter {
    Filter { state: state.map(Into::into), after: after.unwrap_or(0), limit }
}
