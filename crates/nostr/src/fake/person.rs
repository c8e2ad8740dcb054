//! Someone's client, after NIP-17, NIP-59 and NIP-04.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use nostr::event::{Event, EventId, FinalizeEvent, Kind, Tag, UnsignedEvent};
use nostr::key::Keys;
use nostr::nips::nip04::Nip04;
use nostr::nips::nip19::ToBech32;
use nostr::nips::nip44::Nip44;
use nostr::nips::nip59::extract_rumor;
use nostr::types::Timestamp;
use parking_lot::Mutex;

use super::{Relay, keys_of, now, tags};

const TWO_DAYS: u64 = 2 * 24 * 3600;

/// A person who writes to the bot. The same name always has the same key.
#[derive(Debug)]
pub struct Person {
    /// Their key.
    pub keys: Keys,
    latest_date: AtomicU64,
    opened: Mutex<HashMap<EventId, UnsignedEvent>>,
}

impl Person {
    /// Someone who has published nothing yet.
    pub fn new(name: &str) -> Self {
        Self { keys: keys_of(name), latest_date: AtomicU64::new(0), opened: Mutex::default() }
    }

    /// Their address.
    pub fn npub(&self) -> String {
        let Ok(npub) = self.keys.public_key().to_bech32();
        npub
    }

    /// A list of the relays on which they take messages.
    pub fn relay_list(&self, urls: &[&str]) -> Event {
        let tags = urls.iter().map(|url| Tag::custom("relay", [*url])).collect();
        signed(&self.keys, now(), 10050, tags, "")
    }

    /// A rumor for the bot, dated after their last one.
    pub fn rumor(&self, kind: u16, content: &str, more: &[[&str; 2]]) -> UnsignedEvent {
        let date = now().as_secs().max(self.latest_date.load(Ordering::Relaxed) + 1);
        self.latest_date.store(date, Ordering::Relaxed);
        let more = more.iter().map(|[name, value]| Tag::custom(*name, [*value]));
        let tags = [Tag::public_key(keys_of("bot").public_key())].into_iter().chain(more);
        let author = self.keys.public_key();
        let mut rumor = UnsignedEvent::new(author, date.into(), kind.into(), tags, content);
        rumor.ensure_id();
        rumor
    }

    /// Seals and wraps a rumor for the bot, dated at random in the last two days.
    pub fn wrap(&self, rumor: &UnsignedEvent) -> Event {
        self.wrap_dated(rumor, now() - fastrand::u64(..TWO_DAYS))
    }

    /// The same, with this date.
    pub fn wrap_dated(&self, rumor: &UnsignedEvent, date: Timestamp) -> Event {
        self.wrap_altered(rumor, date, |_| ())
    }

    /// The same, with a seal that `alter` may change after it has been signed.
    pub fn wrap_altered(
        &self,
        rumor: &UnsignedEvent,
        date: Timestamp,
        alter: impl FnOnce(&mut Event),
    ) -> Event {
        let (bot, throwaway) = (keys_of("bot").public_key(), Keys::generate());
        let encrypt = |keys: &Keys, text: String| keys.nip44_encrypt(&bot, &text).expect("it fits");
        let mut seal = signed(&self.keys, date, 13, vec![], &encrypt(&self.keys, rumor.as_json()));
        alter(&mut seal);
        let content = encrypt(&throwaway, seal.as_json());
        signed(&throwaway, date, 1059, vec![Tag::public_key(bot)], &content)
    }

    /// Writes to the bot on `relay`, and gives the message's id.
    pub fn say(&self, relay: &Relay, text: &str) -> String {
        let mut rumor = self.rumor(14, text, &[]);
        relay.inject(&self.wrap(&rumor));
        rumor.id().to_hex()
    }

    /// Writes to the bot with NIP-04.
    pub fn say_legacy(&self, relay: &Relay, text: &str) {
        let bot = keys_of("bot").public_key();
        let content = self.keys.nip04_encrypt(&bot, text).expect("the key is valid");
        relay.inject(&signed(&self.keys, now(), 4, vec![Tag::public_key(bot)], &content));
    }

    /// What the bot has sent them on `relay`, decrypted and sorted by date as a client does.
    /// A message that was wrapped twice is there twice.
    pub fn mail(&self, relay: &Relay) -> Vec<UnsignedEvent> {
        let (me, mut opened) = (self.keys.public_key().to_hex(), self.opened.lock());
        let open = |event: &Event| match event.kind.as_u16() {
            4 => {
                let content = self.keys.nip04_decrypt(&event.pubkey, &event.content);
                UnsignedEvent { content: content.expect("it opens"), ..event.clone().into() }
            }
            _ => extract_rumor(&self.keys, event).expect("it opens").rumor,
        };
        let events = relay.mail_for(&me).into_iter();
        let mut mail = Vec::from_iter(
            events.map(|event| opened.entry(event.id).or_insert_with(|| open(&event)).clone()),
        );
        let bot = keys_of("bot").public_key();
        mail.retain(|it| it.pubkey == bot && tags(&it.tags, "p") == [me.as_str()]);
        mail.sort_by_key(|rumor| (rumor.created_at, rumor.id));
        mail
    }

    /// The text of those messages.
    pub fn visible(&self, relay: &Relay) -> Vec<String> {
        let messages = self.mail(relay).into_iter().filter(|it| it.kind != Kind::Reaction);
        messages.map(|message| message.content).collect()
    }
}

fn signed(keys: &Keys, date: Timestamp, kind: u16, tags: Vec<Tag>, content: &str) -> Event {
    let event = UnsignedEvent::new(keys.public_key(), date, kind.into(), tags, content);
    event.finalize(keys).expect("the key is its author's")
}
