//! Files in a message. An image is a verse of its story, and anything else is an entry in its
//! `blob`, a JSON array in a string. Either way the message holds only a URL.

use chatpost::{Attachment, Location, Media, MediaKind, Refusal};
use serde_json::{Value, json};

const UNKNOWN_SIZE: i8 = -1;

pub(crate) enum Embedded {
    Verse(Value),
    Blob(String),
}

pub(crate) fn embed(media: &Media) -> Result<Embedded, Refusal> {
    let Location::Url(url) = media.location()? else {
        return Err(Refusal::Invalid(format!("Tlon takes {} only by URL", media.name)));
    };
    let kind = match media.kind {
        MediaKind::Image => {
            let image = json!({ "src": url, "alt": media.name, "width": 0, "height": 0 });
            return Ok(Embedded::Verse(json!({ "block": { "image": image } })));
        }
        MediaKind::Video => "video",
        MediaKind::Voice => "voicememo",
        _ => "file",
    };
    let size = media.size().map_or(UNKNOWN_SIZE.into(), Value::from);
    let mut entry = json!({ "type": kind, "version": 1, "fileUri": url, "size": size });
    if media.kind != MediaKind::Voice {
        (entry["name"], entry["mimeType"]) = (media.name.as_str().into(), media.mime().into());
    }
    Ok(Embedded::Blob(json!([entry]).to_string()))
}

pub(crate) fn attachments(story: &[Value], blob: Option<&str>) -> Vec<Attachment> {
    let entries: Vec<Value> = blob.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let images = story.iter().map(|verse| &verse["block"]["image"]).filter_map(|image| {
        Some(attachment(MediaKind::Image, image["src"].as_str()?, &Value::Null))
    });
    let files = entries.iter().filter_map(|entry| {
        let kind = match entry["type"].as_str()? {
            "file" => MediaKind::of(entry["mimeType"].as_str().unwrap_or_default()),
            "video" => MediaKind::Video,
            "voicememo" => MediaKind::Voice,
            _ => return None,
        };
        Some(attachment(kind, entry["fileUri"].as_str()?, entry))
    });
    images.chain(files).collect()
}

fn attachment(kind: MediaKind, url: &str, entry: &Value) -> Attachment {
    let name = entry["name"].as_str().map_or_else(|| Media::url(url).name, Into::into);
    Attachment::new(kind, name, entry["size"].as_u64(), url.into())
}
