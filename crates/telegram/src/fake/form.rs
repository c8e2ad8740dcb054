//! A request's arguments, as JSON or as a form.

use std::collections::HashMap;

use chatpost_testkit::http::{Field, Request, form};
use serde_json::{Map, Value};

/// The name and bytes of each uploaded file, by its field.
pub(super) type Uploads = HashMap<String, (String, Vec<u8>)>;

/// The fields that Telegram takes as they are. It reads the others as JSON, if it can.
const TEXT_FIELDS: [&str; 1] = ["caption"];

pub(super) fn arguments(request: &Request) -> Option<(Value, Uploads)> {
    if request.headers().get("content-type")? == "application/json" {
        return Some((serde_json::from_slice(request.body()).ok()?, Uploads::new()));
    }
    let (mut arguments, mut uploads) = (Map::new(), Uploads::new());
    for Field { name, file_name, bytes, .. } in form(request)? {
        if let Some(file_name) = file_name {
            uploads.insert(name, (file_name, bytes.into()));
        } else {
            let text = str::from_utf8(&bytes).ok()?;
            let json = serde_json::from_str(text).ok().filter(|_| !TEXT_FIELDS.contains(&&*name));
            arguments.insert(name, json.unwrap_or_else(|| text.into()));
        }
    }
    Some((arguments.into(), uploads))
}
