//! Proofs about what is not text: files, polls, cards, reactions and native payloads.

use chatpost::{Capability, Card, Chatpost, Media, MediaKind, Payload, Poll, SendOutcome};
use futures_util::TryStreamExt;

use super::bench::sent;
use super::{Bench, Proved, ShownFile, ensure};
use crate::{ACCOUNT, Fault, Mishap, Op, PUBLIC_URL};

/// The bytes of each file in the chat, fetched as the platform would where it has only an address.
async fn files(bench: &Bench, post: &Chatpost) -> Proved<Vec<Vec<u8>>> {
    let (mut files, proxy) = (Vec::new(), format!("{PUBLIC_URL}/media/{ACCOUNT}/"));
    for file in bench.subject.files(&bench.chat) {
        files.push(match file {
            ShownFile::Bytes(bytes) => bytes,
            ShownFile::Url(url) => {
                let served = post.media(ACCOUNT, url.trim_start_matches(&proxy)).await;
                let served = served.ok().flatten().ok_or(format!("{url} is not served"))?;
                let chunks = served.into_body().try_collect::<Vec<_>>().await;
                chunks?.concat()
            }
        });
    }
    Ok(files)
}

/// All that a person can read or click in the chat.
fn readable(bench: &Bench) -> String {
    let shown = bench.subject.shown(&bench.chat).into_iter();
    shown.flat_map(|it| std::iter::once(it.text).chain(it.links)).collect::<Vec<_>>().join(" ")
}

/// Not UTF-8, and different for each name.
fn content(name: &str) -> Vec<u8> {
    [b"\x89\xFF\r\n--\0", name.as_bytes()].concat()
}

fn file(name: &str) -> Media {
    Media::bytes(name, content(name))
}

pub(super) async fn files_arrive_whole(bench: Bench) -> Proved {
    let post = bench.start().await?;
    let names = ["a.png", "b.mp4", "c.mp3", "d.ogg", "ré sumé.pdf"];
    for name in names {
        let media = file(name).caption(format!("about {}", &name[..1]));
        let media = if name == "d.ogg" { media.kind(MediaKind::Voice) } else { media };
        sent(&post, bench.message().payload(media)).await?;
    }
    let (files, words) = (files(&bench, &post).await?, readable(&bench));
    ensure!(files == names.map(content), "the files were {files:?}");
    let captioned = names.iter().all(|name| words.contains(&format!("about {}", &name[..1])));
    ensure!(captioned, "the captions were {words:?}");

    let url = "https://example.org/cat.png";
    sent(&post, bench.message().payload(Media::url(url))).await?;
    let fetched = bench.subject.files(&bench.chat).contains(&ShownFile::Url(url.into()));
    ensure!(fetched || readable(&bench).contains(url), "a file on the web did not show");
    Ok(())
}

pub(super) async fn a_long_caption_overflows(bench: Bench) -> Proved {
    let (post, words) = (bench.start().await?, bench.facts.limit.max / 4);
    let caption = "word ".repeat(words);
    sent(&post, bench.message().payload(file("a.png").caption(caption))).await?;
    let (files, shown) =
        (files(&bench, &post).await?.len(), readable(&bench).matches("word").count());
    ensure!((files, shown) == (1, words), "{files} files showed, and {shown} of {words} words");
    Ok(())
}

pub(super) async fn an_album_keeps_its_order(bench: Bench) -> Proved {
    let (post, names) = (bench.start().await?, Vec::from_iter((0..12).map(|n| format!("{n}.png"))));
    let mut album = Vec::from_iter(names.iter().map(|name| file(name)));
    album[1].caption = "second".into();
    sent(&post, bench.message().payload(Payload::Album(album))).await?;
    let files = files(&bench, &post).await?;
    ensure!(files.iter().cloned().eq(names.iter().map(|it| content(it))), "it was {files:?}");
    ensure!(readable(&bench).contains("second"), "a caption was lost");
    Ok(())
}

