//! The ship's web server: logging in, and requests under that session.

use chatpost::adapter::Bytes;
use chatpost::http::{Endpoint, HttpClient, Method, RequestBuilder, Response};
use chatpost::{Error, Failure, FailureKind, Secret};
use futures_util::Stream;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::errors;

#[derive(Debug)]
pub(crate) struct Eyre {
    http: HttpClient,
    streams: HttpClient,
    ship: String,
    code: Secret,
    /// Locked during a login, so that calls which start together share one.
    cookie: Mutex<Option<Secret>>,
}

impl Eyre {
    pub(crate) fn new(endpoint: Endpoint, ship: String, code: Secret) -> Result<Self, Error> {
        Ok(Self {
            http: HttpClient::new(endpoint.clone(), vec![code.clone()])?,
            streams: HttpClient::for_streams(endpoint, vec![code.clone()])?,
            ship,
            code,
            cookie: Mutex::default(),
        })
    }

    pub(crate) fn ship(&self) -> &str {
        &self.ship
    }

    pub(crate) fn code(&self) -> &Secret {
        &self.code
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        self.http.endpoint()
    }

    /// The session's cookie, after a login if there is none.
    pub(crate) async fn session(&self) -> Result<Secret, Failure> {
        let mut cookie = self.cookie.lock().await;
        let session = match cookie.take() {
            Some(session) => session,
            None => self.log_in().await.map_err(Failure::before_posting)?,
        };
        Ok(cookie.insert(session).clone())
    }

    /// Reads from an agent. `None` means that it has nothing at `path`.
    pub(crate) async fn scry<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        let request = self.http.request(Method::GET, &format!("/~/scry{path}.json"));
        let response = self.execute(request, &self.session().await?).await?;
        match response.status.as_u16() {
            200 => serde_json::from_slice(&response.body).map_err(|_| response.unreadable()),
            404 => Ok(None),
            _ => Err(errors::unexpected(&response)),
        }
    }

    /// Hands actions to a channel. Success says only that the ship has taken them.
    pub(crate) async fn put(
        &self,
        path: &str,
        cookie: &Secret,
        actions: &Value,
    ) -> Result<(), Failure> {
        let response =
            self.execute(self.http.request(Method::PUT, path).json(actions), cookie).await?;
        if response.status == 204 { Ok(()) } else { Err(errors::unexpected(&response)) }
    }

    /// The bytes of a channel's event stream, as they arrive.
    pub(crate) async fn listen(
        &self,
        path: &str,
        cookie: &Secret,
    ) -> Result<impl Stream<Item = Result<Bytes, Failure>> + Send + use<>, Failure> {
        let request = self.streams.request(Method::GET, path).header("cookie", cookie.expose());
        let (status, bytes) =
            self.streams.stream(request.header("accept", "text/event-stream")).await?;
        self.check_session(status.as_u16(), cookie).await?;
        if status != 200 {
            return Err(errors::interrupted(format!("the event stream has status {status}")));
        }
        Ok(bytes)
    }

    async fn execute(&self, request: RequestBuilder, cookie: &Secret) -> Result<Response, Failure> {
        let response = self.http.execute(request.header("cookie", cookie.expose())).await?;
        self.check_session(response.status.as_u16(), cookie).await.map(|()| response)
    }

    /// A lost session is no reason to pause the account. The next attempt logs in, and only that
    /// shows whether the code is still good.
    async fn check_session(&self, status: u16, used: &Secret) -> Result<(), Failure> {
        if !matches!(status, 401 | 403) {
            return Ok(());
        }
        self.cookie.lock().await.take_if(|current| current.matches(used.expose().as_bytes()));
        Err(Failure::not_posted(FailureKind::Transient, "the ship has ended the session"))
    }

    /// Starts a new session, whether or not there is one.
    pub(crate) async fn renew_session(&self) -> Result<(), Failure> {
        *self.cookie.lock().await = Some(self.log_in().await?);
        Ok(())
    }

    async fn log_in(&self) -> Result<Secret, Failure> {
        let request = self.http.request(Method::POST, "/~/login");
        let response = self.http.execute(request.form(&[("password", self.code.expose())])).await?;
        let refused = |detail: String| Err(Failure::not_posted(FailureKind::Auth, detail));
        match response.status.as_u16() {
            200..300 => {}
            400 | 401 | 403 => return refused("the ship refused the login code".into()),
            _ => return Err(errors::unexpected(&response)),
        }
        let session = response.headers.get_all("set-cookie").iter().find_map(|header| {
            let cookie = header.to_str().ok()?.split(';').next()?;
            Some((cookie.strip_prefix("urbauth-")?.split_once('=')?.0, cookie))
        });
        match session {
            Some((ship, cookie)) if ship == self.ship => Ok(cookie.into()),
            Some((ship, _)) => refused(format!("{} is {ship}, not {}", self.endpoint(), self.ship)),
            None => Err(response.unreadable()),
        }
    }
}
