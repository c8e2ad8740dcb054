//! Sending: each accepted message ends as sent, or stays listed with a reason.
//!
//! A message is [composed](compose) into parts, [admitted](admit) to the store, and then taken
//! through its steps by a [driver] that follows the [policy]. Only the process that holds the
//! account's lease drives, one message at a time in each conversation's lane.

mod admit;
mod compose;
mod delivery;
mod direct;
mod driver;
mod entry;
mod files;
mod halt;
mod job;
mod keeper;
mod live;
mod operator;
mod outcomes;
mod owner;
mod policy;
#[cfg(test)]
mod policy_tests;
mod progress;
#[cfg(test)]
mod progress_tests;
mod revision;
mod served;
mod stand_in;

use std::sync::Arc;

pub(crate) use compose::Composed;
pub use delivery::Delivery;
pub use entry::{MessageEntry, StepAction, StepEntry, StepStatus};
pub use live::LivePhase;
pub(crate) use live::{ANSWER, Author, Feed};
pub use operator::Resolution;
pub(crate) use operator::{Verb, operate};
pub(crate) use outcomes::Outcomes;
pub use outcomes::{Missed, OutcomeStream};
pub(crate) use progress::Progress;
use tokio::sync::watch;

use self::direct::DirectLanes;
use self::job::Intent;
use self::live::Previews;
use crate::data::{MessageId, SendOutcome};
use crate::runtime::{Account, Delivers, Lanes, Room, lane_of};
use crate::store::{Book, Lease};

const ROOM: Room = Room { reply: 8192, ordinary: 2048, bulk: 512 };

/// One account's outgoing messages.
pub(crate) struct Outbox {
    pub(crate) account: Arc<Account>,
    pub(crate) lanes: Arc<Lanes>,
    outcomes: Arc<Outcomes>,
    lease: watch::Sender<Option<Arc<Lease>>>,
    direct: DirectLanes,
    previews: Previews,
}

impl Outbox {
    pub(crate) fn new(account: Arc<Account>, outcomes: Arc<Outcomes>) -> Arc<Self> {
        let own_only = account.engine.settings.delivers == Delivers::OwnLanes;
        let lanes = Lanes::new(Book::Outbox, account.id.clone(), ROOM, own_only);
        let (lease, direct) = (watch::Sender::new(None), DirectLanes::default());
        Arc::new(Self { account, lanes, outcomes, lease, direct, previews: Previews::default() })
    }

    /// The lease, if this process is the account's owner.
    pub(crate) fn lease(&self) -> Option<Arc<Lease>> {
        self.lease.borrow().clone()
    }

    fn wake(&self, intent: &Intent) {
        let lane = lane_of(&self.account.id, &intent.to.conversation);
        self.lanes.wake(&lane.name, intent.options.relation.into());
    }

    fn publish(&self, id: MessageId, outcome: SendOutcome) {
        self.account.meters.message_ended(&outcome);
        self.outcomes.publish(id, outcome);
    }
}
