//! Keeps an account's source connected, and judges it by its own progress alone.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Inbox, Server};
use crate::adapter::{Allowed, Batch, Receiving, Source, SourceContext};
use crate::data::{Failure, FailureKind, RetryAfter};
use crate::runtime::{Backoff, wait_for_role};
use crate::store::{Lease, Role, StoreError, StoreErrorKind, Write};

/// A connection that dies sooner than this counts as a failure, however well it began.
const STEADY_AFTER: Duration = Duration::from_secs(60);
/// Keeps a server that answers every poll at once with nothing from being asked in a tight loop.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(50);
const RENEWAL_CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Whether an account is hearing from its platform.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ReceiveHealth {
    /// It cannot receive, for the reason given.
    Off(String),
    /// This process is not serving, or another one is the receiver.
    Standby,
    /// Its source has shown no sign of life yet.
    Connecting,
    /// Its source has made progress within its deadline, or its webhook is being served.
    Live,
    /// Its source failed and is being reconnected, or can read only some of its chats.
    Failing(Failure),
    /// The platform refused its credential, so its source has stopped.
    Unauthorized(Failure),
    /// Its source has no more to give.
    Ended,
}

impl ReceiveHealth {
    /// Whether it ought to be hearing from its platform, and is not.
    pub fn is_deaf(&self) -> bool {
        matches!(self, Self::Connecting | Self::Failing(_) | Self::Unauthorized(_))
    }

    pub(crate) fn has_stopped(&self) -> bool {
        matches!(self, Self::Off(_) | Self::Ended | Self::Unauthorized(_))
    }

    /// The variant's name, in snake case.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Why it is not receiving, where that is known.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Off(reason) => Some(reason.clone()),
            Self::Failing(failure) | Self::Unauthorized(failure) => Some(failure.to_string()),
            Self::Standby | Self::Connecting | Self::Live | Self::Ended => None,
        }
    }
}

impl fmt::Display for ReceiveHealth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.reason().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}

enum Interruption {
    Ended,
    Stopping,
    Failed(Failure),
    Store(StoreError),
}

impl Inbox {
    pub(super) async fn listen(self: &Arc<Self>, server: &Server) {
        let health = match self.account.adapter.receiving() {
            Receiving::Off(reason) => ReceiveHealth::Off(reason),
            Receiving::Source => self.supervise(server).await,
            Receiving::Webhook => {
                self.health.send_replace(ReceiveHealth::Live);
                server.stopping.run_until_cancelled(self.recover_webhook()).await;
                ReceiveHealth::Standby
            }
        };
        self.health.send_replace(health);
    }

    /// A load balancer may send nothing to a worker that is failing, so it finds out for itself
    /// when the store takes writes again.
    async fn recover_webhook(&self) {
        let (engine, mut health) = (&self.account.engine, self.health.subscribe());
        while health.wait_for(ReceiveHealth::is_deaf).await.is_ok() {
            let mut failures = 0;
            while let Err(error) = engine.probe_store().await {
                engine.wait_out(&error, &mut failures).await;
            }
            self.health.send_replace(ReceiveHealth::Live);
        }
    }

    async fn supervise(self: &Arc<Self>, server: &Server) -> ReceiveHealth {
        let (account, stopping) = (&self.account, &server.stopping);
        let (mut held, mut failures) = (None, 0);
        loop {
            let role = async {
                match held.take() {
                    Some(lease) => lease,
                    None => {
                        self.health.send_replace(ReceiveHealth::Standby);
                        let lease = wait_for_role(account, Role::Receiver).await;
                        self.health.send_replace(ReceiveHealth::Connecting);
                        lease
                    }
                }
            };
            let Some(lease) = stopping.run_until_cancelled(role).await else { break };
            let (connected, mut worked) = (Instant::now(), false);
            let failure = match self.session(server, &lease, failures, &mut worked).await {
                Ok(never) => match never {},
                Err(Interruption::Ended) => return ReceiveHealth::Ended,
                Err(Interruption::Stopping) => break,
                Err(Interruption::Store(error)) if error.kind == StoreErrorKind::Fenced => continue,
                Err(Interruption::Store(error)) => {
                    Failure::new(FailureKind::Transient, error.to_string())
                }
                Err(Interruption::Failed(failure)) => failure,
            };
            if failure.kind == FailureKind::Auth {
                tracing::error!(account = %account.id, "not receiving: {failure}");
                return ReceiveHealth::Unauthorized(failure);
            }
            failures = if worked && connected.elapsed() >= STEADY_AFTER { 1 } else { failures + 1 };
            let wait = match failure.retry_after {
                Some(RetryAfter::Wait { delay, .. }) => delay.max(Backoff::SOURCE.delay(failures)),
                _ => Backoff::SOURCE.delay(failures),
            };
            tracing::warn!(account = %account.id, "reconnecting in {wait:.1?}: {failure}");
            self.health.send_replace(ReceiveHealth::Failing(failure));
            held = Some(lease);
            stopping.run_until_cancelled(tokio::time::sleep(wait)).await;
        }
        ReceiveHealth::Standby
    }

