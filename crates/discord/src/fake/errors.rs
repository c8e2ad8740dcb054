//! The REST API's errors.

use chatpost_testkit::http::{Response, json};
use serde_json::json;

/// A status, one of Discord's JSON error codes, and its message.
pub(super) struct Refusal(pub(super) u16, pub(super) u32, pub(super) &'static str);

pub(super) const UNAUTHORIZED: Refusal = Refusal(401, 0, "401: Unauthorized");
pub(super) const NO_ROUTE: Refusal = Refusal(404, 0, "404: Not Found");
pub(super) const UNKNOWN_CHANNEL: Refusal = Refusal(404, 10_003, "Unknown Channel");
pub(super) const UNKNOWN_MESSAGE: Refusal = Refusal(404, 10_008, "Unknown Message");
pub(super) const MISSING_ACCESS: Refusal = Refusal(403, 50_001, "Missing Access");
pub(super) const INVALID_FORM: Refusal = Refusal(400, 50_035, "Invalid Form Body");

impl From<Refusal> for Response {
    fn from(Refusal(status, code, message): Refusal) -> Self {
        json(status, &json!({ "code": code, "message": message }))
    }
}
