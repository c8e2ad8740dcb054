//! Discord, through crabline, with our requests read by two more third-party packages.

use chatpost_testkit::eventually;
use chatpost_tests::{Home, finish, signal};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::crabline::Crabline;
use crate::{home, node_script};

const PERSON: &str = "135000000000000777";

async fn start() -> (Home, Crabline) {
    let home = home();
    let crabline = Crabline::start(&home, "discord").await;
    let (token, url) = (crabline.get("/botToken"), crabline.get("/baseUrl"));
    home.configure(format!(
        "[accounts.dc]\nchannel = \"discord\"\ntoken = \"{token}\"\napi_url = \"{url}\"\nallow = [\"{PERSON}\"]\n"
    ));
    (home, crabline)
}

/// The bodies of the Create Message requests so far.
fn posts(crabline: &Crabline) -> Vec<Value> {
    crabline.bodies("/messages").into_iter().filter(|body| body["content"].is_string()).collect()
}

/// Checks each request against Discord's schema, and gives its text as the parser reads it, with
/// each style as `{style:…}`.
async fn read(home: &Home, requests: &[Value]) -> Vec<String> {
    let file = home.path("requests.json");
    std::fs::write(&file, json!(requests).to_string()).unwrap();
    let output = node_script(include_str!("discord-check.mjs")).arg(file).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
async fn a_bot_answers_mentions_once_and_in_order_across_downtime() {
    let (home, crabline) = start().await;
    let say = async |content: String| {
        let (channel, guild) =
            (crabline.get("/fixture/channelId"), crabline.get("/fixture/guildId"));
        let message = json!({ "channelId": channel, "guildId": guild, "senderId": PERSON, "content": content });
        crabline.inject(message).await;
    };
    let ask = async |text| say(format!("<@{}> {text}", crabline.get("/botUserId"))).await;
    let bot = || home.spawn(&["run", "--", "tr", "a-z", "A-Z"]);

    let mut first = bot();
    eventually(|| crabline.bodies("/gateway").iter().any(|frame| frame["op"] == 2)).await;
    ask("one").await;
    say("not for the bot".into()).await;
    ask("two").await;
    // crabline ignores nonces, so the kill has to wait until no send is in flight.
    eventually(|| posts(&crabline).len() == 2).await;
    assert_eq!(home.run(&["outbox", "drain"]).await.code, 0);

    // It replays nothing either, but refuses to resume a client that has left an event unread.
    signal(&first, Signal::STOP);
    ask("three").await;
    first.kill().await.unwrap();
    let second = bot();
    eventually(|| posts(&crabline).len() >= 3).await;
    signal(&second, Signal::TERM);
    assert_eq!(finish(second).await.code, 0);

    assert_eq!(read(&home, &posts(&crabline)).await, ["ONE", "TWO", "THREE"]);
    assert!(posts(&crabline).iter().all(|post| post["message_reference"].is_object()));
    assert!(home.outbox().await.iter().all(|message| message["state"] == "sent"));
}

#[tokio::test]
async fn a_long_text_is_accepted_in_parts() {
    let (home, crabline) = start().await;
    let to = format!("dc:{}", crabline.get("/fixture/channelId"));
    let ran = home.pipe("😀 **word** ".repeat(500), &["send", &to, "--silent"]).await;
    assert_eq!(ran.code, 0, "{ran:?}");
    let parts = read(&home, &posts(&crabline)).await;
    assert!(parts.len() > 1 && parts.concat().matches("{strong:word}").count() == 500, "{parts:?}");
}

#[tokio::test]
async fn the_parser_reads_our_markdown_as_it_was_meant() {
    let plain = "*a* _b_ ~~c~~ `d` ||e|| [f](g) \\h <@135000000000000777> @everyone ¯\\_(ツ)_/¯\n\
                 > i\n# j\n-# k\n```\nl\n```";
    let cases = [
        ("**注意：**请重试 max_retry_count a < b", "{strong:注意：}请重试 max_retry_count a < b"),
        (
            "ü*believ*able ***x** y* **z**~~w\\~~~*v*",
            "ü{em:believ}able {em:{strong:x} y} {strong:z}{strikethrough:w~}{em:v}",
        ),
        (
            "**a `x ** y` b** *c `d_e`*",
            "{strong:a }{inlineCode:x ** y}{strong: b} {em:c }{inlineCode:d_e}",
        ),
        ("``a`b`` ``` `` ``` `` `c ``", "{inlineCode:a`b} {inlineCode:``} {inlineCode:`c}"),
        ("````md\n```\ncode\n```\n````", "{codeBlock:```\ncode\n```}"),
        ("# Title", "{heading:Title}"),
        ("> **a**\n> ```\n> b\n> ```", "{blockQuote:{strong:a}\n\n{codeBlock:b}}"),
        ("[a](https://x.org/Mercury_(planet))", "{https://x.org/Mercury_(planet):a}"),
        ("*[a](https://x.org/?a_b=1&c_d=2)*", "{https://x.org/?a_b=1&c_d=2:{em:a}}"),
        ("**https://x.org/a_(b)**", "{strong:{https://x.org/a_(b):https://x.org/a_(b)}}"),
    ];
    let (home, crabline) = start().await;
    let to = format!("dc:{}", crabline.get("/fixture/channelId"));
    assert_eq!(home.pipe(plain, &["send", &to, "--plain"]).await.code, 0);
    for (markdown, _) in cases {
        assert_eq!(home.pipe(markdown, &["send", &to]).await.code, 0);
    }
    let expected: Vec<_> = [plain].into_iter().chain(cases.map(|case| case.1)).collect();
    assert_eq!(read(&home, &posts(&crabline)).await, expected);
}
