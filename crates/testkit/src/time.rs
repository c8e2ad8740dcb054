//! Telling the time and waiting, on tokio's clock, which a test can pause.

use std::time::{Duration, SystemTime};

use chatpost::Clock;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::runtime;
use tokio::time::{Instant, sleep};

/// The time of day in this test: the system's when it was first asked for, and from then on
/// following tokio's clock. A fake platform that reads it here agrees with every
/// [`Rig`](crate::Rig).
pub fn clock() -> Clock {
    // Each test has a runtime of its own, and with it a clock.
    static CLOCKS: Mutex<Vec<(runtime::Id, Clock)>> = Mutex::new(Vec::new());
    let (runtime, mut clocks) = (runtime::Handle::current().id(), CLOCKS.lock());
    if let Some(&(_, clock)) = clocks.iter().rfind(|(id, _)| *id == runtime) {
        return clock;
    }
    let clock = Clock::virtual_from(SystemTime::now().into());
    clocks.push((runtime, clock));
    clock
}

/// Short for [`Duration::from_secs`].
pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A stream that waits for `pause` before each item, as a model does.
pub fn trickle<I: IntoIterator>(items: I, pause: Duration) -> impl Stream<Item = I::Item> + use<I> {
    stream::iter(items).then(move |item| sleep(pause).map(|()| item))
}

/// Waits until `condition` holds.
///
/// # Panics
/// If it does not within 30 minutes on tokio's clock, or one minute of real time.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) -> impl Future<Output = ()> {
    let caller = std::panic::Location::caller();
    async move {
        let (started, really_started) = (Instant::now(), std::time::Instant::now());
        while !condition() {
            let in_time = started.elapsed() < Duration::from_mins(30)
                && really_started.elapsed() < Duration::from_mins(1);
            assert!(in_time, "the condition at {caller} never held");
            sleep(Duration::from_millis(5)).await;
        }
    }
}
