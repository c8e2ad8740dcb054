//! Files, polls, cards, reactions and native payloads, and their fallbacks.

use chatpost::{Card, Media, Message, Payload, Poll, SendOutcome};
use chatpost_telegram::fake::{Shown, Trouble};
use chatpost_telegram::native;
use chatpost_telegram::payloads::{LeaveChat, SendDocument, SendMessage};
use chatpost_telegram::types::{ChatId, InputFile};
use chatpost_testkit::{Fault, Mishap, Op, to};
use serde_json::json;

use crate::{secs, start};

const CAT: &str = "https://example.org/cat.png";

fn file(name: &str) -> Media {
    Media::bytes(name, name.to_owned())
}

fn album(names: &[&str]) -> Payload {
    Payload::Album(names.iter().map(|name| file(name)).collect())
}

/// Its kind, its text, and its buttons' labels.
fn describe(shown: &Shown) -> String {
    let labels = shown.buttons.iter().map(|it| format!(" [{}]", it["text"].as_str().unwrap()));
    let kind = shown.file.as_ref().map_or("text", |file| &file.kind);
    format!("{kind}: {}{}", shown.text, String::from_iter(labels))
}

async fn shown_despite(trouble: Trouble, message: Message) -> Vec<String> {
    let (_rig, telegram, post) = start().await;
    telegram.trouble(5, trouble);
    post.send(message).await.unwrap().into_result().unwrap();
    telegram.messages(5).iter().map(describe).collect()
}

