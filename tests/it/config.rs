//! The config file.

use chatpost_telegram::fake::{FakeTelegram, TOKEN};
use chatpost_tests::finish;

use crate::{account, home};

#[tokio::test]
async fn each_fault_names_its_file_and_line_and_no_secret() {
    let home = home();
    let tg = |rest: &str| format!("[accounts.tg]\nchannel = \"telegram\"\n{rest}");
    let full =
        |rest: &str| tg(&format!("token = \"1:MARKER\"\napi_url = \"http://127.0.0.1:1\"\n{rest}"));
    let mut errors = String::new();
    for config in [
        tg("token = \"1:MARKER"),
        tg("token = \"MARKER\""),
        tg("token = { env = \"UNSET\" }"),
        tg("token = { env = \"1:MARKER\" }"),
        tg("tokne = \"1:MARKER\""),
        tg(""),
        tg("token = \"1:MARKER\"\napi_url = \"127.0.0.1:8081\""),
        full("alow = [\"1\"]"),
        full("allow = \"1\""),
        full("listen = \"127.0.0.1:8080\""),
        full("on_unknown = \"retry\""),
        full("webhook_secret = \"MARKER\""),
        "\n[accounts.tg]\nchannel = \"telegraph\"".into(),
        "[accounts.\"a:b\"]\nchannel = \"console\"".into(),
        "listen = \"8080\"".into(),
        "colour = true".into(),
        "```toml\nstore = \"x.db\"\n```".into(),
        "\nstore\u{A0}= \"x.db\"".into(),
    ] {
        home.configure(config);
        let ran = home.run(&["outbox", "drain"]).await;
        assert_eq!(ran.code, 2, "{ran:?}");
        errors += &ran.err;
    }
    errors += &home.run(&["--config", "missing.toml", "run"]).await.err;
    assert!(!errors.contains("MARKER"));
    insta::assert_snapshot!(errors);
}

#[tokio::test]
async fn a_connection_string_that_is_no_url_is_not_taken_for_a_file() {
    let home = home();
    for store in ["host=127.0.0.1 password=MARKER", "postgres:bot:MARKER@127.0.0.1"] {
        home.configure(format!("store = {store:?}"));
        let ran = home.run(&["doctor"]).await;
        assert!(ran.code == 1 && ran.out.contains("postgres:// URL"), "{ran:?}");
        assert!(!ran.out.contains("MARKER") && !home.path(store).exists());
    }
}

#[tokio::test]
async fn a_file_saved_on_windows_works_and_its_store_lies_beside_it() {
    let (home, telegram) = (home(), FakeTelegram::start());
    let account = account(&telegram).replace(&format!("\"{TOKEN}\""), "{ env = \"MY_TOKEN\" }");
    let config =
        format!("\u{FEFF}\nstore = \"my.db\"\n\n{account}allow = [12345]\n").replace('\n', "\r\n");
    std::fs::create_dir(home.path("etc")).unwrap();
    std::fs::write(home.path("etc/bot.toml"), config).unwrap();

    let mut send = home.command(&["send", "tg:5", "hi", "--config", "etc/bot.toml"]);
    let ran = finish(send.env("MY_TOKEN", TOKEN).spawn().unwrap()).await;
    assert_eq!((ran.code, telegram.visible(5).len()), (0, 1), "{ran:?}");
    assert!(home.path("etc/my.db").exists());
    let without_the_token =
        home.run(&["outbox", "list", "--json", "--config", "etc/bot.toml"]).await;
    assert_eq!(without_the_token.json().len(), 1, "{without_the_token:?}");
}
