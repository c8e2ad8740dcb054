//! Presses, unsends and attachments.

use std::sync::mpsc;

use chatpost::{
    AccountOptions, Answer, Attachment, Event, EventKind, MediaKind, MessageAdapter, Turn,
};
use chatpost_line::Config;
use chatpost_line::fake::FakeLine;
use chatpost_line::fake::Via::Reply;
use chatpost_testkit::http::{FakeServer, redirect};
use chatpost_testkit::{Faults, to};
use serde_json::json;

use crate::{ANN, Bot, GROUP, attempts, echo, secs, start};

#[tokio::test(start_paused = true)]
async fn a_press_in_a_group_needs_no_mention_and_is_answered_once_by_its_own_token() {
    let bot = start().await;
    bot.serve(echo);
    bot.send(to(GROUP).payload(chatpost::Card::new("?").button("Go", "go"))).await;
    bot.fake.press(GROUP, ANN, "Go");
    bot.fake.redeliver();
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(GROUP), ["?", "re: go"]);
    assert_eq!(attempts(&bot)[1..], [(Reply, 1, 200)]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_gets_the_answer_to_its_question() {
    let bot = start().await;
    bot.serve(async |turn: Turn| {
        Ok(turn.ask("Deploy?", ["Yes", "No"], secs(60)).await?.ok_or("no answer")?.label)
    });
    bot.fake.say(ANN, "hi");
    bot.run_for(5).await;
    bot.fake.press(ANN, ANN, "No");
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["Deploy?", "No"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_file_that_line_holds_is_an_attachment() {
    let line = FakeLine::start();
    let heard = |provider| -> Event {
        let mut event = line.text_event(ANN, ANN, "");
        event["message"] = json!({ "type": "image", "id": "5", "contentProvider": provider });
        match line.adapter().decode(&event.to_string()) {
            chatpost::adapter::Decoded::Message { event, .. } => event,
            _ => panic!("it was not read"),
        }
    };
    let held = heard(json!({ "type": "line" })).attachments.remove(0);
    assert_eq!((held.kind, &*held.handle), (MediaKind::Image, "5"));
    let url = "https://example.org/a.jpg";
    let external = heard(json!({ "type": "external", "originalContentUrl": url }));
    assert_eq!((external.attachments.len(), &*external.text), (0, url));
}

#[tokio::test(start_paused = true)]
async fn a_download_follows_no_redirect() {
    let second = FakeLine::start();
    let first = FakeServer::answering(redirect(&second.server.url()), Faults::default());
    let line = Config::new("token").api_url(first.url()).build().unwrap();
    let file = Attachment::new(MediaKind::Image, "a".into(), None, "5".into());
    let failure = line.download(&file, 99).await.unwrap_err();
    assert!(failure.to_string().contains("302"), "{failure}");
    assert!(second.faults.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_unsend_in_a_group_is_heard_only_if_its_message_was_meant_for_the_bot() {
    for overlap in [chatpost::Overlap::Queue, chatpost::Overlap::Burst(secs(1))] {
        let options = AccountOptions::default().all_events(true).overlap(overlap);
        let bot = Bot::start_with(FakeLine::start(), FakeLine::adapter, options).await;
        let (ears, heard) = mpsc::channel();
        bot.serve(async move |turn: Turn| {
            if turn.event().kind == EventKind::Deleted {
                ears.send(json!(turn.event().message_id))?;
            }
            Ok(Answer::nothing())
        });
        let mut ids = Vec::new();
        for (is_self, pause) in [(false, 5), (true, 0), (true, 5)] {
            let mut event = bot.fake.text_event(GROUP, ANN, "@someone hi");
            event["message"]["mention"] = json!({ "mentionees": [{ "isSelf": is_self }] });
            ids.push(event["message"]["id"].clone());
            bot.fake.deliver([event]);
            bot.run_for(pause).await;
        }
        for id in &ids {
            let mut event = bot.fake.text_event(GROUP, ANN, "");
            event.as_object_mut().unwrap().retain(|it, _| it != "message" && it != "replyToken");
            (event["type"], event["unsend"]) = ("unsend".into(), json!({ "messageId": id }));
            bot.fake.deliver([event]);
        }
        bot.run_for(10).await;
        assert_eq!(Vec::from_iter(heard.try_iter()), ids[1..], "{overlap:?}");
    }
}
