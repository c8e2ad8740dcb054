//! The facts of `%chat` and `%channels` as events.

use std::sync::Arc;

use chatpost::adapter::Decoded;
use chatpost::{Conversation, Event, EventKind, Quoted, Sender};
use serde::Deserialize;
use serde_json::Value;

use crate::fact::About;
use crate::ids::{Chat, is_club};
use crate::reactions::Reacted;
use crate::{media, prose};

/// What a ship writes itself, such as that someone has joined.
const NOTICE: &str = "/chat/notice";

#[derive(Deserialize)]
struct Essay {
    content: Vec<Value>,
    author: Author,
    kind: Option<String>,
    blob: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Author {
    Person(String),
    Bot { ship: String, nickname: Option<String> },
}

impl Author {
    pub(crate) fn ship(&self) -> &str {
        let (Self::Person(ship) | Self::Bot { ship, .. }) = self;
        ship
    }
}

/// The group DMs to listen in, in which `*` stands for any.
#[derive(Debug, Clone)]
pub(crate) struct GroupDms(Arc<[String]>);

impl GroupDms {
    pub(crate) fn new(ids: Vec<String>) -> Option<Self> {
        ids.iter().all(|id| id == "*" || is_club(id)).then(|| Self(ids.into()))
    }

    fn admits(&self, id: &str) -> bool {
        self.0.iter().any(|listed| listed == id || listed == "*")
    }
}

pub(crate) fn decode(raw: &str, ship: &str, group_dms: &GroupDms) -> Decoded {
    read(raw, ship, group_dms).unwrap_or_else(|error| Decoded::unreadable(None, error))
}

fn read(raw: &str, ship: &str, group_dms: &GroupDms) -> serde_json::Result<Decoded> {
    let fact: Value = serde_json::from_str(raw)?;
    let Some(about) = About::read(&fact)? else { return Ok(Decoded::Ignored) };
    let found = match (fact.get(Reacted::FIELD), about.message()) {
        (Some(reacted), _) => Some(reaction(&about, Reacted::deserialize(reacted)?, ship)),
        (None, Some(message)) => written(&about, message, ship)?,
        (None, None) => deletion(&about, ship)?,
    };
    let Some((key, event)) = found else { return Ok(Decoded::Ignored) };
    if let Chat::Club(club) = &about.chat
        && !group_dms.admits(club)
    {
        if event.mentioned {
            tracing::warn!("not listening in the group DM {club}: it is not in `group_dms`");
        }
        return Ok(Decoded::Ignored);
    }
    Ok(Decoded::Message { key, event, route: None })
}

/// An event and its dedupe key.
type Keyed = (String, Event);

fn written(about: &About<'_>, message: &Value, ship: &str) -> serde_json::Result<Option<Keyed>> {
    let field = if about.thread.is_some() { "reply-essay" } else { "essay" };
    let Essay { content, author, kind, blob } = Essay::deserialize(&message[field])?;
    if kind.as_deref() == Some(NOTICE) {
        return Ok(None);
    }
    let (key, kind) = match about.revision() {
        Some(revision) => (format!("{}/edit/{revision}", about.id), EventKind::Edited),
        None => (about.id.clone(), EventKind::Message),
    };
    let mut event = event(about, kind, author, ship);
    event.text = prose::text(&content);
    event.attachments = media::attachments(&content, blob.as_deref());
    event.quoted = content.iter().find_map(|verse| quoted(&about.chat, verse));
    event.mentioned = content.iter().any(|verse| prose::mentions(verse, ship));
    event.overheard &= !event.mentioned;
    Ok(Some((key, event)))
}

/// A ship does not say who deleted a message, so that is put down to its author.
fn deletion(about: &About<'_>, ship: &str) -> serde_json::Result<Option<Keyed>> {
    let author = match (about.change.get("set"), about.id.split_once('/')) {
        (Some(tombstone), _) => Author::deserialize(&tombstone["author"])?,
        (None, Some((author, _))) if about.change.get("del").is_some() => {
            Author::Person(author.into())
        }
        _ => return Ok(None),
    };
    Ok(Some((format!("{}/deleted", about.id), event(about, EventKind::Deleted, author, ship))))
}

fn reaction(about: &About<'_>, reacted: Reacted, ship: &str) -> Keyed {
    let Reacted { key, ship: author, is_bot, emoji, added } = reacted;
    let kind = EventKind::Reaction { emoji, added };
    let mut event = event(about, kind, Author::Person(author), ship);
    event.sender.is_bot = is_bot;
    (key, event)
}

fn event(about: &About<'_>, kind: EventKind, author: Author, ship: &str) -> Event {
    let About { chat, id, thread, .. } = about;
    let is_self = author.ship() == ship;
    let mut sender = Sender::new(match chat {
        // The network vouches for the peer. The author is whatever the peer wrote there.
        Chat::Dm(peer) if !is_self => peer.as_str(),
        _ => author.ship(),
    });
    sender.is_self = is_self;
    if let Author::Bot { nickname, .. } = author {
        (sender.is_bot, sender.name) = (true, nickname);
    }
    let at = Conversation { chat: chat.as_str().into(), thread: thread.as_deref().map(Into::into) };
    let mut event = Event::new(at, id.as_str(), sender, "");
    (event.kind, event.overheard) = (kind, !matches!(chat, Chat::Dm(_)));
    event
}

/// A reference to a message in the same channel. It holds only a path that ends with the id.
fn quoted(chat: &Chat, verse: &Value) -> Option<Quoted> {
    let cite = Some(&verse["block"]["cite"]["chan"]).filter(|it| it["nest"] == chat.as_str())?;
    let id = cite["where"].as_str()?.strip_prefix("/msg/")?.rsplit('/').next()?;
    Some(Quoted::new(chat.message_id(id).ok()?.into(), None, None))
}
