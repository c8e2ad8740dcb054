//! Authorised calls to the Messaging API: one attempt each.

use chatpost::http::{Endpoint, HttpClient, Method, RequestBuilder, Response};
use chatpost::{Error, Failure, Secret};
use serde::Deserialize;

use crate::errors;

pub(crate) const PUBLIC_API: &str = "https://api.line.me";

#[derive(Debug, Clone)]
pub(crate) struct Api {
    pub(crate) http: HttpClient,
    pub(crate) token: Secret,
}

impl Api {
    pub(crate) fn new(url: &str, token: Secret) -> Result<Self, Error> {
        let http = HttpClient::new(Endpoint::parse("api_url", url)?, vec![token.clone()])?;
        Ok(Self { http, token })
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, path).bearer_auth(self.token.expose())
    }

    /// The failure for a response that is not the one wanted.
    pub(crate) fn failure(&self, response: &Response) -> Failure {
        self.http.scrub(errors::classify(response))
    }

    pub(crate) async fn name(&self) -> Result<String, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Bot {
            display_name: String,
            basic_id: String,
        }
        let response = self.http.execute(self.request(Method::GET, "/v2/bot/info")).await?;
        let Bot { display_name, basic_id } =
            serde_json::from_slice(&response.body).map_err(|_| self.failure(&response))?;
        Ok(format!("{display_name} ({basic_id})"))
    }
}
