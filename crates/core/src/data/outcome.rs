//! How a send ended, or where it stands.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Failure, MessageReceipt};

/// The result of a send. Only `Failed` means that sending the message again is safe.
///
/// ```
/// use chatpost::{Chatpost, Message, SendOutcome};
///
/// async fn alert(post: &Chatpost, message: Message) -> Result<(), chatpost::Error> {
///     match post.send(message).await? {
///         SendOutcome::Sent(receipt) => println!("sent as {:?}", receipt.primary_id()),
///         SendOutcome::Queued { .. } => println!("still being tried"),
///         other => eprintln!("{other}"),
///     }
///     Ok(())
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "a message that was accepted may still not have been sent"]
pub enum SendOutcome {
    /// Every part was posted.
    Sent(MessageReceipt),
    /// Nothing was posted, and nothing is missing.
    Suppressed(Suppression),
    /// Something is visible, but a later part or a side effect failed.
    PartialFailed {
        /// What is visible.
        receipt: MessageReceipt,
        /// The indexes of the parts that are not.
        missing: Vec<usize>,
        /// Why.
        failure: Failure,
    },
    /// Nothing was posted: the message was refused, expired or was cancelled.
    Failed {
        /// Why.
        failure: Failure,
        /// False if the send bypassed the store.
        recorded: bool,
    },
    /// A part may or may not have been posted, and the platform cannot say which.
    UnknownAfterSend {
        /// What is known to be visible.
        receipt: MessageReceipt,
        /// The indexes of the parts in doubt.
        unknown: Vec<usize>,
        /// What cut the attempt off.
        failure: Failure,
    },
    /// The wait is over, but delivery goes on. Do not send the message again.
    Queued {
        /// What is holding it up, if that is known.
        cause: Option<Failure>,
        /// False if the send bypassed the store, and so ends with the process.
        recorded: bool,
    },
}

impl SendOutcome {
    /// The receipt of a message that was sent in full. A suppressed message has an empty one.
    pub fn into_result(self) -> Result<MessageReceipt, OutcomeError> {
        let recorded = self.is_recorded();
        match self {
            Self::Sent(receipt) => Ok(receipt),
            Self::Suppressed(_) => {
                Ok(MessageReceipt { parts: Vec::new(), possible_duplicate: false, recorded })
            }
            other => Err(OutcomeError(Box::new(other))),
        }
    }

    /// The receipt for whatever is known to be visible.
    pub fn receipt(&self) -> Option<&MessageReceipt> {
        match self {
            Self::Sent(receipt)
            | Self::PartialFailed { receipt, .. }
            | Self::UnknownAfterSend { receipt, .. } => Some(receipt),
            Self::Suppressed(_) | Self::Failed { .. } | Self::Queued { .. } => None,
        }
    }

    /// What went wrong, or is holding the message up.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::PartialFailed { failure, .. }
            | Self::Failed { failure, .. }
            | Self::UnknownAfterSend { failure, .. } => Some(failure),
            Self::Queued { cause, .. } => cause.as_ref(),
            Self::Sent(_) | Self::Suppressed(_) => None,
        }
    }

    /// False for a dry run, and for a send that bypassed the store.
    pub fn is_recorded(&self) -> bool {
        match self {
            Self::Suppressed(reason) => *reason != Suppression::DryRun,
            Self::Failed { recorded, .. } | Self::Queued { recorded, .. } => *recorded,
            _ => self.receipt().is_some_and(|receipt| receipt.recorded),
        }
    }
}

impl fmt::Display for SendOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = |parts: &[usize]| {
            parts.iter().map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Sent(_) => f.write_str("sent"),
            Self::Suppressed(reason) => write!(f, "suppressed ({reason})"),
            Self::PartialFailed { missing, .. } if missing.is_empty() => {
                f.write_str("sent, but a later step failed")
            }
            Self::PartialFailed { missing, .. } => {
                write!(f, "partly sent, without part {}", numbers(missing))
            }
            Self::Failed { .. } => f.write_str("failed"),
            Self::UnknownAfterSend { unknown, .. } => {
                write!(f, "unknown whether part {} was posted", numbers(unknown))
            }
            Self::Queued { .. } => f.write_str("still queued"),
        }?;
        self.failure().map_or(Ok(()), |failure| write!(f, " ({failure})"))
    }
}

/// An outcome other than sent or suppressed, as an error. The message may still arrive.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OutcomeError(pub Box<SendOutcome>);

/// The same as `Display`, because this is what a `main` that returns the error prints.
impl fmt::Debug for OutcomeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a message was rightly not posted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Suppression {
    /// A hook cancelled it.
    Hook,
    /// It was a dry run.
    DryRun,
    /// It had nothing to show.
    NothingVisible,
}

/// Where a stored message stands.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageState {
    /// Waiting for its turn or its next attempt.
    Queued,
    /// A request is in flight, or is being settled.
    Sending,
    /// Every part was posted.
    Sent,
    /// Rightly not posted.
    Suppressed,
    /// Something is visible, and something is not.
    PartialFailed,
    /// The platform refused it.
    Failed,
    /// A part may or may not have been posted.
    UnknownAfterSend,
    /// It could not be sent in time.
    Expired,
    /// It was withdrawn before anything was posted.
    Cancelled,
}
