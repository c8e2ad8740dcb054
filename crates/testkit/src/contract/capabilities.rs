//! Proofs that each declared capability does what it says, and that no other is offered.

use chatpost::{
    AccountOptions, Capability, Chatpost, Conversation, Delivery, Outgoing, Payload, Verdict,
};

use super::bench::{sent, until};
use super::{Bench, Proved, ensure};
use crate::{ACCOUNT, Op, secs};

pub(super) async fn undeclared_operations_are_refused(bench: Bench) -> Proved {
    let receipt = sent(&bench.start().await?, bench.message().plain("x")).await?;
    let posted = receipt.parts.first().map(|part| part.posted.clone()).unwrap_or_default();
    let (part, adapter) = (bench.part("y").await?, &bench.adapter);
    for capability in
        [Capability::Edit, Capability::Delete, Capability::Typing, Capability::ReconcileUnknownSend]
    {
        let refused = match capability {
            _ if bench.can(capability) => true,
            Capability::Edit => adapter.edit(bench.request(&part), &posted).await.is_err(),
            Capability::Delete => adapter.delete(&bench.chat, &posted).await.is_err(),
            Capability::Typing => adapter.typing(&bench.chat).await.is_err(),
            _ => adapter.reconcile(bench.request(&part), bench.rig.clock().now()).await.is_err(),
        };
        ensure!(refused, "`{capability}` is not declared, but was not refused");
    }
    Ok(())
}

pub(super) async fn batch_and_hooks(bench: Bench) -> Proved {
    let add_one = async |message: Outgoing| {
        Verdict::Send([message.payloads, vec![Payload::plain("three")]].concat())
    };
    let builder =
        bench.rig.builder().before_send(add_one).account(ACCOUNT, bench.subject.adapter());
    let post = builder.start().await?;
    sent(&post, bench.message().plain("one").markdown("two")).await?;
    ensure!(
        bench.texts(&bench.chat) == ["one", "two", "three"],
        "{:?} showed",
        bench.texts(&bench.chat)
    );
    Ok(())
}

pub(super) async fn silent(bench: Bench) -> Proved {
    let post = bench.start().await?;
    sent(&post, bench.message().plain("loud")).await?;
    sent(&post, bench.message().plain("one").plain("two").silent()).await?;
    let silent: Vec<_> =
        bench.subject.shown(&bench.chat).iter().map(|message| message.silent).collect();
    ensure!(
        silent == [false, true, true],
        "of a loud and two silent messages, silent were {silent:?}"
    );
    Ok(())
}

/// A bot is listening, because some platforms can only reply to what the adapter has seen.
async fn reply_to_a_question(bench: &Bench, passage: Option<&str>) -> Proved {
    let bot = match bench.receives() {
        true => Some(bench.start_bot(AccountOptions::default(), secs(9999)).await?),
        false => None,
    };
    let question = bench.subject.say(&bench.chat, "a long question");
    let post = match &bot {
        Some(bot) => until(|| !bot.heard().is_empty(), || "nothing was heard".into())
            .await
            .map(|()| bot.post.clone())?,
        None => bench.start().await?,
    };
    let message = bench.message().plain("x").reply_to(&question);
    sent(&post, passage.into_iter().fold(message, |message, it| message.quote(&question, it)))
        .await?;
    // Where a reply is a post in the question's thread, it is found there.
    let thread = Conversation { thread: Some(question.as_str().into()), ..bench.chat.clone() };
    let shown = bench.last(&bench.chat).or_else(|_| bench.last(&thread))?;
    ensure!(
        shown.reply_to == Some(question) && shown.quote.as_deref() == passage,
        "{shown:?} showed"
    );
    Ok(())
}

pub(super) async fn reply_to(bench: Bench) -> Proved {
    reply_to_a_question(&bench, None).await
}

pub(super) async fn native_quote(bench: Bench) -> Proved {
    reply_to_a_question(&bench, Some("long")).await
}

pub(super) async fn thread(bench: Bench) -> Proved {
    let thread = bench.subject.thread().ok_or("the subject has no thread")?;
    sent(&bench.start().await?, bench.to(&thread).plain("one").plain("two")).await?;
    let (inside, outside) = (bench.texts(&thread), bench.texts(&thread.chat.clone().into()));
    ensure!(
        inside == ["one", "two"] && outside.is_empty(),
        "the thread shows {inside:?}, and its chat {outside:?}"
    );
    Ok(())
}

async fn done(revision: Result<Delivery, chatpost::Error>) -> Proved {
    let outcome = revision?.outcome().await;
    outcome.into_result()?;
    Ok(())
}

/// A message whose process has died since, so that only its stored receipt says where it is.
async fn from_before_a_restart(bench: &Bench, at: &Conversation) -> Proved<(Chatpost, Delivery)> {
    let post = bench.start().await?;
    sent(&post, bench.to(at).plain("before")).await?;
    bench.rig.kill(post).await;
    let post = bench.start().await?;
    let last = post.messages(None, None, 99).await?.pop().ok_or("nothing is stored")?;
    let delivery = post.delivery(last.id).await?;
    Ok((post, delivery))
}

pub(super) async fn edit(bench: Bench) -> Proved {
    for at in [Some(bench.subject.editable_chat()), bench.subject.thread()].into_iter().flatten() {
        let (post, message) = from_before_a_restart(&bench, &at).await?;
        // An edit that changes nothing has to succeed too.
        for _ in 0..2 {
            done(message.edit(Payload::plain("after")).await).await?;
            ensure!(bench.texts(&at) == ["after"], "{at} shows {:?}", bench.texts(&at));
        }
        bench.rig.kill(post).await;
    }
    Ok(())
}

pub(super) async fn delete(bench: Bench) -> Proved {
    for at in [Some(bench.chat.clone()), bench.subject.thread()].into_iter().flatten() {
        let (post, message) = from_before_a_restart(&bench, &at).await?;
        done(message.delete().await).await?;
        ensure!(bench.texts(&at).is_empty(), "{at} still shows {:?}", bench.texts(&at));
        bench.rig.kill(post).await;
    }
    Ok(())
}

pub(super) async fn typing(bench: Bench) -> Proved {
    // Some platforms show it only in a thread, and some only outside one.
    let mut failures = Vec::new();
    for at in [Some(bench.chat.clone()), bench.subject.thread()].into_iter().flatten() {
        let before = bench.subject.faults().count(Op::Typing);
        match bench.adapter.typing(&at).await {
            Ok(()) if bench.subject.faults().count(Op::Typing) > before => return Ok(()),
            result => failures.push(result),
        }
    }
    Err(format!("the platform showed no typing: {failures:?}").into())
}

pub(super) async fn after_commit(bench: Bench) -> Proved {
    let receipt = sent(&bench.start().await?, bench.message().plain("x")).await?;
    let again = bench.adapter.after_commit(&bench.chat, &receipt).await;
    let shown = bench.texts(&bench.chat);
    ensure!(
        again.is_ok() && shown == ["x"],
        "running it again gave {again:?}, and {shown:?} shows"
    );
    Ok(())
}
