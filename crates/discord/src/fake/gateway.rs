//! One Gateway socket. It grants no privileged intent unless it is told to.

use std::sync::Arc;
use std::time::Duration;

use chatpost_testkit::websocket::Client;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::hub::{Handshake, Hub, MESSAGE_CONTENT, Outage, Session};
use super::world::{World, user_json};
use super::{BOT_ID, Platform};

const HEARTBEAT: Duration = Duration::from_millis(41_250);
/// How long a session outlives its last heartbeat.
const RESUMABLE: Duration = Duration::from_mins(3);
const IDENTIFY_INTERVAL: Duration = Duration::from_secs(5);
const PRIVILEGED_INTENTS: u64 = 1 << 1 | 1 << 8 | MESSAGE_CONTENT;
const RESUME_PATH: &str = "/resume";

/// What one socket has been through.
struct Connection {
    at_resume_url: bool,
    /// How many of the hub's outages were before its time.
    earlier_outages: usize,
    outage: Option<Outage>,
    /// Its session, and how many of that one's frames it has had.
    session: Option<(String, usize)>,
    beat: Instant,
}

pub(super) async fn serve(platform: Arc<Platform>, mut client: Client) {
    if !client.target.ends_with("?v=10&encoding=json") {
        return client.close(4012).await;
    }
    let mut news = platform.news.subscribe();
    let mut connection = Connection {
        at_resume_url: client.target.starts_with(RESUME_PATH),
        earlier_outages: platform.world.lock().hub.outages.len(),
        outage: None,
        session: None,
        beat: Instant::now(),
    };
    client.send(json!({ "op": 10, "d": { "heartbeat_interval": HEARTBEAT.as_millis() } })).await;
    loop {
        let command = tokio::select! {
            command = client.next() => match command {
                Ok(command) => Some(command),
                Err(code) => return connection.ended(&mut platform.world.lock(), code),
            },
            _ = news.changed() => None,
            () = sleep_until(connection.beat + HEARTBEAT * 3 / 2) => return client.close(4009).await,
        };
        let frames = connection.step(&mut platform.world.lock(), command);
        let frames = match (connection.outage.take(), frames) {
            (Some(Outage::Silence), _) => return std::future::pending().await,
            (Some(Outage::Close(code)), _) | (None, Err(code)) => return client.close(code).await,
            (Some(Outage::Reconnect), _) => vec![json!({ "op": 7, "d": null })],
            (None, Ok(frames)) => frames,
        };
        for frame in frames {
            client.send(frame).await;
        }
    }
}

impl Connection {
    /// The frames to send, or the code to close with.
    fn step(&mut self, world: &mut World, command: Option<Value>) -> Result<Vec<Value>, u16> {
        self.outage = world.hub.outages.get(self.earlier_outages).copied();
        self.earlier_outages = world.hub.outages.len();
        let mut frames = match command {
            Some(command) => Vec::from_iter(self.obey(world, &command)?),
            None => Vec::new(),
        };
        if let Some((id, had)) = &mut self.session {
            let session = world.hub.sessions.get_mut(id).ok_or(4009_u16)?;
            frames.extend_from_slice(&session.frames[*had..]);
            (*had, session.heard) = (session.frames.len(), self.beat);
        }
        Ok(frames)
    }

    fn obey(&mut self, world: &mut World, command: &Value) -> Result<Option<Value>, u16> {
        let data = &command["d"];
        let handshake = match command["op"].as_u64() {
            Some(1) => {
                self.beat = Instant::now();
                return Ok(Some(json!({ "op": 11 })));
            }
            Some(2) => Handshake::Identify,
            Some(6) => Handshake::Resume,
            _ => return Err(4001),
        };
        world.hub.handshakes.push((handshake, Instant::now()));
        self.outage = world.hub.lasting;
        self.session = match handshake {
            _ if self.session.is_some() => return Err(4005),
            _ if data["token"] != *world.token => return Err(4004),
            _ if self.outage.is_some() => None,
            Handshake::Identify => identify(world, data)?,
            Handshake::Resume if self.at_resume_url => resume(&mut world.hub, data)?,
            Handshake::Resume => None,
        };
        Ok(self.session.is_none().then(|| json!({ "op": 9, "d": false })))
    }

    fn ended(&self, world: &mut World, code: Option<u16>) {
        if let (Some((id, _)), Some(1000 | 1001)) = (&self.session, code) {
            world.hub.sessions.remove(id);
        }
    }
}

fn identify(world: &mut World, data: &Value) -> Result<Option<(String, usize)>, u16> {
    let intents = data["intents"].as_u64().ok_or(4013_u16)?;
    if !data["properties"].is_object() {
        return Err(4002);
    }
    if intents & PRIVILEGED_INTENTS & !world.hub.granted != 0 {
        return Err(4014);
    }
    let (guild, hub) = (world.guild_json(), &mut world.hub);
    if hub.last_identify.is_some_and(|at| at.elapsed() < IDENTIFY_INTERVAL) {
        return Ok(None);
    }
    hub.last_identify = Some(Instant::now());
    let id = format!("session{}", hub.handshakes.len());
    let mut session = Session { intents, frames: Vec::new(), heard: Instant::now() };
    let ready = json!({
        "v": 10,
        "user": user_json(BOT_ID),
        "guilds": [{ "id": guild["id"], "unavailable": true }],
        "session_id": id,
        "resume_gateway_url": format!("{}{RESUME_PATH}", hub.url),
    });
    session.add("READY", ready);
    if intents & 1 != 0 {
        session.add("GUILD_CREATE", guild);
    }
    hub.sessions.insert(id.clone(), session);
    Ok(Some((id, 0)))
}

fn resume(hub: &mut Hub, data: &Value) -> Result<Option<(String, usize)>, u16> {
    let id = data["session_id"].as_str().unwrap_or_default();
    let session = hub.sessions.get_mut(id).filter(|it| it.heard.elapsed() < RESUMABLE);
    let Some(session) = session else { return Ok(None) };
    let seq = data["seq"].as_u64().map(|seq| seq as usize);
    let seq = seq.filter(|&seq| seq <= session.frames.len()).ok_or(4007_u16)?;
    session.add("RESUMED", Value::Null);
    Ok(Some((id.into(), seq)))
}
