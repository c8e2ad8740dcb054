//! OpenClaw's emulator of several platforms.

use std::path::PathBuf;
use std::process::Stdio;

use chatpost_testkit::eventually;
use chatpost_tests::Home;
use serde_json::Value;
use tokio::process::Child;

const ADMIN_TOKEN: &str = "admin";

pub(crate) struct Crabline {
    ready: Value,
    recording: PathBuf,
    _process: Child,
}

impl Crabline {
    pub(crate) async fn start(home: &Home, platform: &str) -> Self {
        let (ready_file, recording) = (home.path("ready.json"), home.path("recording.jsonl"));
        let mut command = crate::node("crabline");
        command.args(["--json", "serve", platform]).env("CRABLINE_ADMIN_TOKEN", ADMIN_TOKEN);
        command.arg("--ready-file").arg(&ready_file).arg("--recorder").arg(&recording);
        let _process = command.env("HOME", home.path("")).stdout(Stdio::null()).spawn().unwrap();
        let read = || serde_json::from_slice(&std::fs::read(&ready_file).ok()?).ok();
        eventually(|| read().is_some()).await;
        Self { ready: read().unwrap(), recording, _process }
    }

    /// A string from the ready file.
    pub(crate) fn get(&self, pointer: &str) -> &str {
        self.ready.pointer(pointer).and_then(Value::as_str).unwrap()
    }

    /// Plays a person.
    pub(crate) async fn inject(&self, message: Value) {
        let request = crate::client().post(self.get("/endpoints/adminInboundUrl")).json(&message);
        request
            .header("X-Crabline-Admin-Token", ADMIN_TOKEN)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    /// The bodies of the requests that it has had whose path ends this way.
    pub(crate) fn bodies(&self, path_end: &str) -> Vec<Value> {
        let recording = std::fs::read_to_string(&self.recording).unwrap_or_default();
        let calls = recording.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let wanted =
            |call: &Value| call["path"].as_str().is_some_and(|path| path.ends_with(path_end));
        calls.filter(wanted).map(|call| call["body"].clone()).collect()
    }
}
