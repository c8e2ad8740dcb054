//! Replies, pushes and the loading indicator: one attempt each.

use chatpost::adapter::Part;
use chatpost::http::{Method, Response, StatusCode};
use chatpost::{ChatId, Failure, PartReceipt, PlatformId, Refusal};
use serde::Deserialize;
use serde_json::json;

use crate::api::Api;
use crate::plan::{self, Post};
use crate::{errors, quotes};

/// The shortest that LINE allows, so that it does not outstay a turn that ends in silence.
const LOADING_SECONDS: u8 = 5;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accepted {
    sent_messages: Vec<Sent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent {
    id: Id,
    quote_token: Option<String>,
}

/// LINE's OpenAPI file says that it is a string, and its reference that it is a number.
#[derive(Deserialize)]
#[serde(untagged)]
enum Id {
    Text(PlatformId),
    Number(u64),
}

pub(crate) async fn post(api: &Api, part: &Part) -> Result<PartReceipt, Failure> {
    let Post { to, messages, notification_disabled, reply, quotes } = part.body()?;
    let token = reply.map(|token| token.secret());
    let messages: Vec<_> = messages.into_iter().map(|item| item.message).collect();
    let mut body = json!({ "messages": messages, "notificationDisabled": notification_disabled });
    let request = match &token {
        Some(token) => {
            body["replyToken"] = token.expose().into();
            api.request(Method::POST, "/v2/bot/message/reply")
        }
        None => {
            body["to"] = to.as_str().into();
            api.request(Method::POST, "/v2/bot/message/push")
                .header("x-line-retry-key", part.key().to_string())
        }
    };
    let response = api.http.execute(request.json(&body)).await?;
    match sent_messages(&response, token.is_none()) {
        Some(sent) => Ok(receipt(sent, quotes)),
        None => {
            let secrets: Vec<_> = token.into_iter().chain([api.token.clone()]).collect();
            Err(errors::classify(&response).scrubbed(&secrets))
        }
    }
}

pub(crate) async fn show_loading(api: &Api, chat: &ChatId) -> Result<(), Failure> {
    if !plan::is_one_to_one(chat) {
        return Err(Refusal::Invalid("LINE shows no loading indicator in a group".into()).into());
    }
    let body = json!({ "chatId": chat, "loadingSeconds": LOADING_SECONDS });
    let request = api.request(Method::POST, "/v2/bot/chat/loading/start").json(&body);
    match api.http.execute(request).await? {
        response if response.status.is_success() => Ok(()),
        response => Err(api.failure(&response)),
    }
}

/// What was posted, by this request or by an earlier one with its retry key.
fn sent_messages(response: &Response, has_retry_key: bool) -> Option<Vec<Sent>> {
    let listed =
        || serde_json::from_slice(&response.body).ok().map(|it: Accepted| it.sent_messages);
    match response.status {
        StatusCode::OK => listed(),
        StatusCode::CONFLICT if has_retry_key => listed()
            .or_else(|| response.headers.contains_key("x-line-accepted-request-id").then(Vec::new)),
        _ => None,
    }
}

fn receipt(sent: Vec<Sent>, reply_to: Option<PlatformId>) -> PartReceipt {
    let (ids, tokens): (Vec<_>, Vec<_>) =
        sent.into_iter().map(|it| (it.id, it.quote_token)).unzip();
    let mut ids = ids.into_iter().map(|id| match id {
        Id::Text(id) => id,
        Id::Number(id) => id.to_string().into(),
    });
    let (id, note) = (ids.next(), Some(quotes::note(&tokens)));
    PartReceipt { id, more_ids: ids.collect(), reply_to, note, ..PartReceipt::default() }
}
