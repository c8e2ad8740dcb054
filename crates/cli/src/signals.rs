//! Clean shutdown on SIGINT, SIGTERM and SIGHUP.

use std::time::Duration;

use chatpost::Chatpost;
use tokio_util::sync::CancellationToken;

/// Shuts `post` down at the first signal, and aborts it at the second. The token tells of the first.
pub(crate) fn shut_down_on_signal(post: &Chatpost) -> std::io::Result<CancellationToken> {
    shut_down_after_signal(post, Duration::ZERO)
}

/// The same, for a command that has something to tidy up first.
pub(crate) fn shut_down_after_signal(
    post: &Chatpost,
    delay: Duration,
) -> std::io::Result<CancellationToken> {
    let (mut signals, signalled) = (Signals::listen()?, CancellationToken::new());
    let (post, token) = (post.clone(), signalled.clone());
    tokio::spawn(async move {
        signals.next().await;
        token.cancel();
        tokio::select! {
            () = async { tokio::time::sleep(delay).await; post.shutdown().await } => {}
            () = signals.next() => post.abort().await,
        }
    });
    Ok(signalled)
}

#[cfg(unix)]
struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: hangup_would_kill().then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    async fn next(&mut self) {
        // A closing terminal can hang up twice, which is no wish to abort.
        let mut hangup = self.hangup.take();
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    }
}

/// Listening for SIGHUP would undo `nohup`, so it is left alone unless Linux says that it is not
/// ignored. Any other way to ask needs `unsafe`.
#[cfg(unix)]
fn hangup_would_kill() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // SIGHUP is the lowest bit of the mask.
    ignored.is_some_and(|mask| u128::from_str_radix(mask.trim(), 16).is_ok_and(|it| it & 1 == 0))
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