pub(super) async fn a_file_is_never_posted_twice(bench: Bench) -> Proved {
    let post = bench.start().await?;
    let faults = [Fault::Before(Mishap::Reset), Fault::After(Mishap::Reset)];
    for (number, fault) in bench.possible(faults).into_iter().enumerate() {
        let name = format!("{number}.png");
        bench.subject.faults().on(Op::Send).inject(fault);
        let outcome = post.send(bench.message().payload(file(&name))).await;
        let copies = files(&bench, &post).await?.iter().filter(|it| **it == content(&name)).count();
        let honest = match outcome {
            Ok(SendOutcome::Sent(_)) => copies == 1,
            Ok(SendOutcome::UnknownAfterSend { .. }) => copies <= 1,
            _ => false,
        };
        ensure!(honest, "under {fault:?} it ended as {outcome:?}, with {copies} copies");
    }
    Ok(())
}

pub(super) async fn polls_lose_nothing(bench: Bench) -> Proved {
    let (post, poll) = (bench.start().await?, Poll::new("Lunch <now>?", ["soup & bread", "salad"]));
    sent(&post, bench.message().payload(poll.clone())).await?;
    let (polls, words) = (bench.subject.polls(&bench.chat), readable(&bench));
    let as_text = || poll.options.iter().chain([&poll.question]).all(|it| words.contains(it));
    let shows = if bench.can(Capability::Poll) { polls == [poll.clone()] } else { as_text() };
    ensure!(shows, "the polls were {polls:?}, and the words {words:?}");

    // More than any platform takes.
    let large = Poll::new("Which?", (0..40).map(|n| format!("choice{n}")));
    sent(&post, bench.message().payload(large)).await?;
    let count = readable(&bench).matches("choice").count();
    ensure!(count == 40, "{count} of a large poll's 40 options showed");
    Ok(())
}

pub(super) async fn cards_lose_nothing(bench: Bench) -> Proved {
    let (post, words) = (bench.start().await?, bench.facts.limit.max / 4);
    let (image, site) = ("https://example.org/card.png", "https://example.org/site");
    for (round, text) in ["Deploy it?".to_owned(), "word ".repeat(words)].into_iter().enumerate() {
        let card = Card::new(text).title("Release").field("Region", "north").image(image);
        sent(&post, bench.message().payload(card.button("Go", "go").link("Site", site))).await?;
        let buttons = bench.subject.buttons(&bench.chat).into_iter().map(|it| format!("{it:?}"));
        let files = bench.subject.files(&bench.chat).into_iter().map(|it| format!("{it:?}"));
        let all = readable(&bench) + &String::from_iter(buttons.chain(files));
        for wanted in ["Release", "Region", "north", image, "Go", "Site", site] {
            ensure!(all.matches(wanted).count() > round, "{wanted:?} is missing from {all:?}");
        }
    }
    let all = readable(&bench);
    ensure!(all.contains("Deploy it?") && all.matches("word").count() == words, "text was lost");
    Ok(())
}

pub(super) async fn reactions(bench: Bench) -> Proved {
    let (post, question) = (bench.start().await?, bench.subject.say(&bench.chat, "good?"));
    // Recovery repeats a reaction, so that has to succeed.
    for _ in 0..2 {
        sent(&post, bench.message().react(&question, "👍")).await?;
        let shown = bench.subject.reactions(&bench.chat, &question);
        ensure!(shown == ["👍"], "the reactions were {shown:?}");
    }
    Ok(())
}

pub(super) async fn native_payload(bench: Bench) -> Proved {
    let payload = bench.facts.native_payload.clone().ok_or("the subject has no native payload")?;
    sent(&bench.start().await?, bench.message().payload(Payload::Native(payload))).await?;
    ensure!(readable(&bench).contains("native"), "{:?} showed", bench.texts(&bench.chat));
    Ok(())
}
