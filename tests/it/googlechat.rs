//! The binary, against a fake Google.

use chatpost_googlechat::fake::{FakeGoogleChat, SUBSCRIPTION, Setup, direct};
use chatpost_testkit::eventually;
use chatpost_tests::{finish, told};

use crate::home;

#[tokio::test]
async fn a_key_file_beside_the_config_is_enough_to_send_and_run_says_why_it_does_not_receive() {
    let (home, chat) = (home(), FakeGoogleChat::start(Setup::ProjectNumber));
    std::fs::create_dir(home.path("etc")).unwrap();
    std::fs::write(home.path("etc/key.json"), chat.key_file()).unwrap();
    let url = chat.server.url();
    let config = format!(
        "[accounts.chat]\nchannel = 'googlechat'\nkey_file = 'key.json'\napi_url = '{url}'"
    );
    std::fs::write(home.path("etc/bot.toml"), config).unwrap();
    let ran = home.run(&["--config", "etc/bot.toml", "send", "chat:spaces/DM0", "**hi**"]).await;
    assert_eq!((ran.code, chat.visible(&direct(0))), (0, vec!["hi".into()]), "{}", ran.err);

    let mut bot = home.spawn(&["--config", "etc/bot.toml", "run", "--allow", "*", "--", "cat"]);
    let reason = told(&mut bot, "chat is not receiving").await;
    assert!(reason.contains("it needs a Pub/Sub `subscription`"), "{reason}");
}

#[tokio::test]
async fn the_usual_variables_make_an_account_that_pulls_and_the_handler_gets_no_key() {
    let (home, chat) = (home(), FakeGoogleChat::start(Setup::PubSub));
    let handler = "cat; echo \" ${GOOGLE_CHAT_SERVICE_ACCOUNT:-withheld}\"";
    let mut run = home.command(&["run", "--allow", "*", "--", "sh", "-c", handler]);
    run.env("GOOGLE_CHAT_SERVICE_ACCOUNT", chat.key_file())
        .env("GOOGLE_CHAT_SUBSCRIPTION", SUBSCRIPTION)
        .env("GOOGLE_CHAT_API_URL", chat.server.url());
    let _bot = run.spawn().unwrap();
    chat.say(direct(0), "hi");
    eventually(|| chat.visible(&direct(0)) == ["hi withheld"] && chat.backlog() == 0).await;
}

#[tokio::test]
async fn googles_ambient_key_makes_no_account_and_rendering_needs_none() {
    let (home, chat) = (home(), FakeGoogleChat::start(Setup::PubSub));
    std::fs::write(home.path("key.json"), chat.key_file()).unwrap();
    let mut send = home.command(&["send", "googlechat:spaces/DM0", "hi"]);
    send.env("GOOGLE_APPLICATION_CREDENTIALS", home.path("key.json"))
        .env("GOOGLE_CHAT_API_URL", chat.server.url());
    assert_eq!(finish(send.spawn().unwrap()).await.code, 2);
    assert!(chat.faults.calls().is_empty());

    let ran = home.pipe("# hi", &["render", "--channel", "googlechat"]).await;
    assert!(ran.out.contains("**hi**"), "{ran:?}");
}
