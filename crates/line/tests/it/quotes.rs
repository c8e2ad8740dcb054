//! Quote tokens, which commit with their event or their receipt.

use chatpost_line::fake::Via::{Push, Reply};
use chatpost_testkit::{Fault, Mishap, Op, to};
use serde_json::json;

use crate::{ANN, Bot, GROUP, attempts, echo, payloads, start};

fn quoted(bot: &Bot, chat: &str) -> Vec<Option<String>> {
    bot.fake.messages(chat).into_iter().map(|message| message.quotes).collect()
}

#[tokio::test(start_paused = true)]
async fn each_message_of_a_push_can_be_quoted_after_a_kill_before_its_commit() {
    let mut bot = start().await;
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    let three = payloads(3).into_iter().fold(to(ANN), chatpost::Message::payload);
    bot.post.enqueue(three).await.unwrap();
    bot.run_for(1).await;
    let posted = bot.fake.messages(ANN);
    assert_eq!(posted.len(), 3);
    bot.crash().await;

    for message in posted {
        let receipt = bot.send(to(ANN).plain("about that").reply_to(&*message.id)).await;
        assert_eq!(receipt.parts[0].posted.reply_to, Some(message.id.as_str().into()));
        assert_eq!(receipt.parts[0].posted.note, None);
        assert_eq!(quoted(&bot, ANN).pop(), Some(Some(message.id)));
    }
    assert_eq!(attempts(&bot)[..2], [(Push, 3, 200), (Push, 3, 409)]);
}

#[tokio::test(start_paused = true)]
async fn a_question_can_be_quoted_after_a_kill_before_or_just_after_its_commit() {
    for commits in [0, 1] {
        let mut bot = start().await;
        bot.run_for(1).await;
        bot.rig.stick_after(commits);
        let question = bot.fake.say(ANN, "hi");
        bot.run_for(1).await;
        assert_eq!(bot.fake.webhooks.unacked().len(), 1 - commits);
        bot.crash().await;
        bot.run_for(1).await;
        bot.send(to(ANN).plain("about that").reply_to(&*question)).await;
        assert_eq!(quoted(&bot, ANN), [Some(question)]);
    }
}

#[tokio::test(start_paused = true)]
async fn text_arrives_without_a_quote_that_is_unknown_elsewhere_or_refused() {
    let bot = start().await;
    let question = bot.fake.say(ANN, "hi");
    bot.run_for(1).await;
    bot.fake.revoke_quote_tokens();
    for (chat, message) in [(ANN, "1"), (GROUP, &question), (ANN, &question)] {
        let receipt = bot.send(to(chat).plain("x").reply_to(message)).await;
        assert_eq!(receipt.parts[0].posted.reply_to, None);
    }
    assert_eq!((quoted(&bot, ANN), quoted(&bot, GROUP)), (vec![None, None], vec![None]));
    assert_eq!(attempts(&bot)[2..], [(Push, 1, 400), (Push, 1, 200)]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_in_a_group_quotes_its_question_once_by_reply_or_by_push() {
    for expired in [false, true] {
        let bot = start().await;
        bot.serve(async |_| Ok(payloads(6)));
        let mut event = bot.fake.text_event(GROUP, ANN, "@bot hi");
        event["message"]["mention"] = json!({ "mentionees": [{ "type": "user", "isSelf": true }] });
        let mut expected = vec![None; 6];
        expected[0] = event["message"]["id"].as_str().map(String::from);
        bot.fake.deliver([event]);
        if expired {
            bot.fake.expire_reply_tokens();
        }
        bot.run_for(5).await;
        assert_eq!(quoted(&bot, GROUP), expected);
        assert_eq!(attempts(&bot)[0], (Reply, 5, if expired { 400 } else { 200 }));
    }
}

#[tokio::test(start_paused = true)]
async fn to_quote_the_bot_is_to_address_it_even_after_a_kill_before_the_commit() {
    let mut bot = start().await;
    bot.fake.faults.on(Op::Send).inject(Fault::After(Mishap::Hang));
    bot.post.enqueue(to(GROUP).plain("news")).await.unwrap();
    bot.run_for(1).await;
    bot.crash().await;
    bot.serve(echo);
    bot.run_for(2).await;

    let chatter = bot.fake.text_event(GROUP, ANN, "chatter");
    let quoting = |text, id| {
        let mut event = bot.fake.text_event(GROUP, ANN, text);
        event["message"]["quotedMessageId"] = id;
        event
    };
    let of_a_person = quoting("of a person", chatter["message"]["id"].clone());
    let of_the_bot = quoting("of the bot", bot.fake.messages(GROUP)[0].id.clone().into());
    bot.fake.deliver([chatter, of_a_person, of_the_bot]);
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(GROUP), ["news", "re: of the bot"]);
}
