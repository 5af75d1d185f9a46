//! Compares traces, path by path. docs/analysis.md explains the method.
//!
//! `source` turns each trace's scopes into samples, `compare` turns both sides' samples into an
//! estimate with an interval, `judge` gives that a verdict, and `blame` finds the paths that changed
//! of their own accord. All of it is done for GPU time and for wall time. `commands` compares the
//! counts of commands, which need no statistics.

mod blame;
mod change;
mod commands;
mod compare;
mod footnotes;
mod frames;
mod judge;
mod options;
mod print;
mod samples;
mod shift;
mod source;
mod student;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tracked_tests;
mod warnings;
mod whole;

use change::ComparedPath;
pub use change::{Change, Verdict};
use compare::Method;
use judge::CommonShift;
pub use options::{DiffError, DiffOptions, DiffTime};
use source::Sources;
use warnings::Context;
use whole::WholeTrace;

use super::{
    filter::{self, CallTree},
    paths::depth_first,
};
use crate::Trace;

/// The change in each scope path between two traces, or two sets of them, told apart from noise. It
/// prints as a table.
///
/// ```no_run
/// use gpu_scope::{Trace, report::{Diff, DiffOptions}};
///
/// let (base, new) = (Trace::load("base.json")?, Trace::load("new.json")?);
/// let diff = Diff::new(&base, &new, DiffOptions::default().threshold(3.0))?;
/// assert!(diff.regressions().next().is_none(), "{diff}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Diff {
    /// Parents come before their children.
    paths: Vec<ComparedPath>,
    /// The paths that have figures and pass the filter, with their ancestors, depth first.
    order: Vec<u32>,
    /// The part of `order` that is printed.
    shown: Vec<u32>,
    /// How many paths have no time at all.
    timeless: usize,
    calls: CallTree,
    whole: WholeTrace,
    common: CommonShift,
    context: Context,
    options: DiffOptions,
    /// The samples that each side needs.
    needed: usize,
    traces: [usize; 2],
    /// Whether each trace is one sample.
    has_several_runs: bool,
    goes_by_frame: bool,
    on_gpu: bool,
}

impl Diff {
    /// Compares two traces. They show only the noise within a run of the program.
    ///
    /// # Errors
    ///
    /// See [`DiffError`].
    pub fn new(base: &Trace, new: &Trace, options: DiffOptions) -> Result<Self, DiffError> {
        Self::of_runs(
            std::slice::from_ref(base),
            std::slice::from_ref(new),
            options,
        )
    }

    /// Compares several runs of a program, a trace for each, with several others. Each trace is then
    /// one sample, so the noise between runs counts, and a run need not repeat its work. That takes
    /// two traces a side; with fewer, the samples are repetitions, as for [`new`](Self::new).
    ///
    /// # Errors
    ///
    /// See [`DiffError`].
    pub fn of_runs(base: &[Trace], new: &[Trace], options: DiffOptions) -> Result<Self, DiffError> {
        options.check()?;
        let (mut sources, mut paths) = Sources::new([base, new], options)?;
        let method = Method::new(&sources, paths.len());
        sources.mark_repetitions(&mut paths, method.within_trace.needed);
        for (at, path) in paths.iter_mut().enumerate() {
            path.times = DiffTime::BOTH.map(|time| method.compare_path(&sources, at, time));
            path.commands = commands::changes(&sources, at);
        }
        let mut whole = WholeTrace::new(&sources, &method);
        let common = judge::judge(&mut paths, &mut whole.path, &sources, options);
        blame::blame(&mut paths, &mut whole.path, &sources, common.forgiven);

        let mut has_line: Vec<bool> = paths.iter().map(ComparedPath::has_figures).collect();
        filter::add_ancestors(&mut has_line, |at| paths[at].parent);
        let lines = (0..paths.len() as u32).filter(|&at| has_line[at as usize]);
        let order = depth_first(lines.collect(), |at| paths[at as usize].parent);
        let mut calls = CallTree::default();
        for source in sources.all() {
            calls.add(&source.paths, |at| source.row_of(at) as u32);
        }
        let mut diff = Self {
            timeless: paths.len() - order.len(),
            paths,
            shown: order.clone(),
            order,
            calls,
            whole,
            common,
            context: Context::default(),
            options,
            needed: method.needed(),
            traces: [base.len(), new.len()],
            has_several_runs: sources.has_several_runs(),
            goes_by_frame: sources.goes_by_frame,
            on_gpu: sources.on_gpu,
        };
        diff.context = Context::new(&diff, &sources);
        Ok(diff)
    }

