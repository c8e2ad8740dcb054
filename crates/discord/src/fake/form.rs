//! The body of a request that makes or changes a message, and Discord's limits on it.

use chatpost_testkit::http::{Field, Request, form};
use serde_json::{Value, json};

use super::Message;
use super::errors::{INVALID_FORM, Refusal};

const TOO_LARGE: Refusal = Refusal(413, 40_005, "Request entity too large");

pub(super) struct Form {
    pub(super) body: Value,
    files: Vec<(String, Vec<u8>)>,
}

impl Form {
    pub(super) fn read(request: &Request) -> Result<Self, Refusal> {
        let (kind, bytes) = (header(request, "content-type"), request.body());
        if bytes.len() > 25 << 20 {
            return Err(TOO_LARGE);
        }
        let form = match kind {
            "application/json" => {
                serde_json::from_slice(bytes).ok().map(|body| Self { body, files: Vec::new() })
            }
            _ => Self::multipart(request),
        };
        form.ok_or(INVALID_FORM)
    }

    fn multipart(request: &Request) -> Option<Self> {
        let (mut body, mut files) = (Value::Null, Vec::new());
        for Field { name, file_name, bytes, .. } in form(request)? {
            if name == "payload_json" {
                body = serde_json::from_slice(&bytes).ok()?;
            } else {
                let is_next = name == format!("files[{}]", files.len());
                files.push((file_name.filter(|_| is_next)?, bytes.into()));
            }
        }
        Some(Self { body, files })
    }

    /// Makes `message` show it. An escape does not stop a ping.
    pub(super) fn apply(&self, message: &mut Message) -> Result<(), Refusal> {
        let (body, files) = (&self.body, &self.files);
        let content = body["content"].as_str().unwrap_or_default();
        let has_more =
            list(&body["embeds"]).len() + list(&body["components"]).len() + files.len() > 0;
        if content.trim().is_empty() && !has_more && body["poll"].is_null() {
            return Err(Refusal(400, 50_006, "Cannot send an empty message"));
        }
        if files.iter().any(|(_, bytes)| bytes.len() > 10 << 20) {
            return Err(TOO_LARGE);
        }
        let listed = list(&body["attachments"])
            .iter()
            .all(|it| it["id"].as_u64().is_some_and(|id| id < files.len() as u64));
        let valid = content.chars().count() <= 2000
            && files.len() <= 10
            && listed
            && embeds_fit(list(&body["embeds"]))
            && buttons_fit(list(&body["components"]))
            && (body["poll"].is_null() || poll_fits(&body["poll"]));
        if !valid {
            return Err(INVALID_FORM);
        }
        let allowed = &body["allowed_mentions"];
        let parses =
            |kind: &str| allowed.is_null() || list(&allowed["parse"]).contains(&kind.into());
        let kinds =
            [("@everyone", "everyone"), ("@here", "everyone"), ("<@&", "roles"), ("<@", "users")];
        message.pings =
            kinds.iter().any(|(mention, kind)| content.contains(mention) && parses(kind));
        message.content = content.trim().into();
        message.files.extend_from_slice(files);
        for name in ["embeds", "components", "poll"].into_iter().filter(|&it| !body[it].is_null()) {
            message.fields[name] = body[name].clone();
        }
        message.fields["flags"] = json!(body["flags"].as_u64().unwrap_or(0));
        Ok(())
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An embed's texts, each with its limit.
pub(super) fn texts(embed: &Value) -> impl Iterator<Item = (&Value, usize)> {
    let fields =
        list(&embed["fields"]).iter().flat_map(|it| [(&it["name"], 256), (&it["value"], 1024)]);
    let heading = [(&embed["title"], 256), (&embed["description"], 4096)];
    heading.into_iter().filter(|(text, _)| !text.is_null()).chain(fields)
}

fn length(text: &Value) -> usize {
    text.as_str().unwrap_or_default().chars().count()
}

fn fits(text: &Value, limit: usize) -> bool {
    (1..=limit).contains(&length(text))
}

fn embeds_fit(embeds: &[Value]) -> bool {
    embeds.len() <= 10
        && embeds.iter().all(|embed| list(&embed["fields"]).len() <= 25)
        && embeds.iter().flat_map(texts).all(|(text, limit)| fits(text, limit))
        && embeds.iter().flat_map(texts).map(|(text, _)| length(text)).sum::<usize>() <= 6000
}

fn buttons_fit(rows: &[Value]) -> bool {
    let mut ids = std::collections::HashSet::new();
    let mut button_fits = |button: &Value| {
        let (id, url) = (&button["custom_id"], &button["url"]);
        let acts = match button["style"].as_u64() {
            Some(1..=4) => url.is_null() && fits(id, 100) && ids.insert(id.to_string()),
            Some(5) => id.is_null() && fits(url, 512),
            _ => false,
        };
        acts && button["type"] == 2 && fits(&button["label"], 80)
    };
    rows.len() <= 5
        && rows.iter().all(|row| {
            let buttons = list(&row["components"]);
            row["type"] == 1
                && (1..=5).contains(&buttons.len())
                && buttons.iter().all(&mut button_fits)
        })
}

fn poll_fits(poll: &Value) -> bool {
    let answers = list(&poll["answers"]);
    fits(&poll["question"]["text"], 300)
        && (1..=10).contains(&answers.len())
        && answers.iter().all(|answer| fits(&answer["poll_media"]["text"], 55))
        && poll["duration"].as_u64().is_none_or(|hours| (1..=768).contains(&hours))
}

pub(super) fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
