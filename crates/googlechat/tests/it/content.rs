//! Cards, pictures and files.

use chatpost::{Attachment, Card, FailureKind, Media, MediaKind, MessageAdapter, Payload, Turn};
use chatpost_googlechat::fake::{FakeGoogleChat, Setup};
use chatpost_testkit::http::{FakeServer, redirect};
use chatpost_testkit::{Fault, Faults, Mishap, Op, to};
use serde_json::json;

use crate::{DM, ROOM, echoing, received, secs, shows, start, start_with};

#[tokio::test(start_paused = true)]
async fn a_card_is_one_message_whose_text_stays_text() {
    let bot = start().await;
    let card = Card::new("Ship **it**?").title("<b>v2</b> <users/all>").field("a_b", "*1*");
    let card = card.image("https://example.org/a.png").button("Go", "go");
    let [shown] = &shows(&bot, |it| it.payload(card)).await[..] else { panic!("not one message") };
    assert_eq!(shown.text.replace('\u{200B}', ""), "<b>v2</b> <users/all>\n\nShip it?\n\na_b: *1*");
    assert_eq!((shown.images.len(), shown.buttons.len(), shown.pings), (1, 1, false));
}

#[tokio::test(start_paused = true)]
async fn a_refused_card_or_picture_arrives_as_text() {
    let bot = start().await;
    let url = "https://example.org/a.png";
    let payloads: [(Payload, _); 2] = [
        (Card::new("Ship?").button("Go", "go").into(), "Ship?\n\n1. Go".to_owned()),
        (Media::url(url).caption("A cat").into(), format!("A cat\n\n{url}")),
    ];
    for (payload, text) in payloads {
        let refusal = Mishap::Refused(FailureKind::InvalidPayload);
        bot.fake.faults.on(Op::Send).inject(Fault::Before(refusal));
        assert_eq!(shows(&bot, |it| it.payload(payload)).await[0].text, text);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_picture_with_tls_is_shown_and_other_files_are_links() {
    let bot = start().await;
    for (url, images) in [
        ("https://example.org/a.png", 1),
        ("http://example.org/a.png", 0),
        ("https://example.org/a.pdf", 0),
    ] {
        let shown = shows(&bot, |it| it.payload(Media::url(url))).await.remove(0);
        assert_eq!((shown.images.len(), shown.links.len()), (images, 1 - images), "{url}");
    }
    assert!(bot.fake.faults.calls().iter().all(|call| call.op == Op::Send || call.chat == "token"));
}

#[tokio::test(start_paused = true)]
async fn a_native_payload_that_cannot_be_sent_is_refused_at_once() {
    let bot = start().await;
    for payload in [json!("hi"), json!({ "text": "a".repeat(32_000) })] {
        assert!(bot.post.send(to(DM).payload(Payload::Native(payload))).await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_press_reaches_the_turn_that_asked_wherever_that_is() {
    for setup in [Setup::ProjectNumber, Setup::AddOn, Setup::PubSub] {
        let bot = start_with(setup, |config| config).await;
        bot.serve(async |turn: Turn| {
            Ok(turn.ask("Sure?", ["Yes", "No"], secs(60)).await?.ok_or("no choice")?.label)
        });
        for space in [DM, ROOM] {
            bot.fake.say(space, "deploy");
            bot.run_for(3).await;
            bot.fake.press(space, "No");
            bot.run_for(3).await;
            assert_eq!(bot.fake.visible(space), ["Sure?", "No"], "{setup:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_handle_cannot_lead_the_token_out_of_the_media_api() {
    let bot = start().await;
    for handle in ["", "../spaces/A", "a/./b", "a?x", "a#", "%2e%2e", "/a", "a\\..\\b"] {
        let (kind, name, handle) = (MediaKind::Document, "a".into(), handle.into());
        let file = Attachment::new(kind, name, None, handle);
        assert!(bot.fake.adapter().download(&file, 999).await.is_err());
    }
    assert!(bot.fake.faults.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_download_follows_no_redirect_and_outlives_its_token() {
    let (bot, elsewhere) = (echoing(Setup::AddOn).await, FakeGoogleChat::start(Setup::AddOn));
    bot.fake.attach(DM, "notes.pdf", b"notes");
    bot.run_for(2).await;
    let file = received(&bot).await.remove(0).attachments.remove(0);

    let faults = Faults::default();
    let api = FakeServer::answering(redirect(&elsewhere.server.url()), faults.clone());
    let redirected = bot.fake.config().api_url(api.url()).build().unwrap();
    assert!(redirected.download(&file, 999).await.is_err());
    assert_eq!((faults.calls().len(), elsewhere.faults.calls().len()), (1, 0));

    let adapter = bot.fake.adapter();
    assert_eq!(adapter.download(&file, 999).await.unwrap(), "notes");
    bot.fake.revoke_tokens();
    // The refusal is longer than the limit, and still has to be taken for one.
    assert!(adapter.download(&file, 5).await.is_err());
    assert_eq!(adapter.download(&file, 5).await.unwrap(), "notes");
}
