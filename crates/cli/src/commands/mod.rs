//! One module for each command. Several share `records` and `report`.

pub(crate) mod batch;
pub(crate) mod doctor;
pub(crate) mod inbox;
pub(crate) mod outbox;
mod records;
pub(crate) mod render;
mod report;
pub(crate) mod run;
pub(crate) mod send;
pub(crate) mod status;
