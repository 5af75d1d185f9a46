//! Flights: submissions between the queue's taking them and their results' reaching the profilers.

use std::{
    ops::Range,
    sync::{Arc, OnceLock, Weak, atomic::Ordering::Relaxed},
    time::Duration,
};

use ash::vk;

use super::{
    device::TrackedDevice,
    mirror::Mirror,
    queries::{OwnSlots, add_ranges},
    queue::Queue,
};
use crate::{
    Timing,
    gpu::{Progress, Queries, QueryKind, Run, Values},
    hub::{Claim, Hub},
    journal::{Executed, Step, Submission, Template},
    time,
    trace::Invocations,
};

/// How to tell that a flight has completed.
#[derive(Default)]
pub(super) enum Completion {
    /// It has no work of its own, or there was no fence to be had. It goes with the flights before it.
    #[default]
    None,
    /// Shared with whoever waits for it, so that it is not used again meanwhile.
    Fence(Arc<vk::Fence>),
    Semaphore(vk::Semaphore, u64),
}

#[derive(Default)]
pub(super) struct Flight {
    pub completion: Completion,
    pub own_commands: Vec<vk::CommandBuffer>,
    pub sections: Vec<Section>,
    /// `None` if no profiler is to hear of it.
    pub submission: Option<Submission>,
    pub hubs: Vec<Weak<Hub>>,
    /// Why its queries are not to be read.
    pub failure: Option<Timing>,
    /// The rest is kept until the results have been handed over.
    pub runs: Vec<Arc<Run>>,
    pub slots: Vec<Arc<OwnSlots>>,
    pub claims: Vec<Arc<Claim>>,
}

/// Command buffers that run in one go and write each query at most once: as a rule, a batch.
#[derive(Default)]
pub(super) struct Section {
    pub steps: Range<usize>,
    /// The slots that it writes, sorted.
    pub timestamps: Vec<u32>,
    pub statistics: Vec<u32>,
    pub mirror: Option<Mirror>,
    /// Those of its recordings that can run again.
    pub templates: Vec<Arc<OnceLock<Template>>>,
    /// Once they have been read.
    pub values: Option<Values>,
}

impl Section {
    pub fn queries(&self) -> Vec<Queries> {
        let mut queries = Vec::new();
        add_ranges(&mut queries, QueryKind::Timestamp, &self.timestamps);
        add_ranges(&mut queries, QueryKind::Statistics, &self.statistics);
        queries
    }

    /// The device is alive, and the section has completed.
    fn read(&mut self, device: &TrackedDevice) {
        if self.values.is_none() {
            let (all, pools) = (self.queries(), &device.queries);
            self.values = Some(match &self.mirror {
                // SAFETY: as said above. The mirror was taken for these queries.
                Some(mirror) => unsafe { mirror.read(&all) },
                None => pools.host.read(&pools.pools, &all),
            });
        }
    }
}

impl Flight {
    pub fn deliver(&mut self, device: &TrackedDevice, outcome: Result<(), Timing>) {
        let Some(submission) = self.submission.take() else {
            return;
        };
        let seen = time::now();
        let mut statistics = Vec::new();
        let outcome = outcome.and(self.failure.map_or(Ok(()), Err));
        let ticks = outcome.and_then(|()| self.read(device, &submission, &mut statistics));
        for run in &self.runs {
            run.note_settled();
        }
        let executed = Arc::new(Executed {
            submission,
            ticks,
            statistics,
            seen,
        });
        for hub in self.hubs.iter().filter_map(Weak::upgrade) {
            hub.note_executed(executed.clone());
        }
    }

    fn read(
        &mut self,
        device: &TrackedDevice,
        submission: &Submission,
        statistics: &mut Vec<(u32, Invocations)>,
    ) -> Result<Vec<Result<u64, Timing>>, Timing> {
        let steps = &submission.steps.list;
        let unread = |step: &Step| step.slot.and(Err(Timing::Unreadable));
        let mut ticks: Vec<_> = steps.iter().map(unread).collect();
        for section in &mut self.sections {
            section.read(device);
            let values = section.values.take().unwrap_or(Err(Timing::Unreadable))?;
            let mut place = 0;
            for index in section.steps.clone() {
                if let Ok(slot) = steps[index].slot {
                    place = place_of(slot, &section.timestamps, place);
                    ticks[index] = values[place];
                }
            }
            let (counts, _) = values[section.timestamps.len()..].as_chunks();
            for (&slot, counts) in section.statistics.iter().zip(counts) {
                if let [Ok(vertex), Ok(fragment), Ok(compute)] = *counts {
                    statistics.push((
                        slot,
                        Invocations {
                            vertex,
                            fragment,
                            compute,
                        },
                    ));
                }
            }
        }
        statistics.sort_unstable_by_key(|&(slot, _)| slot);
        Ok(ticks)
    }
}

