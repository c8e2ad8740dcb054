//! What the platform has told an account not to do: a pause for a refused credential, and holds
//! for rate limits. Both are stored, so that they outlast the process that learnt of them.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::ledger::Area;
use super::{decode, encode};
use crate::adapter::Call;
use crate::data::{
    AccountId, ChatId, Digest, Failure, FailureKind, LimitScope, RetryAfter, Timestamp,
};
use crate::store::{Change, Store, StoreError, Write};

const PAUSE_KEY: &str = "pause";
const HOLD_PREFIX: &str = "hold/";
/// A platform that asks for no wait at all is still not called in a tight loop.
const SHORTEST_HOLD: Duration = Duration::from_millis(250);

pub(crate) struct Restraints {
    account: AccountId,
    credential: Digest,
    pause: watch::Sender<Option<Failure>>,
    holds: RwLock<HashMap<Area, Timestamp>>,
}

#[derive(Serialize, Deserialize)]
struct Pause {
    credential: Digest,
    failure: Failure,
}

impl Restraints {
    pub(super) fn new(account: AccountId, credential: Digest) -> Self {
        Self { account, credential, pause: watch::Sender::new(None), holds: RwLock::default() }
    }

    /// Why the account is paused, if it is.
    pub(crate) fn pause(&self) -> Option<Failure> {
        self.pause.borrow().clone()
    }

    pub(crate) async fn until_paused_is(&self, paused: bool) {
        self.pause.subscribe().wait_for(|pause| pause.is_some() == paused).await.ok();
    }

    /// When this call may next be made, if not now.
    pub(crate) fn held_until(
        &self,
        chat: &ChatId,
        call: Call,
        now: Timestamp,
    ) -> Option<Timestamp> {
        use LimitScope::{Account, Chat, ChatMethod, Method};
        let holds = self.holds.read();
        if holds.is_empty() {
            return None;
        }
        let hold = |scope| holds.get(&Area::around(scope, chat, call)).copied();
        [Account, Chat, Method, ChatMethod].into_iter().filter_map(hold).max().filter(|&t| t > now)
    }

    /// Takes in what a failed call says about later ones, and gives the writes that record it.
    pub(crate) fn learn(
        &self,
        failure: &Failure,
        chat: &ChatId,
        call: Call,
        now: Timestamp,
    ) -> Vec<Write> {
        let account = &self.account;
        let write = if failure.kind == FailureKind::Auth {
            self.set_pause(Some(failure.clone()));
            let pause = Pause { credential: self.credential, failure: failure.clone() };
            self.put(PAUSE_KEY.into(), Some(encode(&pause)), None)
        } else if let Some(RetryAfter::Wait { delay, scope }) = failure.retry_after {
            tracing::warn!(%account, %chat, "the platform asks for a wait of {delay:?}");
            let area = Area::around(scope, chat, call);
            let until = self.hold(area.clone(), now + delay.max(SHORTEST_HOLD), now);
            let key = format!("{HOLD_PREFIX}{}", encode(&area));
            self.put(key, Some(encode(&(area, until))), Some(until))
        } else {
            return Vec::new();
        };
        vec![write, Write::Announce(Change::Account(account.clone()))]
    }

    /// Catches up with what other processes, and earlier ones, have stored.
    pub(crate) async fn load(&self, store: &dyn Store, now: Timestamp) -> Result<(), StoreError> {
        for (area, until) in stored_holds(store, &self.account, now).await? {
            self.hold(area, until, now);
        }
        let pause = store.value(&self.account, PAUSE_KEY, now).await?;
        let pause = pause.as_deref().map(decode::<Pause>).transpose()?;
        let pause = pause.filter(|pause| pause.credential == self.credential);
        self.set_pause(pause.map(|pause| pause.failure));
        Ok(())
    }

    pub(crate) async fn resume(&self, store: Option<&dyn Store>) -> Result<(), StoreError> {
        if let Some(store) = store {
            let announce = Write::Announce(Change::Account(self.account.clone()));
            store.commit(vec![self.put(PAUSE_KEY.into(), None, None), announce].into()).await?;
        }
        self.pause.send_replace(None);
        Ok(())
    }

    fn set_pause(&self, pause: Option<Failure>) {
        if let (None, Some(failure)) = (self.pause.send_replace(pause.clone()), pause) {
            let account = &self.account;
            tracing::error!(%account, "paused until its credential changes or it is resumed: {failure}");
        }
    }

    fn hold(&self, area: Area, until: Timestamp, now: Timestamp) -> Timestamp {
        let mut holds = self.holds.write();
        holds.retain(|_, &mut until| until > now);
        *holds.entry(area).and_modify(|held| *held = until.max(*held)).or_insert(until)
    }

    fn put(&self, key: String, value: Option<String>, expires: Option<Timestamp>) -> Write {
        Write::Put { account: self.account.clone(), key, value, expires }
    }
}

/// When the last of an account's stored holds ends, whichever process learnt of it.
pub(crate) async fn last_hold_ends(
    store: &dyn Store,
    account: &AccountId,
    now: Timestamp,
) -> Result<Option<Timestamp>, StoreError> {
    Ok(stored_holds(store, account, now).await?.into_iter().map(|(_, until)| until).max())
}

async fn stored_holds(
    store: &dyn Store,
    account: &AccountId,
    now: Timestamp,
) -> Result<Vec<(Area, Timestamp)>, StoreError> {
    store.values(account, HOLD_PREFIX, now).await?.iter().map(|(_, hold)| decode(hold)).collect()
}
