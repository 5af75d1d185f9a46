//! A trace under construction, up to a limit.

use crate::{
    Trace,
    journal::{Site, SiteId, Thread},
    trace::{ClockInfo, HostKind, Interval, LooseWork, Loss, Mark, MarkKind, Record, Text},
    warn::warn_once,
};

/// A site's text, as the trace stores it.
#[derive(Clone, Copy)]
struct SiteText {
    name: Text,
    category: Text,
    file: Text,
    line: u32,
}

pub(super) struct TraceBuilder {
    trace: Trace,
    limit: usize,
    /// What is counted past the limit.
    overflow: Loss,
    /// By the site's id.
    sites: Vec<Option<SiteText>>,
    last_thread: Option<u32>,
    /// The previous trace's scopes and text, so that the next one grows in one step.
    expected_size: (usize, usize),
}

impl TraceBuilder {
    pub fn new(limit: usize, overflow: Loss) -> Self {
        Self {
            trace: Trace::default(),
            limit,
            overflow,
            sites: Vec::new(),
            last_thread: None,
            expected_size: (0, 0),
        }
    }

    pub fn len(&self) -> usize {
        self.trace.len()
    }

    pub fn is_blank(&self) -> bool {
        self.trace.is_blank()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.trace.records.len() + self.trace.marks.len() >= self.limit
    }

    #[inline(always)]
    pub fn push(&mut self, record: &Record, id: SiteId, site: &Site, name: &str, thread: &Thread) {
        if !self.admit(thread) {
            return;
        }
        let mut text = match self.sites.get(id.index()) {
            Some(&Some(text)) => text,
            _ => self.add_site(id, site),
        };
        if site.name.is_none() {
            text.name = self.trace.add_text(name);
        }
        self.trace.records.push(Record {
            name: text.name,
            category: text.category,
            file: text.file,
            line: text.line,
            ..*record
        });
    }

    pub fn push_mark(&mut self, kind: MarkKind, name: &str, at: u64, thread: &Thread) {
        if self.admit(thread) {
            let name = self.trace.add_text(name);
            self.trace.marks.push(Mark {
                kind,
                name,
                thread: thread.number,
                at,
            });
        }
    }

    /// A call that finds no room is no loss: its time is still there, with no known cause.
    pub fn push_call(&mut self, kind: HostKind, call: &str, span: Interval, thread: &Thread) {
        if self.trace.host_events.len() < self.limit {
            self.add_thread(thread);
            self.trace.add_host_event(kind, call, thread.number, span);
        }
    }

    pub fn push_loose_work(&mut self, work: LooseWork) {
        if self.trace.loose_work.len() < self.limit {
            self.trace.loose_work.push(work);
        } else {
            warn_once!(
                "the trace has no room for more work outside measured scopes, so GPU busy lacks it; \
                 call Profiler::collect more often, or see Config::max_pending_scopes"
            );
            self.count(Loss::UntimedWork, 1);
        }
    }

    pub fn set_note(&mut self, key: &str, value: &str) {
        self.trace.set_note(key, value);
    }

    pub fn count(&mut self, loss: Loss, count: u64) {
        self.trace.add_loss(loss, count);
    }

    pub fn note_clock(&mut self, clock: Option<ClockInfo>) {
        self.trace.clock = ClockInfo::worst(self.trace.clock, clock);
    }

    pub fn take(&mut self) -> Trace {
        self.sites.clear();
        self.last_thread = None;
        if !self.trace.is_empty() {
            self.expected_size = (self.trace.len(), self.trace.text_len());
        }
        std::mem::take(&mut self.trace)
    }

    #[inline]
    fn admit(&mut self, thread: &Thread) -> bool {
        if self.is_full() {
            self.count(self.overflow, 1);
            return false;
        }
        if self.last_thread != Some(thread.number) {
            self.add_thread(thread);
        }
        true
    }

    #[cold]
    fn add_thread(&mut self, thread: &Thread) {
        if self.last_thread.replace(thread.number).is_none() {
            let (scopes, text) = self.expected_size;
            self.trace.reserve(scopes, text);
        }
        let name = self.trace.threads.entry(thread.number);
        name.or_insert_with(|| thread.name.clone());
    }

    #[cold]
    fn add_site(&mut self, id: SiteId, site: &Site) -> SiteText {
        let file = site.location.map_or("", |at| at.file());
        let text = SiteText {
            name: self.trace.add_text(site.name.unwrap_or_default()),
            category: self.trace.add_text(site.category.unwrap_or_default()),
            file: self.trace.add_text(file),
            line: site.location.map_or(0, |at| at.line()),
        };
        self.sites
            .resize(self.sites.len().max(id.index() + 1), None);
        self.sites[id.index()] = Some(text);
        text
    }
}
