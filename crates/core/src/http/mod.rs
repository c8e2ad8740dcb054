//! The one HTTP set-up that channels share.
//!
//! It never retries and never follows a redirect, because either would void the only proof that
//! HTTP offers: a request whose connection was never made cannot have posted anything.

mod endpoint;
mod registration;

use std::fmt;
use std::time::Duration;

pub use ::http::{HeaderMap, Method, StatusCode};
use bytes::Bytes;
pub use endpoint::Endpoint;
pub(crate) use endpoint::has_login;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
pub use registration::{Registration, WebhookSettings};
pub use reqwest::{RequestBuilder, multipart};
use url::Url;

use crate::Error;
use crate::adapter::ChannelState;
use crate::data::{Failure, FailureKind, Secret, StoredFile, mime_of};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Long, because a timeout turns a slow success into an unknown send.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Short, because a request on a connection that the server is closing is an unknown send too.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// The time-out to give a request that carries a file.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_mins(4);
const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// A client for one platform's API.
///
/// ```
/// use chatpost::http::{HttpClient, Method};
/// use chatpost::{Failure, FailureKind};
///
/// async fn post(http: &HttpClient, text: &str) -> Result<(), Failure> {
///     let response = http.execute(http.request(Method::POST, "/messages").json(text)).await?;
///     match response.status.as_u16() {
///         200 => Ok(()),
///         403 => Err(Failure::not_posted(FailureKind::Permission, "the bot may not post here")),
///         _ => Err(response.unreadable()),
///     }
/// }
/// ```
#[derive(Debug, Clone)]
pub struct HttpClient {
    client: reqwest::Client,
    endpoint: Endpoint,
    secrets: Vec<Secret>,
}

impl HttpClient {
    /// A client for `endpoint`, which keeps `secrets` out of the failures that it reports.
    pub fn new(endpoint: Endpoint, secrets: Vec<Secret>) -> Result<Self, Error> {
        Self::build(reqwest::Client::builder().timeout(REQUEST_TIMEOUT), endpoint, secrets)
    }

    /// A client that finds the host of `url` at `addresses`. A proxy would look it up again.
    pub(crate) fn pinned(url: &Url, addresses: &[std::net::SocketAddr]) -> Result<Self, Error> {
        let builder = reqwest::Client::builder().no_proxy();
        let builder = builder.resolve_to_addrs(url.host_str().unwrap_or_default(), addresses);
        Self::build(builder, Endpoint::parse("url", &url.origin().ascii_serialization())?, vec![])
    }

