//! The manual's shell commands and config files. Its Rust is compiled in `tests/lib.rs`, its
//! backups and SQL are run in `tests/interop`, and `cargo xtask ci` runs its other uses of cargo.

use chatpost_telegram::fake::{FakeTelegram, TOKEN};
use chatpost_testkit::eventually;
use chatpost_tests::{Home, Ran, feed, finish, snippets};
use tokio::process::Child;

use crate::{home, with_telegram};

/// The script's lines that run `chatpost`, whether by that name or through cargo.
fn commands<const N: usize>(script: &str) -> [String; N] {
    let script = script.replace("cargo run --", "chatpost").replace('…', TOKEN);
    let lines = script.lines().filter(|line| line.contains("chatpost "));
    Vec::from_iter(lines.map(String::from)).try_into().unwrap()
}

async fn typing_hello(home: &Home, script: &str) -> Ran {
    finish(feed(home.shell(script).spawn().unwrap(), "hello\n")).await
}

fn on_telegram(home: &Home, telegram: &FakeTelegram, command: &str) -> Child {
    let mut shell = home.shell(&format!("exec env {command}"));
    shell.env("TELEGRAM_BOT_TOKEN", TOKEN).env("TELEGRAM_API_URL", telegram.server.url());
    shell.spawn().unwrap()
}

#[tokio::test]
async fn each_readme_makes_a_bot_in_the_terminal_and_one_on_telegram() {
    for page in ["README.md", "crates/cli/README.md"] {
        let [first, second] = snippets(page, "sh");
        let ([console], home, telegram) = (commands(&first), home(), FakeTelegram::start());
        assert_eq!(typing_hello(&home, &console).await.out, "hello\n", "{page}");

        let [bot] = commands(second.lines().next().unwrap());
        let _bot = on_telegram(&home, &telegram, &bot);
        telegram.say(12345, 12345, "hi");
        eventually(|| telegram.visible(12345) == ["hi"]).await;
    }
}

#[tokio::test]
async fn the_alert_is_posted() {
    let [_, script] = snippets("crates/cli/README.md", "sh");
    let ([_, alert], home, telegram) = (commands(&script), home(), FakeTelegram::start());
    let ran = finish(on_telegram(&home, &telegram, &alert)).await;
    assert_eq!(telegram.visible(12345), ["The disk is full"], "{ran:?}");
}

#[tokio::test]
async fn the_config_is_valid_with_or_without_its_optional_lines() {
    let ([config], home, telegram) =
        (snippets("docs/cli.md", "toml"), home(), FakeTelegram::start());
    let config = format!("{config}api_url = {:?}", telegram.server.url());
    for config in [config.replace("\n# ", "\n"), config] {
        home.configure(config);
        let ran = finish(on_telegram(&home, &telegram, "chatpost doctor")).await;
        assert!(ran.code == 0 && !ran.out.contains("warning"), "{ran:?}");
    }
}

#[tokio::test]
async fn the_commands_after_an_outage_list_and_retry_the_same_messages() {
    let ([script, _backup], (home, _telegram)) =
        (snippets("docs/operations.md", "sh"), with_telegram());
    home.run(&["send", "tg:5", "missed", "--no-wait"]).await;
    home.run(&["outbox", "cancel", "1"]).await;
    // A message takes a day to expire.
    for (state, count) in [("expired", 0), ("cancelled", 1)] {
        let ran = typing_hello(&home, &script.replace("expired", state)).await;
        assert_eq!(ran.out.matches("missed").count(), count, "{ran:?}");
        assert!(ran.out.ends_with(&format!("{count} queued again\n")), "{ran:?}");
    }
}

#[tokio::test]
async fn the_service_starts_a_bot() {
    let ([unit], home) = (snippets("docs/operations.md", "ini"), home());
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let start = start.replace("/usr/local/bin/", "").replace("/etc/chatpost/", "");
    home.configure("[accounts.me]\nchannel = \"console\"");
    assert_eq!(typing_hello(&home, &start.replace("answer", "cat")).await.out, "hello\n");
}
