//! What stands under a summary's table, one statement a line. Users' text in it is not escaped.

use std::time::Duration;

use super::{
    Row, Summary,
    extras::Basis,
    idle::{Cause, Charge},
    labels, text,
};
use crate::{Timing, printable::printable, trace::HostKind};

/// Lists in footnotes stop here; the JSON has the rest.
const MAX_LISTED: usize = 5;
const CAUSE_WIDTH: usize = 100;

impl Summary {
    /// A line that starts with spaces is an item of a list under the line before it.
    pub(super) fn footnotes(&self) -> Vec<String> {
        let mut lines = vec![self.headline()];
        let notes = self.context.notes();
        lines.extend(notes.map(|(key, value)| format!("Note: {}", text::note(key, value))));
        if self.skipped > 0 {
            let skipped = text::counted(self.skipped as u64, "scope");
            lines.push(format!("Skipped {skipped} as warm-up"));
        }
        lines.extend(self.where_the_time_went());
        if let Some(delay) = self.delay() {
            let [median, p95] = [delay.median(), delay.p95()].map(text::duration);
            lines.push(format!(
                "Delay from recording to execution: median {median}, p95 {p95}"
            ));
        }
        if let Some(clock) = self.context.clock() {
            let method = clock.method.as_str();
            let error = text::duration(clock.error);
            lines.push(format!("GPU clock: {method}, within {error} of the CPU's"));
        }
        lines.extend(self.caveats());
        lines
    }

    fn headline(&self) -> String {
        let mut line = text::counted(self.scopes as u64, "scope");
        if self.frames > 0 {
            line += &format!(", {}", text::counted(self.frames as u64, "frame"));
        }
        if let Some(device) = self.context.device() {
            let parts = [&*device.adapter, &device.driver, &device.api];
            let known: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            if !known.is_empty() {
                line += &format!(" on {}", known.join(", "));
            }
        }
        line
    }

    fn where_the_time_went(&self) -> Vec<String> {
        if self.wall.total == 0 {
            return Vec::new();
        }
        let wall = text::duration(self.wall_time());
        let Some((busy, idle)) = self.gpu_busy().zip(self.gpu_idle()) else {
            return vec![format!("Wall time {wall}")];
        };
        let share = |nanos: u64| text::percent(nanos as f64 / self.wall.total as f64);
        let mut lines = vec![format!(
            "GPU busy {} ({}), idle {}, in {wall} of wall time",
            text::duration(busy),
            share(self.wall.busy),
            text::duration(idle),
        )];
        let charges = &self.wall.idle;
        if charges.iter().all(|c| c.cause == Cause::default()) {
            return lines;
        }

        lines.push("While the GPU was idle, the CPU was:".into());
        let matters = |charge: &&Charge| u128::from(charge.nanos) * 100 >= idle.as_nanos();
        let mut listed = charges
            .iter()
            .take(MAX_LISTED)
            .take_while(matters)
            .count()
            .max(1);
        // One more line is better spent on the last cause than on saying that there is one.
        if charges.len() == listed + 1 {
            listed += 1;
        }
        let (first, others) = charges.split_at(listed);
        let causes: Vec<_> = first.iter().map(|c| self.describe(c.cause)).collect();
        let causes: Vec<_> = causes.iter().map(|cause| (&**cause, CAUSE_WIDTH)).collect();
        let times = first.iter().map(|charge| charge.nanos);
        let mut items: Vec<(u64, String)> = times.zip(labels::cut(&causes)).collect();
        if !others.is_empty() {
            let nanos = others.iter().map(|charge| charge.nanos).sum();
            items.push((nanos, format!("in {} other places", others.len())));
        }
        let time = |nanos| text::duration(Duration::from_nanos(nanos));
        let widths = items.iter().map(|item| time(item.0).chars().count());
        let width = widths.fold(7, usize::max);
        for (nanos, what) in items {
            lines.push(format!(
                "  {:>width$}  {:>5}  {what}",
                time(nanos),
                share(nanos)
            ));
        }
        lines
    }

    fn describe(&self, cause: Cause) -> String {
        let path = cause.row.map(|row| text::path(&self.row(row).path()));
        match (cause.call.map(HostKind::description), path) {
            (Some(call), Some(path)) => format!("{call}, in {path}"),
            (Some(call), None) => call.into(),
            (None, Some(path)) => format!("in {path}"),
            (None, None) => "outside every scope: nothing is known".into(),
        }
    }

    /// What was assumed, and what the figures lack. The table prints these, but CSV and folded
    /// stacks have no place for them.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let lines = self.premises().into_iter().chain(self.lacks());
        lines.map(|line| printable(&line).into_owned())
    }

    /// The footnotes that say how to read the figures, and what is missing from them.
    pub(super) fn caveats(&self) -> Vec<String> {
        [self.premises(), self.legend(), self.lacks()].concat()
    }

    fn premises(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.context.assumptions.iter().cloned().collect();
        let surprises = self.warm_up_surprises.iter();
        lines.extend(surprises.map(|surprise| format!("Warm-up: {surprise}")));
        if self.gpu_busy().is_none() && self.scopes > 0 {
            lines.push("No scope has a GPU time: the table shows time on the CPU".into());
        }
        lines
    }

    fn legend(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let any_row = |test: fn(&Row<'_>) -> bool| self.rows().any(|row| test(&row));
        if any_row(|row| row.derived_span().is_some()) {
            lines.push("~ derived from the work inside; its span includes the gaps".into());
        }
        if any_row(|row| row.throughput_basis() == Some(Basis::Derived)) {
            let text = "A derived throughput is over GPU time alone; the one over wall time is \
                        what the scope achieved";
            lines.push(text.into());
        }
        if any_row(|row| row.wall().is_some()) {
            lines.push("wall: from recording until the work was seen done; not a GPU time".into());
        }
        if self.wall.is_idle_estimated && self.wall.idle.len() > 1 {
            let text =
                "Some work has no scope of its own, so the causes of idle time are estimates";
            lines.push(text.into());
        }
        lines
    }

    fn lacks(&self) -> Vec<String> {
        let mut lines = self.merged_places();
        for (why, count) in self.untimed().filter(|&(why, _)| is_a_lack(why)) {
            let scopes = text::counted(count, "scope");
            lines.push(format!(
                "No time for {scopes} ({why}): {}",
                why.explanation()
            ));
        }
        for (loss, count) in self.context.losses() {
            lines.push(format!("Lost {count} ({loss}): {}", loss.explanation()));
        }
        lines
    }

    fn merged_places(&self) -> Vec<String> {
        let mut merging = self.rows().filter(|row| row.places().next().is_some());
        let mut lines = Vec::new();
        for row in merging.by_ref().take(MAX_LISTED) {
            let places: Vec<_> = row.places().collect();
            let mut listed = places[..places.len().min(MAX_LISTED)].join(", ");
            if places.len() > MAX_LISTED {
                listed += ", …";
            }
            lines.push(format!(
                "The row {} merges scopes from {} places in the source: {listed}",
                text::path(&row.path()),
                places.len(),
            ));
        }
        if let more @ 1.. = merging.count() {
            lines.push(format!(
                "Likewise {}",
                text::counted(more as u64, "more row")
            ));
        }
        lines
    }
}

/// A scope with no GPU work inside it only runs on the host, and that is normal.
pub(super) fn is_a_lack(timing: Timing) -> bool {
    timing != Timing::NothingTimed
}
