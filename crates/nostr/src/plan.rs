//! Payloads as letters, which are signed only when their turn to be sent has come.

use chatpost::adapter::{Draft, Part};
use chatpost::text::{self, Document, Limit, PlainWriter, Writer};
use chatpost::{ChatId, Origin, PartKind, Payload, PlatformId, Refusal};
use nostr::event::EventId;
use nostr::key::PublicKey;
use nostr::types::Timestamp;
use serde::{Deserialize, Serialize};

/// Wrapped twice, this much fits a frame of 16 KiB.
const TEXT_LIMIT: Limit = Limit::bytes(4000);
pub(crate) const MAX_REACTION_BYTES: usize = 100;

/// What one part says, and to whom.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub(crate) to: PublicKey,
    pub(crate) content: String,
    /// The message that it replies or reacts to.
    pub(crate) parent: Option<EventId>,
    pub(crate) origin: Origin,
    pub(crate) route: Option<Route>,
    /// Whether its wrap hides when it was written.
    pub(crate) blurred: bool,
}

/// How a question was asked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) asker: PublicKey,
    pub(crate) asked_at: Timestamp,
    /// With NIP-04, so the asker may be unable to read anything else.
    pub(crate) legacy: bool,
}

impl Letter {
    pub(crate) fn is_legacy(&self) -> bool {
        self.route.is_some_and(|route| route.legacy)
    }
}

pub(crate) fn plan(draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
    let to = recipient(&draft.conversation.chat)?;
    let route = draft.route.and_then(|route| Route::deserialize(route).ok());
    let blank = Letter {
        to,
        content: String::new(),
        parent: None,
        origin: draft.options.origin,
        route: route.filter(|route| route.asker == to),
        blurred: true,
    };
    let mut reply_to = draft.options.reply_to.as_ref().map(message_id).transpose()?;
    let mut parts = Vec::new();
    let mut add = |kind, content, parent| {
        let letter = Letter { content, parent, ..blank.clone() };
        Part::new(kind, &letter).map(|part| parts.push(part.unprepared()))
    };
    for payload in draft.payloads {
        let (kind, pieces) = match payload {
            Payload::Text(text) => (PartKind::Text, text::render(text, &JsonText)),
            Payload::Media(media) => {
                let link = media.as_text();
                let link = link.ok_or_else(|| invalid("a file needs an address on the web"))?;
                (PartKind::Media, text::render(&link, &JsonText))
            }
            Payload::Reaction(_) if blank.is_legacy() => {
                return Err(invalid("a reaction to a NIP-04 message would be public"));
            }
            Payload::Reaction(reaction) => {
                Refusal::check_size(
                    "a reaction, in bytes,",
                    reaction.emoji.len(),
                    MAX_REACTION_BYTES,
                )?;
                add(PartKind::Reaction, reaction.emoji.clone(), Some(message_id(&reaction.to)?))?;
                continue;
            }
            other => return Err(Refusal::unsupported(crate::CHANNEL, other.capability())),
        };
        pieces.into_iter().try_for_each(|piece| add(kind, piece, reply_to.take()))?;
    }
    Ok(parts)
}

pub(crate) fn recipient(chat: &ChatId) -> Result<PublicKey, Refusal> {
    if chat.as_str().to_ascii_lowercase().contains("nsec1") {
        return Err(Refusal::bad_target("nsec1…", "that is a secret key; give the npub"));
    }
    let key = PublicKey::parse(chat.as_str()).ok().filter(|key| key.xonly().is_ok());
    key.ok_or_else(|| {
        Refusal::bad_target(chat.as_str(), "a Nostr chat is a public key: `npub1…`, or in hex")
    })
}

fn message_id(id: &PlatformId) -> Result<EventId, Refusal> {
    EventId::parse(id.as_str()).map_err(|_| invalid("a Nostr message id is 64 hex digits"))
}

fn invalid(why: &str) -> Refusal {
    Refusal::Invalid(why.into())
}

/// Plain text, measured as it is encrypted: with JSON's escapes.
struct JsonText;

impl Writer for JsonText {
    type Output = String;

    fn limit(&self) -> Limit {
        TEXT_LIMIT
    }

    fn write(&self, piece: &Document) -> String {
        PlainWriter(TEXT_LIMIT).write(piece)
    }

    fn fullness(&self, output: &String) -> f64 {
        let quoted = serde_json::Value::from(output.as_str()).to_string();
        TEXT_LIMIT.fullness(&quoted[1..quoted.len() - 1])
    }

    fn can_link(&self, _: &str) -> bool {
        false
    }
}
