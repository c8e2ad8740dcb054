//! A broadcast at each adapter's own pace, on the real clock, judged by the platform's published limit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use chatpost::{Message, MessageAdapter, Relation, Target};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::engine::{on, send};
use crate::null::Null;

const LOOPBACK: &str = "http://127.0.0.1";
/// Longer than the longest period that a limit is stated for.
const DURATION: Duration = Duration::from_secs(65);

struct Limit {
    name: &'static str,
    adapter: Box<dyn MessageAdapter>,
    /// At most this many in any `per`.
    calls: usize,
    per: Duration,
    /// The rate that can be kept up.
    a_second: f64,
    /// Slack states a limit only for one channel.
    one_chat: bool,
}

struct Measured {
    name: &'static str,
    percent: f64,
    over: usize,
    longest_wait: Duration,
}

fn limits() -> Result<Vec<Limit>> {
    let limit = |name, adapter: Box<dyn MessageAdapter>, calls, seconds| {
        let (per, a_second) = (Duration::from_secs(seconds), calls as f64 / seconds as f64);
        Limit { name, adapter, calls, per, a_second, one_chat: false }
    };
    let slack = chatpost_slack::Config::new("xoxb-none").api_url(LOOPBACK).build()?;
    Ok(vec![
        limit(
            "Telegram",
            chatpost_telegram::Config::new("1:none").api_url(LOOPBACK).build()?.into(),
            30,
            1,
        ),
        limit(
            "Discord",
            chatpost_discord::Config::new("none").api_url(LOOPBACK).build()?.into(),
            50,
            1,
        ),
        Limit { one_chat: true, ..limit("Slack", slack.into(), 1, 1) },
        limit(
            "LINE",
            chatpost_line::Config::new("none").api_url(LOOPBACK).build()?.into(),
            2000,
            1,
        ),
        limit("Google Chat", chatpost_googlechat::GoogleChat::for_planning()?.into(), 3000, 60),
        // Synapse allows a burst of ten, and then one in five seconds.
        Limit {
            a_second: 0.2,
            ..limit(
                "Matrix",
                chatpost_matrix::Config::new(LOOPBACK, "none").build()?.into(),
                20,
                50,
            )
        },
    ])
}

pub(crate) async fn run(store: &str) -> Result<Value> {
    let results = try_join_all(limits()?.into_iter().map(|limit| measure(limit, store))).await?;
    let mut figures = json!({
        "lowest percent of the allowed rate": results.iter().map(|it| it.percent).reduce(f64::min),
        "all calls over the limits": results.iter().map(|it| it.over).sum::<usize>(),
    });
    for Measured { name, percent, over, longest_wait } in results {
        figures[format!("{name}: percent of the allowed rate")] = json!(percent);
        figures[format!("{name}: calls over the limit")] = json!(over);
        figures[format!("{name}: ms that a reply took at most")] =
            json!(longest_wait.as_secs_f64() * 1000.0);
    }
    Ok(figures)
}

async fn measure(limit: Limit, store: &str) -> Result<Measured> {
    let Limit { name, adapter, calls, per, a_second, one_chat } = limit;
    let arrivals = Arc::new(Mutex::new(Vec::<Instant>::new()));
    let platform = Null::paced_like(adapter, arrivals.clone());
    let post = on(&format!("{store}-{name}")).account("bot", platform).start().await?;
    let to = |chat: usize| Target::new("bot", chat.to_string());
    let targets = (1..=(a_second * 80.0) as usize).map(|chat| to(if one_chat { 1 } else { chat }));
    post.broadcast(Message::to(to(1)).markdown("News"), targets).await;

    let (started, mut longest_wait) = (Instant::now(), Duration::ZERO);
    for chat in 1_000_000.. {
        sleep(
            Duration::from_millis(fastrand::u64(4000..8000))
                .mul_f64((1.0 / a_second).max(1.0).sqrt()),
        )
        .await;
        if started.elapsed() > DURATION {
            break;
        }
        let asked = Instant::now();
        send(post.clone(), Message::to(to(chat)).markdown("Hi").relation(Relation::Reply)).await?;
        longest_wait = longest_wait.max(asked.elapsed());
        if one_chat {
            arrivals.lock().retain(|&arrival| arrival < asked);
        }
    }
    post.abort().await;

    let mut arrivals = arrivals.lock().clone();
    arrivals.retain(|&arrival| arrival >= started);
    let over = arrivals.windows(calls + 1).filter(|run| run[calls] - run[0] < per).count();
    let span = arrivals
        .last()
        .zip(arrivals.first())
        .map_or(Duration::ZERO, |(last, first)| *last - *first);
    let share = arrivals.len().saturating_sub(1) as f64 / span.as_secs_f64() / a_second;
    Ok(Measured { name, percent: share * 100.0, over, longest_wait })
}
