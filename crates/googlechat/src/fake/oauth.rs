//! The token endpoint, and the tokens and certificates of Google's own requests.

use chatpost::Clock;
use chatpost_testkit::clock;
use chatpost_testkit::http::{Request, Response, json};
use jsonwebtoken::{Algorithm, Validation};
use serde_json::{Value, json};

use super::{ACCOUNT_KEY, Answer, FakeGoogleChat, GOOGLE_KEY, Setup, error, not_found, parameter};

/// The number of the app's project.
pub const PROJECT_NUMBER: &str = "1234567890";
/// The app's address in the Cloud console. Nothing connects to it.
pub const ENDPOINT_URL: &str = "https://bot.example.org/webhook/chat";
/// The account that makes an add-on's requests.
pub const ADD_ON_ACCOUNT: &str = "service-1234567890@gcp-sa-gsuiteaddons.iam.gserviceaccount.com";
/// What every access token starts with.
pub const ACCESS_TOKEN_PREFIX: &str = "MARKER-access-token-";

const EMAIL: &str = "bot@test-only.iam.gserviceaccount.com";
const CHAT: &str = "chat@system.gserviceaccount.com";
const HOUR: i64 = 3600;

#[derive(Debug, Default)]
pub(super) struct OAuth {
    clock: Clock,
    pub(super) token_uri: String,
    pub(super) tokens: Vec<AccessToken>,
    /// The ids of the keys that are valid.
    pub(super) account_key: u32,
    pub(super) signing_key: u32,
    granted: usize,
}

#[derive(Debug)]
pub(super) struct AccessToken {
    pub(super) secret: String,
    scopes: String,
    expires: i64,
}

impl OAuth {
    pub(super) fn new() -> Self {
        Self { clock: clock(), ..Self::default() }
    }

    fn seconds(&self) -> i64 {
        self.clock.now().as_millis() / 1000
    }

    pub(super) fn key_file(&self) -> String {
        let file = json!({
            "type": "service_account",
            "project_id": "test-only",
            "private_key_id": self.account_key.to_string(),
            "private_key": ACCOUNT_KEY.pem,
            "client_email": EMAIL,
            "token_uri": self.token_uri,
        });
        file.to_string()
    }

    pub(super) fn grant(&mut self, request: &Request) -> Answer {
        let field = |name| parameter(request.body(), name).unwrap_or_default();
        let assertion = field("assertion");
        let refuse = |error, why: &str| {
            let why = format!("{why} in {assertion}");
            Box::new(json(400, &json!({ "error": error, "error_description": why })))
        };
        if field("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
            return Err(refuse("unsupported_grant_type", "Invalid grant_type"));
        }
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_audience(&[&self.token_uri]);
        validation.set_issuer(&[EMAIL]);
        validation.set_required_spec_claims(&["aud", "iss", "exp"]);
        validation.validate_exp = false;
        let token = jsonwebtoken::decode::<Value>(&assertion, &ACCOUNT_KEY.public(), &validation);
        let token = token.ok().filter(|it| it.header.kid == Some(self.account_key.to_string()));
        let claims = token.ok_or_else(|| refuse("invalid_grant", "Invalid JWT Signature"))?.claims;
        let time = |claim: &str| claims[claim].as_i64().unwrap_or_default();
        let now = self.seconds();
        if time("iat") > now + 300 || time("exp") <= now || time("exp") - time("iat") > HOUR {
            return Err(refuse("invalid_grant", "Check your iat and exp values"));
        }
        let scopes = claims["scope"].as_str().ok_or_else(|| refuse("invalid_scope", "No scope"))?;
        self.granted += 1;
        let secret = format!("{ACCESS_TOKEN_PREFIX}{}", self.granted);
        let grant =
            json!({ "access_token": secret, "expires_in": HOUR - 1, "token_type": "Bearer" });
        self.tokens.push(AccessToken { secret, scopes: scopes.into(), expires: now + HOUR });
        Ok(json(200, &grant))
    }

    pub(super) fn authorize(&self, request: &Request, scope: &str) -> Answer<()> {
        let header = request.headers().get("authorization").and_then(|it| it.to_str().ok());
        let secret = header.and_then(|header| header.strip_prefix("Bearer "));
        let is_it = |it: &&AccessToken| Some(&*it.secret) == secret && self.seconds() < it.expires;
        let token = self.tokens.iter().find(is_it).ok_or_else(unauthenticated)?;
        let scope = format!("https://www.googleapis.com/auth/{scope}");
        let lacking = || error(403, "PERMISSION_DENIED", "Insufficient authentication scopes.");
        token.scopes.split(' ').any(|it| it == scope).then_some(()).ok_or_else(lacking)
    }

    pub(super) fn certificates(&self, path: &str) -> Answer {
        let is_chats = match path.strip_prefix("/service_accounts/v1/jwk/") {
            Some(CHAT) => true,
            _ if path == "/oauth2/v3/certs" => false,
            _ => return Err(not_found()),
        };
        Ok(json(200, &json!({ "keys": [GOOGLE_KEY.jwk(&self.key_id(is_chats))] })))
    }

    fn key_id(&self, is_chats: bool) -> String {
        format!("{}-{}", if is_chats { "chat" } else { "oidc" }, self.signing_key)
    }
}

pub(super) fn unauthenticated() -> Box<Response> {
    error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.")
}

impl FakeGoogleChat {
    /// The key id and the claims of a token for a request that is made now.
    pub fn claims(&self) -> (String, Value) {
        let oauth = &self.google.0.lock().oauth;
        let id_token = |email| {
            let issuer = "https://accounts.google.com";
            json!({ "iss": issuer, "aud": ENDPOINT_URL, "email": email, "email_verified": true })
        };
        let mut claims = match self.setup {
            Setup::EndpointUrl => id_token(CHAT),
            Setup::AddOn => id_token(ADD_ON_ACCOUNT),
            _ => json!({ "iss": CHAT, "aud": PROJECT_NUMBER }),
        };
        (claims["iat"], claims["exp"]) = (oauth.seconds().into(), (oauth.seconds() + HOUR).into());
        (oauth.key_id(claims["iss"] == CHAT), claims)
    }
}
