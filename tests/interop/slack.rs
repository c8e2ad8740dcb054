//! Slack: its Web API through `emulate`, and its signed events through crabline.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use chatpost_tests::{Home, finish, free_address, signal};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use crate::{client, home, listening, node, node_script};

const TOKEN: &str = "xoxb-interop-token";
const CHANNEL: &str = "C000000001";

/// Only crabline's library can be told where to deliver events.
const CRABLINE: &str = r#"
import { startSlackServer } from "@openclaw/crabline";
await startSlackServer(JSON.parse(process.argv[1]));
"#;

fn account(api: SocketAddr) -> String {
    format!("[accounts.s]\nchannel = \"slack\"\ntoken = \"{TOKEN}\"\napi_url = \"http://{api}\"\n")
}

async fn call(server: SocketAddr, path: &str, body: Value) -> Value {
    let request = client().post(format!("http://{server}{path}")).json(&body).bearer_auth(TOKEN);
    let response = request.header("X-Crabline-Admin-Token", "admin").send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

/// The texts in a channel or a thread, oldest first.
async fn texts(api: SocketAddr, channel: &str, thread: Option<&str>) -> Vec<String> {
    let path = thread.map_or("/api/conversations.history", |_| "/api/conversations.replies");
    let answer = call(api, path, json!({ "channel": channel, "ts": thread })).await;
    let mut messages = answer["messages"].as_array().unwrap().clone();
    messages.sort_by_key(|message| message["ts"].to_string());
    messages.iter().map(|message| message["text"].as_str().unwrap().into()).collect()
}

async fn emulate(home: &Home) -> (SocketAddr, Child) {
    let (api, mut command) = (free_address(), node("emulate"));
    command.args(["start", "--service", "slack", "--port", &api.port().to_string()]);
    let process = command.current_dir(home.path("")).stdout(Stdio::null()).spawn().unwrap();
    listening(api).await;
    (api, process)
}

/// Passes calls on to `api`, but hangs up in place of the first answer.
async fn lose_first_answer(api: SocketAddr) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, mut first) = (listener.local_addr().unwrap(), true);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut requests, mut answers) = client.into_split();
            let (mut from, mut to) =
                tokio::net::TcpStream::connect(api).await.unwrap().into_split();
            tokio::spawn(async move { tokio::io::copy(&mut requests, &mut to).await });
            if std::mem::take(&mut first) {
                from.read_u8().await.unwrap();
                answers.shutdown().await.unwrap();
            } else {
                tokio::spawn(async move { tokio::io::copy(&mut from, &mut answers).await });
            }
        }
    });
    address
}

#[tokio::test]
async fn a_post_whose_answer_is_lost_is_found_by_its_tag_in_a_channel_and_in_a_thread() {
    let home = home();
    let (api, _process) = emulate(&home).await;
    home.configure(account(lose_first_answer(api).await));
    let to = format!("s:{CHANNEL}");
    let ran = home.run(&["send", &to, "**one**", "--json"]).await;
    assert_eq!((ran.code, texts(api, CHANNEL, None).await), (0, vec!["*one*".into()]), "{ran:?}");

    let thread = ran.json()[0]["platform_ids"][0].as_str().unwrap().to_owned();
    home.configure(account(lose_first_answer(api).await));
    let ran = home.run(&["send", &to, "two", "--thread", &thread]).await;
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(texts(api, CHANNEL, Some(&thread)).await, ["*one*", "two"]);
}

#[tokio::test]
async fn a_stream_is_updated_in_place_and_rolls_over() {
    let home = home();
    let (api, _process) = emulate(&home).await;
    home.configure(account(api));
    let mut sending = home.spawn(&["send", &format!("s:{CHANNEL}"), "--stream"]);
    let mut input = sending.stdin.take().unwrap();
    input.write_all(b"first").await.unwrap();
    until_shown(api, CHANNEL, &["first"]).await;
    let rest = " 語語".repeat(800);
    input.write_all(rest.as_bytes()).await.unwrap();
    drop(input);
    assert_eq!(finish(sending).await.code, 0);
    let shown = texts(api, CHANNEL, None).await;
    assert_eq!((shown.len(), shown.join(" ")), (2, format!("first{rest}")));
}

async fn until_shown(api: SocketAddr, channel: &str, expected: &[&str]) {
    for _ in 0..300 {
        if texts(api, channel, None).await == expected {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(texts(api, channel, None).await, expected);
}

#[tokio::test]
async fn signed_events_are_answered_once_across_a_restart() {
    let (home, api, webhook) = (home(), free_address(), free_address());
    let settings = json!({
        "port": api.port(),
        "botToken": TOKEN,
        "adminToken": "admin",
        "signingSecret": "interop-signing-secret",
        "eventsRequestUrl": format!("http://{webhook}/webhook/s"),
        "recorderPath": home.path("recording.jsonl"),
    });
    let mut command = node_script(CRABLINE);
    let _process = command.arg(settings.to_string()).env("HOME", home.path("")).spawn().unwrap();
    listening(api).await;

    let events = "signing_secret = \"interop-signing-secret\"\nallow = [\"U1234567890\"]";
    home.configure(format!("listen = \"{webhook}\"\n{}{events}", account(api)));
    let (channel, talk) = ("D1234567890", ["one", "ONE", "two", "TWO"]);
    for said in [0, 2] {
        let bot = home.spawn(&["run", "--", "tr", "a-z", "A-Z"]);
        listening(webhook).await;
        let question = json!({ "channel": channel, "user": "U1234567890", "text": talk[said] });
        call(api, "/crabline/slack/inbound", question).await;
        until_shown(api, channel, &talk[..said + 2]).await;
        signal(&bot, Signal::TERM);
        assert_eq!(finish(bot).await.code, 0);
    }
    assert_eq!(home.outbox().await.len(), 2);
}
