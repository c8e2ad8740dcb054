//! What the suite found, for a test to assert and for `cargo xtask contract-check` to print.

use std::path::PathBuf;

use chatpost::Capability;
use serde::Serialize;

use super::{Bench, Echo};

const REPORT_FOLDER_VARIABLE: &str = "CHATPOST_CONTRACT_REPORTS";

/// One channel's claims in one mode, and whether they held.
#[derive(Debug, Clone, Serialize)]
#[must_use = "call `assert_kept`, or a broken contract fails nothing"]
#[non_exhaustive]
pub struct Report {
    /// The channel's name.
    pub channel: String,
    /// The set-up that was tried.
    pub mode: String,
    /// The capabilities that it declares.
    pub capabilities: Vec<String>,
    /// Its limit on text.
    pub limit: String,
    /// The ack policies that it allows.
    pub ack_policies: Vec<String>,
    /// How a stream is shown.
    pub previews: &'static str,
    /// How a send with no clear answer is settled.
    pub unknown_send: &'static str,
    /// How the bot's own messages are recognised.
    pub echo: &'static str,
    /// One for each proof that applied.
    pub findings: Vec<Finding>,
}

/// The result of one proof.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The proof's name.
    pub proof: String,
    /// What was seen, if the proof failed.
    pub broken: Option<String>,
}

impl Report {
    pub(super) fn about(mode: &str, bench: &Bench) -> Self {
        let (profile, limit) = (&bench.profile, bench.facts.limit);
        Self {
            channel: profile.channel.into(),
            mode: mode.into(),
            capabilities: profile.capabilities.iter().map(|it| it.to_string()).collect(),
            limit: format!("{} {}", limit.max, limit.unit),
            ack_policies: bench.ack_policies().iter().map(ToString::to_string).collect(),
            previews: match (bench.shows_drafts(), bench.has_previews()) {
                (true, _) => "drafts",
                (false, true) => "edits",
                (false, false) => "buffered",
            },
            unknown_send: match (
                bench.can(Capability::IdempotentSend),
                bench.can(Capability::ReconcileUnknownSend),
            ) {
                (true, true) => "replay, then look-up",
                (true, false) => "replay",
                (false, true) if profile.settle_delay.is_some() => "look-up",
                (false, true) => "look-up; held if absent",
                (false, false) => "held",
            },
            echo: match bench.facts.echo {
                Echo::NeverDelivered => "never delivered",
                Echo::Author => "author",
                Echo::StoredMark => "stored mark",
            },
            findings: Vec::new(),
        }
    }

    /// Fails the test unless the contract was kept. If `CHATPOST_CONTRACT_REPORTS` names a folder,
    /// the report is first written there as JSON.
    ///
    /// # Panics
    /// If any proof failed, naming each and what was seen.
    pub fn assert_kept(self) {
        let Self { channel, mode, findings, .. } = &self;
        if let Some(folder) = std::env::var_os(REPORT_FOLDER_VARIABLE) {
            let json = serde_json::to_vec(&self).expect("a report is JSON");
            let file = PathBuf::from(folder).join(format!("{channel}.{mode}.json"));
            std::fs::write(file, json).expect("the report folder can be written to");
        }
        let line = |it: &Finding| Some(format!("\n  {}: {}", it.proof, it.broken.as_ref()?));
        let broken: String = findings.iter().filter_map(line).collect();
        assert!(broken.is_empty(), "{channel} ({mode}) breaks the contract:{broken}");
    }
}
