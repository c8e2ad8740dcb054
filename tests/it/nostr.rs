//! The binary on Nostr.

use chatpost_nostr::fake::{FakeNostr, token};
use chatpost_tests::finish;

use crate::home;

/// One account, `dm`, which is not paced.
fn account(nostr: &FakeNostr) -> String {
    let (token, url) = (token(), nostr.relay.url());
    format!(
        "[accounts.dm]\nchannel = \"nostr\"\ntoken = \"{token}\"\nrelays = [\"{url}\"]\npacing = false\n"
    )
}

#[tokio::test]
async fn the_usual_variables_make_an_account_that_sends() {
    let (home, nostr) = (home(), FakeNostr::start());
    let mut send = home.command(&["send", &format!("nostr:{}", nostr.ann.npub()), "**hi**"]);
    send.env("NOSTR_PRIVATE_KEY", token()).env("NOSTR_RELAYS", nostr.relay.url());
    let ran = finish(send.spawn().unwrap()).await;
    assert_eq!((ran.code, nostr.ann.visible(&nostr.relay)), (0, vec!["hi".into()]), "{ran:?}");

    let ran = finish(send.env_remove("NOSTR_RELAYS").spawn().unwrap()).await;
    assert!(ran.code != 0 && ran.err.contains("set NOSTR_RELAYS"), "{ran:?}");
}

#[tokio::test]
async fn api_url_is_a_relay() {
    let (home, nostr) = (home(), FakeNostr::start());
    let url = nostr.relay.url();
    home.configure(format!(
        "[accounts.dm]\nchannel = 'nostr'\ntoken = '{}'\napi_url = '{url}'",
        token()
    ));
    let ran = home.run(&["send", &format!("dm:{}", nostr.ann.npub()), "hi"]).await;
    assert_eq!((ran.code, nostr.ann.visible(&nostr.relay)), (0, vec!["hi".into()]), "{ran:?}");
}

#[tokio::test]
async fn a_bad_setting_is_named_with_its_line() {
    let (home, nostr) = (home(), FakeNostr::start());
    let good = account(&nostr);
    let bad_relays = good.replace(nostr.relay.url(), "nonsense");
    let bad_allow = format!("{good}allow = [\"nonsense\"]");
    for (config, line, key) in [(bad_relays, 4, "relays"), (bad_allow, 6, "allow")] {
        home.configure(config);
        let ran = home.run(&["send", &format!("dm:{}", nostr.ann.npub()), "hi"]).await;
        let named = format!("chatpost.toml:{line}: `{key}`");
        assert!(ran.code == 2 && ran.err.contains(&named), "{ran:?}");
    }
}

#[tokio::test]
async fn render_needs_no_account() {
    let ran = home().pipe("**hi**", &["render", "--channel", "nostr"]).await;
    assert!(ran.code == 0 && ran.out.contains("\"hi\""), "{ran:?}");
}
