//! Channels and threads, as Discord names them.

use chatpost::{AccountId, Conversation, Refusal, Target};
use serenity::model::channel::Message;
use serenity::model::id::ChannelId;

use crate::snowflake;

/// Where to answer a message that serenity received, for a bot that adopts only the outbox.
pub fn target_of(account: impl Into<AccountId>, message: &Message) -> Target {
    Target::new(account, message.channel_id.to_string())
}

/// A thread is a channel of its own, with its own rate limits, and events do not name its parent.
pub(crate) fn channel(at: &Conversation) -> Result<ChannelId, Refusal> {
    let channel = snowflake::parse(at.chat.as_str(), "channel")?;
    at.thread.as_ref().map_or(Ok(channel), |thread| snowflake::parse(thread.as_str(), "thread"))
}
