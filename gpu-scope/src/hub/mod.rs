//! The hub: one profiler's state, which its handles, its threads, its tokens and its sinks share.

mod config;
mod exit;
pub(crate) mod registry;
mod sink_thread;
mod state;
mod token;

pub use config::Config;
pub(crate) use config::Limits;
pub use state::FlushError;
pub(crate) use state::{Hub, Reach};
pub(crate) use token::Token;
