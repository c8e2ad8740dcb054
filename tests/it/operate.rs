//! An operator's commands and endpoints, most of them beside a running worker.

use std::net::SocketAddr;

use chatpost::FailureKind;
use chatpost_telegram::fake::{FakeTelegram, TOKEN, USERNAME};
use chatpost_testkit::{Fault, Mishap, Op, eventually, secs};
use chatpost_tests::{Home, client, free_address, until};
use serde_json::{Value, json};

use crate::{account, home, with_telegram};

const REFUSED: Fault = Fault::Before(Mishap::Refused(FailureKind::NotFound));

async fn run(home: &Home, line: &str) -> chatpost_tests::Ran {
    home.run(&line.split(' ').collect::<Vec<_>>()).await
}

async fn field(home: &Home, line: &str, name: &str) -> Vec<Value> {
    run(home, &format!("{line} --json")).await.json().iter().map(|it| it[name].clone()).collect()
}

/// The status and the body, or 0 while nothing listens.
async fn get(address: SocketAddr, path: &str) -> (u16, String) {
    match client().get(format!("http://{address}{path}")).send().await {
        Ok(response) => (response.status().as_u16(), response.text().await.unwrap()),
        Err(_) => (0, String::new()),
    }
}

#[tokio::test]
async fn dead_letters_both_ways_are_listed_and_dealt_with_and_the_warning_clears() {
    let (home, telegram) = with_telegram();
    let _run = home.spawn(&["run", "--allow", "*", "--", "sh", "-c", "test -e fixed && cat"]);
    telegram.faults.on(Op::Send).in_chat(9).inject(REFUSED);
    assert_eq!(run(&home, "send tg:9 lost\u{1b}[2J").await.code, 1);
    telegram.say(5, 5, "hi\u{1b}[2J");
    until(async || field(&home, "status", "dead_letters").await == [1]).await;

    let status = run(&home, "status").await;
    assert!(status.code == 1 && status.out.matches("warning: tg has 1").count() == 2, "{status:?}");
    let dead = run(&home, "inbox list --state dead_letter --json").await.json().remove(0);
    assert_eq!(
        [&dead["chat"], &dead["text"], &dead["attempts"]],
        [&json!("5"), &json!("hi\u{1b}[2J"), &json!(5)]
    );
    for (line, words) in [
        ("inbox list", "exit status: 1"),
        ("inbox show 1", "`chatpost inbox retry 1`"),
        ("outbox list", "chat not found"),
        ("outbox show 1", "`chatpost outbox purge 1`"),
    ] {
        let out = run(&home, line).await.out;
        assert!(out.contains(words) && out.contains("\\u001b") && !out.contains('\u{1b}'), "{out}");
    }

    std::fs::write(home.path("fixed"), "").unwrap();
    assert_eq!(run(&home, "inbox retry 1").await.out, "1 queued again\n");
    assert_eq!(run(&home, "outbox purge 1").await.out, "1 purged\n");
    eventually(|| telegram.visible(5).last().is_some_and(|it| it.starts_with("hi"))).await;
    assert_eq!((telegram.visible(5).len(), run(&home, "status").await.code), (2, 0));
    assert!(run(&home, "inbox retry 1").await.err.contains("event 1 is handled"));
    assert_eq!(run(&home, "inbox purge --state handled").await.out, "1 purged\n");
    assert!(run(&home, "inbox show 1").await.err.contains("there is no event 1"));
}

#[tokio::test]
async fn an_event_that_the_allow_list_dropped_is_answered_once_its_sender_is_allowed() {
    let (home, telegram) = with_telegram();
    let mut strict = home.spawn(&["run", "--allow", "1", "--", "cat"]);
    telegram.say(5, 5, "hi");
    until(async || field(&home, "inbox list", "error").await == ["not_allowed"]).await;
    strict.kill().await.unwrap();

    assert_eq!(run(&home, "inbox retry --state dropped --chat 5").await.code, 0);
    assert!(run(&home, "inbox purge 1").await.err.contains("once its turn has ended"));
    let _run = home.spawn(&["run", "--allow", "5", "--", "cat"]);
    eventually(|| telegram.visible(5) == ["hi"]).await;
}

