//! The real binary, against servers that others wrote. `cargo xtask interop` installs them and
//! runs this. A missing one fails the test.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod backup;
mod crabline;
mod discord;
mod disk;
mod matrix;
mod nostr;
mod postgres;
mod proxy;
mod questions;
mod slack;
#[cfg(target_os = "linux")]
mod syncs;
mod telegram;
mod tls;
mod zalo;

use std::net::{SocketAddr, TcpStream};

use chatpost_testkit::eventually;
use chatpost_tests::{Home, client, free_address, until};
use tokio::process::Command;

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_chatpost-under-test"))
}

/// Runs one of the installed npm packages' programs on the installed Node.
fn node(program: &str) -> Command {
    let mut command = isolated(installed("INTEROP_NODE"));
    command.arg(format!("{}/.bin/{program}", installed("INTEROP_MODULES")));
    command
}

/// Runs a script that imports those packages.
fn node_script(script: &str) -> Command {
    let mut command = isolated(installed("INTEROP_NODE"));
    command
        .args(["--input-type=module", "--eval", script])
        .current_dir(installed("INTEROP_MODULES"));
    command
}

/// Runs `python`, or one of the installed Python packages' programs.
fn python(program: &str) -> Command {
    isolated(format!("{}/bin/{program}", installed("INTEROP_VENV")))
}

async fn listening(address: SocketAddr) {
    eventually(|| TcpStream::connect(address).is_ok()).await;
}

fn installed(variable: &str) -> String {
    std::env::var(variable).expect("run this through `cargo xtask interop`")
}

fn isolated(program: String) -> Command {
    let mut command = Command::new(program);
    command.env_clear().kill_on_drop(true);
    command
}