    /// Keeps the scopes whose name contains the text, in any case, and what is inside them. Only
    /// those can be regressions; their ancestors stay, to show where they are.
    #[must_use]
    pub fn filter(mut self, text: &str) -> Self {
        let names = self.paths.iter().map(|path| (&*path.name, path.parent));
        let mut matching = filter::matching(names, text);
        self.calls.add_what_is_inside(&mut matching);
        for (path, matches) in self.paths.iter_mut().zip(matching) {
            path.is_picked &= matches;
        }
        self.whole.path.is_picked = false;
        if self.options.grouping.by_name {
            // Names that contain each other may have passed the blame around.
            blame::ensure_a_cause(&mut self.paths);
        }
        let keep = self.with_ancestors(|path| path.is_picked);
        self.order.retain(|&at| keep[at as usize]);
        self.shown.retain(|&at| keep[at as usize]);
        self
    }

    /// Leaves the unchanged paths out of [`changes`](Self::changes) and of every output, unless there
    /// is another kind inside them. A path whose command counts changed stays, and so do the regressions.
    #[must_use]
    pub fn without_unchanged(mut self) -> Self {
        let time = self.options.time;
        let keep = self.with_ancestors(|path| path.is_picked && !path.is_unchanged(time));
        self.shown.retain(|&at| keep[at as usize]);
        self
    }

    /// Whether any path that passes the [filter](Self::filter) has the time that decides. If not, no
    /// change in the program could make a path a regression.
    pub fn has_paths_to_check(&self) -> bool {
        let mut picked = self.picked(self.options.time);
        picked.any(|change| change.comparison().samples != [0, 0])
    }

    /// The rows of the table, depth first: the paths that have a time on either side, less those that
    /// [`filter`](Self::filter) and [`without_unchanged`](Self::without_unchanged) left out.
    pub fn changes(&self) -> impl ExactSizeIterator<Item = Change<'_>> + Clone {
        let time = self.options.time;
        self.shown.iter().map(move |&at| self.change(at, time))
    }

    /// The paths that are slower of their own accord: not those that only contain such a path. Wall
    /// time that grew outside them all is a path of its own, `(whole trace)`. wgpu's housekeeping
    /// comes last.
    pub fn regressions(&self) -> impl Iterator<Item = Change<'_>> + Clone {
        self.regressions_in(self.options.time)
    }

    /// Reasons to doubt the comparison, such as a different adapter or driver.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.context.warnings.iter().map(String::as_str)
    }

    fn regressions_in(&self, time: DiffTime) -> impl Iterator<Item = Change<'_>> + Clone {
        let all = self.picked(time).chain([self.whole_change(time)]);
        let own = all.clone().filter(|change| !change.path.is_housekeeping);
        let all = own.chain(all.filter(|change| change.path.is_housekeeping));
        all.filter(|change| {
            change.path.is_picked && change.verdict() == Verdict::Slower && change.is_cause()
        })
    }

    /// The paths that pass the filter, printed or not.
    fn picked(&self, time: DiffTime) -> impl Iterator<Item = Change<'_>> + Clone {
        let all = self.order.iter().map(move |&at| self.change(at, time));
        all.filter(|change| change.path.is_picked)
    }

    fn change(&self, at: u32, time: DiffTime) -> Change<'_> {
        Change {
            diff: self,
            path: &self.paths[at as usize],
            time,
        }
    }

    fn whole_change(&self, time: DiffTime) -> Change<'_> {
        Change {
            diff: self,
            path: &self.whole.path,
            time,
        }
    }

    fn with_ancestors(&self, is_wanted: impl Fn(&ComparedPath) -> bool) -> Vec<bool> {
        let wanted = self.paths.iter().map(|p| p.has_figures() && is_wanted(p));
        let mut keep: Vec<bool> = wanted.collect();
        filter::add_ancestors(&mut keep, |at| self.paths[at].parent);
        keep
    }

    /// What the time is called in the output.
    fn word(&self, time: DiffTime) -> &'static str {
        match time {
            DiffTime::Gpu if self.on_gpu => "GPU",
            DiffTime::Gpu => "CPU",
            DiffTime::Wall => "wall",
        }
    }
}
