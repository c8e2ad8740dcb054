//! Setting an app up.

use std::path::PathBuf;
use std::sync::Arc;

use chatpost::adapter::settings;
use chatpost::http::Endpoint;
use chatpost::text::is_web_url;
use chatpost::{Clock, Error, Secret};

use crate::api::Api;
use crate::auth::{CHAT_SCOPE, PUBSUB_SCOPE, ServiceAccount, Tokens};
use crate::plan::{MAX_TEXT_BYTES, Planner};
use crate::receive::{Inbound, Subscription};
use crate::verify::{Expected, Verifier};
use crate::{GoogleChat, names};

const CHAT_API: &str = "https://chat.googleapis.com";
const PUBSUB_API: &str = "https://pubsub.googleapis.com";
const CERTIFICATES: &str = "https://www.googleapis.com";
const MIN_TEXT_BYTES: usize = 1000;
const KEY_VARIABLE: &str = "GOOGLE_CHAT_SERVICE_ACCOUNT";
const KEY_FILE_VARIABLE: &str = "GOOGLE_CHAT_SERVICE_ACCOUNT_FILE";

/// An app's settings. The only credential that it ever uses is the key that it is given.
///
/// ```no_run
/// use chatpost_googlechat::Config;
///
/// let chat = Config::from_key_file("key.json").project_number("1234567890").build()?;
/// # Ok::<(), chatpost::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Config {
    key: Key,
    subscription: Option<String>,
    project_number: Option<String>,
    endpoint_url: Option<String>,
    add_on_account: Option<String>,
    why_no_webhook: Option<String>,
    api_url: Option<String>,
    pubsub_url: Option<String>,
    certs_url: Option<String>,
    text_limit: usize,
    /// Dates the assertions that Google checks. Only the fake's is not the system's.
    pub(crate) clock: Clock,
}

#[derive(Debug, Clone)]
enum Key {
    Json(Secret),
    File(PathBuf),
}

impl GoogleChat {
    /// The app of [`Config::from_env`].
    pub fn from_env() -> Result<Self, Error> {
        Config::from_env()?.build()
    }

    /// An app with no key, for seeing what a message would become. It makes no call.
    pub fn for_planning() -> Result<Self, Error> {
        let nowhere = "http://127.0.0.1";
        let account = ServiceAccount::keyless(Endpoint::parse("api_url", nowhere)?);
        Config::new("").api_url(nowhere).build_for(account)
    }
}

impl Config {
    /// An app that only sends, with the JSON of its service account's key.
    pub fn new(key: impl Into<Secret>) -> Self {
        Self::with(Key::Json(key.into()))
    }

    /// The same, with a key file that [`build`](Self::build) reads.
    pub fn from_key_file(path: impl Into<PathBuf>) -> Self {
        Self::with(Key::File(path.into()))
    }

    /// Reads the key from `GOOGLE_CHAT_SERVICE_ACCOUNT`, or its path from
    /// `GOOGLE_CHAT_SERVICE_ACCOUNT_FILE`, and, if they are set,
    /// `GOOGLE_CHAT_SUBSCRIPTION` and `GOOGLE_CHAT_API_URL`.
    pub fn from_env() -> Result<Self, Error> {
        let config = match settings::optional(KEY_VARIABLE) {
            Some(json) => Self::new(json),
            None => Self::from_key_file(settings::required(
                KEY_FILE_VARIABLE,
                "the path of the service account's key",
            )?),
        };
        let subscription = settings::optional("GOOGLE_CHAT_SUBSCRIPTION");
        Ok(Self { subscription, api_url: settings::server("GOOGLE_CHAT_API_URL"), ..config })
    }

    /// Whether the environment sets an account up, by having a key or its path.
    pub fn is_in_env() -> bool {
        settings::optional(KEY_VARIABLE).is_some()
            || settings::optional(KEY_FILE_VARIABLE).is_some()
    }

    fn with(key: Key) -> Self {
        Self {
            key,
            subscription: None,
            project_number: None,
            endpoint_url: None,
            add_on_account: None,
            why_no_webhook: None,
            api_url: None,
            pubsub_url: None,
            certs_url: None,
            text_limit: MAX_TEXT_BYTES,
            clock: Clock::default(),
        }
    }

    /// Receives by pulling from `projects/PROJECT/subscriptions/NAME`.
    pub fn subscription(self, name: impl Into<String>) -> Self {
        Self { subscription: Some(name.into()), ..self }
    }

    /// Receives over HTTP, for an app whose authentication audience is its project's number.
    pub fn project_number(self, number: impl Into<String>) -> Self {
        Self { project_number: Some(number.into()), ..self }
    }

    /// Receives over HTTP, for an app whose authentication audience is this address, exactly as
    /// the Cloud console has it.
    pub fn endpoint_url(self, url: impl Into<String>) -> Self {
        Self { endpoint_url: Some(url.into()), ..self }
    }

    /// For a Workspace add-on: the email of the service account that makes its requests to
    /// [`endpoint_url`](Self::endpoint_url).
    pub fn add_on_account(self, email: impl Into<String>) -> Self {
        Self { add_on_account: Some(email.into()), ..self }
    }

    /// Takes no events over HTTP, whatever else is set, and gives this as the reason.
    pub fn without_webhook(self, reason: impl Into<String>) -> Self {
        Self { why_no_webhook: Some(reason.into()), ..self }
    }

