//! Our scopes in one of wgpu-profiler's frames, and the tags by which its results are known again.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use wgpu_profiler::GpuProfilerQuery;

use crate::{
    gpu::Announcement,
    id::{RunId, ScopeId},
    time,
};

/// Takes the place of a query's label once Tracy has had that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// An index into the frame's scopes.
    Scope(usize),
    /// On a query that is there only to carry the frame's number.
    Frame(u64),
}

impl Tag {
    pub fn label(self) -> String {
        match self {
            Self::Scope(index) => format!("\0gpu-scope scope {index}"),
            Self::Frame(number) => format!("\0gpu-scope frame {number}"),
        }
    }

    pub fn parse(label: &str) -> Option<Self> {
        match label.strip_prefix("\0gpu-scope ")?.split_once(' ')? {
            ("scope", index) => index.parse().ok().map(Self::Scope),
            ("frame", number) => number.parse().ok().map(Self::Frame),
            _ => None,
        }
    }
}

pub struct Noted {
    pub id: ScopeId,
    pub parent: Option<usize>,
    /// `None` for an unlabelled pass.
    pub name: Option<String>,
    /// `None` for a scope that is known only as an ancestor.
    pub timer: Option<Timer>,
}

pub struct Timer {
    pub slot: u32,
    pub run: RunId,
    pub open_query: Option<GpuProfilerQuery>,
    /// Both timestamps have been recorded.
    pub is_whole: bool,
}

pub struct Frame {
    pub number: u64,
    pub began: u64,
    /// Parents come before their children.
    pub scopes: Vec<Noted>,
    indices: FxHashMap<ScopeId, usize>,
    /// How many runs had completed when all work submitted during this frame had.
    pub completions: Arc<OnceLock<u64>>,
}

impl Frame {
    pub fn new(number: u64) -> Self {
        Self {
            number,
            began: time::now(),
            scopes: Vec::new(),
            indices: FxHashMap::default(),
            completions: Arc::default(),
        }
    }

    /// Notes a scope, and those of its ancestors that have no query. Returns its index.
    pub fn note(&mut self, scope: Announcement<'_>) -> usize {
        let mut parent = scope.parent.and_then(|id| self.indices.get(&id).copied());
        if parent.is_none() {
            let mut unknown = Vec::new();
            for (id, name) in scope.ancestors {
                parent = self.indices.get(&id).copied();
                if parent.is_some() {
                    break;
                }
                unknown.push((id, name));
            }
            for (id, name) in unknown.into_iter().rev() {
                parent = Some(self.push(id, parent, Some(name), None));
            }
        }
        let timer = Timer {
            slot: scope.slot,
            run: scope.run,
            open_query: None,
            is_whole: false,
        };
        self.push(scope.id, parent, scope.name, Some(timer))
    }

    /// A scope and its ancestors, innermost first.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = &Noted> {
        let above = |scope: &&Noted| Some(&self.scopes[scope.parent?]);
        std::iter::successors(Some(&self.scopes[index]), above)
    }

    pub fn timers(&mut self) -> impl DoubleEndedIterator<Item = &mut Timer> {
        self.scopes
            .iter_mut()
            .filter_map(|scope| scope.timer.as_mut())
    }

    fn push(
        &mut self,
        id: ScopeId,
        parent: Option<usize>,
        name: Option<&str>,
        timer: Option<Timer>,
    ) -> usize {
        self.indices.insert(id, self.scopes.len());
        self.scopes.push(Noted {
            id,
            parent,
            name: name.map(str::to_owned),
            timer,
        });
        self.scopes.len() - 1
    }
}
