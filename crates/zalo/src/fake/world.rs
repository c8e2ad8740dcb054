//! What the server knows, and the methods that change it.

use std::collections::{HashMap, VecDeque};

use chatpost_testkit::clock;
use chatpost_testkit::http::{Response, binary, json, redirect};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{NAME, TOKEN, error};

const MAX_UNITS: usize = 2000;
const STYLE_CODES: &str = "b i u s f_13 f_15 f_18 f_20 c_050a19 c_15a85f c_f7b503 c_f27806 \
    c_db342e lst_1 lst_2 ind_1 ind_2 ind_3 ind_4 ind_5";

/// One of the bot's messages.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shown {
    /// Its id.
    pub id: String,
    /// Its text or caption.
    pub text: String,
    /// Each run of styled text, and its codes with spaces between them.
    pub styles: Vec<(String, String)>,
    /// The address of its photo.
    pub photo: Option<String>,
    /// The id of its sticker.
    pub sticker: Option<String>,
    /// The address of its sound.
    pub voice: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) token: String,
    /// Its address and its secret.
    pub(super) webhook: Option<(String, String)>,
    pub(super) verification_fails: bool,
    pub(super) scripted: VecDeque<(u16, Value)>,
    pub(super) chats: HashMap<String, Vec<Shown>>,
    /// Those that wait for a poll.
    pub(super) updates: VecDeque<String>,
    pub(super) last_update: String,
    pub(super) files: HashMap<String, File>,
    ids: u64,
}

#[derive(Debug)]
pub(super) enum File {
    Here(Vec<u8>),
    MovedTo(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    start: usize,
    len: usize,
    st: Vec<String>,
}

impl World {
    pub(super) fn new() -> Self {
        Self { token: TOKEN.into(), ..Self::default() }
    }

    pub(super) fn next_id(&mut self) -> String {
        self.ids += 1;
        format!("e{:019x}", self.ids)
    }

    pub(super) fn call(&mut self, method: &str, fields: &Value) -> Response {
        let chat = fields["chat_id"].as_str().filter(|id| is_chat(id));
        let shown = match method {
            "sendMessage" => message(fields),
            "sendPhoto" => photo(fields),
            "sendSticker" if fields["sticker"].as_str().is_some_and(|id| !is_hex(id)) => {
                return error(425, "The sticker is invalid");
            }
            "sendSticker" => (fields["sticker"].as_str().filter(|id| !id.is_empty()))
                .map(|id| Shown { sticker: Some(id.into()), ..Shown::default() }),
            "sendVoice" => (address(&fields["voice_url"]).filter(|url| url.ends_with(".aac")))
                .map(|url| Shown { voice: Some(url), ..Shown::default() }),
            "sendChatAction" if chat.is_none() => return no_such_chat(),
            "sendChatAction" if fields["action"] == "typing" => {
                return json(200, &json!({ "ok": true }));
            }
            "getMe" => {
                let id = self.token.split(':').next();
                let me = json!({ "id": id, "account_name": NAME, "account_type": "BASIC" });
                return success(me);
            }
            "setWebhook" => return self.set_webhook(fields),
            "getWebhookInfo" => {
                return match &self.webhook {
                    Some((url, _)) => success(json!({ "url": url, "updated_at": now() })),
                    None => error(404, "Not found"),
                };
            }
            _ => return error(400, "Bad request"),
        };
        if let Some((status, body)) = self.scripted.pop_front() {
            return json(status, &body);
        }
        let Some(chat) = chat else { return no_such_chat() };
        let Some(shown) = shown else { return error(400, "Bad request") };
        let id = self.next_id();
        self.chats.entry(chat.into()).or_default().push(Shown { id: id.clone(), ..shown });
        success(json!({ "message_id": id, "date": now() }))
    }

    fn set_webhook(&mut self, fields: &Value) -> Response {
        let url = fields["url"].as_str().filter(|url| url.starts_with("https://"));
        let secret = fields["secret_token"].as_str().filter(|it| (8..=256).contains(&it.len()));
        let (Some(url), Some(secret)) = (url, secret) else { return error(400, "Bad request") };
        self.webhook = Some((url.into(), secret.into()));
        let (ok, outcome, hint) = match self.verification_fails {
            true => (false, "webhook.err.tls", "Check the certificate"),
            false => (true, "webhook.ok", "It answered"),
        };
        let verification = json!({ "ok": ok, "url": url, "outcome": outcome, "hint": hint });
        success(json!({ "url": url, "updated_at": now(), "verification": verification }))
    }

    /// This server stands for Zalo's file hosts too.
    pub(super) fn file(&self, path: &str) -> Response {
        match self.files.get(path) {
            Some(File::Here(bytes)) => binary(bytes.clone()),
            Some(File::MovedTo(url)) => redirect(url),
            None => json(404, &Value::Null),
        }
    }
}

/// A `parse_mode` is taken, but its markup is not read.
fn message(fields: &Value) -> Option<Shown> {
    let text = words(&fields["text"])?;
    let runs = match fields.get("parse_mode") {
        None => Option::<Vec<Run>>::deserialize(&fields["text_styles"]).ok()?.unwrap_or_default(),
        Some(mode) => (mode == "markdown" || mode == "html").then(Vec::new)?,
    };
    let units: Vec<_> = text.encode_utf16().collect();
    let style = |Run { start, len, st }| {
        let covered = String::from_utf16(units.get(start..start.checked_add(len)?)?).ok()?;
        let known = st.iter().all(|code| STYLE_CODES.split(' ').any(|it| it == code));
        (known && len > 0 && !st.is_empty()).then(|| (covered, st.join(" ")))
    };
    Some(Shown {
        styles: runs.into_iter().map(style).collect::<Option<_>>()?,
        text,
        ..Shown::default()
    })
}

fn photo(fields: &Value) -> Option<Shown> {
    let text = fields.get("caption").map_or(Some(String::new()), words)?;
    Some(Shown { text, photo: Some(address(&fields["photo"])?), ..Shown::default() })
}

fn words(field: &Value) -> Option<String> {
    let fits = |text: &&str| !text.trim().is_empty() && text.encode_utf16().count() <= MAX_UNITS;
    field.as_str().filter(fits).map(String::from)
}

fn address(field: &Value) -> Option<String> {
    let is_web = |url: &&str| url.starts_with("https://") || url.starts_with("http://");
    field.as_str().filter(is_web).map(String::from)
}

fn is_chat(id: &str) -> bool {
    let id = id.strip_prefix("zgr-").unwrap_or(id);
    id.len() == 20 && is_hex(id)
}

fn is_hex(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn success(result: Value) -> Response {
    json(200, &json!({ "ok": true, "result": result, "error_code": 0 }))
}

/// The spelling is Zalo's.
pub(super) fn no_such_chat() -> Response {
    error(410, "The chat_id is invaild")
}

pub(super) fn now() -> Value {
    clock().now().as_millis().into()
}
