//! The agent example, against a fake of an OpenAI-compatible endpoint.

#[path = "../../docs/examples/agent.rs"]
#[allow(dead_code, reason = "its `main` is not called")]
mod example;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chatpost::Allow;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, json, streamed};
use chatpost_testkit::{Op, Rig, Scripted, eventually};
use serde_json::{Value, json};

/// Its first answer breaks off.
#[derive(Default)]
struct Completions(AtomicBool);

#[async_trait]
impl FakeApi for Completions {
    fn classify(&self, _: &Request) -> (Op, String) {
        (Op::Send, String::new())
    }

    async fn handle(&self, request: Request) -> Response {
        let body: Value = serde_json::from_slice(request.body()).unwrap();
        let known = request.uri() == "/v1/chat/completions"
            && request.headers()["authorization"] == "Bearer key";
        if !known || body["stream"] != true || body["model"] != "model" {
            return json(400, &json!({"error": {"type": "invalid_request_error"}}));
        }
        let question = &body["messages"][0]["content"];
        let deltas = [
            json!({"role": "assistant"}),
            json!({"content": "You said "}),
            json!({"content": question}),
            json!({}),
        ];
        let events =
            deltas.map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}).to_string());
        let count = if self.0.swap(true, Ordering::SeqCst) { usize::MAX } else { 2 };
        let events = events.into_iter().chain(["[DONE]".into()]).take(count);
        streamed(
            "text/event-stream",
            futures_util::stream::iter(events.map(|it| format!("data: {it}\n\n"))),
        )
    }
}

#[tokio::test]
async fn it_answers_once_and_whole_although_the_model_breaks_off() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let server = FakeServer::start(Arc::new(Completions::default()), Default::default());
    let (http, url) = (chatpost_tests::client(), format!("{}/v1", server.url()));
    let model = example::Model { http, url, key: "key".into(), name: "model".into() };
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), |turn| model.answer(turn));
    platform.say("a", "ann", "hi");
    eventually(|| platform.visible("a") == ["You said hi"]).await;
}
