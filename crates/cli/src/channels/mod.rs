//! The channels that this build has, and how each is set up.

pub(crate) mod console;
#[cfg(feature = "discord")]
mod discord;
#[cfg(feature = "googlechat")]
mod googlechat;
#[cfg(feature = "imessage")]
mod imessage;
#[cfg(feature = "line")]
mod line;
#[cfg(feature = "matrix")]
mod matrix;
#[cfg(feature = "nostr")]
mod nostr;
#[cfg(feature = "slack")]
mod slack;
#[cfg(feature = "telegram")]
mod telegram;
#[cfg(feature = "tlon")]
mod tlon;
#[cfg(feature = "zalo")]
mod zalo;

use anyhow::{Context, Result};
use chatpost::MessageAdapter;

use crate::table::Table;

pub(crate) const CHANNELS: &[Channel] = &[
    console::CHANNEL,
    #[cfg(feature = "discord")]
    discord::CHANNEL,
    #[cfg(feature = "slack")]
    slack::CHANNEL,
    #[cfg(feature = "imessage")]
    imessage::CHANNEL,
    #[cfg(feature = "tlon")]
    tlon::CHANNEL,
    #[cfg(feature = "line")]
    line::CHANNEL,
    #[cfg(feature = "telegram")]
    telegram::CHANNEL,
    #[cfg(feature = "zalo")]
    zalo::CHANNEL,
    #[cfg(feature = "nostr")]
    nostr::CHANNEL,
    #[cfg(feature = "matrix")]
    matrix::CHANNEL,
    #[cfg(feature = "googlechat")]
    googlechat::CHANNEL,
];

type Adapter = Box<dyn MessageAdapter>;

pub(crate) struct Channel {
    pub(crate) name: &'static str,
    /// For when there is no config file. `None` if the channel's usual variable is not set.
    pub(crate) from_env: fn() -> Result<Option<Adapter>>,
    pub(crate) from_table: fn(&mut Table<'_>, &Site) -> Result<Adapter>,
    /// An adapter that is only asked to plan, and a chat to plan for.
    pub(crate) sample: fn() -> Result<(Adapter, &'static str)>,
}

/// What the rest of the config says about an account's webhook.
pub(crate) struct Site {
    pub(crate) listens: bool,
    pub(crate) webhook_url: Option<String>,
}

impl Site {
    /// The `webhook_secret` of a channel that otherwise polls.
    fn webhook_secret(&self, table: &mut Table<'_>) -> Result<Option<chatpost::Secret>> {
        let secret = table.optional_secret("webhook_secret")?;
        if secret.is_some() && !self.listens {
            let fault = "a webhook needs `listen` at the top of the file";
            return Err(table.fault("webhook_secret", fault));
        }
        Ok(secret)
    }
}

/// What a channel made of the variables that start with `prefix`, if they are set.
fn from_env(
    prefix: &str,
    made: Option<Result<impl MessageAdapter, chatpost::Error>>,
) -> Result<Option<Adapter>> {
    Ok(made.transpose().with_context(|| format!("the {prefix}_* variables"))?.map(Into::into))
}

pub(crate) fn named(name: &str) -> Result<&'static Channel, String> {
    CHANNELS.iter().find(|channel| channel.name == name).ok_or_else(|| {
        let names: Vec<_> = CHANNELS.iter().map(|channel| channel.name).collect();
        format!("there is no channel {name:?}; this build has {}", names.join(", "))
    })
}
