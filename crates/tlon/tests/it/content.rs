//! Files, reactions and what else is not text, in both directions.

use std::sync::{Arc, Mutex};

use chatpost::public::is_public;
use chatpost::{
    AccountOptions, Allow, Answer, Attachment, Chatpost, Event, EventKind, FailureKind, Media,
    MediaKind, MessageAdapter, Payload, Turn,
};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, eventually, to};
use chatpost_tlon::Config;
use chatpost_tlon::fake::{CLUB, CODE, FakeTlon, NEST, SHIP, Storage};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{ANN, BOB, listening, secs, sent, start};

type Heard = Arc<Mutex<Vec<Event>>>;

async fn listen(rig: &Rig, tlon: &FakeTlon) -> (Chatpost, Heard) {
    let options = AccountOptions::default().all_events(true);
    let (post, heard) = (rig.start_with(tlon.adapter(), options).await, Heard::default());
    let ears = heard.clone();
    rig.serve(&post, Allow::anyone(), move |turn: Turn| {
        ears.lock().unwrap().push(turn.event().clone());
        async { Ok(Answer::nothing()) }
    });
    listening(&post).await;
    (post, heard)
}

async fn taken(heard: &Heard) -> Vec<Event> {
    sleep(secs(30)).await;
    std::mem::take(&mut heard.lock().unwrap())
}

fn at(url: String) -> Attachment {
    Attachment::new(MediaKind::Document, "file".into(), None, url)
}

#[test]
fn only_addresses_on_the_internet_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.9 172.31.0.1 192.0.0.8 \
        192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 \
        2001::1 2001:db8::1 2002:a00:1:: fd00::1 fe80::1 ff02::1";
    for (addresses, public) in [(private, false), ("100.128.0.1 172.32.0.1 2001:200::1", true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), public, "{address}");
        }
    }
}

