//! Traces under construction: one for `collect`, and one for the sinks.

use std::sync::Arc;

use super::site::Site;
use crate::{
    Trace,
    trace::{Loss, Mark, MarkKind, Record, Text},
};

/// A record's text and thread, which each trace stores for itself.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    pub name: &'a str,
    pub category: Option<&'static str>,
    pub file: &'static str,
    pub thread_name: &'a Arc<str>,
}

#[derive(Debug)]
pub(crate) struct Output {
    trace: Trace,
    limit: usize,
    overflow: Loss,
    /// Files and categories that are in the trace's text already.
    known: Vec<(&'static str, Text)>,
    /// The same for the fixed names, categories and files of sites, by their numbers.
    sites: Vec<Option<[Text; 3]>>,
    last_thread: Option<u32>,
    /// The previous trace's size, so that the next one grows in one step.
    expected: (usize, usize),
}

impl Output {
    pub fn new(limit: usize, overflow: Loss) -> Self {
        Self {
            trace: Trace::default(),
            limit,
            overflow,
            known: Vec::new(),
            sites: Vec::new(),
            last_thread: None,
            expected: (0, 0),
        }
    }

    pub fn trace(&mut self) -> &mut Trace {
        &mut self.trace
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.trace.records.len() + self.trace.marks.len() >= self.limit
    }

    pub fn push(&mut self, record: &Record, words: Words<'_>) {
        if self.admit(record.thread, words.thread_name) {
            let record = Record {
                name: self.trace.add_text(words.name),
                category: words
                    .category
                    .map(|text| self.intern(text))
                    .unwrap_or_default(),
                file: self.intern(words.file),
                ..*record
            };
            self.trace.records.push(record);
        }
    }

    /// `formatted` is the name, if the site has no fixed one.
    #[inline]
    pub fn push_from_site(
        &mut self,
        record: &Record,
        site: &Site,
        formatted: &str,
        thread_name: &Arc<str>,
    ) {
        if !self.admit(record.thread, thread_name) {
            return;
        }
        let [mut name, category, file] = match self.sites.get(site.number as usize) {
            Some(&Some(texts)) => texts,
            _ => self.add_site(site),
        };
        if site.name.is_none() {
            name = self.trace.add_text(formatted);
        }
        // Room first, so that the record is built in place.
        self.trace.records.extend(std::iter::once_with(|| Record {
            name,
            category,
            file,
            ..*record
        }));
    }

    pub fn push_mark(&mut self, kind: MarkKind, name: &str, at: u64, thread: (u32, &Arc<str>)) {
        if self.admit(thread.0, thread.1) {
            let name = self.trace.add_text(name);
            self.trace.marks.push(Mark {
                kind,
                name,
                thread: thread.0,
                at,
            });
        }
    }

    pub fn take(&mut self) -> Trace {
        self.known.clear();
        self.sites.clear();
        self.last_thread = None;
        if !self.trace.is_empty() {
            self.expected = (self.trace.len(), self.trace.text_len());
        }
        std::mem::take(&mut self.trace)
    }

    #[inline]
    fn admit(&mut self, thread: u32, name: &Arc<str>) -> bool {
        if self.is_full() {
            self.trace.add_loss(self.overflow, 1);
            return false;
        }
        if self.last_thread != Some(thread) {
            self.add_thread(thread, name);
        }
        true
    }

    #[cold]
    fn add_thread(&mut self, thread: u32, name: &Arc<str>) {
        if self.last_thread.replace(thread).is_none() {
            self.trace.reserve(self.expected.0, self.expected.1);
        }
        (self.trace.threads.entry(thread)).or_insert_with(|| name.clone());
    }

    #[cold]
    fn add_site(&mut self, site: &Site) -> [Text; 3] {
        let texts = [
            self.trace.add_text(site.name.unwrap_or_default()),
            self.intern(site.category.unwrap_or_default()),
            self.intern(site.location.file()),
        ];
        let index = site.number as usize;
        self.sites.resize(self.sites.len().max(index + 1), None);
        self.sites[index] = Some(texts);
        texts
    }

    fn intern(&mut self, text: &'static str) -> Text {
        if let Some((_, stored)) = self
            .known
            .iter()
            .rfind(|(known, _)| std::ptr::eq(*known, text))
        {
            return *stored;
        }
        if self.known.len() == 64 {
            self.known.clear();
        }
        let stored = self.trace.add_text(text);
        self.known.push((text, stored));
        stored
    }
}
