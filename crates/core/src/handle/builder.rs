//! Describing a `Chatpost` before it starts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::watch;

use super::{Chatpost, Shared, upkeep};
use crate::Error;
use crate::adapter::MessageAdapter;
use crate::data::{
    AccountId, BoxError, Clock, DurabilityPolicy, MessageReceipt, PartReceipt, Target,
    check_web_url,
};
use crate::outbox::{OutcomeStream, Outcomes};
use crate::runtime::{AccountOptions, Delivers, Engine, Hooks, Outgoing, Settings, Verdict};
use crate::store::Store;

/// Made by [`Chatpost::builder`].
#[must_use = "nothing runs until `start` is awaited"]
pub struct Builder {
    store: Option<StoreChoice>,
    accounts: Vec<(AccountId, Box<dyn MessageAdapter>, AccountOptions)>,
    settings: Settings,
    hooks: Hooks,
    clock: Clock,
    outcomes: Arc<Outcomes>,
}

enum StoreChoice {
    #[cfg(feature = "sqlite")]
    Sqlite(std::path::PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(crate::Secret),
    Given(Arc<dyn Store>),
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.settings.$name = $name;
            self
        }
    )*};
}

impl Builder {
    pub(super) fn new() -> Self {
        Self {
            store: None,
            accounts: Vec::new(),
            settings: Settings::default(),
            hooks: Hooks::default(),
            clock: Clock::default(),
            outcomes: Arc::default(),
        }
    }

    /// Keeps everything in an SQLite file, which is created if need be.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(self, path: impl Into<std::path::PathBuf>) -> Self {
        Self { store: Some(StoreChoice::Sqlite(path.into())), ..self }
    }

    /// Keeps everything in the PostgreSQL database at `url`, which workers on any number of machines
    /// may share. See [`PostgresStore::open`](crate::store::PostgresStore::open).
    #[cfg(feature = "postgres")]
    pub fn postgres(self, url: impl Into<crate::Secret>) -> Self {
        Self { store: Some(StoreChoice::Postgres(url.into())), ..self }
    }

    /// Keeps everything in `store`.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(StoreChoice::Given(store)), ..self }
    }

    /// Adds an account. Its name is how targets and the store know it, so keep it the same.
    pub fn account(
        self,
        name: impl Into<AccountId>,
        adapter: impl Into<Box<dyn MessageAdapter>>,
    ) -> Self {
        self.account_with(name, adapter, AccountOptions::default())
    }

    /// Adds an account with options.
    pub fn account_with(
        mut self,
        name: impl Into<AccountId>,
        adapter: impl Into<Box<dyn MessageAdapter>>,
        options: AccountOptions,
    ) -> Self {
        self.accounts.push((name.into(), adapter.into(), options));
        self
    }

    settings! {
        /// The policy for messages that name none. Default: `Required`.
        durability: DurabilityPolicy;
        /// Which stored messages this process delivers. Default: all of them.
        delivers: Delivers;
        /// How long `send` waits before it answers `Queued`. Default: 30 seconds.
        send_deadline: Duration;
        /// How long a message is tried before it is listed as expired. Default: 24 hours.
        expiry: Duration;
        /// How long finished messages and events are kept. Default: 7 days. Their keys and dedupe
        /// marks are kept for that long or for 14 days, whichever is longer.
        retention: Duration;
        /// How long a handler may run. Default: 15 minutes.
        turn_timeout: Duration;
        /// How often an event's handler is run before it is dead-lettered. Default: 5 times.
        turn_attempts: u32;
        /// How many of an account's conversations may have a turn running. Default: 256.
        concurrent_turns: usize;
        /// The largest attachment that a turn may download, in bytes. Default: 25 MiB.
        download_limit: usize;
        /// How long a shutdown waits for running turns. Default: 5 seconds.
        shutdown_grace: Duration;
    }

    /// What a sender is told when their message is dead-lettered. An empty text sends nothing.
    pub fn failure_notice(mut self, text: impl Into<String>) -> Self {
        self.settings.failure_notice = text.into();
        self
    }

    /// Where the platforms reach this application's webhook router. Channels that take files only by
    /// URL need it, and then get each file from an unguessable path under it.
    pub fn public_url(mut self, url: &str) -> Self {
        self.settings.public_url = Some(url.trim_end_matches('/').into());
        self
    }

    /// Reads the time from `clock`, for tests.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Adds a hook that may rewrite or cancel each message before it is stored. What is stored is
    /// its result, so it does not run again for a recovered message. It also sees each update of a
    /// preview.
    pub fn before_send<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(Outgoing) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Verdict> + Send + 'static,
    {
        self.hooks.before_send.push(Box::new(move |message| hook(message).boxed()));
        self
    }

    /// Adds a hook for each posted part, before its receipt is stored. It must be quick. An error
    /// makes the outcome `PartialFailed`.
    pub fn after_send_success(
        mut self,
        hook: impl Fn(&Target, &PartReceipt) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after_send_success.push(Box::new(hook));
        self
    }

    /// Adds a hook for each fully sent message, after its receipts are stored. It runs at least
    /// once, crash or no crash, and the conversation's next message waits for it. An error makes
    /// the outcome `PartialFailed`.
    pub fn after_commit<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(Target, MessageReceipt) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.hooks.after_commit.push(Box::new(move |to, receipt| hook(to, receipt).boxed()));
        self
    }

    /// Subscribes to outcomes now, so as not to miss those of the first recovered messages.
    pub fn outcomes(&self) -> OutcomeStream {
        self.outcomes.subscribe()
    }

    /// Opens the store, and starts delivering whatever it holds for the accounts.
    pub async fn start(self) -> Result<Chatpost, Error> {
        let Self { store, accounts, settings, hooks, clock, outcomes } = self;
        if settings.turn_attempts == 0 || settings.concurrent_turns == 0 {
            return Err(Error::Config("turn_attempts and concurrent_turns cannot be 0".into()));
        }
        if let Some(url) = &settings.public_url {
            check_web_url(url).map_err(|fault| Error::setting("public_url", fault))?;
        }
        let store: Option<Arc<dyn Store>> = match store {
            #[cfg(feature = "sqlite")]
            Some(StoreChoice::Sqlite(path)) => {
                Some(Arc::new(crate::store::SqliteStore::open(path).await?))
            }
            #[cfg(feature = "postgres")]
            Some(StoreChoice::Postgres(url)) => {
                let store = crate::store::PostgresStore::open(url.expose()).await?;
                let visits = settings.delivers == Delivers::OwnLanes;
                Some(Arc::new(if visits { store.visiting() } else { store }))
            }
            Some(StoreChoice::Given(store)) => Some(store),
            None => None,
        };
        let (routes, tasks, presence, serving) = Default::default();
        let engine = Arc::new(Engine { store, clock, settings, hooks, routes, tasks, presence });
        let registry = watch::Sender::new(Default::default());
        upkeep::start(&engine, outcomes.clone(), registry.subscribe());
        let post = Chatpost(Arc::new(Shared { engine, outcomes, accounts: registry, serving }));
        for (name, adapter, options) in accounts {
            if let Err(error) = post.register(name, adapter, options).await {
                // Frees the accounts that came before it.
                post.shutdown().await;
                return Err(error);
            }
        }
        Ok(post)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
