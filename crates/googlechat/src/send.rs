//! Posting, changing and finding messages.

use chatpost::adapter::{Part, Reconciliation, Request};
use chatpost::http::Method;
use chatpost::{ChatId, Failure, FailureKind, PartReceipt, PlatformId, Refusal, ThreadId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::api::Api;
use crate::plan::Post;
use crate::{errors, names};

/// The answer to a repeated request is sure to have only the names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    name: PlatformId,
    thread: Option<Named<ThreadId>>,
    create_time: Option<String>,
    last_update_time: Option<String>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: T,
}

/// A quote has to name the version that it quotes. One that cannot be read is left out.
pub(crate) async fn prepare(api: &Api, part: &Part) -> Result<Part, Failure> {
    let mut post: Post = part.body()?;
    if let Some(quote) = &mut post.quote {
        quote.last_update_time = match api.get::<Message>(quote.name.as_str()).await {
            Ok(quoted) => quoted.last_update_time.or(quoted.create_time),
            Err(failure) if errors::is_out_of_sight(&failure) => None,
            Err(failure) if failure.kind == FailureKind::InvalidPayload => None,
            Err(failure) => return Err(failure.before_posting()),
        };
    }
    post.quote.take_if(|quote| quote.last_update_time.is_none());
    Ok(part.with_body(&post)?)
}

/// Sends both keys: how long a request id is remembered is not published, and a message id is
/// what a look-up needs.
pub(crate) async fn post(api: &Api, request: Request<'_>) -> Result<PartReceipt, Failure> {
    let (Post { mut message, silent, quote, .. }, part) = (request.part.body()?, request.part);
    let space = space(api, &request.conversation.chat).await?;
    let mut query = vec![("requestId", part.key().to_string()), ("messageId", client_id(part))];
    if let Some(thread) = &request.conversation.thread {
        let field = if names::is_thread_key(thread.as_str()) { "threadKey" } else { "name" };
        message["thread"] = json!({ field: thread });
        query.push(("messageReplyOption", "REPLY_MESSAGE_OR_FAIL".into()));
    }
    if let Some(quote) = quote {
        message["quotedMessageMetadata"] = json!(quote);
    }
    if silent {
        let option = "createMessageNotificationOptions.notificationType";
        query.push((option, "NOTIFICATION_TYPE_SILENT".into()));
    }
    let create = api.request(Method::POST, &format!("{space}/messages")).query(&query);
    let created = match api.call(create.json(&message)).await {
        Err(failure) if failure.has_code(errors::ALREADY_EXISTS) => {
            // It is posted whether or not it can be read, and its own id names it just as well.
            let name = own_name(&space, part);
            api.get(&name).await.unwrap_or(Message {
                name: name.into(),
                thread: None,
                create_time: None,
                last_update_time: None,
            })
        }
        created => created?,
    };
    receipt(request, space, created)
}

pub(crate) async fn look_up(api: &Api, request: Request<'_>) -> Result<Reconciliation, Failure> {
    let space = space(api, &request.conversation.chat).await?;
    match api.get(&own_name(&space, request.part)).await {
        Ok(message) => receipt(request, space, message).map(Reconciliation::Sent),
        Err(failure) if errors::is_out_of_sight(&failure) => Ok(Reconciliation::Unresolved),
        Err(failure) => Err(failure),
    }
}

pub(crate) async fn edit(api: &Api, part: &Part, posted: &PartReceipt) -> Result<(), Failure> {
    let (post, (_, name)): (Post, _) = (part.body()?, located(posted)?);
    let patch = api.request(Method::PATCH, name).query(&[("updateMask", "text")]);
    api.call::<Message>(patch.json(&post.message)).await.map(drop)
}

pub(crate) async fn delete(api: &Api, posted: &PartReceipt) -> Result<(), Failure> {
    let (space, name) = located(posted)?;
    match api.call::<IgnoredAny>(api.request(Method::DELETE, name)).await {
        // This is also the answer for a message that is gone, as it must be if its space is open.
        Err(failure) if failure.kind == FailureKind::Permission => {
            api.get::<Named<ChatId>>(space).await.map(drop)
        }
        deleted => deleted.map(drop),
    }
}

/// The chat itself, or the direct chat with a user.
async fn space(api: &Api, chat: &ChatId) -> Result<ChatId, Failure> {
    if !names::is_user(chat.as_str()) {
        return Ok(chat.clone());
    }
    let find = api.request(Method::GET, "spaces:findDirectMessage").query(&[("name", chat)]);
    let Named::<ChatId> { name } = api.call(find).await.map_err(Failure::before_posting)?;
    Ok(names::canonical(name.into())?.chat)
}

fn client_id(part: &Part) -> String {
    format!("client-{}", part.key())
}

fn own_name(space: &ChatId, part: &Part) -> String {
    format!("{space}/messages/{}", client_id(part))
}

/// The space and the name of a posted message.
fn located(posted: &PartReceipt) -> Result<(&str, &str), Refusal> {
    let name = posted.id.as_ref().map_or("", PlatformId::as_str);
    Ok((names::space_of(name)?, name))
}

fn receipt(request: Request<'_>, space: ChatId, message: Message) -> Result<PartReceipt, Failure> {
    Ok(PartReceipt {
        chat: (space != request.conversation.chat).then_some(space),
        thread: message.thread.map(|thread| thread.name),
        reply_to: request.part.body::<Post>()?.quote.map(|quote| quote.name),
        ..PartReceipt::with_id(message.name)
    })
}
