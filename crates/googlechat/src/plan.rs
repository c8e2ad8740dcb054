//! Payloads as messages.

use chatpost::adapter::{Draft, Part};
use chatpost::text::{self, Limit, PlainWriter};
use chatpost::{
    Card, Failure, FailureKind, Location, Media, MediaKind, PartKind, Payload, PlatformId, Refusal,
    Text,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::markdown::{MarkdownWriter, without_tags};
use crate::{card, errors, names};

/// Chat takes 32,000 bytes for the whole message, which also has a thread and a quote.
const MAX_CONTENT_BYTES: usize = 30_500;
pub(crate) const MAX_TEXT_BYTES: usize = 30_000;
const NOTIFICATION: PlainWriter = PlainWriter(Limit::bytes(200));

/// The body of a part. Its key is not in it, so that equal texts make equal bodies.
#[derive(Serialize, Deserialize)]
pub(crate) struct Post {
    /// An object with the fields of Chat's `Message`.
    pub(crate) message: Value,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) silent: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quote: Option<Quote>,
    /// The texts to send if its card is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    instead: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Quote {
    pub(crate) name: PlatformId,
    /// Looked up when the part is prepared.
    pub(crate) last_update_time: Option<String>,
}

impl Post {
    fn new(message: Value) -> Self {
        Self { message, silent: false, quote: None, instead: Vec::new() }
    }

    /// Without `markupSyntax`, a setting in the Cloud console would decide how it is read.
    fn text(markdown: String) -> Self {
        Self::new(json!({ "text": markdown, "markupSyntax": "MARKUP_SYNTAX_MARKDOWN" }))
    }

    fn fits(&self) -> bool {
        self.message.to_string().len() <= MAX_CONTENT_BYTES
    }
}

type Posts = Vec<(PartKind, Post)>;

#[derive(Debug, Clone)]
pub(crate) struct Planner {
    pub(crate) text_limit: usize,
    /// What a button invokes.
    pub(crate) function: String,
}

impl Planner {
    pub(crate) fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        let options = draft.options;
        names::check(draft.conversation)?;
        let mut quoted = options.reply_to.clone().filter(|_| !draft.continued);
        quoted.as_ref().map(|name| names::space_of(name.as_str())).transpose()?;
        let writer =
            MarkdownWriter { limit: Limit::bytes(self.text_limit), mentions: options.mentions };
        let mut parts = Vec::new();
        for payload in draft.payloads {
            let posts = match payload {
                Payload::Text(text) => texts(text::render(text, &writer)),
                Payload::Media(media) => file(media, writer)?,
                Payload::Card(card) => self.card(card, writer, draft.conversation.thread.is_some()),
                Payload::Native(message) => vec![(PartKind::Native, native(message)?)],
                other => return Err(Refusal::unsupported(crate::CHANNEL, other.capability())),
            };
            for (kind, post) in posts {
                let quote = quoted.take().map(|name| Quote { name, last_update_time: None });
                let post = Post { silent: options.silent, quote, ..post };
                let part = Part::new(kind, &post)?;
                parts.push(if post.quote.is_some() { part.unprepared() } else { part });
            }
        }
        Ok(parts)
    }

    /// As one card, or else as text with the buttons under it, or else as text alone.
    fn card(&self, card: &Card, writer: MarkdownWriter, in_thread: bool) -> Posts {
        let buttons = card::buttons(&card.buttons, &self.function, in_thread);
        let image = card.image.as_ref().and_then(|url| card::image(url, "image"));
        let mut words = card.clone();
        words.image.take_if(|_| image.is_some());
        // A mention works only outside a card.
        let pieces =
            text::render(&words.body_text(), &MarkdownWriter { mentions: false, ..writer });
        let paragraphs = pieces.iter().map(|piece| card::paragraph(piece));
        let widgets: Vec<_> = paragraphs.chain(image).chain(buttons.clone()).collect();
        if let Some(whole) = carded(&widgets, &card.as_text(), writer) {
            return vec![(PartKind::Card, whole)];
        }
        let choices = card.only_buttons();
        let Some(under) = carded(buttons.as_slice(), &choices.as_text(), writer) else {
            return texts(text::render(&card.as_text(), &writer));
        };
        let mut posts = texts(text::render(&card.body_text(), &writer));
        posts.push((PartKind::Card, under));
        posts
    }
}

fn texts(pieces: Vec<String>) -> Posts {
    pieces.into_iter().map(|piece| (PartKind::Text, Post::text(piece))).collect()
}

/// A card that says what `text` does. `None` if it is empty or too large.
fn carded(widgets: &[Value], text: &Text, writer: MarkdownWriter) -> Option<Post> {
    let notification = text::render(text, &NOTIFICATION).into_iter().next().unwrap_or_default();
    let message =
        json!({ "cardsV2": card::of(widgets), "fallbackText": without_tags(&notification) });
    let post = Post { instead: text::render(text, &writer), ..Post::new(message) };
    (!widgets.is_empty() && post.fits()).then_some(post)
}

/// An app cannot upload. Chat fetches a picture for a card, and anything else is a link.
fn file(media: &Media, writer: MarkdownWriter) -> Result<Posts, Refusal> {
    let (Location::Url(url), Some(link)) = (media.location()?, media.as_text()) else {
        return Err(Refusal::Invalid("Google Chat takes a file only by its address".into()));
    };
    let link = text::render(&link, &writer);
    let image = card::image(&url, &media.name).filter(|_| media.kind == MediaKind::Image);
    let mut caption = text::render(&media.caption_text(), &writer);
    let mut post = caption.pop().map_or_else(|| Post::new(json!({})), Post::text);
    post.message["cardsV2"] = card::of(image.as_slice());
    post.message["fallbackText"] = without_tags(&media.name).into();
    if image.is_none() || !caption.is_empty() || !post.fits() {
        return Ok(texts(link).into_iter().map(|(_, post)| (PartKind::Media, post)).collect());
    }
    Ok(vec![(PartKind::Media, Post { instead: link, ..post })])
}

fn native(message: &Value) -> Result<Post, Refusal> {
    if !message.is_object() {
        return Err(Refusal::Invalid("a native Google Chat payload is a `Message` object".into()));
    }
    let size = message.to_string().len();
    Refusal::check_size("a native payload, in bytes,", size, MAX_CONTENT_BYTES)?;
    Ok(Post::new(message.clone()))
}

/// A refused quote is left out, and a refused card becomes text.
pub(crate) fn fallback(part: &Part, failure: &Failure) -> Option<Vec<Part>> {
    let mut post: Post = part.body().ok()?;
    let is_invalid = failure.kind == FailureKind::InvalidPayload;
    if post.quote.take().is_some() && (is_invalid || errors::is_out_of_sight(failure)) {
        return Some(vec![Part::new(part.kind(), &post).ok()?]);
    }
    let Post { silent, instead, .. } = post;
    let text = |text| Part::new(PartKind::Text, &Post { silent, ..Post::text(text) }).ok();
    (is_invalid && !instead.is_empty()).then(|| instead.into_iter().map(text).collect())?
}
