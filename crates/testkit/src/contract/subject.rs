//! What a channel gives the contract suite.

use chatpost::text::Limit;
use chatpost::{Button, Conversation, MessageAdapter, PlatformId, Poll};

use crate::{Fault, Faults, Webhooks};

/// A channel's adapter, and the fake platform that it talks to.
///
/// The fake routes each call through its [`Faults`], and is as strict as the platform: a proof can
/// only see what the fake shows.
pub trait Subject: 'static {
    /// What the suite cannot learn from the adapter's profile.
    fn facts(&self) -> Facts;

    /// A new adapter for the platform, as a process that has just started would have.
    fn adapter(&self) -> Box<dyn MessageAdapter>;

    /// The `Debug` output of the adapter and of its settings.
    fn describe_adapter(&self) -> String;

    /// The platform's faults and calls.
    fn faults(&self) -> &Faults;

    /// With `false`, no connection to the platform can be made.
    fn set_reachable(&self, reachable: bool);

    /// A conversation in which all that is said is meant for the bot.
    fn chat(&self) -> Conversation;

    /// A thread that exists, the same one each time. Needed for the `thread` capability.
    fn thread(&self) -> Option<Conversation> {
        None
    }

    /// Where previews are tried, if [`chat`](Self::chat) has no edits.
    fn editable_chat(&self) -> Conversation {
        self.chat()
    }

    /// The bot's messages in exactly this conversation, oldest first.
    fn shown(&self, at: &Conversation) -> Vec<Shown>;

    /// Has a person write, and gives the id to reply to.
    fn say(&self, at: &Conversation, text: &str) -> PlatformId;

    /// Has the same person do something else. Needed for the capabilities that hear such things.
    fn act(&self, _at: &Conversation, _act: Act<'_>) {}

    /// The files that the bot has posted, oldest first. Needed for the `media` capability.
    fn files(&self, _at: &Conversation) -> Vec<ShownFile> {
        Vec::new()
    }

    /// The bot's polls. Needed for the `poll` capability.
    fn polls(&self, _at: &Conversation) -> Vec<Poll> {
        Vec::new()
    }

    /// The buttons on all of the bot's messages. Needed for the `buttons` capability.
    fn buttons(&self, _at: &Conversation) -> Vec<Button> {
        Vec::new()
    }

    /// The emoji that the bot has put on a message. Needed for the `reactions` capability.
    fn reactions(&self, _at: &Conversation, _on: &PlatformId) -> Vec<String> {
        Vec::new()
    }

    /// Delivers the person's latest message again, in the way that the platform sometimes does.
    fn redeliver(&self);

    /// Has another bot post a copy of the bot's latest message, hidden fields and all. Needed for
    /// the `origin_tag` capability.
    fn copy_as_another_bot(&self, _at: &Conversation) {}

    /// How many delivered events are waiting for their ack. `None` if the platform has no acks.
    fn unacked(&self) -> Option<usize> {
        self.webhooks().map(|webhooks| webhooks.unacked().len())
    }

    /// The requests that the platform makes, if it delivers by webhook.
    fn webhooks(&self) -> Option<&Webhooks> {
        None
    }

    /// Whether a send can meet this fault here. A platform with no rate limit has no 429, say.
    fn can_suffer(&self, _fault: Fault) -> bool {
        true
    }
}

/// What the platform's own documentation says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Facts {
    /// The most text that one message shows.
    pub limit: Limit,
    /// How the bot's own messages are recognised when they come back.
    pub echo: Echo,
    /// Texts that would notify people if they were sent as they are.
    pub mentions: Vec<&'static str>,
    /// Whether a 429 says how long to wait.
    pub states_its_wait: bool,
    /// A payload in the platform's own format that shows the word `native`. Needed for the `payload` capability.
    pub native_payload: Option<serde_json::Value>,
}

impl Facts {
    /// A platform with no mentions, whose 429 says how long to wait.
    pub fn new(limit: Limit, echo: Echo) -> Self {
        Self { limit, echo, mentions: Vec::new(), states_its_wait: true, native_payload: None }
    }
}

/// How a bot's own messages are recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Echo {
    /// They never come back.
    NeverDelivered,
    /// By their author.
    Author,
    /// By a stored mark of what was sent, since a person can share the bot's identity.
    StoredMark,
}

/// One of the bot's messages, as a person sees it. Build it with `..Shown::default()`, because it
/// may gain fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shown {
    /// Its id, as a receipt would give it.
    pub id: Option<PlatformId>,
    /// Its text, after the platform's client has taken markup and escapes out.
    pub text: String,
    /// The targets of its links.
    pub links: Vec<String>,
    /// Whether it notifies anyone by mentioning them.
    pub pings: bool,
    /// Whether it came without a notification.
    pub silent: bool,
    /// The message that it replies to.
    pub reply_to: Option<PlatformId>,
    /// The passage that it quotes.
    pub quote: Option<String>,
}

/// A file that the bot has posted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ShownFile {
    /// It was uploaded.
    Bytes(Vec<u8>),
    /// The platform was given its address.
    Url(String),
}

/// Something that a person does, other than write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are as their variants say")]
pub enum Act<'a> {
    /// Presses the newest button with this label.
    Press { label: &'a str },
    /// Gives a slash command.
    Command { name: &'a str, arguments: &'a str },
    /// Sends a document.
    Attach { name: &'a str, bytes: &'a [u8] },
    /// Edits their latest message.
    Edit { text: &'a str },
    /// Deletes their latest message.
    Delete,
    /// Reacts to their latest message, or takes that back.
    React { emoji: &'a str, added: bool },
}
