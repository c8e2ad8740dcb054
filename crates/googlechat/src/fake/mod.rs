//! Google on loopback, for tests: its token endpoint, its certificates, Chat and Pub/Sub.
//!
//! It follows the discovery documents and Chat's guides, and shares no code with the adapter. Any
//! space exists: one from [`room`] is a named space, and any other is a direct chat.

mod content;
mod messages;
mod oauth;
mod people;
mod pubsub;
mod subject;
mod test_keys;
mod world;

use std::sync::Arc;
use std::time::Duration;

use chatpost::FailureKind;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, json};
use chatpost_testkit::{Faults, Op, Webhooks};
pub use content::Content;
pub use oauth::{ACCESS_TOKEN_PREFIX, ADD_ON_ACCOUNT, ENDPOINT_URL, PROJECT_NUMBER};
use parking_lot::Mutex;
pub use people::{EVENT_SECRET, Setup};
pub use pubsub::SUBSCRIPTION;
use serde_json::json;
pub use test_keys::{ACCOUNT_KEY, GOOGLE_KEY, TestKey};
pub use world::Message;

use self::world::World;
use crate::{Config, GoogleChat};

/// The person who does all the talking.
pub const USER: &str = "users/100200300";

/// The name of a direct chat. [`USER`]'s is number 0.
pub fn direct(number: usize) -> String {
    format!("spaces/DM{number}")
}

/// The name of a named space, which has threads.
pub fn room(number: usize) -> String {
    format!("spaces/ROOM{number}")
}

/// The server, until it is dropped.
#[derive(Debug)]
pub struct FakeGoogleChat {
    /// What goes wrong, and every call that has arrived. Calls for a token, for certificates and
    /// with acks are [`Op::Other`], in the chats `token`, `certs` and `ack`.
    pub faults: Faults,
    /// The socket.
    pub server: FakeServer,
    /// The requests for the app's webhook.
    pub webhooks: Webhooks,
    setup: Setup,
    google: Arc<Google>,
}

#[derive(Debug)]
struct Google(Mutex<World>);

impl FakeGoogleChat {
    /// Starts a server that knows one app, which is set up in this way.
    pub fn start(setup: Setup) -> Self {
        let (google, faults) = (Arc::new(Google(Mutex::new(World::new()))), Faults::default());
        let server = FakeServer::start(google.clone(), faults.clone());
        google.0.lock().oauth.token_uri = format!("{}/token", server.url());
        Self { faults, server, webhooks: Webhooks::default(), setup, google }
    }

    /// The service account's current key file, which names this server for its tokens.
    pub fn key_file(&self) -> String {
        self.google.0.lock().oauth.key_file()
    }

    /// Settings that point at this server, and match how the app is set up.
    pub fn config(&self) -> Config {
        let mut config = Config::new(self.key_file()).api_url(self.server.url());
        config.clock = self.google.0.lock().clock;
        match self.setup {
            Setup::ProjectNumber => config.project_number(PROJECT_NUMBER),
            Setup::EndpointUrl => config.endpoint_url(ENDPOINT_URL),
            Setup::AddOn => config.endpoint_url(ENDPOINT_URL).add_on_account(ADD_ON_ACCOUNT),
            Setup::PubSub => config.subscription(SUBSCRIPTION),
        }
    }

    /// An adapter for this server.
    pub fn adapter(&self) -> GoogleChat {
        self.config().build().expect("the fake's settings are valid")
    }

    /// The app's messages in a space and its threads, oldest first.
    pub fn messages(&self, space: &str) -> Vec<Message> {
        let world = self.google.0.lock();
        world.messages.iter().filter(|it| it.by_app && it.space == space).cloned().collect()
    }

    /// What those messages say.
    pub fn visible(&self, space: &str) -> Vec<String> {
        self.messages(space).into_iter().map(|message| message.content.text).collect()
    }

    /// Removes a message, as a person or a retention rule may.
    pub fn remove(&self, name: &str) {
        self.google.0.lock().messages.retain(|message| message.name != name);
    }

