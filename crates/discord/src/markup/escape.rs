//! What Discord would take for markup, and how to keep it from doing so.

use percent_encoding::percent_encode_byte;

/// A zero-width space, for where a backslash does not work.
pub(super) const INVISIBLE: char = '\u{200B}';
/// A bare URL never ends in one of these.
pub(super) const SENTENCE_ENDS: [char; 8] = ['.', ',', ':', ';', '"', '\'', ')', ']'];
const ALWAYS_ESCAPED: [char; 7] = ['\\', '*', '_', '~', '`', '|', '['];
/// How far ahead the end of a tag or of an emoji's name is looked for, in bytes.
const LONGEST_NAME: usize = 80;

/// How much of a line has been written, as far as block markup cares.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Margin {
    #[default]
    Start,
    Number,
    Past,
}

impl Margin {
    pub(super) fn after(self, character: char) -> Self {
        match (self, character) {
            (_, '\n' | '\r') | (Self::Start, ' ' | '\t') => Self::Start,
            (Self::Start | Self::Number, '0'..='9') => Self::Number,
            _ => Self::Past,
        }
    }
}

/// Whether the first character of `text` needs a backslash.
pub(super) fn is_markup(text: &str, margin: Margin, mentions: bool) -> bool {
    let mut characters = text.chars();
    let (first, rest) = (characters.next().unwrap_or_default(), characters.as_str());
    match first {
        '>' | '#' | '-' => margin == Margin::Start,
        '.' => margin == Margin::Number && !rest.starts_with(|c: char| c.is_ascii_digit()),
        '<' => !rest.starts_with(' '),
        '@' => !mentions && (rest.starts_with("everyone") || rest.starts_with("here")),
        // A scheme with no address would make one of the escapes after it.
        ':' => rest.starts_with("//") || name_before(':', rest, "_+-").is_some(),
        _ => ALWAYS_ESCAPED.contains(&first),
    }
}

fn name_before<'a>(end: char, text: &'a str, also: &str) -> Option<&'a str> {
    let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && !also.contains(c))?;
    (length > 0 && text[length..].starts_with(end)).then(|| &text[..length])
}

/// The mention, channel, custom emoji or timestamp that `text` starts with.
pub(super) fn tag_at(text: &str) -> Option<&str> {
    let name = name_before('>', text.strip_prefix('<')?, "@&!#:_-")?;
    let is_number = |it: &str| it.parse::<u64>().is_ok();
    let is_tag = match name.split(':').collect::<Vec<_>>()[..] {
        [id] => ["@", "@!", "@&", "#"].iter().any(|it| id.strip_prefix(it).is_some_and(is_number)),
        ["" | "a", emoji, id] => {
            !emoji.is_empty() && !emoji.contains(['@', '&', '!', '#', '-']) && is_number(id)
        }
        ["t", time, ref style @ ..] => {
            time.parse::<i64>().is_ok()
                && matches!(style, [] | ["t" | "T" | "d" | "D" | "f" | "F" | "s" | "S" | "R"])
        }
        _ => false,
    };
    is_tag.then(|| &text[..name.len() + 2])
}

/// The address that `text` starts with, as far as Discord would link it.
pub(super) fn url_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    let run = rest.split(|c: char| c.is_whitespace() || "<>".contains(c)).next()?;
    let address = run.trim_end_matches(SENTENCE_ENDS);
    let end = text.len() - rest.len() + address.len();
    address.chars().nth(1).map(|_| &text[..end])
}

/// Whether a link can hide behind this label, which can hold no escape and must not pose as a URL.
pub(super) fn suits_label(label: &str) -> bool {
    let mut margin = Margin::Start;
    let needs_escape = label.char_indices().any(|(at, character)| {
        let before = margin;
        margin = margin.after(character);
        is_markup(&label[at..], before, false)
    });
    !needs_escape && !label.contains([']', '\n']) && !label.contains("://")
}

/// A link's target, with no character that would end it early.
pub(super) fn target(url: &str) -> String {
    percent_encoded(url, |c| c.is_whitespace() || "<>\\".contains(c))
}

/// Behind a label, only parentheses that are paired and not nested are taken as part of it.
pub(super) fn masked_target(url: &str) -> String {
    let parentheses: String = url.matches(['(', ')']).collect();
    let paired = parentheses.replace("()", "").is_empty();
    percent_encoded(&target(url), |c| "[]".contains(c) || !paired && "()".contains(c))
}

fn percent_encoded(url: &str, unsafe_here: impl Fn(char) -> bool) -> String {
    let spelt = |c: char| match unsafe_here(c) {
        true => c.to_string().bytes().map(percent_encode_byte).collect(),
        false => c.to_string(),
    };
    url.chars().map(spelt).collect()
}

/// Three backticks would open a block, so inline code has at most two around it.
pub(super) fn code(text: &str) -> String {
    if !text.contains('`') {
        return format!("`{text}`");
    }
    let pad = |touches: bool| if touches { " " } else { "" };
    let (before, after) = (pad(text.starts_with('`')), pad(text.ends_with('`')));
    format!("``{before}{}{after}``", with_runs_of_at_most(1, text))
}

/// Any three backticks end a block, however long its fence is.
pub(super) fn block(language: &str, text: &str) -> String {
    format!("```{language}\n{}\n```", with_runs_of_at_most(2, text))
}

fn with_runs_of_at_most(backticks: usize, text: &str) -> String {
    let (mut out, mut run) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        run = if character == '`' { run + 1 } else { 0 };
        if run > backticks {
            out.push(INVISIBLE);
            run = 1;
        }
        out.push(character);
    }
    out
}