    /// Uses one other server for Chat, Pub/Sub and Google's certificates: its scheme, host and
    /// port. Tokens come from the key's own `token_uri`.
    pub fn api_url(self, url: impl Into<String>) -> Self {
        Self { api_url: Some(url.into()), ..self }
    }

    /// Uses another server for Pub/Sub alone, such as a regional one.
    pub fn pubsub_url(self, url: impl Into<String>) -> Self {
        Self { pubsub_url: Some(url.into()), ..self }
    }

    /// Uses another server for Google's certificates alone.
    pub fn certs_url(self, url: impl Into<String>) -> Self {
        Self { certs_url: Some(url.into()), ..self }
    }

    /// Splits text at this many bytes: from 1,000 to the default, 30,000.
    pub fn text_limit(self, bytes: usize) -> Self {
        Self { text_limit: bytes, ..self }
    }

    /// Checks the settings and the key. It makes no call.
    pub fn build(self) -> Result<GoogleChat, Error> {
        let account = match &self.key {
            Key::Json(json) => ServiceAccount::parse("token", json)?,
            Key::File(path) => {
                // The path is not repeated, because it may be the key, given in its place.
                let unread = |error| Error::setting("key_file", format!("cannot read it: {error}"));
                let json = std::fs::read_to_string(path).map_err(unread)?;
                ServiceAccount::parse("key_file", &json.into())?
            }
        };
        self.build_for(account)
    }

    fn build_for(self, account: ServiceAccount) -> Result<GoogleChat, Error> {
        if !(MIN_TEXT_BYTES..=MAX_TEXT_BYTES).contains(&self.text_limit) {
            let range = format!("it must be from {MIN_TEXT_BYTES} to {MAX_TEXT_BYTES}");
            return Err(Error::setting("text_limit", range));
        }
        let pulls = self.subscription.is_some();
        let scopes: &[_] = if pulls { &[CHAT_SCOPE, PUBSUB_SCOPE] } else { &[CHAT_SCOPE] };
        let tokens = Arc::new(Tokens::new(account, scopes, self.clock)?);
        let api = Api::new(self.endpoint("api_url", None, CHAT_API)?, tokens.clone())?;
        let inbound = Arc::new(self.inbound(tokens)?);
        // An add-on's press is posted to whatever address its button names.
        let function = self.add_on_account.and(self.endpoint_url).unwrap_or("chatpost".into());
        Ok(GoogleChat { api, planner: Planner { text_limit: self.text_limit, function }, inbound })
    }

    fn inbound(&self, tokens: Arc<Tokens>) -> Result<Inbound, Error> {
        Ok(match (&self.subscription, self.expected()?, &self.why_no_webhook) {
            (Some(_), Some(_), _) => {
                let fault = "an app gets its events by Pub/Sub or over HTTP, not both";
                return Err(Error::setting("subscription", fault));
            }
            (Some(name), ..) if !names::is_name(name, &["projects", "subscriptions"]) => {
                let form = "it must be projects/PROJECT/subscriptions/NAME";
                return Err(Error::setting("subscription", form));
            }
            (Some(name), ..) => {
                let endpoint = self.endpoint("pubsub_url", self.pubsub_url.as_ref(), PUBSUB_API)?;
                let api = Api::new(endpoint, tokens)?;
                Inbound::PubSub(Subscription { api, name: name.clone() })
            }
            (None, Some(_), Some(reason)) => Inbound::Off(reason.clone()),
            (None, Some(expected), None) => {
                let endpoint = self.endpoint("certs_url", self.certs_url.as_ref(), CERTIFICATES)?;
                Inbound::Http(Verifier::new(endpoint, expected)?)
            }
            (None, None, _) => Inbound::Off(
                "it needs a Pub/Sub `subscription`, or a `project_number` or an `endpoint_url` \
                 for HTTP"
                    .into(),
            ),
        })
    }

    /// What the token of a request over HTTP has to say.
    fn expected(&self) -> Result<Option<Expected>, Error> {
        let is_number = |it: &str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit());
        let (name, fault) = match (&self.project_number, &self.endpoint_url, &self.add_on_account) {
            (None, None, None) => return Ok(None),
            (_, None, Some(_)) => ("add_on_account", "an add-on also needs its `endpoint_url`"),
            (Some(_), Some(_), _) => ("project_number", "give this or `endpoint_url`, not both"),
            (Some(number), ..) if !is_number(number) => {
                ("project_number", "it must be the project's number, not its id")
            }
            (Some(number), ..) => return Ok(Some(Expected::project(number))),
            (_, Some(url), _) if !is_web_url(url) => ("endpoint_url", "it must be a web address"),
            (.., Some(email)) if !email.ends_with(".gserviceaccount.com") => {
                ("add_on_account", "it must be a service account's email")
            }
            (_, Some(url), add_on) => return Ok(Some(Expected::url(url, add_on.as_deref()))),
        };
        Err(Error::setting(name, fault))
    }

    fn endpoint(
        &self,
        name: &'static str,
        own: Option<&String>,
        public: &str,
    ) -> Result<Endpoint, Error> {
        Endpoint::parse(name, own.or(self.api_url.as_ref()).map_or(public, String::as_str))
    }
}
