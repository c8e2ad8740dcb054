//! Store failures, with no database library's type in them.

/// A store operation that failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{kind}{}{detail}", if detail.is_empty() { "" } else { ": " })]
#[non_exhaustive]
pub struct StoreError {
    /// The cause, for programs.
    pub kind: StoreErrorKind,
    /// The cause, for people.
    pub detail: String,
}

impl StoreError {
    /// An error of this kind.
    pub fn new(kind: StoreErrorKind, detail: impl ToString) -> Self {
        Self { kind, detail: detail.to_string() }
    }

    /// Whether a commit that failed this way may nevertheless have been applied.
    pub fn may_have_committed(&self) -> bool {
        self.kind == StoreErrorKind::Io
    }
}

impl From<StoreErrorKind> for StoreError {
    fn from(kind: StoreErrorKind) -> Self {
        Self::new(kind, "")
    }
}

/// Why a store operation failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// A record is not at the revision that the transaction expected.
    #[error("the record was changed by someone else")]
    Conflict,
    /// The transaction's lease has passed to another process.
    #[error("another process has taken over the account")]
    Fenced,
    /// Something else has held the write lock for too long.
    #[error("the store is locked by another program")]
    Locked,
    /// There is no room on the disk.
    #[error("the store's disk is full")]
    Full,
    /// The book already has its limit of open records.
    #[error("the store's backlog is at its limit")]
    BacklogFull,
    /// The data is damaged, or is not a chatpost store.
    #[error("the store is corrupt, or is not a chatpost store")]
    Corrupt,
    /// A later release wrote it.
    #[error("the store was written by a newer chatpost")]
    Newer,
    /// It cannot be opened or written to.
    #[error("the store is not accessible")]
    Inaccessible,
    /// The database turned the statement down, and applied none of it.
    #[error("the store refused")]
    Refused,
    /// The call needs a store, and the builder was given none.
    #[error("no store is configured")]
    Absent,
    /// Anything else.
    #[error("the store failed")]
    Io,
}
