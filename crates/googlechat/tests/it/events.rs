//! What each event becomes.

use chatpost::{Conversation, EventKind, EventState};
use chatpost_googlechat::fake::{EVENT_SECRET, Setup, USER};
use serde_json::{Value, json};

use crate::{DM, ROOM, echoing, received};

const SETUPS: [Setup; 3] = [Setup::ProjectNumber, Setup::AddOn, Setup::PubSub];

fn event(kind: &str, message: Value) -> Value {
    json!({
        "type": kind,
        "eventTime": "2027-01-02T03:04:05.678Z",
        "user": { "name": USER, "type": "HUMAN" },
        "space": { "name": ROOM, "spaceType": "GROUP_CHAT" },
        "message": message,
    })
}

#[tokio::test(start_paused = true)]
async fn a_room_is_answered_in_threads_and_a_direct_chat_only_where_it_was_asked_in_one() {
    for setup in SETUPS {
        let bot = echoing(setup).await;
        let asked =
            [bot.fake.say(ROOM, "one"), bot.fake.say(ROOM, "two"), bot.fake.say(DM, "three")];
        let thread = Some(asked[2].thread.as_str().into());
        bot.run_for(5).await;
        bot.fake.say(Conversation { chat: DM.into(), thread }, "four");
        bot.run_for(5).await;
        let answers = [bot.fake.messages(ROOM), bot.fake.messages(DM)].concat();
        let thread_of = |text: &str| {
            let answer = answers.iter().find(|it| it.content.text == text).unwrap();
            answer.is_reply.then_some(&answer.thread)
        };
        assert_eq!(
            ["re: one", "re: two", "re: three", "re: four"].map(thread_of),
            [Some(&asked[0].thread), Some(&asked[1].thread), None, Some(&asked[2].thread)]
        );
        let event = received(&bot).await.remove(0);
        assert!(event.mentioned && event.sender.id == USER && event.sender.name.is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn bad_events_are_dead_letters_that_stop_nothing_and_no_credential_is_stored() {
    for setup in SETUPS {
        let bot = echoing(setup).await;
        let mut astray = event("MESSAGE", json!({ "name": "spaces/A/messages/B" }));
        astray["space"]["name"] = "spaces/../x".into();
        let broken = format!("{{\"token\":\"{EVENT_SECRET}\"");
        for bad in
            [broken, "{}".into(), event("MESSAGE", json!({})).to_string(), astray.to_string()]
        {
            bot.fake.deliver(bad);
        }
        bot.fake.deliver(event("SOMETHING_NEW", json!({})).to_string());
        bot.fake.attach(DM, "notes.pdf", b"notes");
        bot.fake.command(DM, "help", "");
        bot.run_for(5).await;
        assert_eq!(bot.fake.visible(DM), ["re:", "re: /help"]);
        let dead = bot.post.events(Some(EventState::DeadLetter), None, 9).await.unwrap();
        assert_eq!((dead.len(), bot.fake.backlog()), (4, 0));
        assert!(!bot.rig.stored_text().contains(EVENT_SECRET));
    }
}

#[tokio::test(start_paused = true)]
async fn first_messages_menu_commands_quotes_links_and_bots_are_told_apart() {
    let bot = echoing(Setup::ProjectNumber).await;
    let name = |id| format!("{ROOM}/messages/{id}");
    let quote = json!({ "name": name(0), "quotedMessageSnapshot": { "text": "earlier" } });
    let first = json!({ "name": name(1), "text": "hello", "quotedMessageMetadata": quote });
    let mut menu = event("APP_COMMAND", Value::Null);
    menu["appCommandMetadata"] = json!({ "appCommandId": 7, "appCommandType": "QUICK_COMMAND" });
    let link = json!({ "name": name(2), "text": "a link", "matchedUrl": { "url": "x" } });
    let mut from_a_bot = event("MESSAGE", json!({ "name": name(3), "text": "beep" }));
    from_a_bot["user"]["type"] = "BOT".into();
    let added = [event("ADDED_TO_SPACE", Value::Null), event("ADDED_TO_SPACE", first)];
    for event in added.into_iter().chain([menu, event("MESSAGE", link), from_a_bot]) {
        bot.fake.deliver(event.to_string());
        bot.fake.redeliver();
    }
    bot.run_for(10).await;
    assert_eq!(bot.fake.visible(ROOM), ["re: hello", "re: /7"]);
    let events = received(&bot).await;
    assert_eq!(events[0].quoted.as_ref().unwrap().text.as_deref(), Some("earlier"));
    assert_eq!(events[1].kind, EventKind::Command { name: "7".into() });
}

#[tokio::test(start_paused = true)]
async fn a_press_that_is_delivered_again_starts_one_turn() {
    let bot = echoing(Setup::AddOn).await;
    let card = chatpost::Card::new("Ship?").button("Go", "go");
    bot.send(chatpost_testkit::to(ROOM).payload(card)).await;
    bot.fake.press(ROOM, "Go");
    bot.fake.redeliver();
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ROOM), ["Ship?", "re: go"]);
    assert!(!bot.fake.messages(ROOM)[1].is_reply);
}

#[tokio::test(start_paused = true)]
async fn a_command_from_the_menu_is_answered_in_the_thread_where_it_was_given() {
    let bot = echoing(Setup::ProjectNumber).await;
    bot.send(chatpost_testkit::to(ROOM).plain("topic")).await;
    let mut menu = event("APP_COMMAND", Value::Null);
    menu["appCommandMetadata"] = json!({ "appCommandId": 7 });
    menu["thread"] = json!({ "name": bot.fake.messages(ROOM)[0].thread });
    bot.fake.deliver(menu.to_string());
    bot.run_for(5).await;
    assert_eq!(bot.fake.visible(ROOM), ["topic", "re: /7"]);
    assert!(bot.fake.messages(ROOM)[1].is_reply);
}
