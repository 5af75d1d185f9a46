//! Turning a tracker's submissions into scopes.
//!
//! A submission is a list of steps, in the order of execution (`journal/submission.rs`). One walk over
//! them (`walk`) finishes the annotated scopes in it (`annotated`), makes scopes of other code's labels
//! (`adopted`), gives a scope the parent under which it ran (`placing`), and hands each stretch of
//! time, with its commands, to the grouping scopes that it belongs to (`takers`).

mod adopted;
mod annotated;
mod placing;
mod takers;
mod walk;

use adopted::Adopter;
use annotated::Annotated;
use rustc_hash::FxHashMap;
use takers::Takers;
use walk::{QueueState, Walk};

use super::{
    clock::{Clock, Measurement},
    results::Results,
    unfinished::Unfinished,
};
use crate::{
    Timing,
    id::ProfilerId,
    journal::{Executed, Limits},
    trace::Interval,
};

/// A step's time on the CPU's timeline, or why it has none.
type Moment = Result<u64, Timing>;

pub(super) struct Executions {
    profiler: ProfilerId,
    queues: FxHashMap<u32, QueueState>,
    adopter: Adopter,
    /// The rest is kept only for its capacity.
    annotated: Annotated,
    takers: Takers,
    measurements: Vec<Result<Measurement, Timing>>,
}

impl Executions {
    pub fn new(profiler: ProfilerId, limits: Limits) -> Self {
        Self {
            profiler,
            queues: FxHashMap::default(),
            adopter: Adopter::new(limits),
            annotated: Annotated::default(),
            takers: Takers::default(),
            measurements: Vec::new(),
        }
    }

    pub fn take_in(
        &mut self,
        executed: &Executed,
        clock: &mut Clock,
        unfinished: &mut Unfinished,
        results: &mut Results,
    ) {
        self.measure(executed, clock);
        let queue = executed.submission.execution.queue;
        let mut walk = Walk::new(
            executed,
            self.profiler,
            self.queues.entry(queue).or_default(),
            (&mut self.annotated, &mut self.adopter, &mut self.takers),
            unfinished,
            results,
        );
        for (step, measurement) in executed.submission.steps.iter().zip(&self.measurements) {
            let moment = measurement.and_then(|it| Ok(clock.place(&it)?.start));
            walk.take(step, moment);
        }
        walk.finish();
        results.note_clock(clock.take_info());
    }

    pub fn fail_open_labels(&mut self, results: &mut Results) {
        for queue in self.queues.values_mut() {
            queue.fail_open_labels(&self.adopter, results);
        }
    }

    /// Checks each step's timestamp, and teaches the clock.
    fn measure(&mut self, executed: &Executed, clock: &mut Clock) {
        let submission = &executed.submission;
        self.measurements.clear();
        let ticks = match &executed.ticks {
            Ok(ticks) => ticks,
            Err(reason) => {
                return self
                    .measurements
                    .resize(submission.steps.len(), Err(*reason));
            }
        };
        let cpu = Interval {
            start: submission.time().min(executed.seen),
            end: executed.seen,
        };
        let bits = submission.execution.valid_bits;
        let mut measure = |tick| clock.measure((tick, tick), bits, cpu);
        self.measurements
            .extend(ticks.iter().map(|tick| tick.and_then(&mut measure)));
        clock.observe(self.measurements.iter().flatten());
    }
}

/// The span between two moments.
#[inline]
fn between(start: Moment, end: Moment) -> Result<Interval, Timing> {
    let (start, end) = (start?, end?);
    if end < start {
        return Err(Timing::Invalid);
    }
    Ok(Interval { start, end })
}
