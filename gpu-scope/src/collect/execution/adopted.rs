//! Scopes that are made of other code's labels, and of work that has none.

use std::sync::Arc;

use super::placing::Target;
use crate::{
    Timing,
    collect::{
        outcome::GpuTime,
        results::{Finished, Results},
    },
    id::ScopeIds,
    journal::{
        Adoption, Index, LabelKind, Limits, Opening, PathKey, Plan, Shown, Site, SiteId,
        Submission, Thread, hash_name,
    },
    trace::{Loss, Origin},
    warn::warn_once,
};

/// An adopted scope that is open.
pub(super) struct Adopted {
    pub opening: Opening,
    /// When its command buffer began to record, where that is known.
    pub recorded: Option<u64>,
    origin: Origin,
    name: String,
    thread: Arc<Thread>,
}

pub(super) struct Adopter {
    limits: Limits,
    site: SiteId,
    ids: ScopeIds,
    #[expect(clippy::vec_box, reason = "the boxes move to the open scopes")]
    spares: Vec<Box<Adopted>>,
}

impl Adopter {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            site: Site::new(None, None, None).register(),
            ids: ScopeIds::default(),
            spares: Vec::new(),
        }
    }

    /// The scope, and what it is to those inside it. `None` if it is too deep.
    pub fn open(
        &mut self,
        submission: &Submission,
        (kind, adoption): (LabelKind, Index<Adoption>),
        parent: Target,
        results: &mut Results,
    ) -> Option<(Box<Adopted>, Target)> {
        let limits = self.limits;
        if parent.child_depth >= limits.max_depth {
            let limit = limits.max_depth;
            warn_once!(
                "labels nested more than {limit} deep are only counted; see Config::max_depth"
            );
            results.count(Loss::TooDeep, 1);
            return None;
        }
        let mut spare = self.spares.pop();
        let mut name = spare
            .as_mut()
            .map(|it| std::mem::take(&mut it.name))
            .unwrap_or_default();
        let (whole_name, color) = submission.steps.adoption(adoption);
        whole_name.clone_into(&mut name);
        if name.len() > limits.max_name_len {
            results.count(Loss::NameCut, 1);
            let end = (0..=limits.max_name_len).rfind(|&at| name.is_char_boundary(at));
            name.truncate(end.unwrap_or(0));
        }
        let opening = Opening {
            id: self.ids.next(),
            parent: parent.id,
            parent_path: parent.path,
            site: self.site,
            color,
            plan: Plan::Derive(Timing::NothingTimed),
            shown: if parent.child_depth < limits.max_timer_depth {
                Shown::Whole
            } else {
                Shown::WithoutTime
            },
            is_covered: false,
            is_summed: false,
            start: submission.time(),
            bytes: None,
            items: None,
        };
        let as_parent = Target {
            id: Some(opening.id),
            path: Some(PathKey::new(parent.path, hash_name(&name))),
            child_depth: parent.child_depth + 1,
        };
        let adopted = Adopted {
            opening,
            recorded: None,
            origin: match kind {
                LabelKind::InCommands | LabelKind::OnQueue => Origin::Label,
                LabelKind::Unlabelled => Origin::Pipeline,
                LabelKind::Housekeeping => Origin::Housekeeping,
            },
            name,
            thread: submission.thread.clone(),
        };
        let boxed = match spare {
            Some(mut spare) => {
                *spare = adopted;
                spare
            }
            None => Box::new(adopted),
        };
        Some((boxed, as_parent))
    }

    pub fn recycle(&mut self, adopted: Box<Adopted>) {
        self.spares.push(adopted);
    }

    pub fn finish(&self, adopted: &Adopted, time: GpuTime, results: &mut Results) {
        results.add(&Finished {
            opening: adopted.opening,
            formatted_name: &adopted.name,
            thread: &adopted.thread,
            end: None,
            time,
            invocations: None,
            origin: adopted.origin,
        });
    }
}
