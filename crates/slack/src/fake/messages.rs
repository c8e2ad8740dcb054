//! The messages of all channels, indexed so that a long run does not slow down.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::blocks;
use super::text::{self, Rendered};

/// One message.
#[derive(Debug, Clone, Default)]
pub struct Message {
    /// Its channel.
    pub channel: String,
    /// Its id.
    pub ts: String,
    /// The thread that it is a reply in.
    pub thread: Option<String>,
    /// Its author. An id that ends in `BOT` is a bot's.
    pub user: String,
    /// Its text, with its markup.
    pub text: String,
    /// Its hidden fields.
    pub metadata: Value,
    /// For a native stream, whether it is open.
    pub streaming: Option<bool>,
    /// Its blocks, which are shown in place of its text.
    pub blocks: Vec<Value>,
    /// The numbers of its files.
    pub files: Vec<usize>,
    /// The names of the bot's reactions to it.
    pub reactions: Vec<String>,
}

impl Message {
    /// A message that has yet to be posted.
    pub fn new(channel: &str, thread: Option<&str>, user: &str, text: &str) -> Self {
        let (channel, thread) = (channel.into(), thread.map(Into::into));
        Self { channel, thread, user: user.into(), text: text.into(), ..Self::default() }
    }

    /// How people see it.
    pub fn rendered(&self) -> Rendered {
        if self.blocks.is_empty() { text::render(&self.text) } else { blocks::render(&self.blocks) }
    }
}

/// A channel, and a thread in it or none.
type Place = (String, Option<String>);

#[derive(Debug, Default)]
pub(super) struct Messages {
    /// No two share a `ts`, even in different channels.
    pub(super) by_ts: BTreeMap<String, Message>,
    places: BTreeMap<Place, BTreeSet<String>>,
}

impl Messages {
    pub(super) fn insert(&mut self, message: Message) {
        let place = (message.channel.clone(), message.thread.clone());
        self.places.entry(place).or_default().insert(message.ts.clone());
        self.by_ts.insert(message.ts.clone(), message);
    }

    pub(super) fn find(&self, channel: &str, ts: &str) -> Option<&Message> {
        self.by_ts.get(ts).filter(|it| it.channel == channel)
    }

    pub(super) fn find_mut(&mut self, channel: &str, ts: &str) -> Option<&mut Message> {
        self.by_ts.get_mut(ts).filter(|it| it.channel == channel)
    }

    /// Those in exactly this channel or thread, oldest first.
    pub(super) fn within(
        &self,
        channel: &str,
        thread: Option<&str>,
    ) -> impl DoubleEndedIterator<Item = &Message> + use<'_> {
        let posted = self.places.get(&(channel.into(), thread.map(Into::into)));
        posted.into_iter().flatten().filter_map(|ts| self.by_ts.get(ts))
    }

    /// Those that have ever had a message.
    pub(super) fn channels(&self) -> BTreeSet<&str> {
        self.places.keys().map(|(channel, _)| channel.as_str()).collect()
    }
}
