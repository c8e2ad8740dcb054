//! The message layer under a chat bot or an AI agent. The application says what to answer;
//! chatpost makes sure that it arrives once, in order and readable, whatever crashes or times out
//! on the way.
//!
//! This crate names no platform. Add a channel crate, such as `chatpost-telegram`, for each one.
//!
//! ```no_run
//! use chatpost::{Allow, Chatpost, Message, Turn};
//!
//! # async fn example(telegram: impl chatpost::MessageAdapter) -> Result<(), chatpost::BoxError> {
//! let post = Chatpost::builder().sqlite("bot.db").account("tg", telegram).start().await?;
//!
//! // A notification. The same key never posts twice.
//! let report = Message::to("tg:12345".parse()?).markdown("**Backup done**").key("backup-01-02");
//! let receipt = post.send(report).await?.into_result()?;
//!
//! // A bot. What the handler returns is the answer.
//! post.serve(Allow::senders(["12345"]), async |turn: Turn| Ok(turn.text().to_uppercase())).await?;
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | send | [`Chatpost::send`], [`Message`], [`SendOutcome`], [`Delivery`] |
//! | receive | [`Chatpost::serve`], [`Turn`], [`Allow`] |
//! | operate | [`Chatpost::status`], [`Chatpost::messages`], [`Chatpost::events`] |
//! | write a channel | [`adapter`], [`text`] |
//! | write a store | [`store`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` (default) | the embedded store |
//! | `postgres` | the store for several machines |
//! | `webhook` | an axum router for the accounts' webhooks |
//! | `http`, `websocket` | the clients that channel crates share |

// Imports run one way: data, then the adapter and store traits, then the runtime, the outbox, the
// inbox, and last the handle.
//
// A `Box::pin` around an awaited call marks a rare path, and keeps it out of the future that every
// message pays for.
pub mod adapter;
mod data;
mod error;
mod handle;
#[cfg(feature = "http")]
pub mod http;
mod inbox;
mod outbox;
#[cfg(feature = "http")]
pub mod public;
mod runtime;
pub mod store;
pub mod text;
#[cfg(any(feature = "http", feature = "postgres"))]
mod tls;
#[cfg(feature = "websocket")]
pub mod websocket;

pub use adapter::{AckPolicy, MessageAdapter};
pub use data::*;
pub use error::Error;
pub use handle::{AccountHealth, AccountStatus, Builder, Chatpost, SendContext};
pub use inbox::{
    Allow, Answer, Choice, DropReason, EventEntry, ReceiveContext, ReceiveHealth, Turn, TurnError,
};
pub use outbox::{
    Delivery, LivePhase, MessageEntry, Missed, OutcomeStream, Resolution, StepAction, StepEntry,
    StepStatus,
};
pub use runtime::{AccountOptions, Delivers, OnUnknown, Outgoing, Overlap, Verdict};
