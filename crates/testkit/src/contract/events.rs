//! Proofs that what people do, other than write, reaches the handler as what it is.

use std::sync::Arc;

use chatpost::{AccountOptions, Answer, Card, Event, EventKind, Payload, Turn, TurnError};
use parking_lot::Mutex;

use super::bench::{Listener, sent, until};
use super::{Act, Bench, Proved, ensure};
use crate::secs;

type Heard = Arc<Mutex<Vec<Event>>>;

/// A bot that hears every kind of event, and says back the text of presses and commands.
async fn listen(bench: &Bench) -> Proved<(Listener, Heard)> {
    let (heard, options) = (Heard::default(), AccountOptions::default().all_events(true));
    let ears = heard.clone();
    let handler = async move |turn: Turn| {
        ears.lock().push(turn.event().clone());
        Ok(match turn.event().kind {
            EventKind::Press { .. } | EventKind::Command { .. } => {
                Payload::plain(format!("re: {}", turn.text())).into()
            }
            _ => Answer::nothing(),
        })
    };
    Ok((bench.start_serving(options, handler).await?, heard))
}

async fn hears(heard: &Heard, count: usize) -> Proved<Event> {
    until(|| heard.lock().len() >= count, || format!("it heard only {:?}", heard.lock())).await?;
    Ok(heard.lock()[count - 1].clone())
}

async fn answers(bench: &Bench, text: &str, copies: usize) -> Proved {
    let seen = || format!("{:?} showed, and not {text:?}", bench.texts(&bench.chat));
    until(|| bench.copies_of(text) == copies, seen).await?;
    let acked = || bench.subject.unacked().unwrap_or_default() == 0;
    until(acked, || "the interaction was not acknowledged".into()).await
}

pub(super) async fn presses(bench: Bench) -> Proved {
    let ((bot, heard), value) = (listen(&bench).await?, format!("<é&\"{}", "v".repeat(59)));
    let card = Card::new("Deploy?").button("Stop", "stop").button("Go", &value);
    sent(&bot.post, bench.message().payload(card)).await?;
    // The same button twice is two presses, not a redelivery.
    for count in 1..=2 {
        bench.subject.act(&bench.chat, Act::Press { label: "Go" });
        let kind = hears(&heard, count).await?.kind;
        ensure!(kind == EventKind::Press { value: value.clone() }, "a press came as {kind:?}");
        answers(&bench, &format!("re: {value}"), count).await?;
    }
    Ok(())
}

pub(super) async fn commands(bench: Bench) -> Proved {
    let (_bot, heard) = listen(&bench).await?;
    bench.subject.act(&bench.chat, Act::Command { name: "roll", arguments: "2d6" });
    let kind = hears(&heard, 1).await?.kind;
    ensure!(kind == EventKind::Command { name: "roll".into() }, "a command came as {kind:?}");
    answers(&bench, "re: /roll 2d6", 1).await
}

pub(super) async fn attachments(bench: Bench) -> Proved {
    let (bytes, got) = (b"\x89\xFF\r\n\0 a file".repeat(9), Arc::new(Mutex::new(None)));
    let keep = got.clone();
    let handler = async move |turn: Turn| -> Result<Answer, TurnError> {
        let attachment = turn.event().attachments.first().cloned().ok_or("no attachment")?;
        let file = turn.download(&attachment).await?;
        *keep.lock() = Some((attachment, file));
        Ok(Answer::nothing())
    };
    let _bot = bench.start_serving(AccountOptions::default(), handler).await?;
    bench.subject.act(&bench.chat, Act::Attach { name: "notes.pdf", bytes: &bytes });
    until(|| got.lock().is_some(), || "no attachment was downloaded".into()).await?;
    let (attachment, file) = got.lock().take().ok_or("it is gone")?;
    ensure!(attachment.name == "notes.pdf" && file == bytes, "{attachment:?} held {file:?}");

    let over = bench.adapter.download(&attachment, bytes.len() - 1);
    let over = tokio::time::timeout(secs(60), over).await;
    ensure!(matches!(over, Ok(Err(_))), "a download over its limit gave {over:?}");
    Ok(())
}

/// A person writes, and then does each of these things to their message.
async fn hears_each(bench: &Bench, acts: &[(Act<'_>, EventKind)]) -> Proved {
    let (_bot, heard) = listen(bench).await?;
    let message = bench.subject.say(&bench.chat, "first");
    hears(&heard, 1).await?;
    for ((act, kind), count) in acts.iter().zip(2..) {
        bench.subject.act(&bench.chat, *act);
        let event = hears(&heard, count).await?;
        let has_text = !matches!(act, Act::Edit { text } if event.text != *text);
        let right = event.kind == *kind && event.message_id == message && has_text;
        ensure!(right, "{act:?} came as {event:?}");
    }
    Ok(())
}

pub(super) async fn hears_edits(bench: Bench) -> Proved {
    let edit = |text| (Act::Edit { text }, EventKind::Edited);
    hears_each(&bench, &[edit("second"), edit("third")]).await
}

pub(super) async fn hears_deletions(bench: Bench) -> Proved {
    hears_each(&bench, &[(Act::Delete, EventKind::Deleted)]).await
}

pub(super) async fn hears_reactions(bench: Bench) -> Proved {
    let react = |added| {
        (Act::React { emoji: "👍", added }, EventKind::Reaction { emoji: "👍".into(), added })
    };
    hears_each(&bench, &[react(true), react(false), react(true)]).await
}
