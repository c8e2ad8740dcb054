//! Settling a post in doubt.

use chatpost::adapter::{ChannelState, Draft, Reconciliation, Request};
use chatpost::{Conversation, MessageAdapter, Payload, SendOptions, SendOutcome};
use chatpost_slack::fake::{FakeSlack, Message, Settings};
use chatpost_testkit::{Fault, Mishap, Op, clock, eventually, to};
use serde_json::json;

use crate::{secs, start};

#[tokio::test(start_paused = true)]
async fn a_lost_post_is_found_or_repeated_behind_pages_of_other_talk() {
    for fault in [Fault::After(Mishap::Hang), Fault::Before(Mishap::Hang)] {
        for in_thread in [false, true] {
            let (_rig, slack, post) = start().await;
            let thread = in_thread.then(|| slack.say("C1", None, "?"));
            let chatter = || (0..120).for_each(|_| _ = slack.say("C1", thread.as_deref(), "talk"));
            chatter();
            slack.faults.on(Op::Send).inject(fault);
            let message = thread.iter().fold(to("C1"), |it, thread| it.thread(&**thread));
            let delivery = post.enqueue(message.plain("one").plain("two")).await.unwrap();
            eventually(|| slack.faults.count(Op::Send) == 1).await;
            chatter();
            delivery.outcome_within(secs(300)).await.into_result().unwrap();
            assert_eq!(slack.visible("C1", thread.as_deref()), ["one", "two"], "{fault:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_to_a_reply_is_found_in_their_thread() {
    let (_rig, slack, post) = start().await;
    let thread = slack.say("C1", None, "first");
    let reply = slack.say("C1", Some(&thread), "second");
    slack.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
    post.send(to("C1").reply_to(reply).plain("x")).await.unwrap().into_result().unwrap();
    assert_eq!(slack.visible("C1", Some(&thread)), ["x"]);
}

#[tokio::test(start_paused = true)]
async fn with_no_history_or_no_tag_it_is_held_as_unknown() {
    let troubles: [fn(&mut Settings); 2] =
        [|it| it.forbidden.push("conversations.history"), |it| it.drops_metadata = true];
    for trouble in troubles {
        let (_rig, slack, post) = start().await;
        slack.set(trouble);
        slack.faults.on(Op::Send).inject(Fault::After(Mishap::Reset));
        let outcome = post.send(to("C1").plain("x").wait_at_most(secs(300))).await.unwrap();
        assert!(matches!(outcome, SendOutcome::UnknownAfterSend { .. }), "{outcome}");
        assert_eq!(slack.visible("C1", None), ["x"]);
    }
}

#[tokio::test(start_paused = true)]
async fn look_ups_share_a_scan_that_is_no_older_than_they_are_and_trust_only_our_own_tags() {
    let slack = FakeSlack::start();
    let (adapter, at, state) = (slack.adapter(), Conversation::from("C1"), ChannelState::default());
    let (payloads, options) = (["a", "b", "c"].map(Payload::plain), SendOptions::default());
    let parts = adapter.plan(&Draft::new(&at, &payloads, &options)).unwrap();
    let (request, since) = (|index: usize| Request::new(&at, &parts[index], &state), clock().now());
    adapter.send(request(0)).await.unwrap();
    let mut copy = Message { user: "UOTHERBOT".into(), ..slack.messages("C1", None).remove(0) };
    copy.metadata["event_payload"]["part"] = json!(parts[1].key());
    slack.post(copy.clone());
    slack.post(Message {
        metadata: json!({ "event_type": "x", "event_payload": { "n": 1 } }),
        ..copy
    });

    let look = async |index| adapter.reconcile(request(index), since).await.unwrap();
    let (a, b, c) = tokio::join!(look(0), look(1), look(2));
    assert!(matches!(a, Reconciliation::Sent(_)));
    assert_eq!([b, c], [Reconciliation::NotSent, Reconciliation::NotSent]);
    assert_eq!(slack.faults.count(Op::LookUp), 1);

    adapter.send(request(2)).await.unwrap();
    assert!(matches!(look(2).await, Reconciliation::Sent(_)));
}
