//! What sending and receiving have in common: accounts, lanes, pacing, leases and tasks.

mod account;
mod backoff;
mod codec;
mod fading;
mod hooks;
mod lanes;
mod ledger;
pub(crate) mod marks;
mod meters;
mod pacer;
mod restraints;
mod role;
mod roster;
mod routes;
mod settings;
mod steadiness;
mod tasks;
pub(crate) mod typing;

use std::sync::{Arc, Weak};

pub(crate) use account::Account;
pub(crate) use backoff::Backoff;
pub(crate) use codec::{FORMAT, body_of, decode, encode};
pub(crate) use fading::Fading;
pub(crate) use hooks::Hooks;
pub use hooks::{Outgoing, Verdict};
pub(crate) use lanes::{LaneGuard, Lanes, PAST_SCHEDULED, is_scheduled, lane_of, scheduled_lane};
pub(crate) use pacer::{Permit, Priority};
pub(crate) use restraints::last_hold_ends;
pub(crate) use role::wait_for_role;
pub(crate) use roster::Room;
pub(crate) use routes::{Routes, StoredRoute};
pub(crate) use settings::Settings;
pub use settings::{AccountOptions, Delivers, OnUnknown, Overlap};
pub(crate) use tasks::{Tasks, panic_message};

use crate::data::{Clock, Timestamp};
use crate::store::{Presence, ProcessId, Store, StoreError, StoreErrorKind, Write};

/// What every account of one `Chatpost` shares.
pub(crate) struct Engine {
    pub(crate) store: Option<Arc<dyn Store>>,
    pub(crate) clock: Clock,
    pub(crate) settings: Settings,
    pub(crate) hooks: Hooks,
    pub(crate) routes: Routes,
    pub(crate) tasks: Tasks,
    pub(crate) presence: tokio::sync::Mutex<Weak<Presence>>,
}

impl Engine {
    pub(crate) fn store(&self) -> Result<&dyn Store, StoreError> {
        self.store.as_deref().ok_or_else(|| StoreErrorKind::Absent.into())
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// This process's presence, which lasts for as long as anyone has a share in it.
    pub(crate) async fn presence(&self) -> Result<Arc<Presence>, StoreError> {
        let mut shared = self.presence.lock().await;
        if let Some(presence) = shared.upgrade() {
            return Ok(presence);
        }
        let presence = Arc::new(self.store()?.attend().await?);
        *shared = Arc::downgrade(&presence);
        Ok(presence)
    }

    pub(crate) async fn probe_store(&self) -> Result<(), StoreError> {
        let now = self.now();
        let (key, value) = ("probe".into(), Some(now.as_millis().to_string()));
        let write = Write::Put { account: EVERY_ACCOUNT.into(), key, value, expires: Some(now) };
        self.store()?.commit(vec![write].into()).await.map(drop)
    }

    /// Spares the store the question about this process itself, which each of its streams asks.
    pub(crate) async fn is_present(&self, process: ProcessId) -> Result<bool, StoreError> {
        let own = self.presence.try_lock().ok().and_then(|own| own.upgrade());
        Ok(own.is_some_and(|own| own.process == process)
            || self.store()?.is_present(process).await?)
    }

    /// Waits before a failed store call is tried again. False means that a shutdown has waited
    /// long enough.
    pub(crate) async fn wait_out(&self, error: &StoreError, failures: &mut u32) -> bool {
        let grace = self.settings.shutdown_grace;
        if self.tasks.stopping_for().is_some_and(|stopping| stopping >= grace) {
            return false;
        }
        tracing::error!("{error}; trying again");
        *failures += 1;
        tokio::time::sleep(Backoff::STORE.delay(*failures)).await;
        true
    }
}

/// Owns the values that all of a store's accounts share. No account can have this name.
pub(crate) const EVERY_ACCOUNT: &str = "*";
