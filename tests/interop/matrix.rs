//! Matrix, on a real Synapse.

mod synapse;

use std::net::SocketAddr;

use chatpost::adapter::{ChannelState, Draft, Posted, Reconciliation, Request};
use chatpost::{
    AccountOptions, Allow, Chatpost, Conversation, EventKind, Media, Message, MessageAdapter,
    Payload, SendOptions, Target, Turn,
};
use chatpost_matrix::{Config, Matrix};
use chatpost_tests::Home;
use reqwest::Method;
use serde_json::json;

use self::synapse::{Synapse, User, answer, string};
use crate::proxy::LossyProxy;
use crate::questions::{CHATS, answered_once_and_in_order};
use crate::{home, until};

const MESSAGE: &str = "m.room.message";

fn configured(address: SocketAddr, bot: &User) -> Home {
    let (home, token) = (home(), &bot.token);
    home.configure(format!(
        "[accounts.mx]\nchannel = \"matrix\"\ntoken = \"{token}\"\napi_url = \"http://{address}\"\npacing = false\n"
    ));
    home
}

#[tokio::test]
async fn five_hundred_questions_are_answered_once_and_in_order() {
    let synapse = Synapse::start().await;
    let (bot, ann) = (synapse.register("bot").await, synapse.register("ann").await);
    let mut rooms = Vec::new();
    for _ in 0..CHATS {
        rooms.push(ann.invite_bot(json!([])).await);
    }
    // Only the answer to a send starts with this.
    let proxy = LossyProxy::start(synapse.address, "{\"event_id\":\"", 25).await;
    let ask = async |chat: usize, text: &str| drop(ann.say(&rooms[chat], text).await);
    let answers = async |chat: usize| ann.answers(&rooms[chat]).await;
    answered_once_and_in_order(&configured(proxy.address, &bot), &proxy, ask, answers).await;
}

/// One server for all of them, since it takes seconds to start.
#[tokio::test]
async fn what_a_fake_cannot_vouch_for() {
    let synapse = Synapse::start().await;
    let (bot, ann) = (synapse.register("bot").await, synapse.register("ann").await);
    let home = configured(synapse.address, &bot);
    let matrix = Config::new(format!("http://{}", synapse.address), &*bot.token).build().unwrap();

    let room = invitations_and_gaps(&home, &ann, &synapse.register("eve").await, &bot).await;
    a_new_store_answers_no_history(&configured(synapse.address, &bot), &ann, &room).await;
    encrypted_rooms_are_refused(&home, &ann, &bot).await;
    history_settles_a_part(&matrix, &room).await;
    assert_eq!(matrix.check(&ChannelState::default()).await, Ok(Some("@bot:localhost".into())));
    let options = AccountOptions::default().pacing(false).all_events(true);
    let builder = Chatpost::builder().sqlite(home.path("chatpost.db"));
    let post = builder.account_with("mx", matrix, options).start().await.unwrap();
    content_goes_out(&post, &ann, &room).await;
    content_comes_in(&post, &ann, &room).await;
}

/// Gives a room that the bot has joined.
async fn invitations_and_gaps(home: &Home, ann: &User, eve: &User, bot: &User) -> String {
    let start = || home.spawn(&["run", "--allow", "@ann:localhost", "--", "cat"]);
    let (_, first) = (eve.invite_bot(json!([])).await, ann.invite_bot(json!([])).await);
    let mut running = start();
    until(async || !ann.bot_events(&first, "m.room.member").await.is_empty()).await;
    running.kill().await.unwrap();

    // More than a page of history in a room that the bot is in, and one question in another.
    let questions = Vec::from_iter((0..130).map(|number| format!("question {number}")));
    for question in &questions {
        ann.say(&first, question).await;
    }
    let second = ann.invite_bot(json!([])).await;
    ann.say(&second, "early").await;
    running = start();
    until(async || ann.answers(&first).await.len() >= questions.len()).await;
    until(async || !ann.answers(&second).await.is_empty()).await;
    running.kill().await.unwrap();
    assert_eq!(ann.answers(&first).await, questions);
    assert_eq!(ann.answers(&second).await, ["early"]);
    assert_eq!(bot.get("joined_rooms").await["joined_rooms"].as_array().unwrap().len(), 2);
    second
}

async fn a_new_store_answers_no_history(home: &Home, ann: &User, room: &str) {
    let mut running = home.spawn(&["run", "--allow", "@ann:localhost", "--", "cat"]);
    until(async || {
        ann.say(room, "hello").await;
        ann.answers(room).await.len() > 1
    })
    .await;
    running.kill().await.unwrap();
    assert_eq!(ann.answers(room).await[..2], ["early", "hello"]);
}