#[tokio::test]
async fn an_attachment_on_this_machine_is_refused_before_any_connection() {
    let (tlon, storage) = (FakeTlon::start(), Storage::start());
    let adapter = Config::new(tlon.server.url(), SHIP, CODE).build().unwrap();
    for origin in ["https://127.0.0.1", "https://localhost", "http://127.0.0.1"] {
        let file = at(format!("{origin}:{}/0", storage.address().port()));
        let failure = adapter.download(&file, 99).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Permission, "{origin}");
    }
    assert!(storage.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_download_has_no_cookie_follows_no_redirect_and_stops_at_its_limit() {
    let (rig, tlon, elsewhere) = (Rig::new(), FakeTlon::start(), Storage::start());
    let adapter = tlon.adapter();
    let post = rig.start(adapter.clone()).await;
    let file = at(tlon.storage.upload(b"12345"));
    sent(&post, to(ANN).plain(format!("http://{}/0", elsewhere.address()))).await;

    assert_eq!(adapter.download(&file, 5).await.unwrap(), &b"12345"[..]);
    assert_eq!(adapter.download(&file, 4).await.unwrap_err().kind, FailureKind::InvalidPayload);
    let moved = at(tlon.storage.redirect(&format!("http://{}/0", elsewhere.address())));
    assert_eq!(adapter.download(&moved, 5).await.unwrap_err().kind, FailureKind::Permission);
    let requests = tlon.storage.requests();
    assert!(requests.len() == 3 && !requests.concat().contains("cookie"), "{requests:?}");
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_local_file_needs_a_public_url_and_outlives_its_original_and_a_kill() {
    let (rig, tlon, post) = start().await;
    let path = rig.path().with_file_name("notes.pdf");
    std::fs::write(&path, "notes").unwrap();
    let message = || to(NEST).payload(Media::path(&path));
    assert!(post.send(message()).await.unwrap_err().to_string().contains("public_url"));
    rig.kill(post).await;

    let start =
        || rig.builder().public_url("https://bot.invalid").account(ACCOUNT, tlon.adapter()).start();
    tlon.server.set_reachable(false);
    let post = start().await.unwrap();
    post.enqueue(message()).await.unwrap();
    std::fs::remove_file(&path).unwrap();
    rig.kill(post).await;
    tlon.server.set_reachable(true);
    let post = start().await.unwrap();
    eventually(|| tlon.messages(NEST).len() == 1).await;

    let blob: Value = serde_json::from_str(tlon.messages(NEST)[0].blob.as_ref().unwrap()).unwrap();
    assert_eq!((&blob[0]["name"], &blob[0]["size"]), (&json!("notes.pdf"), &json!(5)));
    let name = blob[0]["fileUri"].as_str().unwrap().rsplit('/').next().unwrap();
    let mut served = post.media(ACCOUNT, name).await.unwrap().unwrap().into_body();
    assert_eq!(futures_util::StreamExt::next(&mut served).await.unwrap().unwrap(), "notes");
}

#[tokio::test(start_paused = true)]
async fn images_share_a_message_and_a_mixed_album_keeps_its_order() {
    let (_rig, tlon, post) = start().await;
    let file = |name: &str| Media::url(format!("https://files.invalid/{name}")).caption(&name[..1]);
    for names in [["a.png", "b.png"], ["c.mp4", "d.png"]] {
        sent(&post, to(ANN).payload(Payload::Album(names.map(file).into()))).await;
    }
    let words = |text: &String| text.split_whitespace().collect::<String>();
    assert_eq!(Vec::from_iter(tlon.visible(ANN).iter().map(words)), ["ab", "c", "d"]);
    let blob: Value = serde_json::from_str(tlon.messages(ANN)[1].blob.as_ref().unwrap()).unwrap();
    assert_eq!((&blob[0]["type"], &blob[0]["size"]), (&json!("video"), &json!(-1)));
}

#[tokio::test(start_paused = true)]
async fn reactions_reach_posts_and_replies_everywhere_and_a_missing_message_is_reported() {
    let (_rig, tlon, post) = start().await;
    for chat in [ANN, CLUB, NEST] {
        let top = tlon.say(chat, None, ANN, "top");
        let reply = tlon.say(chat, Some(&top), ANN, "reply");
        for id in [&top, &reply] {
            tlon.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
            sent(&post, to(chat).thread(top.as_str()).react(id.as_str(), "👍")).await;
            assert_eq!(tlon.reactions(chat, id), ["👍"], "{chat}");
        }
        tlon.remove(chat, &top);
        let outcome = post.send(to(chat).react(top.as_str(), "👍")).await.unwrap();
        assert!(outcome.into_result().is_err(), "{chat}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_channels_reactions_are_heard_one_by_one_also_after_a_restart() {
    let (rig, tlon) = (Rig::new(), FakeTlon::start());
    let (post, heard) = listen(&rig, &tlon).await;
    sent(&post, to(NEST).plain("vote")).await;
    let (ours, theirs) = (tlon.messages(NEST).remove(0).id, tlon.say(NEST, None, BOB, "chatter"));
    let told = |event: Event| match event.kind {
        EventKind::Reaction { emoji, added } => format!("{} {emoji} {added}", event.sender.id),
        other => format!("{other:?}"),
    };
    tlon.react(NEST, &theirs, ANN, Some("👀"));
    tlon.react(NEST, &ours, ANN, Some("👍"));
    tlon.react(NEST, &ours, BOB, Some("👎"));
    let events = Vec::from_iter(taken(&heard).await.into_iter().map(told));
    assert_eq!(events, ["~nec 👍 true", "~sampel-palnet 👎 true"]);

    rig.kill(post).await;
    let (_post, heard) = listen(&rig, &tlon).await;
    tlon.react(NEST, &ours, ANN, Some("🎉"));
    let events = Vec::from_iter(taken(&heard).await.into_iter().map(told));
    assert_eq!(events, ["~nec 👍 false", "~nec 🎉 true"]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_in_a_joined_thread_is_heard_with_its_quote_image_edits_and_deletion() {
    let (rig, tlon) = (Rig::new(), FakeTlon::start());
    let (post, heard) = listen(&rig, &tlon).await;
    sent(&post, to(NEST).plain("topic")).await;
    let top = tlon.messages(NEST).remove(0).id;
    let cite = json!({ "nest": NEST, "where": format!("/msg/{}", top.replace('.', "")) });
    let image = json!({ "src": "https://files.invalid/a.png", "alt": "", "width": 1, "height": 1 });
    let story = json!([{ "block": { "cite": { "chan": cite } } }, { "block": { "image": image } }]);
    let id = tlon.write(NEST, Some(&top), ANN.into(), story);
    tlon.edit(NEST, &id, "second");
    tlon.edit(NEST, &id, "third");
    tlon.remove(NEST, &id);

    use EventKind::{Deleted, Edited, Message};
    let events = taken(&heard).await;
    let kinds = Vec::from_iter(events.iter().map(|event| event.kind.clone()));
    assert_eq!(kinds, [Message, Edited, Edited, Deleted]);
    assert!(events.iter().all(|event| event.message_id.as_str() == id));
    assert_eq!(events[0].quoted.as_ref().unwrap().id.as_str(), top);
    assert_eq!((&*events[0].attachments[0].name, &*events[2].text), ("a.png", "third"));
}

#[tokio::test(start_paused = true)]
async fn deep_quotes_do_not_multiply_a_text() {
    let (rig, tlon) = (Rig::new(), FakeTlon::start());
    let (_post, heard) = listen(&rig, &tlon).await;
    let words = json!("a\n".repeat(1000));
    let quotes = (0..50).fold(words, |inner, _| json!({ "blockquote": [inner] }));
    tlon.write(ANN, None, ANN.into(), json!([{ "inline": [quotes] }]));
    let text = taken(&heard).await.remove(0).text;
    assert_eq!(text.matches('a').count(), 1000);
    assert!(text.len() < 15_000, "{}", text.len());
}

#[tokio::test(start_paused = true)]
async fn a_reactions_event_does_not_hold_all_the_others() {
    let (rig, tlon) = (Rig::new(), FakeTlon::start());
    let (post, heard) = listen(&rig, &tlon).await;
    sent(&post, to(NEST).plain("vote")).await;
    let id = tlon.messages(NEST).remove(0).id;
    let reacts = Value::from_iter((0..20).map(|it| (format!("~ship-{it}"), "👍")));
    let change = json!({ "post": { "id": id, "r-post": { "reacts": reacts } } });
    let fact = json!({ "nest": NEST, "response": change });
    tlon.push_event(&json!({ "id": 2, "response": "diff", "json": fact }).to_string());
    assert_eq!(taken(&heard).await.len(), 20);
    assert!(rig.stored_text().matches("~ship-19").count() < 10);
}
