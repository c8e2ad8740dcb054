//! Setting an account up.

use chatpost::adapter::{Receiving, settings};
use chatpost::{Error, Secret};

use crate::api::{Api, PUBLIC_API};
use crate::{Line, content, download};

const TOKEN_VARIABLE: &str = "LINE_CHANNEL_ACCESS_TOKEN";

/// An account's settings.
///
/// ```
/// use chatpost_line::Config;
///
/// let line = Config::new("access-token").secret("channel-secret").push_only(true).build()?;
/// # Ok::<(), chatpost::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Config {
    token: Secret,
    secret: Option<Secret>,
    api_url: Option<String>,
    push_only: bool,
    preview_image: Option<String>,
    why_no_webhook: Option<String>,
}

impl Line {
    /// The account of [`Config::from_env`].
    pub fn from_env() -> Result<Self, Error> {
        Config::from_env()?.build()
    }
}

impl Config {
    /// An account that only sends, with this channel access token.
    pub fn new(token: impl Into<Secret>) -> Self {
        Self {
            token: token.into(),
            secret: None,
            api_url: None,
            push_only: false,
            preview_image: None,
            why_no_webhook: None,
        }
    }

    /// Reads `LINE_CHANNEL_ACCESS_TOKEN` and, if they are set, `LINE_CHANNEL_SECRET` and
    /// `LINE_API_URL`.
    pub fn from_env() -> Result<Self, Error> {
        let token = settings::required(TOKEN_VARIABLE, "a channel access token")?;
        let secret = settings::optional("LINE_CHANNEL_SECRET").map(Secret::from);
        Ok(Self { secret, api_url: settings::server("LINE_API_URL"), ..Self::new(token) })
    }

    /// Whether the environment sets an account up, by having `LINE_CHANNEL_ACCESS_TOKEN`.
    pub fn is_in_env() -> bool {
        settings::optional(TOKEN_VARIABLE).is_some()
    }

    /// Receives by webhook. Only requests that are signed with this channel secret are taken.
    pub fn secret(self, secret: impl Into<Secret>) -> Self {
        Self { secret: Some(secret.into()), ..self }
    }

    /// Uses another server than LINE's: its scheme, host and port.
    pub fn api_url(self, url: impl Into<String>) -> Self {
        Self { api_url: Some(url.into()), ..self }
    }

    /// Answers by push even while a reply token is fresh. Every answer then counts against the
    /// monthly quota, and one that is cut off in flight is recovered instead of held as unknown.
    pub fn push_only(self, push_only: bool) -> Self {
        Self { push_only, ..self }
    }

    /// The HTTPS address of a JPEG or PNG of up to 1 MB, shown for a video or a larger image until
    /// it is opened. LINE demands one, so without it those are sent as links.
    pub fn preview_image(self, url: impl Into<String>) -> Self {
        Self { preview_image: Some(url.into()), ..self }
    }

    /// For a process that serves no webhook. The account's health then gives `reason`, and does not
    /// claim that it is receiving.
    pub fn without_webhook(self, reason: impl Into<String>) -> Self {
        Self { why_no_webhook: Some(reason.into()), ..self }
    }

    /// Checks the settings. It makes no call.
    pub fn build(self) -> Result<Line, Error> {
        let token = settings::credential("token", &self.token)?;
        let secret =
            self.secret.map(|secret| settings::credential("secret", &secret)).transpose()?;
        let receiving = match (self.why_no_webhook, &secret) {
            (Some(reason), _) => Receiving::Off(reason),
            (None, None) => Receiving::Off("LINE's webhook needs the channel `secret`".into()),
            (None, Some(_)) => Receiving::Webhook,
        };
        let api = Api::new(self.api_url.as_deref().unwrap_or(PUBLIC_API), token.clone())?;
        let files = Api::new(download::host(&api.http.endpoint().to_string()), token)?;
        let form = "it must be an https address of at most 2,000 characters";
        let preview_image = (self.preview_image)
            .map(|url| {
                content::fetchable(&url).ok_or_else(|| Error::setting("preview_image", form))
            })
            .transpose()?;
        Ok(Line { api, files, secret, receiving, push_only: self.push_only, preview_image })
    }
}
