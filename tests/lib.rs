//! Runs the real `chatpost` binary, in a folder of its own and with an empty environment.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use chatpost::adapter::WebhookRequest;
use chatpost_testkit::Webhooks;
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

const PATH: &str = "/usr/bin:/bin";
const PATIENCE: Duration = Duration::from_mins(2);

/// The manual's examples, compiled.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/sending.md")]
#[doc = include_str!("../docs/content.md")]
#[doc = include_str!("../docs/receiving.md")]
#[doc = include_str!("../docs/streaming.md")]
#[doc = include_str!("../docs/postgres.md")]
pub struct Manual;

/// A page's snippets in another language than Rust. One more than the caller expects fails it.
pub fn snippets<const N: usize>(page: &str, language: &str) -> [String; N] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(page);
    let (page, fence) = (std::fs::read_to_string(path).unwrap(), format!("{language}\n"));
    let blocks = page.split("```").filter_map(|block| block.strip_prefix(&fence));
    Vec::from_iter(blocks.map(String::from)).try_into().expect("each snippet has a test")
}

/// A folder to run `chatpost` in.
#[derive(Debug)]
pub struct Home {
    binary: &'static str,
    folder: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    /// Its exit status.
    pub code: i32,
    /// Its standard output.
    pub out: String,
    /// Its standard error.
    pub err: String,
}

impl Ran {
    /// Its standard output, as JSON lines.
    pub fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Home {
    /// An empty folder.
    pub fn new(binary: &'static str) -> Self {
        Self { binary, folder: TempDir::new().unwrap() }
    }

    /// A path inside the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes `chatpost.toml`.
    pub fn configure(&self, config: impl AsRef<[u8]>) {
        std::fs::write(self.path("chatpost.toml"), config).unwrap();
    }

    /// `chatpost` with these arguments, and all its streams piped.
    pub fn command(&self, args: &[&str]) -> Command {
        self.program(self.binary, args)
    }

    /// Likewise a shell script, which has `chatpost` on its `PATH` and stops at the first failure.
    pub fn shell(&self, script: &str) -> Command {
        // An earlier script may have made the link.
        std::os::unix::fs::symlink(self.binary, self.path("chatpost")).ok();
        let mut shell = self.program("/bin/sh", &["-ec", script]);
        shell.env("PATH", format!("{}:{PATH}", self.folder.path().display()));
        shell
    }

    fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.folder).env_clear().env("PATH", PATH);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    /// Starts `chatpost`, which is killed when the result is dropped.
    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    /// Runs `chatpost` to its end.
    pub async fn run(&self, args: &[&str]) -> Ran {
        self.pipe("", args).await
    }

    /// Runs `chatpost` to its end, on this input.
    pub async fn pipe(&self, input: impl Into<Vec<u8>>, args: &[&str]) -> Ran {
        finish(feed(self.spawn(args), input)).await
    }

    /// Every message in the store.
    pub async fn outbox(&self) -> Vec<Value> {
        self.run(&["outbox", "list", "--json"]).await.json()
    }
}

/// Gives a command all of its input, without waiting for it to read that.
pub fn feed(mut child: Child, input: impl Into<Vec<u8>>) -> Child {
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
    tokio::spawn(async move { stdin.write_all(&input).await });
    child
}

/// Waits for a line of standard error that starts this way, and then closes that stream.
pub async fn told(child: &mut Child, start: &str) -> String {
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    loop {
        let line = timeout(PATIENCE, lines.next_line()).await.expect("it says so in time");
        let line = line.unwrap().expect("it says so before it ends");
        if line.starts_with(start) {
            return line;
        }
    }
}

/// Waits for a condition that takes a request or a command to check.
pub async fn until(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(PATIENCE, wait).await.expect("the condition comes to hold");
}

/// Waits for a command to end.
pub async fn finish(child: Child) -> Ran {
    let output = timeout(PATIENCE, child.wait_with_output());
    let output = output.await.expect("the command ends").unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap_or(-1),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// Sends a signal to a command.
pub fn signal(child: &Child, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(child.id().unwrap().try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// A free port. While this is kept, only a process that asks for the port can have it.
pub fn reserve_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// An HTTP client that goes through no proxy.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Posts each webhook until it gets a 2xx, to each of the `workers` in turn.
pub async fn deliver(webhooks: Webhooks, workers: Vec<SocketAddr>, account: &'static str) {
    let (client, mut workers) = (client(), workers.into_iter().cycle());
    let post = move |request: WebhookRequest| {
        let post = client.post(format!("http://{}/webhook/{account}", workers.next().unwrap()));
        let answer = post.headers(request.headers).body(request.body);
        let answer = answer.timeout(Duration::from_secs(2)).send();
        async { answer.await.is_ok_and(|answer| answer.status().is_success()) }
    };
    webhooks.deliver_by(post, Duration::from_millis(20)).await
}

/// A port that was free just now, for a server that cannot pick one itself.
pub fn free_address() -> SocketAddr {
    reserve_port().1
}
