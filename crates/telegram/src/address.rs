//! Chats, topics and message ids.

use chatpost::{AccountId, ChatId, Conversation, PlatformId, Refusal, Target};
use teloxide_core::types::{self, MessageId, Recipient, ThreadId};

/// A forum's first topic is addressed by naming none.
const GENERAL_TOPIC: i32 = 1;

/// Where to answer a message that teloxide received, for a bot that adopts only the outbox.
pub fn target_of(account: impl Into<AccountId>, message: &types::Message) -> Target {
    let topic = message.thread_id.filter(|_| message.is_topic_message).map(|topic| topic.0.0);
    Target::new(account, conversation(message.chat.id.0, topic))
}

pub(crate) fn conversation(chat: impl ToString, topic: Option<i32>) -> Conversation {
    let thread =
        topic.filter(|&topic| topic != GENERAL_TOPIC).map(|topic| topic.to_string().into());
    Conversation { chat: chat.to_string().into(), thread }
}

pub(crate) fn resolve(given: &Conversation) -> Result<Conversation, Refusal> {
    let topic = topic(given)?.map(|topic| topic.0.0);
    Ok(match recipient(&given.chat)? {
        Recipient::Id(chat) => conversation(chat, topic),
        Recipient::ChannelUsername(name) => conversation(name.to_lowercase(), topic),
    })
}

pub(crate) fn recipient(chat: &ChatId) -> Result<Recipient, Refusal> {
    let chat = chat.as_str();
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match chat.parse() {
        Ok(id) if id != 0 => Ok(types::ChatId(id).into()),
        _ if chat.strip_prefix('@').is_some_and(is_name) => Ok(chat.to_owned().into()),
        _ => Err(Refusal::bad_target(chat, "a Telegram chat is a number, or a channel's @name")),
    }
}

pub(crate) fn topic(conversation: &Conversation) -> Result<Option<ThreadId>, Refusal> {
    let topic = conversation.thread.as_ref().map(|topic| positive(topic.as_str(), "topic"));
    Ok(topic.transpose()?.map(ThreadId))
}

pub(crate) fn message_id(id: &PlatformId) -> Result<MessageId, Refusal> {
    positive(id.as_str(), "message id")
}

fn positive(id: &str, what: &str) -> Result<MessageId, Refusal> {
    let number = id.parse().ok().filter(|&number| number > 0).map(MessageId);
    number.ok_or_else(|| Refusal::bad_target(id, format!("a Telegram {what} is a positive number")))
}

/// A channel counts as one.
pub(crate) fn is_group(chat: &ChatId) -> bool {
    chat.as_str().starts_with(['-', '@'])
}
