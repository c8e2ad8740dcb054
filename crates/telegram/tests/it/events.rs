//! Commands, presses, quotes, attachments and bots.

use std::sync::mpsc;

use chatpost::adapter::Decoded;
use chatpost::{
    AccountOptions, Allow, Answer, Attachment, Card, EventKind, MediaKind, MessageAdapter, Overlap,
    Turn, TurnError,
};
use chatpost_telegram::fake::{FakeTelegram, USERNAME};
use chatpost_testkit::{Rig, eventually, to, trickle};
use serde_json::json;
use tokio::time::sleep;

use crate::{echo, secs, start};

#[tokio::test(start_paused = true)]
async fn stop_reaches_a_running_turn_while_other_messages_wait() {
    let (rig, telegram, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        if turn.text() == "work" {
            turn.stopped().await;
        }
        echo(turn).await
    });
    telegram.say(5, 5, "work");
    telegram.say(5, 5, "later");
    sleep(secs(60)).await;
    assert_eq!(telegram.visible(5), [""; 0]);
    telegram.say(5, 5, &format!("/stop@{USERNAME}"));
    sleep(secs(5)).await;
    assert_eq!(telegram.visible(5), ["re: work", "re: later"]);
}

#[tokio::test(start_paused = true)]
async fn an_album_is_one_turn_across_a_kill() {
    async fn gather(turn: Turn) -> Result<String, TurnError> {
        let mut seen = turn.text().to_owned();
        for attachment in &turn.event().attachments {
            seen += &String::from_utf8_lossy(&turn.download(attachment).await?);
        }
        Ok(seen)
    }
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let options = || AccountOptions::default().overlap(Overlap::Burst(secs(5)));
    let photo = |content: &str, caption: Option<&str>| {
        let [mut small, mut large] = ["?", content].map(|it| telegram.upload("", it.as_bytes()));
        (small["width"], large["width"]) = (90.into(), 800.into());
        let mut fields = json!({ "text": null, "photo": [small, large], "media_group_id": "1" });
        if let Some(caption) = caption {
            fields["caption"] = caption.into();
        }
        telegram.say_with(5, 5, "", fields);
    };
    let post = rig.start_with(telegram.adapter(), options()).await;
    rig.serve(&post, Allow::anyone(), gather);
    photo("1", None);
    sleep(secs(1) / 50).await;
    photo("2", Some("look"));
    eventually(|| telegram.unconfirmed().is_empty()).await;
    rig.kill(post).await;

    photo("3", None);
    rig.serve(&rig.start_with(telegram.adapter(), options()).await, Allow::anyone(), gather);
    sleep(secs(60)).await;
    assert_eq!(telegram.visible(5), ["look123"]);
}

#[tokio::test(start_paused = true)]
async fn a_download_follows_no_redirect() {
    let (telegram, elsewhere) = (FakeTelegram::start(), FakeTelegram::start());
    let handle = telegram.upload("a", b"abc")["file_id"].as_str().unwrap().into();
    let file = Attachment::new(MediaKind::Document, "a".into(), None, handle);
    assert_eq!(telegram.adapter().download(&file, 3).await.unwrap(), "abc");
    telegram.redirect_downloads(&elsewhere.server.url());
    let failure = telegram.adapter().download(&file, 100).await.unwrap_err();
    assert!(failure.detail.contains("302") && elsewhere.faults.calls().is_empty(), "{failure}");
}

