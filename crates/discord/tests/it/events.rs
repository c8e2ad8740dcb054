//! Commands, attachments and threads.

use chatpost::{
    AccountOptions, Allow, Attachment, Chatpost, DropReason, EventKind, MediaKind, MessageAdapter,
    ReceiveHealth, Turn,
};
use chatpost_discord::builder::CreateMessage;
use chatpost_discord::fake::{FakeDiscord, INTERACTION_TOKEN, Message};
use chatpost_testkit::contract::Act;
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually, trickle};
use serde_json::json;
use tokio::time::sleep;

use crate::{ANN, DIRECT, GROUP, THREAD, health, listening, mention, secs, start, to};

const ROLL: Act<'_> = Act::Command { name: "roll", arguments: "2d6" };

async fn roll(discord: &FakeDiscord, post: &Chatpost) {
    eventually(|| health(post) == ReceiveHealth::Live).await;
    sleep(secs(1)).await;
    discord.act(GROUP, ANN, ROLL);
}

#[tokio::test(start_paused = true)]
async fn only_the_first_answer_to_a_command_replaces_thinking_and_only_once() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        assert!(!turn.raw().contains(INTERACTION_TOKEN));
        turn.say("rolling").await?;
        Ok("seven")
    });
    discord.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    roll(&discord, &post).await;
    sleep(secs(60)).await;
    assert_eq!(discord.visible(GROUP), ["rolling", "seven"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_cannot_replace_thinking_removes_it_and_stays_first() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        turn.say(chatpost_discord::native(&CreateMessage::new().content("rolling"))).await?;
        Ok("seven")
    });
    roll(&discord, &post).await;
    sleep(secs(60)).await;
    assert_eq!(discord.visible(GROUP), ["rolling", "seven"]);
}

#[tokio::test(start_paused = true)]
async fn a_streamed_answer_to_a_command_replaces_thinking() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |_: Turn| {
        Ok(chatpost::Answer::stream(trickle(["one ", "two ", "three"], secs(3))))
    });
    roll(&discord, &post).await;
    sleep(secs(60)).await;
    assert_eq!(discord.visible(GROUP), ["one two three"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_outlasts_its_token_is_an_ordinary_message() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |_: Turn| Ok("seven"));
    discord.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(16 * 60))));
    roll(&discord, &post).await;
    sleep(secs(17 * 60)).await;
    assert_eq!(discord.visible(GROUP), ["", "seven"]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_command_ends_a_turn_and_leaves_nothing_thinking() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        turn.stopped().await;
        Ok("stopped")
    });
    eventually(|| health(&post) == ReceiveHealth::Live).await;
    sleep(secs(1)).await;
    discord.say(DIRECT, ANN, "work");
    sleep(secs(20)).await;
    discord.act(DIRECT, ANN, Act::Command { name: "stop", arguments: "" });
    sleep(secs(30)).await;
    assert_eq!(discord.visible(DIRECT), ["stopped"]);
}