    fn build(
        builder: reqwest::ClientBuilder,
        endpoint: Endpoint,
        secrets: Vec<Secret>,
    ) -> Result<Self, Error> {
        let mut builder = builder
            .use_preconfigured_tls(crate::tls::web_client().map_err(Error::Config)?)
            .user_agent(concat!("chatpost/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        let client = builder
            .build()
            .map_err(|error| Error::Config(format!("cannot set up an HTTP client: {error}")))?;
        Ok(Self { client, endpoint, secrets })
    }

    /// Like [`new`](Self::new), for requests that stay open, such as an event stream. They have no
    /// overall time-out, so the caller needs a deadline of its own.
    pub fn for_streams(endpoint: Endpoint, secrets: Vec<Secret>) -> Result<Self, Error> {
        Self::build(reqwest::Client::builder(), endpoint, secrets)
    }

    /// Makes the request, once, and gives the response's status, and its body as that arrives.
    pub async fn stream(
        &self,
        request: RequestBuilder,
    ) -> Result<(StatusCode, BoxStream<'static, Result<Bytes, Failure>>), Failure> {
        let (response, client) = (self.open(request).await?, self.clone());
        Ok((
            response.status(),
            response.bytes_stream().map_err(move |it| client.failure(it)).boxed(),
        ))
    }

    async fn open(&self, request: RequestBuilder) -> Result<reqwest::Response, Failure> {
        request.send().await.map_err(|error| self.failure(error))
    }

    /// Where requests go.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Starts a request to `path`, which begins with a slash.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.endpoint))
    }

    /// Makes the request, once. Any status is a response; only the transport fails.
    pub async fn execute(&self, request: RequestBuilder) -> Result<Response, Failure> {
        self.read_within(self.open(request).await?, MAX_RESPONSE_BYTES).await
    }

    /// Fetches a file of at most `limit` bytes. A redirect is a failure like any other status.
    pub async fn download(&self, request: RequestBuilder, limit: usize) -> Result<Bytes, Failure> {
        let response = self.open(request.timeout(TRANSFER_TIMEOUT)).await?;
        let kind = match response.status().as_u16() {
            200 => return Ok(self.read_within(response, limit).await?.body.into()),
            404 | 410 => FailureKind::NotFound,
            300..500 if response.status() != StatusCode::TOO_MANY_REQUESTS => {
                FailureKind::Permission
            }
            _ => FailureKind::Transient,
        };
        Err(Failure::not_posted(
            kind,
            format!("the download was answered with {}", response.status()),
        ))
    }

    /// Like [`download`](Self::download), with no credential, from a URL that came with an event. It
    /// has to be the platform's [own](Endpoint::owns).
    pub async fn download_from(
        &self,
        url: &str,
        hosts: &[&str],
        limit: usize,
    ) -> Result<Bytes, Failure> {
        if !self.endpoint.owns(url, hosts) {
            let detail = "the attachment is not on one of the platform's hosts";
            return Err(Failure::not_posted(FailureKind::Permission, detail));
        }
        self.download(self.request_to(Method::GET, url)?, limit).await
    }

    /// Starts a request to an address that the platform handed out, if this client's endpoint
    /// [may lead there](Endpoint::may_lead_to). Check the host before adding a credential.
    pub fn request_to(&self, method: Method, url: &str) -> Result<RequestBuilder, Failure> {
        if !self.endpoint.may_lead_to(url) {
            let detail = format!("{} named an address that it may not lead to", self.endpoint);
            return Err(Failure::not_posted(FailureKind::Permission, detail));
        }
        Ok(self.client.request(method, url))
    }

    async fn read_within(
        &self,
        mut response: reqwest::Response,
        limit: usize,
    ) -> Result<Response, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failure(error))? {
            if body.len() + chunk.len() > limit {
                let detail = format!("the response is over {limit} bytes");
                return Err(Failure::new(FailureKind::InvalidPayload, detail));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Response { status: response.status(), headers, body })
    }

    /// Removes this client's secrets from a failure, whose detail may quote a response.
    pub fn scrub(&self, failure: Failure) -> Failure {
        failure.scrubbed(&self.secrets)
    }

    /// A transport error as a failure, with no URL and no secret in it.
    fn failure(&self, error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let endpoint = &self.endpoint;
        self.scrub(if error.is_connect() {
            let detail = format!("cannot connect to {endpoint}: {cause}");
            Failure::not_posted(FailureKind::Transient, detail)
        } else if error.is_builder() {
            Failure::not_posted(FailureKind::InvalidPayload, format!("bad request: {cause}"))
        } else {
            Failure::new(FailureKind::Transient, format!("no answer from {endpoint}: {cause}"))
        })
    }
}

/// A stored file as a request's body, which is read from the store as it is sent.
///
/// A file that is gone fails here, when that still proves that nothing was posted.
pub async fn file_body(state: &ChannelState, file: &StoredFile) -> Result<reqwest::Body, Failure> {
    let mut chunks = state.read(file);
    let first = chunks.next().await.transpose()?;
    Ok(reqwest::Body::wrap_stream(stream::iter(first.map(Ok)).chain(chunks)))
}

/// The same, as a part of a form.
pub async fn file_part(
    state: &ChannelState,
    file: &StoredFile,
    name: &str,
) -> Result<multipart::Part, Failure> {
    let part = multipart::Part::stream_with_length(file_body(state, file).await?, file.size);
    let part = part.file_name(name.to_owned()).mime_str(mime_of(name));
    part.map_err(|error| Failure::not_posted(FailureKind::InvalidPayload, error.to_string()))
}

/// A complete response.
#[non_exhaustive]
pub struct Response {
    /// The status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// A header's value as a number of seconds, such as `Retry-After`.
    pub fn seconds(&self, header: &str) -> Option<Duration> {
        let seconds = self.headers.get(header)?.to_str().ok()?.parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// The failure for a response that is not in the platform's format: it may come from a gateway
    /// that had already passed the request on.
    pub fn unreadable(&self) -> Failure {
        let kind = if self.status.is_server_error() {
            FailureKind::Transient
        } else {
            FailureKind::Unknown
        };
        Failure::new(kind, format!("an unreadable response with status {}", self.status))
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}
