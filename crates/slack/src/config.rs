//! Setting a bot up.

use std::sync::Arc;

use chatpost::adapter::settings;
use chatpost::http::Endpoint;
use chatpost::{Error, Secret};

use crate::Slack;
use crate::api::Api;
use crate::receive::Inbound;

const PUBLIC_API: &str = "https://slack.com";
const TOKEN_VARIABLE: &str = "SLACK_BOT_TOKEN";

/// A bot's settings.
///
/// ```
/// use chatpost_slack::Config;
///
/// let slack = Config::new("xoxb-secret").app_token("xapp-secret").build()?;
/// # Ok::<(), chatpost::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Config {
    token: Secret,
    app_token: Option<Secret>,
    signing_secret: Option<Secret>,
    api_url: Option<String>,
    native_streaming: bool,
}

impl Slack {
    /// The bot of [`Config::from_env`].
    pub fn from_env() -> Result<Self, Error> {
        Config::from_env()?.build()
    }
}

impl Config {
    /// A bot that only sends, with its bot token (`xoxb-…`).
    pub fn new(token: impl Into<Secret>) -> Self {
        let (app_token, signing_secret, api_url, native_streaming) = Default::default();
        Self { token: token.into(), app_token, signing_secret, api_url, native_streaming }
    }

    /// Reads `SLACK_BOT_TOKEN` and, if they are set, `SLACK_APP_TOKEN` and `SLACK_API_URL`.
    pub fn from_env() -> Result<Self, Error> {
        let token = settings::required(TOKEN_VARIABLE, "the app's bot token")?;
        let app_token = settings::optional("SLACK_APP_TOKEN").map(Secret::from);
        Ok(Self { app_token, api_url: settings::server("SLACK_API_URL"), ..Self::new(token) })
    }

    /// Whether the environment sets an account up, by having `SLACK_BOT_TOKEN`.
    pub fn is_in_env() -> bool {
        settings::optional(TOKEN_VARIABLE).is_some()
    }

    /// Receives by Socket Mode, with an app-level token (`xapp-…`).
    pub fn app_token(self, token: impl Into<Secret>) -> Self {
        Self { app_token: Some(token.into()), ..self }
    }

    /// Receives by the Events API, unless there is an [`app_token`](Self::app_token). Only requests
    /// that are signed with `secret` are taken.
    pub fn signing_secret(self, secret: impl Into<Secret>) -> Self {
        Self { signing_secret: Some(secret.into()), ..self }
    }

    /// Uses another server than `https://slack.com`: its scheme, host and port.
    pub fn api_url(self, url: impl Into<String>) -> Self {
        Self { api_url: Some(url.into()), ..self }
    }

    /// Shows streams in threads with Slack's own streaming, and not as a message that is edited.
    pub fn native_streaming(self, native_streaming: bool) -> Self {
        Self { native_streaming, ..self }
    }

    /// Checks the settings. It makes no call.
    pub fn build(self) -> Result<Slack, Error> {
        let token = settings::credential("token", &self.token)?;
        if token.expose().starts_with("xapp-") {
            return Err(Error::setting("token", "this is an app-level token: it is `app_token`"));
        }
        let inbound = match (&self.app_token, &self.signing_secret) {
            (Some(token), _) => Some(Inbound::Socket(settings::credential("app_token", token)?)),
            (None, Some(secret)) => {
                Some(Inbound::Events(settings::credential("signing_secret", secret)?))
            }
            (None, None) => None,
        };
        let other = inbound.clone().map(|(Inbound::Socket(it) | Inbound::Events(it))| it);
        let endpoint = Endpoint::parse("api_url", self.api_url.as_deref().unwrap_or(PUBLIC_API))?;
        Ok(Slack {
            api: Arc::new(Api::new(endpoint, token, other)?),
            inbound,
            native_streaming: self.native_streaming,
            streams: Arc::default(),
            scans: Arc::default(),
        })
    }
}
