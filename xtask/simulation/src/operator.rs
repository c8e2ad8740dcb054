//! Someone with the command line, who tells the truth about what is in the chats.

use std::sync::Arc;

use chatpost::{EventState, MessageState, Resolution, StepStatus};
use tokio::time::sleep;

use crate::check::Listing;
use crate::script::on_any_host;
use crate::world::{World, note};

/// Cancels and retries things at random, in the thick of it.
pub(crate) async fn meddle(world: &Arc<World>) {
    for _ in 0..world.roll(..=4).saturating_sub(1) {
        sleep(world.millis(..5000)).await;
        resume_all(world).await;
        on_any_host(world, async |_, post| {
            let messages = post.messages(None, None, 100).await.ok()?;
            let troubled =
                |state| state != MessageState::Sent && state != MessageState::UnknownAfterSend;
            let messages = Vec::from_iter(messages.iter().filter(|it| troubled(it.state)));
            let message = messages.get(world.roll(..=messages.len()))?;
            let cancels = matches!(message.state, MessageState::Queued | MessageState::Sending);
            note!(
                world,
                "the operator {} {}",
                if cancels { "cancels" } else { "retries" },
                message.id
            );
            world.count("operator's verbs");
            if cancels {
                world.ledger.lock().cancelled.push(message.id);
                post.cancel(message.id).await.ok()
            } else {
                world.ledger.lock().retried.push(message.id);
                post.retry(message.id).await.ok()
            }
        })
        .await;
    }
}

pub(crate) async fn resume_all(world: &World) {
    on_any_host(world, async |_, post| {
        for paused in post.health().into_iter().filter(|account| account.paused.is_some()) {
            note!(world, "the operator resumes {}", paused.account);
            post.resume(paused.account).await.ok();
        }
    })
    .await;
}

/// Does what `outbox show` advises for all that is listed. True if there was anything.
pub(crate) async fn mend_all(world: &World, listing: &Listing) -> bool {
    let mut mended = false;
    let Some(post) = world.running.lock().values().find_map(|host| host.post()) else {
        return false;
    };
    for message in listing.messages.iter().filter(|message| message.revises.is_none()) {
        if world.ledger.lock().revisions.iter().any(|it| it.original == message.id) {
            continue;
        }
        let unknown = message.steps.iter().filter(|step| step.state == StepStatus::Unknown);
        let done = match message.state {
            // With one part in doubt, and none missing, it is plain whether that one is there.
            MessageState::UnknownAfterSend
                if unknown.count() == 1
                    && message
                        .steps
                        .iter()
                        .all(|it| matches!(it.state, StepStatus::Done | StepStatus::Unknown)) =>
            {
                let shown = crate::check::shown(world);
                let whole = message
                    .text()
                    .split(' ')
                    .all(|word| shown.iter().any(|it| it.word == word && !it.provisional));
                post.resolve(message.id, if whole { Resolution::Sent } else { Resolution::NotSent })
                    .await
            }
            MessageState::Failed | MessageState::PartialFailed | MessageState::Expired => {
                post.retry(message.id).await
            }
            _ => continue,
        };
        note!(world, "the operator mends {}: {done:?}", message.id);
        world.count("operator's verbs");
        world.ledger.lock().mended.extend(done.is_ok().then_some(message.id));
        mended = true;
    }
    for event in listing.events.iter().filter(|event| event.state == EventState::DeadLetter) {
        note!(world, "the operator retries event {}", event.id);
        mended |= post.retry_event(event.id).await.is_ok();
    }
    mended
}
