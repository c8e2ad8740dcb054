//! Markdown as Zalo shows it: text, and runs of style.

use chatpost_testkit::to;
use chatpost_zalo::fake::Shown;
use serde_json::json;

use crate::{ANN, Bot, shows, start_polling};

async fn shown(bot: &Bot, markdown: &str) -> Vec<Shown> {
    shows(bot, to(ANN).markdown(markdown)).await
}

fn texts(messages: &[Shown]) -> Vec<&str> {
    messages.iter().map(|message| message.text.as_str()).collect()
}

fn runs(message: &Shown) -> Vec<(&str, &str)> {
    message.styles.iter().map(|(text, codes)| (text.as_str(), codes.as_str())).collect()
}

#[tokio::test(start_paused = true)]
async fn runs_cover_their_words_and_never_overlap() {
    let bot = start_polling().await;
    for (markdown, text, expected) in [
        ("😀 Vie\u{323}\u{302}t **đậm**", "😀 Vie\u{323}\u{302}t đậm", &[("đậm", "b")][..]),
        ("**注意：**请重试", "注意：请重试", &[("注意：", "b")]),
        ("*a **b** ~~c~~*", "a b c", &[("a ", "i"), ("b", "b i"), (" ", "i"), ("c", "i s")]),
        ("# A **b** `c`", "A b c", &[("A b c", "b")]),
        ("> 😀\n> **b**\n\n*c*", "> 😀\n> b\n\nc", &[("b", "b"), ("c", "i")]),
        ("{red}a{/red} `**b**` @All", "{red}a{/red} **b** @All", &[]),
    ] {
        let message = shown(&bot, markdown).await.remove(0);
        assert_eq!((message.text.as_str(), &runs(&message)[..]), (text, expected));
    }
}

#[tokio::test(start_paused = true)]
async fn names_targets_lists_and_tables_stay_readable() {
    let markdown = "max_retry_count, a < b && c > d\n\
        [planet](https://example.org/wiki/Mercury_(planet)) [query](https://example.org/?a_b=1&c_d=2)\n\n\
        7. Seven\n   - nested\n     - deeper\n8. Run:\n   ```sh\n   ls -l\n   ```\n\n\
        | Name | 名前 |\n|---|---|\n| Zoë | 山田 |\n| 👍 | 語 |";
    insta::assert_snapshot!(
        texts(&shown(&start_polling().await, markdown).await).join("\n=====\n")
    );
}

#[tokio::test(start_paused = true)]
async fn if_styles_are_refused_one_plain_copy_arrives_with_its_targets() {
    let (bot, refusal) = (start_polling().await, json!({ "ok": false, "error_code": 400 }));
    bot.fake.answer_next_send(200, refusal.clone());
    let plain = shown(&bot, "😀 ~~not **this**~~ but [that](https://example.org/a_b)").await;
    assert_eq!(texts(&plain), ["😀 ~not this~ but that (https://example.org/a_b)"]);
    assert_eq!(runs(&plain[0]), []);

    bot.fake.answer_next_send(200, refusal);
    let full = "a".repeat(2000);
    assert_eq!(texts(&shown(&bot, &format!("~~{full}~~")).await).concat(), format!("~{full}~"));
}

#[tokio::test(start_paused = true)]
async fn no_character_is_cut_wherever_it_meets_the_limit() {
    let bot = start_polling().await;
    for character in ["ø", "語", "e\u{323}\u{302}", "🇻🇳", "👨‍👩‍👧‍👦"] {
        for before in 1988..=2001 {
            let text = format!("{}{character}{character}z", "a".repeat(before));
            let parts = shown(&bot, &text).await;
            assert!(parts.iter().all(|part| part.text.replace(character, "").is_ascii()));
            assert_eq!(texts(&parts).concat(), text);
        }
    }
    let endless = format!("e{}", "\u{301}".repeat(3000));
    assert_eq!(texts(&shown(&bot, &endless).await).concat(), endless);
}

#[tokio::test(start_paused = true)]
async fn long_code_keeps_its_lines_and_long_bold_its_style_and_link() {
    let bot = start_polling().await;
    let lines: Vec<_> = (0..300).map(|line| format!("let value_{line} = *a_b * {line};")).collect();
    let code = shown(&bot, &format!("```{}\n{}\n```", "x".repeat(3000), lines.join("\n"))).await;
    assert_eq!(texts(&code).join("\n"), lines.join("\n"));

    let words = "word ".repeat(1000);
    let bold = shown(&bot, &format!("**{words}[link](https://example.org/a) {words}end**")).await;
    assert_eq!(texts(&bold).join(" "), format!("{words}link (https://example.org/a) {words}end"));
    assert!(bold.iter().all(|part| runs(part) == [(part.text.as_str(), "b")]));
}
