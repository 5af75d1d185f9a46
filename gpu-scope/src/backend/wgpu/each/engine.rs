//! The seam for a timing engine other than our own.

use super::wgpu;
use crate::{
    gpu::{Announcement, Queries, Values},
    hub::Token,
};

/// Owns the query sets in the driver's place. To it, a slot is only a name for a timestamp.
pub trait Engine: Send + Sync {
    /// Comes before the scope's first timestamp.
    fn announce(&self, scope: Announcement<'_>);

    /// Has `write` record the timestamp that this slot stands for.
    fn timestamp(&self, slot: u32, in_pass: bool, write: &mut dyn FnMut(&wgpu::QuerySet, u32));

    /// The first of two queries for a pass's descriptor.
    fn pass_queries(&self, slot: u32) -> Option<(wgpu::QuerySet, u32)>;

    /// Takes the token of completed commands, and settles it once their slots can be read.
    fn take_completed(&self, token: Token);

    fn read(&self, queries: &[Queries]) -> Values;
}
