//! LINE's errors as failures.

use chatpost::adapter::LimitScope;
use chatpost::http::Response;
use chatpost::{Failure, FailureKind};
use serde::Deserialize;

#[derive(Deserialize)]
struct Body {
    message: String,
    #[serde(default)]
    details: Vec<Detail>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Detail {
    property: String,
    message: String,
}

pub(crate) fn classify(response: &Response) -> Failure {
    use FailureKind::*;
    let status = response.status.as_u16();
    let Body { message, details } = match serde_json::from_slice(&response.body) {
        Ok(body) => body,
        // Whoever gave one of these, it was instead of passing the request on.
        Err(_) if matches!(status, 413 | 429) => Body {
            message: response.status.canonical_reason().unwrap_or_default().into(),
            details: Vec::new(),
        },
        // Not LINE's word on the token or the chat: a gateway says this while its backend is away.
        Err(_) if matches!(status, 401 | 404) => {
            let detail = format!("{}, not from the Messaging API: check api_url", response.status);
            return Failure::not_posted(Transient, detail);
        }
        Err(_) => return response.unreadable(),
    };
    let details = details.iter().map(|it| format!("; {}: {}", it.property, it.message));
    let detail = format!("{status} {message}{}", details.collect::<String>());
    let refused = |kind| Failure::not_posted(kind, &detail);
    let explained = |kind, cause| Failure::not_posted(kind, format!("{cause} ({detail})"));
    let says = |words| message.to_lowercase().contains(words);
    match status {
        // Not a conflict, which the core would try again: the token is gone for good.
        400 if says("invalid reply token") => {
            explained(NotFound, "the reply token is used or expired")
        }
        400 if says("failed to send messages") => {
            explained(NotFound, "the chat is unknown, or the bot is not in it")
        }
        400 | 413 | 415 => refused(InvalidPayload),
        401 => explained(Auth, "the channel access token was refused"),
        403 => refused(Permission),
        404 | 410 => refused(NotFound),
        // Only these words tell the quota from the rate limit.
        429 if says("monthly limit") => {
            explained(RateLimit, "the monthly message quota is spent").quota_spent()
        }
        // LINE names no wait, but a gateway before it may.
        429 => refused(RateLimit).retry_after(response.seconds("retry-after"), LimitScope::Method),
        500.. => Failure::new(Transient, detail),
        _ => Failure::new(Unknown, detail),
    }
}
