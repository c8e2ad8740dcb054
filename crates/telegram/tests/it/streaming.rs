//! Previews, drafts and anchors.

use std::time::Duration;

use chatpost::{AccountOptions, Allow, Answer, Chatpost, Chunk, SendContext, Turn};
use chatpost_telegram::fake::{FakeTelegram, Trouble};
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually, to, trickle};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{secs, start};

async fn previewing(post: &Chatpost, telegram: &FakeTelegram, text: &str) -> SendContext {
    let mut context = post.context(to("5").wait_at_most(secs(600)));
    context.preview_update(Chunk::Text(text.into())).await.unwrap();
    eventually(|| telegram.visible(5).len() == 1).await;
    sleep(secs(1) / 10).await;
    context
}

#[tokio::test(start_paused = true)]
async fn nine_thousand_characters_show_once_although_an_edit_lands_after_the_end() {
    let (_rig, telegram, post) = start().await;
    telegram.enforce_rate_limits();
    let sentences: Vec<_> =
        (0..450).map(|number| format!("Sentence **{number:04}** here. ")).collect();
    telegram.faults.on(Op::Edit).after(4).inject(Fault::Slow(secs(12)));
    let outcome = post.stream(to("5"), trickle(sentences.clone(), Duration::from_millis(20))).await;
    outcome.unwrap().into_result().unwrap();
    post.drain().await.unwrap();

    assert_eq!(telegram.visible(5).join(" "), sentences.concat().replace("**", "").trim_end());
    assert_eq!(telegram.messages(5).iter().map(|it| it.entities.len()).sum::<usize>(), 450);
    assert_eq!(telegram.throttled(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_last_edit_may_change_nothing_find_nothing_or_have_to_wait() {
    for (case, sends, waited) in [("not modified", 1, 0), ("not found", 2, 0), ("429", 1, 200)] {
        let (_rig, telegram, post) = start().await;
        let mut context = previewing(&post, &telegram, "**bol").await;
        context.preview_update(Chunk::Text("d**".into())).await.unwrap();
        match case {
            "not modified" => telegram.faults.on(Op::Edit).inject(Fault::After(Mishap::Reset)),
            "not found" => telegram.remove(5, 1),
            _ => telegram.faults.on(Op::Edit).inject(Fault::Before(Mishap::RateLimit(secs(200)))),
        }
        let finishing = Instant::now();
        context.commit().await.unwrap().into_result().unwrap();
        assert_eq!(
            (telegram.visible(5), telegram.faults.count(Op::Send)),
            (vec!["bold".into()], sends),
            "{case}"
        );
        assert_eq!(finishing.elapsed().as_secs() / 10 * 10, waited, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn four_topics_stream_within_the_groups_rate_and_keep_quiet_through_a_429() {
    let (rig, telegram, post) = start().await;
    telegram.enforce_rate_limits();
    let handler = async |_: Turn| Ok(Answer::stream(trickle(["word "; 60], secs(1))));
    rig.serve(&post, Allow::anyone(), handler);
    telegram.faults.on(Op::Edit).after(3).inject(Fault::Before(Mishap::RateLimit(secs(401))));
    for topic in 2..6 {
        telegram.say_with(
            -5,
            7,
            "/ask",
            json!({ "message_thread_id": topic, "is_topic_message": true }),
        );
    }
    eventually(|| telegram.faults.count(Op::Edit) == 4).await;
    let calls = || telegram.faults.calls().iter().filter(|call| call.chat == "-5").count();
    let before = calls();
    sleep(secs(70)).await;
    rig.kill(post).await;

    let post = rig.start(telegram.adapter()).await;
    sleep(secs(330)).await;
    assert_eq!(calls(), before);
    post.drain().await.unwrap();
    let mut finals: Vec<_> =
        telegram.messages(-5).iter().map(|it| (it.topic, it.reply_to, it.text.len())).collect();
    finals.sort_unstable();
    assert_eq!(finals, [2, 3, 4, 5].map(|topic| (Some(topic), Some(topic - 1), 299)));
    assert_eq!(telegram.throttled(), 0);
}

#[tokio::test(start_paused = true)]
async fn drafts_are_for_private_chats_that_take_them_and_are_kept_from_fading() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let post = rig.start(telegram.config().drafts(true).build().unwrap()).await;
    telegram.trouble(6, Trouble::RefusesDrafts);
    for (chat, drafts, posted_early) in [(5, &["a", "a", "ab"][..], 0), (6, &[], 1), (-7, &[], 1)] {
        let mut context = post.context(to(&chat.to_string()));
        for (text, pause) in [("a", 25), ("b", 2)] {
            context.preview_update(Chunk::Text(text.into())).await.unwrap();
            sleep(secs(pause)).await;
        }
        assert_eq!(telegram.drafts(chat), drafts);
        assert_eq!(telegram.visible(chat).len(), posted_early);
        context.commit().await.unwrap().into_result().unwrap();
        assert_eq!(telegram.visible(chat), ["ab"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_anchored_reply_arrives_once_in_its_place_although_responses_are_lost() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start());
    let post = rig.start_with(telegram.adapter(), AccountOptions::default().anchor(true)).await;
    let question = telegram.say(-5, 7, "?");
    telegram.faults.on(Op::Send).inject(Fault::Before(Mishap::Reset));
    telegram.faults.on(Op::Edit).inject(Fault::After(Mishap::Reset));
    let reply = to("-5").thread("9").reply_to(question.to_string()).markdown("**hi**");
    post.send(reply).await.unwrap().into_result().unwrap();

    let [shown] = &telegram.messages(-5)[..] else { panic!("{:?}", telegram.visible(-5)) };
    assert_eq!(
        (shown.text.as_str(), shown.entities.len(), shown.topic, shown.reply_to),
        ("hi", 1, Some(9), Some(question))
    );
}
