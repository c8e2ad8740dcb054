//! The real binary, against fake platforms on loopback.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking too")]

mod agent;
mod batch;
mod config;
mod discord;
mod files;
mod googlechat;
mod imessage;
#[cfg(target_os = "linux")]
mod limits;
mod line;
mod manual;
mod matrix;
mod nostr;
mod operate;
mod processes;
mod run;
mod send;
mod slack;
mod stream;
mod tlon;
mod zalo;

use chatpost_telegram::fake::{FakeTelegram, TOKEN};
use chatpost_tests::Home;

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_chatpost-under-test"))
}

fn account(telegram: &FakeTelegram) -> String {
    let url = telegram.server.url();
    format!(
        "[accounts.tg]\nchannel = \"telegram\"\ntoken = \"{TOKEN}\"\napi_url = \"{url}\"\npacing = false\n"
    )
}

/// A home with one Telegram account, `tg`, which is not paced.
fn with_telegram() -> (Home, FakeTelegram) {
    let (home, telegram) = (home(), FakeTelegram::start());
    home.configure(account(&telegram));
    (home, telegram)
}
