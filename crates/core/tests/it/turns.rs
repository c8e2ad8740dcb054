//! One question, one answer, whatever the handler does.

use std::sync::{Arc, Mutex};

use chatpost::{
    AccountOptions, Allow, Answer, Chatpost, Error, EventState, FailureKind, MessageState, Turn,
    TurnError,
};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, eventually};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::{echo, secs};

const NOTICE: &str = "Sorry, I could not answer that message.";

async fn dead_letters(post: &Chatpost) -> Vec<(String, u32, String)> {
    let dead = post.events(Some(EventState::DeadLetter), None, 10).await.unwrap().into_iter();
    dead.map(|it| (it.event.unwrap().text, it.attempts, it.error.unwrap())).collect()
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_commit_leaves_each_interim_message_and_answer_exactly_once() {
    let handler = async |turn: Turn| {
        turn.say(format!("thinking, take {}", turn.attempt())).await?;
        echo(turn).await
    };
    let mut kills = 0;
    loop {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig.start(platform.adapter().searchable()).await;
        rig.stick_after(kills);
        rig.serve(&post, Allow::anyone(), handler);
        platform.say("a", "ann", "1");
        platform.say("a", "ann", "2");
        sleep(secs(1)).await;
        if !rig.is_stuck() {
            break;
        }
        rig.kill(post).await;

        rig.serve(&rig.start(platform.adapter().searchable()).await, Allow::anyone(), handler);
        sleep(secs(60)).await;
        let visible: Vec<_> =
            platform.visible("a").iter().map(|text| text[..5].to_owned()).collect();
        assert_eq!(visible, ["think", "re: 1", "think", "re: 2"], "killed at commit {kills}");
        kills += 1;
    }
    assert!(kills >= 10, "only {kills} commits were tried");
}

#[tokio::test(start_paused = true)]
async fn a_bad_event_is_dead_lettered_and_holds_up_only_its_own_chat() {
    for (text, attempts, cause) in [
        ("error", 5, "secret detail"),
        ("panic", 5, "panicked: secret detail"),
        ("hang", 5, "the handler did not finish in 1m"),
        ("permanent", 1, "secret detail"),
    ] {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = rig
            .builder()
            .turn_timeout(secs(60))
            .account(ACCOUNT, platform.adapter())
            .start()
            .await
            .unwrap();
        rig.serve(&post, Allow::anyone(), async |turn: Turn| match turn.text() {
            "error" => Err("secret detail".into()),
            "panic" => panic!("secret detail"),
            "hang" => std::future::pending().await,
            "permanent" => Err(TurnError::permanent("secret detail")),
            _ => echo(turn).await,
        });
        for (chat, text) in [("a", text), ("a", "1"), ("a", "2"), ("b", "3")] {
            platform.say(chat, "ann", text);
        }
        sleep(secs(1) / 10).await;
        assert_eq!(platform.visible("b"), ["re: 3"]);

        eventually(|| platform.visible("a") == [NOTICE, "re: 1", "re: 2"]).await;
        assert_eq!(dead_letters(&post).await, [(text.into(), attempts, cause.into())]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_kills_the_process_is_dead_lettered_and_its_bystanders_are_not() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    for (chat, text) in
        [("a", "poison"), ("a", "1"), ("a", "2"), ("b", "bystander"), ("0", "bystander")]
    {
        platform.say(chat, "ann", text);
    }
    let post = loop {
        let post = rig.start(platform.adapter()).await;
        let (kill, mut killed) = mpsc::unbounded_channel();
        rig.serve(&post, Allow::anyone(), async move |turn: Turn| {
            sleep(secs(1)).await;
            if turn.text() == "poison" {
                kill.send(()).unwrap();
            }
            sleep(secs(5)).await;
            echo(turn).await
        });
        match tokio::time::timeout(secs(120), killed.recv()).await {
            Ok(_) => rig.kill(post).await,
            Err(_) => break post,
        }
    };
    assert_eq!(
        dead_letters(&post).await,
        [("poison".into(), 5, "the process died during the turn".into())]
    );
    assert_eq!(platform.visible("a"), [NOTICE, "re: 1", "re: 2"]);
    assert_eq!([platform.visible("b"), platform.visible("0")], [["re: bystander"]; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_timed_out_can_say_no_more() {
    let (rig, platform, late) = (Rig::new(), Scripted::new(), Arc::new(Mutex::new(None)));
    let post = rig
        .builder()
        .turn_timeout(secs(10))
        .account(ACCOUNT, platform.adapter())
        .start()
        .await
        .unwrap();
    let leaked = late.clone();
    rig.serve(&post, Allow::anyone(), async move |turn: Turn| {
        if turn.attempt() == 1 {
            *leaked.lock().unwrap() = Some(turn.clone());
            std::future::pending::<()>().await;
        }
        echo(turn).await
    });
    platform.say("a", "ann", "hi");
    eventually(|| platform.visible("a") == ["re: hi"]).await;

    let zombie: Turn = late.lock().unwrap().take().unwrap();
    assert_eq!(zombie.say("boo").await.unwrap_err(), Error::TurnOver);
}

#[tokio::test(start_paused = true)]
async fn two_serving_processes_never_run_one_turn_twice() {
    let (rig, platform, runs) = (Rig::new(), Scripted::new(), Arc::new(Mutex::new(Vec::new())));
    for _ in 0..2 {
        let runs = runs.clone();
        rig.serve(
            &rig.start(platform.adapter()).await,
            Allow::anyone(),
            async move |turn: Turn| {
                runs.lock().unwrap().push(turn.text().to_owned());
                sleep(secs(20)).await;
                echo(turn).await
            },
        );
    }
    ["1", "2", "3"].iter().for_each(|text| platform.say("a", "ann", text));
    eventually(|| platform.visible("a") == ["re: 1", "re: 2", "re: 3"]).await;
    assert_eq!(*runs.lock().unwrap(), ["1", "2", "3"]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_keeps_a_quick_answer_and_hands_a_slow_turn_back_for_free() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let handler = async |turn: Turn| {
        sleep(secs(turn.text().parse()?)).await;
        Ok(format!("attempt {}", turn.attempt()))
    };
    let post = rig.start(platform.adapter()).await;
    let serving = rig.serve(&post, Allow::anyone(), handler);
    platform.say("quick", "ann", "3");
    platform.say("slow", "ann", "100");
    sleep(secs(1)).await;
    post.shutdown().await;
    assert_eq!(serving.await.unwrap(), Ok(()));

    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), handler);
    sleep(secs(1)).await;
    assert_eq!(platform.visible("quick"), ["attempt 1"]);
    eventually(|| platform.visible("slow") == ["attempt 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn the_prefix_goes_before_all_that_is_said_and_silence_is_an_answer() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post =
        rig.start_with(platform.adapter(), AccountOptions::default().reply_prefix("[bot] ")).await;
    rig.serve(&post, Allow::anyone(), async |turn: Turn| {
        turn.say("wait").await?;
        Ok((turn.text() != "hush").then(|| turn.text().to_owned()))
    });
    ["hush", " ", "hi"].iter().for_each(|text| platform.say("a", "ann", text));
    eventually(|| platform.visible("a").len() == 4).await;
    assert_eq!(platform.visible("a"), ["[bot] wait", "[bot] wait", "[bot] wait", "[bot] hi"]);
    assert_eq!(post.events(Some(EventState::Handled), None, 10).await.unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn typing_stops_however_the_turn_ends() {
    for ending in ["success", "error", "panic", "time-out", "silence"] {
        let (rig, platform, started) = (Rig::new(), Scripted::new(), Instant::now());
        let builder = rig.builder().turn_attempts(1).turn_timeout(secs(11));
        let post = builder.account(ACCOUNT, platform.adapter()).start().await.unwrap();
        rig.serve(&post, Allow::anyone(), async |turn: Turn| {
            sleep(secs(10)).await;
            match turn.text() {
                "success" => Ok(Some("done")),
                "error" => Err("broken".into()),
                "panic" => panic!("broken"),
                "time-out" => std::future::pending().await,
                _ => Ok(None),
            }
        });
        platform.say("a", "ann", ending);
        sleep(secs(60)).await;
        let typing = platform.faults.calls().into_iter().filter(|call| call.op == Op::Typing);
        let times: Vec<_> = typing.map(|call| (call.at - started).as_secs()).collect();
        assert_eq!(times, [0, 4, 8], "{ending}");
    }
}

#[tokio::test(start_paused = true)]
async fn typing_has_a_hard_limit_and_its_failures_delay_no_reply() {
    let refused = Mishap::Refused(FailureKind::Transient);
    for (mishap, calls) in [(None, 150), (Some(refused), 150), (Some(Mishap::Hang), 10)] {
        let (rig, platform, started) = (Rig::new(), Scripted::new(), Instant::now());
        mishap
            .into_iter()
            .for_each(|it| platform.faults.on(Op::Typing).always().inject(Fault::Before(it)));
        rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), async |turn: Turn| {
            sleep(secs(if turn.text() == "long" { 800 } else { 10 })).await;
            echo(turn).await
        });
        platform.say("a", "ann", "long");
        sleep(secs(801)).await;
        assert_eq!((platform.visible("a").len(), platform.faults.count(Op::Typing)), (1, calls));

        platform.say("a", "ann", "short");
        eventually(|| platform.visible("a").len() == 2).await;
        assert_eq!(started.elapsed().as_secs(), 811);
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_arrives_just_as_a_turn_ends_waits_for_nothing_more() {
    for millis in 995..=1005 {
        let (rig, platform) = (Rig::new(), Scripted::new());
        rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), async |turn: Turn| {
            sleep(secs((turn.text() == "1").into())).await;
            echo(turn).await
        });
        platform.say("a", "ann", "1");
        sleep(std::time::Duration::from_millis(millis)).await;
        platform.say("a", "ann", "2");
        sleep(secs(1) / 10).await;
        assert_eq!(platform.visible("a"), ["re: 1", "re: 2"], "after {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_process_that_keeps_dying_at_its_start_convicts_no_event() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    platform.say("a", "ann", "innocent");
    let start = async || {
        let post = rig.start(platform.adapter()).await;
        rig.serve(&post, Allow::anyone(), async |turn: Turn| {
            sleep(secs(1)).await;
            echo(turn).await
        });
        post
    };
    for _ in 0..20 {
        let post = start().await;
        sleep(secs(1) / 2).await;
        rig.kill(post).await;
        sleep(secs(300)).await;
    }
    let _post = start().await;
    eventually(|| !platform.visible("a").is_empty()).await;
    assert_eq!(platform.visible("a"), ["re: innocent"]);
}

#[tokio::test(start_paused = true)]
async fn a_retried_turn_is_answered_though_its_old_preview_was_purged() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let (post, mended) = (rig.start(platform.adapter()).await, Arc::new(Mutex::new(false)));
    let is_mended = mended.clone();
    rig.serve(&post, Allow::anyone(), async move |_: Turn| {
        let end = if *is_mended.lock().unwrap() { Ok(" done") } else { Err("the model broke") };
        let end = async move {
            sleep(secs(3)).await;
            end.map(String::from)
        };
        Ok(Answer::stream(stream::iter([Ok("half".into())]).chain(stream::once(end))))
    });
    platform.say("a", "ann", "hi");
    sleep(secs(120)).await;
    let preview = post.messages(Some(MessageState::PartialFailed), None, 9).await.unwrap();
    post.purge(preview[0].id).await.unwrap();
    *mended.lock().unwrap() = true;
    post.retry_event(post.events(None, None, 1).await.unwrap()[0].id).await.unwrap();
    sleep(secs(60)).await;
    assert_eq!(platform.visible("a"), ["half\n\n[interrupted]", NOTICE, "half done"]);
}
