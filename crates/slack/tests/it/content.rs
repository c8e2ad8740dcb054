//! Cards, reactions, native payloads and slash commands.

use chatpost::{Card, Media};
use chatpost_slack::fake::FakeSlack;
use chatpost_slack::slack_morphism::SlackMessageContent;
use chatpost_testkit::contract::Act;
use chatpost_testkit::{Fault, Mishap, Op, Rig, eventually, to};

use crate::{bot, start};

#[tokio::test(start_paused = true)]
async fn a_picture_that_slack_cannot_fetch_is_a_link_and_the_buttons_stay() {
    let (_rig, slack, post) = start().await;
    slack.set(|it| it.refuses_images = true);
    let url = "https://example.org/a.png";
    let card = Card::new("Deploy?").image(url).button("Go", "go");
    let message = to("C1").payload(Media::url(url)).payload(card);
    post.send(message).await.unwrap().into_result().unwrap();
    let [picture, text, buttons] = &slack.messages("C1", None)[..] else { panic!() };
    assert!(picture.text.contains(url) && text.text.contains(url) && text.text.contains("Deploy?"));
    assert_eq!(buttons.blocks[0]["elements"][0]["value"], "go");
}

#[tokio::test(start_paused = true)]
async fn cards_and_captions_ping_nobody() {
    let (_rig, slack, post) = start().await;
    let ping = "<!channel> @here";
    let card = Card::new(ping).title(ping).field(ping, ping).button(ping, "go");
    let message = to("C1").payload(card).payload(Media::bytes("a", "a").caption(ping));
    post.send(message).await.unwrap().into_result().unwrap();
    let messages = slack.messages("C1", None);
    assert_eq!(messages.len(), 2);
    assert!(messages.iter().all(|it| !it.rendered().pings && !it.text.contains("<!")));
}

#[tokio::test(start_paused = true)]
async fn a_lost_card_or_native_payload_arrives_once() {
    let native = chatpost_slack::native(&SlackMessageContent::new().with_text("x".into()));
    for payload in [Card::new("x").into(), native] {
        for fault in [Fault::Before(Mishap::Reset), Fault::After(Mishap::Reset)] {
            let (_rig, slack, post) = start().await;
            slack.faults.on(Op::Send).inject(fault);
            post.send(to("C1").payload(payload.clone())).await.unwrap().into_result().unwrap();
            assert_eq!(slack.visible("C1", None), ["x"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn reactions_go_by_slacks_names() {
    let (_rig, slack, post) = start().await;
    post.send(to("C1").plain("x")).await.unwrap().into_result().unwrap();
    let ts = slack.messages("C1", None).remove(0).ts;
    for emoji in ["👍🏽", "🤔", ":+1:"] {
        post.send(to("C1").react(&*ts, emoji)).await.unwrap().into_result().unwrap();
    }
    assert_eq!(slack.messages("C1", None)[0].reactions, ["+1::skin-tone-4", "thinking_face", "+1"]);
    post.send(to("C1").react(&*ts, "not one")).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_command_where_the_bot_may_not_post_is_answered_by_its_response_url() {
    let (rig, slack) = (Rig::new(), FakeSlack::start());
    slack.set(|it| it.refuses_posts.push(("C1", "not_in_channel")));
    let _post = bot(&rig, &slack).await;
    slack.act("C1", None, Act::Command { name: "roll", arguments: "" });
    eventually(|| slack.visible("C1", None) == ["re: /roll"]).await;
}
