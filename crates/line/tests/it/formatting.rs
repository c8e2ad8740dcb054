//! Markdown as LINE shows it: plain text.

use chatpost_testkit::to;

use crate::{ANN, Bot, start};

async fn shown(bot: &Bot, markdown: &str) -> Vec<String> {
    let before = bot.fake.visible(ANN).len();
    bot.send(to(ANN).markdown(markdown)).await;
    bot.fake.visible(ANN).split_off(before)
}

#[tokio::test(start_paused = true)]
async fn names_targets_lists_and_tables_stay_readable() {
    let markdown = "max_retry_count, a < b && c > d, **注意：**请重试, $5 {user} @All\n\
        [planet](https://example.org/wiki/Mercury_(planet)) [query](https://example.org/?a_b=1&c_d=2)\n\n\
        7. Seven\n   - nested\n     - deeper\n8. Run:\n   ```sh\n   ls -l\n   ```\n\n\
        | Name | 名前 |\n|---|---|\n| Zoë | 山田 |\n| 👍 | 語 |";
    insta::assert_snapshot!(shown(&start().await, markdown).await.join("\n=====\n"));
}

#[tokio::test(start_paused = true)]
async fn no_character_is_cut_wherever_it_meets_the_limit() {
    let bot = start().await;
    for character in ["ø", "語", "🇳🇴", "👨‍👩‍👧‍👦"] {
        for before in 4988..=5001 {
            let text = format!("{}{character}{character}z", "a".repeat(before));
            let parts = shown(&bot, &text).await;
            assert!(parts.iter().all(|part| part.replace(character, "").is_ascii()));
            assert_eq!(parts.concat(), text);
        }
    }
    let endless = format!("e{}", "\u{301}".repeat(6000));
    assert_eq!(shown(&bot, &endless).await.concat(), endless);
}

#[tokio::test(start_paused = true)]
async fn long_code_keeps_its_lines_and_a_long_span_its_link() {
    let bot = start().await;
    let lines: Vec<_> = (0..300).map(|line| format!("let value_{line} = *a_b * {line};")).collect();
    let code = shown(&bot, &format!("```{}\n{}\n```", "x".repeat(6000), lines.join("\n"))).await;
    assert_eq!((code.len(), code.join("\n")), (2, lines.join("\n")));

    let words = "word ".repeat(1000);
    let bold = shown(&bot, &format!("**{words}[link](https://example.org/a) {words}end**")).await;
    assert_eq!(bold.join(" "), format!("{words}link (https://example.org/a) {words}end"));
}
