//! Which events a client asks for (NIP-01).

use nostr::event::Event;
use nostr::key::PublicKey;
use serde::Deserialize;

use super::reader;

#[derive(Clone, Deserialize)]
pub(super) struct Filter {
    pub(super) kinds: Option<Vec<u16>>,
    authors: Option<Vec<PublicKey>>,
    #[serde(rename = "#p")]
    readers: Option<Vec<String>>,
    since: Option<u64>,
    until: Option<u64>,
    pub(super) limit: Option<usize>,
}

impl Filter {
    pub(super) fn matches(&self, event: &Event, until_is_exclusive: bool) -> bool {
        let at = event.created_at.as_secs();
        let has_reader = |all: &Vec<String>| all.iter().any(|it| reader(event) == Some(it));
        self.kinds.as_ref().is_none_or(|all| all.contains(&event.kind.as_u16()))
            && self.authors.as_ref().is_none_or(|all| all.contains(&event.pubkey))
            && self.since.is_none_or(|since| at >= since)
            && self.until.is_none_or(|until| at < until || at == until && !until_is_exclusive)
            && self.readers.as_ref().is_none_or(has_reader)
    }
}
