//! `run`: the long-lived process.

mod admin;
mod attachments;
mod child;
mod listener;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use chatpost::{Allow, Chatpost, Delivers, Error, ReceiveHealth};
use tokio::net::TcpListener;

use self::admin::Admin;
use self::child::Program;
use self::listener::{listen, serve};
use crate::args::Run;
use crate::channels::console;
use crate::config::Setup;
use crate::exit::{Exit, usage};
use crate::signals::shut_down_on_signal;
use crate::terminal::tell;

/// Each is a process.
const CONCURRENT_TURNS: usize = 64;

pub(crate) async fn run(setup: Setup, args: Run) -> Result<Exit> {
    let program = Program::new(args.command, &setup.secrets())?;
    let allow = allow_list(&setup, args.allow);
    let shares_listener = setup.admin_listen == setup.listen;
    let listener = bind(setup.listen)?;
    let admin_listener = bind(setup.admin_listen.filter(|_| !shares_listener))?;
    let admin = setup.admin_listen.map(|_| Admin::install()).transpose()?;
    if setup.accounts.is_empty() {
        return Err(usage("the config has no [accounts.NAME] table"));
    }
    let post =
        setup.builder(Delivers::Everything).concurrent_turns(CONCURRENT_TURNS).start().await?;
    let signalled = shut_down_on_signal(&post)?;
    let admin = admin.map(|admin| admin.router(&post)).unwrap_or_default();
    let mut public = post.webhook_router();
    match admin_listener {
        Some(listener) => drop(tokio::spawn(serve(listener, admin))),
        None => public = public.merge(admin),
    }
    if let Some(listener) = listener {
        tokio::spawn(serve(listener, public));
    }
    tokio::spawn(post.share_health());
    let names: Vec<_> = post.health().iter().map(|it| it.account.to_string()).collect();
    let doing = if program.is_some() {
        "Answering on"
    } else {
        "Not receiving, as no command was given. Delivering for"
    };
    tell(&format!("{doing}: {}. Ctrl-C stops.", names.join(", ")));

    let result = match program {
        Some(program) => answer(&post, allow, Arc::new(program)).await,
        None => Ok(Afterwards::KeepDelivering),
    };
    if let Ok(Afterwards::KeepDelivering) = result {
        signalled.cancelled().await;
    }
    post.shutdown().await;
    result.map(|_| Exit::Success)
}

fn bind(address: Option<SocketAddr>) -> Result<Option<TcpListener>> {
    let Some(address) = address else { return Ok(None) };
    listen(address).map(Some).with_context(|| format!("cannot listen on {address}"))
}

enum Afterwards {
    KeepDelivering,
    Exit,
}

async fn answer(post: &Chatpost, allow: Allow, program: Arc<Program>) -> Result<Afterwards> {
    let served = match post.health().iter().all(|it| matches!(it.receiving, ReceiveHealth::Off(_)))
    {
        true => Ok(()),
        false => post.serve(allow, async move |turn| program.answer(&turn).await).await,
    };
    // Receiving is over. An account that could still send is a reason to stay.
    let mut senders = 0;
    for account in post.health() {
        if let ReceiveHealth::Off(reason) = account.receiving {
            tell(&format!("{} is not receiving: {reason}", account.account));
            senders += 1;
        }
    }
    match served {
        Ok(()) | Err(Error::Unauthorized { .. }) if senders > 0 => Ok(Afterwards::KeepDelivering),
        Ok(()) => match post.drain().await {
            Ok(()) | Err(Error::Stopped) => Ok(Afterwards::Exit),
            Err(error) => Err(error.into()),
        },
        // Some account can receive, so what is refused is the allow-list.
        Err(Error::Config(fault)) => Err(usage(format!("{fault}, as in `--allow ACCOUNT:ID`"))),
        Err(error) => Err(error.into()),
    }
}

fn allow_list(setup: &Setup, given: Vec<String>) -> Allow {
    let named = |id: &String| {
        let (account, id) = id.split_once(':')?;
        setup
            .accounts
            .iter()
            .any(|it| it.name == account)
            .then(|| (account.to_owned(), id.to_owned()))
    };
    let mut allow = Allow::senders(given.iter().filter(|id| named(id).is_none()).cloned());
    for (account, id) in given.iter().filter_map(named) {
        allow = allow.on(account, [id]);
    }
    for account in &setup.accounts {
        // Whoever has the terminal could run the command themselves.
        let terminal = (account.adapter.profile().channel == console::NAME).then(|| "*".to_owned());
        allow = allow.on(account.name.as_str(), account.allow.iter().cloned().chain(terminal));
    }
    allow
}
