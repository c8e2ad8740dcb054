//! The mail of all the bot's relays as one source.
//!
//! Relays have no acks and no order of arrival, and a wrap is dated up to two days before it was
//! sent. So each connection reads two days again, and marks keep it from being opened twice.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chatpost::Failure;
use chatpost::adapter::{Batch, ChannelState, Source, SourceContext, async_trait};
use futures_util::FutureExt;
use futures_util::future::{join_all, select_all};
use nostr::event::Event;
use nostr::types::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::connection::blame;
use crate::envelope::{npub, seconds};
use crate::feed::Feed;
use crate::mail::{self, MAX_AGE};
use crate::relays::Relays;
use crate::{directory, errors};

/// How far a sender's clock may be behind.
const SKEW: Duration = Duration::from_hours(1);
const LOOK_BACK: Duration = Duration::from_hours(48).saturating_add(SKEW);
const PING_INTERVAL: Duration = Duration::from_secs(25);
/// How long one relay's stored mail may keep that of the others waiting.
const READ_DEADLINE: Duration = Duration::from_mins(5);
const CATCH_UP_DEADLINE: Duration = Duration::from_mins(10);
/// How long the other relays carry on without a lost one, before the core is asked to reconnect.
const CARRY_ON_FOR: Duration = Duration::from_mins(5);

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// The first start. What was written before it is not answered.
    start: Timestamp,
    /// For each relay, a time on the bot's own clock by which all its mail had been stored.
    relays: BTreeMap<String, Timestamp>,
}

pub(crate) struct Inbox {
    relays: Arc<Relays>,
    state: ChannelState,
    cursor: Cursor,
    feeds: Vec<Feed>,
    lost: Vec<Failure>,
    first_loss: Option<Instant>,
    /// `None` until the stored mail has been read.
    next_ping: Option<Instant>,
    announce: bool,
    announcing: JoinSet<()>,
}

impl Inbox {
    pub(crate) async fn open(
        relays: &Arc<Relays>,
        announce: bool,
        first_try: &OnceLock<Timestamp>,
        context: SourceContext,
    ) -> Result<Self, Failure> {
        let now = seconds(context.state.now());
        if context.failures == 0 {
            tracing::info!("the bot's Nostr address is {}", npub(relays.keys.public_key()));
        }
        // Mail that comes while the first connection is being tried for is not history.
        let start = *first_try.get_or_init(|| now);
        let cursor = context.cursor.and_then(|cursor| serde_json::from_str(&cursor).ok());
        let opened = join_all(relays.own.iter().map(|url| relays.connect(url, &context.state)));
        let opened = opened.await;
        let mut inbox = Self {
            relays: relays.clone(),
            state: context.state,
            cursor: cursor.unwrap_or(Cursor { start, relays: BTreeMap::new() }),
            feeds: Vec::new(),
            lost: Vec::new(),
            first_loss: None,
            next_ping: None,
            announce,
            announcing: JoinSet::new(),
        };
        for (url, opened) in relays.own.iter().zip(opened) {
            match opened {
                Ok(relay) => inbox.feeds.push(Feed::new(relay, now)),
                Err(failure) => inbox.lose(url, failure),
            }
        }
        inbox.may_carry_on().map(|()| inbox)
    }

    /// The stored mail of every relay is one batch, because only all of it can be put in order.
    async fn catch_up(&mut self) -> Result<Batch, Failure> {
        let (me, oldest) = (self.relays.keys.public_key(), self.now() - MAX_AGE);
        let Cursor { start, relays: positions } = &self.cursor;
        let read = join_all(self.feeds.iter_mut().map(|feed| {
            let position = positions.get(feed.relay.url.as_str()).unwrap_or(start);
            let read = feed.catch_up(me, oldest.max(*position - LOOK_BACK));
            let endless = |_| Err(errors::unclear("its stored mail was not read in time"));
            timeout(READ_DEADLINE, read).map(move |read| read.unwrap_or_else(endless))
        }));
        let read = read.await;
        let stored = self.keep_sound(read).concat();
        // The time that the others get runs from here, however long the reading took.
        self.first_loss = self.first_loss.map(|_| Instant::now());
        self.may_carry_on()?;
        self.next_ping = Some(Instant::now() + PING_INTERVAL);
        if self.announce {
            let (relays, clock) = (self.relays.clone(), self.state.clone());
            self.announcing.spawn(async move {
                if let Err(failure) = directory::announce(&relays, &clock).await {
                    tracing::warn!("the bot's relay list is not published: {failure}");
                }
            });
        }
        self.batch(stored).await
    }

