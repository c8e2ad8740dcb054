//! Google's errors as failures. Only an explicit refusal proves that nothing was posted.

use chatpost::adapter::LimitScope;
use chatpost::http::Response;
use chatpost::{Failure, FailureKind};
use serde_json::Value;

pub(crate) const ALREADY_EXISTS: &str = "ALREADY_EXISTS";
pub(crate) const DEADLINE_EXCEEDED: &str = "DEADLINE_EXCEEDED";

/// An API's error, which has a canonical name.
pub(crate) fn classify(response: &Response) -> Failure {
    use FailureKind::*;
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let (status, error) = (response.status.as_u16(), &body["error"]);
    let name = match error["status"].as_str() {
        Some(name) => name,
        // Whoever gave one of these, it was instead of passing the request on.
        None if matches!(status, 413 | 429) => "",
        None => return response.unreadable(),
    };
    let detail = format!("{status} {name}: {}", error["message"].as_str().unwrap_or_default());
    let refused = |kind| Failure::not_posted(kind, &detail);
    let failure = match status {
        400 | 413 => refused(InvalidPayload),
        401 => refused(Auth),
        403 => refused(Permission),
        404 => refused(NotFound),
        409 if name == ALREADY_EXISTS => Failure::new(Conflict, &detail),
        // The limit that an app meets first is that of one space.
        429 => refused(RateLimit).retry_after(response.seconds("retry-after"), LimitScope::Chat),
        409 | 499.. => Failure::new(Transient, &detail),
        _ => Failure::new(Unknown, &detail),
    };
    // A code is stored unscrubbed, so only one that is known is kept.
    if matches!(name, ALREADY_EXISTS | DEADLINE_EXCEEDED) { failure.code(name) } else { failure }
}

/// Why the token endpoint gave no token. Its errors are OAuth's, and not an API's.
pub(crate) fn no_grant(response: &Response) -> Failure {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    match (response.status.as_u16(), body["error"].as_str()) {
        (400 | 401 | 403, Some(error)) => {
            let why = body["error_description"].as_str().unwrap_or_default();
            let detail = format!("the service account's key was refused: {error}: {why}");
            Failure::not_posted(FailureKind::Auth, detail)
        }
        (status, _) => {
            let detail = format!("the token endpoint answered {status}, and gave no token");
            Failure::not_posted(FailureKind::Transient, detail)
        }
    }
}

/// Chat does not say whether a thing is missing, or only out of the app's sight.
pub(crate) fn is_out_of_sight(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::NotFound | FailureKind::Permission)
}