/// The place of a slot among sorted ones. Most are neighbours, so one near the last is a good guess.
#[inline]
fn place_of(slot: u32, slots: &[u32], last: usize) -> usize {
    let guess = last.wrapping_add_signed(slot as isize - slots[last] as isize);
    if slots.get(guess) == Some(&slot) {
        return guess;
    }
    slots.partition_point(|&it| it < slot)
}

impl TrackedDevice {
    /// Never waits.
    pub fn land_finished(&self) {
        let Some(_alive) = self.while_alive() else {
            return;
        };
        let outcome = |completion: &Completion| {
            let status = self.status(completion);
            self.note_loss(&status);
            if self.is_lost.load(Relaxed) {
                Some(Err(Timing::DeviceLost))
            } else {
                (status == Ok(true)).then_some(Ok(()))
            }
        };
        for queue in &self.queues {
            queue.land(self, outcome);
        }
    }

    /// Comes before the caller destroys a semaphore, all of whose signals have thus completed.
    pub(super) fn forget_semaphore(&self, semaphore: vk::Semaphore) {
        self.objects.note_semaphore(semaphore, false);
        let uses_it =
            |it: &Completion| matches!(*it, Completion::Semaphore(its, _) if its == semaphore);
        let mut is_in_use = false;
        for queue in &self.queues {
            queue.for_each_flight(|flight| is_in_use |= uses_it(&flight.completion));
        }
        if !is_in_use {
            return;
        }
        self.land_finished();
        for queue in &self.queues {
            queue.for_each_flight(|flight| {
                if uses_it(&flight.completion) {
                    flight.completion = Completion::None;
                    flight.failure = Some(Timing::DeviceLost);
                }
            });
        }
    }

    /// Reads a recording's last results before its queries are reset. The program is submitting it
    /// again, and not for simultaneous use, so it knows that the batch has completed.
    pub(super) fn read_last_run(&self, template: &Arc<OnceLock<Template>>) {
        for queue in &self.queues {
            queue.for_each_flight(|flight| {
                for section in flight.sections.iter_mut().filter(|it| it.mirror.is_none()) {
                    if section.templates.iter().any(|it| Arc::ptr_eq(it, template)) {
                        section.read(self);
                    }
                }
            });
        }
    }

    /// Whether all the work that we know of has completed.
    pub(super) fn is_idle(&self) -> bool {
        self.land_finished();
        !self.has_flights()
    }

    pub fn has_flights(&self) -> bool {
        self.queues.iter().any(Queue::has_flights)
    }

    /// Waits for the flights that have fences.
    pub fn wait(&self, timeout: Duration) -> Progress {
        let mut result = Ok(());
        if !timeout.is_zero()
            && !self.is_lost.load(Relaxed)
            && let Some(_alive) = self.while_alive()
        {
            let held: Vec<_> = self.queues.iter().filter_map(Queue::last_fence).collect();
            let fences: Vec<vk::Fence> = held.iter().map(|fence| **fence).collect();
            if !fences.is_empty() {
                // SAFETY: the device is alive, and `held` keeps the fences from being reset.
                result = unsafe {
                    self.real
                        .wait_for_fences(&fences, true, time::nanos(timeout))
                };
            }
        }
        self.note_loss(&result);
        self.land_finished();
        match result {
            _ if self.is_lost.load(Relaxed) => Progress::DeviceLost,
            Err(vk::Result::TIMEOUT) => Progress::TimedOut,
            _ => Progress::Done,
        }
    }

    /// The device is alive, and the flight's queue is locked.
    fn status(&self, completion: &Completion) -> ash::prelude::VkResult<bool> {
        match (completion, self.read_semaphore) {
            // SAFETY: the fence is ours.
            (Completion::Fence(fence), _) => unsafe { self.real.get_fence_status(**fence) },
            (&Completion::Semaphore(semaphore, value), Some(read)) => {
                let mut reached = 0;
                // SAFETY: `forget_semaphore` takes it out of all flights before it is destroyed.
                unsafe { read(self.real.handle(), semaphore, &mut reached) }.result()?;
                Ok(reached >= value)
            }
            _ => Ok(true),
        }
    }
}
