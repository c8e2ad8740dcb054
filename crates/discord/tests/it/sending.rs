//! Addresses, replies, threads, rate limits and the token.

use chatpost::{Allow, Answer, Chunk, FailureKind, MessageAdapter, Turn};
use chatpost_discord::Config;
use chatpost_discord::fake::{FakeDiscord, Trouble};
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually, trickle};
use tokio::time::{Instant, sleep};

use crate::{ANN, DIRECT, GROUP, THREAD, mention, secs, start, to};

#[tokio::test(start_paused = true)]
async fn bad_ids_are_refused_before_any_call() {
    let (_rig, discord, post) = start().await;
    let named = ["0", "-5", "general", "200/../1"].map(chatpost_testkit::to);
    for message in named.into_iter().chain([to(GROUP).thread("x"), to(GROUP).reply_to("0")]) {
        let error = post.send(message.plain("hi")).await.unwrap_err().to_string();
        assert!(error.contains("a positive number"), "{error}");
    }
    assert_eq!(discord.faults.calls(), []);
}

#[test]
fn a_malformed_token_is_refused_and_a_reset_one_keeps_its_identity() {
    let build = |token: &str| Config::new(token).api_url("http://127.0.0.1").build();
    for token in ["", "two words", "line\nbreak", "sécret"] {
        assert!(build(token).unwrap_err().to_string().contains("one word of ASCII"));
    }
    for token in ["MTIzNDU.old.secret", "Bot MTIzNDU.new.secret\n"] {
        assert_eq!(build(token).unwrap().profile().identity, "12345");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_cannot_be_made_arrives_as_an_ordinary_message() {
    let (_rig, discord, post) = start().await;
    let (deleted, unreadable) = (discord.say(GROUP, ANN, "?"), discord.say(THREAD, ANN, "?"));
    discord.remove(deleted);
    discord.trouble(THREAD, Trouble::NoHistory);
    for (channel, question) in [(GROUP, deleted), (THREAD, unreadable)] {
        let reply = to(channel).plain("!").reply_to(question.to_string());
        post.send(reply).await.unwrap().into_result().unwrap();
        assert!(matches!(&discord.messages(channel)[..], [only] if only.reply_to.is_none()));
    }
}

#[tokio::test(start_paused = true)]
async fn two_threads_are_answered_in_place_across_a_restart() {
    let (rig, discord, post) = start().await;
    let handler = async |turn: Turn| {
        turn.say("Thinking").await?;
        Ok(Answer::stream(trickle(
            [turn.text().to_owned(), " and".into(), " more".into()],
            secs(3),
        )))
    };
    rig.serve(&post, Allow::anyone(), handler);
    sleep(secs(2)).await;
    let threads = [THREAD, THREAD + 1];
    let questions = threads.map(|thread| discord.say(thread, ANN, &mention(thread)));
    eventually(|| threads.iter().all(|&thread| discord.visible(thread).len() == 2)).await;
    rig.kill(post).await;

    rig.serve(&rig.start(discord.adapter()).await, Allow::anyone(), handler);
    sleep(secs(60)).await;
    for (thread, question) in threads.into_iter().zip(questions) {
        assert_eq!(discord.visible(thread), ["Thinking".into(), format!("{thread} and more")]);
        assert_eq!(discord.messages(thread)[1].reply_to, Some(question));
    }
    assert!(discord.faults.calls().iter().all(|call| ["", "300", "301"].contains(&&*call.chat)));
}

#[tokio::test(start_paused = true)]
async fn both_ways_to_name_a_thread_share_one_order() {
    let (_rig, discord, post) = start().await;
    discord.faults.on(Op::Send).inject(Fault::Slow(secs(5)));
    post.enqueue(to(GROUP).thread(THREAD.to_string()).plain("one")).await.unwrap();
    post.send(to(THREAD).plain("two")).await.unwrap().into_result().unwrap();
    assert_eq!(discord.visible(THREAD), ["one", "two"]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_whose_thread_was_archived_still_ends_as_its_final() {
    let (_rig, discord, post) = start().await;
    let mut stream = post.context(to(THREAD));
    stream.preview_update(Chunk::Text("Half".into())).await.unwrap();
    eventually(|| discord.visible(THREAD) == ["Half"]).await;
    discord.trouble(THREAD, Trouble::Archived);
    stream.preview_update(Chunk::Text(" and the rest".into())).await.unwrap();
    stream.commit().await.unwrap().into_result().unwrap();
    eventually(|| discord.visible(THREAD) == ["Half and the rest"]).await;
}

#[tokio::test(start_paused = true)]
async fn buckets_are_learnt_from_headers_and_kept_for_each_channel() {
    for pacing in [true, false] {
        let (rig, discord) = (Rig::new(), FakeDiscord::start());
        let options = chatpost::AccountOptions::default().pacing(pacing);
        let (post, started) = (rig.start_with(discord.adapter(), options).await, Instant::now());
        discord.enforce_rate_limits(3);
        for number in 0..12 {
            post.enqueue(to(GROUP).plain(number.to_string())).await.unwrap();
        }
        post.send(to(DIRECT).plain("hi")).await.unwrap().into_result().unwrap();
        assert!(started.elapsed() < secs(2));
        post.drain().await.unwrap();
        assert_eq!((discord.visible(GROUP).len(), discord.throttled()), (12, 0));
        assert!(started.elapsed() < secs(18), "{:?}", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_429_holds_its_own_channel_for_as_long_as_it_says() {
    let (_rig, discord, post) = start().await;
    let (wait, started) = (secs(81) / 2, Instant::now());
    discord.faults.on(Op::Send).in_chat(GROUP).inject(Fault::Before(Mishap::RateLimit(wait)));
    let held = post.enqueue(to(GROUP).plain("hi")).await.unwrap();
    sleep(secs(1)).await;
    post.send(to(DIRECT).plain("hi")).await.unwrap().into_result().unwrap();
    assert!(started.elapsed() < secs(2));
    held.outcome().await.into_result().unwrap();
    assert!((wait..wait + secs(1)).contains(&started.elapsed()), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_revoked_token_pauses_the_account_until_it_is_replaced() {
    let (rig, discord, post) = start().await;
    discord.replace_token("NDI0MjQy.another.token");
    for text in ["one", "two", "three"] {
        post.enqueue(to(GROUP).plain(text)).await.unwrap();
    }
    sleep(secs(120)).await;
    assert_eq!(post.health()[0].paused.as_ref().map(|it| it.kind), Some(FailureKind::Auth));
    assert_eq!(discord.faults.calls().len(), 1);
    rig.kill(post).await;

    rig.start(discord.adapter()).await.drain().await.unwrap();
    assert_eq!(discord.visible(GROUP), ["one", "two", "three"]);
}

#[tokio::test(start_paused = true)]
async fn a_queue_waits_for_its_account_to_be_registered() {
    let (rig, discord, post) = start().await;
    discord.server.set_reachable(false);
    post.enqueue(to(GROUP).plain("hi")).await.unwrap();
    sleep(secs(1) / 10).await;
    rig.kill(post).await;
    discord.server.set_reachable(true);

    let post = rig.builder().start().await.unwrap();
    let attempts = async || post.messages(None, None, 1).await.unwrap()[0].attempts;
    let before = attempts().await;
    sleep(secs(600)).await;
    assert_eq!((attempts().await, discord.faults.calls().len()), (before, 0));
    post.add_account(chatpost_testkit::ACCOUNT, discord.adapter(), Default::default())
        .await
        .unwrap();
    post.drain().await.unwrap();
    assert_eq!(discord.visible(GROUP), ["hi"]);
}

#[tokio::test(start_paused = true)]
async fn a_message_to_a_users_id_says_what_a_chat_is() {
    let (_rig, _discord, post) = start().await;
    let outcome = post.send(to(ANN).plain("hi")).await.unwrap();
    assert!(outcome.failure().unwrap().detail.contains("a channel's id"), "{outcome}");
}