    async fn listen(&mut self, next_ping: Instant) -> Result<Batch, Failure> {
        self.may_carry_on()?;
        let any = select_all(self.feeds.iter_mut().map(|feed| feed.listen().boxed()));
        match timeout_at(next_ping, any.map(|(heard, index, _)| (heard, index))).await {
            // A relay that never pauses must not keep the others from being heard.
            Ok((Ok(()), index)) => self.feeds.rotate_left(index + 1),
            Ok((Err(failure), index)) => {
                let feed = self.feeds.remove(index);
                self.lose(&feed.relay.url, failure);
            }
            Err(_) => {
                let now = self.now();
                let checked = join_all(self.feeds.iter_mut().map(|feed| feed.check(now))).await;
                self.keep_sound(checked);
                self.next_ping = Some(Instant::now() + PING_INTERVAL);
            }
        }
        self.may_carry_on()?;
        // The cursor moves only with mail, so that an idle bot writes nothing.
        match self.feeds.iter().all(|feed| feed.relay.arrived.is_empty()) {
            true => Ok(Batch::default()),
            false => self.batch(Vec::new()).await,
        }
    }

    /// What has arrived and what was `stored`, with the position after it.
    async fn batch(&mut self, stored: Vec<Event>) -> Result<Batch, Failure> {
        let start = self.cursor.start;
        let mut mail = Vec::new();
        for feed in &mut self.feeds {
            // This has only now been sent, even if its author's clock says otherwise.
            mail.extend(feed.relay.arrived.drain(..).map(|event| (event, start - SKEW)));
            self.cursor.relays.insert(feed.relay.url.to_string(), feed.complete_until);
        }
        mail.extend(stored.into_iter().map(|event| (event, start)));
        let batch = mail::open(&self.relays.keys, &self.state, mail).await?;
        Ok(Batch { cursor: Some(json!(self.cursor).to_string()), ..batch })
    }

    /// Takes one result for each feed, and drops the feeds that have failed.
    fn keep_sound<T>(&mut self, results: Vec<Result<T, Failure>>) -> Vec<T> {
        let mut values = Vec::new();
        for (feed, result) in std::mem::take(&mut self.feeds).into_iter().zip(results) {
            match result {
                Ok(value) => {
                    values.push(value);
                    self.feeds.push(feed);
                }
                Err(failure) => self.lose(&feed.relay.url, failure),
            }
        }
        values
    }

    fn lose(&mut self, url: &Url, failure: Failure) {
        let failure = blame(url, failure);
        if self.relays.own.len() > 1 {
            tracing::warn!("not receiving from {}", failure.detail);
        }
        self.lost.push(failure);
        self.first_loss.get_or_insert_with(Instant::now);
    }

    fn may_carry_on(&self) -> Result<(), Failure> {
        let is_overdue = self.first_loss.is_some_and(|since| since.elapsed() >= CARRY_ON_FOR);
        match self.feeds.is_empty() || is_overdue {
            true => Err(errors::together(self.lost.clone())),
            false => Ok(()),
        }
    }

    fn now(&self) -> Timestamp {
        seconds(self.state.now())
    }
}

#[async_trait]
impl Source for Inbox {
    async fn next(&mut self) -> Result<Option<Batch>, Failure> {
        match self.next_ping {
            Some(next_ping) => self.listen(next_ping).await.map(Some),
            None => self.catch_up().await.map(Some),
        }
    }

    fn liveness_deadline(&self) -> Option<Duration> {
        Some(if self.next_ping.is_some() { 3 * PING_INTERVAL } else { CATCH_UP_DEADLINE })
    }
}
