//! `send` and `outbox`.

use std::time::Duration;

use chatpost::FailureKind;
use chatpost_testkit::{Fault, Mishap, Op};
use chatpost_tests::finish;
use serde_json::json;

use crate::with_telegram;

#[tokio::test]
async fn text_comes_from_the_argument_or_standard_input_and_a_key_posts_once() {
    let (home, telegram) = with_telegram();
    let question = telegram.say(-5, 7, "?").to_string();
    for _ in 0..2 {
        let flags = ["--key", "k", "--thread", "9", "--reply-to", &question, "--silent", "--json"];
        let sent = home.run(&[&["send", "tg:-5", "one"], &flags[..]].concat()).await;
        let report = json!({ "id": 1, "state": "sent", "platform_ids": ["2"], "possible_duplicate": false, "error": null });
        assert_eq!((sent.code, sent.json()), (0, vec![report]), "{sent:?}");
    }
    assert_eq!(
        home.pipe("\u{FEFF}two\r\n*lines*\r\n", &["send", "tg:-5", "--plain"]).await.code,
        0
    );
    assert_eq!(
        home.run(&["send", "tg:-5", "three", "--dry-run"]).await.out,
        "suppressed (dry_run)\n"
    );

    let shown = telegram.messages(-5);
    assert_eq!(telegram.visible(-5), ["one", "two\n*lines*"]);
    assert_eq!((shown[0].topic, shown[0].reply_to, shown[0].silent), (Some(9), Some(1), true));
}

#[tokio::test]
async fn each_outcome_has_its_exit_status_and_is_listed() {
    let (home, telegram) = with_telegram();
    for (chat, fault, code, words) in [
        ("1", Fault::Before(Mishap::Refused(FailureKind::NotFound)), 1, "chat not found"),
        ("2", Fault::After(Mishap::Reset), 3, "unknown whether part 1 was posted"),
        ("3", Fault::Before(Mishap::RateLimit(Duration::from_secs(900))), 4, "retry after 900"),
        ("4", Fault::Before(Mishap::Refused(FailureKind::Auth)), 4, "the bot token was refused"),
    ] {
        telegram.faults.on(Op::Send).in_chat(chat).inject(fault);
        let ran = home
            .run(&["send", &format!("tg:{chat}"), "x\u{1b}[2J\u{9b}", "--timeout", "1.5"])
            .await;
        assert!(ran.code == code && ran.err.contains(words), "{ran:?}");
    }
    let states: Vec<_> =
        home.outbox().await.iter().map(|message| message["state"].clone()).collect();
    assert_eq!(states, ["failed", "unknown_after_send", "queued", "queued"]);

    let listed = home.run(&["outbox", "list", "--state", "failed", "--json"]).await;
    let [failed] = &listed.json()[..] else { panic!("{listed:?}") };
    assert_eq!((&failed["to"], &failed["text"]), (&json!("tg:1"), &json!("x\u{1b}[2J\u{9b}")));
    let table = home.run(&["outbox", "list"]).await.out;
    assert!(table.lines().count() == 5 && !(table + &listed.out).contains(['\u{1b}', '\u{9b}']));

    let drained = home.run(&["outbox", "drain"]).await;
    assert!(
        drained.code == 4 && drained.err.contains("2 still queued, because the account is paused"),
        "{drained:?}"
    );
    assert_eq!(home.run(&["resume", "tg"]).await.code, 0);
    assert_eq!(home.run(&["send", "tg:4", "next"]).await.code, 0);
    assert_eq!(telegram.visible(4).len(), 2);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_standard_error_that_cannot_be_written_changes_no_outcome_or_exit_status() {
    let (home, telegram) = with_telegram();
    telegram.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    let ran = finish(home.shell("chatpost send tg:5 x 2>/dev/full").spawn().unwrap()).await;
    assert_eq!((ran.code, ran.out.as_str()), (3, "message 1: unknown_after_send\n"));
}

#[tokio::test]
async fn bad_input_is_a_usage_error_that_names_the_cause_and_stores_nothing() {
    let (home, telegram) = with_telegram();
    for (input, args, words) in [
        (vec![], &["send", "12345", "x"][..], "write it as ACCOUNT:CHAT"),
        (vec![], &["send", "slack:1", "x"], "the accounts are: tg"),
        (vec![], &["send", "tg:bob", "x"], "a Telegram chat is a number"),
        (vec![], &["send", "tg:5", "x", "--timeout", "-1"], "-1"),
        (vec![0xFF, 0xFE, b'h', 0], &["send", "tg:5"], "not UTF-8"),
        (vec![b'x'; 3 << 20], &["send", "tg:5"], "the limit is 2097152 bytes"),
    ] {
        let ran = home.pipe(input, args).await;
        assert!(ran.code == 2 && ran.err.contains(words), "{ran:?}");
    }
    assert_eq!((home.outbox().await.len(), telegram.faults.calls().len()), (0, 0));
}

#[tokio::test]
async fn a_corrupt_store_is_named_and_nothing_is_sent() {
    let (home, telegram) = with_telegram();
    std::fs::write(home.path("chatpost.db"), "garbage ".repeat(100)).unwrap();
    let ran = home.run(&["send", "tg:5", "x"]).await;
    assert!(
        ran.code == 1 && ran.err.contains("corrupt") && ran.err.contains("chatpost.db"),
        "{ran:?}"
    );
    assert_eq!(telegram.faults.calls(), []);
}

#[tokio::test]
async fn no_wait_only_stores_and_drain_delivers() {
    let (home, telegram) = with_telegram();
    for text in ["1", "2"] {
        assert_eq!(home.run(&["send", "tg:5", text, "--no-wait"]).await.code, 0);
    }
    assert_eq!(telegram.faults.calls(), []);
    telegram.server.set_reachable(false);
    assert_eq!(home.run(&["outbox", "drain", "--timeout", "0.2"]).await.code, 4);

    telegram.server.set_reachable(true);
    assert_eq!(home.run(&["outbox", "drain"]).await.code, 0);
    assert_eq!(telegram.visible(5), ["1", "2"]);
}

#[tokio::test]
async fn many_sends_at_once_all_arrive_with_or_without_a_run_beside_them() {
    for beside_a_run in [false, true] {
        let (home, telegram) = with_telegram();
        let _run = beside_a_run.then(|| home.spawn(&["run"]));
        let send = |number: i64| home.spawn(&["send", &format!("tg:{}", 1 + number % 3), "x"]);
        for sender in (0..12).map(send).collect::<Vec<_>>() {
            let ran = finish(sender).await;
            assert_eq!(ran.code, 0, "{ran:?}");
        }
        assert_eq!([1, 2, 3].map(|chat| telegram.visible(chat).len()), [4; 3]);
    }
}
