//! The REST API.

use std::time::{Duration, UNIX_EPOCH};

use chatpost::adapter::async_trait;
use chatpost::{FailureKind, Timestamp};
use chatpost_testkit::http::{FakeApi, Request, Response, binary, json};
use chatpost_testkit::{Op, clock};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::errors::{
    INVALID_FORM, MISSING_ACCESS, NO_ROUTE, Refusal, UNAUTHORIZED, UNKNOWN_CHANNEL, UNKNOWN_MESSAGE,
};
use super::form::{Form, header};
use super::world::{World, user_json};
use super::{BOT_ID, Message, Platform, Trouble};

const NONCE_LIFETIME: Duration = Duration::from_mins(3);
const BUCKET_PERIOD: Duration = Duration::from_secs(5);
const SUPPRESS_NOTIFICATIONS: u64 = 1 << 12;

fn segments(request: &Request) -> Vec<&str> {
    request.uri().path().strip_prefix("/api/v10/").unwrap_or_default().split('/').collect()
}

fn set(response: &mut Response, name: &'static str, value: impl ToString) {
    response.headers_mut().insert(name, value.to_string().parse().expect("it is ASCII"));
}

#[async_trait]
impl FakeApi for Platform {
    fn classify(&self, request: &Request) -> (Op, String) {
        let ["channels", channel, rest @ ..] = &segments(request)[..] else {
            // The only edit outside a channel's routes is the answer to a command.
            return (if request.method() == "PATCH" { Op::Send } else { Op::Other }, String::new());
        };
        let op = match (request.method().as_str(), rest) {
            ("POST", ["messages"]) | ("PUT", ["messages", _, "reactions", _, "@me"]) => Op::Send,
            ("GET", ["messages"]) => Op::LookUp,
            ("PATCH", ["messages", _]) => Op::Edit,
            ("DELETE", ["messages", _]) => Op::Delete,
            ("POST", ["typing"]) => Op::Typing,
            _ => Op::Other,
        };
        (op, channel.to_string())
    }

    async fn handle(&self, request: Request) -> Response {
        if let Some(file) = request.uri().path().strip_prefix("/attachments/") {
            return self.world.lock().download(&request, file);
        }
        let (op, channel) = self.classify(&request);
        let (channel, now) = (channel.parse().unwrap_or_default(), clock().now());
        let mut response = self.change(|world| {
            let bucket = world.draw((op, channel));
            let mut response = match bucket {
                Some((_, None, reset)) => self.rate_limited(reset),
                _ => match world.answer(&request, op, channel) {
                    Ok(Value::Null) => json(204, &Value::Null).map(|_| String::new()),
                    Ok(body) => json(200, &body),
                    Err(refusal) => refusal.into(),
                },
            };
            if let Some((size, remaining, reset)) = bucket {
                set(&mut response, "x-ratelimit-bucket", format!("{op:?}"));
                set(&mut response, "x-ratelimit-limit", size);
                set(&mut response, "x-ratelimit-remaining", remaining.unwrap_or(0));
                set(&mut response, "x-ratelimit-reset-after", reset.as_secs_f64());
            }
            response
        });
        let now = UNIX_EPOCH + now.since(Timestamp::default());
        set(&mut response, "date", httpdate::fmt_http_date(now));
        response
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        let (wait, message) = (wait.as_secs_f64(), "You are being rate limited.");
        let body = json!({ "message": message, "retry_after": wait, "global": false });
        let mut response = json(429, &body);
        set(&mut response, "retry-after", wait.ceil());
        response
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        Response::from(match kind {
            FailureKind::Auth => UNAUTHORIZED,
            FailureKind::Permission => MISSING_ACCESS,
            FailureKind::NotFound => UNKNOWN_CHANNEL,
            _ => INVALID_FORM,
        })
    }

    fn server_error(&self, path: &str) -> Response {
        json(500, &json!({ "code": 0, "message": format!("500: Internal Server Error: {path}") }))
    }
}

