//! imsg's errors.

use serde_json::{Value, json};

/// A result, or a JSON-RPC error.
pub(super) type Answer = Result<Value, Value>;

pub(super) fn error(code: i64, data: &str) -> Value {
    json!({ "code": code, "message": "Error", "data": data })
}

pub(super) fn delivery_error(code: i64, disposition: &str, detail: &str) -> Value {
    let data = json!({
        "retry_safe": disposition == "not_started", "disposition": disposition,
        "transport": "bridge_v2", "operation": "send-message", "detail": detail,
    });
    json!({ "code": code, "message": "Delivery failed", "data": data })
}
