//! Slack's errors as failures. Most of them come with status 200.

use chatpost::adapter::LimitScope;
use chatpost::http::Response;
use chatpost::{Failure, FailureKind};
use serde::Deserialize;

/// The errors that prove that a call had no effect. A `*` stands for any ending.
#[rustfmt::skip]
const REFUSALS: &[(FailureKind, &[&str])] = &[
    (FailureKind::Transient, &[
        "request_timeout", "org_login_required", "team_added_to_org", "external_channel_migrating",
    ]),
    (FailureKind::RateLimit, &["ratelimited", "rate_limited", "message_limit_exceeded"]),
    (FailureKind::Auth, &[
        "not_authed", "invalid_auth", "token_expired", "token_revoked", "account_inactive",
        "not_allowed_token_type",
    ]),
    (FailureKind::Permission, &[
        "missing_scope", "no_permission", "not_in_channel", "is_archived", "is_inactive",
        "restricted_action*", "access_denied", "accesslimited", "ekm_access_denied",
        "team_access_not_granted", "messages_tab_disabled", "cant_update_message",
        "cant_delete_message", "edit_window_closed", "channel_is_limited_access",
        "posting_to_channel_denied", "file_uploads_*", "file_upload_size_restricted",
        "storage_limit_reached", "not_reactable", "app_access_restricted",
        "enterprise_is_restricted", "send_on_behalf_not_allowed", "slack_connect_*",
    ]),
    (FailureKind::NotFound, &[
        "channel_not_found", "message_not_found", "thread_not_found", "user_not_found",
        "invalid_channel", "file_not_found", "file_deleted", "team_not_found",
    ]),
    (FailureKind::InvalidPayload, &[
        "no_text", "msg_too_long", "msg_blocks_too_*", "invalid_blocks*", "block_mismatch",
        "invalid_metadata_*", "metadata_too_large", "markdown_text_conflict",
        "cannot_reply_to_message", "invalid_thread_ts", "invalid_arguments", "missing_recipient_*",
        "unknown_method", "invalid_name", "too_many_emoji", "too_many_reactions", "bad_timestamp",
        "invalid_attachments", "too_many_attachments", "file_type_not_allowed",
        "attachment_payload_limit_exceeded", "too_many_contact_cards", "as_user_not_supported",
        "metadata_must_be_sent_from_app", "invalid_arg_name", "invalid_array_arg",
    ]),
    (FailureKind::Conflict, &["streaming_state_conflict", "message_not_in_streaming_state"]),
    (FailureKind::Cancelled, &["stopped_by_user"]),
];

/// Slack's own faults, after which a part of the call may have been done.
const FAULTS: [&str; 4] = ["fatal_error", "internal_error", "service_unavailable", "update_failed"];

#[derive(Deserialize)]
struct Answer {
    error: String,
    /// The scope that is missing.
    needed: Option<String>,
}

/// The failure's code is Slack's error.
pub(crate) fn classify(method: &str, response: &Response) -> Failure {
    let Answer { error, needed } = match serde_json::from_slice(&response.body) {
        Ok(answer) => answer,
        Err(_) if response.status == 429 => Answer { error: "ratelimited".into(), needed: None },
        Err(_) => return response.unreadable(),
    };
    let advice = match (error.as_str(), needed) {
        (_, Some(scope)) => format!(" (the app needs {scope})"),
        ("not_in_channel", _) => " (invite the bot to the channel)".into(),
        ("channel_not_found", _) => {
            " (check the id; a private channel has to invite the bot)".into()
        }
        _ => String::new(),
    };
    let detail = format!("{method} answered {error}{advice}");
    if response.status.is_server_error() || FAULTS.contains(&error.as_str()) {
        return Failure::new(FailureKind::Transient, detail);
    }
    let is_it =
        |name: &&str| name.strip_suffix('*').map_or(error == *name, |it| error.starts_with(it));
    let Some(&(kind, _)) = REFUSALS.iter().find(|(_, names)| names.iter().any(is_it)) else {
        return Failure::new(FailureKind::Unknown, detail).code(error);
    };
    let failure = Failure::not_posted(kind, detail).code(error);
    match response.seconds("retry-after").filter(|_| kind == FailureKind::RateLimit) {
        // Posts are counted by channel, and everything else by workspace.
        Some(wait) if matches!(method, "chat.postMessage" | "chat.startStream") => {
            failure.retry_after(wait, LimitScope::ChatMethod)
        }
        Some(wait) => failure.retry_after(wait, LimitScope::Method),
        None => failure,
    }
}

/// Whether Slack answered with one of these errors.
pub(crate) fn is(failure: &Failure, errors: &[&str]) -> bool {
    errors.iter().any(|error| failure.has_code(error))
}
