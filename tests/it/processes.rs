//! Several processes on one SQLite store, through kills and a disk that takes no more.

use std::process::Stdio;
use std::time::Duration;

use chatpost_testkit::{Fault, Op, eventually};
use chatpost_tests::{finish, signal};
use rustix::process::Signal;
use tokio::time::sleep;

use crate::with_telegram;

#[tokio::test]
async fn a_slow_send_is_left_alone_by_three_recoveries_and_its_key_posts_once() {
    let (home, telegram) = with_telegram();
    telegram.faults.on(Op::Send).inject(Fault::Slow(Duration::from_secs(3)));
    let send = ["send", "tg:1", "x", "--key", "k", "--json"];
    let slow = home.spawn(&send);
    eventually(|| telegram.faults.count(Op::Send) == 1).await;
    for _ in 0..3 {
        home.run(&["outbox", "drain", "--timeout", "0.2"]).await;
    }
    let (again, first) = (home.run(&send).await, finish(slow).await);
    assert_eq!((first.code, first.json()), (0, again.json()));
    assert_eq!(telegram.faults.count(Op::Send), 1);
}

#[tokio::test]
async fn senders_and_three_workers_are_killed_and_frozen_and_nothing_is_lost_or_repeated() {
    let (home, telegram) = with_telegram();
    telegram.faults.on(Op::Send).always().inject(Fault::Slow(Duration::from_millis(10)));
    let worker = || home.command(&["run"]).stderr(Stdio::null()).spawn().unwrap();
    let chat = |number: usize| 1 + number as i64 % 3;
    let send = |number: usize| {
        let (to, text) = (format!("tg:{}", chat(number)), number.to_string());
        home.spawn(&["send", &to, &text, "--key", &text])
    };
    let (mut workers, mut random) = ([worker(), worker(), worker()], fastrand::Rng::with_seed(1));
    for round in 0..9 {
        let numbers = round * 4..round * 4 + 4;
        let mut senders: Vec<_> = numbers.clone().map(send).collect();
        sleep(Duration::from_millis(random.u64(10..80))).await;
        senders[0].kill().await.unwrap();
        workers[round % 3].kill().await.unwrap();
        workers[round % 3] = worker();
        signal(&workers[(round + 1) % 3], Signal::STOP);
        sleep(Duration::from_millis(200)).await;
        signal(&workers[(round + 1) % 3], Signal::CONT);
        // A script that was cut short runs again, with the same keys.
        for sender in numbers.map(send).collect::<Vec<_>>() {
            let ran = finish(sender).await;
            assert!(matches!(ran.code, 0 | 3), "{ran:?}");
        }
    }

    let outbox = home.outbox().await;
    assert_eq!(outbox.len(), 36);
    for message in outbox {
        let text = message["text"].as_str().unwrap();
        let posts =
            telegram.visible(chat(text.parse().unwrap())).iter().filter(|it| *it == text).count();
        assert!(posts == 1 || posts == 0 && message["state"] == "unknown_after_send", "{message}");
    }
}

/// A limit on the size of files stands in for a full disk, which takes privileges to make.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_store_that_cannot_grow_refuses_new_work_and_recovers_without_a_restart() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let (home, telegram) = with_telegram();
    let shell = |limit: &str, args: &str| {
        home.shell(&format!("trap '' XFSZ; {limit} exec chatpost {args}")).spawn().unwrap()
    };
    let worker = shell("", "run --allow 5 -- cat");
    let limit_worker = |current| {
        let pid = Pid::from_raw(worker.id().unwrap().try_into().unwrap());
        prlimit(pid, Resource::Fsize, Rlimit { current, ..getrlimit(Resource::Fsize) }).unwrap();
    };
    telegram.say(5, 5, "before");
    eventually(|| telegram.visible(5) == ["before"]).await;

    limit_worker(Some(1));
    telegram.say(5, 5, "during");
    let refused = finish(shell("ulimit -f 1;", "send tg:6 refused")).await;
    assert!(refused.code == 1 && refused.err.contains("store"), "{refused:?}");
    sleep(Duration::from_secs(1)).await;
    assert_eq!((telegram.visible(5).len(), telegram.unconfirmed().len()), (1, 1));

    limit_worker(getrlimit(Resource::Fsize).current);
    eventually(|| telegram.visible(5) == ["before", "during"]).await;
    assert_eq!(home.run(&["send", "tg:6", "after"]).await.code, 0);
    assert_eq!(telegram.visible(6), ["after"]);
}
