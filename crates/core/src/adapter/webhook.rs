//! Webhook requests, in terms of no particular web framework.

use std::fmt;

use bytes::Bytes;
use http::HeaderMap;

use super::{Incoming, StateChange};
use crate::data::Failure;

/// The largest webhook body that is read, in bytes.
pub const MAX_WEBHOOK_BYTES: usize = 1 << 20;

/// A `POST` to an account's webhook. Nothing in it is trusted yet.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct WebhookRequest {
    /// The headers.
    pub headers: HeaderMap,
    /// The body, byte for byte: signatures depend on that.
    pub body: Bytes,
}

impl WebhookRequest {
    /// A request with these headers and this body.
    pub fn new(headers: HeaderMap, body: Bytes) -> Self {
        Self { headers, body }
    }

    /// The value of a header; empty if it is missing.
    pub fn header(&self, name: &str) -> &[u8] {
        self.headers.get(name).map_or(&[], |value| value.as_bytes())
    }
}

impl fmt::Debug for WebhookRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookRequest").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}

/// The content of an authenticated webhook request.
#[derive(Debug, Default)]
pub struct WebhookEvents {
    /// The events. The platform gets its 200 once all of them are acked.
    pub events: Vec<Incoming>,
    /// Channel state to store with them.
    pub state: Vec<StateChange>,
    /// The body of that response, such as the answer to a challenge.
    pub response: String,
}

/// Why a webhook request got no further.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// The account has no webhook. Answered with 404.
    NoWebhook,
    /// The request is forged or stale. Answered with 401.
    Unauthenticated,
    /// It cannot be dealt with right now. Answered with 503, so that the platform tries again.
    Unavailable(Failure),
}
