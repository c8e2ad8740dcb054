//! Setting a bot up.

use std::sync::Arc;

use chatpost::adapter::settings;
use chatpost::http::{Endpoint, HttpClient};
use chatpost::{Error, Secret};
use nostr::key::Keys;
use nostr::nips::nip19::ToBech32;
use url::Url;

use crate::Nostr;
use crate::files::Files;
use crate::relays::{self, Relays};

const TOKEN_VARIABLE: &str = "NOSTR_PRIVATE_KEY";

/// A bot's settings.
///
/// ```
/// use chatpost_nostr::Config;
/// use chatpost_nostr::nostr::key::Keys;
///
/// let key = Keys::generate().secret_key().to_secret_hex();
/// let nostr = Config::new(key).relays(["wss://inbox.example.org"]).build()?;
/// assert!(nostr.npub().starts_with("npub1"));
/// # Ok::<(), chatpost::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Config {
    token: Secret,
    relays: Vec<String>,
    lookup_relays: Vec<String>,
    file_servers: Vec<String>,
    announce: bool,
}

impl Nostr {
    /// The bot of [`Config::from_env`].
    pub fn from_env() -> Result<Self, Error> {
        Config::from_env()?.build()
    }
}

impl Config {
    /// A bot with this secret key, as `nsec1…` or in hex. It needs at least one relay.
    pub fn new(token: impl Into<Secret>) -> Self {
        Self {
            token: token.into(),
            relays: Vec::new(),
            lookup_relays: Vec::new(),
            file_servers: Vec::new(),
            announce: true,
        }
    }

    /// Reads `NOSTR_PRIVATE_KEY`, `NOSTR_RELAYS` and, if it is set, `NOSTR_LOOKUP_RELAYS`. Commas or
    /// spaces separate relays.
    pub fn from_env() -> Result<Self, Error> {
        let token = settings::required(TOKEN_VARIABLE, "the bot's secret key")?;
        let relays = settings::required(
            "NOSTR_RELAYS",
            "the bot's relays, such as wss://inbox.example.org",
        )?;
        let lookup = settings::optional("NOSTR_LOOKUP_RELAYS").unwrap_or_default();
        let [relays, lookup] =
            [&relays, &lookup].map(|list| list.split([',', ' ']).filter(|it| !it.is_empty()));
        Ok(Self::new(token).relays(relays).lookup_relays(lookup))
    }

    /// Whether the environment sets an account up, by having `NOSTR_PRIVATE_KEY`.
    pub fn is_in_env() -> bool {
        settings::optional(TOKEN_VARIABLE).is_some()
    }

    /// The relays that the bot receives on. `http` and `https` stand for `ws` and `wss`.
    pub fn relays(self, urls: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { relays: urls.into_iter().map(Into::into).collect(), ..self }
    }

    /// More relays on which to find people's relay lists, and to publish the bot's. Like the bot's
    /// own, they may be at private addresses, and are then used if a recipient's list names them.
    pub fn lookup_relays(self, urls: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { lookup_relays: urls.into_iter().map(Into::into).collect(), ..self }
    }

    /// Servers that attachments may come from although they are private or have no TLS.
    pub fn file_servers(self, urls: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { file_servers: urls.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether a receiving bot publishes its relay list, which replaces any that the key has.
    /// Default: yes.
    pub fn announce(self, announce: bool) -> Self {
        Self { announce, ..self }
    }

    /// Checks the settings. It makes no call.
    pub fn build(self) -> Result<Nostr, Error> {
        let keys = Keys::parse(self.token.expose().trim()).map_err(|_| {
            Error::setting("token", "a Nostr secret key is `nsec1…`, or 64 hex digits")
        })?;
        let Ok(nsec) = keys.secret_key().to_bech32();
        let secrets = vec![self.token, nsec.into(), keys.secret_key().to_secret_hex().into()];

        let mut known = Vec::new();
        add_relays(&mut known, "relays", &self.relays)?;
        if known.is_empty() {
            return Err(Error::setting("relays", "name at least one, as wss://inbox.example.org"));
        }
        let own = known.clone();
        add_relays(&mut known, "lookup_relays", &self.lookup_relays)?;
        let relays = Arc::new(Relays::new(keys, own, known));

        let server = |url: &String| HttpClient::new(Endpoint::parse("file_servers", url)?, vec![]);
        let servers = self.file_servers.iter().map(server).collect::<Result<_, _>>()?;
        let files = Files { servers, is_local: relays.is_local };
        Ok(Nostr {
            relays,
            directory: Arc::default(),
            files,
            secrets,
            announce: self.announce,
            first_try: Arc::default(),
        })
    }
}

fn add_relays(list: &mut Vec<Url>, name: &'static str, urls: &[String]) -> Result<(), Error> {
    for url in urls {
        // A relay serves HTTP at the same address, so either spelling names it.
        let url = url.strip_prefix("http").map_or_else(|| url.clone(), |rest| format!("ws{rest}"));
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "ws" | "wss"));
        let url = url.ok_or_else(|| Error::setting(name, "a relay is a wss:// or ws:// URL"))?;
        // The bot's relays are published, so they can hold no credential.
        relays::endpoint(name, &url)?;
        if !list.contains(&url) {
            list.push(url);
        }
    }
    Ok(())
}