#[tokio::test]
async fn a_rate_limit_is_noted_in_the_status_and_is_no_warning() {
    let (home, telegram) = with_telegram();
    assert_eq!(field(&home, "status", "rate_limited_until").await, [Value::Null]);
    telegram.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(3600))));
    home.run(&["send", "--no-wait", "tg:9", "later"]).await;
    let _run = home.spawn(&["run"]);
    until(async || field(&home, "status", "rate_limited_until").await[0].is_string()).await;

    let status = run(&home, "status").await;
    assert!(status.out.contains("note: tg is waiting out a rate limit until 2"), "{}", status.out);
    assert_eq!(status.code, 0);
}

#[tokio::test]
async fn a_bulk_verb_takes_what_its_filters_list_over_many_pages_and_keeps_the_order() {
    let (home, telegram) = with_telegram();
    let line = |n: usize| json!({ "to": format!("tg:{}", if n % 100 == 99 { -2 } else { 1 }), "text": n.to_string() });
    let lines: String = (0..300).map(|n| format!("{}\n", line(n))).collect();
    home.pipe(lines, &["send", "--batch", "--no-wait"]).await;
    let status = run(&home, "status --json").await.json().remove(0);
    assert_eq!([&status["queued"], &status["sending"]], [&json!(300), &json!("no_worker")]);
    assert!(status["oldest_queued_seconds"].is_u64());

    for usage in [
        "outbox cancel",
        "outbox cancel --chat 1",
        "outbox cancel 1 --state queued",
        "outbox resolve 1",
    ] {
        assert_eq!(run(&home, usage).await.code, 2, "{usage}");
    }
    for (filter, count) in
        [("--older-than 1h", 0), ("--account other", 0), ("--newer-than 1h", 300)]
    {
        let ran = run(&home, &format!("outbox cancel --state queued {filter}")).await;
        assert_eq!(ran.out, format!("{count} cancelled\n"));
    }
    assert_eq!(field(&home, "outbox list --chat -2", "id").await, [100, 200, 300]);
    assert_eq!(
        run(&home, "outbox retry --state cancelled --chat -2").await.out,
        "3 queued again\n"
    );
    let mixed = run(&home, "outbox retry 999 1").await;
    assert_eq!((mixed.code, mixed.out.as_str()), (1, "1 queued again\n"));
    run(&home, "outbox drain").await;
    assert_eq!([telegram.visible(-2), telegram.visible(1)].concat(), ["99", "199", "299", "0"]);
}

#[tokio::test]
async fn show_names_the_part_in_doubt_and_resolve_settles_it_either_way() {
    for (fault, flag) in
        [(Fault::After(Mishap::Reset), "--sent"), (Fault::Before(Mishap::Reset), "--not-sent")]
    {
        let (home, telegram) = with_telegram();
        telegram.faults.on(Op::Send).after(1).inject(fault);
        assert_eq!(home.pipe("word ".repeat(1000), &["send", "tg:1"]).await.code, 3);
        let shown = run(&home, "outbox show 1 --json").await.json().remove(0);
        assert_eq!([&shown["parts"][0]["state"], &shown["parts"][1]["state"]], ["done", "unknown"]);
        assert!(shown["next"].as_str().unwrap().contains("outbox resolve 1"));

        assert_eq!(run(&home, &format!("outbox resolve 1 {flag}")).await.code, 0);
        run(&home, "outbox drain").await;
        assert_eq!(field(&home, "outbox list", "state").await, ["sent"]);
        assert_eq!(telegram.visible(1).len(), 2);
    }
}

