//! Compares what the people see with what they asked.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

#[derive(Default)]
pub(crate) struct Verdict {
    accepted: usize,
    delivered: usize,
    duplicated: usize,
    lost: usize,
    out_of_order: usize,
    held: usize,
    settles: bool,
    kills_mid_request: usize,
}

impl Verdict {
    pub(crate) const HEADING: &str = "\
| Channel         | Accepted | Delivered | Duplicated | Lost | Out of order | Held as unknown | Kills at a request |
|-----------------|---------:|----------:|-----------:|-----:|-------------:|----------------:|-------------------:|";

    /// An answer that is held as unknown may be there or not, and may have come late.
    pub(crate) fn of(
        asked: &[Vec<String>],
        shown: &[Vec<String>],
        outbox: &[Value],
        settles: bool,
        kills_mid_request: usize,
    ) -> Self {
        let held = outbox.iter().filter(|message| message["state"] == "unknown_after_send");
        let held: HashSet<_> = held.filter_map(|message| message["text"].as_str()).collect();
        let mut verdict = Self { held: held.len(), settles, kills_mid_request, ..Self::default() };
        for (asked, shown) in asked.iter().zip(shown) {
            for question in asked {
                let copies = shown.iter().filter(|answer| *answer == question).count();
                verdict.accepted += 1;
                verdict.delivered += copies.min(1);
                verdict.duplicated += copies.saturating_sub(1);
                verdict.lost += usize::from(copies == 0 && !held.contains(&**question));
            }
            let settled =
                shown.iter().filter(|it| asked.contains(it) && !held.contains(it.as_str()));
            verdict.out_of_order +=
                Vec::from_iter(settled).windows(2).filter(|it| it[0] > it[1]).count();
        }
        verdict
    }

    /// A run whose kills all found the bot idle shows nothing.
    pub(crate) fn is_clean(&self) -> bool {
        self.duplicated + self.lost + self.out_of_order == 0
            && (self.held == 0 || !self.settles)
            && self.kills_mid_request > 0
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { accepted, delivered, duplicated, lost, out_of_order, held, .. } = self;
        write!(
            f,
            "| {accepted:8} | {delivered:9} | {duplicated:10} | {lost:4} | {out_of_order:12} | {held:15} |"
        )?;
        write!(f, " {:18} |", self.kills_mid_request)
    }
}
