//! Slack's settings.

use anyhow::Result;
use chatpost_slack::{Config, Slack};

use super::{Adapter, Channel, Site};
use crate::table::Table;

pub(super) const CHANNEL: Channel = Channel { name: "slack", from_env, from_table, sample };

fn from_env() -> Result<Option<Adapter>> {
    super::from_env("SLACK", Config::is_in_env().then(Slack::from_env))
}

fn from_table(table: &mut Table<'_>, site: &Site) -> Result<Adapter> {
    let mut config = Config::new(table.secret("token")?)
        .native_streaming(table.optional("native_streaming")?.unwrap_or(false));
    config = table.optional::<String>("api_url")?.into_iter().fold(config, Config::api_url);
    config = match (table.optional_secret("app_token")?, table.optional_secret("signing_secret")?) {
        // The account would not hold the unused one, so `run` would not keep it from a command.
        (Some(_), Some(_)) => {
            return Err(table.fault("signing_secret", "give this or `app_token`, not both"));
        }
        (Some(token), None) => config.app_token(token),
        (None, Some(secret)) if site.listens => config.signing_secret(secret),
        (None, Some(_)) => {
            let fault = "the Events API needs `listen` at the top of the file";
            return Err(table.fault("signing_secret", fault));
        }
        (None, None) => config,
    };
    Ok(Box::new(config.build().map_err(|error| table.blame(&error))?))
}

fn sample() -> Result<(Adapter, &'static str)> {
    Ok((Box::new(Config::new("xoxb-none").api_url("http://127.0.0.1").build()?), "C1"))
}
