//! The server under a fake HTTP platform. The platform supplies its API; this supplies the socket
//! and the faults.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use chatpost::FailureKind;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::{Faults, Mishap, Op};

/// A request, with its whole body.
pub type Request = http::Request<Bytes>;
/// A response.
pub type Response = http::Response<String>;

/// A platform's API, written from its documentation.
#[async_trait]
pub trait FakeApi: Send + Sync + 'static {
    /// What kind of call this is, and the chat that it names, if any.
    fn classify(&self, request: &Request) -> (Op, String);

    /// Does what the platform would.
    async fn handle(&self, request: Request) -> Response;

    /// The platform's answer to too many calls. By default, a bare 429 with `Retry-After`.
    fn rate_limited(&self, wait: Duration) -> Response {
        let mut response = json(429, &serde_json::Value::Null);
        response.headers_mut().insert("retry-after", wait.as_secs().into());
        response
    }

    /// One of the platform's refusals of this kind. By default, the usual bare status.
    fn refusal(&self, kind: FailureKind) -> Response {
        let status = match kind {
            FailureKind::Auth => 401,
            FailureKind::Permission => 403,
            FailureKind::NotFound => 404,
            FailureKind::Conflict => 409,
            _ => 400,
        };
        json(status, &serde_json::Value::Null)
    }

    /// The platform's answer when it is itself at fault. It should quote the request's path, to
    /// show whether a token in it would leak.
    fn server_error(&self, path: &str) -> Response {
        json(502, &path.into())
    }
}

/// One field of a [`form`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// The name of the file that it holds, if it holds one.
    pub file_name: Option<String>,
    /// Its content.
    pub bytes: Bytes,
}

/// The fields of a request, if it is well-formed `multipart/form-data`.
pub fn form(request: &Request) -> Option<Vec<Field>> {
    let boundary = multer::parse_boundary(request.headers().get("content-type")?.to_str().ok()?);
    let body = futures_util::stream::iter([Ok::<_, Infallible>(request.body().clone())]);
    let (mut form, mut fields) = (multer::Multipart::new(body, boundary.ok()?), Vec::new());
    futures_executor::block_on(async {
        while let Some(field) = form.next_field().await.ok()? {
            let (name, file_name) = (field.name()?.into(), field.file_name().map(Into::into));
            fields.push(Field { name, file_name, bytes: field.bytes().await.ok()? });
        }
        Some(fields)
    })
}

/// A JSON response.
pub fn json(status: u16, body: &serde_json::Value) -> Response {
    let response = http::Response::builder().status(status);
    let response = response.header("content-type", "application/json").body(body.to_string());
    response.expect("the status is a valid one")
}

/// A 302 that leads to `url`.
pub fn redirect(url: &str) -> Response {
    let response = http::Response::builder().status(302).header("location", url);
    response.body(String::new()).expect("the address is fit for a header")
}

/// A 200 whose body is these bytes, which need not be text.
pub fn binary(bytes: impl Into<Bytes>) -> Response {
    let mut response = Response::default();
    response.extensions_mut().insert(bytes.into());
    response
}

/// A 200 whose body is sent piece by piece, and that stays open until `pieces` ends.
pub fn streamed(
    content_type: &str,
    pieces: impl Stream<Item = String> + Send + 'static,
) -> Response {
    let pieces = Pieces(Arc::new(Mutex::new(Some(pieces.boxed()))));
    let response = http::Response::builder().header("content-type", content_type);
    response.extension(pieces).body(String::new()).expect("the content type is a valid one")
}

