//! Telegram's errors as failures.

use std::time::Duration;

use chatpost::adapter::{Certainty, LimitScope, RetryAfter};
use chatpost::http::Response;
use chatpost::{Failure, FailureKind};
use serde::Deserialize;

/// The failure codes that a fallback or a caller acts on.
pub(crate) const BAD_BUTTON: &str = "bad_button";
/// The chat does not allow this kind of message, but may allow another.
pub(crate) const BARRED_KIND: &str = "barred_kind";
pub(crate) const BAD_MARKUP: &str = "bad_markup";
pub(crate) const BAD_QUOTE: &str = "bad_quote";
pub(crate) const NO_REPLY_TARGET: &str = "no_reply_target";
pub(crate) const NO_TOPIC: &str = "no_topic";
pub(crate) const NOT_MODIFIED: &str = "not_modified";
/// Followed by the chat's new id.
pub(crate) const MIGRATED: &str = "migrated:";

/// Telegram gives one answer for a wrong id and for a chat that the bot has never been in.
const NO_CHAT: &str =
    "check the id; a person has to write to the bot first, and a group has to add it";

/// What the description of a 400 means. The first match wins; any other is an invalid payload.
const BAD_REQUESTS: &[(&str, FailureKind, Option<&str>)] = {
    use FailureKind::*;
    &[
        ("message is not modified", InvalidPayload, Some(NOT_MODIFIED)),
        ("logged out", Auth, None),
        ("message to be replied not found", NotFound, Some(NO_REPLY_TARGET)),
        ("thread not found", NotFound, Some(NO_TOPIC)),
        ("topic_deleted", NotFound, Some(NO_TOPIC)),
        ("quote_text_invalid", InvalidPayload, Some(BAD_QUOTE)),
        ("button", InvalidPayload, Some(BAD_BUTTON)),
        ("reply markup", InvalidPayload, Some(BAD_BUTTON)),
        ("reply_markup", InvalidPayload, Some(BAD_BUTTON)),
        ("voice_messages_forbidden", Permission, Some(BARRED_KIND)),
        ("rights to send", Permission, Some(BARRED_KIND)),
        ("entit", InvalidPayload, Some(BAD_MARKUP)),
        ("wrong http url", InvalidPayload, Some(BAD_MARKUP)),
        ("not found", NotFound, None),
        ("_id_invalid", NotFound, None),
        ("not enough rights", Permission, None),
        ("have no rights", Permission, None),
        ("need administrator rights", Permission, None),
        ("_forbidden", Permission, None),
        ("topic_closed", Permission, None),
        ("can't be edited", Permission, None),
        ("can't be deleted", Permission, None),
    ]
};

#[derive(Deserialize)]
struct Refusal {
    error_code: u16,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
    migrate_to_chat_id: Option<i64>,
}

/// The wait that Telegram's server asks for when it gives up on an upstream failure, having waited
/// 1, 2 and 4 seconds itself. Albums have been seen posted in part after that.
const WAIT_AFTER_FAILURE: Duration = Duration::from_secs(8);
/// Errors from taking in a file. An album is posted only once all of its files are in.
const FILE_ERRORS: [&str; 4] = [
    "image_process_failed",
    "photo_invalid_dimensions",
    "webpage_curl_failed",
    "webpage_media_empty",
];

/// A request for several messages gets one error, even if some of them were posted.
pub(crate) fn of_several(mut failure: Failure) -> Failure {
    let detail = failure.detail.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|it| detail.contains(it));
    let in_doubt = match (failure.kind, &failure.retry_after) {
        (FailureKind::RateLimit, Some(RetryAfter::Wait { delay, .. })) => {
            *delay == WAIT_AFTER_FAILURE
        }
        _ => says(&["failed to send message", "group send failed"]) && !says(&FILE_ERRORS),
    };
    if in_doubt {
        failure.certainty = Certainty::MaybePosted;
    }
    failure
}

pub(crate) fn classify(response: &Response) -> Failure {
    let Refusal { error_code, description, parameters } =
        match serde_json::from_slice(&response.body) {
            Ok(refusal) => refusal,
            // Whoever gave one of these, it was instead of passing the request on.
            Err(_) if matches!(response.status.as_u16(), 413 | 429) => Refusal {
                error_code: response.status.as_u16(),
                description: response.status.canonical_reason().unwrap_or_default().into(),
                parameters: Parameters::default(),
            },
            // Not Telegram's word on the token: a gateway says this while its backend is away.
            Err(_) if matches!(response.status.as_u16(), 401 | 404) => {
                let detail = format!(
                    "{}, not from the Bot API: check the token and api_url",
                    response.status
                );
                return Failure::not_posted(FailureKind::Transient, detail);
            }
            Err(_) => return response.unreadable(),
        };
    let detail = format!("{error_code} {description}");
    let refused = |kind| Failure::not_posted(kind, &detail);
    match (error_code, parameters.migrate_to_chat_id) {
        (400, Some(chat)) => refused(FailureKind::NotFound).code(format!("{MIGRATED}{chat}")),
        (400, None) => {
            let description = description.to_lowercase();
            if description.contains("chat not found") {
                return Failure::not_posted(FailureKind::NotFound, format!("{detail} ({NO_CHAT})"));
            }
            match BAD_REQUESTS.iter().find(|(words, ..)| description.contains(words)) {
                Some(&(_, kind, Some(code))) => refused(kind).code(code),
                Some(&(_, kind, None)) => refused(kind),
                None => refused(FailureKind::InvalidPayload),
            }
        }
        (401 | 404 | 421, _) => {
            Failure::not_posted(FailureKind::Auth, format!("the bot token was refused ({detail})"))
        }
        (403, _) => refused(FailureKind::Permission),
        (409, _) => refused(FailureKind::Conflict),
        (413, _) => refused(FailureKind::InvalidPayload),
        // Telegram does not say what has to wait. If it is the whole bot, each chat will be told.
        (429, _) => {
            let wait =
                parameters.retry_after.map(Duration::from_secs).or(response.seconds("retry-after"));
            refused(FailureKind::RateLimit).retry_after(wait, LimitScope::Chat)
        }
        (500.., _) => Failure::new(FailureKind::Transient, detail),
        _ => Failure::new(FailureKind::Unknown, detail),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_album_with_an_unfamiliar_error_about_one_message_is_in_doubt() {
        let detail = "400 failed to send message #1 with the error message \"Too Many Requests\"";
        let failure = of_several(Failure::not_posted(FailureKind::InvalidPayload, detail));
        assert_eq!(failure.certainty, Certainty::MaybePosted);
    }
}
