//! Which relays the bot may talk to, and the connections that sending keeps to them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::ChannelState;
use chatpost::http::Endpoint;
use chatpost::websocket::WebSocket;
use chatpost::{Error, Failure, FailureKind};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use nostr::event::Event;
use nostr::key::Keys;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use url::Url;

use crate::connection::{Connection, address, blame};
use crate::errors::unclear;

/// How long the other relays are waited for once one has given what was wanted.
pub(crate) const GRACE: Duration = Duration::from_secs(1);
/// Relays cap the connections from one address.
const CONNECTIONS_PER_RELAY: usize = 4;
const WAIT_FOR_A_CONNECTION: Duration = Duration::from_secs(10);
/// An idle connection answers no pings, so a relay will not keep it for long.
const IDLE_LIFE: Duration = Duration::from_secs(20);

pub(crate) struct Relays {
    pub(crate) keys: Keys,
    /// Those that the bot receives on.
    pub(crate) own: Vec<Url>,
    /// All that the settings name. Only these may be at private addresses.
    pub(crate) known: Vec<Url>,
    /// Whether they are all on this machine. The bot then never leaves it.
    pub(crate) is_local: bool,
    pools: Mutex<HashMap<Url, Arc<Pool>>>,
}

struct Pool {
    turns: Semaphore,
    idle: Mutex<Vec<(Instant, Connection)>>,
}

impl Relays {
    pub(crate) fn new(keys: Keys, own: Vec<Url>, known: Vec<Url>) -> Self {
        let is_local =
            known.iter().all(|url| endpoint("relays", url).is_ok_and(|it| it.is_loopback()));
        Self { keys, own, known, is_local, pools: Mutex::default() }
    }

    /// Opens a connection for the caller alone.
    pub(crate) async fn connect(
        &self,
        url: &Url,
        clock: &ChannelState,
    ) -> Result<Connection, Failure> {
        let socket = match endpoint("relays", url).ok().filter(|_| self.known.contains(url)) {
            Some(itself) => WebSocket::connect(url.as_str(), &itself).await?,
            None if self.is_local => {
                let detail = "a bot whose relays are all on this machine uses no other";
                return Err(Failure::not_posted(FailureKind::Permission, detail));
            }
            None => WebSocket::connect_public(url.as_str()).await?,
        };
        Ok(Connection::new(url.clone(), socket, self.keys.clone(), clock.clone()))
    }

    /// Offers `event` to each relay once.
    pub(crate) async fn publish(
        self: &Arc<Self>,
        urls: &[Url],
        event: Event,
        clock: &ChannelState,
    ) -> Vec<Result<(), Failure>> {
        self.ask_each(
            urls,
            clock,
            |()| true,
            move |relay| {
                let event = event.clone();
                Box::pin(async move { relay.publish(&event).await })
            },
        )
        .await
    }

    /// Makes a request of all these relays at once, and gives their answers. Those that are slow
    /// after one answer has been `enough` are left out, and their requests finish by themselves.
    pub(crate) async fn ask_each<T, F>(
        self: &Arc<Self>,
        urls: &[Url],
        clock: &ChannelState,
        enough: impl Fn(&T) -> bool,
        request: F,
    ) -> Vec<Result<T, Failure>>
    where
        T: Send + 'static,
        F: Fn(&mut Connection) -> BoxFuture<'_, Result<T, Failure>> + Clone + Send + 'static,
    {
        let ask = |url: &Url| {
            let (relays, url, clock, request) =
                (self.clone(), url.clone(), clock.clone(), request.clone());
            tokio::spawn(async move {
                relays.ask(&url, &clock, request).await.map_err(|failure| blame(&url, failure))
            })
        };
        let mut pending = (urls.iter().map(ask).collect::<FuturesUnordered<_>>())
            .map(|ended| ended.unwrap_or_else(|error| Err(unclear(error.to_string()))));
        let mut answers = Vec::new();
        while let Some(answer) = pending.next().await {
            let is_enough = answer.as_ref().is_ok_and(&enough);
            answers.push(answer);
            if is_enough {
                break;
            }
        }
        answers.extend(pending.take_until(tokio::time::sleep(GRACE)).collect::<Vec<_>>().await);
        answers
    }

    async fn ask<T>(
        &self,
        url: &Url,
        clock: &ChannelState,
        request: impl FnOnce(&mut Connection) -> BoxFuture<'_, Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let pool = self.pool(url);
        let busy = |_| Failure::not_posted(FailureKind::Transient, "every connection is busy");
        let _turn = timeout(WAIT_FOR_A_CONNECTION, pool.turns.acquire()).await.map_err(busy)?;
        let mut connection = match pool.take() {
            Some(connection) => connection,
            None => self.connect(url, clock).await?,
        };
        // After a failure it is dropped, so that a late answer is not taken for the next request's.
        let answer = request(&mut connection).await?;
        pool.idle.lock().push((Instant::now(), connection));
        Ok(answer)
    }

    fn pool(&self, url: &Url) -> Arc<Pool> {
        let mut pools = self.pools.lock();
        pools.retain(|_, pool| {
            let mut idle = pool.idle.lock();
            idle.retain(|(since, _)| since.elapsed() < IDLE_LIFE);
            !idle.is_empty() || Arc::strong_count(pool) > 1
        });
        let new = || Pool { turns: Semaphore::new(CONNECTIONS_PER_RELAY), idle: Mutex::default() };
        pools.entry(url.clone()).or_insert_with(|| Arc::new(new())).clone()
    }
}

impl Pool {
    fn take(&self) -> Option<Connection> {
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        idle.find_map(|(_, mut connection)| connection.is_open().then_some(connection))
    }
}

/// A relay's address in HTTP's spelling. An error blames the setting `name`.
pub(crate) fn endpoint(name: &'static str, relay: &Url) -> Result<Endpoint, Error> {
    Endpoint::parse(name, &relay.as_str().replacen("ws", "http", 1))
}

impl fmt::Debug for Relays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.known.iter().map(address)).finish()
    }
}
