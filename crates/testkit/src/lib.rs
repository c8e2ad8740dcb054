//! Test tools for chatpost bots, channels and stores. Nothing here reaches beyond loopback.
//!
//! | To test | Use |
//! |---|---|
//! | a bot, or the engine | a [`Rig`] and a [`Scripted`] platform |
//! | a channel | the [`contract`], and a fake of its platform on [`http::FakeServer`] with [`Faults`] |
//! | what is special to one channel | a [`Bot`] on that fake |
//! | a store | [`store_suite!`] |
//!
//! ```
//! use chatpost::{Allow, Turn};
//! use chatpost_testkit::{Rig, Scripted, eventually};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() {
//! let (rig, platform) = (Rig::new(), Scripted::new());
//! let post = rig.start(platform.adapter()).await;
//! rig.serve(&post, Allow::anyone(), async |turn: Turn| Ok(turn.text().to_uppercase()));
//! platform.say("chat", "ann", "hello");
//! eventually(|| platform.visible("chat") == ["HELLO"]).await;
//! # }
//! ```

mod bot;
pub mod contract;
mod faults;
pub mod http;
mod logs;
#[cfg(unix)]
mod postgres;
mod rig;
mod scripted;
pub mod store;
mod test_store;
mod time;
mod webhooks;
#[cfg(feature = "websocket")]
pub mod websocket;

pub use bot::{Bot, PUBLIC_URL, echo, health};
pub use faults::{CallRecord, Fault, Faults, Mishap, Op, Rule};
pub use logs::Logs;
#[cfg(unix)]
pub use postgres::Cluster;
pub use rig::{ACCOUNT, Rig, to};
pub use scripted::{Scripted, ScriptedAdapter};
pub use test_store::TestStore;
pub use time::{clock, eventually, secs, trickle};
pub use webhooks::Webhooks;
