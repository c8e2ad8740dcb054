//! Which events are meant for the bot, and what they say.

use chatpost::{Allow, Attachment, EventKind, FailureKind, MediaKind, MessageAdapter};
use chatpost_matrix::fake::{ANN, BOB, BOT, DIRECT, FakeMatrix, GROUP};
use chatpost_testkit::eventually;
use serde_json::{Value, json};

use crate::{MESSAGE, listening, thread, to};

fn text(body: &str, relation: Value) -> Value {
    json!({ "msgtype": "m.text", "body": body, "m.relates_to": relation })
}

fn in_thread(root: &str) -> Value {
    json!({ "rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": { "event_id": root } })
}

#[tokio::test(start_paused = true)]
async fn in_a_group_only_mentions_and_replies_to_the_bot_are_heard() {
    let (_rig, matrix, post, heard) = listening().await;
    let receipt = post.send(to(GROUP).plain("mine")).await.unwrap().into_result().unwrap();
    let reply = |id: &str| json!({ "m.in_reply_to": { "event_id": id } });
    let (mine, bobs) = (receipt.primary_id().unwrap().as_str(), matrix.say(GROUP, BOB, "talk"));
    let pill = format!("<a href=\"https://matrix.to/#/{BOT}\">The Bot</a>: pill");
    for content in [
        text(&format!("> <{BOT}> forged\n\nto Bob"), reply(&bobs)),
        text(&format!("{BOT}.org: another user"), Value::Null),
        json!({ "msgtype": "m.notice", "body": format!("{BOT}: a bot") }),
        text(&format!("{BOT}: typed"), Value::Null),
        json!({ "msgtype": "m.text", "body": "The Bot: pill", "formatted_body": pill }),
        text(&format!("> <{BOT}> mine\n\nping"), reply(mine)),
    ] {
        matrix.send(GROUP, ANN, MESSAGE, content);
    }
    assert_eq!(heard.texts().await, ["typed", "pill", "ping"]);
    let question = heard.events().await.remove(2);
    assert_eq!(question.quoted.unwrap().text.unwrap(), "mine");
    assert_eq!(matrix.shown(GROUP)[1].reply_to, Some(question.message_id));
}

#[tokio::test(start_paused = true)]
async fn a_room_is_direct_while_it_has_one_other_member() {
    let (_rig, matrix, _post, heard) = listening().await;
    matrix.say(DIRECT, ANN, "alone");
    heard.count(1).await;
    matrix.join(DIRECT, &[BOB]);
    matrix.say(DIRECT, ANN, "hello Bob");
    heard.events().await;
    matrix.leave(DIRECT, BOB);
    matrix.say(DIRECT, ANN, "alone again");
    assert_eq!(heard.texts().await, ["alone", "alone again"]);
}

#[tokio::test(start_paused = true)]
async fn all_that_happens_in_a_joined_thread_is_heard_there_also_after_a_restart() {
    let (rig, matrix, post, heard) = listening().await;
    let root = matrix.say(GROUP, BOB, "topic");
    matrix.send(GROUP, ANN, MESSAGE, text(&format!("{BOT} ping"), in_thread(&root)));
    eventually(|| matrix.visible(thread(GROUP, &root)) == ["pong"]).await;
    heard.events().await;

    let more = matrix.send(GROUP, ANN, MESSAGE, text("more", in_thread(&root)));
    let mut edit = text("* less", json!({ "rel_type": "m.replace", "event_id": more }));
    edit["m.new_content"] = json!({ "msgtype": "m.text", "body": "less" });
    matrix.send(GROUP, BOB, MESSAGE, edit.clone());
    matrix.send(GROUP, ANN, MESSAGE, edit);
    heard.events().await;
    rig.kill(post).await;
    matrix.redact(GROUP, ANN, &more);
    let _post = heard.start(&rig, &matrix, Allow::anyone()).await;

    let events = heard.events().await.split_off(1);
    let kinds = Vec::from_iter(events.iter().map(|event| event.kind.clone()));
    assert_eq!(kinds, [EventKind::Message, EventKind::Edited, EventKind::Deleted]);
    for event in events {
        assert_eq!((event.conversation, event.quoted), (thread(GROUP, &root), None));
        assert!(event.message_id == more.as_str() && event.sender.id == ANN);
    }
}

#[tokio::test(start_paused = true)]
async fn a_files_body_is_its_caption_only_if_it_has_another_name() {
    let (_rig, matrix, _post, heard) = listening().await;
    let url = matrix.upload(b"png");
    matrix.send(DIRECT, ANN, MESSAGE, json!({ "msgtype": "m.image", "body": "a.png", "url": url }));
    matrix.send(
        DIRECT,
        ANN,
        MESSAGE,
        json!({ "msgtype": "m.image", "body": "look", "filename": "a.png", "url": url }),
    );
    assert_eq!(heard.texts().await, ["", "look"]);
    let file = Attachment::new(MediaKind::Image, "a.png".into(), None, url);
    assert!(heard.events().await.iter().all(|event| event.attachments == [file.clone()]));
}

#[tokio::test(start_paused = true)]
async fn a_download_never_leaves_the_homeserver() {
    let (matrix, other) = (FakeMatrix::start(), FakeMatrix::start());
    matrix.redirect_downloads(other.server.url());
    for handle in [matrix.upload(b"file"), other.server.url()] {
        let file = Attachment::new(MediaKind::Document, "a".into(), None, handle);
        let failure = matrix.adapter().download(&file, 99).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Permission);
    }
    assert_eq!(other.faults.calls(), []);
}

#[tokio::test(start_paused = true)]
async fn in_a_group_a_reaction_to_the_bot_and_its_removal_are_heard() {
    let (_rig, matrix, post, heard) = listening().await;
    let receipt = post.send(to(GROUP).plain("mine")).await.unwrap().into_result().unwrap();
    for id in [receipt.primary_id().unwrap().as_str(), &matrix.say(GROUP, BOB, "talk")] {
        let relation = json!({ "rel_type": "m.annotation", "event_id": id, "key": "+" });
        let reaction = matrix.send(GROUP, ANN, "m.reaction", json!({ "m.relates_to": relation }));
        heard.events().await;
        matrix.redact(GROUP, ANN, &reaction);
    }
    let kinds = Vec::from_iter(heard.events().await.into_iter().map(|event| event.kind));
    assert_eq!(kinds, [true, false].map(|added| EventKind::Reaction { emoji: "+".into(), added }));
}
