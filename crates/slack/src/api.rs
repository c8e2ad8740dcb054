//! One Web API call.
//!
//! slack-morphism supplies the request types but not the transport, which has no time-out and takes
//! a 200 that is not JSON for a success.

use chatpost::adapter::Bytes;
use chatpost::http::{Endpoint, HttpClient, Method, RequestBuilder, Response};
use chatpost::{Error, Failure, FailureKind, Secret};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::{errors, hosts};

#[derive(Debug)]
pub(crate) struct Api {
    http: HttpClient,
    /// The bot's token comes first.
    secrets: Vec<Secret>,
    bot: OnceCell<Bot>,
}

/// Who the token belongs to.
#[derive(Debug, Deserialize)]
pub(crate) struct Bot {
    pub(crate) user_id: String,
    pub(crate) user: Option<String>,
    pub(crate) bot_id: Option<String>,
    pub(crate) team_id: Option<String>,
}

impl Api {
    pub(crate) fn new(
        endpoint: Endpoint,
        token: Secret,
        other: Option<Secret>,
    ) -> Result<Self, Error> {
        let secrets: Vec<_> = [token].into_iter().chain(other).collect();
        let http = HttpClient::new(endpoint, secrets.clone())?;
        // The fuzzer makes no call, and `decode` needs the answer to this one.
        let bot = || Bot {
            user_id: "UBOT".into(),
            user: Default::default(),
            bot_id: None,
            team_id: None,
        };
        Ok(Self { http, secrets, bot: OnceCell::new_with(cfg!(fuzzing).then(bot)) })
    }

    pub(crate) fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        self.http.endpoint()
    }

    /// Has to be known without a call. Of `xoxb-NUMBER-NUMBER-SECRET` it leaves the secret out, so
    /// that a send in doubt can still be looked up once that is replaced.
    pub(crate) fn identity(&self) -> String {
        let token = self.secrets[0].expose();
        let stem = token.rsplit_once('-').map(|(stem, _)| stem).filter(|stem| {
            let numbers = stem.strip_prefix("xoxb-").and_then(|it| it.split_once('-'));
            numbers.is_some_and(|(a, b)| [a, b].iter().all(|it| it.parse::<u64>().is_ok()))
        });
        Secret::from(stem.unwrap_or(token)).fingerprint()
    }

    /// Echoes and mentions cannot be recognised without it, so this comes before any event is taken.
    pub(crate) async fn bot(&self) -> Result<&Bot, Failure> {
        self.bot.get_or_try_init(|| self.ask_who()).await
    }

    pub(crate) async fn ask_who(&self) -> Result<Bot, Failure> {
        self.call("auth.test", &self.secrets[0], |it| it).await
    }

    pub(crate) fn known_bot(&self) -> Option<&Bot> {
        self.bot.get()
    }

    pub(crate) async fn write<T: DeserializeOwned>(
        &self,
        method: &str,
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        let json = "application/json; charset=utf-8";
        self.call(method, &self.secrets[0], |it| it.header("content-type", json).json(body)).await
    }

    /// Not every method that reads takes JSON, but each takes a form.
    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        method: &str,
        form: &impl Serialize,
    ) -> Result<T, Failure> {
        self.call(method, &self.secrets[0], |it| it.form(form)).await
    }

    /// Starts a request, with no token, to an address that has to be Slack's own.
    pub(crate) fn request_to(&self, method: Method, url: &str) -> Result<RequestBuilder, Failure> {
        if !hosts::is_slacks(self.endpoint(), url) {
            return Err(Failure::not_posted(FailureKind::Permission, "the address is not Slack's"));
        }
        self.http.request_to(method, url)
    }

    pub(crate) async fn execute(&self, request: RequestBuilder) -> Result<Response, Failure> {
        self.http.execute(request).await
    }

    pub(crate) async fn download(&self, url: &str, limit: usize) -> Result<Bytes, Failure> {
        if !hosts::is_a_file(url) {
            return Err(Failure::not_posted(
                FailureKind::Permission,
                "Slack does not hold the file",
            ));
        }
        let request = self.request_to(Method::GET, url)?.bearer_auth(self.secrets[0].expose());
        self.http.download(request, limit).await
    }

    /// `T` names only what is needed of the answer, so that a field which slack-morphism does not
    /// expect cannot turn a success into a failure.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        token: &Secret,
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Status {
            ok: bool,
        }
        let request = self.http.request(Method::POST, &format!("/api/{method}"));
        let response = self.http.execute(with_body(request.bearer_auth(token.expose()))).await?;
        match serde_json::from_slice(&response.body) {
            Ok(Status { ok: true }) => {
                serde_json::from_slice(&response.body).map_err(|_| response.unreadable())
            }
            _ => Err(self.http.scrub(errors::classify(method, &response))),
        }
    }
}
