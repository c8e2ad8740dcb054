//! The library and its store under steady traffic, for months of wall-clock time.
//!
//! `cargo xtask soak` runs this.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod platform;
mod traffic;
mod usage;

use std::process::ExitCode;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use chatpost::{Allow, Chatpost, Clock, OutcomeStream, SendOutcome, Timestamp};
use clap::Parser;

use self::platform::Forgetful;
use self::usage::{GAUGES, mean};

const CONVERSATIONS_A_SECOND: u32 = 10;
const DAY: Duration = Duration::from_hours(24);
/// The longest-lived marks are kept for 30 days, which this makes two minutes.
const SECONDS_A_DAY: u32 = 4;
/// For each deadline on the wall clock, so that no leap cuts work short.
const PATIENCE: Duration = Duration::from_hours(20 * 24);

static SENT: AtomicU64 = AtomicU64::new(0);
static NOT_SENT: AtomicU64 = AtomicU64::new(0);

/// Keeps a bot busy with ever-new conversations, and checks that what it uses levels off
#[derive(Parser)]
#[command(bin_name = "cargo xtask soak")]
struct Args {
    /// How long to run. The store takes three minutes to fill, which must fit in the first third
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(9..=10_000))]
    minutes: u32,
    /// Keep every message, to see the check fail
    #[arg(long)]
    no_pruning: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let (args, folder) = (Args::parse(), tempfile::tempdir().unwrap());
    let (platform, ask) = Forgetful::new();
    let builder = Chatpost::builder()
        .sqlite(folder.path().join("soak.db"))
        .account("soak", platform)
        .clock(Clock::reading(leaping))
        .retention(if args.no_pruning { Duration::MAX } else { Duration::from_secs(30) })
        .expiry(PATIENCE)
        .turn_timeout(PATIENCE);
    tokio::spawn(count(builder.outcomes()));
    let post = builder.start().await.unwrap();
    let bot = post.clone();
    tokio::spawn(async move { bot.serve(Allow::anyone(), traffic::answer).await.unwrap() });

    println!(
        "| Minute | Day |   Sent | {} |",
        GAUGES.map(|it| format!("{:>11}", it.name)).join(" | ")
    );
    println!("|-------:|----:|-------:|{}", "------------:|".repeat(GAUGES.len()));
    let mut samples = GAUGES.map(|_| Vec::with_capacity(args.minutes as usize * 60));
    let mut pace = tokio::time::interval(Duration::from_secs(1) / CONVERSATIONS_A_SECOND);
    let mut started = 0;
    for minute in 1..=args.minutes {
        for _second in 0..60 {
            for _ in 0..CONVERSATIONS_A_SECOND {
                pace.tick().await;
                tokio::spawn(traffic::converse(post.clone(), ask.clone(), started));
                started += 1;
            }
            for (gauge, samples) in GAUGES.iter().zip(&mut samples) {
                samples.push((gauge.read)(folder.path()));
            }
        }
        let means = samples.each_ref().map(|it| format!("{:11.0}", mean(&it[it.len() - 60..])));
        let (day, sent) = (minute * 60 / SECONDS_A_DAY, SENT.load(Relaxed));
        println!("| {minute:6} | {day:3} | {sent:6} | {} |", means.join(" | "));
    }

    println!("\n| Mean        | Middle third | Last third |   At most | Verdict |");
    println!("|-------------|-------------:|-----------:|----------:|---------|");
    let growing = GAUGES.iter().zip(&samples).filter(|(gauge, it)| !gauge.is_level(it)).count();

    // A bot that has stopped working is level too, and work that never ends piles up slowly.
    let deadline = Instant::now() + Duration::from_secs(60);
    while (SENT.load(Relaxed) < started || unfinished(&post).await > 0) && Instant::now() < deadline
    {
        pace.tick().await;
    }
    let left = unfinished(&post).await;
    post.shutdown().await;
    let (sent, not_sent) = (SENT.load(Relaxed), NOT_SENT.load(Relaxed));
    println!("\n{started} conversations: {sent} sent, {not_sent} not, {left} left unfinished.");
    let is_clean = (growing, sent, not_sent, left) == (0, started, 0, 0);
    if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn unfinished(post: &Chatpost) -> u64 {
    let accounts = post.status().await.unwrap();
    let messages = accounts.iter().flat_map(|it| &it.outbox).map(|it| it.count);
    messages.chain(accounts.iter().flat_map(|it| &it.inbox).map(|it| it.count)).sum()
}

/// The wall clock runs at its usual pace, so that back-offs take time, but keeps leaping a day.
fn leaping() -> Timestamp {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Timestamp::from(SystemTime::now()) + DAY * (START.elapsed().as_secs() as u32 / SECONDS_A_DAY)
}

async fn count(mut outcomes: OutcomeStream) {
    while let Some(outcome) = outcomes.next().await {
        if let Ok((_, SendOutcome::Sent { .. })) = outcome {
            SENT.fetch_add(1, Relaxed);
        } else {
            eprintln!("not sent: {outcome:?}");
            NOT_SENT.fetch_add(1, Relaxed);
        }
    }
}
