//! The error of every call that an application makes.

use std::fmt;

use crate::data::{AccountId, EventId, EventState, Failure, MessageId, MessageState, Refusal};
use crate::store::StoreError;

/// Why a call did nothing. What happens to a message after it was accepted is a
/// [`SendOutcome`](crate::SendOutcome), not an error.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The message is at fault.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The store is at fault.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The set-up is at fault.
    #[error("{0}")]
    Config(String),
    /// One of a channel's settings is at fault.
    #[error("bad `{name}`: {fault}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What is wrong with it. It never repeats the value, which may be a secret.
        fault: String,
    },
    /// A channel's `from_env` needs a variable that is not set.
    #[error("set {variable} to {meaning}")]
    MissingVariable {
        /// The variable.
        variable: &'static str,
        /// What belongs in it.
        meaning: &'static str,
    },
    /// No such account is registered.
    #[error("there is no account {account:?}; the accounts are: {}", if known.is_empty() { "none" } else { known })]
    UnknownAccount {
        /// The name asked for.
        account: String,
        /// The names that there are.
        known: String,
    },
    /// The key belongs to a message with other content.
    #[error("the key {key:?} already belongs to message {first}, whose content is different")]
    KeyReused {
        /// The key.
        key: String,
        /// The message that has it.
        first: MessageId,
    },
    /// The store has no such message, or no longer has its content.
    #[error("there is no message {0}")]
    NoSuchMessage(MessageId),
    /// The message is in no state for that.
    #[error("message {id} is {state}: {advice}")]
    WrongState {
        /// The message.
        id: MessageId,
        /// Its state.
        state: MessageState,
        /// What can be done instead.
        advice: &'static str,
    },
    /// The store has no such event, or no longer has its content.
    #[error("there is no event {0}")]
    NoSuchEvent(EventId),
    /// The event is in no state for that.
    #[error("event {id} is {state}: {advice}")]
    WrongEventState {
        /// The event.
        id: EventId,
        /// Its state.
        state: EventState,
        /// What can be done instead.
        advice: &'static str,
    },
    /// A call to the platform failed, such as a download.
    #[error(transparent)]
    Platform(#[from] Failure),
    /// A hook panicked or did not return.
    #[error("a hook failed: {0}")]
    Hook(String),
    /// A stream yielded an error, so what it had said is not a complete message.
    #[error("the stream failed: {0}")]
    Stream(String),
    /// The turn has timed out or has been replaced by a later attempt, and may say no more.
    #[error("this turn is over")]
    TurnOver,
    /// The platform refused the credential of the only account that was still receiving.
    #[error("account {account} cannot receive: {failure}")]
    Unauthorized {
        /// The account.
        account: AccountId,
        /// What the platform said.
        failure: Failure,
    },
    /// An earlier step of this `SendContext` was dropped midway. If that was `send`, the message
    /// may have been stored, and is then delivered.
    #[error("an earlier step of this send was dropped midway")]
    Interrupted,
    /// chatpost has been shut down.
    #[error("chatpost has been shut down")]
    Stopped,
}

impl Error {
    /// An [`Error::Setting`].
    pub fn setting(name: &'static str, fault: impl ToString) -> Self {
        Self::Setting { name, fault: fault.to_string() }
    }
}

/// The same as `Display`, because this is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
