//! Reading room events. Anyone may write anything in one, so no field is taken for granted.

use serde_json::Value;

use crate::ids;

pub(crate) const RELATION: &str = "m.relates_to";

/// The event that `content` has this kind of relation to.
pub(crate) fn related<'a>(content: &'a Value, kind: &str) -> Option<&'a str> {
    content[RELATION]["event_id"].as_str().filter(|_| content[RELATION]["rel_type"] == kind)
}

pub(crate) fn thread(content: &Value) -> Option<&str> {
    related(content, "m.thread").filter(|root| ids::event(root).is_ok())
}

/// What it replies to. A message in a thread may only pretend to, for clients without threads.
pub(crate) fn reply_to(content: &Value) -> Option<&str> {
    let relation = &content[RELATION];
    relation["m.in_reply_to"]["event_id"].as_str().filter(|_| relation["is_falling_back"] != true)
}

/// Whether it has been deleted, which leaves it with no content.
pub(crate) fn is_redacted(event: &Value) -> bool {
    event["content"].as_object().is_some_and(|content| content.is_empty())
}

/// What a redaction removes. Room version 11 moved the field, and the old one is the checked one.
pub(crate) fn redacts(event: &Value) -> Option<&str> {
    event["redacts"].as_str().or(event["content"]["redacts"].as_str())
}

/// The content of the newest edit, which a server attaches to an event that is fetched.
pub(crate) fn edited_content(event: &Value) -> Option<&Value> {
    event["unsigned"]["m.relations"]["m.replace"]["content"].get("m.new_content")
}

/// What it says, without a file's name or the quote that older clients put before a reply.
pub(crate) fn text(content: &Value) -> &str {
    let mut body = content["body"].as_str().unwrap_or_default();
    if content["url"].is_string() && content["filename"].as_str().is_none_or(|name| name == body) {
        return "";
    }
    if content[RELATION]["m.in_reply_to"].is_object()
        && (body.starts_with("> <@") || body.starts_with("> * <@"))
        && let Some((_, reply)) = body.split_once("\n\n")
    {
        body = reply;
    }
    body
}
