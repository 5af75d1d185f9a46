//! Answers from a trace: what is slow, and whether a change helped.
//!
//! [`Summary`] is always there. The `report` feature adds the rest of what the `gpu-scope` command
//! does.

mod coverage;
mod paths;
mod row;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub use paths::Grouping;
pub use row::{Row, Times};
pub use summary::{Column, Summary};
