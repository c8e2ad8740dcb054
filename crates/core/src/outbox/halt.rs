//! How work on a message comes to a stop.

use std::ops::ControlFlow;

use crate::data::{SendOutcome, Timestamp};

/// Why a driver has stopped.
pub(super) enum Halt {
    Finished(SendOutcome),
    Until(Timestamp),
    /// Someone else has changed the record. Read the lane again.
    Stale,
    /// The account is paused or has another owner, or the process is stopping.
    Idle,
}

pub(super) type Flow<T = ()> = ControlFlow<Halt, T>;
