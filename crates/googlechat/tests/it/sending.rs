//! Exactly-once, threads, quotes, previews and pacing.

use chatpost::{FailureKind, MessageState, SendOutcome};
use chatpost_googlechat::fake::{Setup, USER};
use chatpost_testkit::{Fault, Mishap, Op, eventually, to, trickle};

use crate::{Bot, DM, ROOM, secs, start, start_with};

/// Kills the bot while a send waits for its answer, and gives how that send ends.
async fn cut_off(bot: &mut Bot, fault: Fault, hours: u64) -> SendOutcome {
    bot.fake.faults.on(Op::Send).inject(fault);
    let id = bot.post.enqueue(to(DM).plain("hi")).await.unwrap().id().unwrap();
    eventually(|| bot.fake.faults.count(Op::Send) == 1).await;
    bot.fake.forget_request_ids();
    bot.crash_for(secs(hours * 3600)).await;
    bot.post.delivery(id).await.unwrap().outcome().await
}

#[tokio::test(start_paused = true)]
async fn the_message_id_stops_a_second_copy_once_the_request_id_is_forgotten() {
    for can_read in [true, false] {
        let mut bot = start().await;
        if !can_read {
            bot.fake.faults.on(Op::LookUp).inject(Fault::Before(Mishap::ServerError));
        }
        let receipt =
            cut_off(&mut bot, Fault::After(Mishap::Hang), 22).await.into_result().unwrap();
        let (id, messages) = (receipt.primary_id().unwrap(), bot.fake.messages(DM));
        assert_eq!((messages.len(), *id == &*messages[0].name), (1, can_read));

        let entry = bot.post.messages(None, None, 1).await.unwrap().remove(0);
        let deletion = bot.post.delivery(entry.id).await.unwrap().delete().await.unwrap();
        assert!(deletion.outcome().await.failure().is_none());
        assert!(bot.fake.visible(DM).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_day_a_send_in_doubt_is_looked_up_and_never_repeated() {
    let mut bot = start().await;
    assert!(cut_off(&mut bot, Fault::After(Mishap::Hang), 25).await.into_result().is_ok());
    assert_eq!(bot.fake.faults.count(Op::Send), 1);

    let mut bot = start().await;
    let outcome = cut_off(&mut bot, Fault::Before(Mishap::Hang), 25).await;
    assert!(matches!(outcome, SendOutcome::UnknownAfterSend { .. }), "{outcome}");
    assert_eq!(bot.fake.faults.count(Op::Send), 1);
}

#[tokio::test(start_paused = true)]
async fn a_thread_key_gathers_messages_and_a_deleted_thread_fails_visibly() {
    let bot = start().await;
    let receipt = bot.send(to(ROOM).thread("deploy & 42").plain("one").plain("two")).await;
    let messages = bot.fake.messages(ROOM);
    assert!(messages[1].is_reply && messages[1].thread == messages[0].thread);
    assert_eq!(receipt.parts[1].posted.thread, Some(messages[0].thread.as_str().into()));

    let root = bot.fake.say(ROOM, "soon gone");
    bot.fake.remove(&root.name);
    let outcome = bot.post.send(to(ROOM).thread(root.thread).plain("lost")).await.unwrap();
    assert_eq!(outcome.failure().unwrap().kind, FailureKind::NotFound);
    assert_eq!(bot.fake.visible(ROOM), ["one", "two"]);
}

#[tokio::test(start_paused = true)]
async fn only_the_first_part_quotes_and_an_impossible_quote_is_left_out() {
    let bot = start().await;
    let (root, gone) = (bot.fake.say(ROOM, "root"), bot.fake.say(ROOM, "gone"));
    bot.fake.remove(&gone.name);
    bot.send(to(ROOM).reply_to(&*root.name).plain("one").plain("two")).await;
    bot.send(to(ROOM).reply_to(gone.name).plain("three")).await;
    let elsewhere = bot.fake.messages(ROOM).remove(0).thread;
    bot.send(to(ROOM).thread(elsewhere).reply_to(&*root.name).plain("four")).await;
    let quotes: Vec<_> = bot.fake.messages(ROOM).into_iter().map(|it| it.quotes).collect();
    assert_eq!(quotes, [Some(root.name), None, None, None]);
}

#[tokio::test(start_paused = true)]
async fn a_chat_is_a_space_its_id_or_a_user_and_nothing_else() {
    let bot = start().await;
    bot.send(to("DM0").plain("by id")).await;
    let receipt = bot.send(to(USER).plain("by user")).await;
    assert_eq!(receipt.parts[0].posted.chat, Some(DM.into()));
    assert_eq!(bot.fake.visible(DM), ["by id", "by user"]);
    let stranger = bot.post.send(to("users/1").plain("hi")).await.unwrap();
    assert_eq!(stranger.failure().unwrap().kind, FailureKind::NotFound);

    let calls = bot.fake.faults.calls().len();
    let chats = ["spaces/", "spaces/..", "spaces/A/messages", "spaces/A?x", "a b", "users/a@b.c"];
    let others = [to(DM).thread("spaces/B/threads/T"), to(DM).reply_to("spaces/A/messages/..")];
    for message in chats.map(to).into_iter().chain(others) {
        let refusal = bot.post.send(message.plain("hi")).await.unwrap_err();
        assert!(refusal.to_string().contains("bad target"), "{refusal}");
    }
    assert_eq!(bot.fake.faults.calls().len(), calls);
}

#[tokio::test(start_paused = true)]
async fn deleting_what_is_gone_succeeds_but_not_from_outside_the_space() {
    for is_gone in [true, false] {
        let bot = start().await;
        let message = bot.post.enqueue(to(DM).plain("hi")).await.unwrap();
        bot.post.drain().await.unwrap();
        match is_gone {
            true => bot.fake.remove(&bot.fake.messages(DM)[0].name),
            false => bot.fake.shut_out_of(DM),
        }
        let outcome = message.delete().await.unwrap().outcome().await;
        assert_eq!(outcome.failure().is_none(), is_gone, "{outcome}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_stream_stays_in_its_thread_at_one_write_a_second() {
    let bot = start_with(Setup::ProjectNumber, |config| config.text_limit(1000)).await;
    let root = bot.fake.say(ROOM, "tell me");
    let words: Vec<_> = (0..300).map(|number| format!("word{number} ")).collect();
    let message = to(ROOM).thread(&*root.thread).reply_to(&*root.name);
    let outcome = bot.post.stream(message, trickle(words.clone(), secs(1) / 10)).await.unwrap();
    assert!(outcome.into_result().is_ok());
    assert_eq!(bot.fake.visible(ROOM).join(" "), words.concat().trim_end());
    let messages = bot.fake.messages(ROOM);
    assert!(messages.len() == 3 && messages.iter().all(|it| it.thread == root.thread));
    assert_eq!(messages[0].quotes, Some(root.name));

    let mut writes = bot.fake.faults.calls();
    writes.retain(|call| matches!(call.op, Op::Send | Op::Edit));
    assert!(writes.len() > 10);
    assert!(writes.windows(2).all(|pair| pair[1].at - pair[0].at >= secs(1) * 9 / 10));
}

#[tokio::test(start_paused = true)]
async fn a_preview_that_is_deleted_gives_way_to_a_new_message() {
    let bot = start().await;
    let stream = bot.post.stream(to(DM), trickle(["Half ", "done"], secs(5)));
    let delete = async {
        eventually(|| !bot.fake.visible(DM).is_empty()).await;
        bot.fake.remove(&bot.fake.messages(DM)[0].name);
    };
    assert!(tokio::join!(stream, delete).0.unwrap().into_result().is_ok());
    assert_eq!(bot.fake.visible(DM), ["Half done"]);
    assert_eq!(bot.post.messages(None, None, 1).await.unwrap()[0].state, MessageState::Sent);
}
