//! `run`.

use std::time::Duration;

use chatpost_telegram::fake::{FakeTelegram, TOKEN};
use chatpost_testkit::{Fault, Op, eventually};
use chatpost_tests::{client, finish, free_address, signal, told};
use rustix::process::Signal;

use crate::{account, home, with_telegram};

#[tokio::test]
async fn with_no_set_up_at_all_it_is_a_bot_in_the_terminal() {
    let home = home();
    let ran = home.pipe("hello\r\n\n$(id); \u{1b}[2J\nbye", &["run", "--", "cat"]).await;
    assert_eq!((ran.code, ran.out.as_str()), (0, "hello\n$(id); \\u001b[2J\nbye\n"), "{ran:?}");
    assert_eq!(home.pipe("hello\n", &["run", "--", "tr", "a-z", "A-Z"]).await.out, "HELLO\n");
}

#[tokio::test]
async fn a_token_in_the_environment_makes_it_a_telegram_bot_whose_command_never_sees_it() {
    let (home, telegram) = (home(), FakeTelegram::start());
    let script = "cat; env | sort | grep -E 'CHATPOST|TOKEN|COPY|KEPT' | tr '\\n' ' '";
    let mut run = home.command(&["run", "--allow", "7", "--", "sh", "-c", script]);
    run.env("TELEGRAM_BOT_TOKEN", TOKEN).env("TELEGRAM_API_URL", telegram.server.url());
    let mut run = run.env("COPY", format!("bot{TOKEN}")).env("KEPT", "1").spawn().unwrap();
    drop(run.stdin.take());
    telegram.say(8, 8, "stranger");
    telegram.say(7, 7, "hi:");
    eventually(|| !telegram.visible(7).is_empty()).await;
    signal(&run, Signal::INT);

    let ran = finish(run).await;
    assert!(ran.code == 0 && ran.err.contains(r#"sender "8" is not on the allow-list"#), "{ran:?}");
    let environment = "CHATPOST_ACCOUNT=telegram CHATPOST_ATTACHMENTS= CHATPOST_CONVERSATION=7 CHATPOST_MESSAGE_ID=1 CHATPOST_SENDER=7";
    assert_eq!(telegram.visible(7), [format!("hi:{environment} KEPT=1")]);
    assert_eq!(telegram.visible(8), [""; 0]);
}

#[tokio::test]
async fn a_non_zero_exit_fails_the_turn_and_its_output_is_not_the_answer() {
    let home = home();
    let script = "if [ -e ran ]; then echo second; else touch ran; echo first; exit 3; fi";
    let ran = home.pipe("x\n", &["run", "--", "sh", "-c", script]).await;
    assert!(ran.out == "second\n" && ran.err.contains("exit status: 3"), "{ran:?}");

    let with_a_daemon = ["run", "--", "sh", "-c", "sleep 5 2>&- & echo done; test -e ran"];
    assert_eq!(home.pipe("x\n", &with_a_daemon).await.out, "done\n");

    let endless = home.pipe("x\n", &["run", "--", "yes"]).await;
    assert_eq!(endless.out, "Sorry, I could not answer that message.\n");
}

#[tokio::test]
async fn what_cannot_work_ends_the_run_with_its_cause() {
    let (home, telegram) = with_telegram();
    for (args, words) in [
        (&["run", "tr", "a", "b"][..], "put `--` before the command"),
        (&["run", "--", "no-such-program"], "cannot run no-such-program: there is no such file"),
        (&["run", "--", "./chatpost.toml"], "`chmod +x`"),
        (&["run", "--", "cat -n"], "there is no shell"),
    ] {
        let ran = home.run(args).await;
        assert!(ran.code == 2 && ran.err.contains(words), "{ran:?}");
    }

    let zalo = account(&telegram).replace("tg]", "za]").replace("telegram", "zalo");
    home.configure(account(&telegram) + &zalo);
    let vague = home.run(&["run", "--allow", "5", "--", "cat"]).await;
    assert!(vague.code == 2 && vague.err.contains("`--allow ACCOUNT:ID`"), "{vague:?}");

    home.configure(account(&telegram));
    telegram.replace_token("1:other");
    let refused = home.run(&["run", "--", "cat"]).await;
    assert!(refused.code == 1 && refused.err.contains("the bot token was refused"), "{refused:?}");
}

#[tokio::test]
async fn sigterm_finishes_the_request_in_flight_and_starts_no_more() {
    let (home, telegram) = with_telegram();
    for text in ["1", "2"] {
        home.run(&["send", "tg:5", text, "--no-wait"]).await;
    }
    telegram.faults.on(Op::Send).inject(Fault::Slow(Duration::from_secs(1)));
    let run = home.spawn(&["run"]);
    eventually(|| telegram.faults.count(Op::Send) == 1).await;
    signal(&run, Signal::TERM);

    assert_eq!(finish(run).await.code, 0);
    let states: Vec<_> =
        home.outbox().await.iter().map(|message| message["state"].clone()).collect();
    assert_eq!(states, ["sent", "queued"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn hangups_finish_the_request_in_flight_and_stop_it_unless_they_are_ignored() {
    for (start, last) in [("env --default-signal=HUP", "queued"), ("nohup", "sent")] {
        let (home, telegram) = with_telegram();
        for text in ["1", "2"] {
            home.run(&["send", "tg:5", text, "--no-wait"]).await;
        }
        telegram.faults.on(Op::Send).inject(Fault::Slow(Duration::from_secs(2)));
        let mut run = home.shell(&format!("exec {start} chatpost run")).spawn().unwrap();
        told(&mut run, "Not receiving").await;
        eventually(|| telegram.faults.count(Op::Send) == 1).await;
        for _ in 0..2 {
            signal(&run, Signal::HUP);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        if start == "nohup" {
            eventually(|| telegram.visible(5) == ["1", "2"]).await;
            signal(&run, Signal::TERM);
        }
        assert_eq!(finish(run).await.code, 0, "{start}");
        let states = Vec::from_iter(home.outbox().await.iter().map(|it| it["state"].clone()));
        assert_eq!(states, ["sent", last], "{start}");
    }
}

#[tokio::test]
async fn the_webhook_listener_takes_only_genuine_requests() {
    let (home, telegram) = (home(), FakeTelegram::start());
    let address = free_address();
    let top = format!("listen = \"{address}\"\npublic_url = \"http://{address}/\"\n");
    home.configure(top + &account(&telegram) + "webhook_secret = \"s3cret\"\nallow = [\"*\"]");
    let _run = home.spawn(&["run", "--", "cat"]);
    eventually(|| telegram.webhook().is_some()).await;

    telegram.say(5, 5, "hi");
    let (url, update) =
        (telegram.webhook().unwrap()["url"].clone(), telegram.unconfirmed()[0].to_string());
    for (secret, status) in [("forged", 401), ("s3cret", 200)] {
        let request =
            client().post(url.as_str().unwrap()).header("X-Telegram-Bot-Api-Secret-Token", secret);
        assert_eq!(request.body(update.clone()).send().await.unwrap().status(), status);
    }
    eventually(|| telegram.visible(5) == ["hi"]).await;
}
