//! The contract that every channel keeps.
//!
//! A channel supplies a [`Subject`]: its adapter, and a fake of its platform to look at. Each
//! capability, ack policy and preview mode that the adapter declares switches on proofs of what the
//! platform really shows. Other proofs hold for every adapter.
//!
//! A channel's test is one line: `contract::check("polling", async || MyFake::start()).assert_kept()`.

mod bench;
mod capabilities;
mod content;
mod events;
mod failures;
mod receiving;
mod report;
mod subject;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use chatpost::{BoxError, Capability};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
pub use report::{Finding, Report};
pub use subject::{Act, Echo, Facts, Shown, ShownFile, Subject};

use self::bench::Bench;

/// On tokio's paused clock.
const PROOF_TIMEOUT: Duration = Duration::from_mins(30);

/// An error says what was seen.
type Proved<T = ()> = Result<T, BoxError>;

struct Proof {
    name: &'static str,
    applies: fn(&Bench) -> bool,
    run: fn(Bench) -> LocalBoxFuture<'static, Proved>,
}

macro_rules! proofs {
    ($($module:ident::$name:ident if $applies:expr;)*) => {
        &[$(Proof { name: stringify!($name), applies: $applies, run: |bench| $module::$name(bench).boxed_local() }),*]
    };
}

#[rustfmt::skip]
const PROOFS: &[Proof] = {
    use Capability::*;
    proofs! {
        text::text_stays_text if |_| true;
        text::markdown_keeps_its_words_and_targets if |_| true;
        text::long_text_fits_the_limit if |_| true;
        text::no_mass_mention if |bench| !bench.facts.mentions.is_empty();
        text::a_stream_ends_as_its_final if |_| true;
        failures::one_attempt_per_send if |_| true;
        failures::honest_certainty if |_| true;
        failures::error_table if |_| true;
        failures::no_secret_leaks if |bench| !bench.profile.secrets.is_empty();
        failures::never_twice_under_faults if |_| true;
        capabilities::undeclared_operations_are_refused if |_| true;
        capabilities::batch_and_hooks if |_| true;
        content::files_arrive_whole if |bench| bench.can(Media);
        content::a_long_caption_overflows if |bench| bench.can(Media);
        content::an_album_keeps_its_order if |bench| bench.can(Media);
        content::a_file_is_never_posted_twice if |bench| bench.can(Media);
        content::polls_lose_nothing if |_| true;
        content::cards_lose_nothing if |_| true;
        content::reactions if |bench| bench.can(Reactions);
        content::native_payload if |bench| bench.can(Payload);
        capabilities::silent if |bench| bench.can(Silent);
        capabilities::reply_to if |bench| bench.can(ReplyTo);
        capabilities::native_quote if |bench| bench.can(NativeQuote);
        capabilities::thread if |bench| bench.can(Thread);
        capabilities::edit if |bench| bench.can(Edit);
        capabilities::delete if |bench| bench.can(Delete);
        capabilities::typing if |bench| bench.can(Typing);
        failures::idempotent_send if |bench| bench.can(IdempotentSend);
        failures::reconcile_unknown_send if |bench| bench.can(ReconcileUnknownSend);
        failures::side_effects_after_recovery if |bench| bench.can(AfterSendSuccess) || bench.profile.joins_threads;
        capabilities::after_commit if |bench| bench.can(AfterCommit);
        receiving::origin_tag if |bench| bench.can(OriginTag);
        receiving::questions_are_answered_in_order if Bench::receives;
        receiving::nothing_is_acked_before_it_is_stored if Bench::receives;
        receiving::ack_policies if Bench::receives;
        receiving::redelivery_is_deduplicated if Bench::receives;
        receiving::own_echo_is_dropped if Bench::receives;
        events::presses if |bench| bench.can(Buttons);
        events::commands if |bench| bench.can(Commands);
        events::attachments if |bench| bench.can(Attachments);
        events::hears_edits if |bench| bench.can(HearsEdits);
        events::hears_deletions if |bench| bench.can(HearsDeletions);
        events::hears_reactions if |bench| bench.can(HearsReactions);
        receiving::forged_webhooks_are_refused if |bench| bench.subject.webhooks().is_some();
    }
};

/// The name of every proof.
pub fn proofs() -> impl Iterator<Item = &'static str> {
    PROOFS.iter().map(|proof| proof.name)
}

/// Runs every proof that applies, each on a platform of its own from `start`, on a paused clock.
///
/// `mode` tells one set-up of a channel from another, such as `polling` from `webhook`. Call this
/// from a plain `#[test]`, since it makes its own runtimes.
pub fn check<S: Subject>(mode: &str, start: impl AsyncFn() -> S) -> Report {
    check_only(mode, start, |_| true)
}

/// Like [`check`], for just the proofs whose name is `wanted`.
pub fn check_only<S: Subject>(
    mode: &str,
    start: impl AsyncFn() -> S,
    wanted: impl Fn(&str) -> bool,
) -> Report {
    let mut report = on_paused_clock(async { Report::about(mode, &Bench::new(start().await)) });
    for proof in PROOFS.iter().filter(|proof| wanted(proof.name)) {
        let run = async {
            let bench = Some(Bench::new(start().await)).filter(proof.applies)?;
            let proved = tokio::time::timeout(PROOF_TIMEOUT, (proof.run)(bench)).await;
            Some(proved.unwrap_or_else(|_| Err("it never finished".into())))
        };
        let proved =
            catch_unwind(AssertUnwindSafe(|| on_paused_clock(run))).unwrap_or_else(|panic| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                Some(Err(format!("a panic: {}", message.unwrap_or_default()).into()))
            });
        if let Some(proved) = proved {
            let broken = proved.err().map(|seen| seen.to_string());
            report.findings.push(Finding { proof: proof.name.into(), broken });
        }
    }
    report
}

fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    runtime.expect("a runtime can be made").block_on(work)
}

/// Ends a proof, saying what was seen, unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($seen:tt)*) => {
        match $condition {
            true => {}
            false => return Err(format!($($seen)*).into()),
        }
    };
}
use ensure;