#[tokio::test(start_paused = true)]
async fn a_download_goes_to_no_other_host() {
    let (discord, other) = (FakeDiscord::start(), FakeDiscord::start());
    let elsewhere = format!("{}/attachments/1/0", other.server.url());
    discord.redirect_downloads(&elsewhere);
    for handle in [format!("{}/attachments/1/0", discord.server.url()), elsewhere] {
        let file = Attachment::new(MediaKind::Document, "a".into(), None, handle);
        discord.adapter().download(&file, 100).await.unwrap_err();
    }
    assert_eq!((discord.faults.calls().len(), other.faults.calls().len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn talk_is_answered_in_a_thread_that_the_bot_has_posted_in() {
    let (rig, discord) = (Rig::new(), FakeDiscord::start());
    discord.grant_message_content();
    let adapter = discord.config().message_content(true).build().unwrap();
    let post = rig.start_with(adapter, AccountOptions::default()).await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| Ok(format!("re {}", turn.text())));
    eventually(|| health(&post) == ReceiveHealth::Live).await;
    for text in ["before".into(), mention("hello"), "after".into()] {
        sleep(secs(5)).await;
        discord.say(THREAD, ANN, &text);
        discord.say(GROUP, ANN, &text);
    }
    sleep(secs(5)).await;
    assert_eq!(discord.visible(THREAD), ["re hello", "re after"]);
    assert_eq!(discord.visible(GROUP), ["re hello"]);
}

#[tokio::test(start_paused = true)]
async fn talk_whose_text_is_withheld_starts_no_turn_in_a_thread() {
    let (_rig, discord, post, heard) = listening().await;
    post.send(to(THREAD).plain("hello")).await.unwrap().into_result().unwrap();
    discord.say(THREAD, ANN, "chat");
    discord.say(THREAD, ANN, &mention("a question"));
    sleep(secs(5)).await;
    assert_eq!(heard.texts(), ["a question"]);
}

#[tokio::test(start_paused = true)]
async fn a_command_with_no_answer_leaves_nothing_thinking() {
    for allow in [Allow::anyone(), Allow::senders(["1"])] {
        let (rig, discord, post) = start().await;
        rig.serve(&post, allow, async |_: Turn| Ok(()));
        roll(&discord, &post).await;
        sleep(secs(10)).await;
        assert_eq!(discord.messages(GROUP), []);
        // Its "thinking" was there, and came back as an event.
        assert_eq!(post.health()[0].dropped.get(&DropReason::Ignored), Some(&1));
    }
}

#[tokio::test(start_paused = true)]
async fn thinking_stays_for_what_a_turn_with_no_answer_has_said() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        turn.say("seven").await?;
        Ok(())
    });
    discord.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(30))));
    roll(&discord, &post).await;
    sleep(secs(10)).await;
    let thinking = discord.messages(GROUP).remove(0).id;
    sleep(secs(60)).await;
    let [answer] = &discord.messages(GROUP)[..] else { panic!() };
    assert_eq!((answer.id, &*answer.content), (thinking, "seven"));
}

#[tokio::test(start_paused = true)]
async fn a_post_that_no_session_saw_joins_its_thread_for_history_too() {
    let (rig, discord) = (Rig::new(), FakeDiscord::start());
    discord.grant_message_content();
    let start = async || rig.start(discord.config().message_content(true).build().unwrap()).await;
    let echo = async |turn: Turn| Ok(format!("re {}", turn.text()));
    let post = start().await;
    rig.serve(&post, Allow::anyone(), echo);
    sleep(secs(5)).await;
    rig.kill(post).await;
    sleep(secs(200)).await;

    let post = start().await;
    for channel in [THREAD, GROUP] {
        post.send(to(channel).plain("news")).await.unwrap().into_result().unwrap();
        discord.say(channel, ANN, "why?");
    }
    rig.serve(&post, Allow::anyone(), echo);
    sleep(secs(30)).await;
    assert_eq!(discord.visible(THREAD), ["news", "re why?"]);
    assert_eq!(discord.visible(GROUP), ["news"]);
}

#[tokio::test(start_paused = true)]
async fn a_forwarded_message_is_a_quote_with_its_files() {
    let (rig, discord, post) = start().await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        let (quoted, files) = (turn.event().quoted.clone().unwrap(), &turn.event().attachments);
        Ok(format!("{} {} {}", quoted.id, quoted.text.unwrap(), files[0].name))
    });
    sleep(secs(2)).await;
    let file = json!({ "id": "1", "filename": "log", "url": discord.server.url() });
    let fields = json!({
        "message_reference": { "type": 1, "message_id": "55", "channel_id": "200" },
        "message_snapshots": [{ "message": { "content": "it broke", "attachments": [file] } }],
    });
    discord.post(Message { channel: DIRECT, author: ANN, fields, ..Message::default() });
    sleep(secs(5)).await;
    assert_eq!(discord.visible(DIRECT), ["55 it broke log"]);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_weeks_later_still_names_the_author() {
    let (rig, discord) = (Rig::new(), FakeDiscord::start());
    let start = async || {
        let options = AccountOptions::default().all_events(true);
        let post = rig.start_with(discord.adapter(), options).await;
        rig.serve(&post, Allow::anyone(), async |turn: Turn| {
            let event = turn.event();
            Ok(format!("{} by {}", event.kind == EventKind::Deleted, event.sender.id))
        });
        sleep(secs(30)).await;
        post
    };
    let post = start().await;
    discord.say(DIRECT, ANN, "oops");
    sleep(secs(5)).await;
    rig.kill(post).await;
    rig.downtime(secs(29 * 86_400));

    let _post = start().await;
    discord.act(DIRECT, ANN, Act::Delete);
    sleep(secs(5)).await;
    assert_eq!(discord.visible(DIRECT), ["false by 7", "true by 7"]);
}
