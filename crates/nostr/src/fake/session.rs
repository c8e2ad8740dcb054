//! One client of a relay.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use chatpost::FailureKind;
use chatpost_testkit::websocket::Client;
use chatpost_testkit::{Faults, Mishap, Op};
use nostr::event::Event;
use parking_lot::MutexGuard;
use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::Filter;
use super::relay::{Auth, News, Rules, Shared, World};
use super::{keys_of, now, reader, tags};

pub(super) struct Session {
    client: Client,
    shared: Arc<Shared>,
    faults: Faults,
    subscriptions: HashMap<String, Filter>,
    challenge: String,
    /// Who has authenticated.
    reader: Option<String>,
}

impl Session {
    pub(super) async fn serve(client: Client, shared: Arc<Shared>, faults: Faults) {
        let (subscriptions, challenge, reader) = Default::default();
        Self { client, shared, faults, subscriptions, challenge, reader }.run().await;
    }

    async fn run(mut self) {
        let mut news = self.shared.news.subscribe();
        self.world().connections += 1;
        if self.world().rules.auth != Auth::Never {
            self.challenge().await;
        }
        loop {
            if self.world().rules.frozen {
                return std::future::pending().await;
            }
            tokio::select! {
                news = news.recv() => {
                    // A client that has fallen behind is dropped, so that it knows to read again.
                    let Ok(news) = news else { return };
                    self.pass_on(news).await;
                }
                frame = self.client.next() => {
                    let Ok(frame) = frame else { return };
                    let Some(answers) = self.answer(frame).await else { return };
                    for answer in answers {
                        self.client.send(answer).await;
                    }
                }
            }
        }
    }

    async fn pass_on(&mut self, news: News) {
        match news {
            News::Frame(text) => self.client.send(text).await,
            News::Event(event) => {
                let rules = self.world().rules.clone();
                for (name, filter) in self.subscriptions.clone() {
                    if self.shows(&event, &filter, &rules) {
                        self.client.send(json!(["EVENT", name, event])).await;
                    }
                }
            }
        }
    }

    /// `None` drops the connection.
    async fn answer(&mut self, frame: Value) -> Option<Vec<Value>> {
        let name = frame[1].as_str().filter(|name| (1..=64).contains(&name.len()));
        let refusal = |reason: &str| match name {
            Some(name) => json!(["CLOSED", name, reason]),
            None => json!(["OK", frame[1]["id"], false, reason]),
        };
        let is_locked = matches!(self.world().rules.auth, Auth::Required | Auth::Hopeless);
        let played = match (frame[0].as_str(), name, Event::deserialize(&frame[1])) {
            (Some("AUTH"), _, Ok(proof)) => Ok(vec![self.authenticate(&proof)]),
            (Some("CLOSE"), Some(name), _) => {
                self.subscriptions.remove(name);
                Ok(Vec::new())
            }
            _ if is_locked && self.reader.is_none() => {
                self.challenge().await;
                Ok(vec![refusal("auth-required: who are you?")])
            }
            (Some("EVENT"), _, Ok(event)) => self.event(event, frame.to_string().len()).await,
            (Some("REQ"), Some(name), _) => self.request(name, &frame[2]).await,
            _ => Ok(vec![json!(["NOTICE", "a bad frame"])]),
        };
        let mishap = |mishap| match mishap {
            Mishap::Reset | Mishap::Hang => None,
            Mishap::Garbage => Some(json!({ "html": "\u{1b}[2J" })),
            Mishap::ServerError => Some(refusal("error: the database is down")),
            Mishap::RateLimit(_) => Some(refusal("rate-limited: slow down")),
            Mishap::Refused(FailureKind::InvalidPayload) => Some(refusal("invalid: no")),
            Mishap::Refused(_) => Some(refusal("blocked: not welcome")),
        };
        played.map_or_else(|it| mishap(it).map(|answer| vec![answer]), Some)
    }

    async fn event(&mut self, event: Event, frame_bytes: usize) -> Result<Vec<Value>, Mishap> {
        let to = reader(&event).unwrap_or_default().to_owned();
        let is_message = !to.is_empty() && to != keys_of("bot").public_key().to_hex();
        self.world().offered.extend(is_message.then_some(event.id));
        let (op, shared) = (if is_message { Op::Send } else { Op::Other }, self.shared.clone());
        self.faults.play(op, &to, async move { vec![shared.accept(event, frame_bytes)] }).await
    }

    async fn request(&mut self, name: &str, filter: &Value) -> Result<Vec<Value>, Mishap> {
        let Ok(filter) = Filter::deserialize(filter) else {
            return Ok(vec![json!(["CLOSED", name, "invalid: a bad filter"])]);
        };
        let op = if filter.kinds == Some(vec![10050]) { Op::LookUp } else { Op::Receive };
        self.faults.play(op, "", async {}).await?;
        self.subscriptions.insert(name.into(), filter.clone());
        let World { events, rules, .. } = &*self.world();
        let mut events = Vec::from_iter(events.iter().filter(|it| self.shows(it, &filter, rules)));
        events.sort_by_key(|event| (Reverse(event.created_at), event.id));
        events.truncate(filter.limit.into_iter().chain(rules.page).min().unwrap_or(usize::MAX));
        let stored = events.iter().map(|event| json!(["EVENT", name, event]));
        Ok(stored.chain([json!(["EOSE", name])]).collect())
    }

    fn shows(&self, event: &Event, filter: &Filter, rules: &Rules) -> bool {
        let may_read = || reader(event).is_none_or(|to| self.reader.as_deref() == Some(to));
        filter.matches(event, rules.quirks) && (rules.auth == Auth::Never || may_read())
    }

    async fn challenge(&mut self) {
        self.challenge = fastrand::u128(..).to_string();
        self.client.send(json!(["AUTH", self.challenge])).await;
    }

    fn authenticate(&mut self, proof: &Event) -> Value {
        let (url, auth) = {
            let world = self.world();
            (world.url.clone(), world.rules.auth)
        };
        let is_valid = proof.verify().is_ok()
            && proof.kind.as_u16() == 22242
            && proof.created_at.as_secs().abs_diff(now().as_secs()) < 600
            && tags(&proof.tags, "challenge") == [self.challenge.as_str()]
            && tags(&proof.tags, "relay") == [url]
            && auth != Auth::Hopeless;
        self.reader = is_valid.then(|| proof.pubkey.to_hex());
        json!(["OK", proof.id, is_valid, if is_valid { "" } else { "restricted: members only" }])
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.shared.world.lock()
    }
}