#[tokio::test(start_paused = true)]
async fn a_press_is_the_pressers_and_is_answered_in_the_cards_topic() {
    let (rig, telegram, post) = start().await;
    rig.serve(&post, Allow::senders(["7"]), echo);
    let card = to("-5").thread("9").payload(Card::new("").button("Go", "go"));
    post.send(card).await.unwrap().into_result().unwrap();
    telegram.press(-5, 8, "Go");
    telegram.press(-5, 7, "Go");
    sleep(secs(10)).await;
    let shown: Vec<_> =
        telegram.messages(-5).into_iter().map(|it| (it.text, it.topic, it.reply_to)).collect();
    assert_eq!(shown[1..], [("re: go".into(), Some(9), Some(1))]);
    assert_eq!(telegram.unanswered_presses(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_event_says_what_it_quotes_and_whether_it_mentions_the_bot() {
    let (rig, telegram, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        let (event, quoted) = (turn.event(), turn.event().quoted.clone().unwrap());
        let (sender, text) = (quoted.sender.unwrap(), quoted.text.unwrap());
        Ok(format!("{} {} {sender} {text}", event.mentioned, quoted.id))
    });
    let original = json!({ "message_id": 40, "from": { "id": 8 }, "caption": "a cat" });
    telegram.say_with(-5, 7, &format!("@{USERNAME} ?"), json!({ "reply_to_message": original }));
    eventually(|| telegram.visible(-5) == ["true 40 8 a cat"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_exchange_with_another_bot_stops_and_people_are_still_answered() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let post = rig.start_with(telegram.adapter(), AccountOptions::default().allow_bots(true)).await;
    rig.serve(&post, Allow::anyone(), echo);
    for _ in 0..40 {
        telegram.say_with(5, 9, "ping", json!({ "from": { "id": 9, "is_bot": true } }));
        sleep(secs(1)).await;
    }
    telegram.say(5, 5, "hi");
    eventually(|| telegram.visible(5).last().is_some_and(|it| it == "re: hi")).await;
    assert!((2..40).contains(&telegram.visible(5).len()), "{:?}", post.health());
}

#[tokio::test(start_paused = true)]
async fn a_group_reaction_or_edit_is_heard_only_if_its_message_concerns_the_bot() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let start = || rig.start_with(telegram.adapter(), AccountOptions::default().all_events(true));
    let (ears, heard) = mpsc::channel();
    let listen = async move |turn: Turn| {
        let event = turn.event();
        ears.send((event.message_id.as_str().parse::<i64>()?, event.kind == EventKind::Edited))?;
        Ok(Answer::nothing())
    };
    let post = start().await;
    rig.serve(&post, Allow::anyone(), listen.clone());
    let chatter = telegram.say(-5, 7, "chatter");
    let question = telegram.say(-5, 7, &format!("@{USERNAME} hi"));
    post.send(to("-5").thread("9").plain("news")).await.unwrap().into_result().unwrap();
    post.stream(to("-5"), trickle(["a ", "b"], secs(5))).await.unwrap().into_result().unwrap();
    let [sent, streamed] = [0, 1].map(|index| telegram.messages(-5)[index].id);
    rig.kill(post).await;

    rig.serve(&start().await, Allow::anyone(), listen);
    for message in [chatter, question, sent, streamed] {
        telegram.react(-5, 8, message, &[], &["👍"]);
    }
    for message in [chatter, question] {
        telegram.edit(-5, message, "never mind");
    }
    sleep(secs(5)).await;
    let unedited = [question, sent, streamed].map(|id| (id, false));
    assert_eq!(Vec::from_iter(heard.try_iter()), [&unedited[..], &[(question, true)]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_shared_story_is_a_message_and_a_pin_is_not() {
    let (rig, telegram, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| Ok(turn.event().message_id.to_string()));
    telegram.say_with(5, 5, "", json!({ "text": null, "pinned_message": {} }));
    let story = telegram.say_with(5, 5, "", json!({ "text": null, "story": { "id": 1 } }));
    sleep(secs(5)).await;
    assert_eq!(telegram.visible(5), [story.to_string()]);
}

/// Either would take minutes if each item were compared with all the rest.
#[tokio::test]
async fn a_huge_update_is_read_in_linear_time() {
    let (chat, user) = (json!({ "id": -5 }), json!({ "id": 7 }));
    let entities = vec![json!({ "type": "mention", "offset": 0, "length": 400_000 }); 10_000];
    let message = json!({
        "message_id": 1, "chat": chat, "from": user,
        "text": "a".repeat(400_000), "entities": entities,
    });
    let reactions = json!({
        "message_id": 1, "chat": chat, "user": user,
        "old_reaction": Vec::from_iter(0..70_000), "new_reaction": Vec::from_iter(0..70_000),
    });
    let (telegram, began) = (FakeTelegram::start().adapter(), std::time::Instant::now());
    let decode = |kind: &str, it| telegram.decode(&json!({ "update_id": 1, kind: it }).to_string());
    assert!(
        matches!(decode("message", message), Decoded::Message { event, .. } if event.overheard)
    );
    assert!(matches!(decode("message_reaction", reactions), Decoded::Ignored));
    assert!(began.elapsed() < secs(30));
}
