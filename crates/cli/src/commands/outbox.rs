//! `outbox`: the stored messages.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use chatpost::{
    AccountId, ChatId, Chatpost, Delivers, Error, MessageEntry, MessageId, MessageState,
    Resolution, StepEntry, Timestamp,
};
use serde::Serialize;
use serde_json::json;

use super::records::{Entry, apply, list, or_blank, write_facts};
use super::report::Report;
use crate::args::{OutboxCommand, Show};
use crate::config::Setup;
use crate::exit::Exit;
use crate::signals::shut_down_on_signal;
use crate::terminal::{excerpt, table, tell, write_json};

pub(crate) async fn run(setup: Setup, command: OutboxCommand) -> Result<Exit> {
    let store = setup.open_store();
    match command {
        OutboxCommand::List(args) => list::<MessageEntry>(&store.await?, args).await,
        OutboxCommand::Show(args) => show(&store.await?, args).await,
        OutboxCommand::Retry(which) => {
            let post = &store.await?;
            apply::<MessageEntry>(post, which, "queued again", async |id| post.retry(id).await)
                .await
        }
        OutboxCommand::Cancel(which) => {
            let post = &store.await?;
            apply::<MessageEntry>(post, which, "cancelled", async |id| post.cancel(id).await).await
        }
        OutboxCommand::Purge(which) => {
            let post = &store.await?;
            apply::<MessageEntry>(post, which, "purged", async |id| post.purge(id).await).await
        }
        OutboxCommand::Resolve { which, sent, .. } => {
            let (post, found) =
                (&store.await?, if sent { Resolution::Sent } else { Resolution::NotSent });
            apply::<MessageEntry>(post, which, "resolved", async |id| post.resolve(id, found).await)
                .await
        }
        OutboxCommand::Drain { timeout } => drain(setup.with_all_accounts()?, timeout).await,
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    report: Report<'a>,
    key: Option<&'a str>,
    to: String,
    thread: Option<&'a str>,
    text: String,
    revises: Option<MessageId>,
    attempts: u32,
    created: String,
    send_at: Option<String>,
}

impl Entry for MessageEntry {
    type Id = MessageId;
    type State = MessageState;
    const HEADER: &[&str] = &["ID", "CREATED", "STATE", "TO", "KEY", "TEXT", "ATTEMPTS", "REASON"];

    async fn page(
        post: &Chatpost,
        state: Option<MessageState>,
        after: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Self>, Error> {
        post.messages(state, after, limit).await
    }

    fn id_from(number: i64) -> MessageId {
        MessageId(number)
    }

    fn id(&self) -> MessageId {
        self.id
    }

    fn place(&self) -> (&AccountId, Option<&ChatId>) {
        (&self.to.account, Some(&self.to.conversation.chat))
    }

    fn created(&self) -> Timestamp {
        self.created
    }

    fn row(&self) -> Vec<String> {
        vec![
            self.id.to_string(),
            self.created.to_string(),
            self.state.to_string(),
            excerpt(&format!("{}:{}", self.to.account, self.to.conversation)),
            excerpt(self.key.as_deref().unwrap_or_default()),
            excerpt(&self.text()),
            self.attempts.to_string(),
            or_blank(self.outcome.failure()),
        ]
    }

    fn json(&self) -> impl Serialize {
        Listed {
            report: Report::new(Some(self.id), &self.outcome).in_state(self.state),
            key: self.key.as_deref(),
            to: self.to.to_string(),
            thread: self.to.conversation.thread.as_ref().map(|thread| thread.as_str()),
            text: self.text(),
            revises: self.revises,
            attempts: self.attempts,
            created: self.created.to_string(),
            send_at: self.send_at.map(|time| time.to_string()),
        }
    }
}

async fn show(post: &Chatpost, args: Show) -> Result<Exit> {
    let (entry, out) = (post.message(MessageId(args.id)).await?, &mut std::io::stdout());
    // Parts are numbered from 1, as in an outcome's own words.
    let number = |step: &StepEntry| step.part.map(|index| index + 1);
    if args.json {
        let part = |step: &StepEntry| {
            json!({
                "part": number(step),
                "action": step.action,
                "state": step.state,
                "attempts": step.attempts,
                "error": step.failure.as_ref().map(ToString::to_string),
            })
        };
        let mut shown = serde_json::to_value(entry.json())?;
        shown["parts"] = entry.steps.iter().map(part).collect();
        shown["next"] = json!(next_step(&entry));
        write_json(out, &shown)?;
        return Ok(Exit::Success);
    }
    let facts = [
        ("Message", entry.id.to_string()),
        ("State", entry.state.to_string()),
        ("To", format!("{}:{}", entry.to.account, entry.to.conversation)),
        ("Key", or_blank(entry.key.as_ref())),
        ("Revises", or_blank(entry.revises)),
        ("Created", entry.created.to_string()),
        ("Scheduled", or_blank(entry.send_at)),
        ("Outcome", entry.outcome.to_string()),
        ("Text", entry.text()),
        ("Next", or_blank(next_step(&entry))),
    ];
    write_facts(out, &facts)?;
    let row = |step: &StepEntry| {
        let (attempts, error) = (step.attempts.to_string(), or_blank(step.failure.as_ref()));
        let (action, state) = (step.action.to_string(), step.state.to_string());
        vec![or_blank(number(step)), action, state, attempts, error]
    };
    let header = ["PART", "ACTION", "STATE", "ATTEMPTS", "ERROR"];
    writeln!(out, "\n{}", table(&header, entry.steps.iter().map(row)))?;
    Ok(Exit::Success)
}

fn next_step(entry: &MessageEntry) -> Option<String> {
    use MessageState::*;
    let command = |verb| format!("chatpost outbox {verb} {}", entry.id);
    let [retry, purge, cancel, resolve] = ["retry", "purge", "cancel", "resolve"].map(command);
    Some(match entry.state {
        Sent | Suppressed => return None,
        Queued | Sending => {
            format!("If it is stuck, see `chatpost status`; `{cancel}` withdraws it.")
        }
        Failed | PartialFailed => {
            format!("Fix the cause, then `{retry}`; or give up with `{purge}`.")
        }
        Expired | Cancelled => format!("If it is still wanted, `{retry}`; otherwise `{purge}`."),
        UnknownAfterSend => format!("Look in the chat, then `{resolve} --sent` or `--not-sent`."),
    })
}

async fn drain(setup: Setup, timeout: Option<Duration>) -> Result<Exit> {
    let post = setup.builder(Delivers::Everything).start().await?;
    shut_down_on_signal(&post)?;
    let drained = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), post.drain()).await;
    post.shutdown().await;
    if let Ok(Err(error @ Error::Store(_))) = drained {
        return Err(error.into());
    }

    let (health, mut exit) = (post.health(), Exit::Success);
    for depth in post.message_depths().await? {
        let (account, count, state) = (&depth.account, depth.count, depth.state);
        if !matches!(state, MessageState::Queued | MessageState::Sending) {
            tell(&format!(
                "{account}: {count} {state}; see `chatpost outbox list --state {state}`"
            ));
            continue;
        }
        let cause = match health.iter().find(|it| it.account == *account).map(|it| &it.paused) {
            Some(Some(failure)) => format!(", because the account is paused ({failure})"),
            Some(None) if matches!(drained, Ok(Ok(()))) => {
                tell(&format!("{account}: {count} scheduled for later"));
                continue;
            }
            Some(None) => String::new(),
            None => ", because no such account is configured".into(),
        };
        tell(&format!("error: {account}: {count} still {state}{cause}"));
        exit = Exit::Queued;
    }
    Ok(exit)
}

pub(crate) async fn resume(setup: Setup, account: &str) -> Result<Exit> {
    let post = setup.with_account(account)?.builder(Delivers::Nothing).start().await?;
    post.resume(account).await?;
    writeln!(std::io::stdout(), "{account} may send again")?;
    Ok(Exit::Success)
}
