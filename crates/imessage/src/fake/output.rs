//! What a child writes.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use crate::rpc::Traffic;

/// A child's standard output, and the fake's own count of its lines.
#[derive(Debug, Clone)]
pub(super) struct Output {
    pub(super) lines: UnboundedSender<String>,
    pub(super) traffic: Arc<Mutex<Traffic>>,
}

impl Output {
    pub(super) fn write(&self, line: String) {
        self.traffic.lock().frames += 1;
        self.lines.send(line + "\n").ok();
    }
}
