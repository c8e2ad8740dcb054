//! The application's handler, for as long as `serve` runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Allow, Answer, Inbox, ReceiveHealth, Turn, TurnError};
use crate::Error;
use crate::adapter::AckPolicy;
use crate::runtime::LaneGuard;
use crate::store::{Presence, ProcessId};

const ACK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

type Handler = dyn Fn(Turn) -> BoxFuture<'static, Result<Answer, TurnError>> + Send + Sync;

pub(crate) struct Server {
    pub(super) handler: Box<Handler>,
    pub(super) allow: Allow,
    pub(super) stopping: CancellationToken,
    /// Every turn holds this for reading, except one that has to run alone.
    pub(super) company: Arc<RwLock<()>>,
    pub(super) started: Instant,
    presence: Presence,
}

impl Server {
    pub(crate) fn new(
        handler: Box<Handler>,
        allow: Allow,
        presence: Presence,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        let (company, started) = (Arc::default(), Instant::now());
        Arc::new(Self { handler, allow, stopping, company, started, presence })
    }

    /// Checks that there is something to serve, and that the allow-list means one thing.
    pub(crate) fn check(&self, inboxes: &[Arc<Inbox>]) -> Result<(), Error> {
        let (mut silent, mut channels) = (Vec::new(), BTreeSet::new());
        for inbox in inboxes {
            let account = &inbox.account;
            match &*inbox.health.borrow() {
                ReceiveHealth::Off(reason) => silent.push(format!("{}: {reason}", account.id)),
                _ if self.allow.relies_on_bare_ids(&account.id) => {
                    channels.insert(account.profile.channel);
                }
                _ => {}
            }
        }
        if silent.len() == inboxes.len() {
            return Err(Error::Config(format!("no account can receive ({})", silent.join("; "))));
        }
        if channels.len() > 1 {
            let channels = Vec::from_iter(channels).join(" and ");
            let advice = "say which account each allowed sender belongs to";
            return Err(Error::Config(format!("one id can be two people on {channels}: {advice}")));
        }
        Ok(())
    }

    pub(super) fn process(&self) -> ProcessId {
        self.presence.process
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub(super) fn try_join(&self) -> Option<OwnedRwLockReadGuard<()>> {
        self.company.clone().try_read_owned().ok()
    }
}

impl Inbox {
    /// Receives and runs turns until the server stops. Does nothing if it is doing so already.
    pub(crate) fn serve(self: &Arc<Self>, server: &Arc<Server>) {
        let before = self.server.write().replace(server.clone());
        if before.is_some_and(|before| Arc::ptr_eq(&before, server)) {
            return;
        }
        let account = &self.account;
        match &*self.health.borrow() {
            ReceiveHealth::Off(reason) => {
                tracing::warn!(account = %account.id, "not receiving: {reason}");
            }
            _ if server.allow.is_empty_for(&account.id) => {
                tracing::warn!(account = %account.id, "no sender is allowed yet");
            }
            _ => {}
        }
        let (inbox, server) = (self.clone(), server.clone());
        account.engine.tasks.spawn(async move {
            let _leave = Leave(&inbox, &server);
            tokio::join!(
                inbox.listen(&server),
                server.stopping.run_until_cancelled(inbox.run_turns(&server))
            );
        });
    }

    async fn run_turns(self: &Arc<Self>, server: &Arc<Server>) {
        let engine = &self.account.engine;
        let start = |lane: LaneGuard| {
            let span =
                tracing::info_span!("receive", account = %self.account.id, lane = ?lane.lane.name);
            engine.tasks.spawn(self.clone().work(server.clone(), lane).instrument(span))
        };
        let acks = async {
            if self.account.ack_policy == AckPolicy::AfterReceiveRecord {
                return;
            }
            loop {
                tokio::time::sleep(ACK_CHECK_INTERVAL).await;
                self.ack_finished_elsewhere().await;
            }
        };
        tokio::join!(self.lanes.schedule(engine, start), acks);
    }
}

/// Lets go of the server when serving ends, so that its presence ends with its last turn.
struct Leave<'a>(&'a Inbox, &'a Arc<Server>);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        self.0.server.write().take_if(|current| Arc::ptr_eq(current, self.1));
    }
}
