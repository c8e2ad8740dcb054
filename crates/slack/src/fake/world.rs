//! What the workspace holds.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::BOT_USER;
use super::events::Events;
use super::messages::{Message, Messages};

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) settings: Settings,
    pub(super) messages: Messages,
    pub(super) events: Events,
    pub(super) calls: Vec<Call>,
    pub(super) throttled: usize,
    pub(super) url: String,
    pub(super) files: Vec<File>,
    pub(super) held_shares: Vec<Message>,
    latest_micros: i64,
}

/// How the workspace behaves.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Answers 429 beyond Slack's published rates.
    pub rate_limits: bool,
    /// Takes posts, but not their metadata.
    pub drops_metadata: bool,
    /// The methods that are answered with `missing_scope`.
    pub forbidden: Vec<&'static str>,
    /// Channels, each with the error that its history is answered with.
    pub broken: Vec<(&'static str, &'static str)>,
    /// Channels, each with the error that a post there is answered with.
    pub refuses_posts: Vec<(&'static str, &'static str)>,
    /// The bot token that has replaced [`TOKEN`](super::TOKEN).
    pub token: Option<&'static str>,
    /// The user that the token is said to belong to, if not [`BOT_USER`].
    pub bot_user: Option<&'static str>,
    /// Completes uploads, but does not show them yet.
    pub holds_shares: bool,
    /// Cannot fetch any picture, and so refuses blocks that have one.
    pub refuses_images: bool,
    /// Where downloads are redirected to.
    pub files_moved_to: Option<String>,
}

#[derive(Debug)]
pub(super) struct File {
    pub(super) name: String,
    pub(super) length: usize,
    pub(super) bytes: Option<Vec<u8>>,
    pub(super) completed: bool,
    pub(super) dropped: bool,
}

#[derive(Debug)]
pub(super) struct Call {
    pub(super) method: String,
    channel: Option<String>,
    at: Instant,
}

impl World {
    pub(super) fn next_ts(&mut self) -> String {
        let now = chatpost_testkit::clock().now().as_millis() * 1000;
        self.latest_micros = self.latest_micros.max(now) + 1;
        format!("{}.{:06}", self.latest_micros / 1_000_000, self.latest_micros % 1_000_000)
    }

    pub(super) fn add(&mut self, message: Message) -> String {
        let ts = self.next_ts();
        self.messages.insert(Message { ts: ts.clone(), ..message });
        self.announce(&ts);
        ts
    }

    /// Raises the events of a new message.
    pub(super) fn announce(&mut self, ts: &str) {
        let Some(message) = self.messages.by_ts.get(ts) else { return };
        let (mut event, direct) = (self.json(message), message.channel.starts_with('D'));
        event["channel"] = message.channel.as_str().into();
        if !direct && message.text.contains(&format!("<@{BOT_USER}>")) {
            let mut mention = event.clone();
            mention["type"] = "app_mention".into();
            self.events.push(mention);
        }
        event["channel_type"] = if direct { "im" } else { "channel" }.into();
        self.events.push(event);
    }

    pub(super) fn json(&self, message: &Message) -> Value {
        let Message { channel, ts, user, text, thread, .. } = message;
        let parent = thread.as_ref().and_then(|root| self.messages.find(channel, root));
        let latest_reply = self.messages.within(channel, Some(ts)).next_back();
        let mut json = json!({
            "type": "message",
            "ts": ts,
            "user": user,
            "text": text,
            "bot_id": user.ends_with("BOT").then(|| user.replacen('U', "B", 1)),
            "thread_ts": thread.as_ref().or(latest_reply.and(Some(ts))),
            "parent_user_id": parent.map(|parent| &parent.user),
            "latest_reply": latest_reply.map(|reply| &reply.ts),
            "metadata": message.metadata,
        });
        if !message.files.is_empty() {
            json["subtype"] = "file_share".into();
            json["files"] = message.files.iter().map(|&index| self.file_json(index)).collect();
        }
        json.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        json
    }

    /// Counts a call, or says how long it has to wait.
    pub(super) fn throttle(&mut self, method: &str, channel: Option<&str>) -> Option<Duration> {
        let (allowed, seconds) = match method {
            // One a second, with short bursts let through.
            "chat.postMessage" => (3, 3),
            "chat.startStream" | "chat.stopStream" => (20, 60),
            "chat.appendStream"
            | "files.info"
            | "files.getUploadURLExternal"
            | "files.completeUploadExternal" => (100, 60),
            "auth.test" | "chat.getPermalink" | "assistant.threads.setStatus" => (600, 60),
            _ => (50, 60),
        };
        let channel = channel.filter(|_| method == "chat.postMessage").map(String::from);
        let period = Duration::from_secs(seconds);
        let recent = self.calls.iter().rev().take_while(|call| call.at.elapsed() < period);
        let mut alike = recent.filter(|call| call.method == method && call.channel == channel);
        if self.settings.rate_limits
            && let Some(first) = alike.nth(allowed - 1)
        {
            self.throttled += 1;
            return Some(period.saturating_sub(first.at.elapsed()) + Duration::from_secs(1));
        }
        self.calls.push(Call { method: method.into(), channel, at: Instant::now() });
        None
    }
}
