//! Text as Chat shows it.

use chatpost::text::{self, Document, Limit, Style, Writer};
use chatpost::{Format, Message, Text};
use chatpost_googlechat::fake::{Content, Setup};

use crate::{Bot, shows, start, start_with};

fn readable(text: &str) -> String {
    text.replace('\u{200B}', "").replace('\u{A0}', " ")
}

fn styled(content: &Content, style: &str) -> Vec<String> {
    content.styled.iter().filter(|it| it.0 == style).map(|it| readable(&it.1)).collect()
}

async fn one(bot: &Bot, message: impl FnOnce(Message) -> Message) -> Content {
    let [content] = shows(bot, message).await.try_into().unwrap();
    content
}

async fn with_a_small_limit() -> Bot {
    start_with(Setup::ProjectNumber, |config| config.text_limit(1000)).await
}

#[tokio::test(start_paused = true)]
async fn names_and_targets_are_unchanged_and_styles_hold_inside_words() {
    let bot = start().await;
    let targets = ["https://example.org/Mercury_(planet)", "https://example.org/?a_b=1&c_d=2"];
    let markdown = format!(
        "max_retry_count, a < b && c > d, **注意：**请重试 ***both*** ~~x~~y! [one]({}) [two]({})",
        targets[0], targets[1]
    );
    let shown = one(&bot, |it| it.markdown(markdown)).await;
    assert_eq!(
        readable(&shown.text),
        "max_retry_count, a < b && c > d, 注意：请重试 both xy! one two"
    );
    assert_eq!(shown.links, targets);
    assert_eq!(styled(&shown, "bold"), ["注意：", "both"]);
    assert_eq!([styled(&shown, "italic"), styled(&shown, "strike")], [["both"], ["x"]]);

    let text = "See (https://example.org/_a_/~b), or https://example.org/?a&amp;b|c.";
    let shown = one(&bot, |it| it.plain(text)).await;
    assert_eq!(shown.text, text);
    assert_eq!(shown.links, ["https://example.org/_a_/~b", "https://example.org/?a&amp;b|c"]);
}

#[tokio::test(start_paused = true)]
async fn lists_quotes_and_tables_keep_their_layout() {
    let markdown = "# Plan **B**\n\n7. Seven\n   - nested\n     - deeper\n8. Run:\n   ```sh\n   ls -l\n   ```\n\n\
        > quoted\n> twice\n>\n> ```\n> code\n> ```\n\nafter\n\n| Name | 名前 |\n|---|---|\n| Zoë | 山田 |\n| 👍 | 語 |";
    let shown = one(&start().await, |it| it.markdown(markdown)).await;
    let text = readable(&shown.text);
    let indent = |word| text.lines().find(|it| it.contains(word)).unwrap().find(|c| c != ' ');
    assert!(text.starts_with("Plan B\n\n7. Seven\n") && text.contains("\n8. Run:\n"), "{text}");
    assert!(indent("Seven") < indent("nested") && indent("nested") < indent("deeper"), "{text}");
    assert_eq!(styled(&shown, "bold"), ["Plan B"]);
    assert_eq!(styled(&shown, "quote"), ["quoted\ntwice\n\ncode"]);
    assert_eq!(styled(&shown, "block")[..2], ["ls -l", "code"]);
    assert!(["Zoë", "山田", "👍", "語"].iter().all(|cell| text.contains(cell)), "{text}");
}

#[tokio::test(start_paused = true)]
async fn any_plain_text_shows_as_it_was_written() {
    let (bot, mut random) = (start().await, fastrand::Rng::with_seed(1));
    let pieces =
        "* ** _ __ ~ ~~ ` ``` \\ [ ] ( ) ! < > & &lt; # - + = : | . 1 a é <users/all> https://x.y/";
    let pieces: Vec<_> = pieces.split(' ').chain([" ", "    ", "\n", "\n", "\n\n"]).collect();
    let words = |text: &str| Vec::from_iter(readable(text).split_whitespace().map(String::from));
    for _ in 0..150 {
        let text: String = (0..40).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let shown = one(&bot, |it| it.plain(&text)).await;
        assert_eq!(words(&shown.text), words(&text), "{text:?}");
        assert!(shown.styled.is_empty() && !shown.pings, "{text:?}");
    }
}

