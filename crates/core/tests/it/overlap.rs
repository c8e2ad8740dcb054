//! Messages that arrive while their conversation is busy.

use std::time::Duration;

use chatpost::{
    AccountOptions, Allow, Attachment, Event, MediaKind, Overlap, Quoted, Sender, Turn, TurnError,
};
use chatpost_testkit::{Fault, Mishap, Op, Rig, Scripted, eventually};
use tokio::time::sleep;

use crate::{echo, secs};

/// Takes ten minutes over "work", unless it is stopped.
async fn worker(turn: Turn) -> Result<String, TurnError> {
    if turn.text() == "work" && tokio::time::timeout(secs(600), turn.stopped()).await.is_ok() {
        return Ok("stopped".into());
    }
    echo(turn).await
}

#[tokio::test(start_paused = true)]
async fn a_stop_reaches_the_running_turn_at_once_while_other_messages_wait() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::senders(["ann"]), worker);
    platform.say("a", "ann", "work");
    sleep(secs(60)).await;
    platform.say("a", "ann", "next");
    platform.say("a", "stranger", "/stop");
    sleep(secs(10)).await;
    assert_eq!(platform.visible("a"), [""; 0]);

    platform.say("a", "ann", "/stop");
    sleep(Duration::from_millis(500)).await;
    assert_eq!(platform.visible("a"), ["stopped", "re: next"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_turn_is_dropped_and_not_run_again() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let options = AccountOptions::default().overlap(Overlap::Interrupt);
    rig.serve(&rig.start_with(platform.adapter(), options).await, Allow::anyone(), async |turn| {
        sleep(secs(10)).await;
        echo(turn).await
    });
    platform.say("a", "ann", "1");
    sleep(secs(1)).await;
    platform.say("a", "ann", "2");
    sleep(secs(120)).await;
    assert_eq!(platform.visible("a"), ["re: 2"]);
}

#[tokio::test(start_paused = true)]
async fn an_album_is_one_turn_although_the_process_dies_in_the_middle_of_it() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let options = || AccountOptions::default().overlap(Overlap::Burst(secs(2)));
    let count =
        async |turn: Turn| Ok(format!("{}: {}", turn.text(), turn.event().attachments.len()));
    let photo = async |id: &str, caption: &str| {
        let mut event = Event::new("a", id, Sender::new("ann"), caption);
        let (kind, name, handle) = (MediaKind::Image, "photo.jpg".into(), id.into());
        event.attachments.push(Attachment::new(kind, name, None, handle));
        platform.deliver(&event);
        sleep(Duration::from_millis(20)).await;
    };
    let post = rig.start_with(platform.adapter(), options()).await;
    rig.serve(&post, Allow::anyone(), count);
    photo("1", "").await;
    photo("2", "look").await;
    rig.kill(post).await;

    rig.serve(&rig.start_with(platform.adapter(), options()).await, Allow::anyone(), count);
    photo("3", "").await;
    eventually(|| !platform.visible("a").is_empty()).await;
    platform.say("a", "ann", "and");
    platform.say("a", "bob", "me");
    sleep(secs(5)).await;
    assert_eq!(platform.visible("a"), ["look: 3", "and: 0", "me: 0"]);
}

async fn approval(turn: Turn) -> Result<String, TurnError> {
    if turn.text() != "deploy" {
        return echo(turn).await;
    }
    let choice = turn.ask("Sure?", ["Yes", "No"], secs(3600)).await?;
    sleep(secs(5)).await;
    Ok(choice.map_or("too late".into(), |it| format!("{} by {}", it.label, it.by.id)))
}

const QUESTION: &str = "Sure?\n\n1. Yes\n2. No";

#[tokio::test(start_paused = true)]
async fn only_an_allowed_sender_answers_a_question_and_the_answer_survives_kills() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let start = async || {
        let post = rig.start(platform.adapter()).await;
        rig.serve(&post, Allow::senders(["ann"]), approval);
        sleep(secs(3)).await;
        post
    };
    platform.say("a", "ann", "deploy");
    let post = start().await;
    platform.say("a", "stranger", "yes");
    platform.say("a", "ann", "hm");
    // Longer than a turn may take.
    sleep(secs(1000)).await;
    rig.kill(post).await;

    platform.say("a", "ann", "2");
    rig.kill(start().await).await;
    let _post = start().await;
    sleep(secs(60)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "No by ann", "re: hm"]);
}

#[tokio::test(start_paused = true)]
async fn a_question_times_out_and_a_yes_from_before_it_does_not_count() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), async |turn| {
        sleep(secs(1)).await;
        approval(turn).await
    });
    platform.say("a", "ann", "deploy");
    platform.say("a", "ann", "yes");
    sleep(secs(3700)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "too late", "re: yes"]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_from_before_the_question_could_be_seen_does_not_count() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), approval);
    platform.faults.on(Op::Send).inject(Fault::Before(Mishap::RateLimit(secs(60))));
    platform.say("a", "ann", "deploy");
    sleep(secs(5)).await;
    platform.say("a", "ann", "yes");
    sleep(secs(600)).await;
    platform.say("a", "ann", "no");
    sleep(secs(10)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "No by ann", "re: yes"]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_to_someone_else_in_the_group_does_not_count() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), approval);
    platform.say("a", "ann", "deploy");
    sleep(secs(5)).await;
    let mut aside = Event::new("a", "aside", Sender::new("ann"), "yes");
    aside.quoted = Some(Quoted::new("lunch".into(), Some("bob".into()), None));
    aside.overheard = true;
    platform.deliver(&aside);
    sleep(secs(3700)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "too late"]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_after_a_stop_does_not_count() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), async |turn: Turn| {
        if turn.text() != "deploy" {
            return echo(turn).await;
        }
        turn.ask("Sure?", ["Yes", "No"], secs(3600)).await?;
        Ok("deployed".into())
    });
    platform.say("a", "ann", "deploy");
    sleep(secs(5)).await;
    platform.say("a", "ann", "/stop");
    platform.say("a", "bob", "yes");
    sleep(secs(10)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "re: yes"]);
}

#[tokio::test(start_paused = true)]
async fn a_label_that_is_a_number_means_that_label() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    rig.serve(&rig.start(platform.adapter()).await, Allow::anyone(), async |turn: Turn| {
        Ok(turn.ask("How many?", ["100", "10", "1"], secs(60)).await?.map(|it| it.label))
    });
    platform.say("a", "ann", "order");
    sleep(secs(5)).await;
    platform.say("a", "ann", "1");
    sleep(secs(5)).await;
    assert_eq!(platform.visible("a")[1..], ["1"]);
}

#[tokio::test(start_paused = true)]
async fn what_is_said_during_a_question_does_not_interrupt_the_turn_after_a_kill() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let start = async || {
        let options = AccountOptions::default().overlap(Overlap::Interrupt);
        let post = rig.start_with(platform.adapter(), options).await;
        rig.serve(&post, Allow::anyone(), async |turn: Turn| {
            sleep(secs(u64::from(turn.text() == "deploy") * 3)).await;
            approval(turn).await
        });
        sleep(secs(5)).await;
        post
    };
    platform.say("a", "ann", "deploy");
    rig.kill(start().await).await;
    platform.say("a", "ann", "yes");
    let _post = start().await;
    sleep(secs(60)).await;
    assert_eq!(platform.visible("a"), [QUESTION, "Yes by ann"]);
}