/// The body of a [`streamed`] response. An extension has to be `Clone` and `Sync`.
#[derive(Clone)]
struct Pieces(Arc<Mutex<Option<BoxStream<'static, String>>>>);

/// A [`FakeApi`] on a loopback port, until it is dropped.
pub struct FakeServer {
    address: SocketAddr,
    api: Arc<dyn FakeApi>,
    faults: Faults,
    accepting: Mutex<Option<AbortOnDropHandle<()>>>,
    /// Keeps the port ours while nothing listens on it.
    _port: TcpSocket,
    _ticker: AbortOnDropHandle<()>,
}

impl FakeServer {
    /// Starts serving on a free port.
    pub fn start(api: Arc<dyn FakeApi>, faults: Faults) -> Self {
        let port = bind((Ipv4Addr::LOCALHOST, 0).into()).expect("loopback has a free port");
        let address = port.local_addr().expect("a bound socket has an address");
        let (accepting, _ticker) = (Mutex::default(), keep_time_in_step());
        let server = Self { address, api, faults, accepting, _port: port, _ticker };
        server.set_reachable(true);
        server
    }

    /// Starts a server that gives every request the same answer. Each is an [`Op::Other`].
    pub fn answering(response: Response, faults: Faults) -> Self {
        Self::start(Arc::new(Canned(response)), faults)
    }

    /// Its base URL, with no trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// With `false`, closes every connection and refuses new ones.
    pub fn set_reachable(&self, reachable: bool) {
        *self.accepting.lock() = reachable.then(|| {
            let listener = bind(self.address).and_then(|socket| socket.listen(1024));
            let listener = listener.expect("the port is still ours");
            AbortOnDropHandle::new(tokio::spawn(accept(
                listener,
                self.api.clone(),
                self.faults.clone(),
            )))
        });
    }
}

impl std::fmt::Debug for FakeServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FakeServer").field("address", &self.address).finish_non_exhaustive()
    }
}

struct Canned(Response);

#[async_trait]
impl FakeApi for Canned {
    fn classify(&self, _: &Request) -> (Op, String) {
        (Op::Other, String::new())
    }

    async fn handle(&self, _: Request) -> Response {
        self.0.clone()
    }
}

/// A paused clock leaps to the next timer whenever no task is ready, even with bytes on their way
/// through a socket. With a timer always near, it moves in small steps and the bytes arrive first.
/// Each [`FakeServer`] has one of these.
#[must_use = "it works only until it is dropped"]
pub fn keep_time_in_step() -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async {
        loop {
            tokio::time::sleep(Duration::from_millis(4)).await;
        }
    }))
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).map(|()| socket)
}

async fn accept(listener: TcpListener, api: Arc<dyn FakeApi>, faults: Faults) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        stream.set_nodelay(true).ok();
        let (api, faults) = (api.clone(), faults.clone());
        let service = hyper::service::service_fn(move |request| {
            respond(api.clone(), faults.clone(), request)
        });
        connections.spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

/// An error makes hyper close the connection without a response.
async fn respond(
    api: Arc<dyn FakeApi>,
    faults: Faults,
    request: http::Request<Incoming>,
) -> io::Result<http::Response<UnsyncBoxBody<Bytes, Infallible>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let (path, request) = (head.uri.path().to_owned(), Request::from_parts(head, body));
    let ((op, chat), platform) = (api.classify(&request), api.clone());
    let response = match faults.play(op, &chat, async move { platform.handle(request).await }).await
    {
        Ok(response) => response,
        Err(Mishap::Reset | Mishap::Hang) => return Err(io::ErrorKind::ConnectionReset.into()),
        Err(Mishap::Garbage) => Response::new(format!("<html>\u{1b}[2J{path}</html>")),
        Err(Mishap::ServerError) => api.server_error(&path),
        Err(Mishap::RateLimit(wait)) => api.rate_limited(wait),
        Err(Mishap::Refused(kind)) => api.refusal(kind),
    };
    let pieces = response.extensions().get().and_then(|Pieces(pieces)| pieces.lock().take());
    let bytes = response.extensions().get::<Bytes>().cloned();
    Ok(response.map(|whole| match pieces {
        Some(pieces) => StreamBody::new(pieces.map(|it| Ok(Frame::data(it.into())))).boxed_unsync(),
        None => Full::new(bytes.unwrap_or(whole.into())).boxed_unsync(),
    }))
}
