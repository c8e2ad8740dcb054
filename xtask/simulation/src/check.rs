//! Compares what the platforms show with what was accepted. It sees the engine only as an operator does.

use std::sync::Arc;

use chatpost::{
    Chatpost, Error, EventEntry, EventState, LivePhase, MessageEntry, MessageId, MessageState,
    StepAction,
};

use crate::host::Host;
use crate::platform::{Platform, Stage};
use crate::script::words;
use crate::world::World;

/// What was asked of the engine, and what may excuse it.
#[derive(Default)]
pub(crate) struct Ledger {
    /// In the order in which they were accepted or asked, within a chat.
    pub(crate) expected: Vec<Expected>,
    pub(crate) revisions: Vec<Revision>,
    /// The requests that a platform refused for good.
    pub(crate) refused: Vec<String>,
    pub(crate) cancelled: Vec<MessageId>,
    pub(crate) retried: Vec<MessageId>,
    /// Retried or resolved after the storm, so they have no excuse left.
    pub(crate) mended: Vec<MessageId>,
    pub(crate) clock_set_back: bool,
    pub(crate) clock_set_forward: i64,
    pub(crate) turns: Vec<(Arc<Host>, String)>,
    /// Promises that were seen to break on the way.
    pub(crate) wrongs: Vec<String>,
    names: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Application,
    Turn,
}

/// A message that is to appear, or the answer to a question.
#[derive(Clone)]
pub(crate) struct Expected {
    pub(crate) name: String,
    pub(crate) words: usize,
    pub(crate) streamed: bool,
    pub(crate) interim: Option<String>,
    pub(crate) source: Source,
    pub(crate) at: (&'static str, String),
}

/// An edit, or with no words a delete, that may or may not have been accepted.
pub(crate) struct Revision {
    pub(crate) original: MessageId,
    pub(crate) name: String,
    pub(crate) words: usize,
}

pub(crate) struct Listing {
    pub(crate) messages: Vec<MessageEntry>,
    pub(crate) events: Vec<EventEntry>,
}

/// One word in a chat.
pub(crate) struct Word {
    pub(crate) word: String,
    pub(crate) provisional: bool,
    /// It is from the closing of an interrupted stream.
    closed: bool,
    haunted: bool,
    known: bool,
    at: (&'static str, String),
}

impl Ledger {
    pub(crate) fn next_name(&mut self, kind: char) -> String {
        self.names += 1;
        format!("{kind}{:02}", self.names)
    }