#[tokio::test]
async fn health_is_bad_while_the_bot_is_deaf_or_paused_and_dies_with_its_worker() {
    let (home, telegram, public, admin) =
        (home(), FakeTelegram::start(), free_address(), free_address());
    home.configure(format!(
        "listen = \"{public}\"\nadmin_listen = \"{admin}\"\n{}",
        account(&telegram)
    ));
    telegram.faults.on(Op::Receive).times(3).inject(Fault::Before(Mishap::ServerError));
    let mut worker = home.spawn(&["run", "--", "cat"]);
    until(async || field(&home, "status", "receiving").await == ["failing"]).await;
    assert_eq!(run(&home, "send tg:1 x").await.code, 0);
    assert_eq!(get(admin, "/healthz").await.0, 503);
    until(async || field(&home, "status", "receiving").await == ["live"]).await;
    assert_eq!(get(admin, "/healthz").await.0, 200);
    assert_eq!((get(public, "/healthz").await.0, get(public, "/metrics").await.0), (404, 404));
    let beside = run(&home, "doctor").await;
    assert!(beside.code == 0 && beside.out.contains(USERNAME), "{beside:?}");

    telegram.faults.on(Op::Send).inject(Fault::Before(Mishap::Refused(FailureKind::Auth)));
    assert_eq!(run(&home, "send tg:1 y").await.code, 4);
    let ((code, health), (_, metrics)) =
        (get(admin, "/healthz").await, get(admin, "/metrics").await);
    assert!(code == 503 && health.contains("token was refused") && !health.contains(TOKEN));
    for line in [
        r#"chatpost_paused{account="tg"} 1"#,
        r#"chatpost_messages_total{account="tg",outcome="sent"} 1"#,
        r#"chatpost_call_failures_total{account="tg",kind="auth"} 1"#,
        r#"chatpost_outbox_depth{account="tg",state="queued"} 1"#,
        r#"chatpost_inbox_depth{account="tg",state="dead_letter"} 0"#,
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} in {metrics}");
    }
    run(&home, "resume tg").await;
    until(async || get(admin, "/metrics").await.1.contains(r#"outcome="sent"} 2"#)).await;
    assert!(get(admin, "/metrics").await.1.contains(r#"depth{account="tg",state="queued"} 0"#));

    worker.kill().await.unwrap();
    let status = run(&home, "status --json").await.json().remove(0);
    assert_eq!([&status["sending"], &status["receiving"]], ["no_worker", "standby"]);
}

#[tokio::test]
async fn the_public_listener_serves_health_when_it_is_asked_to() {
    let (home, telegram, address) = (home(), FakeTelegram::start(), free_address());
    home.configure(format!(
        "listen = \"{address}\"\nadmin_listen = \"{address}\"\n{}",
        account(&telegram)
    ));
    let _run = home.spawn(&["run"]);
    until(async || get(address, "/healthz").await.0 == 200).await;
}

#[tokio::test]
async fn doctor_finds_a_bad_credential_store_or_config_and_neither_posts_nor_takes_events() {
    let (home, telegram) = with_telegram();
    run(&home, "send tg:1 x --no-wait").await;
    telegram.say(5, 5, "hi");
    let sound = run(&home, "doctor").await;
    let named = format!("tg: its platform knows it as @{USERNAME}");
    assert!(sound.code == 0 && sound.out.contains(&named), "{sound:?}");
    assert_eq!((telegram.faults.count(Op::Send), telegram.unconfirmed().len()), (0, 1));

    let finds = async |words| {
        let ran = run(&home, "doctor").await;
        assert!(ran.code == 1 && ran.out.contains(words) && !ran.out.contains(TOKEN), "{ran:?}");
    };
    telegram.replace_token("1:other");
    finds("the bot token was refused").await;
    std::fs::write(home.path("junk.db"), "not a database, ".repeat(100)).unwrap();
    home.configure("store = \"junk.db\"");
    finds("junk.db: the store is corrupt").await;
    home.configure("admin_lisen = \"127.0.0.1:1\"");
    finds("did you mean `admin_listen`?").await;
}

#[tokio::test]
async fn completions_know_the_verbs_and_the_states() {
    let script = run(&home(), "completions bash").await.out;
    assert!(["resolve", "--not-sent", "dead_letter"].iter().all(|word| script.contains(word)));
}
