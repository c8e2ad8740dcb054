//! An account's counters. They are registered once, so that counting a message is one atomic add,
//! or nothing if the application has no `metrics` recorder.

use metrics::{Counter, counter};

use crate::data::{AccountId, Failure, SendOutcome};

pub(crate) struct Meters {
    account: AccountId,
    sent: Counter,
    suppressed: Counter,
    partial_failed: Counter,
    failed: Counter,
    unknown_after_send: Counter,
}

impl Meters {
    pub(super) fn new(account: &AccountId) -> Self {
        let ended = |outcome: &'static str| {
            let labels = [("account", account.to_string()), ("outcome", outcome.to_owned())];
            counter!("chatpost_messages_total", &labels)
        };
        Self {
            account: account.clone(),
            sent: ended("sent"),
            suppressed: ended("suppressed"),
            partial_failed: ended("partial_failed"),
            failed: ended("failed"),
            unknown_after_send: ended("unknown_after_send"),
        }
    }

    pub(crate) fn message_ended(&self, outcome: &SendOutcome) {
        let counter = match outcome {
            SendOutcome::Sent(_) => &self.sent,
            SendOutcome::Suppressed(_) => &self.suppressed,
            SendOutcome::PartialFailed { .. } => &self.partial_failed,
            SendOutcome::Failed { .. } => &self.failed,
            SendOutcome::UnknownAfterSend { .. } => &self.unknown_after_send,
            SendOutcome::Queued { .. } => return,
        };
        counter.increment(1);
    }

    pub(super) fn call_failed(&self, failure: &Failure) {
        let labels = [("account", self.account.to_string()), ("kind", failure.kind.to_string())];
        counter!("chatpost_call_failures_total", &labels).increment(1);
    }
}
