//! The `chatpost` command: a thin shell over the library. Results go to standard output, and logs
//! to standard error.
#![cfg_attr(not(feature = "default"), allow(dead_code, reason = "only some channels use it"))]

mod args;
mod channels;
mod commands;
mod config;
mod exit;
mod input;
mod signals;
mod table;
mod terminal;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Args, Command};
use self::config::Setup;
use self::exit::Exit;

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    let args = Args::parse();
    let level = [tracing::Level::WARN, tracing::Level::INFO, tracing::Level::DEBUG];
    let level = level[usize::from(args.verbose).min(2)];
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        // It would report a closed standard error there, and panic.
        .log_internal_errors(false)
        .with_target(false)
        .with_max_level(level)
        .init();

    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(dispatch(args));
        // A read of standard input cannot be cancelled, and must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| Exit::report(&error)).into()
}

async fn dispatch(args: Args) -> anyhow::Result<Exit> {
    let setup = || Setup::load(args.config.as_deref());
    match args.command {
        Command::Run(run) => commands::run::run(setup()?.with_all_accounts()?, run).await,
        Command::Send(send) if send.batch => {
            commands::batch::run(setup()?.with_all_accounts()?, send).await
        }
        Command::Send(send) => commands::send::run(setup()?, send).await,
        Command::Outbox(command) => commands::outbox::run(setup()?, command).await,
        Command::Inbox(command) => commands::inbox::run(setup()?, command).await,
        Command::Status(format) => commands::status::run(setup()?, format.json).await,
        Command::Doctor(format) => commands::doctor::run(setup(), format.json).await,
        Command::Completions { shell } => {
            // Through a buffer, because the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "chatpost", &mut script);
            Ok(std::io::stdout().write_all(&script).map(|()| Exit::Success)?)
        }
        Command::Resume { account } => commands::outbox::resume(setup()?, &account).await,
        Command::Render(render) => commands::render::run(render).await,
    }
}
