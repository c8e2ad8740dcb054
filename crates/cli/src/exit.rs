//! Exit statuses, and which errors and outcomes get which.

use std::fmt;
use std::process::ExitCode;

use chatpost::{Error, SendOutcome};

use crate::terminal::tell;

/// In rising order of what a script most needs to hear, when several messages ended differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Success,
    Queued,
    Failed,
    Unknown,
    Usage,
}

/// A fault in what the user gave: arguments, config or input.
#[derive(Debug)]
pub(crate) struct Usage(String);

pub(crate) fn usage(fault: impl ToString) -> anyhow::Error {
    Usage(fault.to_string()).into()
}

impl Exit {
    pub(crate) fn of_outcome(outcome: &SendOutcome) -> Self {
        match outcome {
            SendOutcome::Sent(_) | SendOutcome::Suppressed(_) => Self::Success,
            SendOutcome::PartialFailed { .. } | SendOutcome::Failed { .. } => Self::Failed,
            SendOutcome::UnknownAfterSend { .. } => Self::Unknown,
            SendOutcome::Queued { .. } => Self::Queued,
        }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        match error {
            Error::Refused(_)
            | Error::Config(_)
            | Error::Setting { .. }
            | Error::MissingVariable { .. }
            | Error::UnknownAccount { .. }
            | Error::KeyReused { .. } => Self::Usage,
            _ => Self::Failed,
        }
    }

    pub(crate) fn report(error: &anyhow::Error) -> Self {
        // Whoever was reading has all that they wanted, as with `| head`.
        let io = error.downcast_ref::<std::io::Error>();
        if io.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return Self::Success;
        }
        tell(&format!("error: {error:#}"));
        if let Some(Error::UnknownAccount { .. }) = error.downcast_ref() {
            tell(
                "Add it to the config file. With no file, set its channel's variable, such as TELEGRAM_BOT_TOKEN.",
            );
        }
        match error.downcast_ref() {
            Some(error) => Self::of_error(error),
            None if error.is::<Usage>() => Self::Usage,
            None => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failed => 1,
            Exit::Usage => 2,
            Exit::Unknown => 3,
            Exit::Queued => 4,
        })
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Usage {}
