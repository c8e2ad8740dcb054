//! `/sync` and `/messages`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::BOT;
use super::world::{Refused, Stored, World};

/// Smaller than what a client may ask for, as a server is free to be.
const MAX_TIMELINE: usize = 20;
const MAX_PAGE: usize = 50;
const BAD_PARAMETER: Refused = (400, "M_INVALID_PARAM", "Invalid parameter");

pub(super) struct Query(pub(super) HashMap<String, String>);

impl Query {
    pub(super) fn number(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.parse().ok()
    }

    fn position(&self, name: &str) -> Result<Option<usize>, Refused> {
        let read = |token: &String| token.strip_prefix('s')?.parse().ok();
        self.0.get(name).map(|token| read(token).ok_or(BAD_PARAMETER)).transpose()
    }

    /// A sync's position, or a depth and a position from an earlier page.
    fn bound(&self, name: &str) -> Result<Option<Bound>, Refused> {
        let Some((depth, at)) =
            self.0.get(name).and_then(|it| it.strip_prefix('t')?.split_once('-'))
        else {
            return Ok(self.position(name)?.map(|at| Bound(None, at)));
        };
        let number = |it: &str| it.parse().or(Err(BAD_PARAMETER));
        Ok(Some(Bound(Some(number(depth)?), number(at)?)))
    }

    fn filter(&self) -> Result<Value, Refused> {
        self.0
            .get("filter")
            .map_or(Ok(Value::Null), |it| serde_json::from_str(it).or(Err(BAD_PARAMETER)))
    }
}

#[derive(Clone, Copy)]
struct Bound(Option<usize>, usize);

impl Bound {
    fn precedes(self, (at, stored): &(usize, &Stored)) -> bool {
        (self.0.unwrap_or(stored.depth), self.1) <= (stored.depth, *at)
    }
}

fn token(position: usize) -> String {
    format!("s{position}")
}

impl World {
    pub(super) fn sync(&mut self, query: &Query) -> Result<Value, Refused> {
        let (since, now) = (query.position("since")?, self.stream.len());
        self.synced = since.unwrap_or(now);
        let limit = query.filter()?["room"]["timeline"]["limit"].as_u64().unwrap_or(10);
        let limit = MAX_TIMELINE.min(limit as usize);
        let mut sync = json!({ "next_batch": token(now) });
        for (id, room) in &self.rooms {
            let news = self.timeline(id, since.unwrap_or_default());
            let bot_moved = news.iter().any(|(_, it)| it.event["state_key"] == BOT);
            if let Some(inviter) = room.inviter.as_ref().filter(|_| bot_moved) {
                let content = json!({ "membership": "invite" });
                let invite = json!({ "type": "m.room.member", "state_key": BOT, "sender": inviter, "content": content });
                let encryption = json!({ "type": "m.room.encryption", "state_key": "", "sender": inviter, "content": {} });
                let events = Vec::from_iter(
                    room.encrypted.then_some(encryption).into_iter().chain([invite]),
                );
                sync["rooms"]["invite"][id] = json!({ "invite_state": { "events": events } });
            } else if room.members.contains(BOT) && !news.is_empty() {
                let has_hole = news.iter().any(|(at, it)| it.depth < *at);
                // A room that was just joined comes with its history.
                let all = if bot_moved { self.timeline(id, 0) } else { news };
                let shown = &all[all.len().saturating_sub(limit)..];
                if self.heaviest_sync.is_some_and(|most| shown.len() > most) {
                    return Err((504, "M_UNKNOWN", "Timed out"));
                }
                sync["rooms"]["join"][id]["timeline"] = json!({
                    "events": Vec::from_iter(shown.iter().map(|(_, it)| self.served(it))),
                    "limited": has_hole || shown.len() < all.len(),
                    "prev_batch": token(shown.first().map_or(now, |(position, _)| *position)),
                });
            }
        }
        Ok(sync)
    }

    pub(super) fn messages(&self, room: &str, query: &Query) -> Result<Value, Refused> {
        self.joined(room)?;
        let (from, to) = (query.bound("from")?, query.bound("to")?);
        let forwards = match query.0.get("dir").map(String::as_str) {
            Some("f") => true,
            Some("b") => false,
            _ => return Err(BAD_PARAMETER),
        };
        let (oldest, newest) = if forwards { (from, to) } else { (to, from) };
        let mut events = self.timeline(room, 0);
        events.retain(|event| {
            oldest.is_none_or(|it| it.precedes(event))
                && newest.is_none_or(|it| !it.precedes(event))
        });
        events.sort_by_key(|(at, it)| (it.depth, *at));
        if !forwards {
            events.reverse();
        }
        events.truncate(query.number("limit").unwrap_or(10).min(MAX_PAGE));
        let end =
            events.last().map(|(at, it)| format!("t{}-{}", it.depth, at + usize::from(forwards)));
        // Filtered last, so that a page can be empty and still not be the end.
        if let Some(senders) = query.filter()?["senders"].as_array() {
            events.retain(|(_, it)| senders.contains(&it.event["sender"]));
        }
        let mut page =
            json!({ "chunk": Vec::from_iter(events.iter().map(|(_, it)| self.served(it))) });
        end.into_iter().for_each(|end| page["end"] = end.into());
        Ok(page)
    }
}
