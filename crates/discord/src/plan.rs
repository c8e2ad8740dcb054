//! Payloads as Create Message requests, and what to send in place of one that is refused.

use chatpost::adapter::{Draft, Part};
use chatpost::{Failure, FailureKind, PartKind, Payload, Reaction, Refusal};
use serde::Deserialize;
use serde_json::json;
use serenity::builder::{CreateAllowedMentions, CreateMessage};
use serenity::model::channel::{MessageFlags, MessageReference, MessageReferenceKind};

use crate::content::Composer;
use crate::markup::MarkdownWriter;
use crate::outgoing::{Outgoing, Reacting};
use crate::webhook::Webhook;
use crate::{address, errors, snowflake};

pub(crate) fn plan(draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
    let (mentions, mut reference) = (draft.options.mentions, reference(draft)?);
    let allowed = CreateAllowedMentions::new().everyone(mentions).all_users(mentions);
    let allowed = allowed.all_roles(mentions).replied_user(mentions);
    let mut blank = CreateMessage::new().allowed_mentions(allowed).enforce_nonce(true);
    if draft.options.silent {
        blank = blank.flags(MessageFlags::SUPPRESS_NOTIFICATIONS);
    }
    let blank =
        Outgoing::deserialize(json!(blank)).map_err(|error| Refusal::Invalid(error.to_string()))?;
    let composer = Composer { writer: MarkdownWriter { mentions }, blank };
    let mut command =
        draft.route.filter(|_| !draft.continued).and_then(|route| Webhook::deserialize(route).ok());
    let mut parts = Vec::new();
    for payload in draft.payloads {
        if let Payload::Reaction(reaction) = payload {
            parts.push(react(reaction)?);
            continue;
        }
        for (kind, mut message) in composer.messages(payload)? {
            if let Some(reference) = reference.take() {
                message.body.entry("message_reference").or_insert(json!(reference));
            }
            message.extras.command = command.take();
            parts.push(message.part(kind)?);
        }
    }
    Ok(parts)
}

fn react(Reaction { to, emoji }: &Reaction) -> Result<Part, Refusal> {
    // As a segment of a path, dots would name another route.
    if emoji.trim_matches('.').is_empty() {
        return Err(Refusal::Invalid(format!("{emoji:?} is not an emoji")));
    }
    let message = snowflake::parse(to.as_str(), "message")?;
    Part::new(PartKind::Reaction, &Reacting { message, emoji: emoji.clone() })
}

fn reference(draft: &Draft<'_>) -> Result<Option<MessageReference>, Refusal> {
    let channel = address::channel(draft.conversation)?;
    let asked = draft.options.reply_to.as_ref().map(|id| id.as_str());
    let message = asked.or_else(|| draft.route?.as_str()).filter(|_| !draft.continued);
    let message = message.map(|id| snowflake::parse(id, "message")).transpose()?;
    let reference = MessageReference::new(MessageReferenceKind::Default, channel);
    Ok(message.map(|message| reference.message_id(message).fail_if_not_exists(false)))
}

/// The part's key as a nonce, which holds 25 characters. In base 36 all 128 bits fit.
pub(crate) fn nonce(part: &Part) -> String {
    let key = part.key().as_u128();
    let digit = |place| char::from_digit((key / 36_u128.pow(place) % 36) as u32, 36);
    (0..25).filter_map(digit).collect()
}

/// The same content as no reply, as an ordinary message, or as text.
pub(crate) fn fallback(part: &Part, failure: &Failure) -> Option<Vec<Part>> {
    use FailureKind::{InvalidPayload, NotFound, Permission};
    let (mut message, code) = (part.body::<Outgoing>().ok()?, failure.code.as_deref());
    let filled = message.extras.fills.take().is_some();
    message.extras.command = None;
    if code == Some(errors::CANNOT_REPLY) {
        message.body.remove("message_reference")?;
    } else if !(filled && failure.kind == NotFound) {
        return matches!(failure.kind, InvalidPayload | Permission)
            .then(|| as_text(message, code != Some(errors::BAD_BUTTONS)))?;
    }
    Some(vec![message.part(part.kind()).ok()?])
}

fn as_text(Outgoing { mut body, extras }: Outgoing, keep_buttons: bool) -> Option<Vec<Part>> {
    let mut reference = body.remove("message_reference");
    let buttons = body.remove("components").filter(|_| keep_buttons);
    body.retain(|name, _| name != "embeds" && name != "poll");
    let (blank, last) =
        (Outgoing { body, ..Outgoing::default() }, extras.instead.len().checked_sub(1)?);
    let part = |(index, text): (usize, String)| {
        let mut message = blank.clone().with("content", text);
        message.body.extend(reference.take().map(|it| ("message_reference".into(), it)));
        let buttons = buttons.clone().filter(|_| index == last);
        message.body.extend(buttons.map(|it| ("components".into(), it)));
        message.part(PartKind::Text).ok()
    };
    extras.instead.into_iter().enumerate().map(part).collect()
}
