//! Does the I/O for one message: asks the policy, paces, marks, calls the adapter, and records.
//!
//! Progress is saved before anything that takes time, and not otherwise. So a receipt shares its
//! commit with the next part's mark whenever that part can follow at once.

use std::ops::ControlFlow::{Break, Continue};

use futures_util::future::OptionFuture;

use super::Outbox;
use super::halt::{Flow, Halt};
use super::job::{Intent, Job, Original};
use super::keeper::Keeper;
use super::policy::{Facts, Next};
use super::progress::{Action, End, StepState};
use crate::adapter::{Call, Posted, Reconciliation, Request};
use crate::data::{Capability, Certainty, Failure, FailureKind, Part, PartReceipt, RouteKind};
use crate::runtime::{Account, OnUnknown, Permit, marks};
use crate::store::{Lease, Status};

pub(super) struct Driver<'a> {
    account: &'a Account,
    job: Job,
    keeper: Keeper<'a>,
    /// Granted after a wait, for a call that has to be decided on afresh.
    permit: Option<(Call, Permit)>,
}

impl<'a> Driver<'a> {
    pub(super) fn stored(
        outbox: &'a Outbox,
        lease: &'a Lease,
        record: (i64, i64),
        saved: Status,
        job: Job,
    ) -> Self {
        let keeper = Keeper::stored(outbox, lease, record, saved, job.intent.revises);
        Self { account: &outbox.account, job, keeper, permit: None }
    }

    pub(super) fn direct(outbox: &'a Outbox, job: Job, original: Original) -> Self {
        Self {
            account: &outbox.account,
            job,
            keeper: Keeper::direct(outbox, original),
            permit: None,
        }
    }

    /// Makes the first attempt, which was marked when the message was stored, and goes on from there.
    pub(super) async fn carry_on(mut self, permit: Permit) -> Halt {
        self.attempt(0, Call::Send, permit).await;
        self.run().await
    }

    pub(super) async fn run(&mut self) -> Halt {
        loop {
            if let Break(halt) = self.step().await {
                self.permit = None;
                return halt;
            }
        }
    }

    /// Has a direct send end where it stands.
    pub(super) fn abandon(&mut self, cause: Option<Failure>) {
        self.job.progress.abandon(cause);
    }

    async fn step(&mut self) -> Flow {
        // A stream that has ended, or been cancelled, needs no more preview messages.
        if self.job.has_ending() || self.job.is_previewing() && self.job.progress.cancel {
            return self.rest(Halt::Stale).await;
        }
        if self.job.finished.is_some() {
            self.job.progress.tidy_chores();
        }
        if self.job.progress.awaits_original && self.job.progress.end.is_none() {
            let original = self.keeper.original().await?;
            self.job.progress.revise(original.as_ref());
        }
        let Some(index) = self.job.progress.current() else { return self.finish().await };
        let (account, facts) = (self.account, self.facts(index));
        let (chat, now) = (self.job.intent.to.conversation.chat.clone(), account.engine.now());
        let call = match self.job.progress.next(index, &facts, now) {
            Next::Again => return Continue(()),
            Next::Wait(time) => return self.rest(Halt::Until(time)).await,
            Next::Call(call) => call,
        };
        let lease = self.keeper.lease();
        if account.engine.tasks.is_stopping()
            || account.restraints.pause().is_some()
            || lease.is_some_and(Lease::is_over)
        {
            return self.rest(Halt::Idle).await;
        }
        if let Some(time) = account.held_until(&chat, call, now) {
            return self.rest(Halt::Until(self.job.progress.postponed_to(index, time))).await;
        }
        if self.job.part(index).is_some_and(Part::needs_preparing) {
            return self.prepare(index, call).await;
        }

        if account.options.anchor
            && self.job.progress.may_anchor(index)
            && !self.job.intent.goes_by_callback()
            && account.can_edit_in(&self.job.intent.to.conversation)
            && let Some(placeholder) =
                self.job.part(index).and_then(|it| account.adapter.placeholder(it))
        {
            let placeholder = self.job.add(placeholder);
            self.job.progress.anchor(index, placeholder);
        }

        let granted = self.permit.take().filter(|(granted, _)| *granted == call);
        let (claim, priority) =
            (account.claim(&chat, call), self.job.intent.options.relation.into());
        let Some(permit) =
            granted.map(|it| it.1).or_else(|| account.pacer.try_take(&claim, priority))
        else {
            self.keeper.save(&mut self.job).await?;
            let turn = account.pacer.take(claim, priority);
            self.permit = tokio::select! {
                biased;
                () = account.engine.tasks.stopping.cancelled() => None,
                Some(()) = OptionFuture::from(lease.map(Lease::ended)) => None,
                permit = turn => permit.ok().map(|permit| (call, permit)),
            };
            return Continue(());
        };
        if call == Call::LookUp {
            return self.look_up(index, permit).await;
        }
        // Marked last of all, so that a message which only waited is never in doubt.
        let marks = match (call, self.request(index)) {
            (Call::Send, Ok(request)) => account.adapter.before_send(request),
            _ => Vec::new(),
        };
        if self.keeper.mark(&mut self.job, index, account.state_writes(marks).collect()).await? {
            self.attempt(index, call, permit).await;
        }
        Continue(())
    }