impl World {
    /// Counts a call. Gives its bucket's size, what remains if it may pass, and the time to a reset.
    fn draw(&mut self, key: (Op, u64)) -> Option<(u32, Option<u32>, Duration)> {
        let size = self.bucket_size.filter(|_| key.0 != Op::Other)?;
        self.buckets.retain(|(_, began, _)| began.elapsed() < BUCKET_PERIOD);
        if !self.buckets.iter().any(|bucket| bucket.0 == key) {
            self.buckets.push((key, Instant::now(), 0));
        }
        let (_, began, calls) = self.buckets.iter_mut().find(|bucket| bucket.0 == key)?;
        *calls += 1;
        self.throttled += usize::from(*calls > size);
        Some((size, size.checked_sub(*calls), BUCKET_PERIOD.saturating_sub(began.elapsed())))
    }

    /// No credential belongs in a request for a file.
    fn download(&self, request: &Request, file: &str) -> Response {
        if let Some(url) = &self.redirect {
            let mut response = json(302, &Value::Null);
            set(&mut response, "location", url);
            return response;
        }
        let found = file.split_once('/').and_then(|(message, place)| {
            self.messages.get(&message.parse().ok()?)?.files.get(place.parse::<usize>().ok()?)
        });
        let proper = request.uri().query() == Some("hm=signed")
            && header(request, "authorization").is_empty();
        found.filter(|_| proper).map_or(NO_ROUTE.into(), |(_, bytes)| binary(bytes.clone()))
    }

    fn answer(&mut self, request: &Request, op: Op, channel: u64) -> Result<Value, Refusal> {
        if !header(request, "user-agent").starts_with("DiscordBot (") {
            return Err(Refusal(403, 40_333, "internal network error"));
        }
        if header(request, "authorization").strip_prefix("Bot ") != Some(&self.token) {
            return Err(UNAUTHORIZED);
        }
        match (op, &segments(request)[..]) {
            (_, ["users", "@me"]) => Ok(user_json(BOT_ID)),
            (_, ["gateway", "bot"]) => Ok(self.hub.entrance()),
            (_, ["interactions", _, token, "callback"]) => self.callback(token, request),
            (Op::Send, ["webhooks", _, token, "messages", "@original"]) => {
                self.edit(self.original(token)?, &Form::read(request)?)
            }
            (_, ["webhooks", _, token, "messages", "@original"])
                if request.method() == "DELETE" =>
            {
                self.messages.remove(&self.original(token)?.id);
                Ok(Value::Null)
            }
            (_, ["webhooks", _, token, "messages", "@original"]) => {
                Ok(self.message_json(&self.original(token)?))
            }
            (_, ["channels", ..]) if !(100..400).contains(&channel) => Err(UNKNOWN_CHANNEL),
            _ if self.has(channel, Trouble::Hidden) => Err(MISSING_ACCESS),
            (Op::Other, ["channels", _]) => Ok(self.channel_json(channel)),
            (Op::Other, ["channels", _, "messages", id]) => {
                Ok(self.message_json(&self.find(channel, id)?))
            }
            (Op::Send, [.., id, "reactions", emoji, "@me"]) => {
                self.react(self.find(channel, id)?, emoji)
            }
            (Op::Send, _) => self.create(channel, &Form::read(request)?),
            (Op::LookUp, _) => self.list(channel, request.uri().query().unwrap_or_default()),
            (Op::Typing, _) => Ok(Value::Null),
            (Op::Edit, [.., id]) => self.edit(self.find(channel, id)?, &Form::read(request)?),
            (Op::Delete, [.., id]) => {
                self.messages.remove(&self.find(channel, id)?.id);
                Ok(Value::Null)
            }
            _ => Err(NO_ROUTE),
        }
    }

