//! `send --batch`: many messages, from JSON lines.
//!
//! Lines are stored as they come, so input may be endless. A bad line is reported and stops nothing.

use std::collections::BTreeMap;
use std::io::{Stdout, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use chatpost::{Chatpost, Error, Message, MessageId, Refusal, Relation, SendOutcome};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use super::report::Report;
use crate::args::Send;
use crate::config::Setup;
use crate::exit::Exit;
use crate::input::Lines;
use crate::signals::shut_down_on_signal;
use crate::terminal::{tell, write_json};

const LINES_PER_COMMIT: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    to: String,
    text: String,
    key: Option<String>,
    thread: Option<String>,
}

pub(crate) async fn run(setup: Setup, args: Send) -> Result<Exit> {
    let post = args.start(setup).await?;
    let signalled = shut_down_on_signal(&post)?;
    let tally = Mutex::new(Tally::new(&args));
    // Only ids wait here, so that a million lines take little memory.
    let (stored, mut to_await) = mpsc::unbounded_channel();

    let store = async {
        let (stored, mut lines) = (stored, Lines::of_stdin());
        while let Some(chunk) =
            signalled.run_until_cancelled(read_chunk(&mut lines, &args, &tally)).await
        {
            let Some(chunk) = chunk? else { return Ok(()) };
            store_chunk(&post, chunk, &args, &tally, &stored).await?;
        }
        anyhow::bail!("interrupted: no line after {} was stored", tally.lock().last_stored)
    };
    let store = async {
        let exit = store.await.map_or_else(|error| Exit::report(&error), |()| Exit::Success);
        shut_down_after(args.timeout, post.clone());
        exit
    };
    let follow = async {
        while let Some((line, id)) = to_await.recv().await {
            let outcome = post.delivery(id).await?.outcome_within(Duration::MAX).await;
            tally.lock().count(line, Some(id), &outcome);
        }
        anyhow::Ok(())
    };
    let (stored, followed) = tokio::join!(store, follow);
    post.shutdown().await;
    let exit = tally.into_inner().finish();
    followed.map(|()| exit.max(stored))
}

/// A shutdown ends every wait, with whatever is left reported as queued.
fn shut_down_after(timeout: Option<Duration>, post: Chatpost) {
    tokio::spawn(async move {
        tokio::time::sleep(timeout.unwrap_or(Duration::MAX)).await;
        post.shutdown().await;
    });
}

type Chunk = Vec<(usize, Message)>;

/// The lines that are at hand, or `None` at the end of the input.
async fn read_chunk(
    lines: &mut Lines,
    args: &Send,
    tally: &Mutex<Tally<'_>>,
) -> Result<Option<Chunk>> {
    let mut chunk = Vec::new();
    loop {
        let Some((number, line)) = lines.next().await.context("cannot read standard input")? else {
            return Ok((!chunk.is_empty()).then_some(chunk));
        };
        match line.and_then(|line| parse(&line, args)) {
            Ok(message) => chunk.push((number, message)),
            Err(fault) => tally.lock().refuse(number, &fault.into()),
        }
        if chunk.len() == LINES_PER_COMMIT || !lines.has_more_at_hand() {
            return Ok(Some(chunk));
        }
    }
}

fn parse(line: &str, args: &Send) -> Result<Message, Refusal> {
    // serde would take an array for the fields in order, and has few words for anything else.
    if !line.trim_start().starts_with('{') {
        let fault = "expected one JSON object a line, with no array, comment or code fence";
        return Err(Refusal::Invalid(fault.into()));
    }
    let Line { to, text, key, thread } = serde_json::from_str(line).map_err(|error| {
        // serde counts lines within this one.
        Refusal::Invalid(error.to_string().replace(" at line 1 column ", " at column "))
    })?;
    let message = args.message(to.parse()?, text).relation(Relation::Broadcast);
    Ok(thread.into_iter().fold(key.into_iter().fold(message, Message::key), Message::thread))
}

async fn store_chunk(
    post: &Chatpost,
    chunk: Chunk,
    args: &Send,
    tally: &Mutex<Tally<'_>>,
    stored: &mpsc::UnboundedSender<(usize, MessageId)>,
) -> Result<()> {
    let (numbers, messages): (Vec<_>, Vec<_>) = chunk.into_iter().unzip();
    let mut fatal = None;
    for (line, result) in numbers.into_iter().zip(post.enqueue_all(messages).await) {
        let tally = &mut *tally.lock();
        match result.as_ref().map(|delivery| (delivery.id(), delivery.outcome_now())) {
            Ok((Some(id), None)) if !args.only_stores() => drop(stored.send((line, id))),
            Ok((id, outcome)) => {
                tally.count(
                    line,
                    id,
                    &outcome.unwrap_or(SendOutcome::Queued { cause: None, recorded: true }),
                );
            }
            Err(error) if Exit::of_error(error) == Exit::Usage => tally.refuse(line, error),
            Err(error) => drop(fatal.get_or_insert((line, error.clone()))),
        }
        if result.is_ok() {
            tally.stored(line);
        }
    }
    let Some((line, error)) = fatal else { return Ok(()) };
    Err(error).with_context(|| format!("standard input, line {line}: stopped here"))
}

/// What has become of the lines so far.
struct Tally<'a> {
    args: &'a Send,
    out: Stdout,
    bar: ProgressBar,
    states: BTreeMap<&'static str, usize>,
    last_stored: usize,
    exit: Exit,
}

impl<'a> Tally<'a> {
    fn new(args: &'a Send) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} messages, {eta} left");
        let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
        let (out, states) = (std::io::stdout(), BTreeMap::new());
        Self { args, out, bar, states, last_stored: 0, exit: Exit::Success }
    }

    fn stored(&mut self, line: usize) {
        self.last_stored = line;
        self.bar.inc_length(1);
    }

    fn count(&mut self, line: usize, id: Option<MessageId>, outcome: &SendOutcome) {
        #[derive(Serialize)]
        struct Numbered<'a> {
            line: usize,
            #[serde(flatten)]
            report: Report<'a>,
        }
        let (report, exit) = (Report::new(id, outcome), self.args.exit_for(outcome));
        *self.states.entry(report.state()).or_default() += 1;
        self.bar.inc(1);
        // Thousands that are queued for one cause need saying only once.
        if exit > Exit::Queued || exit > self.exit {
            self.complain(line, outcome);
        }
        self.exit = self.exit.max(exit);
        if self.args.json {
            // Delivery goes on even if nobody is reading.
            write_json(&mut self.out, &Numbered { line, report }).ok();
        }
    }

    fn refuse(&mut self, line: usize, error: &Error) {
        *self.states.entry("refused").or_default() += 1;
        self.exit = Exit::Usage;
        self.complain(line, error);
        if self.args.json {
            let refused = json!({ "line": line, "state": "refused", "error": error.to_string() });
            write_json(&mut self.out, &refused).ok();
        }
    }

    fn complain(&self, line: usize, fault: &impl ToString) {
        let fault: String = fault.to_string().chars().take(600).collect();
        self.bar.suspend(|| tell(&format!("error: standard input, line {line}: {fault}")));
    }

    fn finish(mut self) -> Exit {
        self.bar.finish_and_clear();
        if !self.args.json {
            let counts: Vec<_> =
                self.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
            let summary = if counts.is_empty() { "no messages".into() } else { counts.join(", ") };
            writeln!(self.out, "{summary}").ok();
        }
        self.exit
    }
}
