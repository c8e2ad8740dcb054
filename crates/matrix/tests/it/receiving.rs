//! `/sync`, its gaps, and what can go wrong with it.

use chatpost::adapter::ChannelState;
use chatpost::{Allow, EventState, FailureKind, MessageAdapter, ReceiveHealth};
use chatpost_matrix::fake::{ANN, BOT, DIRECT, FakeMatrix, GROUP};
use chatpost_testkit::{Fault, Logs, Mishap, Op, Rig, eventually};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{Heard, MESSAGE, health, listening, secs};

fn say_many(matrix: &FakeMatrix) -> Vec<String> {
    let texts = Vec::from_iter((0..120).map(|number| number.to_string()));
    texts.iter().for_each(|text| drop(matrix.say(DIRECT, ANN, text)));
    texts
}

#[tokio::test(start_paused = true)]
async fn downtime_is_filled_in_order_and_a_first_start_answers_no_history() {
    let (rig, matrix, heard) = (Rig::new(), FakeMatrix::start(), Heard::default());
    matrix.say(DIRECT, ANN, "history");
    rig.kill(heard.start(&rig, &matrix, Allow::anyone()).await).await;
    let missed = say_many(&matrix);
    for _ in 0..2 {
        let post = heard.start(&rig, &matrix, Allow::anyone()).await;
        heard.count(120).await;
        assert_eq!(heard.texts().await, missed);
        rig.kill(post).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_outlasts_failures_a_kill_and_a_new_token_and_live_messages_wait() {
    let (rig, matrix, post, heard) = listening().await;
    // Four pages back to the gap's start, and then the oldest again.
    matrix.faults.on(Op::LookUp).after(5).always().inject(Fault::Before(Mishap::ServerError));
    let mut said = say_many(&matrix);
    eventually(|| matrix.faults.count(Op::LookUp) > 9).await;
    matrix.say(DIRECT, ANN, "live");
    assert_eq!(heard.texts().await, said[..20]);

    rig.kill(post).await;
    matrix.faults.clear();
    matrix.replace_token();
    let _post = heard.start(&rig, &matrix, Allow::anyone()).await;
    said.push("live".into());
    heard.count(121).await;
    assert_eq!(heard.texts().await, said);
}

#[tokio::test(start_paused = true)]
async fn a_room_that_is_joined_some_other_way_brings_no_history() {
    let (_rig, matrix, _post, heard) = listening().await;
    matrix.join("!old", &[ANN]);
    matrix.say("!old", ANN, "history");
    sleep(secs(60)).await;
    matrix.join("!old", &[BOT]);
    matrix.say("!old", ANN, "welcome");
    assert_eq!(heard.texts().await, ["welcome"]);
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_hangs_is_noticed_and_a_quiet_one_is_healthy() {
    let (_rig, matrix, post, heard) = listening().await;
    sleep(secs(120)).await;
    assert!(health(&post) == ReceiveHealth::Live && matrix.faults.count(Op::Receive) < 10);
    matrix.faults.on(Op::Receive).inject(Fault::Before(Mishap::Hang));
    let began = Instant::now();
    eventually(|| health(&post).is_deaf()).await;
    assert!(began.elapsed() < secs(75));
    matrix.say(DIRECT, ANN, "hi");
    assert_eq!(heard.texts().await, ["hi"]);
}

#[tokio::test(start_paused = true)]
async fn bad_events_are_dead_letters_and_those_after_them_are_heard() {
    let (_rig, matrix, post, heard) = listening().await;
    let nested = (0..130).fold(json!(0), |inner, _| json!([inner]));
    matrix.send(DIRECT, ANN, MESSAGE, json!({ "msgtype": "m.text", "body": 7 }));
    matrix.send(DIRECT, ANN, MESSAGE, json!({ "msgtype": "m.text", "body": "deep", "x": nested }));
    matrix.send(DIRECT, ANN, "m.reaction", json!({ "m.relates_to": "nonsense" }));
    let relation = json!({ "m.in_reply_to": { "event_id": ".." } });
    matrix.send(
        DIRECT,
        ANN,
        MESSAGE,
        json!({ "msgtype": "m.text", "body": "good", "m.relates_to": relation }),
    );
    assert_eq!(heard.texts().await, ["good"]);
    assert_eq!(post.events(Some(EventState::DeadLetter), None, 9).await.unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_quoted_message_that_the_server_fails_on_does_not_block_receiving() {
    let (_rig, matrix, _post, heard) = listening().await;
    let first = matrix.say(DIRECT, ANN, "first");
    matrix.fail_to_serve(&first);
    let relation = json!({ "m.in_reply_to": { "event_id": first } });
    matrix.send(
        DIRECT,
        ANN,
        MESSAGE,
        json!({ "msgtype": "m.text", "body": "reply", "m.relates_to": relation }),
    );
    heard.count(2).await;
    assert_eq!(heard.events().await[1].quoted.as_ref().unwrap().text, None);
}

#[tokio::test(start_paused = true)]
async fn an_encrypted_room_is_named_in_the_log_once() {
    let (logs, (_rig, matrix, _post, heard)) = (Logs::capture(), listening().await);
    for _ in 0..2 {
        matrix.send(DIRECT, ANN, "m.room.encrypted", json!({ "ciphertext": "AwgA" }));
    }
    assert_eq!(heard.events().await, []);
    assert_eq!(logs.text().matches("\"!direct\" is encrypted").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_comes_late_from_another_server_brings_no_history() {
    let (rig, matrix, heard) = (Rig::new(), FakeMatrix::start(), Heard::default());
    matrix.say(DIRECT, ANN, "history");
    let _post = heard.start(&rig, &matrix, Allow::anyone()).await;
    matrix.say_late(DIRECT, ANN, "late");
    assert_eq!(heard.texts().await, ["late"]);
}

#[tokio::test(start_paused = true)]
async fn a_proxys_404_does_not_close_a_gap() {
    let (_rig, matrix, _post, heard) = listening().await;
    matrix.unroute_history(2);
    let said = say_many(&matrix);
    heard.count(120).await;
    assert_eq!(heard.texts().await, said);
}

#[tokio::test(start_paused = true)]
async fn a_room_that_keeps_failing_waits_alone_and_loses_nothing() {
    // Its history, and its members.
    for op in [Op::LookUp, Op::Other] {
        for mishap in [Mishap::ServerError, Mishap::Hang] {
            let (rig, matrix, mut post, heard) = listening().await;
            matrix.faults.on(op).in_chat(DIRECT).always().inject(Fault::Before(mishap));
            let mut waiting = if op == Op::LookUp { say_many(&matrix) } else { Vec::new() };
            let mut expected = Vec::new();
            for round in 0..3 {
                waiting.push(format!("waiting {round}"));
                matrix.say(DIRECT, ANN, &format!("waiting {round}"));
                expected.push(format!("heard {round}"));
                matrix.say(GROUP, ANN, &format!("{BOT}: heard {round}"));
                heard.count(expected.len()).await;
                assert_eq!(heard.texts().await, expected, "{op:?}");
                eventually(|| health(&post).to_string().contains("\"!direct\" wait")).await;
                if round == 1 {
                    rig.kill(post).await;
                    post = heard.spawn(&rig, &matrix, Allow::anyone()).await;
                }
            }

            matrix.faults.clear();
            expected.extend(waiting);
            heard.count(expected.len()).await;
            assert_eq!(heard.texts().await, expected, "{op:?}");
            assert_eq!(health(&post), ReceiveHealth::Live);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn many_rooms_that_hang_do_not_starve_one_that_is_well() {
    let (rig, matrix, post, heard) = listening().await;
    let rooms = Vec::from_iter((0..8).map(|number| format!("!a{number}")));
    rooms.iter().for_each(|room| matrix.join(room, &[ANN, BOT]));
    sleep(secs(10)).await;
    rig.kill(post).await;
    for room in &rooms {
        matrix.faults.on(Op::Other).in_chat(room).always().inject(Fault::Before(Mishap::Hang));
        matrix.say(room, ANN, "waiting");
    }
    let said = say_many(&matrix);
    let _post = heard.spawn(&rig, &matrix, Allow::anyone()).await;
    sleep(secs(600)).await;
    assert_eq!(heard.texts().await, said);
}

#[tokio::test(start_paused = true)]
async fn a_failing_room_is_asked_for_sparingly_however_busy_the_others_are() {
    let (logs, (_rig, matrix, _post, heard)) = (Logs::capture(), listening().await);
    let broken = Fault::Before(Mishap::ServerError);
    matrix.faults.on(Op::LookUp).in_chat(DIRECT).always().inject(broken);
    say_many(&matrix);
    for _ in 0..20 {
        matrix.say(GROUP, ANN, &format!("{BOT}: busy"));
        sleep(secs(3)).await;
    }
    assert!((5..=7).contains(&matrix.faults.count(Op::LookUp)));
    assert_eq!(heard.events().await.len(), 20);
    assert_eq!(logs.text().matches("messages in \"!direct\" wait").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_sync_that_is_too_heavy_is_read_from_history() {
    let (_rig, matrix, _post, heard) = listening().await;
    matrix.fail_syncs_over(5);
    let said = say_many(&matrix);
    heard.count(120).await;
    assert_eq!(heard.texts().await, said);
}

#[tokio::test(start_paused = true)]
async fn an_edit_waits_out_a_long_rate_limit() {
    let (_rig, matrix, _post, heard) = listening().await;
    let first = matrix.say(DIRECT, ANN, "first");
    heard.count(1).await;
    let limit = Fault::Before(Mishap::RateLimit(secs(1)));
    matrix.faults.on(Op::Other).in_chat(DIRECT).always().inject(limit);
    let mut edit = json!({ "msgtype": "m.text", "body": "* second" });
    edit["m.new_content"] = json!({ "msgtype": "m.text", "body": "second" });
    edit["m.relates_to"] = json!({ "rel_type": "m.replace", "event_id": first });
    matrix.send(DIRECT, ANN, MESSAGE, edit);
    sleep(secs(60)).await;
    matrix.faults.clear();
    heard.count(2).await;
    assert_eq!(heard.texts().await, ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_tries_the_token_each_time() {
    let (matrix, state) = (FakeMatrix::start(), ChannelState::default());
    let adapter = matrix.adapter();
    assert_eq!(adapter.check(&state).await, Ok(Some(BOT.into())));
    matrix.replace_token();
    assert_eq!(adapter.check(&state).await.unwrap_err().kind, FailureKind::Auth);
}
