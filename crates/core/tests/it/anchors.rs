//! Anchored sends: text exactly once, on a platform with edits and nothing else.

use chatpost::{AccountOptions, Capability, Chatpost, FailureKind, MessageState};
use chatpost_testkit::{ACCOUNT, Fault, Mishap, Op, Rig, Scripted, eventually, to};

use crate::{FOR_EVER, secs, states};

async fn start(rig: &Rig, platform: &Scripted) -> Chatpost {
    rig.start_with(platform.adapter().limit(5), AccountOptions::default().anchor(true)).await
}

fn texts(platform: &Scripted) -> Vec<String> {
    platform.visible("a").into_iter().filter(|text| text != "…").collect()
}

#[tokio::test(start_paused = true)]
async fn text_arrives_once_whichever_call_goes_wrong() {
    for op in [Op::Send, Op::Edit] {
        for fault in
            [Fault::Before(Mishap::Reset), Fault::After(Mishap::Reset), Fault::After(Mishap::Hang)]
        {
            let (rig, platform) = (Rig::new(), Scripted::new());
            platform.faults.on(op).inject(fault);
            let message = to("a").plain("one two").wait_at_most(FOR_EVER);
            let receipt =
                start(&rig, &platform).await.send(message).await.unwrap().into_result().unwrap();
            assert_eq!(
                (texts(&platform), receipt.possible_duplicate),
                (vec!["one".into(), "two".into()], false)
            );
            let strays = usize::from(op == Op::Send && fault != Fault::Before(Mishap::Reset));
            assert_eq!(platform.visible("a").len(), 2 + strays, "{op:?} {fault:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn text_arrives_once_whichever_commit_the_process_dies_at() {
    for commits in 1..6 {
        let (rig, platform) = (Rig::new(), Scripted::new());
        let post = start(&rig, &platform).await;
        rig.stick_after(commits);
        post.enqueue(to("a").plain("one two")).await.unwrap();
        eventually(|| rig.is_stuck()).await;
        rig.kill(post).await;

        let post = start(&rig, &platform).await;
        post.drain().await.unwrap();
        assert_eq!(
            (texts(&platform).concat(), states(&post).await),
            ("onetwo".into(), vec![MessageState::Sent])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_placeholder_that_cannot_be_edited_is_replaced() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    platform
        .faults
        .on(Op::Edit)
        .always()
        .inject(Fault::Before(Mishap::Refused(FailureKind::Permission)));
    start(&rig, &platform).await.send(to("a").plain("one")).await.unwrap().into_result().unwrap();
    assert_eq!(platform.visible("a"), ["one"]);
}

#[tokio::test(start_paused = true)]
async fn anchoring_needs_edits() {
    let (adapter, options) = (
        Scripted::new().adapter().without(Capability::Edit),
        AccountOptions::default().anchor(true),
    );
    let started = Chatpost::builder().account_with(ACCOUNT, adapter, options).start().await;
    assert_eq!(started.unwrap_err().to_string(), "bad `anchor`: scripted has no edits");
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_quick_deaths_does_not_use_up_the_placeholders() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    platform.faults.on(Op::Send).always().inject(Fault::Before(Mishap::Hang));
    for life in 0..20 {
        let post = start(&rig, &platform).await;
        if life == 0 {
            post.enqueue(to("a").plain("one")).await.unwrap();
        }
        tokio::time::sleep(secs(1) / 10).await;
        rig.kill(post).await;
    }
    platform.faults.clear();
    start(&rig, &platform).await.drain().await.unwrap();
    assert_eq!(texts(&platform), ["one"]);
}
