//! The fake, as the contract suite sees it.

use chatpost::text::Limit;
use chatpost::{Button, ButtonAction, Conversation, MessageAdapter, PlatformId};
use chatpost_testkit::contract::{Act, Echo, Facts, Shown, ShownFile, Subject};
use chatpost_testkit::{Faults, Webhooks};
use parking_lot::Mutex;

use super::people::EMOJI;
use super::{FakeSlack, Message, Rendered, blocks};
use crate::Config;

/// A fake workspace, and one way of setting a bot up for it.
#[derive(Debug)]
pub struct SlackSubject {
    slack: FakeSlack,
    config: Config,
    webhooks: Option<Webhooks>,
    thread: Conversation,
    previews: Conversation,
    last_said: Mutex<String>,
}

impl SlackSubject {
    /// A bot that uses Socket Mode.
    pub fn socket() -> Self {
        let slack = FakeSlack::start();
        slack.set(|settings| settings.rate_limits = true);
        let (config, thread) = (slack.config(), old_thread(&slack, "C1"));
        let (previews, last_said) = ("D1".into(), Mutex::default());
        Self { slack, config, webhooks: None, thread, previews, last_said }
    }

    /// A bot that uses the Events API.
    pub fn events() -> Self {
        let subject = Self::socket();
        let webhooks = Some(subject.slack.use_events_api());
        Self { config: subject.slack.config(), webhooks, ..subject }
    }

    /// A bot whose previews are native streams.
    pub fn native_streaming() -> Self {
        let subject = Self::socket();
        let previews = old_thread(&subject.slack, "D2");
        Self { config: subject.config.native_streaming(true), previews, ..subject }
    }
}

/// One that began long before the bot, and so raises no event.
fn old_thread(slack: &FakeSlack, channel: &str) -> Conversation {
    let messages = &mut slack.world.lock().messages;
    let ts = format!("1500000000.{:06}", 100 + messages.by_ts.len());
    let first = Message { ts: ts.clone(), ..Message::new(channel, None, "UANN", "a thread") };
    messages.insert(first);
    Conversation { chat: channel.into(), thread: Some(ts.into()) }
}

fn thread_of(at: &Conversation) -> Option<&str> {
    at.thread.as_ref().map(|thread| thread.as_str())
}

impl Subject for SlackSubject {
    fn facts(&self) -> Facts {
        let mut facts = Facts::new(Limit::bytes(4000), Echo::Author);
        facts.mentions = vec!["<!channel>", "<!here>", "<!everyone>", "<@UANN>", "<!subteam^S1>"];
        let section = serde_json::json!({ "type": "section", "text": { "type": "mrkdwn", "text": "native" } });
        facts.native_payload = Some(serde_json::json!({ "blocks": [section] }));
        facts
    }

    fn adapter(&self) -> Box<dyn MessageAdapter> {
        self.config.clone().build().expect("the fake's settings are valid").into()
    }

    fn describe_adapter(&self) -> String {
        format!("{:?} {:?}", self.config, self.config.clone().build())
    }

    fn faults(&self) -> &Faults {
        &self.slack.faults
    }

    fn set_reachable(&self, reachable: bool) {
        self.slack.server.set_reachable(reachable);
    }

    fn chat(&self) -> Conversation {
        "D1".into()
    }

    fn thread(&self) -> Option<Conversation> {
        Some(self.thread.clone())
    }

    fn editable_chat(&self) -> Conversation {
        self.previews.clone()
    }

    fn shown(&self, at: &Conversation) -> Vec<Shown> {
        let seen = |message: Message| {
            let Rendered { text, links, pings, .. } = message.rendered();
            let (id, reply_to) = (Some(message.ts.into()), message.thread.map(Into::into));
            Shown { id, text, links, pings, reply_to, ..Shown::default() }
        };
        self.slack.messages(at.chat.as_str(), thread_of(at)).into_iter().map(seen).collect()
    }

    fn say(&self, at: &Conversation, text: &str) -> PlatformId {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let ts = self.slack.say(at.chat.as_str(), thread_of(at), &text);
        self.last_said.lock().clone_from(&ts);
        ts.into()
    }

    fn act(&self, at: &Conversation, act: Act<'_>) {
        self.slack.act(at.chat.as_str(), thread_of(at), act);
    }

    fn files(&self, at: &Conversation) -> Vec<ShownFile> {
        let mut files = Vec::new();
        for message in self.slack.messages(at.chat.as_str(), thread_of(at)) {
            files.extend(self.slack.files(&message).into_iter().map(ShownFile::Bytes));
            let urls = message.blocks.iter().filter_map(|block| block["image_url"].as_str());
            files.extend(urls.map(|url| ShownFile::Url(url.into())));
        }
        files
    }

    fn buttons(&self, at: &Conversation) -> Vec<Button> {
        let button = |it: &serde_json::Value| {
            let link = it["url"].as_str().map(|url| ButtonAction::Link(url.into()));
            let action =
                link.or_else(|| Some(ButtonAction::Press(it["value"].as_str()?.into())))?;
            Some(Button { label: it["text"]["text"].as_str()?.into(), action })
        };
        let messages = self.slack.messages(at.chat.as_str(), thread_of(at));
        messages.iter().flat_map(|it| blocks::buttons(&it.blocks)).filter_map(button).collect()
    }

    fn reactions(&self, _: &Conversation, on: &PlatformId) -> Vec<String> {
        let world = self.slack.world.lock();
        let names = world.messages.by_ts.get(on.as_str()).into_iter().flat_map(|it| &it.reactions);
        names
            .filter_map(|name| EMOJI.iter().find(|it| it.0 == name))
            .map(|it| it.1.into())
            .collect()
    }

    fn redeliver(&self) {
        self.slack.redeliver(&self.last_said.lock());
    }

    fn copy_as_another_bot(&self, at: &Conversation) {
        if let Some(latest) = self.slack.messages(at.chat.as_str(), thread_of(at)).pop() {
            self.slack.post(Message { user: "UOTHERBOT".into(), ..latest });
        }
    }

    fn unacked(&self) -> Option<usize> {
        Some(self.webhooks.as_ref().map_or(self.slack.unacked(), |it| it.unacked().len()))
    }

    fn webhooks(&self) -> Option<&Webhooks> {
        self.webhooks.as_ref()
    }
}
