//! Payloads as LINE's message objects.

use chatpost::text::{self, Limit, PlainWriter};
use chatpost::{Location, Media, MediaKind, PartKind, Payload, Refusal, Text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

pub(crate) const WRITER: PlainWriter = PlainWriter(Limit::utf16(5000));
pub(crate) const MAX_FILE_BYTES: usize = 200_000_000;
const MAX_IMAGE_BYTES: u64 = 10_000_000;
const MAX_PREVIEW_BYTES: u64 = 1_000_000;
const MAX_URL_LENGTH: usize = 2000;

/// One message object.
#[derive(Serialize, Deserialize)]
pub(crate) struct Item {
    #[serde(flatten)]
    pub(crate) message: Value,
    /// The same content in a plainer form, for if LINE refuses it.
    #[serde(rename = "chatpost:instead", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) instead: Vec<Item>,
}

impl Item {
    fn new(message: Value) -> Self {
        Self { message, instead: Vec::new() }
    }

    pub(crate) fn kind(&self) -> PartKind {
        match self.message["type"].as_str() {
            Some("text") => PartKind::Text,
            Some("flex") => PartKind::Card,
            _ => PartKind::Media,
        }
    }
}

/// A payload of one of LINE's [message objects], or of a list of them, from any type that
/// serializes as such. They are sent unchanged.
///
/// ```
/// let sticker = serde_json::json!({ "type": "sticker", "packageId": "446", "stickerId": "1988" });
/// let payload = chatpost_line::native(&sticker)?;
/// # Ok::<(), chatpost::Refusal>(())
/// ```
///
/// [message objects]: https://developers.line.biz/en/reference/messaging-api/#message-objects
pub fn native(messages: &impl Serialize) -> Result<Payload, Refusal> {
    let messages = serde_json::to_value(messages)
        .map_err(|error| Refusal::Invalid(format!("a LINE message must be JSON: {error}")))?;
    of_native(&messages).map(|_| Payload::Native(messages))
}

pub(crate) fn of_native(messages: &Value) -> Result<Vec<Item>, Refusal> {
    let messages = messages.as_array().map_or(std::slice::from_ref(messages), Vec::as_slice);
    if messages.is_empty() || !messages.iter().all(|message| message["type"].is_string()) {
        let form = "a native LINE payload is a message object with a `type`, or a list of them";
        return Err(Refusal::Invalid(form.into()));
    }
    Ok(messages.iter().cloned().map(Item::new).collect())
}

/// `text` messages, in which nothing is markup or a mention.
pub(crate) fn of_text(text: &Text) -> Vec<Item> {
    let item = |text| Item::new(json!({ "type": "text", "text": text }));
    text::render(text, &WRITER).into_iter().map(item).collect()
}

/// The file, or a link where LINE cannot show it, and then its caption.
pub(crate) fn of_media(media: &Media, preview: Option<&str>) -> Result<Vec<Item>, Refusal> {
    let (Location::Url(url), Some(link)) = (media.location()?, media.clone().caption("").as_text())
    else {
        return Err(Refusal::Invalid("LINE takes files only by URL".into()));
    };
    let link = of_text(&link);
    let mut items = match inline(media, &url, preview) {
        Some(message) => vec![Item { message, instead: link }],
        None => link,
    };
    items.extend(of_text(&media.caption_text()));
    Ok(items)
}

/// LINE fetches a file after it has accepted the message, so what it cannot show is ruled out here.
/// Audio always is, because its message has to state a duration.
fn inline(media: &Media, url: &str, preview: Option<&str>) -> Option<Value> {
    let (url, size) = (fetchable(url)?, media.size().unwrap_or_default());
    let (kind, preview) = match media.kind {
        MediaKind::Image if !may_be_picture(media) || size > MAX_IMAGE_BYTES => return None,
        MediaKind::Image if size <= MAX_PREVIEW_BYTES => ("image", url.as_str()),
        MediaKind::Image => ("image", preview?),
        MediaKind::Video if may_be(media, "video/mp4") => ("video", preview?),
        _ => return None,
    };
    Some(json!({ "type": kind, "originalContentUrl": url, "previewImageUrl": preview }))
}

pub(crate) fn may_be_picture(media: &Media) -> bool {
    may_be(media, "image/jpeg") || may_be(media, "image/png")
}

/// A name that suggests no format rules none out.
fn may_be(media: &Media, mime: &str) -> bool {
    [mime, "application/octet-stream"].contains(&media.mime())
}

/// The address percent-encoded, if it is one that LINE fetches from.
pub(crate) fn fetchable(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    Some(String::from(url)).filter(|url| url.len() <= MAX_URL_LENGTH)
}
