//! Photos, other files and native payloads.

use chatpost::{Media, MediaKind, Payload};
use chatpost_testkit::{ACCOUNT, Op, Rig, to};
use chatpost_zalo::fake::FakeZalo;
use chatpost_zalo::{native, sticker};
use serde_json::json;

use crate::{ANN, PUBLIC_URL, shows, start_polling};

#[tokio::test(start_paused = true)]
async fn a_local_picture_is_a_photo_that_is_served_after_a_restart() {
    let mut bot = start_polling().await;
    let chart = Media::bytes("chart.png", &b"\x89PNG"[..]).caption("**Sales**, ~~not costs~~");
    let [shown] = &shows(&bot, to(ANN).payload(chart)).await[..] else { panic!("not one message") };
    assert_eq!(shown.text, "Sales, ~not costs~");
    bot.crash().await;
    let proxy = format!("{PUBLIC_URL}/media/{ACCOUNT}/");
    let name = shown.photo.as_ref().unwrap().strip_prefix(&proxy).unwrap();
    let served = bot.post.media(ACCOUNT, name).await.unwrap().unwrap();
    assert_eq!(served.headers()["content-type"], "image/png");
}

#[tokio::test(start_paused = true)]
async fn with_no_public_url_a_local_file_is_refused_by_name() {
    let (rig, zalo) = (Rig::new(), FakeZalo::start());
    let post = rig.start(zalo.adapter()).await;
    let refused = post.send(to(ANN).payload(Media::bytes("a.png", "x"))).await.unwrap_err();
    assert!(refused.to_string().contains("`public_url`") && zalo.faults.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn any_other_file_is_a_link_under_its_name() {
    let bot = start_polling().await;
    for (name, kind) in [("a b.pdf", MediaKind::Document), ("a.aac", MediaKind::Voice)] {
        let file = Media::bytes(name, "x").kind(kind).caption("Here");
        let text = shows(&bot, to(ANN).payload(file)).await.remove(0).text;
        assert!(text.starts_with(&format!("Here\n\n{name}\n{PUBLIC_URL}/media/")), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_photo_arrives_as_its_address_and_no_address_is_fetched() {
    let (bot, other) = (start_polling().await, FakeZalo::start());
    let url = other.host("cat.png", b"cat");
    bot.fake.answer_next_send(200, json!({ "ok": false, "error_code": 400 }));
    let shown = shows(&bot, to(ANN).payload(Media::url(&url).caption("A cat"))).await.remove(0);
    assert_eq!((shown.text, shown.photo), (format!("A cat\n\n{url}"), None));
    assert!(other.faults.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_native_payload_picks_its_method_and_cannot_pick_its_chat() {
    let (bot, url) = (start_polling().await, "https://example.org/a.aac");
    let voice = native(&json!({ "voice_url": url })).unwrap();
    let shown = shows(&bot, to(ANN).payload(sticker("0e07")).payload(voice)).await;
    assert_eq!([shown[0].sticker.as_deref(), shown[1].voice.as_deref()], [Some("0e07"), Some(url)]);

    let two = json!({ "text": "a", "sticker": "b" });
    for bad in [json!(7), json!({}), two, json!({ "text": "a", "chat_id": "b" })] {
        assert!(native(&bad).is_err(), "{bad}");
        assert!(bot.post.send(to(ANN).payload(Payload::Native(bad))).await.is_err());
    }
    assert_eq!(bot.fake.faults.count(Op::Send), 2);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_sticker_fails_and_is_not_held_as_unknown() {
    let bot = start_polling().await;
    let outcome = bot.outcome(to(ANN).payload(chatpost_zalo::sticker("no such"))).await;
    assert!(matches!(outcome, chatpost::SendOutcome::Failed { .. }), "{outcome:?}");
    assert!(outcome.failure().unwrap().detail.contains("425"));
}
