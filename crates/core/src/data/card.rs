//! Cards and polls, and the text that stands in for them where a platform has neither.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{Format, Refusal, Text};
use crate::text::is_web_url;

const MAX_BUTTONS: usize = 25;
/// The least that any platform carries in a button.
const MAX_VALUE_BYTES: usize = 64;

/// A message with structure and buttons, which each channel renders in its own way.
///
/// ```
/// use chatpost::Card;
///
/// let card = Card::new("Deploy **v2**?").title("Release").field("Region", "eu").button("Go", "go");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Card {
    /// Plain text; may be empty.
    pub title: String,
    /// Markdown; may be empty.
    pub text: String,
    /// Names and values, in plain text.
    pub fields: Vec<(String, String)>,
    /// The web address of a picture.
    pub image: Option<String>,
    /// The buttons, in order.
    pub buttons: Vec<Button>,
}

/// A button on a [`Card`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    /// Plain text.
    pub label: String,
    /// What it does.
    pub action: ButtonAction,
}

/// What a [`Button`] does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ButtonAction {
    /// Comes back as [`EventKind::Press`](super::EventKind::Press), with this value of up to 64 bytes.
    Press(String),
    /// Opens this web address.
    Link(String),
}

impl Card {
    /// A card with this Markdown.
    pub fn new(markdown: impl Into<String>) -> Self {
        Self { text: markdown.into(), ..Self::default() }
    }

    /// Sets the title.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds a field.
    pub fn field(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.fields.push((name.into(), value.into()));
        self
    }

    /// Sets the picture.
    pub fn image(self, url: impl Into<String>) -> Self {
        Self { image: Some(url.into()), ..self }
    }

    /// Adds a button whose press comes back with `value`.
    pub fn button(mut self, label: impl Into<String>, value: impl Into<String>) -> Self {
        self.buttons
            .push(Button { label: label.into(), action: ButtonAction::Press(value.into()) });
        self
    }

    /// Adds a button that opens `url`.
    pub fn link(mut self, label: impl Into<String>, url: impl Into<String>) -> Self {
        self.buttons.push(Button { label: label.into(), action: ButtonAction::Link(url.into()) });
        self
    }

    /// A card of just this one's buttons, to go under a body that is sent apart.
    pub fn only_buttons(&self) -> Self {
        Self { buttons: self.buttons.clone(), ..Self::default() }
    }

    /// Everything but the buttons, for a platform that puts buttons under ordinary text.
    pub fn body_text(&self) -> Text {
        self.with_lines(String::new())
    }

    /// The whole card. Its buttons are a numbered list to answer from, and links.
    pub fn as_text(&self) -> Text {
        let (mut choices, mut links, mut number) = (String::new(), String::new(), 0);
        for Button { label, action } in &self.buttons {
            let _ = match action {
                ButtonAction::Press(_) => writeln!(
                    choices,
                    "{}. {}",
                    {
                        number += 1;
                        number
                    },
                    literal(label)
                ),
                ButtonAction::Link(url) => {
                    writeln!(links, "[{}](<{}>)", literal(label), literal(url))
                }
            };
        }
        self.with_lines(format!("{choices}\n{links}"))
    }

    fn with_lines(&self, buttons: String) -> Text {
        let bold = |text: &str| {
            if text.trim().is_empty() {
                String::new()
            } else {
                format!("**{}**", literal(text.trim()))
            }
        };
        let fields: String = self
            .fields
            .iter()
            .map(|(name, value)| format!("{}: {}\n", bold(name), literal(value)))
            .collect();
        let image =
            self.image.as_ref().map(|url| format!("[](<{}>)", literal(url))).unwrap_or_default();
        // A code block that the text leaves open would swallow what follows it.
        let text = format!("{}\n{}", self.text, crate::text::closing_fence(&self.text));
        Text::new([bold(&self.title), text, fields, image, buttons].join("\n\n"), Format::Markdown)
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        Refusal::check_size("the number of buttons", self.buttons.len(), MAX_BUTTONS)?;
        let mut urls = Vec::from_iter(&self.image);
        for Button { label, action } in &self.buttons {
            match action {
                _ if label.trim().is_empty() => {
                    return Err(Refusal::Invalid("a button needs a label".into()));
                }
                ButtonAction::Press(value) if value.is_empty() => {
                    return Err(Refusal::Invalid("a button needs a value".into()));
                }
                ButtonAction::Press(value) => Refusal::check_size(
                    "a button's value, in bytes,",
                    value.len(),
                    MAX_VALUE_BYTES,
                )?,
                ButtonAction::Link(url) => urls.push(url),
            }
        }
        urls.into_iter().try_for_each(|url| check_web_url(url))
    }
}

impl<T: Into<String>> From<T> for Card {
    fn from(markdown: T) -> Self {
        Self::new(markdown)
    }
}

/// A question with options to vote for, in plain text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Poll {
    /// The question.
    pub question: String,
    /// The options, in order.
    pub options: Vec<String>,
}

impl Poll {
    /// A poll.
    pub fn new(
        question: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { question: question.into(), options: options.into_iter().map(Into::into).collect() }
    }

    /// The question and a numbered list, for a platform that has no polls or none this large.
    pub fn as_text(&self) -> Text {
        let options =
            self.options.iter().zip(1..).map(|(option, number)| format!("\n{number}. {option}"));
        Text::new(format!("{}\n{}", self.question, String::from_iter(options)), Format::Plain)
    }
}

pub(crate) fn check_web_url(url: &str) -> Result<(), Refusal> {
    if is_web_url(url) && !url.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Ok(());
    }
    let start: String = url.chars().take(80).collect();
    Err(Refusal::Invalid(format!("{start:?} is not an http or https address")))
}

/// Markdown that shows as `text`. Indentation would start a code block, so it goes.
fn literal(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let escaped = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
    lines.join("\n").chars().flat_map(escaped).collect()
}
