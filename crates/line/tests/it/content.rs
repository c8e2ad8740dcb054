//! Files, cards and native payloads.

use chatpost::{Card, FailureKind, Media, MediaKind, SendOutcome};
use chatpost_line::fake::Via::Push;
use chatpost_line::native;
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, to};
use serde_json::json;

use crate::{ANN, Bot, attempts, start, start_with};

const POSTER: &str = "https://example.org/poster.png";

fn refuse(bot: &Bot, times: usize) {
    let refusal = Fault::Before(Mishap::Refused(FailureKind::InvalidPayload));
    (0..times).for_each(|_| bot.fake.faults.on(Op::Send).inject(refusal));
}

#[tokio::test(start_paused = true)]
async fn only_what_line_can_show_is_inline_and_the_rest_are_links() {
    let (plain, with_poster) =
        (start().await, start_with(|config| config.preview_image(POSTER)).await);
    let sized = |name, bytes| Media::bytes(name, vec![7; bytes]);
    for (media, expected) in [
        (sized("small.jpg", 1_000_000), [true, true]),
        (sized("large.jpg", 1_000_001), [false, true]),
        (sized("huge.jpg", 10_000_001), [false, false]),
        (sized("clip.mp4", 9), [false, true]),
        (sized("clip.webm", 9), [false, false]),
        (sized("loop.gif", 9), [false, false]),
        (sized("scan.png", 9).kind(MediaKind::Document), [false, false]),
        (Media::url("https://example.org/猫.png"), [true, true]),
        (Media::url("http://example.org/cat.png"), [false, false]),
    ] {
        for (bot, inline) in [&plain, &with_poster].into_iter().zip(expected) {
            bot.send(to(ANN).payload(media.clone())).await;
            let shown = bot.fake.messages(ANN).pop().unwrap();
            assert_eq!((shown.file.is_some(), shown.text.contains(&media.name)), (inline, !inline));
            assert_eq!(shown.preview.as_deref() == Some(POSTER), inline && !expected[0]);
            assert!(attempts(bot).iter().all(|&attempt| attempt == (Push, 1, 200)));
        }
    }
    assert!(plain.fake.config().preview_image("http://example.org/a.png").build().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_file_outlives_its_original_and_a_kill_and_shows_once() {
    let mut bot = start().await;
    let path = bot.rig.path().with_file_name("chart.png");
    std::fs::write(&path, b"a chart").unwrap();
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    bot.post.enqueue(to(ANN).payload(Media::path(&path))).await.unwrap();
    std::fs::remove_file(&path).unwrap();
    bot.run_for(1).await;
    bot.crash().await;
    bot.run_for(5).await;
    assert_eq!(attempts(&bot), [(Push, 1, 200), (Push, 1, 409)]);

    let url = bot.fake.messages(ANN).remove(0).file.unwrap();
    let served = bot.post.media(ACCOUNT, url.rsplit('/').next().unwrap()).await.unwrap().unwrap();
    let bytes = axum::body::to_bytes(axum::body::Body::from_stream(served.into_body()), 99).await;
    assert_eq!(bytes.unwrap(), "a chart");
    assert!(bot.post.enqueue(to(ANN).payload(Media::path(&path))).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_caption_carries_the_quote_and_a_refused_photo_goes_as_a_link() {
    let bot = start().await;
    let (question, photo) = (bot.fake.say(ANN, "hi"), Media::url(POSTER).caption("**this**"));
    bot.run_for(1).await;
    bot.send(to(ANN).payload(photo.clone()).reply_to(&*question)).await;
    let quotes: Vec<_> = bot.fake.messages(ANN).into_iter().map(|it| it.quotes).collect();
    assert_eq!((quotes, attempts(&bot)), (vec![None, Some(question)], vec![(Push, 2, 200)]));

    refuse(&bot, 1);
    bot.send(to(ANN).payload(photo)).await;
    assert_eq!(bot.fake.visible(ANN)[2..], [POSTER, "this"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_card_keeps_its_buttons_and_then_at_least_its_words() {
    for (refusals, expected, buttons) in [(1, ["Deploy?", ""], 1), (2, ["Deploy?", "1. Go"], 0)] {
        let bot = start().await;
        refuse(&bot, refusals);
        bot.send(to(ANN).payload(Card::new("Deploy?").button("Go", "go"))).await;
        assert_eq!(bot.fake.visible(ANN), expected);
        assert_eq!(bot.fake.messages(ANN)[1].buttons.len(), buttons);
    }
}

#[tokio::test(start_paused = true)]
async fn long_labels_stay_buttons_and_a_long_link_becomes_text() {
    let bot = start().await;
    let card = [40, 41, 301].iter().fold(Card::default(), |it, &n| it.button("語".repeat(n), "v"));
    bot.send(to(ANN).payload(card.clone())).await;
    assert_eq!(bot.fake.messages(ANN)[0].buttons, card.buttons);

    let link = format!("https://example.org/{}", "a".repeat(1000));
    bot.send(to(ANN).payload(Card::new("See").link("Site", &link))).await;
    assert!(bot.fake.visible(ANN)[1].contains(&link));
    assert_eq!(attempts(&bot), [(Push, 1, 200); 2]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_native_payload_takes_no_text_with_it() {
    let bot = start().await;
    let bad = native(&json!([{ "type": "text", "text": "" }])).unwrap();
    let outcome = bot.post.send(to(ANN).plain("first").payload(bad)).await.unwrap();
    assert!(matches!(outcome, SendOutcome::PartialFailed { .. }), "{outcome}");
    assert_eq!(bot.fake.visible(ANN), ["first"]);
    for shapeless in [json!([]), json!("text"), json!({ "messages": [] })] {
        assert!(native(&shapeless).is_err());
    }
}