#[tokio::test(start_paused = true)]
async fn a_refused_file_goes_in_a_simpler_form() {
    use Trouble::*;
    let photo = || to("5").payload(file("a.png").caption("**A**"));
    assert_eq!(shown_despite(RefusesPhotos, photo()).await, ["document: A"]);
    assert_eq!(shown_despite(RefusesEntities, photo()).await, ["photo: ", "text: A"]);
    assert_eq!(shown_despite(RefusesVideos, to("5").payload(file("a.mp4"))).await, ["document: "]);
    let both = to("5").payload(album(&["a.png", "b.mp4"]));
    assert_eq!(shown_despite(RefusesPhotos, both).await, ["document: ", "video: "]);
    let mixed = Payload::Album(vec![file("a.png"), Media::url(CAT).caption("**B**")]);
    let shown = shown_despite(CannotFetch, to("5").payload(mixed)).await;
    assert_eq!(shown, ["photo: ".into(), format!("text: B\n\n{CAT}")]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_card_or_poll_loses_nothing_and_keeps_what_buttons_it_can() {
    use Trouble::*;
    let card = || Card::new("**Go?**").button("Yes", "y");
    let shown = shown_despite(CannotFetch, to("5").payload(card().image(CAT))).await;
    assert_eq!(shown, [format!("text: Go?\n\n{CAT} [Yes]")]);
    let local = to("5").payload(card().link("Log", "http://localhost/log"));
    let shown = shown_despite(RefusesEntities, local).await;
    assert_eq!(shown, ["text: Go? [Yes]", "text: Log: http://localhost/log"]);
    let shown = shown_despite(RefusesPolls, to("5").payload(Poll::new("Q", ["a", "b"]))).await;
    assert_eq!(shown, ["text: Q\n\n1. a\n2. b"]);
}

#[tokio::test(start_paused = true)]
async fn an_album_is_grouped_by_kind_in_its_topic_and_deleted_whole() {
    let (_rig, telegram, post) = start().await;
    let names = ["a.png", "b.mp4", "c.gif", "d.pdf", "e.zip", "f.mp3"];
    let message = post.enqueue(to("-5").thread("9").silent().payload(album(&names))).await.unwrap();
    message.outcome().await.into_result().unwrap();
    let shown = telegram.messages(-5);
    assert!(shown.iter().all(|it| it.topic == Some(9) && it.silent));
    let kinds: Vec<_> = shown.into_iter().map(|it| it.file.unwrap().kind).collect();
    assert_eq!(kinds, ["photo", "video", "animation", "document", "document", "audio"]);
    assert_eq!(telegram.faults.count(Op::Send), 4);

    telegram.remove(-5, 1);
    message.delete().await.unwrap().outcome().await.into_result().unwrap();
    assert_eq!(telegram.messages(-5), []);
}

#[tokio::test(start_paused = true)]
async fn an_album_that_may_be_posted_in_part_is_not_repeated() {
    let photo = json!({ "type": "photo", "media": CAT });
    let native = Payload::Native(json!({ "method": "sendMediaGroup", "media": [photo, photo] }));
    for payload in [album(&["a.png", "b.png"]), native] {
        let (_rig, telegram, post) = start().await;
        telegram.faults.on(Op::Send).inject(Fault::After(Mishap::RateLimit(secs(8))));
        let outcome = post.send(to("5").payload(payload)).await.unwrap();
        assert!(matches!(outcome, SendOutcome::UnknownAfterSend { .. }), "{outcome:?}");
        assert_eq!((telegram.faults.count(Op::Send), telegram.messages(5).len()), (1, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn an_album_waits_out_a_flood_limit() {
    for wait in [1, 3, 5, 7, 9] {
        let (_rig, telegram, post) = start().await;
        telegram.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(wait))));
        post.send(to("5").payload(album(&["a.png", "b.png"])))
            .await
            .unwrap()
            .into_result()
            .unwrap();
        assert_eq!(telegram.messages(5).len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_queued_file_outlives_its_original_and_a_kill() {
    let (rig, telegram, post) = start().await;
    let (path, bytes) = (rig.path().with_file_name("big.png"), vec![0xFF; (10 << 20) + 1]);
    let message = || to("5").payload(Media::path(&path));
    assert!(post.enqueue(message()).await.unwrap_err().to_string().contains("cannot read"));
    std::fs::write(&path, &bytes).unwrap();
    telegram.server.set_reachable(false);
    post.enqueue(message()).await.unwrap();
    tokio::time::sleep(secs(1)).await;
    std::fs::remove_file(&path).unwrap();
    rig.kill(post).await;

    telegram.server.set_reachable(true);
    rig.start(telegram.adapter()).await.drain().await.unwrap();
    let file = telegram.messages(5).remove(0).file.unwrap();
    assert!(file.bytes == bytes && file.kind == "document" && file.name == "big.png");
}

#[tokio::test(start_paused = true)]
async fn a_heart_is_spelt_as_telegram_spells_it_and_an_unknown_emoji_fails() {
    let (_rig, telegram, post) = start().await;
    post.send(to("5").plain("x")).await.unwrap().into_result().unwrap();
    post.send(to("5").react("1", "\u{2764}\u{FE0F}")).await.unwrap().into_result().unwrap();
    let outcome = post.send(to("5").react("1", "🦀")).await.unwrap();
    assert!(outcome.failure().unwrap().detail.contains("REACTION_INVALID"));
    assert_eq!(telegram.messages(5)[0].reaction.as_deref(), Some("\u{2764}"));
}

#[tokio::test(start_paused = true)]
async fn a_native_payload_only_posts_and_only_where_its_message_goes() {
    let (_rig, telegram, post) = start().await;
    let payload = native(&SendMessage::new(ChatId(6), "hi")).unwrap();
    post.send(to("5").payload(payload)).await.unwrap().into_result().unwrap();
    for payload in [
        native(&LeaveChat::new(ChatId(5))).unwrap(),
        native(&SendDocument::new(ChatId(5), InputFile::memory("x"))).unwrap(),
        Payload::Native(json!({ "method": "send/../getMe" })),
        Payload::Native("x".into()),
    ] {
        let error = post.send(to("5").payload(payload)).await.unwrap_err().to_string();
        assert!(error.contains("a Telegram payload"), "{error}");
    }
    assert_eq!((telegram.visible(5), telegram.faults.calls().len()), (vec!["hi".into()], 1));
}
