//! What the tracker costs: a frame with no scopes, and one with another code's labels.

use std::fmt;

use anyhow::{Result, ensure};
use gpu_scope::{Level, gpu_scope};

use super::{Bench, Site, rig::Rig};
use crate::{cost::Cost, rounds::Rounds};

/// The queue is kept busy with these while a frame is submitted, so that its time holds no waiting.
const DISPATCHES_AHEAD: u32 = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Plain,
    Tracked,
    Annotated,
    Adopted,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain device (whole cost)",
            Self::Tracked => "tracked, no scopes",
            Self::Annotated => "tracked, annotated scopes",
            Self::Adopted => "tracked, adopted labels",
        })
    }
}

impl Bench {
    /// The figures are for one dispatch.
    pub fn run_tracking(&self, site: Site, count: u32, rounds: usize) -> Result<Rounds<Contender>> {
        use Contender::*;
        Rounds::run(
            &[Plain, Tracked, Annotated, Adopted],
            |_| Plain,
            (rounds, count),
            |contender| self.tracked_frame(contender, site, count),
        )
    }

    fn tracked_frame(&self, contender: Contender, site: Site, count: u32) -> Result<Cost> {
        let (rig, profiler) = match contender {
            Contender::Plain => &self.plain,
            _ => &self.hooked,
        };
        let _active = profiler.enter();
        // The timestamps around the frame are in submissions that the tracker leaves alone, so that
        // the time between them includes all that it adds.
        gpu_scope::set_level(Level::Off);
        let (set, _) = rig.frame_timer.slot(0);
        let before = rig.commands(|encoder| {
            record(encoder, rig, Contender::Plain, Site::Pass, DISPATCHES_AHEAD);
            encoder.write_timestamp(set, 0);
        });
        let after = rig.commands(|encoder| {
            encoder.write_timestamp(set, 1);
            rig.frame_timer.resolve(encoder);
        });

        let level = match contender {
            Contender::Adopted => Level::All,
            _ => Level::Timers,
        };
        gpu_scope::set_level(level);
        let mut cost = Cost::default();
        let frame = cost.count(|| rig.commands(|it| record(it, rig, contender, site, count)));
        cost.record = cost.cpu;
        gpu_scope::set_level(Level::Off);
        rig.queue.submit([before]);
        gpu_scope::set_level(level);
        cost.count(|| rig.queue.submit([frame]));
        gpu_scope::set_level(Level::Off);
        rig.queue.submit([after]);
        rig.frame_timer.map();
        rig.wait_unseen()?;

        gpu_scope::set_level(level);
        cost.count(|| rig.device.poll(wgpu::PollType::Poll))?;
        cost.gpu = rig.frame_timer.read() as f64 * f64::from(rig.queue.get_timestamp_period());
        if contender == Contender::Plain {
            return Ok(cost);
        }
        let trace = cost.count(|| profiler.collect());
        let steps = trace.scopes().filter(|scope| scope.name() == "step");
        let times: Vec<_> = steps.filter_map(|scope| scope.gpu_time()).collect();
        let expected = if contender == Contender::Tracked {
            0
        } else {
            count
        };
        ensure!(
            times.len() == expected as usize,
            "{contender} timed {} of {expected} scopes",
            times.len()
        );
        ensure!(
            expected > 0 || trace.summary().gpu_busy().is_some(),
            "{contender} saw no work"
        );
        cost.reported = times.iter().map(|time| time.as_nanos() as f64).sum();
        cost.count(|| drop(trace));
        Ok(cost)
    }
}

/// Each step is a dispatch in one pass, or a pass of its own. Another code's label is a debug group.
fn record(
    encoder: &mut wgpu::CommandEncoder,
    rig: &Rig,
    contender: Contender,
    site: Site,
    count: u32,
) {
    fn dispatch(pass: &mut wgpu::ComputePass<'_>) {
        pass.dispatch_workgroups(1, 1, 1);
    }

    fn whole_pass(encoder: &mut wgpu::CommandEncoder, rig: &Rig) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        rig.bind(&mut pass);
        dispatch(&mut pass);
    }

    macro_rules! steps {
        ($recorder:ident: $type:ty, |$rig:ident| $work:expr) => {{
            #[gpu_scope("step")]
            fn annotated($recorder: $type, $rig: &Rig) {
                $work
            }

            let $rig = rig;
            for _ in 0..count {
                match contender {
                    Contender::Plain | Contender::Tracked => $work,
                    Contender::Annotated => annotated($recorder, $rig),
                    Contender::Adopted => {
                        $recorder.push_debug_group("step");
                        $work;
                        $recorder.pop_debug_group();
                    }
                }
            }
        }};
    }

    if site == Site::Encoder {
        return steps!(encoder: &mut wgpu::CommandEncoder, |rig| whole_pass(encoder, rig));
    }
    let pass = &mut encoder.begin_compute_pass(&Default::default());
    rig.bind(pass);
    steps!(pass: &mut wgpu::ComputePass<'_>, |_rig| dispatch(pass));
}
