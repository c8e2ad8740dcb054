//! The one WebSocket set-up that channels share. It never reconnects: that is the core's job.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, client_async_tls_with_config,
    connect_async_tls_with_config,
};
use url::Url;

use crate::data::{Failure, FailureKind};
use crate::http::Endpoint;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The largest message from a configured server, and from one that a stranger named.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_PUBLIC_MESSAGE_BYTES: usize = 2 << 20;

type Connection = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// An open socket. Dropping it, and every [`Sender`] made from it, drops the connection.
pub struct WebSocket {
    incoming: SplitStream<Connection>,
    sender: Sender,
}

/// The sending half. Clones share it, so an ack can be sent while the next frame is waited for.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<SplitSink<Connection, Message>>>);

/// What came from the server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frame {
    /// A message.
    Text(String),
    /// Any other sign of life. A ping has been answered already.
    Alive,
    /// The end, with the server's close code if it gave one.
    Closed(Option<u16>),
}

impl WebSocket {
    /// Connects to an address that the API at `given_by` handed out, if it
    /// [may lead there](Endpoint::may_lead_to). No failure repeats the URL, which may hold a ticket.
    pub async fn connect(url: &str, given_by: &Endpoint) -> Result<Self, Failure> {
        let refused = |detail: String| Failure::not_posted(FailureKind::Transient, detail);
        let parsed = Url::parse(url).ok().filter(|_| given_by.may_lead_to(url));
        let parsed = parsed
            .ok_or_else(|| refused(format!("{given_by} named a socket that it may not lead to")))?;
        Self::open(&parsed, None).await
    }

    /// Connects to a `wss` address that a stranger named, if it is [public](crate::public).
    pub async fn connect_public(url: &str) -> Result<Self, Failure> {
        let (url, addresses) = crate::public::locate(url, "wss").await?;
        Self::open(&url, Some(&addresses)).await
    }

    async fn open(url: &Url, pinned: Option<&[SocketAddr]>) -> Result<Self, Failure> {
        let host = url.host_str().unwrap_or_default();
        let failed = |cause: &dyn fmt::Display| {
            let detail = format!("cannot open a socket to {host}: {cause}");
            Failure::not_posted(FailureKind::Transient, detail)
        };
        let tls = Arc::new(crate::tls::web_client().map_err(|it| failed(&it))?);
        let (url, tls) = (url.as_str(), Some(Connector::Rustls(tls)));
        let limit = Some(pinned.map_or(MAX_MESSAGE_BYTES, |_| MAX_PUBLIC_MESSAGE_BYTES));
        let config = Some(WebSocketConfig::default().max_message_size(limit).max_frame_size(limit));
        let connect = async {
            let Some(addresses) = pinned else {
                return connect_async_tls_with_config(url, config, true, tls).await;
            };
            let stream = TcpStream::connect(addresses).await?;
            stream.set_nodelay(true)?;
            client_async_tls_with_config(url, stream, config, tls).await
        };
        let connected =
            tokio::time::timeout(CONNECT_TIMEOUT, connect).await.map_err(|error| failed(&error))?;
        let (outgoing, incoming) = connected.map_err(|error| failed(&error))?.0.split();
        Ok(Self { incoming, sender: Sender(Arc::new(Mutex::new(outgoing))) })
    }

    /// The next frame. Safe to cancel. A message of over 16 MiB breaks the socket, and so does one of
    /// over 2 MiB from a stranger's server.
    pub async fn next(&mut self) -> Result<Frame, Failure> {
        Ok(match self.incoming.next().await.transpose().map_err(broken)? {
            Some(Message::Text(text)) => Frame::Text(text.as_str().into()),
            Some(Message::Close(frame)) => Frame::Closed(frame.map(|frame| frame.code.into())),
            Some(_) => Frame::Alive,
            None => Frame::Closed(None),
        })
    }

    /// The sending half.
    pub fn sender(&self) -> &Sender {
        &self.sender
    }
}

impl Sender {
    /// Sends a message.
    pub async fn send(&self, text: impl Into<String>) -> Result<(), Failure> {
        self.put(Message::text(text.into())).await
    }

    /// Asks for a sign of life.
    pub async fn ping(&self) -> Result<(), Failure> {
        self.put(Message::Ping(Default::default())).await
    }

    /// Closes the connection with this code.
    pub async fn close(&self, code: u16) -> Result<(), Failure> {
        self.put(Message::Close(Some(CloseFrame { code: code.into(), reason: "".into() }))).await
    }

    async fn put(&self, message: Message) -> Result<(), Failure> {
        self.0.lock().await.send(message).await.map_err(broken)
    }
}

fn broken(error: tokio_tungstenite::tungstenite::Error) -> Failure {
    Failure::new(FailureKind::Transient, format!("the socket broke: {error}"))
}

impl fmt::Debug for WebSocket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSocket").finish_non_exhaustive()
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}
