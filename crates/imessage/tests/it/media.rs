//! Files both ways, and what only the bridge can post.

use chatpost::adapter::Certainty;
use chatpost::{AccountOptions, Answer, Payload, Poll, SendOutcome, Turn};
use chatpost::{
    Allow, Attachment, Event, EventKind, FailureKind, Media, MediaKind, MessageAdapter,
};
use chatpost_imessage::fake::{Generation, OWNER};
use chatpost_testkit::{Fault, Mishap, Op, eventually, to};
use serde_json::json;
use tokio::time::sleep;

use crate::launching::SSH;
use crate::{ANN, GROUP, Scene, file, outcome, secs, sent};

on_both_generations!(a_queued_file_outlives_its_original_and_a_kill, tapbacks_are_made_and_heard);

async fn a_queued_file_outlives_its_original_and_a_kill(generation: Generation) {
    let (scene, bytes) = (Scene::new(generation), b"\xFF\0 large".repeat(200_000));
    let (post, path) = (scene.sender().await, scene.imsg.home().join("a.bin"));
    std::fs::write(&path, &bytes).unwrap();
    scene.imsg.set_reachable(false);
    post.enqueue(to(ANN).payload(Media::path(&path))).await.unwrap();
    std::fs::remove_file(path).unwrap();
    sleep(secs(5)).await;
    scene.rig.kill(post).await;

    scene.imsg.set_reachable(true);
    let _post = scene.sender().await;
    sleep(secs(60)).await;
    let shown = scene.imsg.messages(ANN);
    assert!(shown.len() == 1 && shown[0].bytes == bytes);
    assert_eq!(copies(&scene), 0);
}

fn copies(scene: &Scene) -> usize {
    scene.imsg.home().join("Library/Caches/chatpost-outgoing").read_dir().unwrap().count()
}

