//! Payloads as parts, and what to send in place of one that is refused.

use chatpost::adapter::{Draft, Part};
use chatpost::{Failure, FailureKind, Payload, Refusal};
use serde_json::json;
use slack_morphism::SlackMessageContent;

use crate::address::check_ts;
use crate::content::Composer;
use crate::mrkdwn::MrkdwnWriter;
use crate::post::{Content, Post, ResponseUrl, Streamed};
use crate::{errors, upload};

/// A payload of slack-morphism's own content, such as blocks. It is sent as it is: nothing in it is
/// escaped or split, and its mentions ping.
pub fn native(content: &SlackMessageContent) -> Payload {
    Payload::Native(json!(content))
}

pub(crate) fn plan(draft: &Draft<'_>, native_streaming: bool) -> Result<Vec<Part>, Refusal> {
    let (at, options) = (draft.conversation, draft.options);
    let reply_to = options.reply_to.as_ref().map(|id| id.as_str());
    reply_to.into_iter().try_for_each(check_ts)?;
    let reply_to = reply_to.filter(|_| at.thread.is_none());
    let mut streamed = (native_streaming && draft.preview).then(|| Streamed::of(draft)).flatten();
    let url = draft.route.and_then(|route| route["response_url"].as_str());
    let response =
        url.filter(|_| !draft.preview).map(|url| ResponseUrl { url: url.into(), in_use: false });
    let blank = Post {
        text: String::new(),
        origin: options.origin,
        reply_to: reply_to.map(String::from),
        streamed: None,
        content: Content::Text,
        response,
    };
    let composer = Composer { writer: MrkdwnWriter { mentions: options.mentions }, blank };
    let mut parts = Vec::new();
    for payload in draft.payloads {
        for post in composer.posts(payload)? {
            parts.push(Post { streamed: streamed.take(), ..post }.part()?);
        }
    }
    Ok(parts)
}

/// A refused stream is posted, refused blocks become text, an upload that has lapsed starts over,
/// and a reply to a message that is gone goes to its channel.
pub(crate) fn fallback(part: &Part, failure: &Failure) -> Option<Vec<Part>> {
    let mut post: Post = part.body().ok()?;
    let no_thread =
        ["thread_not_found", "message_not_found", "invalid_thread_ts", "cannot_reply_to_message"];
    let shut_out = errors::is(failure, &["not_in_channel", "channel_not_found"]);
    match &mut post.content {
        Content::Reaction { .. } => return None,
        _ if post.streamed.is_some() => post.streamed = None,
        _ if post.reply_to.is_some() && errors::is(failure, &no_thread) => post.reply_to = None,
        Content::Files(_) if errors::is(failure, &[upload::LAPSED]) => {}
        Content::Files(_) => return None,
        Content::Blocks { instead, .. } if failure.kind == FailureKind::InvalidPayload => {
            return instead.iter().map(|post| post.part().ok()).collect();
        }
        _ => post.response.as_mut().filter(|it| shut_out && !it.in_use)?.in_use = true,
    }
    if let Content::Files(files) = &mut post.content {
        files.iter_mut().for_each(|file| file.id = None);
    }
    Some(vec![post.part().ok()?])
}
