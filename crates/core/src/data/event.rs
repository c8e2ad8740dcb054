//! A received message, in terms that fit every platform.

use serde::{Deserialize, Serialize};

use super::{Conversation, MediaKind, Origin, PlatformId, SenderId, is_default};

/// Something that someone said or did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Where it was said, and where the answer goes.
    pub conversation: Conversation,
    /// What happened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: EventKind,
    /// The platform's id for the message that was sent, edited, deleted, pressed or reacted to.
    pub message_id: PlatformId,
    /// Who said it.
    pub sender: Sender,
    /// The text or caption.
    pub text: String,
    /// The files that came with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
    /// The message that it replies to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quoted: Option<Quoted>,
    /// Whether it mentions the bot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mentioned: bool,
    /// True for talk in a group that neither mentions the bot nor replies to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overheard: bool,
    /// Whether its chat is itself a thread, on a platform that gives each thread a chat's id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat_is_thread: bool,
    /// The tag that a chatpost bot put on it, where the platform carries one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<Origin>,
}

impl Event {
    /// A message that is meant for the bot.
    pub fn new(
        conversation: impl Into<Conversation>,
        message_id: impl Into<PlatformId>,
        sender: Sender,
        text: impl Into<String>,
    ) -> Self {
        Self {
            conversation: conversation.into(),
            message_id: message_id.into(),
            sender,
            text: text.into(),
            kind: EventKind::Message,
            attachments: Vec::new(),
            quoted: None,
            mentioned: false,
            overheard: false,
            chat_is_thread: false,
            origin: None,
        }
    }

    /// Whether it is `/stop`, as a command or as text.
    pub(crate) fn is_stop(&self) -> bool {
        match &self.kind {
            EventKind::Command { name } => name.eq_ignore_ascii_case("stop"),
            EventKind::Message => self.text.trim().eq_ignore_ascii_case("/stop"),
            _ => false,
        }
    }

    /// Takes in the next message of a burst.
    pub(crate) fn absorb(&mut self, next: Self) {
        if !self.text.is_empty() && !next.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(&next.text);
        self.attachments.extend(next.attachments);
        self.quoted = self.quoted.take().or(next.quoted);
        self.mentioned |= next.mentioned;
        self.overheard &= next.overheard;
    }
}

/// What an [`Event`] is. A handler gets edits, deletions and reactions only if its account has
/// [`all_events`](crate::AccountOptions::all_events).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A new message.
    #[default]
    Message,
    /// A slash command. The text is all of it, as in `/roll 2d6`.
    Command {
        /// Its name, without the slash.
        name: String,
    },
    /// A press on a card's button. The text is its value too.
    Press {
        /// The button's value.
        value: String,
    },
    /// A message was edited. The text is the new one.
    Edited,
    /// A message was deleted.
    Deleted,
    /// A reaction was added or taken back.
    Reaction {
        /// The emoji, or the platform's name for a custom one.
        emoji: String,
        /// False if it was taken back.
        added: bool,
    },
}

/// A file that came with an [`Event`]. [`Turn::download`](crate::Turn::download) fetches it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// How it is shown.
    pub kind: MediaKind,
    /// The name that the sender gave it. Pass it through [`plain_file_name`](super::plain_file_name)
    /// before it goes near a file system.
    pub name: String,
    /// Its length in bytes, if the platform says.
    pub size: Option<u64>,
    /// What the adapter needs in order to fetch it. It holds none of the account's credentials, but
    /// may be a signed address, so `Debug` leaves it out.
    pub handle: String,
}

impl Attachment {
    /// An attachment with these fields.
    pub fn new(kind: MediaKind, name: String, size: Option<u64>, handle: String) -> Self {
        Self { kind, name, size, handle }
    }
}

impl std::fmt::Debug for Attachment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Attachment");
        fields.field("kind", &self.kind).field("name", &self.name).field("size", &self.size);
        fields.finish_non_exhaustive()
    }
}

/// The message that an [`Event`] replies to, as far as the platform says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quoted {
    /// Its id.
    pub id: PlatformId,
    /// Its author.
    pub sender: Option<SenderId>,
    /// Its text.
    pub text: Option<String>,
}

impl Quoted {
    /// A quoted message with these fields.
    pub fn new(id: PlatformId, sender: Option<SenderId>, text: Option<String>) -> Self {
        Self { id, sender, text }
    }
}

/// The author of an [`Event`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sender {
    /// The id that allow-lists name.
    pub id: SenderId,
    /// A display name. The sender chooses it, so it proves nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Whether the platform marks the sender as a bot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_bot: bool,
    /// Whether the sender is this very account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_self: bool,
}

impl Sender {
    /// A person with this id.
    pub fn new(id: impl Into<SenderId>) -> Self {
        Self { id: id.into(), name: None, is_bot: false, is_self: false }
    }
}

/// Where a received event stands.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventState {
    /// Waiting for its turn, or for its next attempt.
    Pending,
    /// Its handler is running.
    Running,
    /// Its handler has finished, and any answer is in the outbox.
    Handled,
    /// It did not pass the gates.
    Dropped,
    /// It cannot be parsed, or its handler kept failing. It stays until someone acts.
    DeadLetter,
}