#[tokio::test(start_paused = true)]
async fn no_copy_is_left_by_a_refusal_or_by_a_kill_during_the_send() {
    let scene = Scene::new(Generation::New);
    let post = scene.sender().await;
    scene.imsg.fail_next_send(json!({ "code": -32602, "data": "no" }));
    let refused = outcome(&post, to(ANN).payload(file("a.png"))).await;
    assert!(matches!(refused, SendOutcome::Failed { .. }) && copies(&scene) == 0);

    scene.imsg.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    post.enqueue(to(ANN).payload(file("b.png"))).await.unwrap();
    eventually(|| scene.imsg.messages(ANN).len() == 1).await;
    scene.rig.kill(post).await;
    assert_eq!(copies(&scene), 1);
    scene.sender().await.drain().await.unwrap();
    assert_eq!((scene.imsg.messages(ANN).len(), copies(&scene)), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_copied_is_never_in_doubt() {
    let scene = Scene::new(Generation::New);
    let (post, obstacle) = (scene.sender().await, scene.imsg.home().join("Library"));
    std::fs::write(&obstacle, "no directory").unwrap();
    let delivery = post.enqueue(to(ANN).payload(file("a.png"))).await.unwrap();
    let waiting = delivery.outcome_within(secs(5)).await;
    assert!(matches!(waiting, SendOutcome::Queued { cause: Some(_), .. }), "{waiting}");
    std::fs::remove_file(obstacle).unwrap();
    delivery.outcome_within(secs(600)).await.into_result().unwrap();
    assert_eq!(scene.imsg.faults.count(Op::Send), 1);
}

#[tokio::test]
async fn files_cross_ssh_whatever_their_names() {
    let scene = Scene::new(Generation::New)
        .with(|config| config.ssh("bot@mac.invalid").ssh_command(["sh", "-c", SSH, "ssh"]));
    let (name, post) = ("-o'brien $(echo x) `echo y`; é!.pdf", scene.sender().await);
    sent(&post, to(ANN).payload(file(name))).await;
    let shown = scene.imsg.messages(ANN).remove(0);
    assert_eq!(
        (shown.file.as_deref(), &*shown.bytes, copies(&scene)),
        (Some(name), &b"data"[..], 0)
    );

    let (adapter, bytes) = (scene.config.clone().build().unwrap(), b"\n\xFF\0\r\n".repeat(99_999));
    let handle = scene.imsg.attach(ANN, name, &bytes);
    let attachment = Attachment::new(MediaKind::Document, name.into(), None, handle);
    assert!(adapter.download(&attachment, bytes.len()).await.unwrap() == bytes);
    assert_eq!(
        adapter.download(&attachment, 9).await.unwrap_err().kind,
        FailureKind::InvalidPayload
    );

    let handle = scene.imsg.home().join("private").display().to_string();
    std::fs::write(&handle, "x").unwrap();
    let failure = adapter
        .download(&Attachment::new(attachment.kind, attachment.name, attachment.size, handle), 9)
        .await
        .unwrap_err();
    assert_eq!((failure.kind, failure.certainty), (FailureKind::Permission, Certainty::NotPosted));
}

#[tokio::test(start_paused = true)]
async fn polls_and_voice_go_plainly_where_the_bridge_lacks_them() {
    for (generation, methods) in
        [(Generation::New, ["poll.send", "send.attachment"]), (Generation::Old, ["send", "send"])]
    {
        let scene = Scene::bridged(generation);
        let (post, voice) = (scene.sender().await, file("a.m4a").kind(MediaKind::Voice));
        scene.imsg.faults.on(Op::Send).after(1).inject(Fault::After(Mishap::Reset));
        sent(&post, to(ANN).payload(Poll::new("Lunch?", ["soup", "salad"])).payload(voice)).await;
        let shown = scene.imsg.messages(ANN);
        assert_eq!(Vec::from_iter(shown[1..].iter().map(|it| &it.method)), methods);
        let options = if generation == Generation::Old { "1. soup\n2. salad" } else { "" };
        assert_eq!(scene.imsg.visible(ANN), ["Lunch?", options, ""]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_bridge_does_not_take_is_refused_by_name() {
    let scene = Scene::bridged(Generation::New);
    let post = scene.sender().await;
    for (message, cause) in [
        (to(ANN).react("A", "🦀"), "one of"),
        (to(ANN).payload(Payload::Native(json!({ "text": "x", "file": "/a" }))), "no keys but"),
        (to(ANN).payload(Payload::Native(json!("x"))), "an object"),
    ] {
        assert!(post.send(message).await.unwrap_err().to_string().contains(cause));
    }
    scene.imsg.set_bridge(false);
    let outcome = outcome(&post, to(ANN).react("A", "👍")).await;
    assert!(outcome.failure().unwrap().to_string().contains("bridge"), "{outcome}");
}

#[tokio::test(start_paused = true)]
async fn a_tapback_does_not_hold_its_chat_while_an_old_bridge_is_down() {
    let scene = Scene::bridged(Generation::Old);
    let (post, question) = (scene.sender().await, scene.imsg.say_with(ANN, "good?", json!({})));
    scene.imsg.set_bridge(false);
    let tapback = post.enqueue(to(ANN).react(&*question, "👍")).await.unwrap();
    let text = post.enqueue(to(ANN).plain("after")).await.unwrap();
    text.outcome_within(secs(60)).await.into_result().unwrap();
    let outcome = tapback.outcome().await;
    assert!(matches!(outcome, SendOutcome::UnknownAfterSend { .. }), "{outcome}");
}

async fn tapbacks_are_made_and_heard(generation: Generation) {
    let scene = Scene::bridged(generation).with(|config| config.names(["Max"]));
    let (adapter, options) = (scene.config.clone().build().unwrap(), AccountOptions::default());
    let post = scene.rig.start_with(adapter, options.all_events(true)).await;
    let (ears, mut heard) = tokio::sync::mpsc::unbounded_channel::<Event>();
    scene.rig.serve(&post, Allow::anyone(), async move |turn: Turn| {
        ears.send(turn.event().clone()).unwrap();
        Ok(Answer::nothing())
    });
    sleep(secs(1)).await;
    let reply = json!({ "sender": ANN, "thread_originator_guid": "G", "reply_to_text": "earlier" });
    let question = scene.imsg.say_with(GROUP, "Max?", reply);
    let event = heard.recv().await.unwrap();
    assert!(event.mentioned && event.quoted.unwrap().text.as_deref() == Some("earlier"));

    sent(&post, to(GROUP).plain("yes").react(&*question, "❤️")).await;
    assert_eq!(scene.imsg.tapbacks(&question), ["❤️"]);
    let answer = scene.imsg.messages(GROUP).remove(0).guid;
    scene.imsg.react(GROUP, &question, "👎", true);
    scene.imsg.react(OWNER, &answer, "👎", true);
    scene.imsg.react(GROUP, &answer, "👍", true);
    sleep(secs(30)).await;
    let kind = EventKind::Reaction { emoji: "👍".into(), added: true };
    assert_eq!((heard.try_recv().unwrap().kind, heard.is_empty()), (kind, true));
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_was_left_behind_goes_after_a_day() {
    let scene = Scene::new(Generation::New);
    let root = scene.imsg.home().join("Library/Caches/chatpost-outgoing");
    for name in ["old", "recent"] {
        std::fs::create_dir_all(root.join(name)).unwrap();
    }
    std::fs::File::open(root.join("old")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    sent(&scene.sender().await, to(ANN).payload(file("a.png"))).await;
    assert!(root.join("recent").exists() && copies(&scene) == 1);
}