    async fn session(
        self: &Arc<Self>,
        server: &Server,
        lease: &Lease,
        failures: u32,
        worked: &mut bool,
    ) -> Result<std::convert::Infallible, Interruption> {
        let (account, engine) = (&self.account, &self.account.engine);
        let cursor_key =
            format!("cursor/{}/{}", account.profile.channel, account.profile.receiver());
        let cursor = async { engine.store()?.value(&account.id, &cursor_key, engine.now()).await };
        let mut cursor = cursor.await.map_err(Interruption::Store)?;
        let (allow, id, state) = (server.allow.clone(), account.id.clone(), account.state.clone());
        let allowed = Allowed(Some(Arc::new(move |sender| allow.admits(&id, sender))));
        let context = SourceContext { cursor: cursor.clone(), failures, state, allowed };
        let mut source =
            unless_over(server, lease, account.call(account.adapter.connect(context))).await?;

        let mut idle = false;
        loop {
            self.wait_for_renewal(server, lease).await?;
            let asked = Instant::now();
            let batch = unless_over(server, lease, self.next_batch(&mut *source)).await?;
            let Batch { events, cursor: moved, state } = batch.ok_or(Interruption::Ended)?;
            let mut writes: Vec<_> = account.state_writes(state).collect();
            let has_cursor = moved.is_some();
            if has_cursor && moved != cursor {
                cursor = moved;
                let (account, key) = (account.id.clone(), cursor_key.clone());
                writes.push(Write::Put { account, key, value: cursor.clone(), expires: None });
            }
            // With a cursor that stands still, the same events may be coming round again.
            let stuck = events.is_empty() || has_cursor;
            let was_idle = std::mem::replace(&mut idle, stuck && writes.is_empty());
            self.keep(events, writes, server, lease).await?;
            *worked = true;
            self.report(source.trouble());
            if idle && was_idle {
                tokio::time::sleep_until(asked + SHORTEST_EMPTY_POLL).await;
            }
        }
    }

    /// Sets the health of a source that is giving batches.
    fn report(&self, trouble: Option<Failure>) {
        let health = trouble.map_or(ReceiveHealth::Live, ReceiveHealth::Failing);
        if *self.health.borrow() != health {
            if let ReceiveHealth::Failing(trouble) = &health {
                tracing::warn!(account = %self.account.id, "receiving only in part: {trouble}");
            }
            self.health.send_replace(health);
        }
    }

    /// A worker that is cut off from the store must not take events from its successor.
    async fn wait_for_renewal(&self, server: &Server, lease: &Lease) -> Result<(), Interruption> {
        while !lease.is_current() {
            let pause = tokio::time::sleep(RENEWAL_CHECK_INTERVAL);
            unless_over(server, lease, pause.map(Ok)).await?;
            let failure =
                Failure::new(FailureKind::Transient, "the store has not renewed its lease");
            self.health.send_replace(ReceiveHealth::Failing(failure));
        }
        Ok(())
    }

    async fn next_batch(&self, source: &mut dyn Source) -> Result<Option<Batch>, Failure> {
        let deadline = source.liveness_deadline().unwrap_or(Duration::MAX);
        let Some(wait) = source.busy_for() else {
            return self.account.call_within(deadline, source.next()).await;
        };
        let meanwhile = self.account.call_within(deadline, source.meanwhile());
        tokio::time::timeout(wait, meanwhile).await.unwrap_or(Ok(Batch::default())).map(Some)
    }

    /// Holds on to a batch until it is stored: some platforms never deliver it again.
    async fn keep(
        self: &Arc<Self>,
        events: Vec<crate::adapter::Incoming>,
        writes: Vec<Write>,
        server: &Server,
        lease: &Lease,
    ) -> Result<(), Interruption> {
        let (mut arrivals, mut failures) = (self.decode(events), 0);
        while let Err(error) =
            self.store(&mut arrivals, writes.clone(), Some(lease.fence.clone())).await
        {
            let failure = Failure::new(FailureKind::Transient, error.to_string());
            self.health.send_replace(ReceiveHealth::Failing(failure));
            let hopeless = error.kind == StoreErrorKind::Fenced || server.is_stopping();
            if hopeless || !self.account.engine.wait_out(&error, &mut failures).await {
                self.refuse(arrivals);
                return Err(Interruption::Store(error));
            }
        }
        Ok(())
    }
}

async fn unless_over<T>(
    server: &Server,
    lease: &Lease,
    call: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Interruption> {
    tokio::select! {
        biased;
        () = lease.ended() => Err(Interruption::Store(StoreErrorKind::Fenced.into())),
        result = server.stopping.run_until_cancelled(call) => {
            result.ok_or(Interruption::Stopping)?.map_err(Interruption::Failed)
        }
    }
}
