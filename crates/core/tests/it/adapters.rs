//! The optional parts of the adapter trait, the function bridge, and callback routes.

use std::sync::{Arc, Mutex};

use chatpost::adapter::{
    ChannelState, Decoded, Draft, FunctionBridge, Posted, Profile, Receiving, Reconciliation,
    Request, Source, SourceContext, StateChange, async_trait,
};
use chatpost::text::{Limit, PlainWriter};
use chatpost::{
    Allow, Capability, Chatpost, DurabilityPolicy, Event, EventState, Failure, FailureKind,
    MessageAdapter, Part, PartKind, PartReceipt, Payload, Refusal, ReplyRoute, SendOutcome,
    Timestamp,
};
use chatpost_testkit::{ACCOUNT, Logs, Op, Rig, Scripted, ScriptedAdapter, eventually, to};

use crate::sending::image;
use crate::{FOR_EVER, echo, ids, secs};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn push(&self, line: String) -> usize {
        let mut lines = self.0.lock().unwrap();
        lines.push(line);
        lines.len()
    }

    fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// Does what each part's text says.
#[derive(Clone, Default)]
struct Puppet(Log);

fn part(text: &str) -> Part {
    Part::new(PartKind::Text, &text).unwrap()
}

#[async_trait]
impl MessageAdapter for Puppet {
    fn profile(&self) -> Profile {
        use Capability::*;
        let mut profile = Profile::new("puppet", [Text, ReconcileUnknownSend, AfterSendSuccess]);
        profile.secrets = vec!["MARKER-token".into()];
        profile
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        let parts = draft.text_parts(&PlainWriter(Limit::bytes(99)), |text| text)?;
        let upload =
            |part: Part| if part.json().get() == "\"upload\"" { part.unprepared() } else { part };
        Ok(parts.into_iter().map(upload).collect())
    }

    async fn prepare(&self, request: Request<'_>) -> Result<Part, Failure> {
        match self.0.push("prepare".into()) {
            1 => Err(Failure::new(FailureKind::Transient, "the upload broke off")),
            _ => Ok(request.part.with_body(&"hang")?),
        }
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        let text: String = request.part.body()?;
        let (mark, last) = (request.state.get("mark").await?, request.state.get("last").await?);
        let number = self.0.push(format!("send {text}, mark {mark:?}, last {last:?}"));
        let refused = |kind| Failure::not_posted(kind, "refused");
        match text.as_str() {
            "hang" => std::future::pending().await,
            "later" => Ok(Posted::Unconfirmed),
            "card" | "circle" => Err(refused(FailureKind::InvalidPayload).code(text)),
            "quota" => Err(refused(FailureKind::RateLimit).quota_spent()),
            "panic" => panic!("with MARKER-token"),
            _ => Ok(PartReceipt::with_id(number.to_string()).into()),
        }
    }

    async fn reconcile(
        &self,
        request: Request<'_>,
        _: Timestamp,
    ) -> Result<Reconciliation, Failure> {
        let looks = self.0.push("look".into());
        Ok(match request.part.body::<String>()?.as_str() {
            "later" if looks < 9 => Reconciliation::NotSent,
            "panic" => Reconciliation::Unresolved,
            _ => Reconciliation::Sent(PartReceipt::with_id("found")),
        })
    }

    fn fallback(&self, _: &Part, failure: &Failure) -> Option<Vec<Part>> {
        match failure.code.as_deref()? {
            "card" => Some(vec![part("title"), part("hang"), part("footer")]),
            _ => Some(vec![part("circle")]),
        }
    }

    fn before_send(&self, request: Request<'_>) -> Vec<StateChange> {
        vec![StateChange::put("mark", request.part.body::<String>().unwrap()).expiring(secs(60))]
    }

    fn after_send_success(&self, _: Request<'_>, posted: &PartReceipt) -> Vec<StateChange> {
        vec![StateChange::put("last", posted.id.as_ref().unwrap().as_str())]
    }
}

/// Sends `text`, kills the process once the adapter hangs, and gives the recovered outcome.
async fn across_a_kill(puppet: &Puppet, text: &str) -> SendOutcome {
    let rig = Rig::new();
    let post = rig.start(puppet.clone()).await;
    let id = post.enqueue(to("a").plain(text)).await.unwrap().id().unwrap();
    eventually(|| puppet.0.lines().iter().any(|line| line.starts_with("send hang"))).await;
    rig.kill(post).await;
    let post = rig.start(puppet.clone()).await;
    post.delivery(id).await.unwrap().outcome().await
}

