//! Proofs about receiving.

use chatpost::adapter::WebhookRequest;
use chatpost::store::StoreErrorKind;
use chatpost::{AccountOptions, AckPolicy, Allow, DropReason, Turn, TurnError};
use tokio::time::sleep;

use super::bench::{Listener, sent, until};
use super::{Bench, Echo, Proved, ensure};
use crate::{ACCOUNT, Fault, Mishap, Op, secs};

async fn start_bot(bench: &Bench) -> Proved<Listener> {
    bench.start_bot(AccountOptions::default().allow_bots(true), secs(0)).await
}

async fn answered(bench: &Bench, questions: &[&str]) -> Proved {
    let answers: Vec<_> = questions.iter().map(|question| format!("re: {question}")).collect();
    let seen = || format!("the answers to {questions:?} were {:?}", bench.texts(&bench.chat));
    until(|| bench.texts(&bench.chat).len() >= answers.len(), seen).await?;
    sleep(secs(5)).await;
    ensure!(bench.texts(&bench.chat) == answers, "{}", seen());
    Ok(())
}

pub(super) async fn questions_are_answered_in_order(bench: Bench) -> Proved {
    let questions = ["one", "a < b && 語😀", "one", "four"];
    let _bot = start_bot(&bench).await?;
    for question in questions {
        bench.subject.say(&bench.chat, question);
    }
    answered(&bench, &questions).await
}

pub(super) async fn nothing_is_acked_before_it_is_stored(bench: Bench) -> Proved {
    let bot = start_bot(&bench).await?;
    bench.subject.say(&bench.chat, "one");
    answered(&bench, &["one"]).await?;
    bench.rig.refuse_writes(Some(StoreErrorKind::Full));
    bench.subject.say(&bench.chat, "two");
    sleep(secs(2)).await;
    ensure!(
        bench.subject.unacked() != Some(0),
        "an event was acked while the store took no writes"
    );
    bench.kill(bot).await;
    bench.rig.refuse_writes(None);

    let _bot = start_bot(&bench).await?;
    answered(&bench, &["one", "two"]).await
}

pub(super) async fn ack_policies(bench: Bench) -> Proved {
    for policy in bench.ack_policies() {
        let bot = bench.start_bot(AccountOptions::default().ack_policy(policy), secs(20)).await?;
        bench.subject.say(&bench.chat, &policy.to_string());
        sleep(secs(10)).await;
        let (early, late) = (
            bench.subject.unacked(),
            matches!(policy, AckPolicy::AfterDurableSend | AckPolicy::Manual),
        );
        ensure!(
            early.is_none_or(|it| (it > 0) == late),
            "under {policy}, {early:?} were unacked during the turn"
        );
        let done = || {
            bench.copies_of(&format!("re: {policy}")) == 1
                && bench.subject.unacked().unwrap_or(0) == 0
        };
        until(done, || format!("under {policy}, {:?} stayed unacked", bench.subject.unacked()))
            .await?;
        sleep(secs(1)).await;
        bench.kill(bot).await;
    }
    Ok(())
}

pub(super) async fn redelivery_is_deduplicated(bench: Bench) -> Proved {
    let mut bot = start_bot(&bench).await?;
    bench.subject.say(&bench.chat, "one");
    answered(&bench, &["one"]).await?;
    for restart in [false, true] {
        if restart {
            bench.kill(bot).await;
            bot = start_bot(&bench).await?;
        }
        bench.subject.redeliver();
        sleep(secs(30)).await;
        answered(&bench, &["one"]).await?;
    }
    Ok(())
}

pub(super) async fn own_echo_is_dropped(bench: Bench) -> Proved {
    let bot = start_bot(&bench).await?;
    sent(&bot.post, bench.message().plain("said at once")).await?;
    // The echo can beat the response, and can come after a restart.
    bench.subject.faults().on(Op::Send).inject(Fault::After(Mishap::Hang));
    bot.post.enqueue(bench.message().plain("said with no answer")).await?;
    sleep(secs(10)).await;
    let (echoes, mut heard) =
        (bot.post.health()[0].dropped.get(&DropReason::OwnEcho).copied(), bot.heard());
    bench.kill(bot).await;
    let bot = start_bot(&bench).await?;
    sleep(secs(30)).await;

    heard.extend(bot.heard());
    ensure!(heard.is_empty(), "the bot heard itself say {heard:?}");
    let comes_back = bench.facts.echo != Echo::NeverDelivered;
    ensure!(
        echoes.is_some() == comes_back,
        "{:?} is claimed, and {echoes:?} were dropped",
        bench.facts.echo
    );
    Ok(())
}

pub(super) async fn origin_tag(bench: Bench) -> Proved {
    let post = bench.start().await?;
    let fails = async |_: Turn| Err::<(), _>(TurnError::permanent("broken"));
    bench.rig.serve(&post, Allow::anyone(), fails);
    let webhooks = bench.subject.webhooks().cloned().unwrap_or_default();
    let provoke_a_notice = async {
        sleep(secs(5)).await;
        bench.subject.say(&bench.chat, "hi");
        until(|| !bench.texts(&bench.chat).is_empty(), || "no failure notice was sent".into()).await
    };
    tokio::select! {
        provoked = provoke_a_notice => provoked?,
        never = webhooks.deliver_to(&post, ACCOUNT) => never,
    }
    sleep(secs(1)).await;
    bench.rig.kill(post).await;

    let bot = start_bot(&bench).await?;
    bench.subject.copy_as_another_bot(&bench.chat);
    sent(&bot.post, bench.message().plain("ordinary")).await?;
    bench.subject.copy_as_another_bot(&bench.chat);
    sleep(secs(10)).await;
    ensure!(
        bot.heard() == ["ordinary"],
        "of another bot's notice and message, it heard {:?}",
        bot.heard()
    );
    Ok(())
}

pub(super) async fn forged_webhooks_are_refused(bench: Bench) -> Proved {
    let post = bench.start().await?;
    bench.subject.say(&bench.chat, "forged");
    let genuine =
        bench.subject.webhooks().and_then(|it| it.unacked().pop()).ok_or("no request was made")?;
    let mut garbled = genuine.clone();
    for value in garbled.headers.values_mut() {
        let reversed: Vec<_> = value.as_bytes().iter().rev().copied().collect();
        *value = reversed.try_into().map_err(|_| "a header cannot be reversed")?;
    }
    let bare = WebhookRequest::new(Default::default(), genuine.body.clone());
    let nonsense = WebhookRequest::new(Default::default(), b"\xFF{".as_slice().into());
    for (name, request) in
        [("garbled", garbled), ("missing", bare), ("missing, on nonsense,", nonsense)]
    {
        let status = post.webhook(ACCOUNT, &request).await.status();
        ensure!(status == 401, "a request whose credentials were {name} got {status}");
    }
    let status = post.webhook(ACCOUNT, &genuine).await.status();
    ensure!(status == 200, "the genuine request got {status}");
    Ok(())
}
