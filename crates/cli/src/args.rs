//! The command line. Scripts depend on these spellings.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chatpost::{EventState, MessageState, Target};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Parser, Subcommand};
use strum::VariantNames;

/// Makes a bot's messages arrive once, in order and readable.
#[derive(Debug, Parser)]
#[command(name = "chatpost", version)]
pub(crate) struct Args {
    /// The config file [default: chatpost.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Log more; twice for still more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Deliver and recover until stopped; with a command, also answer messages
    Run(Run),
    /// Send a message
    #[command(after_help = "Exit status: 0 sent, suppressed or stored; 1 failed or partial; \
        2 usage; 3 unknown; 4 still queued.")]
    Send(Send),
    /// Look at or work through the stored messages
    #[command(subcommand)]
    Outbox(OutboxCommand),
    /// Look at or work through the received events and dead letters
    #[command(subcommand)]
    Inbox(InboxCommand),
    /// Show each account's health and backlog
    #[command(after_help = "Exit status: 0 if nothing needs an operator, otherwise 1.")]
    Status(Format),
    /// Check the config, the store and the credentials, without posting
    Doctor(Format),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Let an account send again, after its credential was refused
    Resume {
        /// The account
        account: String,
    },
    /// Show the requests that a text would become
    Render(Render),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Render {
    /// The channel to render for
    #[arg(long)]
    pub(crate) channel: String,
    /// The text, in Markdown [default: standard input]
    pub(crate) text: Option<String>,
    /// Take the text exactly as it is written
    #[arg(long)]
    pub(crate) plain: bool,
    /// One JSON value a line
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Run {
    /// Let this sender reach the command: ID, ACCOUNT:ID, or * for anyone
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub(crate) allow: Vec<String>,
    /// Catches a command with no `--` before it, which clap would only call unexpected.
    #[arg(hide = true, value_name = "COMMAND", value_parser = misplaced)]
    _misplaced: Vec<String>,
    /// Run for each message, with its text on standard input; the output is the answer
    #[arg(last = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Send {
    /// Where to send
    #[arg(value_name = "ACCOUNT:CHAT", required_unless_present = "batch")]
    pub(crate) to: Option<Target>,
    /// The text, in Markdown [default: standard input]
    #[arg(allow_negative_numbers = true)]
    pub(crate) text: Option<String>,
    /// Read JSON lines {"to","text","key"} from standard input
    #[arg(long, conflicts_with_all = ["to", "text", "key", "thread", "reply_to"])]
    pub(crate) batch: bool,
    /// Send this file, with the text as its caption; several make an album
    #[arg(long, value_name = "PATH", conflicts_with_all = ["batch", "stream"])]
    pub(crate) file: Vec<PathBuf>,
    /// Store it for this time, such as 2027-03-01T09:00:00+01:00, or after a delay, such as 90m
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "stream")]
    pub(crate) at: Option<SystemTime>,
    /// An idempotency key: the same key never posts twice
    #[arg(long)]
    pub(crate) key: Option<String>,
    /// Post in this thread or topic
    #[arg(long, value_name = "ID")]
    pub(crate) thread: Option<String>,
    /// Reply to this message
    #[arg(long, value_name = "ID")]
    pub(crate) reply_to: Option<String>,
    /// Post without a notification
    #[arg(long)]
    pub(crate) silent: bool,
    /// Show the text exactly as it is written
    #[arg(long)]
    pub(crate) plain: bool,
    /// Let mentions in the text notify people
    #[arg(long)]
    pub(crate) mentions: bool,
    /// Show standard input in a preview as it comes
    #[arg(long, conflicts_with_all = ["text", "batch"])]
    pub(crate) stream: bool,
    /// Check the message, but neither store nor send it
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Only store it, for `run` or `outbox drain` to deliver
    #[arg(long)]
    pub(crate) no_wait: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// How long to wait for the outcome [default: 30; for a batch, no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum OutboxCommand {
    /// List every retained message
    List(List<MessageState>),
    /// Show a message's parts, attempts and errors, and what to do next
    Show(Show),
    /// Send what is missing of failed, expired or cancelled messages
    Retry(Selection<MessageState>),
    /// Withdraw what has not been sent of queued messages
    Cancel(Selection<MessageState>),
    /// Erase finished messages; their keys still stand
    Purge(Selection<MessageState>),
    /// Settle unknown_after_send messages, after a look at the chat
    Resolve {
        #[command(flatten)]
        which: Selection<MessageState>,
        /// The parts in doubt are in the chat
        #[arg(long, required_unless_present = "not_sent", conflicts_with = "not_sent")]
        sent: bool,
        /// They are not, so send them
        #[arg(long)]
        not_sent: bool,
    },
    /// Deliver until nothing is queued or sending, then exit
    Drain {
        /// Give up after this long, with exit status 4
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum InboxCommand {
    /// List every retained event
    List(List<EventState>),
    /// Show an event, its raw form and its last error, and what to do next
    Show(Show),
    /// Give dead letters, or events that the allow-list dropped, another turn
    Retry(Selection<EventState>),
    /// Erase finished events; a redelivery is still a duplicate
    Purge(Selection<EventState>),
}

/// The states of a message, or of an event.
pub(crate) trait State:
    VariantNames + FromStr<Err = strum::ParseError> + Clone + std::marker::Send + Sync + 'static
{
}

impl State for MessageState {}
impl State for EventState {}

#[derive(Debug, clap::Args)]
pub(crate) struct Filter<S: State> {
    /// Only those in this state
    #[arg(long, value_parser = PossibleValuesParser::new(S::VARIANTS).try_map(|state| state.parse::<S>()))]
    pub(crate) state: Option<S>,
    /// Only this account's
    #[arg(long)]
    pub(crate) account: Option<String>,
    /// Only this chat's
    #[arg(long, allow_negative_numbers = true)]
    pub(crate) chat: Option<String>,
    /// Only those stored at least this long ago, such as 7d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    pub(crate) older_than: Option<Duration>,
    /// Only those stored less than this long ago, such as 90m
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    pub(crate) newer_than: Option<Duration>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct List<S: State> {
    #[command(flatten)]
    pub(crate) filter: Filter<S>,
    /// One JSON object a line, instead of a table
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Selection<S: State> {
    /// Which ones; or give --state, for all that `list` shows with the same filters
    #[arg(value_name = "ID", required_unless_present = "state",
        conflicts_with_all = ["state", "account", "chat", "older_than", "newer_than"])]
    pub(crate) ids: Vec<i64>,
    #[command(flatten)]
    pub(crate) filter: Filter<S>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Show {
    /// Its id, as `list` gives it
    pub(crate) id: i64,
    /// As one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Format {
    /// One JSON object a line
    #[arg(long)]
    pub(crate) json: bool,
}

fn misplaced(_: &str) -> Result<String, &'static str> {
    Err("put `--` before the command, as in `chatpost run -- cat`")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds")
}

fn time(text: &str) -> Result<SystemTime, &'static str> {
    let delayed = || SystemTime::now().checked_add(humantime::parse_duration(text).ok()?);
    let time = chrono::DateTime::parse_from_rfc3339(text).ok().map(Into::into).or_else(delayed);
    time.ok_or("expected a time with its zone, as in 2027-03-01T09:00:00Z, or a delay, as in 90m")
}
