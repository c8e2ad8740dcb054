//! Notices the wall clock being set.
//!
//! Stored times are on the wall clock, so setting that forward makes a wait seem over which is not.
//! A wait that keeps a promise counts only from the time that this gives.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::data::Timestamp;

/// Two clocks that are read one after the other never agree exactly.
const TOLERANCE: Duration = Duration::from_secs(1);

pub(crate) struct Steadiness(Mutex<(Timestamp, Instant)>);

impl Steadiness {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self(Mutex::new((now, Instant::now())))
    }

    /// Since when the clock is known to have kept pace.
    pub(crate) fn since(&self, now: Timestamp) -> Timestamp {
        let (since, instant) = *self.0.lock();
        let due = since + instant.elapsed();
        if (due - TOLERANCE..due + TOLERANCE).contains(&now) {
            return since;
        }
        self.restart(now);
        now
    }

    /// For when the times in the store may be from another process, and so from another clock.
    pub(crate) fn restart(&self, now: Timestamp) {
        *self.0.lock() = (now, Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_clock_that_strays_by_a_second_starts_the_count_again() {
        let at = Timestamp::from_millis;
        for (now, since) in [(58_999, 58_999), (59_000, 50_000), (60_999, 50_000), (61_000, 61_000)]
        {
            let steadiness = Steadiness::new(at(50_000));
            tokio::time::advance(Duration::from_secs(10)).await;
            assert_eq!(steadiness.since(at(now)), at(since));
            tokio::time::advance(Duration::from_secs(5)).await;
            assert_eq!(steadiness.since(at(now + 5_000)), at(since));
        }
    }
}