    async fn rest(&mut self, halt: Halt) -> Flow {
        self.permit = None;
        self.keeper.save(&mut self.job).await?;
        Break(halt)
    }

    fn facts(&self, index: usize) -> Facts {
        let account = self.account;
        // The adapter knows nothing of what a callback did.
        let own_post =
            self.job.progress.steps[index].is_unsettled() && !self.job.intent.goes_by_callback();
        let replayable =
            self.job.part(index).filter(|_| own_post && account.can(Capability::IdempotentSend));
        let is_preview = self.job.is_previewing() || self.job.finished.is_some();
        Facts {
            identity: account.identity,
            replay_window: replayable.and_then(|part| account.adapter.replay_window(part)),
            can_look_up: own_post && account.can(Capability::ReconcileUnknownSend),
            settle_delay: account.profile.settle_delay,
            steady_since: account.steadiness.since(account.engine.now()),
            on_unknown: if is_preview { OnUnknown::Hold } else { account.options.on_unknown },
        }
    }

    fn request(&self, index: usize) -> Result<Request<'_>, Failure> {
        let missing = || Failure::not_posted(FailureKind::InvalidPayload, "the part is missing");
        let part = self.job.part(index).ok_or_else(missing)?;
        Ok(Request::new(&self.job.intent.to.conversation, part, &self.account.state))
    }

    async fn prepare(&mut self, index: usize, call: Call) -> Flow {
        self.keeper.save(&mut self.job).await?;
        let prepare = async { self.account.adapter.prepare(self.request(index)?).await };
        match (self.account.call(prepare).await, self.job.progress.steps[index].requested_part()) {
            (Ok(prepared), part) => {
                self.job.parts[part.unwrap_or_default()] = prepared;
                self.job.body_changed = true;
            }
            // However it ended, preparing shows nothing.
            (Err(failure), _) => {
                self.failed(index, call, Failure { certainty: Certainty::NotPosted, ..failure });
            }
        }
        Continue(())
    }

    async fn attempt(&mut self, index: usize, call: Call, permit: Permit) {
        let result = self.account.call(self.perform(index)).await;
        match result {
            Ok(Posted::Confirmed(receipt)) => self.succeeded(index, receipt),
            Ok(Posted::Unconfirmed) => {
                self.job.progress.unconfirmed(index, self.account.engine.now())
            }
            Err(failure) => self.failed(index, call, failure),
        }
        drop(permit);
    }

    async fn perform(&self, index: usize) -> Result<Posted, Failure> {
        // A process that was frozen after its mark must not post behind its successor's back.
        if self.keeper.lease().is_some_and(|lease| !lease.is_current()) {
            return Err(Failure::not_posted(FailureKind::Transient, "the lease has lapsed"));
        }
        let (adapter, intent) = (&self.account.adapter, &self.job.intent);
        match &self.job.progress.steps[index].action {
            Action::Post(_) | Action::Anchor { .. } => {
                let callback = intent.route.as_ref().filter(|_| intent.goes_by_callback());
                match callback.map(|route| self.account.engine.routes.revive(route).0) {
                    Some(RouteKind::Callback(send)) => {
                        send(self.request(index)?.part.clone()).await.map(Posted::from)
                    }
                    _ => adapter.send(self.request(index)?).await,
                }
            }
            Action::Edit(_, message) => {
                adapter.edit(self.request(index)?, message).await.map(|()| message.clone().into())
            }
            Action::Delete(message) => {
                let deleted = adapter.delete(&intent.to.conversation, message).await;
                deleted.map(|()| PartReceipt::default().into())
            }
        }
    }

    async fn look_up(&mut self, index: usize, permit: Permit) -> Flow {
        let StepState::InDoubt(doubt) = self.job.progress.steps[index].state else {
            return Continue(());
        };
        self.keeper.save(&mut self.job).await?;
        let (account, began) = (self.account, tokio::time::Instant::now());
        let look = async { account.adapter.reconcile(self.request(index)?, doubt.since).await };
        match account.call(look).await {
            Ok(Reconciliation::Sent(receipt)) => self.succeeded(index, receipt),
            answer => {
                if let Err(failure) = &answer {
                    self.learn_from(failure, Call::LookUp);
                }
                // The wall clock may have been set since it began.
                let (facts, now) = (self.facts(index), account.engine.now());
                self.job.progress.not_found(index, answer, &facts, (now - began.elapsed(), now));
            }
        }
        drop(permit);
        Continue(())
    }

    fn succeeded(&mut self, index: usize, mut receipt: PartReceipt) {
        let account = self.account;
        if self.job.progress.steps[index].posts() {
            let Intent { to, options, .. } = &self.job.intent;
            self.keeper.add(marks::after_post(account, &to.conversation, options.origin, &receipt));
            if let (true, Ok(request)) =
                (account.can(Capability::AfterSendSuccess), self.request(index))
            {
                let changes = account.adapter.after_send_success(request, &receipt);
                self.keeper.add(account.state_writes(changes));
            }
            receipt.note = None;
            if let Err(fault) =
                account.engine.hooks.after_send_success(&self.job.intent.to, &receipt)
            {
                let fault = account.foreign_failure(format!("after_send_success: {fault}"));
                self.job.progress.fault = Some(fault);
            }
        }
        self.job.progress.succeeded(index, receipt);
    }

    fn failed(&mut self, index: usize, call: Call, failure: Failure) {
        self.learn_from(&failure, call);
        let job = &mut self.job;
        let may_fall_back =
            job.progress.may_fall_back(index, &failure) && !job.intent.goes_by_callback();
        let fallback = (job.part(index).filter(|_| may_fall_back))
            .and_then(|part| self.account.adapter.fallback(part, &failure))
            .filter(|parts| !parts.is_empty());
        match fallback {
            Some(parts) => {
                let parts = parts.into_iter().map(|part| (part.kind(), job.add(part)));
                let parts = parts.map(|(kind, index)| (index, kind)).collect();
                job.progress.fall_back(index, parts);
            }
            None => job.progress.failed(index, failure, self.account.engine.now()),
        }
    }

    fn learn_from(&mut self, failure: &Failure, call: Call) {
        let (to, now) = (&self.job.intent.to, self.account.engine.now());
        // A clock that is wrong just now, and right again by the look-up, would go unnoticed.
        self.account.steadiness.since(now);
        tracing::info!(%to, ?call, "a call failed: {failure}");
        self.keeper.add(self.account.restraints.learn(failure, &to.conversation.chat, call, now));
    }

    async fn finish(&mut self) -> Flow {
        let account = self.account;
        if self.job.finished.is_some() {
            self.job.progress.end = Some(End::Ran);
        }
        if self.job.finished.is_some() || self.job.is_previewing() {
            return self.rest(Halt::Stale).await;
        }
        if self.job.progress.end.is_none() {
            let hooked = !account.engine.hooks.after_commit.is_empty();
            let visible = self.job.progress.shown_steps().next().is_some()
                || self.job.intent.revises.is_some();
            if visible
                && self.job.progress.is_complete()
                && (hooked || account.can(Capability::AfterCommit))
            {
                // Saved while still open, so that a crash from here on runs the hooks again.
                self.keeper.save(&mut self.job).await?;
                if let Err(fault) = self.after_commit().await {
                    self.job.progress.fault = Some(fault);
                }
            }
            self.job.progress.conclude();
        }
        self.job.progress.repeat_edits_later(account.engine.now());
        self.job.progress.remove_leftover_stand_ins();
        let saved = self.keeper.save(&mut self.job).await;
        let outcome = self.job.progress.outcome(self.keeper.records() && saved.is_continue());
        match saved {
            // The caller can still be told what the store could not.
            Break(Halt::Idle) if account.engine.tasks.is_stopping() => {
                tracing::error!(to = %self.job.intent.to, "message {} is not recorded as {outcome:?}", self.keeper);
            }
            Break(halt) => return Break(halt),
            Continue(()) if self.job.has_ending() => return Break(Halt::Stale),
            Continue(()) if outcome.failure().is_some() => {
                tracing::warn!(to = %self.job.intent.to, "message {}: {outcome}", self.keeper);
            }
            Continue(()) => {}
        }
        account.engine.routes.release(self.job.intent.route.as_ref());
        Break(Halt::Finished(outcome))
    }

    async fn after_commit(&self) -> Result<(), Failure> {
        let (account, to) = (self.account, &self.job.intent.to);
        let receipt = self.job.progress.receipt(self.keeper.records());
        if account.can(Capability::AfterCommit) {
            account.call(account.adapter.after_commit(&to.conversation, &receipt)).await?;
        }
        let hooks = account.engine.hooks.after_commit(to, &receipt).await;
        hooks.map_err(|fault| account.foreign_failure(format!("after_commit: {fault}")))
    }
}
