//! A real Synapse on loopback, and a client that shares no code with the channel.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Child;
use tokio::time::{Instant, sleep};

use crate::{client, free_address, python};

pub(super) const BOT: &str = "@bot:localhost";

pub(super) struct Synapse {
    pub(super) address: SocketAddr,
    _process: Child,
    _folder: TempDir,
}

pub(super) struct User {
    pub(super) token: String,
    http: Client,
    address: SocketAddr,
}

/// It serves no federation, and has no key server, push gateway or statistics to contact.
fn config(address: SocketAddr) -> Value {
    let unlimited = json!({ "per_second": 10_000, "burst_count": 10_000 });
    json!({
        "server_name": "localhost",
        "listeners": [{
            "port": address.port(), "bind_addresses": [address.ip()], "type": "http",
            "resources": [{ "names": ["client"], "compress": false }],
        }],
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "send_federation": false,
        "url_preview_enabled": false,
        "report_stats": false,
        "push": { "enabled": false },
        "presence": { "enabled": false },
        "database": { "name": "sqlite3", "args": { "database": ":memory:" } },
        "media_store_path": "media",
        "signing_key_path": "signing.key",
        "log_config": "log.yaml",
        "macaroon_secret_key": "for tests",
        "enable_registration": true,
        "enable_registration_without_verification": true,
        "bcrypt_rounds": 4,
        "rc_message": unlimited,
        "rc_registration": unlimited,
        "rc_room_creation": unlimited,
        "rc_invites": { "per_room": unlimited, "per_user": unlimited, "per_issuer": unlimited },
    })
}

impl Synapse {
    pub(super) async fn start() -> Self {
        let (folder, address) = (TempDir::new().unwrap(), free_address());
        let write = |name, text: String| std::fs::write(folder.path().join(name), text).unwrap();
        write("homeserver.yaml", config(address).to_string());
        write("log.yaml", json!({ "version": 1, "root": { "level": "ERROR" } }).to_string());
        write("signing.key", format!("ed25519 a_test {}", "A".repeat(43)));
        let mut command = python("python");
        command.args(["-B", "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]);
        let mut process = command.current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
        let (http, deadline) = (client(), Instant::now() + Duration::from_secs(120));
        while http.get(format!("http://{address}/health")).send().await.is_err() {
            assert!(
                process.try_wait().unwrap().is_none() && Instant::now() < deadline,
                "no Synapse"
            );
            sleep(Duration::from_millis(100)).await;
        }
        Self { address, _process: process, _folder: folder }
    }

    pub(super) async fn register(&self, name: &str) -> User {
        let (http, address) = (client(), self.address);
        let form = json!({ "username": name, "password": "for tests", "auth": { "type": "m.login.dummy" } });
        let login =
            answer(http.post(format!("http://{address}/_matrix/client/v3/register")).json(&form))
                .await;
        User { token: string(&login["access_token"]), http, address }
    }
}

impl User {
    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("http://{}/_matrix/{path}", self.address);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    pub(super) async fn get(&self, path: &str) -> Value {
        answer(self.request(Method::GET, &format!("client/v3/{path}"))).await
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Value {
        answer(self.request(Method::POST, &format!("client/v3/{path}")).json(&body)).await
    }

    /// Makes a room, and invites the bot to it.
    pub(super) async fn invite_bot(&self, state: Value) -> String {
        let room = json!({ "preset": "private_chat", "invite": [BOT], "initial_state": state });
        string(&self.post("createRoom", room).await["room_id"])
    }

    pub(super) async fn send(&self, room: &str, content: Value) -> String {
        let path = format!("client/v3/rooms/{room}/send/m.room.message/{}", fastrand::u64(..));
        string(&answer(self.request(Method::PUT, &path).json(&content)).await["event_id"])
    }

    pub(super) async fn say(&self, room: &str, text: &str) -> String {
        self.send(room, json!({ "msgtype": "m.text", "body": text })).await
    }

    /// The bot's events of this type, oldest first.
    pub(super) async fn bot_events(&self, room: &str, kind: &str) -> Vec<Value> {
        let filter = json!({ "senders": [BOT], "types": [kind] });
        let mut page =
            self.get(&format!("rooms/{room}/messages?dir=f&limit=1000&filter={filter}")).await;
        serde_json::from_value(page["chunk"].take()).unwrap()
    }

    pub(super) async fn answers(&self, room: &str) -> Vec<String> {
        let messages = self.bot_events(room, "m.room.message").await;
        messages.iter().map(|event| string(&event["content"]["body"])).collect()
    }
}

pub(super) async fn answer(request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status(), response.json::<Value>().await.unwrap());
    assert!(status.is_success(), "{status} {body}");
    body
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
