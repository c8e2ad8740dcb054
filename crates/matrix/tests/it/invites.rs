//! Whose invitations are accepted.

use chatpost::Allow;
use chatpost_matrix::fake::{ANN, BOB, BOT, DIRECT, FakeMatrix};
use chatpost_testkit::{Fault, Logs, Mishap, Op, Rig, eventually, secs};
use tokio::time::sleep;

use crate::{Heard, listening};

#[tokio::test(start_paused = true)]
async fn only_an_allowed_user_is_joined_and_another_once_they_are_allowed() {
    let (rig, matrix, heard) = (Rig::new(), FakeMatrix::start(), Heard::default());
    let logs = Logs::capture();
    matrix.invite("!anns", ANN);
    matrix.invite("!bobs", BOB);
    matrix.encrypt("!secret");
    matrix.invite("!secret", ANN);
    let post = heard.start(&rig, &matrix, Allow::senders([ANN])).await;
    heard.events().await;
    let joined = || ["!anns", "!bobs", "!secret"].map(|room| matrix.has_joined(room));
    assert_eq!(joined(), [true, false, false]);
    assert!(logs.text().contains(&format!("allow {BOB:?}")) && logs.text().contains("encrypted"));

    rig.kill(post).await;
    let _post = heard.start(&rig, &matrix, Allow::senders([ANN, BOB])).await;
    heard.events().await;
    assert_eq!(joined(), [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn what_is_said_before_the_bot_has_joined_is_answered_once() {
    let (_rig, matrix, _post, _heard) = listening().await;
    matrix.faults.on(Op::Other).in_chat("!new").inject(Fault::After(Mishap::Reset));
    matrix.invite("!new", ANN);
    matrix.say("!new", ANN, "ping");
    eventually(|| matrix.visible("!new") == ["pong"]).await;
    sleep(secs(30)).await;
    assert_eq!(matrix.visible("!new"), ["pong"]);
}

#[tokio::test(start_paused = true)]
async fn a_room_that_cannot_be_joined_does_not_keep_the_bot_from_listening() {
    let (rig, matrix, post, heard) = listening().await;
    matrix.faults.on(Op::Other).in_chat("!far").always().inject(Fault::Before(Mishap::ServerError));
    matrix.invite("!far", ANN);
    matrix.invite("!withdrawn", ANN);
    eventually(|| matrix.faults.calls().iter().any(|call| call.chat == "!far")).await;
    matrix.leave("!withdrawn", BOT);
    matrix.say(DIRECT, ANN, "hi");
    heard.count(1).await;

    rig.kill(post).await;
    matrix.faults.clear();
    let _post = heard.start(&rig, &matrix, Allow::anyone()).await;
    eventually(|| matrix.has_joined("!far")).await;
    assert!(!matrix.has_joined("!withdrawn"));
}

#[tokio::test(start_paused = true)]
async fn a_join_that_keeps_failing_is_put_off_beside_a_room_that_cannot_be_read() {
    for mishap in [Mishap::ServerError, Mishap::Hang] {
        let (_rig, matrix, _post, _heard) = listening().await;
        for room in [DIRECT, "!far"] {
            matrix.faults.on(Op::Other).in_chat(room).always().inject(Fault::Before(mishap));
        }
        matrix.say(DIRECT, ANN, "hi");
        matrix.invite("!far", ANN);
        sleep(secs(1200)).await;
        let requests = matrix.faults.calls().iter().filter(|call| call.chat == "!far").count();
        assert!((4..=5).contains(&requests), "{requests}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_said_after_an_invitation_is_heard_while_another_room_hangs() {
    let (rig, matrix, post, heard) = listening().await;
    rig.kill(post).await;
    matrix.faults.on(Op::LookUp).in_chat(DIRECT).always().inject(Fault::Before(Mishap::Hang));
    (0..60).for_each(|_| drop(matrix.say(DIRECT, ANN, "too many for a sync")));
    matrix.invite("!new", ANN);
    let _post = heard.start(&rig, &matrix, Allow::anyone()).await;
    sleep(secs(30)).await;
    matrix.say("!new", ANN, "meanwhile");
    sleep(secs(120)).await;
    assert_eq!(heard.texts().await, ["meanwhile"]);
}
