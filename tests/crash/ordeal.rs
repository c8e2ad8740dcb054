//! One channel's run: a bot that repeats what it is asked, and all that is done to it.

use std::process::Stdio;
use std::time::Duration;

use chatpost_testkit::{Fault, Faults, Mishap, Op};
use chatpost_tests::{Home, deliver, reserve_port};
use indicatif::ProgressBar;
use tokio::time::{Instant, sleep};

use crate::channels::{Platform, Start};
use crate::verdict::Verdict;

/// Longer than any back-off or settle delay. After this long with no new answer, none is coming.
const PATIENCE: Duration = Duration::from_secs(150);

/// How long a kill waits for a request.
const SHORT_LIFE: Duration = Duration::from_secs(2);
/// A send in doubt stalls its chat until one process has outlived the settle delay. After this many
/// kills in a row that met no request, the bot is given a long life.
const IDLE_KILLS: usize = 4;
const LONG_LIFE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Size {
    /// How many questions each bot gets
    #[arg(long, default_value_t = 200)]
    pub(crate) messages: usize,
    /// How often each bot is killed
    #[arg(long, default_value_t = 10)]
    pub(crate) kills: usize,
}

pub(crate) async fn run(
    binary: &'static str,
    start: Start,
    size: Size,
    bar: &ProgressBar,
) -> Verdict {
    let chats = (size.messages / 200).clamp(10, 100);
    let (platform, home) = (start(chats), Home::new(binary));
    let (_port, address) = reserve_port();
    let listen = platform.webhooks.as_ref().map(|_| format!("listen = \"{address}\""));
    let listen = listen.unwrap_or_default();
    home.configure(format!("{listen}\n[accounts.bot]\npacing = false\n{}", platform.account));

    if let Some(webhooks) = platform.webhooks.clone() {
        tokio::spawn(deliver(webhooks, vec![address], "bot"));
    }
    let (asked, in_flight) = torment(&home, &platform, chats, size, bar).await;
    bar.finish_with_message("done");
    let shown = Vec::from_iter((0..chats).map(&platform.visible));
    let verdict = Verdict::of(&asked, &shown, &home.outbox().await, platform.settles, in_flight);
    if !verdict.is_clean() {
        for list in [["outbox", "list", "--state=failed"], ["inbox", "list", "--state=dead_letter"]]
        {
            let listed = home.run(&list).await.out;
            bar.suspend(|| eprint!("{listed}"));
        }
    }
    verdict
}

/// Gives the questions of each chat, and how many kills came on the heels of a request.
async fn torment(
    home: &Home,
    platform: &Platform,
    chats: usize,
    size: Size,
    bar: &ProgressBar,
) -> (Vec<Vec<String>>, usize) {
    let Platform { faults, say, visible, .. } = platform;
    let start = || {
        home.command(&["run", "--allow", "*", "--", "cat"]).stderr(Stdio::null()).spawn().unwrap()
    };
    let unanswered =
        || Vec::from_iter((0..chats).filter(|&chat| !visible(chat).iter().any(|it| it == "hello")));
    let (mut bot, began) = (start(), Instant::now());
    // A first start answers no history, so each chat greets until the bot is known to be listening.
    let mut pause = Duration::from_secs(1);
    while let silent @ [_, ..] = &unanswered()[..]
        && began.elapsed() < PATIENCE
    {
        silent.iter().for_each(|&chat| say(chat, "hello"));
        sleep(pause).await;
        // A bot that is merely slow must not be buried in greetings.
        pause = pause.mul_f64(1.5);
    }

    let (mut dice, mut asked, mut number) =
        (fastrand::Rng::with_seed(1), vec![Vec::new(); chats], 0);
    let mut ask_up_to = |total| {
        while number < total {
            let (chat, question) = (number % chats, format!("q{number:06}"));
            say(chat, &question);
            asked[chat].push(question);
            number += 1;
        }
    };
    let (mut mid_request, mut idle) = (0, 0);
    for kill in 0..size.kills {
        spoil_the_network(faults, &mut dice);
        let life = if idle < IDLE_KILLS { SHORT_LIFE } else { LONG_LIFE };
        let (sends, deadline) = (faults.count(Op::Send), Instant::now() + life);
        let share = size.messages / size.kills;
        ask_up_to(size.messages * kill / size.kills + share / 2);
        // Each kill comes as a request arrives, or soon after.
        let wanted = sends + dice.usize(1..=share.max(1));
        while faults.count(Op::Send) < wanted && Instant::now() < deadline {
            sleep(Duration::from_millis(2)).await;
        }
        match faults.count(Op::Send) >= wanted {
            true => (mid_request, idle) = (mid_request + 1, 0),
            false => idle += 1,
        }
        ask_up_to(size.messages * (kill + 1) / size.kills);
        sleep(Duration::from_millis(dice.u64(0..10))).await;
        bot.kill().await.unwrap();
        bot = start();
        bar.inc(1);
    }
    ask_up_to(size.messages);
    faults.clear();

    // Whatever would be repeated or reordered comes before the answer to this.
    (0..chats).for_each(|chat| say(chat, "goodbye"));
    let (mut sends, mut last_news) = (0, Instant::now());
    let mut waiting = Vec::from_iter(0..chats);
    while !waiting.is_empty() && last_news.elapsed() < PATIENCE {
        bar.set_message(format!("{} chats are catching up", waiting.len()));
        sleep(Duration::from_millis(500 + size.messages as u64 / 5)).await;
        // Reading every chat is slow, so that waits for a lull.
        match std::mem::replace(&mut sends, faults.count(Op::Send)) == sends {
            true => waiting.retain(|&chat| !visible(chat).iter().any(|it| it == "goodbye")),
            false => last_news = Instant::now(),
        }
    }
    bot.kill().await.unwrap();
    (asked, mid_request)
}

/// One fault for the next life of the bot. Its other sends are slow enough for a kill to find.
fn spoil_the_network(faults: &Faults, dice: &mut fastrand::Rng) {
    let (op, fault) = match dice.u8(..8) {
        0 => (Op::Send, Fault::Before(Mishap::Reset)),
        1 => (Op::Send, Fault::After(Mishap::Reset)),
        2 => (Op::Send, Fault::After(Mishap::ServerError)),
        3 => (Op::Send, Fault::After(Mishap::Garbage)),
        4 => (Op::Send, Fault::AcceptLate(Duration::from_millis(300))),
        5 => (Op::Send, Fault::After(Mishap::Hang)),
        6 => (Op::LookUp, Fault::Before(Mishap::Reset)),
        _ => (Op::Receive, Fault::After(Mishap::Reset)),
    };
    faults.clear();
    faults.on(op).after(dice.usize(..3)).inject(fault);
    faults.on(Op::Send).always().inject(Fault::Slow(Duration::from_millis(10)));
}
