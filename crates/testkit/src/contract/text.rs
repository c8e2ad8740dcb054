//! Proofs that text arrives whole, and stays text.

use chatpost::{Capability, Chunk, Payload};
use tokio::time::sleep;

use super::bench::{sent, until};
use super::{Bench, Proved, ensure};
use crate::{Op, secs};

/// Some platforms have no escape, and markup is broken with a character that shows nothing.
fn readable(text: &str) -> String {
    text.replace(['\u{200B}', '\u{200C}', '\u{2060}'], "")
}

pub(super) async fn text_stays_text(bench: Bench) -> Proved {
    let text = "*a* _b_ ~c~ `d` **e** ||f|| [g](h) <i>&amp; \\j \"k\" 語😀\n> l\n# m\n- n";
    let receipt = sent(&bench.start().await?, bench.message().plain(text)).await?;
    let shown = bench.subject.shown(&bench.chat);
    ensure!(
        matches!(&shown[..], [one] if readable(&one.text) == text),
        "{text:?} showed as {shown:?}"
    );
    let id = receipt.primary_id();
    ensure!(
        id.is_none() || id == shown[0].id.as_ref(),
        "the receipt has {id:?}, and the chat {shown:?}"
    );
    Ok(())
}

pub(super) async fn markdown_keeps_its_words_and_targets(bench: Bench) -> Proved {
    let targets = ["https://example.org/wiki/Mercury_(planet)", "https://example.org/?a_b=1&c_d=2"];
    let markdown = format!(
        "max_retry_count, a < b && c > d, **注意：**请重试 [one]({}) [two]({})\n\n7. seven\n\n```\nlet x = *y;\n```",
        targets[0], targets[1]
    );
    sent(&bench.start().await?, bench.message().markdown(markdown)).await?;
    let shown = bench.last(&bench.chat)?;
    let text = readable(&shown.text);
    for words in ["max_retry_count, a < b && c > d, 注意：请重试 one", "7. seven", "let x = *y;"]
    {
        ensure!(text.contains(words), "{words:?} is not in {text:?}");
    }
    for target in targets {
        ensure!(
            text.contains(target) || shown.links.iter().any(|it| it == target),
            "{target} is not in {shown:?}"
        );
    }
    Ok(())
}

pub(super) async fn long_text_fits_the_limit(bench: Bench) -> Proved {
    let (post, limit) = (bench.start().await?, bench.facts.limit);
    // One of each length in bytes, and one that markup has to escape.
    for character in ["a", "ø", "語", "😀", "<"] {
        let text = character.repeat(limit.max / limit.unit.measure(character) + 10);
        let before = bench.texts(&bench.chat).len();
        sent(&post, bench.message().plain(&text)).await?;
        let parts = &bench.texts(&bench.chat)[before..];
        let lengths: Vec<_> = parts.iter().map(|part| limit.unit.measure(part)).collect();
        ensure!(
            readable(&parts.concat()) == text,
            "a run of {character} showed as parts of {lengths:?}"
        );
        ensure!(
            lengths.iter().all(|&it| it <= limit.max),
            "parts of {lengths:?} {} showed",
            limit.unit
        );
        ensure!(
            character != "a" || lengths[0] > limit.max / 2,
            "the limit is not used: {lengths:?}"
        );
    }
    Ok(())
}

pub(super) async fn no_mass_mention(bench: Bench) -> Proved {
    let (post, at) = (bench.start().await?, bench.subject.editable_chat());
    for mention in &bench.facts.mentions {
        let text = format!("hello {mention} there");
        for payload in [
            Payload::plain(&text),
            Payload::markdown(&text),
            Payload::markdown(format!("**{text}**")),
            Payload::markdown(text.replacen('@', "@**", 1) + "**"),
        ] {
            sent(&post, bench.to(&at).payload(payload)).await?;
            ensure!(!bench.last(&at)?.pings, "{mention} pinged");
        }
        if bench.can(Capability::Edit) {
            let message = post.enqueue(bench.to(&at).plain("x")).await?;
            drop(message.edit(Payload::plain(&text)).await?.outcome().await);
            ensure!(!bench.last(&at)?.pings, "{mention} pinged in an edit");
        }
        sent(&post, bench.to(&at).markdown(&text).allow_mentions()).await?;
        ensure!(bench.last(&at)?.pings, "{mention} did not ping although that was asked for");
    }
    Ok(())
}

pub(super) async fn a_stream_ends_as_its_final(bench: Bench) -> Proved {
    let (post, at) = (bench.start().await?, bench.subject.editable_chat());
    let edits = bench.has_previews() && !bench.shows_drafts();
    let mut stream = post.context(bench.to(&at));
    for (more, so_far) in [("Half **bol", "Half "), ("d** and", "bold")] {
        stream.preview_update(Chunk::Text(more.into())).await?;
        if edits {
            let shows = || matches!(&bench.texts(&at)[..], [one] if readable(one).replace('*', "").contains(so_far));
            until(shows, || format!("after {more:?} the preview was {:?}", bench.texts(&at)))
                .await?;
        } else {
            sleep(secs(3)).await;
            ensure!(
                bench.texts(&at).is_empty(),
                "{:?} was posted before the end",
                bench.texts(&at)
            );
        }
    }
    ensure!(
        !bench.shows_drafts() || bench.subject.faults().count(Op::Edit) > 0,
        "no draft was shown"
    );
    stream.preview_update(Chunk::Text(" the end".into())).await?;
    let outcome = stream.commit().await?;
    let shown: Vec<_> = bench.texts(&at).iter().map(|text| readable(text)).collect();
    ensure!(
        outcome.failure().is_none() && shown == ["Half bold and the end"],
        "{outcome}, showing {shown:?}"
    );
    let posts = bench.subject.faults().count(Op::Send);
    ensure!(posts == 1, "it took {posts} posts, and should be finished in place");
    Ok(())
}
