//! What the project holds itself to.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use super::report::Figures;

pub(super) struct Verdict {
    pub(super) name: String,
    pub(super) figure: f64,
    pub(super) target: String,
    pub(super) met: bool,
}

type Goal = (Bound<f64>, Bound<f64>);

const fn at_least(figure: f64) -> Goal {
    (Included(figure), Unbounded)
}

const fn under(figure: f64) -> Goal {
    (Unbounded, Excluded(figure))
}

/// The first run's measure over the second's, or by itself if there is no second.
const TARGETS: [(&str, &str, &str, Goal); 17] = [
    ("per_second", "chatpost, 256", "effectum, 256", at_least(3.0)),
    ("per_second", "chatpost, 256", "OpenClaw, 256", at_least(150.0)),
    ("per_second", "chatpost, 1", "effectum, 1", at_least(3.0)),
    ("per_second", "chatpost, 1", "bare SQLite, 1", at_least(0.7)),
    ("per_second", "chatpost to Telegram, 256", "teloxide, 256", at_least(0.7)),
    ("per_second", "chatpost turns, 256", "chatpost, 256", at_least(0.5)),
    ("per_second", "chatpost on PostgreSQL, 256", "graphile-worker, 256", at_least(5.0)),
    ("lowest percent of the allowed rate", "broadcast", "", at_least(95.0)),
    ("all calls over the limits", "broadcast", "", under(1.0)),
    ("ms", "OpenClaw restart, 1 queued", "restart, 1,000,000 queued", at_least(200.0)),
    ("ms", "restart, 1,000,000 queued", "restart, 1,000 queued", under(2.0)),
    ("peak_mib", "OpenClaw, 256", "chatpost, 256", at_least(15.0)),
    ("peak_mib", "draining 1,000,000", "", under(64.0)),
    ("percent_of_a_core", "1,000 streams of prose", "", under(25.0)),
    ("percent_of_a_core", "1,000 streams of dense markup", "", under(25.0)),
    ("percent_of_a_core", "idle, ten accounts", "", under(0.5)),
    ("commits", "idle, ten accounts", "", under(1.0)),
];

/// Those that the figures allow to be judged.
pub(super) fn judge(figures: &Figures) -> Vec<Verdict> {
    let judge = |(measure, run, other, goal): (&str, &str, &str, Goal)| {
        let (name, divisor) = match other {
            "" => (format!("{run}: {measure}"), 1.0),
            _ => (format!("{run} ÷ {other}: {measure}"), figures.median(other, measure)?),
        };
        let target = match goal {
            (Included(least), _) => format!("at least {least}"),
            (_, Excluded(most)) => format!("under {most}"),
            _ => return None,
        };
        let figure = figures.median(run, measure)? / divisor;
        Some(Verdict { name, figure, target, met: goal.contains(&figure) })
    };
    TARGETS.into_iter().filter_map(judge).collect()
}
