//! `send`: one message.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use chatpost::{Chatpost, Delivers, FailureKind, Media, Message, Payload, SendOutcome, Target};
use futures_util::{StreamExt, stream};

use super::report::Report;
use crate::args::Send;
use crate::config::Setup;
use crate::exit::{Exit, usage};
use crate::input::{chunks, read_message};
use crate::signals::{shut_down_after_signal, shut_down_on_signal};
use crate::terminal::{tell, write_json};

/// How long an interrupted stream has to close its preview.
const TIME_TO_CLOSE: Duration = Duration::from_secs(5);

pub(crate) async fn run(setup: Setup, args: Send) -> Result<Exit> {
    let to = args.to.clone().ok_or_else(|| usage("say where to send, as ACCOUNT:CHAT"))?;
    let setup = setup.with_account(to.account.as_str())?;
    let text = match args.stream || !args.file.is_empty() {
        true => args.text.clone().unwrap_or_default(),
        false => text_or_stdin(args.text.clone()).await?,
    };
    let mut message = args.message(to, text);
    message = args.key.iter().fold(message, Message::key);
    message = args.thread.iter().map(String::as_str).fold(message, Message::thread);
    message = args.reply_to.iter().map(String::as_str).fold(message, Message::reply_to);

    let post = args.start(setup).await?;
    let delivery = if args.stream {
        let signalled = shut_down_after_signal(&post, TIME_TO_CLOSE)?;
        let input = chunks(tokio::io::stdin()).take_until(signalled.cancelled());
        let cut_short = stream::iter([()])
            .filter_map(async |()| signalled.is_cancelled().then(|| Err("interrupted".into())));
        post.enqueue_stream(message, input.chain(cut_short)).await
    } else {
        shut_down_on_signal(&post)?;
        post.enqueue(message).await
    };
    if let (Ok(delivery), false) = (&delivery, args.only_stores()) {
        drop(delivery.outcome().await);
    }
    // A request that is in flight at the deadline is finished, and may yet change the outcome.
    post.shutdown().await;
    let delivery = delivery?;
    let outcome = delivery.outcome().await;

    let mut out = std::io::stdout();
    let printed = match delivery.id() {
        _ if args.json => write_json(&mut out, &Report::new(delivery.id(), &outcome)),
        Some(id) => writeln!(out, "message {id}: {}", Report::new(Some(id), &outcome).state()),
        None => writeln!(out, "{outcome}"),
    };
    let exit = args.exit_for(&outcome);
    if exit != Exit::Success {
        tell(&format!("error: {outcome}{}", advice(&outcome)));
    }
    // The exit status is about the message, whether or not anyone read the line.
    printed.ok();
    Ok(exit)
}

pub(super) async fn text_or_stdin(text: Option<String>) -> Result<String> {
    match text {
        Some(text) => Ok(text),
        None => read_message().await?.map_err(|fault| usage(format!("standard input: {fault}"))),
    }
}

fn advice(outcome: &SendOutcome) -> &'static str {
    match outcome {
        SendOutcome::Queued { cause: Some(cause), .. } if cause.kind == FailureKind::Auth => {
            "\nIt is stored. Replace the credential, or run `chatpost resume ACCOUNT`."
        }
        SendOutcome::Queued { .. } => {
            "\nIt is stored: `chatpost run` or `chatpost outbox drain` delivers it."
        }
        SendOutcome::UnknownAfterSend { .. } => {
            "\nIt is not sent again. Look in the chat, then use `chatpost outbox resolve`."
        }
        SendOutcome::Failed { .. } | SendOutcome::PartialFailed { .. } => {
            "\nFix the cause, then use `chatpost outbox retry`. The same key is not tried again."
        }
        _ => "",
    }
}

impl Send {
    pub(super) fn message(&self, to: Target, text: String) -> Message {
        let mut files = Vec::from_iter(self.file.iter().map(Media::path));
        let text = match files.first_mut() {
            _ if self.plain => Some(Payload::plain(text)),
            None => Some(Payload::markdown(text)),
            Some(first) => {
                first.caption = text;
                None
            }
        };
        let files = (!files.is_empty()).then_some(Payload::Album(files));
        let mut message = files.into_iter().chain(text).fold(Message::to(to), Message::payload);
        message = self.timeout.into_iter().fold(message, Message::wait_at_most);
        message = self.at.into_iter().fold(message, Message::send_at);
        if self.silent {
            message = message.silent();
        }
        if self.mentions {
            message = message.allow_mentions();
        }
        if self.dry_run { message.dry_run() } else { message }
    }

    pub(super) fn only_stores(&self) -> bool {
        self.no_wait || self.at.is_some()
    }

    pub(super) async fn start(&self, setup: Setup) -> Result<Chatpost> {
        let builder = match (self.dry_run, self.only_stores()) {
            (true, _) => setup.builder_without_store(),
            (false, true) => setup.builder(Delivers::Nothing),
            (false, false) => setup.builder(Delivers::OwnLanes),
        };
        Ok(builder.start().await?)
    }

    pub(super) fn exit_for(&self, outcome: &SendOutcome) -> Exit {
        match Exit::of_outcome(outcome) {
            Exit::Queued if self.only_stores() => Exit::Success,
            exit => exit,
        }
    }
}
