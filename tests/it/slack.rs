//! The binary on Slack.

use chatpost_slack::fake::{FakeSlack, TOKEN};
use chatpost_testkit::{Fault, Mishap, Op};

use crate::home;

fn account(slack: &FakeSlack) -> String {
    let url = slack.server.url();
    format!("[accounts.s]\nchannel = \"slack\"\ntoken = \"{TOKEN}\"\napi_url = \"{url}\"\n")
}

#[tokio::test]
async fn the_usual_variables_make_an_account_whose_lost_post_is_found() {
    let (home, slack) = (home(), FakeSlack::start());
    let thread = slack.say("C1", None, "?");
    slack.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    let mut command = home.command(&["send", "slack:C1", "**hi**", "--thread", &thread]);
    command.env("SLACK_BOT_TOKEN", TOKEN).env("SLACK_API_URL", slack.server.url());
    let ran = chatpost_tests::finish(command.spawn().unwrap()).await;
    assert_eq!((ran.code, slack.visible("C1", Some(&thread))), (0, vec!["hi".into()]), "{ran:?}");
}

#[tokio::test]
async fn the_events_api_needs_somewhere_to_listen_and_excludes_socket_mode() {
    let (home, slack) = (home(), FakeSlack::start());
    for (more, words) in [("", "`listen`"), ("app_token = \"xapp-MARKER\"", "not both")] {
        home.configure(account(&slack) + "signing_secret = \"MARKER\"\n" + more);
        let ran = home.run(&["send", "s:C1", "hi"]).await;
        assert!(ran.code == 2 && ran.err.contains(words) && !ran.err.contains("MARKER"), "{ran:?}");
    }
}
