//! `status`: each account's health and backlog, and what needs an operator.

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use chatpost::EventState::{self, DeadLetter, Pending, Running};
use chatpost::MessageState::{
    self, Expired, Failed, PartialFailed, Queued, Sending, UnknownAfterSend,
};
use chatpost::store::Depth;
use chatpost::{AccountStatus, Delivers, Timestamp};
use serde_json::{Value, json};

use super::records::or_blank;
use crate::config::Setup;
use crate::exit::Exit;
use crate::terminal::{printable, table, write_json};

const HEADER: &[&str] = &[
    "ACCOUNT",
    "SENDING",
    "RECEIVING",
    "QUEUED",
    "OLDEST",
    "FAILED",
    "UNKNOWN",
    "PENDING",
    "DEAD",
];
const UNSENT: &[MessageState] = &[Queued, Sending];
const FAILED: &[MessageState] = &[Failed, PartialFailed, Expired];
const UNKNOWN: &[MessageState] = &[UnknownAfterSend];
const PENDING: &[EventState] = &[Pending, Running];
const DEAD: &[EventState] = &[DeadLetter];

pub(crate) async fn run(setup: Setup, json: bool) -> Result<Exit> {
    let accounts = setup.builder(Delivers::Nothing).start().await?.status().await?;
    let (out, warnings) =
        (&mut std::io::stdout(), Vec::from_iter(accounts.iter().flat_map(warnings)));
    if json {
        accounts.iter().try_for_each(|account| write_json(out, &as_json(account)))?;
    } else {
        writeln!(out, "{}", table(HEADER, accounts.iter().map(row)))?;
        warnings.iter().try_for_each(|warning| writeln!(out, "warning: {}", printable(warning)))?;
        for AccountStatus { account, rate_limited_until, .. } in &accounts {
            if let Some(until) = rate_limited_until {
                writeln!(out, "note: {account} is waiting out a rate limit until {until}")?;
            }
        }
    }
    Ok(if warnings.is_empty() { Exit::Success } else { Exit::Failed })
}

/// What needs an operator, each with what to do about it.
pub(super) fn warnings(status: &AccountStatus) -> Vec<String> {
    let (account, mut warnings) = (&status.account, Vec::new());
    if let Some(failure) = &status.paused {
        warnings.push(format!(
            "{account} is paused ({failure}); replace its credential, or `chatpost resume {account}`"
        ));
    }
    if status.receiving.is_deaf() {
        warnings.push(format!("{account} is not receiving: {}", status.receiving));
    }
    let to_list = |book, state: &dyn Display, count| {
        format!("{account} has {count} {state}; see `chatpost {book} list --state {state}`")
    };
    let messages = among(&status.outbox, FAILED).chain(among(&status.outbox, UNKNOWN));
    warnings.extend(messages.map(|it| to_list("outbox", &it.state, it.count)));
    warnings.extend(among(&status.inbox, DEAD).map(|it| to_list("inbox", &it.state, it.count)));
    warnings
}

fn row(status: &AccountStatus) -> Vec<String> {
    let AccountStatus { outbox, inbox, .. } = status;
    vec![
        status.account.to_string(),
        sending(status).into(),
        status.receiving.name().into(),
        count(outbox, UNSENT).to_string(),
        or_blank(oldest(outbox, UNSENT).map(humantime::format_duration)),
        count(outbox, FAILED).to_string(),
        count(outbox, UNKNOWN).to_string(),
        count(inbox, PENDING).to_string(),
        count(inbox, DEAD).to_string(),
    ]
}

fn as_json(status: &AccountStatus) -> Value {
    let AccountStatus { outbox, inbox, .. } = status;
    json!({
        "account": status.account,
        "sending": sending(status),
        "paused": status.paused.as_ref().map(ToString::to_string),
        "rate_limited_until": status.rate_limited_until.map(|until| until.to_string()),
        "receiving": status.receiving.name(),
        "receiving_reason": status.receiving.reason(),
        "queued": count(outbox, UNSENT),
        "oldest_queued_seconds": oldest(outbox, UNSENT).map(|age| age.as_secs()),
        "failed": count(outbox, FAILED),
        "unknown": count(outbox, UNKNOWN),
        "pending": count(inbox, PENDING),
        "oldest_pending_seconds": oldest(inbox, PENDING).map(|age| age.as_secs()),
        "dead_letters": count(inbox, DEAD),
        "warnings": warnings(status),
    })
}

fn sending(status: &AccountStatus) -> &'static str {
    match (&status.paused, status.owned) {
        (Some(_), _) => "paused",
        (None, true) => "running",
        (None, false) => "no_worker",
    }
}

fn among<'a, S: PartialEq>(
    depths: &'a [Depth<S>],
    states: &[S],
) -> impl Iterator<Item = &'a Depth<S>> {
    depths.iter().filter(|depth| states.contains(&depth.state))
}

fn count<S: PartialEq>(depths: &[Depth<S>], states: &[S]) -> u64 {
    among(depths, states).map(|depth| depth.count).sum()
}

/// In whole seconds.
fn oldest<S: PartialEq>(depths: &[Depth<S>], states: &[S]) -> Option<Duration> {
    let oldest = among(depths, states).map(|depth| depth.oldest).min()?;
    Some(Duration::from_secs(Timestamp::from(SystemTime::now()).since(oldest).as_secs()))
}
