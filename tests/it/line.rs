//! The binary, against a fake LINE.

use chatpost_line::fake::{FakeLine, TOKEN, user};
use chatpost_tests::{finish, told};

use crate::home;

fn account(line: &FakeLine) -> String {
    let url = line.server.url();
    format!("[accounts.line]\nchannel = \"line\"\ntoken = \"{TOKEN}\"\napi_url = \"{url}\"\n")
}

#[tokio::test]
async fn a_token_is_enough_to_send_and_run_says_why_it_does_not_receive() {
    let (home, line) = (home(), FakeLine::start());
    home.configure(account(&line));
    let ran = home.run(&["send", &format!("line:{}", user(1)), "**hi**", "--silent"]).await;
    assert_eq!(ran.code, 0, "{}", ran.err);
    let shown = line.messages(&user(1)).remove(0);
    assert_eq!((shown.text.as_str(), shown.silent), ("hi", true));

    line.set_quota(0);
    let ran = home.run(&["send", &format!("line:{}", user(1)), "more"]).await;
    assert!(ran.code == 1 && (ran.out + &ran.err).contains("monthly message quota"));
    let mut bot = home.spawn(&["run", "--allow", "*", "--", "cat"]);
    assert!(told(&mut bot, "line is not receiving").await.contains("`listen` and a `secret`"));
}

#[tokio::test]
async fn with_no_config_the_usual_variables_make_an_account() {
    let (home, line) = (home(), FakeLine::start());
    let mut send = home.command(&["send", &format!("line:{}", user(1)), "hi"]);
    send.env("LINE_CHANNEL_ACCESS_TOKEN", TOKEN).env("LINE_API_URL", line.server.url());
    let ran = finish(send.spawn().unwrap()).await;
    assert_eq!((ran.code, line.visible(&user(1))), (0, vec!["hi".into()]), "{}", ran.err);
}
