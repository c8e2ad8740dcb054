//! Channels, threads and messages, as Slack names them.

use chatpost::{AccountId, Conversation, Failure, PartReceipt, Refusal, Target};
use serde::Deserialize;
use slack_morphism::{SlackChannelId, SlackChannelType, SlackMessageOrigin, SlackTs};

use crate::api::Api;
use crate::post::Post;
use crate::ts::Ts;

/// Where a message is.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
pub(crate) struct Address {
    pub(crate) channel: SlackChannelId,
    pub(crate) ts: SlackTs,
}

impl Address {
    pub(crate) fn of(at: &Conversation, posted: &PartReceipt) -> Result<Self, Refusal> {
        let channel = posted.chat.as_ref().unwrap_or(&at.chat);
        Ok(Self { channel: channel.as_str().into(), ts: posted.require_id()?.as_str().into() })
    }

    /// A post to a user lands in a direct channel, and only that one's id serves for an edit.
    pub(crate) fn receipt(
        self,
        at: &Conversation,
        post: &Post,
        thread: Option<&str>,
    ) -> PartReceipt {
        PartReceipt {
            id: Some(self.ts.0.into()),
            chat: Some(self.channel.0.into()).filter(|chat| *chat != at.chat),
            thread: thread.map(Into::into),
            reply_to: thread.and(post.reply_to.as_deref()).map(Into::into),
            ..PartReceipt::default()
        }
    }
}

/// Where to answer a message that slack-morphism received, for a bot that adopts only the outbox.
/// `None` if it names no channel, as a message from history does not.
pub fn target_of(account: impl Into<AccountId>, message: &SlackMessageOrigin) -> Option<Target> {
    let channel = &message.channel.as_ref()?.0;
    let kind = message.channel_type.as_ref().map(|SlackChannelType(kind)| kind.as_str());
    let thread = message.thread_ts.as_ref().map(|ts| ts.0.as_str());
    Some(Target::new(account, answer_in(channel, is_direct(channel, kind), thread, &message.ts.0)))
}

pub(crate) fn is_direct(channel: &str, kind: Option<&str>) -> bool {
    kind.map_or(channel.starts_with('D'), |kind| kind == "im")
}

/// Among several people, each question gets a thread of its own.
pub(crate) fn answer_in(
    channel: &str,
    direct: bool,
    thread: Option<&str>,
    ts: &str,
) -> Conversation {
    Conversation {
        chat: channel.into(),
        thread: thread.or((!direct).then_some(ts)).map(Into::into),
    }
}

/// A channel's name would do for posting, but not for looking a lost post up.
pub(crate) fn check(at: &Conversation) -> Result<(), Refusal> {
    let chat = at.chat.as_str();
    let is_id = |rest: &str| {
        (1..32).contains(&rest.len())
            && rest.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    };
    if !chat.strip_prefix(['C', 'D', 'G', 'U', 'W']).is_some_and(is_id) {
        let form = "a Slack chat is the id of a channel or a user, such as C0123456789, not a name";
        return Err(Refusal::bad_target(chat, form));
    }
    at.thread.iter().try_for_each(|thread| check_ts(thread.as_str()))
}

pub(crate) fn check_ts(ts: &str) -> Result<(), Refusal> {
    let form = "a Slack message or thread is a ts, such as 1700000000.000100";
    Ts::parse(ts).map(drop).ok_or_else(|| Refusal::bad_target(ts, form))
}

/// Only a post can go to a user. History, files and reactions need the channel.
pub(crate) async fn channel_of(api: &Api, chat: &str) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Opened {
        channel: Channel,
    }
    #[derive(Deserialize)]
    struct Channel {
        id: String,
    }
    if !chat.starts_with(['U', 'W']) {
        return Ok(chat.into());
    }
    let opened = api.read("conversations.open", &[("users", chat)]).await;
    opened.map(|it: Opened| it.channel.id).map_err(Failure::before_posting)
}
