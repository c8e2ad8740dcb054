//! Signs a letter and settles where it goes. The core stores the result before the first write.
//!
//! Wrapping again would give another event id, and the id is all that a relay deduplicates on.

use std::sync::Arc;
use std::time::Duration;

use chatpost::adapter::{Part, Request, StateChange};
use chatpost::{Failure, FailureKind, Origin, PartKind};
use nostr::event::{Event, EventId, Kind, Tag, UnsignedEvent};
use nostr::nips::nip04::Nip04;
use nostr::types::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::directory::Directory;
use crate::envelope::{self, ORIGIN_TAG, seconds, unusable};
use crate::errors;
use crate::plan::Letter;
use crate::relays::Relays;

/// Half of what readers look back, so that a wrap which is a day late is still found.
const BLUR: Duration = Duration::from_hours(24);
/// How far an answer's date follows that of a question from a clock that is fast.
const MAX_SKEW: Duration = Duration::from_mins(5);

/// A prepared part.
#[derive(Serialize, Deserialize)]
pub(crate) struct Signed {
    pub(crate) letter: Letter,
    /// The id that replies refer to: the rumor's, and not the wrap's.
    pub(crate) id: EventId,
    dated: Timestamp,
    pub(crate) event: Event,
    pub(crate) relays: Vec<String>,
    /// For other clients of the bot's key.
    pub(crate) own_copy: Option<Event>,
}

pub(crate) async fn sign(
    relays: &Arc<Relays>,
    directory: &Directory,
    request: Request<'_>,
) -> Result<Part, Failure> {
    let (letter, keys) = (request.part.body::<Letter>()?, &relays.keys);
    let inboxes = match letter.is_legacy() {
        // NIP-04 has no relay lists. The question was found on these.
        true => relays.own.clone(),
        false => match directory.inboxes(relays, letter.to, request.state).await {
            // Whoever asks is ready for an answer, and has used these relays already.
            Err(failure) if failure.kind == FailureKind::NotFound && letter.route.is_some() => {
                relays.own.clone()
            }
            listed => listed?,
        },
    };
    let relays = inboxes.iter().map(Url::to_string).collect();
    let now = seconds(request.state.now());
    let dated = next_date(&letter, request, now).await?;
    let mut tags = vec![Tag::public_key(letter.to)];
    tags.extend(letter.parent.map(Tag::event));

    let (id, event, own_copy) = if letter.is_legacy() {
        // These tags are public, so the origin is left out.
        let content = keys.nip04_encrypt(&letter.to, &letter.content).map_err(unusable)?;
        let event = envelope::sign(keys, dated, Kind::EncryptedDirectMessage, tags, content)?;
        (event.id, event, None)
    } else {
        let origin = if letter.origin == Origin::Notice { "notice" } else { "application" };
        // The key keeps two messages with the same words from having the same id.
        tags.push(Tag::custom(ORIGIN_TAG, [origin.to_owned(), request.part.key().to_string()]));
        let kind = match request.part.kind() {
            PartKind::Reaction => Kind::Reaction,
            _ => Kind::PrivateDirectMessage,
        };
        let me = keys.public_key();
        let mut rumor = UnsignedEvent::new(me, dated, kind, tags, &letter.content);
        let (id, blur) = (rumor.id(), if letter.blurred { BLUR } else { Duration::ZERO });
        let wrap = |reader| envelope::wrap(keys, reader, &rumor, now, blur);
        (id, wrap(letter.to)?, (letter.to != me).then(|| wrap(me)).transpose()?)
    };
    Ok(request.part.with_body(&Signed { letter, id, dated, event, relays, own_copy })?)
}

/// Clients sort by whole seconds, so a message is dated after the last one and after its question.
async fn next_date(
    letter: &Letter,
    request: Request<'_>,
    now: Timestamp,
) -> Result<Timestamp, Failure> {
    let latest = request.state.get(&date_key(letter)).await?;
    let latest = latest.and_then(|date| date.parse().ok()).map(Timestamp::from_secs);
    let asked = letter.route.map(|route| route.asked_at.min(now + MAX_SKEW));
    Ok(latest.max(asked).map_or(now, |before| now.max(before + 1)))
}

pub(crate) fn latest_date(request: Request<'_>) -> Option<StateChange> {
    let Signed { letter, dated, .. } = request.part.body().ok()?;
    let lifetime = Duration::from_hours(24);
    Some(StateChange::put(date_key(&letter), dated.as_secs().to_string()).expiring(lifetime))
}

fn date_key(letter: &Letter) -> String {
    format!("dated/{}", letter.to)
}

/// The same letter, to be wrapped with the true time, if it was refused for its wrap's date.
pub(crate) fn dated_now(part: &Part, failure: &Failure) -> Option<Part> {
    let letter = part.body::<Signed>().ok()?.letter;
    let helps = letter.blurred && failure.has_code(errors::BAD_DATE);
    let letter = helps.then_some(Letter { blurred: false, ..letter })?;
    part.with_body(&letter).ok().map(Part::unprepared)
}