#[tokio::test(start_paused = true)]
async fn a_fallback_is_stored_whole_and_state_commits_with_marks_and_receipts() {
    let puppet = Puppet::default();
    assert_eq!(ids(&across_a_kill(&puppet, "card").await), ["2", "found", "5"]);
    insta::assert_snapshot!(puppet.0.lines().join("\n"), @r#"
    send card, mark Some("card"), last None
    send title, mark Some("title"), last None
    send hang, mark Some("hang"), last Some("2")
    look
    send footer, mark Some("footer"), last Some("found")
    "#);
}

#[tokio::test(start_paused = true)]
async fn preparation_is_retried_freely_and_its_result_is_kept() {
    let puppet = Puppet::default();
    assert_eq!(ids(&across_a_kill(&puppet, "upload").await), ["found"]);
    let calls: Vec<_> = puppet.0.lines().iter().map(|line| line[..4].to_owned()).collect();
    assert_eq!(calls, ["prep", "prep", "send", "look"]);
}

#[tokio::test(start_paused = true)]
async fn awkward_answers_end_after_a_bounded_number_of_sends() {
    for (text, sends, ending) in [
        ("later", 1, "sent"),
        ("quota", 1, "failed (rate_limit: refused)"),
        ("circle", 5, "failed (invalid_payload: refused)"),
        ("panic", 1, "unknown whether part 1 was posted (unknown: panicked: with [redacted])"),
    ] {
        let (rig, puppet, logs) = (Rig::new(), Puppet::default(), Logs::capture());
        let post = rig.start(puppet.clone()).await;
        let outcome = post.send(to("a").plain(text).wait_at_most(FOR_EVER)).await.unwrap();
        assert_eq!(outcome.to_string(), ending);
        assert_eq!(puppet.0.lines().iter().filter(|line| line.starts_with("send")).count(), sends);
        assert!(!(logs.text() + &rig.stored_text()).contains("MARKER"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_bridge_has_just_the_functions_and_the_durability_that_it_was_given() {
    let log = Log::default();
    let recorder = |log: Log| {
        move |line| std::future::ready(Ok(PartReceipt::with_id(log.push(line).to_string())))
    };
    let (text, media, native) =
        (recorder(log.clone()), recorder(log.clone()), recorder(log.clone()));
    let bridge = FunctionBridge::new("pager", DurabilityPolicy::Disabled)
        .text_limit(Limit::bytes(5))
        .send_text(move |to, body| text(format!("{to}: {body}")))
        .send_media(move |_, image| media(image.name))
        .send_payload(move |_, body| native(body.to_string()));
    let post = Chatpost::builder().account(ACCOUNT, bridge).start().await.unwrap();

    let message =
        to("a").plain("one two").payload(image("cat.png")).payload(Payload::Native(7.into()));
    assert!(!post.send(message).await.unwrap().into_result().unwrap().recorded);
    assert_eq!(log.lines(), ["a: one", "a: two", "cat.png", "7"]);
    let refused = post.send(to("a").react("1", "👍")).await.unwrap_err();
    assert_eq!(refused.to_string(), "the pager channel does not support `reactions`");
}

#[tokio::test(start_paused = true)]
async fn a_callback_route_is_used_as_it_is_and_fails_visibly_after_a_restart() {
    let (rig, platform, log) = (Rig::new(), Scripted::new(), Log::default());
    let calls = log.clone();
    let route = ReplyRoute::callback(move |part| {
        std::future::ready(match calls.push(part.body().unwrap()) {
            2 => Ok(PartReceipt::default()),
            _ => Err(Failure::not_posted(FailureKind::Transient, "busy")),
        })
    });
    let post = rig.start(platform.adapter()).await;
    post.send(to("a").plain("now").route(route.clone())).await.unwrap().into_result().unwrap();
    let id = post.enqueue(to("a").plain("later").route(route)).await.unwrap().id().unwrap();
    eventually(|| log.lines() == ["now", "now", "later"]).await;
    tokio::time::sleep(secs(1) / 10).await;
    rig.kill(post).await;

    let post = rig.start(platform.adapter()).await;
    let outcome = post.delivery(id).await.unwrap().outcome().await;
    assert!(outcome.to_string().starts_with("failed (not_found: the reply route was a callback"));
    assert_eq!(platform.faults.count(Op::Send), 0);
}

/// The scripted platform, but recognising "odd" is too much for it.
struct Squeamish(ScriptedAdapter);

#[async_trait]
impl MessageAdapter for Squeamish {
    fn profile(&self) -> Profile {
        self.0.profile()
    }

    fn plan(&self, draft: &Draft<'_>) -> Result<Vec<Part>, Refusal> {
        self.0.plan(draft)
    }

    async fn send(&self, request: Request<'_>) -> Result<Posted, Failure> {
        self.0.send(request).await
    }

    fn receiving(&self) -> Receiving {
        self.0.receiving()
    }

    async fn connect(&self, context: SourceContext) -> Result<Box<dyn Source>, Failure> {
        self.0.connect(context).await
    }

    fn decode(&self, raw: &str) -> Decoded {
        self.0.decode(raw)
    }

    async fn recognize(
        &self,
        event: &mut Event,
        _: &str,
        _: &ChannelState,
    ) -> Result<Vec<StateChange>, Failure> {
        assert_ne!(event.text, "odd");
        Ok(Vec::new())
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_cannot_be_recognised_is_a_dead_letter_with_no_notice() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = rig.start(Squeamish(platform.adapter())).await;
    rig.serve(&post, Allow::senders(["ann"]), echo);
    platform.say("a", "stranger", "odd");
    platform.say("a", "ann", "next");
    eventually(|| !platform.visible("a").is_empty()).await;
    assert_eq!(platform.visible("a"), ["re: next"]);
    assert_eq!(post.events(Some(EventState::DeadLetter), None, 9).await.unwrap().len(), 1);
}
