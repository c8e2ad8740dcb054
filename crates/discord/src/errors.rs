//! Discord's errors as failures.

use std::time::Duration;

use chatpost::adapter::LimitScope;
use chatpost::http::Response;
use chatpost::{Failure, FailureKind};
use serde::Deserialize;
use serde_json::Value;

/// The failure codes that a fallback or a caller acts on.
pub(crate) const CANNOT_REPLY: &str = "cannot_reply";
pub(crate) const ACKNOWLEDGED: &str = "already_acknowledged";
pub(crate) const BAD_BUTTONS: &str = "bad_buttons";
pub(crate) const UNKNOWN_MESSAGE: &str = "unknown_message";

#[derive(Deserialize)]
struct Refusal {
    #[serde(default)]
    code: u32,
    message: String,
    /// What is wrong with each field.
    errors: Option<Value>,
    retry_after: Option<f64>,
    #[serde(default)]
    global: bool,
}

pub(crate) fn classify(response: &Response) -> Failure {
    use FailureKind::*;
    let Ok(refusal) = serde_json::from_slice::<Refusal>(&response.body) else {
        return not_from_discord(response);
    };
    let (status, code) = (response.status.as_u16(), refusal.code);
    let fields = refusal.errors.as_ref().map(|errors| format!(" {errors}")).unwrap_or_default();
    let detail = format!("{status} {} (code {code}){fields}", refusal.message);
    let refused = |kind| Failure::not_posted(kind, &detail);
    let blames = |field| refusal.errors.as_ref().is_some_and(|it| it.get(field).is_some());
    match (status, code) {
        (500.., _) | (_, 130_000) => Failure::new(Transient, detail),
        (429, _) | (_, 20_016 | 20_028 | 20_029 | 30_046 | 40_003 | 40_062) => {
            let asked = refusal.retry_after.and_then(|it| Duration::try_from_secs_f64(it).ok());
            let scope = if refusal.global { LimitScope::Account } else { LimitScope::ChatMethod };
            refused(RateLimit).retry_after(asked.or(response.seconds("retry-after")), scope)
        }
        // It comes as a 401, but is about an interaction's token and not the bot's.
        (_, 50_027) => refused(NotFound),
        (_, 40_060) => refused(Conflict).code(ACKNOWLEDGED),
        (401, _) | (_, 40_001 | 50_014) => {
            Failure::not_posted(Auth, format!("the bot token was refused: {detail}"))
        }
        (_, 10_008) => refused(NotFound).code(UNKNOWN_MESSAGE),
        (_, 160_002) => refused(Permission).code(CANNOT_REPLY),
        (_, 50_035) if blames("message_reference") => refused(InvalidPayload).code(CANNOT_REPLY),
        (_, 50_035) if blames("components") => refused(InvalidPayload).code(BAD_BUTTONS),
        // No retry reopens an archived thread (50083), but a new message in place of an edit does.
        (403, _)
        | (_, 40_004 | 50_001 | 50_005 | 50_007 | 50_013 | 50_083 | 50_278)
        | (_, 160_005 | 200_000 | 240_000) => refused(Permission),
        (_, 10_003) => {
            let advice = "a chat is a channel's id, not a user's or a server's";
            Failure::not_posted(NotFound, format!("{detail}: {advice}"))
        }
        (404, _) | (_, 10_004 | 10_013) => refused(NotFound),
        (400 | 413, _) => refused(InvalidPayload),
        _ => Failure::new(Unknown, detail),
    }
}

/// Whoever gave one of these statuses, it was instead of passing the request on.
fn not_from_discord(response: &Response) -> Failure {
    let detail = format!("{}, not from Discord's API", response.status);
    let refused = |kind| Failure::not_posted(kind, &detail);
    match response.status.as_u16() {
        // Cloudflare bans the whole address.
        429 => {
            let wait = response.seconds("retry-after");
            refused(FailureKind::RateLimit).retry_after(wait, LimitScope::Account)
        }
        413 => refused(FailureKind::InvalidPayload),
        401 | 403 | 404 => refused(FailureKind::Transient),
        _ => response.unreadable(),
    }
}

/// Why the Gateway closed a socket. `Auth` stops the receiver: no reconnect can cure these.
pub(crate) fn closed(code: Option<u16>) -> Failure {
    let (kind, why) = match code {
        Some(4004) => (FailureKind::Auth, ": the bot token was refused"),
        Some(4010 | 4011) => (FailureKind::Auth, ": the bot needs sharding"),
        Some(4012 | 4013) => (FailureKind::Auth, ": the API version or the intents are not valid"),
        Some(4014) => (FailureKind::Auth, ": enable the Message Content intent for this bot"),
        _ => (FailureKind::Transient, ""),
    };
    let code = code.map_or_else(|| "no code".into(), |code| format!("code {code}"));
    Failure::new(kind, format!("the Gateway closed the socket with {code}{why}"))
}
