//! Markdown as Telegram shows it.

use chatpost::{AccountOptions, Message};
use chatpost_telegram::fake::{FakeTelegram, Shown, Trouble};
use chatpost_testkit::{Rig, to};

async fn shown_by(telegram: FakeTelegram, messages: Vec<Message>) -> Vec<Shown> {
    let rig = Rig::new();
    let post = rig.start_with(telegram.adapter(), AccountOptions::default().pacing(false)).await;
    for message in messages {
        post.send(message).await.unwrap().into_result().unwrap();
    }
    telegram.messages(5)
}

async fn shown(message: Message) -> Vec<Shown> {
    shown_by(FakeTelegram::start(), vec![message]).await
}

/// Each entity, with the text that it covers.
fn entities(message: &Shown) -> Vec<String> {
    let units: Vec<_> = message.text.encode_utf16().collect();
    let describe = |entity: &serde_json::Value| {
        let (offset, length) = (
            entity["offset"].as_u64().unwrap() as usize,
            entity["length"].as_u64().unwrap() as usize,
        );
        let detail =
            entity["url"].as_str().or(entity["language"].as_str()).map(|it| format!(" {it}"));
        let text = String::from_utf16(&units[offset..offset + length]).unwrap();
        format!("{}{}: {text:?}", entity["type"].as_str().unwrap(), detail.unwrap_or_default())
    };
    message.entities.iter().map(describe).collect()
}

fn describe(messages: &[Shown]) -> String {
    let one =
        |message: &Shown| format!("{}\n-----\n{}", message.text, entities(message).join("\n"));
    messages.iter().map(one).collect::<Vec<_>>().join("\n=====\n")
}

const TRAPS: &str = "😀 max_retry_count, a < b && c > d, **注意：**请重试
[planet](https://example.org/wiki/Mercury_(planet)) and [query](https://example.org/?a_b=1&c_d=2)
[local](http://localhost/x), @somebody, me@example.org, [ping](tg://user?id=7)";

#[tokio::test(start_paused = true)]
async fn names_comparisons_and_targets_are_unchanged_and_nobody_is_pinged() {
    insta::assert_snapshot!(describe(&shown(to("5").markdown(TRAPS)).await));
}

#[tokio::test(start_paused = true)]
async fn if_entities_are_refused_one_plain_copy_arrives_with_its_targets() {
    let telegram = FakeTelegram::start();
    telegram.trouble(5, Trouble::RefusesEntities);
    let described = describe(&shown_by(telegram, vec![to("5").markdown(TRAPS)]).await);
    insta::assert_snapshot!(described.replace('\u{2060}', "<word joiner>"));
}

#[tokio::test(start_paused = true)]
async fn mentions_ping_only_when_that_is_asked_for() {
    let plain = shown(to("5").plain("*@somebody*")).await;
    assert_eq!(
        (plain[0].text.as_str(), entities(&plain[0])),
        ("*@somebody*", vec![r#"code: "@somebody""#.into()])
    );
    let asked = shown(to("5").markdown("@somebody [you](tg://user?id=7)").allow_mentions()).await;
    assert_eq!(entities(&asked[0]), [r#"text_link tg://user?id=7: "you""#]);
}

#[tokio::test(start_paused = true)]
async fn lists_and_tables_stay_readable() {
    let markdown = "7. Seven\n   - nested\n     - deeper\n8. Run:\n   ```sh\n   ls -l\n   ```\n\n\
        | Name | 名前 |\n|---|---|\n| Zoë | 山田 |\n| 👍 | 語 |";
    insta::assert_snapshot!(describe(&shown(to("5").markdown(markdown)).await));
}

#[tokio::test(start_paused = true)]
async fn no_character_is_cut_wherever_it_meets_the_limit() {
    for character in ["ø", "語", "🇳🇴", "👨‍👩‍👧‍👦"] {
        let texts: Vec<_> = (4084..=4097)
            .map(|before| format!("{}{character}{character}z", "a".repeat(before)))
            .collect();
        let messages = texts.iter().map(|text| to("5").markdown(text)).collect();
        let shown = shown_by(FakeTelegram::start(), messages).await;
        assert!(shown.iter().all(|it| it.text.replace(character, "").is_ascii()
            && it.text.encode_utf16().count() <= 4096));
        assert_eq!(shown.into_iter().map(|it| it.text).collect::<String>(), texts.concat());
    }
    let endless = format!("e{}", "\u{301}".repeat(5000));
    assert_eq!(
        shown(to("5").markdown(&endless)).await.into_iter().map(|it| it.text).collect::<String>(),
        endless
    );
}

#[tokio::test(start_paused = true)]
async fn bold_stays_bold_and_a_link_works_across_parts() {
    let words = "word ".repeat(1000);
    let parts =
        shown(to("5").markdown(format!("**{words}[link](https://example.org/a) {words}end**")))
            .await;
    assert_eq!(parts.len(), 3);
    assert!(parts.iter().all(|part| entities(part)[0] == format!("bold: {:?}", part.text)));
    assert_eq!(entities(&parts[1])[1], r#"text_link https://example.org/a: "link""#);
}

#[tokio::test(start_paused = true)]
async fn no_entity_is_lost_to_telegrams_caps() {
    let link = format!("[x](https://example.org/{}) ", "y".repeat(500));
    for (markdown, count) in [("*x* ".repeat(450), 450), (link.repeat(60), 60)] {
        let parts = shown(to("5").markdown(markdown)).await;
        assert_eq!(parts.iter().map(|part| part.entities.len()).sum::<usize>(), count);
        assert!(parts.len() <= 8, "{}", parts.len());
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_struck_through_does_not_read_as_meant_in_the_plain_copy() {
    let telegram = FakeTelegram::start();
    telegram.trouble(5, Trouble::RefusesEntities);
    let shown = shown_by(telegram, vec![to("5").markdown("😀 ~~Monday~~ Tuesday")]).await;
    assert_eq!(shown[0].text, "😀 ~Monday~ Tuesday");
}
