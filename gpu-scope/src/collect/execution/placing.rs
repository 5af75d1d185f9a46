//! Giving a scope the parent under which it ran, where recording could not know that.
//!
//! That is so inside another code's label, in a secondary command buffer, and in a buffer that runs
//! again. The grouping scopes that were opened around it there move with it.

use super::annotated::is_group_within;
use crate::{
    collect::{results::Results, unfinished::Unfinished},
    id::ScopeId,
    journal::{Owner, PathKey},
};

/// A parent for scopes. The default makes them roots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Target {
    pub id: Option<ScopeId>,
    pub path: Option<PathKey>,
    pub child_depth: u32,
}

impl From<Owner> for Target {
    fn from(owner: Owner) -> Self {
        Self {
            id: Some(owner.id),
            path: owner.path,
            child_depth: owner.child_depth,
        }
    }
}

/// Which scopes go beneath a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pull {
    None,
    Roots,
    All,
}

pub(super) struct Placing {
    pub target: Target,
    /// The nearest scope at or above the target that derives its time.
    pub deriver: Option<ScopeId>,
    pub pull: Pull,
    /// Only a grouping scope that was open within these times can move.
    pub since: u64,
    pub until: Option<u64>,
    /// An adopted label is open, inside which a debugger gets colours by the new depth.
    pub recolors: bool,
}

pub(super) enum Placed {
    /// The scope keeps its parent, which is not beneath the target.
    Elsewhere,
    /// It keeps its parent, which is beneath the target and has this path.
    Beneath(Target),
    /// Its parent is now the target.
    Moved,
}

impl Placing {
    /// Places a scope that was recorded under `parent`. `is_above` tells the target's ancestors.
    pub fn place(
        &self,
        parent: Option<ScopeId>,
        is_above: impl Fn(ScopeId) -> bool,
        unfinished: &mut Unfinished,
        results: &mut Results,
    ) -> Placed {
        let mut ancestors = Vec::new();
        let mut next = parent;
        while let Some(id) = next.filter(|&id| next != self.target.id && !is_above(id))
            && let Some(scope) = unfinished.get(id)
        {
            ancestors.push(id);
            next = scope.logged.opening.parent;
        }
        if next != self.target.id {
            let can_move = |id: &&ScopeId| {
                let scope = unfinished.get(**id);
                scope.is_some_and(|it| !it.is_placed && is_group_within(it, self.since, self.until))
            };
            let moving = ancestors.iter().take_while(can_move).count();
            let is_root = next.is_none() && moving == ancestors.len();
            if self.pull == Pull::None || self.pull == Pull::Roots && !is_root {
                return Placed::Elsewhere;
            }
            ancestors.truncate(moving);
            let Some(&top) = ancestors.last() else {
                return Placed::Moved;
            };
            self.move_group(top, unfinished);
        }
        let mut above = self.target;
        for &id in ancestors.iter().rev() {
            if let Some(scope) = unfinished.get_mut(id) {
                let opening = &mut scope.logged.opening;
                opening.parent_path = above.path;
                if self.recolors {
                    opening.color = results.recolored(opening.color, above.child_depth);
                }
                above = Target {
                    id: Some(id),
                    path: results.path_of(&scope.logged.opening, &scope.formatted_name),
                    child_depth: above.child_depth + 1,
                };
            }
        }
        Placed::Beneath(above)
    }

    /// A label can outlive the grouping scope that it began in, which then gets none of the later ones' work.
    fn move_group(&self, id: ScopeId, unfinished: &mut Unfinished) {
        let start = unfinished.get(id).map_or(0, |it| it.logged.opening.start);
        let mut deriver = self.deriver;
        while let Some(above) = deriver.and_then(|id| unfinished.get(id))
            && above.end.is_some_and(|end| end < start)
        {
            deriver = above.moved_into.unwrap_or(above.logged.ties.derives_into);
        }
        if let Some(group) = unfinished.get_mut(id) {
            group.logged.opening.parent = self.target.id;
            group.moved_into = Some(deriver);
        }
    }
}