/// Gives the document that the adapter's writer is given.
struct AsMeant;

impl Writer for AsMeant {
    type Output = Document;

    fn limit(&self) -> Limit {
        Limit::bytes(9999)
    }

    fn write(&self, piece: &Document) -> Document {
        piece.clone()
    }

    fn fullness(&self, _: &Document) -> f64 {
        0.0
    }
}

#[tokio::test(start_paused = true)]
async fn any_mix_of_styles_shows_as_it_was_meant() {
    let (bot, mut random) = (start().await, fastrand::Rng::with_seed(2));
    let pieces = r"* * ** ** _ ~~ ~~ ` a a 語 。 ! \* \~ \\ [a](https://x.y) [*a!*](https://x.y)";
    let pieces: Vec<_> = pieces.split(' ').chain([" ", " "]).collect();
    for _ in 0..200 {
        let middle: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let markdown = format!("x{middle}x");
        let meant = text::render_one(&Text::new(&markdown, Format::Markdown), &AsMeant).unwrap();
        let shown = one(&bot, |it| it.markdown(&markdown)).await;
        assert_eq!(readable(&shown.text), meant.text(), "{markdown}");
        for (style, name) in
            [(Style::Bold, "bold"), (Style::Italic, "italic"), (Style::Strike, "strike")]
        {
            let spans = meant.spans().iter().filter(|span| span.style == style);
            let texts: Vec<_> = spans.map(|span| &meant.text()[span.range.clone()]).collect();
            assert_eq!(styled(&shown, name), texts, "{markdown}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_spelling_of_a_mention_pings() {
    let bot = start().await;
    for tag in ["<USERS/all>", "<chat-user data-user=\"users/all\">", "<Chat-User>"] {
        for markdown in [
            tag.to_owned(),
            format!("`{tag}`"),
            format!("```\n{tag}\n```"),
            format!("[{tag}](https://example.org)"),
            format!("https://example.org/{tag}"),
        ] {
            assert!(!one(&bot, |it| it.markdown(&markdown)).await.pings, "{markdown}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_character_is_cut_wherever_it_meets_the_limit() {
    let bot = with_a_small_limit().await;
    for character in ["ø", "語", "🇳🇴", "👨‍👩‍👧‍👦"] {
        for before in 972..=1001 {
            let text = format!("{}{character}{character}z", "a".repeat(before));
            let parts = Vec::from_iter(
                shows(&bot, |it| it.plain(&text)).await.into_iter().map(|it| it.text),
            );
            assert!(
                parts.iter().all(|it| it.len() <= 1000 && it.replace(character, "").is_ascii())
            );
            assert_eq!(parts.concat(), text);
        }
    }
    let endless = format!("e{}", "\u{301}".repeat(2000));
    let parts = shows(&bot, |it| it.plain(&endless)).await;
    assert_eq!(String::from_iter(parts.into_iter().map(|it| it.text)), endless);
}

#[tokio::test(start_paused = true)]
async fn long_code_stays_code_and_a_long_span_stays_bold() {
    let bot = with_a_small_limit().await;
    let code = Vec::from_iter((0..300).map(|n| format!("let a_{n} = \"```\" * {n};"))).join("\n");
    let parts =
        shows(&bot, |it| it.markdown(format!("````{}\n{code}\n````", "x".repeat(6000)))).await;
    assert_eq!(Vec::from_iter(parts.iter().flat_map(|it| styled(it, "block"))).join("\n"), code);

    let words = "word ".repeat(1000);
    let bold = format!("**{words}[link](https://example.org/a) {words}end**");
    let parts = shows(&bot, |it| it.markdown(bold)).await;
    let bold = Vec::from_iter(parts.iter().flat_map(|it| styled(it, "bold"))).join(" ");
    assert_eq!(bold, format!("{words}link {words}end"));
    assert_eq!(
        Vec::from_iter(parts.into_iter().flat_map(|it| it.links)),
        ["https://example.org/a"]
    );
}
