//! The three steps of an upload, and downloads.

use chatpost::adapter::Decoded;
use chatpost::{Allow, Attachment, Media, MediaKind, MessageAdapter, Payload, SendOutcome};
use chatpost_slack::fake::FakeSlack;
use chatpost_testkit::contract::Act;
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually, to};
use serde_json::json;
use tokio::time::sleep;

use crate::{echo, secs, start, until_live};

const TICKET: &str = "files.getUploadURLExternal";

fn file(name: &'static str) -> Media {
    Media::bytes(name, name)
}

fn shown(slack: &FakeSlack, channel: &str) -> Vec<String> {
    let files = slack.messages(channel, None).into_iter().flat_map(|it| slack.files(&it));
    files.map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_kill_during_the_share_neither_loses_nor_repeats_the_upload() {
    for fault in [Fault::Before(Mishap::Hang), Fault::After(Mishap::Hang)] {
        let (rig, slack, post) = start().await;
        let path = rig.path().with_file_name("notes.txt");
        std::fs::write(&path, "original").unwrap();
        slack.faults.on(Op::Send).inject(fault);
        post.enqueue(to("U1").payload(Media::path(&path)).plain("after")).await.unwrap();
        std::fs::remove_file(&path).unwrap();
        eventually(|| slack.faults.count(Op::Send) == 1).await;
        rig.kill(post).await;

        let _post = rig.start(slack.adapter()).await;
        eventually(|| slack.visible("D1", None) == ["", "after"]).await;
        assert_eq!((shown(&slack, "D1"), slack.calls(TICKET)), (vec!["original".into()], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_album_resumes_after_its_last_whole_file() {
    let (rig, slack, post) = start().await;
    // Each file takes two such calls.
    slack.faults.on(Op::Other).after(2).inject(Fault::Before(Mishap::Hang));
    post.enqueue(to("C1").payload(Payload::Album(vec![file("a"), file("b")]))).await.unwrap();
    eventually(|| slack.faults.count(Op::Other) == 3).await;
    rig.kill(post).await;

    let _post = rig.start(slack.adapter()).await;
    eventually(|| shown(&slack, "C1") == ["a", "b"]).await;
    assert_eq!((slack.messages("C1", None).len(), slack.calls(TICKET)), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn a_slow_share_is_waited_for_even_if_its_answer_was_lost() {
    for fault in [None, Some(Fault::After(Mishap::Reset))] {
        let (_rig, slack, post) = start().await;
        slack.set(|it| it.holds_shares = true);
        fault.into_iter().for_each(|fault| slack.faults.on(Op::Send).inject(fault));
        let delivery = post.enqueue(to("C1").payload(file("a")).plain("after")).await.unwrap();
        sleep(secs(60)).await;
        slack.release_shares();
        let receipt = delivery.outcome_within(secs(300)).await.into_result().unwrap();
        assert_eq!(slack.visible("C1", None), ["", "after"], "{receipt:?}");
        assert_eq!(slack.calls(TICKET), 1);
        delivery.delete().await.unwrap().outcome().await.into_result().unwrap();
        assert!(slack.messages("C1", None).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_slack_has_dropped_starts_over() {
    let (_rig, slack, post) = start().await;
    slack.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(20))));
    let delivery = post.enqueue(to("C1").payload(file("a"))).await.unwrap();
    eventually(|| slack.faults.count(Op::Send) == 1).await;
    slack.drop_uploads();
    delivery.outcome_within(secs(300)).await.into_result().unwrap();
    assert_eq!((shown(&slack, "C1"), slack.calls(TICKET)), (vec!["a".into()], 2));
}

#[tokio::test(start_paused = true)]
async fn without_files_read_only_a_lost_share_is_unknown() {
    let (_rig, slack, post) = start().await;
    slack.set(|it| it.forbidden.push("files.info"));
    post.send(to("C1").payload(file("a"))).await.unwrap().into_result().unwrap();
    slack.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    let outcome = post.send(to("C1").payload(file("b"))).await.unwrap();
    assert!(matches!(outcome, SendOutcome::UnknownAfterSend { .. }), "{outcome:?}");

    // A file has no tag, but cannot be mistaken for a lost text.
    slack.faults.on(Op::Send).inject(Fault::Before(Mishap::Reset));
    post.send(to("C1").plain("text")).await.unwrap().into_result().unwrap();
    assert_eq!(shown(&slack, "C1"), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_download_is_not_led_to_another_server() {
    let (slack, other) = (FakeSlack::start(), FakeSlack::start());
    slack.act("D1", None, Act::Attach { name: "a", bytes: b"a" });
    let at = |fake: &FakeSlack| {
        Attachment::new(
            MediaKind::Document,
            "a".into(),
            None,
            format!("{}/files-pri/F0", fake.server.url()),
        )
    };
    let adapter = slack.adapter();
    assert_eq!(adapter.download(&at(&slack), 9).await.unwrap(), "a");
    slack.set(|it| it.files_moved_to = Some(at(&other).handle));
    adapter.download(&at(&slack), 9).await.unwrap_err();
    adapter.download(&at(&other), 9).await.unwrap_err();
    assert_eq!(other.faults.count(Op::Other), 0);
}

#[tokio::test(start_paused = true)]
async fn a_download_reaches_neither_the_web_api_nor_a_file_that_a_link_names() {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    slack.act("D1", None, Act::Attach { name: "a", bytes: b"a" });
    let adapter = slack.adapter();
    let post = rig.start(adapter.clone()).await;
    rig.serve(&post, Allow::anyone(), echo);
    until_live(&post).await;
    for (path, is_external, is_fetched) in [
        ("files-pri/F0", false, true),
        ("files-pri/F0", true, false),
        ("api/auth.test", false, false),
        ("files-pri/../api/auth.test", false, false),
    ] {
        let url = format!("{}/{path}", slack.server.url());
        let files = json!([{ "url_private": url, "is_external": is_external }]);
        let event = json!({ "type": "message", "channel": "D1", "user": "U1", "ts": "1.0", "files": files });
        let Decoded::Message { event, .. } = adapter.decode(&json!({ "event": event }).to_string())
        else {
            panic!("no message");
        };
        match adapter.download(&event.attachments[0], 999).await {
            Ok(_) => assert!(is_fetched, "{path}"),
            Err(failure) => {
                assert!(!is_fetched && failure.detail.contains("not hold"), "{failure}")
            }
        }
    }
}
