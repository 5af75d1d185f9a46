//! Where finished scopes go: the rolling statistics, and the traces for `collect` and the sinks.

use std::{num::NonZeroU64, sync::Arc};

use super::{
    inbox::Shown,
    node::{Node, Outcome, Verdict},
    output::{Output, Words},
    rolling::{Rolling, hash_name},
    site::Sites,
    tape::{Entry, MAX_NAME_LEN, Written},
};
use crate::{
    Timing,
    trace::{Interval, Record, Text},
};

#[derive(Debug)]
pub(crate) struct Results {
    pub rolling: Rolling,
    pub collected: Output,
    pub streamed: Option<Output>,
    sites: Sites,
    name: [[u8; 8]; MAX_NAME_LEN.div_ceil(8)],
}

impl Results {
    pub fn new(collected: Output) -> Self {
        Self {
            rolling: Rolling::default(),
            collected,
            streamed: None,
            sites: Sites::default(),
            name: Default::default(),
        }
    }

    pub fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        std::iter::once(&mut self.collected).chain(&mut self.streamed)
    }

    pub fn add_node(&mut self, node: &Node, verdict: Verdict) {
        let opening = &node.opening;
        if opening.shown == Shown::Not {
            return;
        }
        let how = (opening.shown, opening.covered);
        let record = Record {
            id: opening.id,
            parent: opening.parent,
            line: opening.location.line(),
            color: Some(opening.color),
            thread: node.thread,
            bytes: opening.bytes,
            items: opening.items,
            invocations: node.invocations,
            ..times((opening.start, opening.end), how, verdict, &node.outcome)
        };
        if record.gpu.is_some() {
            self.rolling.record(node.path, record.busy);
        }
        let words = Words {
            name: &node.name,
            category: opening.category,
            file: opening.location.file(),
            thread_name: &node.thread_name,
        };
        self.outputs()
            .for_each(|output| output.push(&record, words));
    }

    #[inline(always)]
    pub fn add_entry(
        &mut self,
        (written, entry): (Written<'_>, &Entry),
        (thread, thread_name): (u32, &Arc<str>),
        verdict: Verdict,
        outcome: &Outcome,
    ) {
        let Some(site) = self.sites.get(entry.site) else {
            return;
        };
        let (name, hash) = match site.name {
            Some(name) => (name, site.name_hash),
            None => {
                let name = written.name(&mut self.name);
                (name, hash_name(name))
            }
        };
        let how = (entry.shown, entry.covered);
        let record = Record {
            id: entry.id,
            parent: NonZeroU64::new(entry.parent),
            line: site.location.line(),
            color: Some(entry.color),
            thread,
            bytes: entry.bytes,
            items: entry.items,
            ..times((entry.start, written.end()), how, verdict, outcome)
        };
        let path = self
            .rolling
            .path(entry.parent_path, (name, hash), entry.start);
        if record.gpu.is_some() {
            self.rolling.record(path, record.busy);
        }
        self.collected
            .push_from_site(&record, site, name, thread_name);
        if let Some(streamed) = &mut self.streamed {
            streamed.push_from_site(&record, site, name, thread_name);
        }
    }
}

/// A record with only its timing and times filled in.
#[inline(always)]
fn times(
    (start, end): (u64, Option<u64>),
    (shown, covered): (Shown, bool),
    verdict: Verdict,
    outcome: &Outcome,
) -> Record {
    let Verdict { timing, time } = match shown {
        Shown::WithoutTime => Verdict::none(Timing::BelowTimerDepth),
        _ => verdict,
    };
    let wall = outcome.seen_done.saturating_sub(start);
    Record {
        outermost: timing == Timing::Measured && !covered,
        queue: outcome.queue,
        cpu: Some(Interval {
            start,
            end: end.unwrap_or(0).max(start),
        }),
        gpu: time.map(|(span, _)| span),
        busy: time.map_or(0, |(_, busy)| busy),
        wall: NonZeroU64::new(wall).filter(|_| timing == Timing::Unsupported),
        ..Record::new(0, Text::default(), timing)
    }
}
