//! Files go in three steps: ask for an address, send the bytes there, and share the file.
//!
//! Only the last one shows, so the first two are preparation, and each file's id is stored before
//! it. Slack completes an id only once. It shares the file a moment later, and names no message.

use chatpost::adapter::{Part, Posted, Reconciliation, Request};
use chatpost::http::{self, Method, TRANSFER_TIMEOUT};
use chatpost::{Failure, FailureKind, PartReceipt};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::address::{Address, channel_of};
use crate::api::Api;
use crate::errors;
use crate::post::{Content, Post, Upload};

/// The most that one message holds.
pub(crate) const MAX_FILES: usize = 10;
pub(crate) const MAX_FILE_BYTES: usize = 1_000_000_000;
pub(crate) const LAPSED: &str = "file_not_found";

/// Uploads one file at a time, so that an interrupted album resumes where it was.
pub(crate) async fn prepare(api: &Api, request: Request<'_>) -> Result<Part, Failure> {
    let mut post: Post = request.part.body()?;
    let mut more = false;
    if let Content::Files(files) = &mut post.content {
        let mut waiting = files.iter_mut().filter(|it| it.id.is_none());
        if let Some(next) = waiting.next() {
            next.id = Some(transfer(api, request, next).await?);
        }
        more = waiting.next().is_some();
    }
    let part = request.part.with_body(&post)?;
    Ok(if more { part.unprepared() } else { part })
}

async fn transfer(api: &Api, request: Request<'_>, upload: &Upload) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Ticket {
        upload_url: String,
        file_id: String,
    }
    let Upload { name, file, .. } = upload;
    let query = json!({ "filename": name, "length": file.size });
    let ticket: Ticket = api.read("files.getUploadURLExternal", &query).await?;
    let bytes = api
        .request_to(Method::POST, &ticket.upload_url)?
        .header("content-type", "application/octet-stream")
        .header("content-length", file.size)
        .timeout(TRANSFER_TIMEOUT)
        .body(http::file_body(request.state, file).await?);
    let status = api.execute(bytes).await?.status;
    let kind = match status.as_u16() {
        200 => return Ok(ticket.file_id),
        413 => FailureKind::InvalidPayload,
        _ => FailureKind::Transient,
    };
    Err(Failure::not_posted(kind, format!("the upload of {name} was answered with {status}")))
}

pub(crate) async fn share(
    api: &Api,
    request: Request<'_>,
    post: &Post,
    files: &[Upload],
) -> Result<Posted, Failure> {
    let at = request.conversation;
    let channel = channel_of(api, at.chat.as_str()).await?;
    let listed = Value::from_iter(files.iter().map(|it| json!({ "id": it.id, "title": it.name })));
    let listed = listed.to_string();
    let form = [
        ("files", Some(listed.as_str())),
        ("channel_id", Some(channel.as_str())),
        ("thread_ts", post.thread(at)),
        ("initial_comment", Some(post.text.as_str()).filter(|text| !text.is_empty())),
    ];
    let refusal = match api.read("files.completeUploadExternal", &form).await {
        Ok(IgnoredAny) => None,
        // Either Slack has dropped the upload, or an earlier attempt has completed it.
        Err(failure) if errors::is(&failure, &[LAPSED]) => Some(failure),
        Err(failure) => return Err(failure),
    };
    match (find(api, request, post, files).await, refusal) {
        (Ok(Some(receipt)), _) => Ok(receipt.into()),
        // It is taken, but with no `files:read` its message will never be known.
        (Err(failure), None) if errors::is(&failure, &["missing_scope"]) => {
            Ok(PartReceipt { thread: post.thread(at).map(Into::into), ..PartReceipt::default() }
                .into())
        }
        (Err(failure), Some(refusal)) if errors::is(&failure, &[LAPSED]) => Err(refusal),
        (Err(failure), Some(_)) => Err(Failure::new(FailureKind::Unknown, failure.to_string())),
        _ => Ok(Posted::Unconfirmed),
    }
}

/// A share may only be late, but then completing the same ids again cannot post them twice.
pub(crate) async fn look_up(
    api: &Api,
    request: Request<'_>,
    post: &Post,
    files: &[Upload],
) -> Result<Reconciliation, Failure> {
    match find(api, request, post, files).await {
        Ok(receipt) => Ok(receipt.map_or(Reconciliation::NotSent, Reconciliation::Sent)),
        Err(failure) if errors::is(&failure, &[LAPSED]) => Ok(Reconciliation::NotSent),
        Err(failure) => Err(failure),
    }
}

/// The message that the files are in. Its first share is ours, since nobody saw it before that.
async fn find(
    api: &Api,
    request: Request<'_>,
    post: &Post,
    files: &[Upload],
) -> Result<Option<PartReceipt>, Failure> {
    let id = files.first().and_then(|file| file.id.as_deref());
    let info: Value = api.read("files.info", &[("file", id)]).await?;
    let channels = ["public", "private"].map(|kind| info["file"]["shares"][kind].as_object());
    let shares = channels.into_iter().flatten().flatten().flat_map(|(channel, shares)| {
        let shares = shares.as_array().into_iter().flatten();
        shares.filter_map(move |it| Some((it["ts"].as_str()?, channel, it["thread_ts"].as_str())))
    });
    Ok(shares.min().map(|(ts, channel, thread)| {
        let address = Address { channel: channel.as_str().into(), ts: ts.into() };
        address.receipt(request.conversation, post, thread.filter(|root| *root != ts))
    }))
}
