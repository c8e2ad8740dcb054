//! The HTTP server of `run`. Anyone can connect to it, so a connection gets only so much.
//!
//! `axum::serve` takes any number of connections, and waits for their headers for ever.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::Instant;

/// Also for a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 32 << 10;
const MAX_CONNECTIONS: usize = 1024;

/// As `TcpListener::bind`, whose short queue a burst fills. A caller then has to wait a second.
pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

/// When there are too many connections, the one that has gone longest without a request is closed.
/// Making the newcomer wait would let stalled connections shut the platform out.
pub(super) async fn serve(mut listener: TcpListener, router: Router) {
    let (most, mut open) = (most_connections(), Vec::new());
    loop {
        // This one outlasts errors.
        let (socket, _) = Listener::accept(&mut listener).await;
        if open.len() >= most {
            make_room(&mut open, most).await;
        }
        open.push(Connection::serve(socket, router.clone()));
    }
}

async fn make_room(open: &mut Vec<Connection>, most: usize) {
    open.retain(|connection| !connection.task.is_finished());
    if open.len() >= most
        && let Some(stalest) = (0..open.len()).min_by_key(|&it| *open[it].last_request.lock())
    {
        let task = open.swap_remove(stalest).task;
        task.abort();
        task.await.ok();
    }
}

/// The store, the platforms and the turns' commands need file handles too.
fn most_connections() -> usize {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return (files / 4).min(MAX_CONNECTIONS as u64) as usize;
    }
    MAX_CONNECTIONS
}

struct Connection {
    task: JoinHandle<hyper::Result<()>>,
    last_request: Arc<Mutex<Instant>>,
}

impl Connection {
    fn serve(socket: TcpStream, router: Router) -> Self {
        let last_request = Arc::new(Mutex::new(Instant::now()));
        let (stamp, router) = (last_request.clone(), TowerToHyperService::new(router));
        let service = service_fn(move |request| {
            *stamp.lock() = Instant::now();
            router.call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(socket), service);
        Self { task: tokio::spawn(connection), last_request }
    }
}
