//! What this process uses, and whether that has levelled off. It reads Linux's `/proc`.

use std::alloc::System;
use std::fs;
use std::path::Path;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

pub(crate) struct Gauge {
    pub(crate) name: &'static str,
    pub(crate) read: fn(store: &Path) -> f64,
    /// How far the mean of the last third may be above that of the middle third.
    slack: fn(middle: f64) -> f64,
}

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

pub(crate) const GAUGES: [Gauge; 5] = [
    Gauge { name: "Heap (kB)", read: |_| heap(), slack: |middle| middle * 0.03 },
    Gauge { name: "Memory (kB)", read: |_| resident(), slack: |middle| middle * 0.03 },
    Gauge { name: "Open files", read: |_| open_files(), slack: |_| 1.0 },
    Gauge { name: "Tasks", read: |_| tasks(), slack: |middle| middle * 0.1 },
    Gauge { name: "Store (kB)", read: size, slack: |middle| middle * 0.03 },
];

impl Gauge {
    /// Prints how the last third of `samples` compares with the middle third.
    pub(crate) fn is_level(&self, samples: &[f64]) -> bool {
        let mut thirds = samples.rchunks_exact(samples.len() / 3).map(mean);
        let (last, middle) = (thirds.next().unwrap(), thirds.next().unwrap());
        let most = middle + (self.slack)(middle);
        let verdict = if last <= most { "level" } else { "GROWS" };
        println!("| {:11} | {middle:12.1} | {last:10.1} | {most:9.1} | {verdict:7} |", self.name);
        last <= most
    }
}

pub(crate) fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// What Rust code holds just now. SQLite's caches and the allocator's spare pages are not in it.
fn heap() -> f64 {
    let stats = ALLOCATOR.stats();
    (stats.bytes_allocated as f64 - stats.bytes_deallocated as f64) / 1024.0
}

/// Without the program's own pages: the kernel drops those at will, which would hide a leak.
fn resident() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let field = |name| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap()
    };
    field("RssAnon:") + field("VmSwap:")
}

fn open_files() -> f64 {
    fs::read_dir("/proc/self/fd").unwrap().count() as f64
}

fn tasks() -> f64 {
    tokio::runtime::Handle::current().metrics().num_alive_tasks() as f64
}

fn size(path: &Path) -> f64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0.0, |file| file.len() as f64 / 1024.0),
    }
}
