//! What a thread decides about a scope as it opens. The log and the tape carry the same.

use std::{hash::BuildHasher, num::NonZeroU64, sync::Arc};

use rustc_hash::FxBuildHasher;

use super::SiteId;
use crate::{
    Color, Timing,
    id::{RunId, ScopeId},
};

/// A scope, without its formatted name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Opening {
    pub id: ScopeId,
    pub parent: Option<ScopeId>,
    pub parent_path: Option<PathKey>,
    pub site: SiteId,
    pub color: Color,
    pub plan: Plan,
    pub shown: Shown,
    /// A measured scope on the same encoder encloses this one.
    pub is_covered: bool,
    /// Such a scope also lies inside the ancestor that derives its time from this one.
    pub is_summed: bool,
    pub start: u64,
    pub bytes: Option<u64>,
    pub items: Option<u64>,
}

/// How a scope is to get its GPU time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// From the timestamps in `slot` and `slot + stride`.
    Measure {
        slot: u32,
        stride: u32,
    },
    /// From the work inside the scope. If none of that is timed, it has no time for this reason.
    Derive(Timing),
    Untimed(Timing),
}

/// What the trace shows of a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    Whole,
    /// Below the timer depth: timed only for the sake of an ancestor that derives its time.
    WithoutTime,
    /// An unlabelled pass, which only gives its time to the scope around it.
    Not,
}

/// What a scope waits for, and what waits for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ties {
    /// The run whose fate decides the scope's.
    pub run: Option<RunId>,
    /// The nearest ancestor whose GPU time is derived from the scopes inside it.
    pub derives_into: Option<ScopeId>,
    /// The labelled pass that the scope is in. Nobody sees a pass end, so a pass's recording lasts
    /// as long as that of the scopes in it.
    pub pass: Option<ScopeId>,
}

/// A recording thread, as its track shows it.
#[derive(Debug)]
pub(crate) struct Thread {
    pub number: u32,
    pub name: Arc<str>,
}

/// Stands for the names of a scope and all its ancestors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PathKey(pub(super) NonZeroU64);

impl PathKey {
    #[inline]
    pub fn new(parent: Option<Self>, name_hash: u64) -> Self {
        let parent = parent.map_or(0, |parent| parent.0.get());
        let product = u128::from(parent.rotate_left(29) ^ name_hash) * 0x9e37_79b9_7f4a_7c15;
        Self(NonZeroU64::MIN | (product as u64 ^ (product >> 64) as u64))
    }
}

#[inline]
pub(crate) fn hash_name(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}
