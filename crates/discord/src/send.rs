//! Posting, reacting, editing, deleting and typing: one attempt each.

use chatpost::adapter::{Call, ChannelState, Request};
use chatpost::http::{Method, file_part, multipart};
use chatpost::{Conversation, Failure, PartKind, PartReceipt, Refusal};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use serenity::model::id::MessageId;

use crate::api::{Api, Content};
use crate::outgoing::{Outgoing, Reacting};
use crate::{address, errors, plan, snowflake};

/// The fields that an edit takes. One that leaves `allowed_mentions` out allows them all.
const EDITABLE: [&str; 4] = ["content", "allowed_mentions", "embeds", "components"];

/// What a receipt needs of a message.
#[derive(Deserialize)]
pub(crate) struct Sent {
    pub(crate) id: MessageId,
    pub(crate) message_reference: Option<Reference>,
}

#[derive(Deserialize, PartialEq)]
pub(crate) struct Reference {
    pub(crate) message_id: Option<MessageId>,
}

impl Sent {
    pub(crate) fn receipt(&self) -> PartReceipt {
        let reply_to = self.message_reference.as_ref().and_then(|it| it.message_id);
        let reply_to = reply_to.map(|id| id.to_string().into());
        PartReceipt { reply_to, ..PartReceipt::with_id(self.id.to_string()) }
    }
}

pub(crate) async fn post(api: &Api, request: Request<'_>) -> Result<PartReceipt, Failure> {
    let channel = address::channel(request.conversation)?;
    if request.part.kind() == PartKind::Reaction {
        let Reacting { message, emoji } = request.part.body()?;
        let emoji = utf8_percent_encode(&emoji, NON_ALPHANUMERIC);
        let path = format!("/channels/{channel}/messages/{message}/reactions/{emoji}/@me");
        api.unpaced::<IgnoredAny>(Method::PUT, &path, Content::None).await?;
        return Ok(PartReceipt::default());
    }
    let mut message: Outgoing = request.part.body()?;
    if let Some(webhook) = message.extras.fills.and(message.extras.command.take()) {
        message.body.retain(|name, _| {
            EDITABLE.contains(&&**name) || name == "attachments" || name == "poll"
        });
        let content = content(message, request.state).await?;
        return Ok(webhook.original::<Sent>(api, Method::PATCH, content).await?.receipt());
    }
    // Added only here, since the core compares bodies to tell whether a preview needs an edit.
    let content = content(message.with("nonce", plan::nonce(request.part)), request.state).await?;
    match api.call::<Sent>(Call::Send, channel, "/messages", content).await {
        // The nonce is that of a message which was posted, and has been deleted since.
        Err(failure) if failure.has_code(errors::UNKNOWN_MESSAGE) => Ok(PartReceipt::default()),
        answer => Ok(answer?.body.receipt()),
    }
}

async fn content(message: Outgoing, state: &ChannelState) -> Result<Content, Failure> {
    let (body, files) = (Value::from(message.body), message.extras.files);
    if files.is_empty() {
        return Ok(Content::Json(body));
    }
    // Discord reads `files[0]` only as it is written.
    let mut form =
        multipart::Form::new().percent_encode_noop().text("payload_json", body.to_string());
    for (id, (name, file)) in files.iter().enumerate() {
        form = form.part(format!("files[{id}]"), file_part(state, file, name).await?);
    }
    Ok(Content::Form(form))
}

pub(crate) async fn edit(
    api: &Api,
    request: Request<'_>,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let channel = address::channel(request.conversation)?;
    let mut body: Map<String, Value> = request.part.body()?;
    body.retain(|name, _| EDITABLE.contains(&name.as_str()));
    api.call::<Sent>(Call::Edit, channel, &path_of(posted)?, Content::Json(body.into()))
        .await
        .map(drop)
}

pub(crate) async fn delete(
    api: &Api,
    at: &Conversation,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    api.call::<IgnoredAny>(Call::Delete, address::channel(at)?, &path_of(posted)?, Content::None)
        .await
        .map(drop)
}

pub(crate) async fn typing(api: &Api, at: &Conversation) -> Result<(), Failure> {
    api.call::<IgnoredAny>(Call::Typing, address::channel(at)?, "/typing", Content::None)
        .await
        .map(drop)
}

fn path_of(posted: &PartReceipt) -> Result<String, Refusal> {
    let id = posted.require_id()?;
    Ok(format!("/messages/{}", snowflake::parse::<MessageId>(id.as_str(), "message")?))
}
