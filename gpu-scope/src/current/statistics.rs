//! Which scopes count their shader invocations.
//!
//! Statistics queries cannot nest, so only the outermost scope on a pass gets one. That scope may be
//! on another thread's stack.

use super::{Options, Place, runs::Runs, surroundings::Surroundings};
use crate::{Timing, gpu::QueryKind, journal::Plan, lock::Lock};

static COUNTING: Lock<Vec<Place>> = Lock::new(Vec::new());

/// The slot for a new scope's query, if it is to have one. `release` has to follow.
pub(super) fn claim(
    runs: &mut Runs,
    around: &Surroundings,
    options: &Options,
    plan: Plan,
) -> Option<u32> {
    let place = around.at.place;
    let (Place::Pass(_), Ok(run), Some(hub)) = (place, around.run, &around.hub) else {
        return None;
    };
    let is_available = hub.facts().capabilities.pipeline_statistics.is_available();
    // In a multiview pass the query would take further slots.
    let takes_one_slot = matches!(
        plan,
        Plan::Measure { stride: 1, .. } | Plan::Untimed(Timing::Unsupported)
    );
    if !is_available || !takes_one_slot || options.is_detached || COUNTING.lock().contains(&place) {
        return None;
    }
    let slot = runs.take_slots(run, hub, QueryKind::Statistics, 1).ok()?;
    COUNTING.lock().push(place);
    Some(slot)
}

pub(super) fn release(place: Place) {
    COUNTING.lock().retain(|&counting| counting != place);
}
