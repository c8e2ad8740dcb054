//! Sends that bypass the store. They get the same pacing, retries and policy, in memory only.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::compose::Composed;
use super::driver::Driver;
use super::halt::Halt;
use super::job::Original;
use super::{Delivery, Outbox};
use crate::runtime::is_scheduled;

/// For each conversation, what signals the end of its latest direct send.
#[derive(Default)]
pub(super) struct DirectLanes(Mutex<HashMap<SmolStr, Arc<CancellationToken>>>);

impl Outbox {
    /// Those that are scheduled for later do not count.
    pub(crate) fn is_sending_directly(&self) -> bool {
        self.direct.0.lock().keys().any(|lane| !is_scheduled(lane))
    }

    pub(super) fn send_directly(self: &Arc<Self>, mut message: Composed) -> Delivery {
        let engine = &self.account.engine;
        message.job.intent.route = message.route.clone().map(|route| engine.routes.keep(route));
        let original = match &message.original {
            Some(Original::Direct(original)) => original.clone(),
            _ => Arc::default(),
        };
        let (report, outcome) = watch::channel(None);
        let delivery = Delivery::direct(self, &message, original.clone(), outcome);

        let lane = self.first_lane(&message.job).name;
        let ended = Arc::new(CancellationToken::new());
        let before = self.direct.0.lock().insert(lane.clone(), ended.clone());
        let outbox = self.clone();
        engine.tasks.spawn(async move {
            let _signal = ended.drop_guard_ref();
            if let Some(before) = before {
                before.cancelled().await;
            }
            let mut driver = Driver::direct(&outbox, message.job, Original::Direct(original));
            report.send_replace(Some(outbox.see_through(&mut driver).await));
            let mut lanes = outbox.direct.0.lock();
            if lanes.get(&lane).is_some_and(|latest| Arc::ptr_eq(latest, &ended)) {
                lanes.remove(&lane);
            }
        });
        delivery
    }

    async fn see_through(&self, driver: &mut Driver<'_>) -> crate::SendOutcome {
        let engine = &self.account.engine;
        loop {
            match driver.run().await {
                Halt::Finished(outcome) => return outcome,
                Halt::Until(time) if engine.tasks.sleep(time.since(engine.now())).await => {}
                // With no store there is no queue for a paused or stopping account to keep.
                _ => driver.abandon(self.account.restraints.pause()),
            }
        }
    }
}
