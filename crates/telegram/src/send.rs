//! Posting, editing, deleting and typing: one attempt each.

use chatpost::adapter::Request;
use chatpost::http::{TRANSFER_TIMEOUT, file_part, multipart};
use chatpost::{Conversation, Failure, FailureKind, Location, PartKind, PartReceipt, Refusal};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use teloxide_core::payloads::{DeleteMessage, EditMessageText, SendChatAction};
use teloxide_core::types::{ChatAction, MessageEntity, MessageId, Recipient};

use crate::api::Api;
use crate::media::{ITEMS, Item};
use crate::plan::{Fields, METHOD, fields};
use crate::{address, errors};

const POST_SEVERAL: [&str; 3] = ["sendMediaGroup", "copyMessages", "forwardMessages"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Posts {
    Many(Vec<Sent>),
    One(Sent),
    /// The bare `true` that a reaction gets.
    None(#[expect(dead_code, reason = "only its type tells")] bool),
}

#[derive(Deserialize)]
struct Sent {
    message_id: i64,
    chat: Option<Chat>,
    message_thread_id: Option<i64>,
    #[serde(default)]
    is_topic_message: bool,
    reply_to_message: Option<Box<Sent>>,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
}

pub(crate) async fn post(api: &Api, request: Request<'_>) -> Result<PartReceipt, Failure> {
    let posts = match request.part.kind() {
        PartKind::Text => Posts::One(api.call_named("sendMessage", request.part.json()).await?),
        _ => Box::pin(post_other(api, request)).await?,
    };
    let mut messages = match posts {
        Posts::Many(messages) => messages.into_iter(),
        Posts::One(message) => vec![message].into_iter(),
        Posts::None(_) => Vec::new().into_iter(),
    };
    let Some(sent) = messages.next() else { return Ok(PartReceipt::default()) };
    let more_ids = messages.map(|it| it.message_id).filter(|&id| id != 0);
    let topic = sent.message_thread_id.filter(|_| sent.is_topic_message);
    // Inside a topic, a message that replies to nothing is shown as replying to the topic's start.
    let reply_to = sent.reply_to_message.map(|it| it.message_id).filter(|&id| Some(id) != topic);
    let chat = sent.chat.map(|chat| chat.id.to_string().into());
    Ok(PartReceipt {
        // 0 means that Telegram has put the post off, and there is no id yet.
        id: (sent.message_id != 0).then(|| sent.message_id.to_string().into()),
        more_ids: more_ids.map(|id| id.to_string().into()).collect(),
        chat: chat.filter(|chat| *chat != request.conversation.chat),
        thread: topic.map(|topic| topic.to_string().into()),
        reply_to: reply_to.map(|id| id.to_string().into()),
        ..PartReceipt::default()
    })
}

async fn post_other(api: &Api, request: Request<'_>) -> Result<Posts, Failure> {
    let mut body: Fields = request.part.body()?;
    if request.part.kind() != PartKind::Native && body.remove(ITEMS).is_some() {
        return post_files(api, request, body).await;
    }
    let method = body.remove(METHOD);
    let method = method.as_ref().and_then(Value::as_str).unwrap_or("sendMessage");
    let posts_several = POST_SEVERAL.iter().any(|it| it.eq_ignore_ascii_case(method));
    let result = api.call_named(method, &body).await;
    if posts_several { result.map_err(errors::of_several) } else { result }
}

async fn post_files(api: &Api, request: Request<'_>, mut body: Fields) -> Result<Posts, Failure> {
    #[derive(Deserialize)]
    struct Files {
        items: Vec<Item>,
    }
    let Files { items } = request.part.body()?;
    let is_album = items.len() > 1;
    let (mut method, mut album) = ("sendMediaGroup", Vec::new());
    let mut form = multipart::Form::new();
    for (index, item) in items.into_iter().enumerate() {
        let (its_method, kind) = item.kind.method_and_field();
        let field = if is_album { format!("file{index}") } else { kind.into() };
        let source = match item.location {
            Location::Url(url) => Some(url),
            Location::Stored(file) => {
                form = form.part(field.clone(), file_part(request.state, &file, &item.name).await?);
                is_album.then(|| format!("attach://{field}"))
            }
        };
        let mut about = fields(json!({
            (if is_album { "media" } else { kind }): source,
            "type": is_album.then_some(kind),
            "caption": (!item.caption.is_empty()).then_some(&item.caption),
            "caption_entities": (!item.entities.is_empty()).then_some(&item.entities),
        }));
        if is_album {
            album.push(about);
        } else {
            method = its_method;
            body.append(&mut about);
        }
    }
    body.extend(is_album.then(|| ("media".into(), album.into())));
    for (name, value) in body {
        form = form.text(name, value.as_str().map_or_else(|| value.to_string(), Into::into));
    }
    let result = api.execute(api.request(method).multipart(form).timeout(TRANSFER_TIMEOUT)).await;
    if is_album { result.map_err(errors::of_several) } else { result }
}

pub(crate) async fn edit(
    api: &Api,
    request: Request<'_>,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Content {
        text: String,
        entities: Option<Vec<MessageEntity>>,
    }
    let Content { text, entities } = request.part.body()?;
    let (chat, message) = locate(request.conversation, posted)?;
    match api.call(&EditMessageText { entities, ..EditMessageText::new(chat, message, text) }).await
    {
        Err(failure) if failure.has_code(errors::NOT_MODIFIED) => Ok(()),
        result => result.map(|IgnoredAny| ()),
    }
}

pub(crate) async fn draft(api: &Api, request: Request<'_>, stream: u64) -> Result<(), Failure> {
    // teloxide does not have this method yet. It takes a subset of what `sendMessage` does.
    let mut draft: Fields = request.part.body()?;
    draft.retain(|name, _| {
        ["chat_id", "message_thread_id", "text", "entities"].contains(&name.as_str())
    });
    draft.insert("draft_id".into(), (1 + stream % i32::MAX as u64).into());
    match api.call_named("sendMessageDraft", &draft).await {
        // A server that is too old for drafts answers as it does to a malformed token.
        Err(failure) if failure.kind == FailureKind::Auth => {
            Err(Failure::not_posted(FailureKind::InvalidPayload, failure.detail))
        }
        result => result.map(|IgnoredAny| ()),
    }
}

pub(crate) async fn delete(
    api: &Api,
    at: &Conversation,
    posted: &PartReceipt,
) -> Result<(), Failure> {
    let (chat, message) = locate(at, posted)?;
    if posted.more_ids.is_empty() {
        return api.call(&DeleteMessage::new(chat, message)).await.map(|IgnoredAny| ());
    }
    let ids = posted.id.iter().chain(&posted.more_ids).map(|id| Ok(address::message_id(id)?.0));
    let ids = ids.collect::<Result<Vec<_>, Refusal>>()?;
    // This one skips those that are already gone.
    let request = json!({ "chat_id": chat, "message_ids": ids });
    api.call_named("deleteMessages", &request).await.map(|IgnoredAny| ())
}

pub(crate) async fn typing(api: &Api, at: &Conversation) -> Result<(), Failure> {
    let action = SendChatAction::new(address::recipient(&at.chat)?, ChatAction::Typing);
    let action = SendChatAction { message_thread_id: address::topic(at)?, ..action };
    api.call(&action).await.map(|IgnoredAny| ())
}

fn locate(at: &Conversation, posted: &PartReceipt) -> Result<(Recipient, MessageId), Refusal> {
    let id = posted.require_id()?;
    Ok((address::recipient(posted.chat.as_ref().unwrap_or(&at.chat))?, address::message_id(id)?))
}
