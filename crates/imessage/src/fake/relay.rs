//! The fake's child processes, and the hold that they have on a paused clock.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chatpost_testkit::Faults;
use futures_util::future::join;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::methods::Child;
use super::output::Output;
use super::world::World;
use crate::rpc::{Probe, Traffic};

/// Introduces itself by its process id and its arguments, and then copies bytes both ways.
const SCRIPT: &str = r#"exec 3<>"/dev/tcp/127.0.0.1/$0" || exit; IFS=$'\t'; set -- $$ "$@"; printf '%s\n' "$*" >&3; cat <&0 >&3 2>&3 & exec cat <&3"#;

#[derive(Debug)]
pub(super) struct Relay {
    pub(super) probe: Probe,
    port: u16,
    children: Arc<Mutex<Children>>,
    _tasks: JoinSet<()>,
}

#[derive(Debug, Default)]
struct Children {
    /// By process id.
    running: HashMap<u32, Output>,
    launches: Vec<Vec<String>>,
    /// Once cancelled, it ends every child.
    unreachable: CancellationToken,
}

impl Relay {
    pub(super) fn start(world: Arc<Mutex<World>>, faults: Faults) -> Self {
        let listen = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            std::io::Result::Ok((listener.local_addr()?.port(), TcpListener::from_std(listener)?))
        };
        let (port, listener) = listen().expect("loopback has a free port");
        let (children, (probe, waits)) = (Arc::<Mutex<Children>>::default(), unbounded_channel());
        let mut tasks = JoinSet::new();
        tasks.spawn(keep_time_in_step(waits, children.clone()));
        let known = children.clone();
        tasks.spawn(async move {
            let mut serving = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                while serving.try_join_next().is_some() {}
                serving.spawn(serve(socket, known.clone(), world.clone(), faults.clone()));
            }
        });
        Self { probe, port, children, _tasks: tasks }
    }

    pub(super) fn command(&self) -> Vec<String> {
        ["bash", "--norc", "-c", SCRIPT, &self.port.to_string()].map(String::from).into()
    }

    pub(super) fn set_reachable(&self, reachable: bool) {
        let unreachable = &mut self.children.lock().unreachable;
        if !reachable {
            unreachable.cancel();
        } else if unreachable.is_cancelled() {
            *unreachable = CancellationToken::new();
        }
    }

    pub(super) fn launches(&self) -> Vec<Vec<String>> {
        self.children.lock().launches.clone()
    }

    pub(super) fn write_line(&self, line: &str) {
        self.children.lock().running.values().for_each(|output| output.write(line.into()));
    }
}

/// A paused clock leaps whenever no task is ready, and a child runs in real time. So the clock
/// moves in small steps, and not at all while the adapter waits for a child that is starting, is
/// ending or has a line on its way: that is, until both ends have counted the same lines.
async fn keep_time_in_step(
    mut told: UnboundedReceiver<Weak<Traffic>>,
    children: Arc<Mutex<Children>>,
) {
    let mut waits = Vec::new();
    let is_settled = |wait: Arc<Traffic>| {
        let output = wait.process.and_then(|id| children.lock().running.get(&id).cloned());
        output.is_some_and(|output| *output.traffic.lock() == *wait)
    };
    loop {
        waits.extend(std::iter::from_fn(|| told.try_recv().ok()));
        waits.retain(|wait| wait.strong_count() > 0);
        if waits.iter().filter_map(Weak::upgrade).all(is_settled) {
            tokio::time::sleep(Duration::from_millis(4)).await;
        } else {
            // tokio does not move a paused clock while a blocking task runs.
            let hold = || std::thread::sleep(Duration::from_micros(200));
            tokio::task::spawn_blocking(hold).await.ok();
        }
    }
}

async fn serve(
    socket: TcpStream,
    children: Arc<Mutex<Children>>,
    world: Arc<Mutex<World>>,
    faults: Faults,
) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let (stdin, mut stdout) = socket.into_split();
    let mut stdin = BufReader::new(stdin).lines();
    let greeting = stdin.next_line().await.ok()??;
    let mut words = greeting.split('\t').map(String::from);
    let (process, arguments) = (words.next()?.parse().ok()?, Vec::from_iter(words));
    children.lock().launches.push(arguments.clone());
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["rpc"] | ["rpc", "--db", _] => {}
        _ => return None,
    }

    let (lines, mut unwritten) = unbounded_channel();
    let traffic = Arc::new(Mutex::new(Traffic { process: Some(process), ..Traffic::default() }));
    let output = Output { lines, traffic };
    children.lock().running.insert(process, output.clone());
    let (child, end) =
        (Child::new(world, output.clone()), children.lock().unreachable.child_token());
    let (requests, mut unserved) = unbounded_channel();
    let read = async {
        while let Ok(Some(request)) = stdin.next_line().await {
            output.traffic.lock().requests += 1;
            requests.send(request).ok();
        }
        drop(requests);
    };
    // As imsg does, it finishes the requests that it has, even once its input has ended.
    let answer = async {
        while let Some(request) = unserved.recv().await {
            let Some(line) = child.respond(&request, &faults).await else { break };
            output.write(line);
        }
        end.cancel();
    };
    let write = async {
        while let Some(line) = unwritten.recv().await {
            stdout.write_all(line.as_bytes()).await.ok();
        }
    };
    end.run_until_cancelled(join(join(read, answer), write)).await;
    children.lock().running.remove(&process);
    Some(())
}
