//! The binary on two real relays. The people are a client that shares no code with the adapter.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use chatpost_tests::Home;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::proxy::LossyProxy;
use crate::questions::{CHATS, answered_once_and_in_order};
use crate::{free_address, home, listening, python};

const BOT_KEY: &str = "0101010101010101010101010101010101010101010101010101010101010101";

const AUTHENTICATING_RELAY: &str = r#"
import asyncio, sys
from nostr_sdk import LocalRelayBuilder, LocalRelayBuilderNip42, LocalRelayBuilderNip42Mode

async def main():
    both = LocalRelayBuilderNip42(mode=LocalRelayBuilderNip42Mode.BOTH)
    relay = LocalRelayBuilder().addr("127.0.0.1").port(int(sys.argv[1])).nip42(both).build()
    await relay.run()
    await asyncio.Event().wait()

asyncio.run(main())
"#;

/// The process of `nostr_people.py`.
struct People(Mutex<(Child, Lines<BufReader<ChildStdout>>)>);

impl People {
    /// They use `relay`, and tell the bot to write to them at `inbox`.
    fn start(relay: SocketAddr, inbox: SocketAddr) -> Self {
        let mut command = python("python");
        command.args(["-c", include_str!("nostr_people.py")]);
        command.args([format!("ws://{relay}"), format!("ws://{inbox}"), BOT_KEY.into()]);
        command.arg(CHATS.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(Mutex::new((child, output)))
    }

    async fn ask(&self, person: usize, text: &str) {
        self.call(person, Some(text)).await;
    }

    async fn answers(&self, person: usize) -> Vec<String> {
        self.call(person, None).await
    }

    async fn call(&self, person: usize, text: Option<&str>) -> Vec<String> {
        let (child, output) = &mut *self.0.lock().await;
        let line = format!("{}\n", json!([person, text]));
        child.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        let answer = output.next_line().await.unwrap().expect("the client is running");
        serde_json::from_str(&answer).unwrap()
    }
}

async fn serve(command: &mut Command, address: SocketAddr) -> Child {
    let relay = command.stdout(Stdio::null()).spawn().unwrap();
    listening(address).await;
    relay
}

fn configure(home: &Home, relay: SocketAddr) {
    home.configure(format!(
        "[accounts.dm]\nchannel = \"nostr\"\ntoken = \"{BOT_KEY}\"\nrelays = [\"ws://{relay}\"]\n\
         pacing = false\n"
    ));
}

#[tokio::test]
async fn each_question_is_answered_once_and_in_order_through_kills_and_lost_answers() {
    let (home, address) = (home(), free_address());
    let validators = ["is_not_too_large", "is_signed", "is_recent"];
    // JSON is YAML too.
    let settings = json!({
        "storage": {
            "sqlalchemy.url": "sqlite+aiosqlite:///relay.sqlite3",
            "validators": validators.map(|name| format!("nostr_relay.validators.{name}")),
        },
        "gunicorn": { "bind": address, "loglevel": "error" },
        "authentication": { "enabled": false },
        "max_event_size": 16384,
    });
    std::fs::write(home.path("relay.yaml"), settings.to_string()).unwrap();
    // With uvicorn it is one process, so killing it leaves no worker behind.
    let mut command = python("nostr-relay");
    command.args(["-c", "relay.yaml", "serve", "--use-uvicorn"]).current_dir(home.path(""));
    let _relay = serve(&mut command, address).await;

    let proxy = LossyProxy::start(address, "[\"OK\"", 23).await;
    configure(&home, proxy.address);
    let people = People::start(address, proxy.address);
    let ask = async |chat, text: &str| people.ask(chat, text).await;
    answered_once_and_in_order(&home, &proxy, ask, async |chat| people.answers(chat).await).await;
}

#[tokio::test]
async fn a_long_answer_arrives_whole_through_a_relay_that_wants_authentication() {
    let (home, address) = (home(), free_address());
    let mut command = python("python");
    command.args(["-c", AUTHENTICATING_RELAY, &address.port().to_string()]);
    let _relay = serve(&mut command, address).await;
    configure(&home, address);
    let people = People::start(address, address);
    let mut command = home.command(&["run", "--allow", "*", "--", "cat"]);
    let _bot = command.stderr(Stdio::inherit()).spawn().unwrap();

    let text = "語😀\"".repeat(1200);
    let talk = async {
        // A first start answers no history.
        while people.answers(0).await.is_empty() {
            people.ask(0, "hello").await;
            sleep(Duration::from_secs(1)).await;
        }
        people.ask(1, &text).await;
        while people.answers(1).await.concat().len() < text.len() {
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(Duration::from_secs(60), talk).await.expect("the bot answers");
    let parts = people.answers(1).await;
    assert!(parts.len() == 3 && parts.concat() == text, "{parts:?}");
}