    /// Takes the app out of a space.
    pub fn shut_out_of(&self, space: &str) {
        self.google.0.lock().closed.push(space.into());
    }

    /// Forgets the request ids so far. Google does not say when it does.
    pub fn forget_request_ids(&self) {
        self.google.0.lock().requests.clear();
    }

    /// Ends every access token before its time.
    pub fn revoke_tokens(&self) {
        self.google.0.lock().oauth.tokens.clear();
    }

    /// Revokes the service account's key and its tokens, and makes a new [key file](Self::key_file).
    pub fn replace_key(&self) {
        self.revoke_tokens();
        self.google.0.lock().oauth.account_key += 1;
    }

    /// Has Google sign under a new key id, and withdraw the old one.
    pub fn rotate_certificates(&self) {
        self.google.0.lock().oauth.signing_key += 1;
    }

    /// How many events the subscription holds.
    pub fn backlog(&self) -> usize {
        self.google.0.lock().subscription.len()
    }
}

impl AsRef<Webhooks> for FakeGoogleChat {
    fn as_ref(&self) -> &Webhooks {
        &self.webhooks
    }
}

/// A result, or the error response.
type Answer<T = Response> = Result<T, Box<Response>>;

fn error(code: u16, status: &str, message: &str) -> Box<Response> {
    json(code, &json!({ "error": { "code": code, "message": message, "status": status } })).into()
}

fn invalid(message: &str) -> Box<Response> {
    error(400, "INVALID_ARGUMENT", message)
}

fn denied() -> Box<Response> {
    error(403, "PERMISSION_DENIED", "Permission denied, or the resource does not exist.")
}

fn not_found() -> Box<Response> {
    error(404, "NOT_FOUND", "The resource was not found.")
}

fn parameter(encoded: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded).find(|(key, _)| key == name).map(|it| it.1.into())
}

fn query(request: &Request, name: &str) -> Option<String> {
    parameter(request.uri().query()?.as_bytes(), name)
}

#[async_trait]
impl FakeApi for Google {
    fn classify(&self, request: &Request) -> (Op, String) {
        let path = request.uri().path();
        match (request.method().as_str(), &path.split('/').collect::<Vec<_>>()[1..]) {
            (method, ["v1", "spaces", space, ..]) => {
                let op = match method {
                    "POST" => Op::Send,
                    "PATCH" => Op::Edit,
                    "DELETE" => Op::Delete,
                    _ => Op::LookUp,
                };
                (op, format!("spaces/{space}"))
            }
            (_, ["token"]) => (Op::Other, "token".into()),
            (_, ["oauth2" | "service_accounts", ..]) => (Op::Other, "certs".into()),
            _ if path.ends_with(":acknowledge") => (Op::Other, "ack".into()),
            _ if path.ends_with(":pull") => (Op::Receive, String::new()),
            _ => (Op::Other, String::new()),
        }
    }

    async fn handle(&self, request: Request) -> Response {
        let answer = match request.uri().path() {
            "/token" => self.0.lock().oauth.grant(&request),
            path if path.starts_with("/v1/projects/") => pubsub::handle(&self.0, &request).await,
            path if path.starts_with("/v1/") => self.0.lock().handle(&request),
            path => self.0.lock().oauth.certificates(path),
        };
        answer.unwrap_or_else(|refusal| *refusal)
    }

    fn rate_limited(&self, _: Duration) -> Response {
        *error(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted.")
    }

    fn refusal(&self, kind: FailureKind) -> Response {
        *match kind {
            FailureKind::Auth => oauth::unauthenticated(),
            FailureKind::Permission => denied(),
            FailureKind::NotFound => not_found(),
            FailureKind::Conflict => error(409, "ABORTED", "The operation was aborted."),
            _ => invalid("Invalid request."),
        }
    }

    fn server_error(&self, path: &str) -> Response {
        let token = self.0.lock().oauth.tokens.last().map(|it| it.secret.clone());
        *error(503, "UNAVAILABLE", &format!("{path} is unavailable to {token:?}"))
    }
}