    pub(crate) fn question(&self, name: &str) -> Option<Expected> {
        self.expected.iter().find(|expected| expected.name == name).cloned()
    }
}

impl Expected {
    pub(crate) fn new(
        world: &World,
        name: &str,
        source: Source,
        platform: &Platform,
        chat: &str,
    ) -> Self {
        let (words, streamed) = ([1, 1, 4, 7][world.roll(..4)], world.roll(..4) == 0);
        Self {
            name: name.into(),
            words,
            streamed,
            interim: None,
            source,
            at: (platform.name, chat.into()),
        }
    }
}

impl Listing {
    pub(crate) async fn of(post: &Chatpost) -> Result<Self, Error> {
        Ok(Self {
            messages: post.messages(None, None, 1000).await?,
            events: post.events(None, None, 1000).await?,
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &MessageEntry> {
        let is_it = move |it: &&MessageEntry| {
            it.key.as_deref() == Some(name) || it.text().starts_with(name)
        };
        self.messages.iter().filter(is_it)
    }

    fn is_dead_letter(&self, name: &str) -> bool {
        let mut dead = self.events.iter().filter(|it| it.state == EventState::DeadLetter);
        dead.any(|entry| entry.event.as_ref().is_some_and(|event| event.text == name))
    }
}

pub(crate) fn shown(world: &World) -> Vec<Word> {
    let mut shown = Vec::new();
    for platform in &world.platforms {
        for message in platform.board.lock().messages.iter().filter(|message| !message.deleted) {
            shown.extend(message.text.split_whitespace().map(|word| Word {
                word: word.into(),
                provisional: message.stage != Stage::Final,
                closed: message.stage == Stage::Interrupted,
                haunted: message.haunted,
                known: message.known,
                at: (platform.name, message.chat.clone()),
            }));
        }
    }
    shown
}

macro_rules! demand {
    ($holds:expr, $($otherwise:tt)*) => {
        if !$holds {
            return Err(format!($($otherwise)*));
        }
    };
}

/// Nothing is lost, nothing is there twice, and whatever is listed as not sent has a reason to be.
pub(crate) fn outcomes(world: &World, listing: &Listing) -> Result<(), String> {
    let (ledger, shown) = (world.ledger.lock(), shown(world));
    ledger.wrongs.first().cloned().map_or(Ok(()), Err)?;
    let judge = Judge { world, ledger: &ledger, listing, shown: &shown };
    for word in shown.iter().filter(|it| !it.provisional && it.word.ends_with('x')) {
        demand!(judge.copies(&word.word) == 1, "{} is posted twice", word.word);
    }
    for expected in &ledger.expected {
        let dead_letter = listing.is_dead_letter(&expected.name);
        let interim = expected.interim.iter().map(|name| (name, 1));
        for (name, count) in interim.chain([(&expected.name, expected.words)]) {
            let entries = Vec::from_iter(listing.named(name));
            demand!(entries.len() <= 1, "{name} is stored twice");
            match entries.first() {
                _ if dead_letter => world.count("dead letters"),
                Some(entry) => judge.message(expected, &words(name, count), entry)?,
                // A stream that is cancelled early has no text to be found by.
                None => {
                    demand!(expected.streamed && !ledger.cancelled.is_empty(), "{name} is lost")
                }
            }
        }
    }
    for stray in shown.iter().filter(|word| word.provisional && !word.haunted) {
        let (word, platform) = (&stray.word, judge.platform(stray.at.0));
        let unsettled =
            word == "…" && platform.traits.anchored || !judge.can_always_settle(platform);
        let gave_up = ledger.refused.iter().any(|it| it.starts_with("edit"));
        // A stream that is never finished stays as it was closed.
        let was_closed =
            |it: &MessageEntry| it.state != MessageState::Sent && it.live != LivePhase::Idle;
        let interrupted = stray.closed && listing.messages.iter().any(was_closed);
        demand!(
            !stray.known && unsettled || gave_up || interrupted,
            "the preview {word} is left behind"
        );
    }
    Ok(())
}

/// Within a chat, messages are in the order of their acceptance, and answers in that of their questions.
pub(crate) fn order(world: &World, listing: &Listing) -> Result<(), String> {
    let (ledger, shown) = (world.ledger.lock(), shown(world));
    // A part that is held as unknown may land late, and an operator's retry comes when it comes.
    let is_excused = |entry: &MessageEntry| {
        entry.state == MessageState::UnknownAfterSend || ledger.retried.contains(&entry.id)
    };
    let mut last: Vec<(&Expected, usize)> = Vec::new();
    for expected in ledger.expected.iter().filter(|it| !listing.is_dead_letter(&it.name)) {
        let interim = expected.interim.iter().map(|name| (name, 1));
        for (name, count) in interim.chain([(&expected.name, expected.words)]) {
            for word in
                words(name, count).split(' ').filter(|_| !listing.named(name).any(is_excused))
            {
                let Some(place) = shown.iter().position(|it| it.word == word && !it.provisional)
                else {
                    continue;
                };
                let before = last
                    .iter()
                    .rfind(|(it, _)| it.at == expected.at && it.source == expected.source);
                if let Some(&(_, before)) = before {
                    demand!(before < place, "{word} came before {}", shown[before].word);
                }
                last.push((expected, place));
            }
        }
    }
    Ok(())
}

struct Judge<'a> {
    world: &'a World,
    ledger: &'a Ledger,
    listing: &'a Listing,
    shown: &'a [Word],
}

impl Judge<'_> {
    fn message(&self, expected: &Expected, text: &str, entry: &MessageEntry) -> Result<(), String> {
        use MessageState::*;
        let (ledger, name, state) = (self.ledger, &expected.name, entry.state);
        for word in self.shown.iter().filter(|it| text.contains(&it.word) && it.word.len() > 3) {
            demand!(word.at == expected.at, "{} is in the wrong chat", word.word);
        }
        let (all, cancelled) = (text.split(' ').count(), ledger.cancelled.contains(&entry.id));
        demand!(
            entry.text() == text || cancelled && expected.streamed,
            "{name} is listed without its text"
        );
        if let Some(revision) = self.listing.messages.iter().find(|it| it.revises == Some(entry.id))
        {
            return self.revision(text, entry, revision);
        }

        let there = self.words_there(text);
        let was_refused = ledger.refused.iter().any(|it| it.contains(&text[..3]) || it.contains('…'))
            // An anchor gives up rather than litter the chat.
            || entry.steps.iter().any(|step| step.action == StepAction::Anchor && step.attempts >= 10);
        let too_late = ledger.clock_set_forward > 86_000;
        let excused = match state {
            Sent => true,
            _ if ledger.mended.contains(&entry.id) && !cancelled => false,
            UnknownAfterSend => !self.can_always_settle(self.platform(expected.at.0)),
            Failed => was_refused,
            Cancelled => cancelled,
            Expired => too_late,
            PartialFailed => was_refused || cancelled || too_late,
            _ => false,
        };
        self.world.count(state.into());
        demand!(excused, "{name} is {state} for no reason: {}", entry.outcome);
        // A preview update stays on top of the final if a frozen owner makes it at any later time, or
        // if it lands late and the platform then takes no more edits.
        let uneditable =
            ledger.refused.iter().any(|it| it.starts_with("edit") && it.contains(&text[..3]));
        let on_top = |it: &Word| {
            it.provisional && it.at == expected.at && (it.haunted || uneditable && it.known)
        };
        let overwritten = self.shown.iter().any(on_top);
        demand!(
            state != Sent || there == all || overwritten,
            "{name} is sent, but {there} of its {all} words are there"
        );
        demand!(
            !matches!(state, Failed | Cancelled | Expired) || there == 0,
            "{name} is {state}, but is there"
        );
        Ok(())
    }

    fn revision(
        &self,
        text: &str,
        original: &MessageEntry,
        entry: &MessageEntry,
    ) -> Result<(), String> {
        let revision = self.ledger.revisions.iter().find(|it| it.original == original.id);
        let revision = revision.ok_or("a message was revised unasked")?;
        let haunted = self.shown.iter().any(|word| word.haunted);
        if entry.state == MessageState::Sent
            && !haunted
            && !self.ledger.retried.contains(&original.id)
        {
            let there =
                (self.words_there(text), self.words_there(&words(&revision.name, revision.words)));
            demand!(
                there == (0, revision.words),
                "{} is sent, but the chat has {there:?} old and new words",
                revision.name
            );
        }
        Ok(())
    }

    /// A look-up proves absence only where no frozen owner can be left.
    fn can_always_settle(&self, platform: &Platform) -> bool {
        platform.traits.searchable && !self.world.leased
    }

    fn words_there(&self, text: &str) -> usize {
        text.split(' ').filter(|word| self.copies(word) > 0).count()
    }

    fn copies(&self, word: &str) -> usize {
        self.shown.iter().filter(|it| it.word == word && !it.provisional).count()
    }

    fn platform(&self, name: &str) -> &Platform {
        self.world.platforms.iter().find(|it| it.name == name).expect("it is one of the world's")
    }
}
