//! Payloads as room events.

use chatpost::adapter::{Draft, Part};
use chatpost::text;
use chatpost::{
    Location, Media, MediaKind, PartKind, Payload, Reaction, Refusal, StoredFile, Text,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::event::RELATION;
use crate::html::{HtmlWriter, LIMIT};
use crate::{ids, tag};

/// The body of a part.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outgoing {
    pub(crate) content: Value,
    /// The file whose address `content` still lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) upload: Option<StoredFile>,
}

pub(crate) fn plan(draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
    let asked = draft.options.reply_to.as_ref().map(|id| id.as_str());
    let reply_to = asked.or_else(|| draft.route?.as_str()).filter(|_| !draft.continued);
    let mut plan = Plan {
        draft,
        // Each edit of a preview would notify again.
        writer: HtmlWriter { mentions: draft.options.mentions && !draft.preview },
        reply_to: reply_to.map(ids::event).transpose()?,
        parts: Vec::new(),
    };
    for payload in draft.payloads {
        match payload {
            Payload::Text(text) => plan.text(text),
            Payload::Media(media) => plan.media(media),
            Payload::Reaction(reaction) => plan.reaction(reaction),
            Payload::Native(content) => plan.native(content.clone()),
            other => Err(Refusal::unsupported(crate::CHANNEL, other.capability())),
        }?;
    }
    Ok(plan.parts)
}

struct Plan<'a> {
    draft: &'a Draft<'a>,
    writer: HtmlWriter,
    /// Taken by the first message.
    reply_to: Option<&'a str>,
    parts: Vec<Part>,
}

impl Plan<'_> {
    fn text(&mut self, text: &Text) -> Result<(), Refusal> {
        text::render(text, &self.writer).into_iter().try_for_each(|mut content| {
            // The default push rules notify nobody of a notice.
            content["msgtype"] =
                json!(if self.draft.options.silent { "m.notice" } else { "m.text" });
            self.message(PartKind::Text, content, None)
        })
    }

    fn media(&mut self, media: &Media) -> Result<(), Refusal> {
        let Location::Stored(file) = media.location()? else {
            // A homeserver fetches nothing, and clients show only what it holds.
            return media.as_text().iter().try_for_each(|link| self.text(link));
        };
        let caption = text::render_one(&media.caption_text(), &self.writer);
        let overflows = caption.is_none();
        let mut content =
            caption.unwrap_or_else(|| json!({ "body": media.name, "m.mentions": {} }));
        content["msgtype"] = json!(match media.kind {
            MediaKind::Image => "m.image",
            MediaKind::Video => "m.video",
            MediaKind::Audio | MediaKind::Voice => "m.audio",
            _ => "m.file",
        });
        content["filename"] = json!(media.name);
        content["info"] = json!({ "mimetype": media.mime(), "size": file.size });
        self.message(PartKind::Media, content, Some(file))?;
        if overflows { self.text(&media.caption_text()) } else { Ok(()) }
    }

    fn reaction(&mut self, Reaction { to, emoji }: &Reaction) -> Result<(), Refusal> {
        if emoji.trim().is_empty() {
            return Err(Refusal::Invalid("a reaction needs an emoji".into()));
        }
        let to = ids::event(to.as_str())?;
        let content =
            json!({ RELATION: { "rel_type": "m.annotation", "event_id": to, "key": emoji } });
        self.parts.push(Part::new(PartKind::Reaction, &Outgoing { content, upload: None })?);
        Ok(())
    }

    fn native(&mut self, mut content: Value) -> Result<(), Refusal> {
        if !(content["msgtype"].is_string() && content["body"].is_string()) {
            let form = "a native payload is the content of a message, with `msgtype` and `body`";
            return Err(Refusal::Invalid(form.into()));
        }
        if !self.draft.options.mentions {
            content["m.mentions"] = json!({});
        }
        let size = content.to_string().len();
        Refusal::check_size("a native payload, in bytes,", size, LIMIT.max)?;
        self.message(PartKind::Native, content, None)
    }

    fn message(
        &mut self,
        kind: PartKind,
        mut content: Value,
        upload: Option<StoredFile>,
    ) -> Result<(), Refusal> {
        tag::set_origin(&mut content, self.draft.options.origin);
        if let (None, Some(relation)) = (content.get(RELATION), self.relation()) {
            content[RELATION] = relation;
        }
        let uploads = upload.is_some();
        let part = Part::new(kind, &Outgoing { content, upload })?;
        self.parts.push(if uploads { part.unprepared() } else { part });
        Ok(())
    }

    fn relation(&mut self) -> Option<Value> {
        let reply_to = self.reply_to.take();
        let Some(root) = &self.draft.conversation.thread else {
            return reply_to.map(|id| json!({ "m.in_reply_to": { "event_id": id } }));
        };
        // A client without threads shows it as a reply to the root.
        Some(json!({
            "rel_type": "m.thread",
            "event_id": root,
            "is_falling_back": reply_to.is_none(),
            "m.in_reply_to": { "event_id": reply_to.unwrap_or(root.as_str()) },
        }))
    }
}
