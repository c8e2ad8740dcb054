//! Previews, from the first word to the final.

use std::time::Duration;

use chatpost::{
    Allow, Answer, Capability, Chatpost, Chunk, Error, FailureKind, LivePhase, MessageState,
    Outgoing, Payload, Resolution, SendContext, SendOutcome, Suppression, Turn, TurnError, Verdict,
};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, eventually, to, trickle};
use tokio::time::{Instant, sleep};

use crate::{FOR_EVER, ids, secs, states};

const PAUSE: Duration = Duration::from_millis(700);

fn text(text: &str) -> Chunk {
    Chunk::Text(text.into())
}

/// A stream whose preview shows "draft".
async fn previewing(post: &Chatpost, platform: &Scripted) -> SendContext {
    let mut context = post.context(to("a").key("k").wait_at_most(FOR_EVER));
    context.preview_update(text("draft")).await.unwrap();
    eventually(|| platform.visible("a").last().is_some_and(|it| it == "draft")).await;
    context
}

#[tokio::test(start_paused = true)]
async fn a_preview_grows_shows_progress_and_becomes_the_final() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    let mut context = post.context(to("a"));
    let mut seen = vec![format!("{}", context.phase())];
    for update in [
        Chunk::Progress("searching…".into()),
        text("**Fou"),
        Chunk::Progress("*more*".into()),
        text("nd** it"),
    ] {
        context.preview_update(update).await.unwrap();
        sleep(secs(2)).await;
        seen.push(format!("{} {:?}", context.phase(), platform.visible("a")));
    }
    assert!(context.can_finalize_in_place());
    context.preview_update(text("!")).await.unwrap();
    let outcome = context.send().await.unwrap().outcome().await;
    seen.push(format!("{} {:?}", context.phase(), platform.visible("a")));
    insta::assert_snapshot!(seen.join("\n"), @r#"
    idle
    previewing ["searching…"]
    previewing ["**Fou"]
    previewing ["**Fou\n\n*more*"]
    previewing ["Found it"]
    finalized ["Found it!"]
    "#);
    let stored = &post.messages(None, None, 9).await.unwrap()[..];
    assert!(
        matches!(stored, [it] if it.text() == "**Found** it!" && it.live == LivePhase::Finalized)
    );
    assert_eq!(ids(&outcome), ["1"]);
}

