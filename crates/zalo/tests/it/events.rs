//! What people send, as the handler gets it.

use chatpost::adapter::Decoded;
use chatpost::{
    Attachment, DropReason, Event, EventState, FailureKind, MediaKind, MessageAdapter, Turn,
};
use chatpost_testkit::Op;
use chatpost_zalo::fake::FakeZalo;
use serde_json::{Value, json};

use crate::{ANN, echo, secs, start_polling, start_with_webhook};

fn event(zalo: &FakeZalo, update: &Value) -> Event {
    match zalo.adapter().decode(&update.to_string()) {
        Decoded::Message { event, .. } => event,
        other => panic!("{update} is {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_message_is_read_under_old_and_new_names() {
    let (zalo, url) = (FakeZalo::start(), "https://example.org/f/a.bin?key=1");
    for (kind, content, text, file) in [
        ("text", json!({ "text": "chào" }), "chào", None),
        ("image", json!({ "photo_url": url, "caption": "a" }), "a", Some(MediaKind::Image)),
        ("image", json!({ "photo": url, "photo_url": "" }), "", Some(MediaKind::Image)),
        ("voice", json!({ "voice_url": url }), "", Some(MediaKind::Voice)),
        ("sticker", json!({ "sticker": "0e07", "url": url }), "", None),
        ("unsupported", json!({}), "", None),
    ] {
        let event = event(&zalo, &zalo.update(ANN, kind, content));
        let file = file.map(|kind| Attachment::new(kind, "a.bin".into(), None, url.into()));
        assert_eq!((&*event.text, event.attachments), (text, Vec::from_iter(file)), "{kind}");
    }
    for field in ["display_name", "name", "first_name"] {
        let mut update = zalo.update(ANN, "text", json!({ "text": "hi" }));
        update["message"]["from"] = json!({ "id": ANN, field: "Ann" });
        update.as_object_mut().unwrap().remove("event_name");
        assert_eq!(event(&zalo, &update).sender.name.as_deref(), Some("Ann"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_is_answered_in_the_group_and_no_bot_is() {
    let (bot, group) = (start_polling().await, "zgr-0123456789abcdef0123");
    bot.serve(async |turn: Turn| Ok(format!("for {}", turn.sender().id)));
    for (id, is_bot) in [("4242424242", false), ("another", true), (ANN, false)] {
        let mut update = bot.fake.update(ANN, "text", json!({ "text": "@Bot hi" }));
        update["message"]["chat"] = json!({ "id": group, "chat_type": "GROUP" });
        update["message"]["from"] = json!({ "id": id, "is_bot": is_bot });
        bot.fake.deliver(update);
    }
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(group), [format!("for {ANN}")]);
}

#[tokio::test(start_paused = true)]
async fn bad_and_unknown_updates_do_not_stop_the_ones_after_them() {
    for bot in [start_polling().await, start_with_webhook().await] {
        bot.serve(echo);
        let update = |text| bot.fake.update(ANN, "text", json!({ "text": text }));
        let (mut chatless, mut novel) = (update("lost"), update("novel"));
        chatless["message"]["chat"] = Value::Null;
        novel["event_name"] = "member.joined".into();
        bot.fake.deliver(chatless);
        bot.fake.deliver(7);
        bot.fake.deliver(update("HALF").to_string().replace("HALF", r"\ud83d"));
        bot.fake.deliver(novel);
        bot.fake.deliver(json!({ "event_name": "message.unsupported.received" }));
        bot.fake.say(ANN, "hi");
        bot.run_for(5).await;

        assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
        let dead = bot.post.events(Some(EventState::DeadLetter), None, 9).await.unwrap();
        assert_eq!((dead.len(), bot.post.health()[0].dropped[&DropReason::Ignored]), (3, 2));
        assert!(dead[0].raw.contains("lost"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_download_goes_to_no_other_server_directly_or_by_redirect() {
    let (zalo, other) = (FakeZalo::start(), FakeZalo::start());
    let elsewhere = other.host("a.jpg", b"not Zalo's");
    for handle in [zalo.redirect("a.jpg", &elsewhere), elsewhere] {
        let photo = Attachment::new(MediaKind::Image, "a.jpg".into(), None, handle);
        let failure = zalo.adapter().download(&photo, 999).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Permission);
    }
    assert_eq!((zalo.faults.calls().len(), other.faults.calls().len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn typing_shows_for_as_long_as_the_turn_lasts() {
    let bot = start_polling().await;
    assert_eq!(bot.fake.adapter().typing(&ANN.into()).await, Ok(()));
    bot.serve(async |turn| {
        tokio::time::sleep(secs(18)).await;
        echo(turn).await
    });
    bot.fake.say(ANN, "hi");
    bot.run_for(60).await;
    assert_eq!(bot.fake.visible(ANN), ["re: hi"]);
    assert!((5..=6).contains(&bot.fake.faults.count(Op::Typing)));
}

#[tokio::test(start_paused = true)]
async fn a_message_with_no_id_is_answered_once() {
    let bot = start_with_webhook().await;
    bot.serve(echo);
    for id in [json!(null), json!("")] {
        for date in [1, 1, 2] {
            let mut update = bot.fake.update(ANN, "text", json!({ "text": "hi" }));
            (update["message"]["message_id"], update["message"]["date"]) =
                (id.clone(), date.into());
            bot.fake.deliver(update);
        }
    }
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ANN), ["re: hi"; 4]);
}