    fn find(&self, channel: u64, id: &str) -> Result<Message, Refusal> {
        let message = id.parse().ok().and_then(|id| self.messages.get(&id));
        message.filter(|message| message.channel == channel).cloned().ok_or(UNKNOWN_MESSAGE)
    }

    fn react(&mut self, mut message: Message, emoji: &str) -> Result<Value, Refusal> {
        let emoji = percent_decode_str(emoji).decode_utf8_lossy().into_owned();
        if emoji.is_ascii() && !emoji.contains(':') {
            return Err(Refusal(400, 10_014, "Unknown Emoji"));
        }
        if !message.reactions.contains(&emoji) {
            self.reacted(&message, BOT_ID, &emoji, true);
            message.reactions.push(emoji);
            self.messages.insert(message.id, message);
        }
        Ok(Value::Null)
    }

    fn create(&mut self, channel: u64, form: &Form) -> Result<Value, Refusal> {
        let (body, mut message) =
            (&form.body, Message { channel, author: BOT_ID, ..Message::default() });
        form.apply(&mut message)?;
        let nonce = body["nonce"].as_str();
        if nonce.is_some_and(|nonce| nonce.chars().count() > 25) {
            return Err(INVALID_FORM);
        }
        let enforced = nonce.filter(|_| body["enforce_nonce"] == true);
        if let Some((id, at)) = enforced.and_then(|nonce| self.nonces.get(nonce))
            && at.elapsed() < NONCE_LIFETIME
        {
            return Ok(self.message_json(self.messages.get(id).ok_or(UNKNOWN_MESSAGE)?));
        }
        message.reply_to = self.replied_to(channel, &body["message_reference"])?;
        message.silent = body["flags"].as_u64().unwrap_or(0) & SUPPRESS_NOTIFICATIONS != 0;
        let id = self.post(message, nonce.into());
        self.nonces.extend(nonce.map(|nonce| (nonce.into(), (id, Instant::now()))));
        Ok(self.message_json(&self.messages[&id]))
    }

    fn replied_to(&self, channel: u64, reference: &Value) -> Result<Option<u64>, Refusal> {
        let Some(id) = reference["message_id"].as_str() else { return Ok(None) };
        if self.has(channel, Trouble::NoHistory) {
            return Err(Refusal(400, 160_002, "Cannot reply without permission to read history"));
        }
        match self.find(channel, id) {
            Err(_) if reference["fail_if_not_exists"] != false => Err(INVALID_FORM),
            found => Ok(found.ok().map(|message| message.id)),
        }
    }

    fn edit(&mut self, mut message: Message, form: &Form) -> Result<Value, Refusal> {
        if message.author != BOT_ID {
            return Err(Refusal(403, 50_005, "Cannot edit a message authored by another user"));
        }
        if self.has(message.channel, Trouble::Archived) {
            return Err(Refusal(400, 50_083, "Thread is archived"));
        }
        form.apply(&mut message)?;
        let (shown, event) = (self.message_json(&message), self.event(&message));
        self.hub.dispatch("MESSAGE_UPDATE", &event);
        self.messages.insert(message.id, message);
        Ok(shown)
    }

    fn list(&self, channel: u64, query: &str) -> Result<Value, Refusal> {
        let number = |name| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name));
            value.map(str::parse::<u64>).transpose().map_err(|_| INVALID_FORM)
        };
        let limit = Some(number("limit=")?.unwrap_or(50)).filter(|it| (1..=100).contains(it));
        let limit = (limit.ok_or(INVALID_FORM)? as usize).min(self.page_size.unwrap_or(100));
        let history = self.history(channel).filter(|_| !self.has(channel, Trouble::NoHistory));
        let mut page: Vec<_> = match number("after=")? {
            Some(after) => history.filter(|message| message.id > after).take(limit).collect(),
            None => history.rev().take(limit).collect(),
        };
        page.sort_by_key(|message| std::cmp::Reverse(message.id));
        Ok(page.into_iter().map(|message| self.message_json(message)).collect())
    }
}