#[tokio::test(start_paused = true)]
async fn a_quick_stream_is_one_plain_send_and_a_channel_without_edits_shows_typing() {
    for (pause, edits, typing) in [(Duration::ZERO, true, 0), (secs(3), false, 3)] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let adapter =
            if edits { platform.adapter() } else { platform.adapter().without(Capability::Edit) };
        let outcome =
            rig.start(adapter).await.stream(to("a"), trickle(["a", "b", "c"], pause)).await;
        assert_eq!(
            (ids(&outcome.unwrap()), platform.visible("a")),
            (vec!["1"], vec!["abc".into()])
        );
        assert_eq!(
            [Op::Send, Op::Edit, Op::Typing].map(|op| platform.faults.count(op)),
            [1, 0, typing]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_producer_never_waits_and_the_newest_text_wins() {
    let (rig, platform, started) = (Rig::new(), Scripted::new(), Instant::now());
    let post = rig.start(platform.adapter()).await;
    platform.faults.on(Op::Edit).inject(Fault::Slow(secs(5)));
    let tokens = trickle(std::iter::repeat_n("x", 1000), Duration::from_millis(10));
    let delivery = post.enqueue_stream(to("a"), tokens).await.unwrap();
    assert_eq!(started.elapsed().as_secs(), 10);
    delivery.outcome().await.into_result().unwrap();
    assert_eq!(platform.visible("a"), ["x".repeat(1000)]);
    assert!((4..=7).contains(&platform.faults.count(Op::Edit)), "{:?}", platform.faults.calls());
}

#[tokio::test(start_paused = true)]
async fn a_long_stream_rolls_over_and_its_full_pages_need_no_final_edit() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().limit(20)).await;
    let mut context = post.context(to("a"));
    context
        .preview_update(text("```\none *1*\ntwo *2*\nsix *6*\nten *10*\nend *!*"))
        .await
        .unwrap();
    sleep(secs(2)).await;
    let pages = ["one *1*\ntwo *2*", "six *6*\nten *10*", "end *!*"];
    assert_eq!(platform.visible("a"), pages);
    assert_eq!(ids(&context.commit().await.unwrap()), ["1", "2", "3"]);
    assert_eq!(
        (platform.visible("a"), platform.faults.count(Op::Edit)),
        (pages.map(String::from).to_vec(), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_stream_keeps_its_place_but_does_not_hold_its_conversation() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    platform
        .faults
        .on(Op::Send)
        .times(3)
        .inject(Fault::Before(Mishap::Refused(FailureKind::Transient)));
    post.enqueue(to("a").plain("before")).await.unwrap();
    let mut context = previewing(&post, &platform).await;
    post.send(to("a").plain("during").wait_at_most(secs(1))).await.unwrap().into_result().unwrap();
    context.preview_update(Chunk::Replace("final".into())).await.unwrap();
    context.commit().await.unwrap().into_result().unwrap();
    assert_eq!(platform.visible("a"), ["before", "final", "during"]);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_lands_late_does_not_stay_on_top_and_the_outcome_does_not_wait_for_it() {
    for fault in [
        Fault::AcceptLate(secs(10)),
        Fault::Slow(secs(10)),
        Fault::Slow(secs(50)),
        Fault::Slow(secs(70)),
    ] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        let mut context = previewing(&post, &platform).await;
        platform.faults.on(Op::Edit).inject(fault);
        context.preview_update(Chunk::Replace("stale".into())).await.unwrap();
        eventually(|| platform.faults.count(Op::Edit) == 1).await;
        context.preview_update(Chunk::Replace("final".into())).await.unwrap();
        let finishing = Instant::now();
        context.commit().await.unwrap().into_result().unwrap();
        assert!(finishing.elapsed() < secs(3) && platform.visible("a") == ["final"]);

        sleep(secs(120)).await;
        assert_eq!(
            (platform.visible("a"), states(&post).await),
            (vec!["final".into()], vec![MessageState::Sent])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_definite_refusal_of_the_final_edit_posts_it_afresh() {
    for (mishap, id) in [
        (Mishap::Refused(FailureKind::Permission), "2"),
        (Mishap::Reset, "1"),
        (Mishap::ServerError, "1"),
    ] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        let mut context = previewing(&post, &platform).await;
        platform.faults.on(Op::Edit).inject(Fault::Before(mishap));
        context.preview_update(text("!")).await.unwrap();
        assert_eq!(
            (ids(&context.commit().await.unwrap()), platform.visible("a")),
            (vec![id], vec!["draft!".into()])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_preview_in_doubt_holds_nothing_back_and_is_removed_where_it_can_be_found() {
    for (searchable, expected) in [(true, &["ab"][..]), (false, &["ab", "a"])] {
        let (rig, platform, started) = (Rig::new(), Scripted::new(), Instant::now());
        let post = rig
            .start(if searchable { platform.adapter().searchable() } else { platform.adapter() })
            .await;
        platform.faults.on(Op::Send).inject(Fault::AcceptLate(secs(10)));
        post.stream(to("a"), trickle(["a", "b"], secs(1))).await.unwrap().into_result().unwrap();
        assert_eq!(started.elapsed().as_secs(), 2);
        sleep(secs(60)).await;
        assert_eq!(platform.visible("a"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn suppressing_or_cancelling_leaves_nothing_behind() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    let blanked =
        post.stream(to("a"), trickle([text("NO"), Chunk::Replace(String::new())], secs(2))).await;
    assert_eq!(blanked, Ok(SendOutcome::Suppressed(Suppression::NothingVisible)));
    let failed = previewing(&post, &platform).await.fail().await.unwrap().unwrap();
    assert_eq!(failed.failure().unwrap().kind, FailureKind::Cancelled);

    assert_eq!((platform.faults.count(Op::Send), platform.visible("a").len()), (2, 0));
    assert_eq!(states(&post).await, [MessageState::Suppressed, MessageState::Cancelled]);
}

#[tokio::test(start_paused = true)]
async fn an_operators_cancel_stands_although_the_producer_goes_on() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter()).await;
    let mut context = previewing(&post, &platform).await;
    post.cancel(chatpost::MessageId(1)).await.unwrap();
    eventually(|| platform.visible("a").is_empty()).await;
    context.preview_update(text(" SECRET")).await.unwrap();
    sleep(secs(3)).await;
    assert!(matches!(context.commit().await, Ok(SendOutcome::Failed { .. })));
    assert_eq!(platform.visible("a"), [""; 0]);
    sleep(secs(1)).await;
    let frames = "SELECT count(*) FROM value WHERE key LIKE 'frame/%'";
    let store = rusqlite::Connection::open(rig.path()).unwrap();
    assert_eq!(store.query_row(frames, [], |row| row.get(0)), Ok(0));
}

#[tokio::test(start_paused = true)]
async fn a_stream_without_its_whole_text_cannot_be_retried() {
    for cancelled in [false, true] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let (post, id) = (rig.start(platform.adapter()).await, chatpost::MessageId(1));
        let busy = Fault::Before(Mishap::Refused(FailureKind::Transient));
        platform.faults.on(Op::Send).times(usize::from(cancelled) * 2).inject(busy);
        let mut context = post.context(to("a"));
        context.preview_update(text("draft")).await.unwrap();
        sleep(PAUSE).await;
        if cancelled {
            post.cancel(id).await.unwrap();
        }
        drop(context);
        sleep(secs(60)).await;
        assert!(matches!(post.retry(id).await, Err(Error::WrongState { .. })), "{cancelled}");
        post.send(to("a").plain("next")).await.unwrap().into_result().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_final_that_is_withdrawn_half_way_leaves_no_preview() {
    for refusal in [FailureKind::Permission, FailureKind::Transient] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter().limit(10)).await;
        let mut context = previewing(&post, &platform).await;
        let refused = |kind| Fault::Before(Mishap::Refused(kind));
        platform.faults.on(Op::Edit).times(3).inject(refused(refusal));
        platform.faults.on(Op::Send).times(5).inject(refused(FailureKind::Transient));
        context.preview_update(text(" one two six ten")).await.unwrap();
        context.send().await.unwrap();
        sleep(secs(1)).await;
        context.fail().await.unwrap();
        post.drain().await.unwrap();
        let seen = (platform.visible("a"), states(&post).await);
        assert_eq!(seen, (vec![], vec![MessageState::Cancelled]), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_text_that_shrinks_blanks_the_previews_after_it() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().limit(10)).await;
    let mut context = post.context(to("a"));
    context.preview_update(text("aaaa bbbb cccc dddd eeee")).await.unwrap();
    eventually(|| platform.visible("a").len() == 3).await;
    context.preview_update(Chunk::Replace("new".into())).await.unwrap();
    eventually(|| platform.visible("a") == ["new", "…", "…"]).await;
}

#[tokio::test(start_paused = true)]
async fn hooks_see_previews_too() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let hook = async |message: Outgoing| match message.payloads[0].text() {
        text if text.ends_with("NO_REPLY") => Verdict::Cancel,
        text => Verdict::Send(vec![Payload::plain(text.replace("hunter2", "•"))]),
    };
    let post =
        rig.builder().before_send(hook).account(ACCOUNT, platform.adapter()).start().await.unwrap();
    let mut context = post.context(to("a"));
    context.preview_update(text("it is hunter")).await.unwrap();
    eventually(|| platform.visible("a") == ["it is"]).await;
    context.preview_update(text("2 ")).await.unwrap();
    eventually(|| platform.visible("a") == ["it is •"]).await;
    assert!(!rig.stored_text().contains("hunter2"));

    context.preview_update(Chunk::Replace("NO_REPLY".into())).await.unwrap();
    assert_eq!(context.commit().await, Ok(SendOutcome::Suppressed(Suppression::Hook)));
    assert_eq!(platform.visible("a"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_fails_or_dies_is_marked_and_its_key_can_finish_it_later() {
    for ending in ["error", "drop", "kill"] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let mut post = rig.start(platform.adapter()).await;
        if ending == "error" {
            let chunks = trickle([Ok("draft"), Err("the model broke")], secs(2));
            let failed = post.stream(to("a").key("k"), chunks).await;
            assert_eq!(failed, Err(Error::Stream("the model broke".into())));
        } else {
            let _context = previewing(&post, &platform).await;
            sleep(secs(1)).await;
            if ending == "kill" {
                rig.kill(post).await;
                post = rig.start(platform.adapter()).await;
            }
        }
        eventually(|| platform.visible("a") == ["draft\n\n[interrupted]"]).await;
        sleep(secs(1)).await;
        assert_eq!(states(&post).await, [MessageState::PartialFailed], "{ending}");

        for _ in 0..2 {
            assert_eq!(
                ids(&post.stream(to("a").key("k"), trickle(["who", "le"], secs(2))).await.unwrap()),
                ["1"]
            );
        }
        post.drain().await.unwrap();
        assert_eq!(
            (platform.visible("a"), states(&post).await),
            (vec!["whole".into()], vec![MessageState::Sent])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_process_that_does_not_own_the_account_can_stream() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let (_owner, guest) =
        (rig.start(platform.adapter()).await, rig.start(platform.adapter()).await);
    let mut context = previewing(&guest, &platform).await;
    sleep(secs(60)).await;
    context.preview_update(text("!")).await.unwrap();
    assert_eq!(
        (ids(&context.commit().await.unwrap()), platform.visible("a")),
        (vec!["1"], vec!["draft!".into()])
    );
}

/// Its first attempt says more than its later ones.
async fn wordy(turn: Turn) -> Result<Answer, TurnError> {
    let words =
        if turn.attempt() == 1 { &["one ", "two ", "six ", "ten"][..] } else { &["uno ", "dos"] };
    Ok(Answer::stream(trickle(words.to_vec(), PAUSE)))
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_step_of_a_stream_leaves_the_final_once_and_no_stale_part() {
    let mut kills = 0;
    loop {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let adapter = platform.adapter().searchable().limit(5);
        let post = rig.start(adapter.clone()).await;
        rig.stick_after(kills);
        rig.serve(&post, Allow::anyone(), wordy);
        platform.say("a", "ann", "?");
        sleep(secs(4)).await;
        if !rig.is_stuck() {
            break;
        }
        rig.kill(post).await;

        let post = rig.start(adapter).await;
        rig.serve(&post, Allow::anyone(), wordy);
        sleep(secs(120)).await;
        let visible = platform.visible("a").join(" ");
        assert!(
            visible == "uno dos" || visible == "one two six ten",
            "killed at commit {kills}: {visible}"
        );
        assert_eq!(states(&post).await, [MessageState::Sent], "killed at commit {kills}");
        kills += 1;
    }
    assert!(kills >= 10, "only {kills} commits were tried");
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_errs_fails_its_turn_and_the_next_attempt_has_its_preview() {
    let notice = "Sorry, I could not answer that message.";
    for (second, expected) in [
        ("streams", &["whole"][..]),
        ("returns", &["whole"]),
        ("is silent", &[]),
        ("fails", &["half\n\n[interrupted]", notice]),
    ] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter()).await;
        rig.serve(&post, Allow::anyone(), async |turn: Turn| {
            Ok(match (turn.attempt(), turn.text()) {
                (1, _) | (_, "fails") => {
                    Answer::stream(trickle([Ok("half"), Err("broken")], secs(2)))
                }
                (_, "streams") => Answer::stream(trickle(["who", "le"], secs(2))),
                (_, "returns") => "whole".into(),
                _ => Answer::nothing(),
            })
        });
        platform.say("a", "ann", second);
        sleep(secs(120)).await;
        assert_eq!(platform.visible("a"), expected, "{second}");
        assert_eq!(platform.faults.count(Op::Send), expected.len().max(1), "{second}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_stream_is_not_sent_once_its_doubt_is_resolved() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(platform.adapter().limit(16)).await;
    let context = previewing(&post, &platform).await;
    // The note no longer fits the preview, and so is a post of its own.
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::Reset));
    drop(context);
    sleep(secs(60)).await;
    let held = post.messages(Some(MessageState::UnknownAfterSend), None, 1).await.unwrap();
    post.resolve(held[0].id, Resolution::NotSent).await.unwrap();
    post.drain().await.unwrap();
    assert_eq!(platform.visible("a"), ["draft", "[interrupted]"]);
    assert_eq!(states(&post).await, [MessageState::PartialFailed]);
}