async fn encrypted_rooms_are_refused(home: &Home, ann: &User, bot: &User) {
    let content = json!({ "algorithm": "m.megolm.v1.aes-sha2" });
    let room = ann.invite_bot(json!([{ "type": "m.room.encryption", "content": content }])).await;
    bot.post(&format!("join/{room}"), json!({})).await;
    let ran = home.run(&["send", &format!("mx:{room}"), "secret"]).await;
    assert!(
        ran.code == 1 && format!("{ran:?}").contains(&format!("{room} is encrypted")),
        "{ran:?}"
    );
    assert!(ann.answers(&room).await.is_empty());
}

async fn history_settles_a_part(matrix: &Matrix, room: &str) {
    let (at, state) = (Conversation::from(room), ChannelState::default());
    let (payloads, options) = (["posted", "absent"].map(Payload::plain), SendOptions::default());
    let parts = matrix.plan(&Draft::new(&at, &payloads, &options)).unwrap();
    let ([posted, absent], since) =
        ([0, 1].map(|it| Request::new(&at, &parts[it], &state)), state.now());
    let Ok(Posted::Confirmed(receipt)) = matrix.send(posted).await else { panic!("not posted") };
    assert_eq!(matrix.reconcile(posted, since).await, Ok(Reconciliation::Sent(receipt)));
    assert_eq!(matrix.reconcile(absent, since).await, Ok(Reconciliation::NotSent));
    matrix.typing(&at).await.unwrap();
}

async fn content_goes_out(post: &Chatpost, ann: &User, room: &str) {
    let to = || Message::to(Target::new("mx", room));
    let send = async |message| post.send(message).await.unwrap().into_result().unwrap();
    let last = async || ann.bot_events(room, MESSAGE).await.pop().unwrap();
    let root = ann.say(room, "a topic").await;

    let delivery = post.enqueue(to().thread(&*root).markdown("**a** < b")).await.unwrap();
    let id = delivery.outcome().await.into_result().unwrap().primary_id().cloned().unwrap();
    assert_eq!(last().await["content"]["formatted_body"], "<strong>a</strong> &lt; b");
    let event = async |id: &str| ann.get(&format!("rooms/{room}/event/{id}")).await;
    let thread = &event(&root).await["unsigned"]["m.relations"]["m.thread"];
    assert_eq!(thread["latest_event"]["event_id"], id.as_str());

    // The longest text that is one message, and then the same again, which makes no event.
    let long = "a".repeat(59_950);
    let before = ann.answers(room).await.len();
    for _ in 0..2 {
        delivery.edit(Payload::plain(&long)).await.unwrap().outcome().await.into_result().unwrap();
    }
    let edit = &event(id.as_str()).await["unsigned"]["m.relations"]["m.replace"];
    assert!(edit["content"]["m.new_content"]["body"] == long);
    assert_eq!(ann.answers(room).await.len(), before + 1);
    delivery.delete().await.unwrap().outcome().await.into_result().unwrap();
    assert_eq!(event(id.as_str()).await["content"], json!({}));

    for _ in 0..2 {
        send(to().react(&*root, "👍")).await;
    }
    assert_eq!(ann.bot_events(room, "m.reaction").await.len(), 1);

    send(to().payload(Media::bytes("ré sumé.pdf", &b"\xFF\0pdf"[..]).caption("mine"))).await;
    let file = &last().await["content"];
    assert_eq!((&file["body"], &file["filename"]), (&json!("mine"), &json!("ré sumé.pdf")));
    let path = string(&file["url"]).replace("mxc://", "client/v1/media/download/");
    let bytes = ann.request(Method::GET, &path).send().await.unwrap().bytes().await.unwrap();
    assert_eq!(bytes, b"\xFF\0pdf"[..]);
}

async fn content_comes_in(post: &Chatpost, ann: &User, room: &str) {
    let describe = async |turn: Turn| {
        Ok(match (&turn.event().kind, turn.event().attachments.first()) {
            (EventKind::Message, Some(file)) => format!("holds {:?}", turn.download(file).await?),
            (kind, _) => format!("{kind:?} {}", turn.text()),
        })
    };
    let answered = async |text: &str| {
        until(async || ann.answers(room).await.iter().any(|it| it == text)).await
    };
    let converse = async {
        let upload = answer(ann.request(Method::POST, "media/v3/upload").body("notes")).await;
        ann.send(
            room,
            json!({ "msgtype": "m.file", "body": "a.txt", "url": upload["content_uri"] }),
        )
        .await;
        answered("holds b\"notes\"").await;

        let id = ann.say(room, "first").await;
        let mut edit = json!({ "msgtype": "m.text", "body": "* second" });
        edit["m.new_content"] = json!({ "msgtype": "m.text", "body": "second" });
        edit["m.relates_to"] = json!({ "rel_type": "m.replace", "event_id": id });
        ann.send(room, edit).await;
        answered("Edited second").await;
        ann.post(&format!("rooms/{room}/redact/{id}"), json!({})).await;
        answered("Deleted").await;
    };
    tokio::select! {
        served = post.serve(Allow::senders(["@ann:localhost"]), describe) => panic!("{served:?}"),
        () = converse => {}
    }
}
