//! The source of events: the live ones, behind whatever was missed in their channel.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{
    Batch, ChannelState, Incoming, RetryAfter, Source, SourceContext, async_trait,
};
use chatpost::{Failure, Secret};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::api::Api;
use crate::backfill::Backfill;
use crate::decode::Callback;
use crate::socket::{Delivery, Socket};
use crate::ts::Ts;
use crate::{reactions, webhook};

const LIVENESS_DEADLINE: Duration = Duration::from_secs(35);
const WEBHOOK_CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// Events overtake each other and clocks differ, so a backfill starts this much early.
const OVERLAP: Duration = Duration::from_mins(2);
/// What is read twice is dropped as a duplicate, but the store remembers only so long.
const OVERLAP_SAFE_FOR: Duration = Duration::from_hours(24);

/// How events arrive. Slack delivers in one way or the other, never both.
#[derive(Debug, Clone)]
pub(crate) enum Inbound {
    /// With the app-level token.
    Socket(Secret),
    /// With the signing secret.
    Events(Secret),
}

pub(crate) async fn connect(
    api: Arc<Api>,
    inbound: Option<&Inbound>,
    SourceContext { cursor, state, .. }: SourceContext,
) -> Result<Box<dyn Source>, Failure> {
    let bot = api.bot().await?.user_id.clone();
    let live = match inbound {
        Some(Inbound::Socket(app_token)) => Live::Socket(Socket::open(&api, app_token).await?),
        _ => {
            let mut checks = tokio::time::interval(WEBHOOK_CHECK_INTERVAL);
            checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            Live::Webhook(checks, state.clone())
        }
    };
    let now = Ts::from(state.now());
    let stored: Option<Cursor> = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok());
    // The core keeps the cursor through a change of token, which may be another bot's.
    let stored = stored.filter(|cursor| cursor.bot == bot);
    let first_start = stored.as_ref().map_or(now, |it| it.first_start);
    Ok(Box::new(Listener {
        api,
        live,
        backfill: stored.as_ref().map(|cursor| Backfill::new(cursor.resume_from(now))),
        backfill_at: Instant::now(),
        waiting: Vec::new(),
        heard: None,
        cursor: Cursor { bot, first_start, heard: now },
        stored,
    }))
}

/// It moves only with an event or a new connection, so an idle bot writes nothing.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Cursor {
    bot: String,
    /// What was said before this is not for the bot to answer.
    first_start: Ts,
    heard: Ts,
}

impl Cursor {
    fn resume_from(&self, now: Ts) -> Ts {
        let overlaps = self.heard > now - OVERLAP_SAFE_FOR;
        self.first_start.max(if overlaps { self.heard - OVERLAP } else { self.heard })
    }
}

enum Live {
    Socket(Socket),
    /// Events go straight to the store, and this only follows how far they have come.
    Webhook(Interval, ChannelState),
}

enum Heard {
    Event(Delivery),
    /// The time of the latest event that came by webhook, or just a sign of life.
    UpTo(Option<Ts>),
}

impl Live {
    /// Safe to cancel.
    async fn next(&mut self) -> Result<Heard, Failure> {
        match self {
            Self::Socket(socket) => {
                Ok(socket.next().await?.map_or(Heard::UpTo(None), Heard::Event))
            }
            Self::Webhook(checks, state) => {
                checks.tick().await;
                Ok(Heard::UpTo(state.get(webhook::LATEST).await?.as_deref().and_then(Ts::parse)))
            }
        }
    }
}

struct Listener {
    api: Arc<Api>,
    live: Live,
    backfill: Option<Backfill>,
    /// When Slack allows the backfill's next call.
    backfill_at: Instant,
    /// Live events, not yet acked, whose channel has older messages to come.
    waiting: Vec<Callback>,
    /// What has been read and not yet dealt with, so that `meanwhile` can be dropped.
    heard: Option<Heard>,
    /// Where we stand once the backfill is done.
    cursor: Cursor,
    stored: Option<Cursor>,
}

#[async_trait]
impl Source for Listener {
    async fn next(&mut self) -> Result<Option<Batch>, Failure> {
        if self.heard.is_none() {
            // Each step of a backfill takes its chance against a live event that is ready.
            self.heard = tokio::select! {
                heard = self.live.next() => Some(heard?),
                () = std::future::ready(()), if self.backfill.is_some() => None,
            };
        }
        let missed = if self.heard.is_none() { self.catch_up().await? } else { Vec::new() };
        Ok(Some(self.release(missed).await))
    }

    fn liveness_deadline(&self) -> Option<Duration> {
        Some(LIVENESS_DEADLINE)
    }

    fn busy_for(&self) -> Option<Duration> {
        self.backfill_at.checked_duration_since(Instant::now()).filter(|wait| !wait.is_zero())
    }

    async fn meanwhile(&mut self) -> Result<Batch, Failure> {
        if self.heard.is_none() {
            self.heard = Some(self.live.next().await?);
        }
        Ok(self.release(Vec::new()).await)
    }
}

impl Listener {
    async fn catch_up(&mut self) -> Result<Vec<Incoming>, Failure> {
        let Some(backfill) = &mut self.backfill else { return Ok(Vec::new()) };
        let urgent = self.waiting.first().and_then(|callback| callback.channel.as_deref());
        let missed = match backfill.step(&self.api, urgent).await {
            // Reconnecting would open a new gap, so a bot in many channels would never catch up.
            Err(Failure { retry_after: Some(RetryAfter::Wait { delay, .. }), .. }) => {
                self.backfill_at = Instant::now() + delay.min(OVERLAP_SAFE_FOR);
                Vec::new()
            }
            missed => missed?,
        };
        self.backfill.take_if(|backfill| backfill.is_done());
        Ok(missed)
    }

    /// Takes in what has been heard, and puts the live events that need not wait behind `events`.
    async fn release(&mut self, mut events: Vec<Incoming>) -> Batch {
        if let Some(Heard::Event(delivery)) = &mut self.heard {
            reactions::locate(&self.api, &mut delivery.payload).await;
        }
        let ts = match self.heard.take() {
            Some(Heard::Event(delivery)) => {
                let callback = delivery.callback(self.cursor.first_start);
                let ts = callback.ts;
                self.waiting.push(callback);
                ts
            }
            Some(Heard::UpTo(ts)) => ts,
            None => None,
        };
        self.cursor.heard = ts.into_iter().fold(self.cursor.heard, Ts::max);
        let may_go = |callback: &mut Callback| {
            let gap = self.backfill.as_ref().zip(callback.channel.as_deref());
            !gap.is_some_and(|(backfill, channel)| backfill.is_behind_in(channel))
        };
        events.extend(self.waiting.extract_if(.., may_go).map(|it| it.incoming));
        let mut batch = Batch { events, ..Batch::default() };
        if self.backfill.is_none() && self.stored.as_ref() != Some(&self.cursor) {
            self.stored = Some(self.cursor.clone());
            batch.cursor = serde_json::to_string(&self.cursor).ok();
        }
        batch
    }
}
