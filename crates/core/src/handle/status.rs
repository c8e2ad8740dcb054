//! Health across processes: what the workers say of themselves, beside what the store holds.
//!
//! A worker leaves a note in the store when its health changes, and at no other time. A note counts
//! only while its process is alive, so a dead worker cannot go on looking well.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AccountHealth, Chatpost};
use crate::Error;
use crate::data::{AccountId, EventState, Failure, MessageState, Timestamp};
use crate::inbox::ReceiveHealth;
use crate::runtime::{EVERY_ACCOUNT, decode, encode, last_hold_ends};
use crate::store::{Depth, ProcessId, StoreError, Write};

const NOTE_PREFIX: &str = "health/";
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// How one account is doing, over all the processes that share the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AccountStatus {
    /// The account.
    pub account: AccountId,
    /// Whether this process, or one that [shares its health](Chatpost::share_health), owns it.
    pub owned: bool,
    /// Why sending is paused, if it is.
    pub paused: Option<Failure>,
    /// When the last wait that the platform has put on sending ends. It may be for one chat.
    pub rate_limited_until: Option<Timestamp>,
    /// Whether it hears from its platform. `Standby` means that no process is listening.
    pub receiving: ReceiveHealth,
    /// Its messages that are unfinished or need an operator, by state.
    pub outbox: Vec<Depth<MessageState>>,
    /// Its events that are unfinished or need an operator, by state.
    pub inbox: Vec<Depth<EventState>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Vitals {
    account: AccountId,
    owner: bool,
    paused: Option<Failure>,
    receiving: ReceiveHealth,
}

#[derive(Serialize, Deserialize)]
struct Note {
    process: ProcessId,
    accounts: Vec<Vitals>,
}

impl Chatpost {
    /// Every account that this process has, that a live worker has, or that has a backlog.
    ///
    /// It counts the backlog, so it takes longer the deeper that is. [`health`](Self::health) is free.
    pub async fn status(&self) -> Result<Vec<AccountStatus>, Error> {
        let mut accounts = Statuses::default();
        let shared = self.notes().await?.into_iter().filter_map(|(_, note)| note);
        for vitals in self.vitals().into_iter().chain(shared.flat_map(|note| note.accounts)) {
            let status = accounts.of(&vitals.account);
            status.owned |= vitals.owner;
            // The owner's word is last: this process may have another credential.
            if vitals.owner || !status.owned && status.paused.is_none() {
                status.paused = vitals.paused;
            }
            if weight(&vitals.receiving) > weight(&status.receiving) {
                status.receiving = vitals.receiving;
            }
        }
        for depth in self.message_depths().await? {
            accounts.of(&depth.account).outbox.push(depth);
        }
        for depth in self.event_depths().await? {
            accounts.of(&depth.account).inbox.push(depth);
        }
        let (store, now) = (self.0.engine.store()?, self.0.engine.now());
        for (account, status) in &mut accounts.0 {
            status.rate_limited_until = last_hold_ends(store, account, now).await?;
        }
        Ok(accounts.0.into_values().collect())
    }

    /// Lets [`status`](Self::status) in other processes see this one's health, until shutdown.
    pub fn share_health(&self) -> impl Future<Output = ()> + Send + use<> {
        let post = self.clone();
        async move {
            let (tasks, post) = (&post.0.engine.tasks, post.clone());
            // One of the engine's tasks, so that a shutdown waits for its presence to be dropped.
            tasks.spawn_until_stop(async move {
                let (engine, mut failures) = (&post.0.engine, 0);
                while let Err(error) = post.keep_note().await
                    && engine.store.is_some()
                    && engine.wait_out(&error, &mut failures).await
                {}
            });
            tasks.stopping.cancelled().await;
        }
    }

    async fn keep_note(&self) -> Result<Infallible, StoreError> {
        let (store, presence) = (self.0.engine.store()?, self.0.engine.presence().await?);
        let put =
            |key, value| Write::Put { account: EVERY_ACCOUNT.into(), key, value, expires: None };
        let (process, mut written) = (presence.process, Vec::new());
        loop {
            let accounts = self.vitals();
            if accounts != written {
                let stale = self.notes().await?.into_iter().filter(|(_, note)| note.is_none());
                let mut writes: Vec<_> = stale.map(|(key, _)| put(key, None)).collect();
                let note = Note { process, accounts };
                writes.push(put(format!("{NOTE_PREFIX}{process}"), Some(encode(&note))));
                store.commit(writes.into()).await?;
                written = note.accounts;
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    /// Each note's key, and the note itself if it can be read and its process is alive.
    async fn notes(&self) -> Result<Vec<(String, Option<Note>)>, StoreError> {
        let (store, mut notes) = (self.0.engine.store()?, Vec::new());
        for (key, note) in
            store.values(&EVERY_ACCOUNT.into(), NOTE_PREFIX, self.0.engine.now()).await?
        {
            let note = match decode::<Note>(&note) {
                Ok(note) if store.is_present(note.process).await? => Some(note),
                _ => None,
            };
            notes.push((key, note));
        }
        Ok(notes)
    }

    fn vitals(&self) -> Vec<Vitals> {
        let vitals = |AccountHealth { account, owner, paused, receiving, .. }| Vitals {
            account,
            owner,
            paused,
            receiving,
        };
        self.health().into_iter().map(vitals).collect()
    }
}

/// Of several processes' views, the one that is trying to receive tells most, and bad news wins.
fn weight(health: &ReceiveHealth) -> u8 {
    match health {
        ReceiveHealth::Standby => 0,
        ReceiveHealth::Off(_) | ReceiveHealth::Ended => 1,
        ReceiveHealth::Live => 2,
        ReceiveHealth::Connecting | ReceiveHealth::Failing(_) | ReceiveHealth::Unauthorized(_) => 3,
    }
}

#[derive(Default)]
struct Statuses(BTreeMap<AccountId, AccountStatus>);

impl Statuses {
    fn of(&mut self, account: &AccountId) -> &mut AccountStatus {
        self.0.entry(account.clone()).or_insert_with(|| AccountStatus {
            account: account.clone(),
            owned: false,
            paused: None,
            rate_limited_until: None,
            receiving: ReceiveHealth::Standby,
            outbox: Vec::new(),
            inbox: Vec::new(),
        })
    }
}
