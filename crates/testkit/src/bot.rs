//! A process together with the fake platform that it talks to, for a channel's own tests.

use std::fmt;
use std::time::Duration;

use chatpost::adapter::WebhookRequest;
use chatpost::{
    AccountOptions, Allow, Answer, Chatpost, Message, MessageAdapter, MessageReceipt,
    ReceiveHealth, SendOutcome, Turn, TurnError,
};

use crate::{ACCOUNT, Rig, Webhooks, secs};

/// Where a [`Bot`] says that it serves files. Nothing connects to it: ask [`Chatpost::media`].
pub const PUBLIC_URL: &str = "https://bot.example.org";

/// Outlasts a time-out and a few retries.
const PATIENCE: Duration = Duration::from_mins(5);

/// A handler that answers with "re: " and the turn's text.
pub async fn echo(turn: Turn) -> Result<String, TurnError> {
    Ok(format!("re: {}", turn.text()))
}

/// Whether a process's first account is hearing from its platform.
pub fn health(post: &Chatpost) -> ReceiveHealth {
    post.health().remove(0).receiving
}

/// A process with one account, named [`ACCOUNT`], on the fake platform `F`. It needs a paused clock.
pub struct Bot<F> {
    /// The store and the clock, which outlive the process.
    pub rig: Rig,
    /// The platform.
    pub fake: F,
    /// The process that is running now.
    pub post: Chatpost,
    adapter: MakeAdapter<F>,
    options: AccountOptions,
}

type MakeAdapter<F> = Box<dyn Fn(&F) -> Box<dyn MessageAdapter> + Send + Sync>;

impl<F> Bot<F> {
    /// Starts a process that does not serve yet. `adapter` is called again for each new process.
    pub async fn start<A: MessageAdapter>(
        fake: F,
        adapter: impl Fn(&F) -> A + Send + Sync + 'static,
    ) -> Self {
        Self::start_with(fake, adapter, AccountOptions::default()).await
    }

    /// Like [`start`](Self::start), with options.
    pub async fn start_with<A: MessageAdapter>(
        fake: F,
        adapter: impl Fn(&F) -> A + Send + Sync + 'static,
        options: AccountOptions,
    ) -> Self {
        let adapter: MakeAdapter<F> = Box::new(move |fake| adapter(fake).into());
        let rig = Rig::new();
        let post = launch(&rig, adapter(&fake), options.clone()).await;
        Self { rig, fake, post, adapter, options }
    }

    /// Serves anyone, in the background.
    pub fn serve<H, Fut, A>(&self, handler: H)
    where
        H: FnOnce(Turn) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<A, TurnError>> + Send + 'static,
        A: Into<Answer> + 'static,
    {
        self.rig.serve(&self.post, Allow::anyone(), handler);
    }

    /// Kills the process, and starts one on a sound disk that does not serve yet.
    pub async fn crash(&mut self) {
        self.crash_for(Duration::ZERO).await;
    }

    /// Like [`crash`](Self::crash), with time in between that passes for the platform too.
    pub async fn crash_for(&mut self, downtime: Duration) {
        self.rig.kill(self.post.clone()).await;
        self.rig.refuse_writes(None);
        // A jump, because hours take long in a fake server's small steps.
        tokio::time::advance(downtime).await;
        self.post = launch(&self.rig, (self.adapter)(&self.fake), self.options.clone()).await;
    }

    /// Sends a message, and waits up to five minutes for its end. It panics if it is refused.
    pub async fn outcome(&self, message: Message) -> SendOutcome {
        self.post.send(message.wait_at_most(PATIENCE)).await.expect("the message is accepted")
    }

    /// Sends a message, and panics unless it arrives.
    pub async fn send(&self, message: Message) -> MessageReceipt {
        self.outcome(message).await.into_result().expect("the message arrives")
    }

    /// The status that the account's webhook answers a request with.
    pub async fn webhook_status(&self, request: &WebhookRequest) -> u16 {
        self.post.webhook(ACCOUNT, request).await.status().as_u16()
    }
}

impl<F: AsRef<Webhooks>> Bot<F> {
    /// Lets time pass, with the platform's webhook requests arriving.
    pub async fn run_for(&self, seconds: u64) {
        let delivering = self.fake.as_ref().deliver_to(&self.post, ACCOUNT);
        tokio::time::timeout(secs(seconds), delivering).await.ok();
    }
}

impl<F> fmt::Debug for Bot<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bot").field("rig", &self.rig).finish_non_exhaustive()
    }
}

async fn launch(rig: &Rig, adapter: Box<dyn MessageAdapter>, options: AccountOptions) -> Chatpost {
    let builder = rig.builder().public_url(PUBLIC_URL).account_with(ACCOUNT, adapter, options);
    builder.start().await.expect("it starts")
}
