//! A machine to run processes on: a temporary store, and a clock that follows tokio's.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chatpost::store::{SqliteStore, StoreErrorKind};
use chatpost::{
    AccountOptions, Allow, Answer, Builder, Chatpost, Clock, Error, Message, MessageAdapter,
    Target, Turn, TurnError,
};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::test_store::{Disk, now_or_block};
use crate::{TestStore, clock};

/// The name that [`Rig::start`] gives to its account.
pub const ACCOUNT: &str = "bot";

/// An empty message to a chat of [`ACCOUNT`].
pub fn to(chat: &str) -> Message {
    Message::to(Target::new(ACCOUNT, chat))
}

/// A store that outlives the processes started on it. Use it with `start_paused = true`, and kill a
/// process with [`kill`](Self::kill).
#[derive(Debug)]
pub struct Rig {
    folder: TempDir,
    clock: Mutex<Clock>,
    disk: Arc<Mutex<Disk>>,
}

impl Default for Rig {
    fn default() -> Self {
        Self::new()
    }
}

impl Rig {
    /// A rig with an empty store.
    pub fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        let clock = Mutex::new(clock());
        Self { folder, clock, disk: Arc::default() }
    }

    /// The store's file.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("test.db")
    }

    /// The clock that the next process gets.
    pub fn clock(&self) -> Clock {
        *self.clock.lock()
    }

    /// A new process's handle on the store.
    pub fn store(&self) -> Arc<TestStore> {
        let sqlite = now_or_block(SqliteStore::open(self.path())).expect("the store opens");
        Arc::new(TestStore { sqlite, disk: self.disk.clone() })
    }

    /// A builder for a new process, with the store and the clock set.
    pub fn builder(&self) -> Builder {
        Chatpost::builder().store(self.store()).clock(self.clock())
    }

    /// Starts a process with one account, named [`ACCOUNT`].
    pub async fn start(&self, adapter: impl MessageAdapter) -> Chatpost {
        self.start_with(adapter, AccountOptions::default()).await
    }

    /// Like [`start`](Self::start), with options.
    pub async fn start_with(
        &self,
        adapter: impl MessageAdapter,
        options: AccountOptions,
    ) -> Chatpost {
        self.builder().account_with(ACCOUNT, adapter, options).start().await.expect("it starts")
    }

    /// Serves in the background.
    pub fn serve<F, Fut, A>(
        &self,
        post: &Chatpost,
        allow: Allow,
        handler: F,
    ) -> JoinHandle<Result<(), Error>>
    where
        F: FnOnce(Turn) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<A, TurnError>> + Send + 'static,
        A: Into<Answer> + 'static,
    {
        let post = post.clone();
        tokio::spawn(async move { post.serve(allow, handler).await })
    }

    /// Ends a process with no clean shutdown.
    pub async fn kill(&self, post: Chatpost) {
        post.abort().await;
        // Lets `serve` and the handlers that were cut off let go of what they hold.
        sleep(Duration::from_millis(1)).await;
        let disk = &mut *self.disk.lock();
        (disk.commits_left, disk.stuck) = (None, false);
    }

    /// Lets `commits` more commits through. The next one never returns, so that a test can wait for
    /// [`is_stuck`](Self::is_stuck) and kill the process at exactly that point.
    pub fn stick_after(&self, commits: usize) {
        self.disk.lock().commits_left = Some(commits);
    }

    /// Whether a commit is waiting for ever.
    pub fn is_stuck(&self) -> bool {
        self.disk.lock().stuck
    }

    /// Fails every write with this error, or with `None` takes writes again.
    pub fn refuse_writes(&self, error: Option<StoreErrorKind>) {
        self.disk.lock().refusing = error;
    }

    /// Applies the next commit, but reports it as failed.
    pub fn lose_next_commit_reply(&self) {
        self.disk.lock().unclear += 1;
    }

    /// Has later processes take over as from a lease that lapsed, whose holder may only be frozen.
    pub fn leases_lapse(&self) {
        self.disk.lock().predecessors_frozen = true;
    }

    /// Moves the clock on for the processes that start from now on.
    pub fn downtime(&self, duration: Duration) {
        let clock = &mut *self.clock.lock();
        *clock = Clock::virtual_from(clock.now() + duration);
    }

    /// Every byte of the store's files, to search for what must not be there.
    pub fn stored_text(&self) -> String {
        let wal = self.folder.path().join("test.db-wal");
        let bytes = [self.path(), wal].map(|file| std::fs::read(file).unwrap_or_default());
        String::from_utf8_lossy(&bytes.concat()).into_owned()
    }
}
