//! The application's own code around a send. It may fail, hang or panic; the engine may not.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::tasks::{contain, panic_message};
use crate::data::{BoxError, MessageReceipt, PartReceipt, Payload, SendOptions, Target};

const HOOK_TIMEOUT: Duration = Duration::from_secs(60);

/// A message, as a [`before_send`](crate::Builder::before_send) hook sees it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outgoing {
    /// Where it goes.
    pub to: Target,
    /// What it says.
    pub payloads: Vec<Payload>,
    /// How it is posted, and why.
    pub options: SendOptions,
    /// Whether this is a stream's text so far, or a progress line. `Cancel` skips just this update.
    pub preview: bool,
}

/// What a [`before_send`](crate::Builder::before_send) hook decides.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Verdict {
    /// Send these payloads.
    Send(Vec<Payload>),
    /// Send nothing. The outcome is `Suppressed`.
    Cancel,
}

type BeforeSend = dyn Fn(Outgoing) -> BoxFuture<'static, Verdict> + Send + Sync;
type AfterSendSuccess = dyn Fn(&Target, &PartReceipt) -> Result<(), BoxError> + Send + Sync;
type AfterCommit =
    dyn Fn(Target, MessageReceipt) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync;

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) before_send: Vec<Box<BeforeSend>>,
    pub(crate) after_send_success: Vec<Box<AfterSendSuccess>>,
    pub(crate) after_commit: Vec<Box<AfterCommit>>,
}

impl Hooks {
    pub(crate) async fn before_send(&self, mut message: Outgoing) -> Result<Verdict, String> {
        for hook in &self.before_send {
            let payloads = std::mem::take(&mut message.payloads);
            let shown = Outgoing { payloads, ..message.clone() };
            match contain(HOOK_TIMEOUT, async { hook(shown).await }).await? {
                Verdict::Send(rewritten) if !rewritten.is_empty() => message.payloads = rewritten,
                _ => return Ok(Verdict::Cancel),
            }
        }
        Ok(Verdict::Send(message.payloads))
    }

    pub(crate) fn after_send_success(&self, to: &Target, part: &PartReceipt) -> Result<(), String> {
        self.after_send_success.iter().try_for_each(|hook| {
            catch_unwind(AssertUnwindSafe(|| hook(to, part)))
                .map_err(|panic| panic_message(&*panic))?
                .map_err(|error| error.to_string())
        })
    }

    pub(crate) async fn after_commit(
        &self,
        to: &Target,
        receipt: &MessageReceipt,
    ) -> Result<(), String> {
        for hook in &self.after_commit {
            let run = async { hook(to.clone(), receipt.clone()).await };
            contain(HOOK_TIMEOUT, run).await?.map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}
