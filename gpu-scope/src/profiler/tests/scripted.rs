//! A device whose every step a test decides. Like wgpu's, its queries keep their old values.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::{
    Capabilities, Color, Config, Profiler, Support, Timing,
    lock::Lock,
    profiler::{
        driver::{ClockSample, DeviceFacts, Driver, Progress, Queries, QueryKind, Read, Values},
        run::{Execution, Token},
    },
    recorder::{Commands, Kind, LabelStyle, Place, raw_recorder},
    time,
};

#[derive(Default)]
pub struct Gpu {
    pub valid_bits: u32,
    pub period: f64,
    /// The counter at CPU time zero.
    pub first_tick: u64,
    /// How many nanoseconds ahead its calibration is; `None` if it has none.
    pub calibration_error: Option<u64>,
    /// The next timestamps, in place of the counter's.
    pub forced_ticks: VecDeque<u64>,
    pub is_stalled: bool,
    pub is_lost: bool,
    pub fails_reads: bool,
    pub skips_writes: bool,
    pub sets: u32,
    pub queue: VecDeque<Encoder>,
    /// The timestamps that were written for each `Encoder::owner`.
    pub written: HashMap<u64, Vec<u64>>,
    slots: HashMap<u32, u64>,
}

impl Gpu {
    pub fn ticks_at(&self, time: u64) -> u64 {
        let ticks = self
            .first_tick
            .wrapping_add((time as f64 / self.period) as u64);
        ticks & u64::MAX >> (64 - self.valid_bits)
    }

    pub fn execute_next(&mut self) -> Option<()> {
        let encoder = self.queue.pop_front()?;
        for &(slot, owner) in encoder.stamps.iter().filter(|_| !self.skips_writes) {
            let natural = self.ticks_at(time::now());
            let tick = self.forced_ticks.pop_front().unwrap_or(natural);
            self.slots.insert(slot, tick);
            self.written.entry(owner).or_default().push(tick);
        }
        let execution = Execution {
            queue: 0,
            valid_bits: self.valid_bits,
            submitted: 0,
        };
        (encoder.tokens.into_iter()).for_each(|token| token.complete(execution));
        Some(())
    }
}

pub struct Scripted {
    facts: DeviceFacts,
    gpu: Arc<Lock<Gpu>>,
}

pub fn start(config: Config, set_up: impl FnOnce(&mut Gpu)) -> (Profiler, Arc<Lock<Gpu>>) {
    let mut gpu = Gpu {
        valid_bits: 64,
        period: 1.0,
        first_tick: 1_800_000_000_000_000_000,
        calibration_error: Some(0),
        ..Gpu::default()
    };
    set_up(&mut gpu);
    let facts = DeviceFacts {
        info: Arc::default(),
        capabilities: Capabilities::all(Support::YES),
        period: gpu.period,
        max_sets: config.max_query_sets.unwrap_or(64),
        reads_submit: false,
    };
    let gpu = Arc::new(Lock::new(gpu));
    let driver = Box::new(Scripted {
        facts,
        gpu: gpu.clone(),
    });
    let queues = [(0, "GPU".into())].into();
    (Profiler::start(driver, queues, config), gpu)
}

impl Driver for Scripted {
    fn facts(&self) -> &DeviceFacts {
        &self.facts
    }

    fn add_set(&self, _: QueryKind, _: u32) -> Result<(), Timing> {
        self.gpu.lock().sets += 1;
        Ok(())
    }

    fn poll(&self, wait: Option<Duration>) -> Progress {
        let mut gpu = self.gpu.lock();
        match wait {
            _ if gpu.is_lost => return Progress::DeviceLost,
            Some(_) if gpu.is_stalled => return Progress::TimedOut,
            Some(_) => while gpu.execute_next().is_some() {},
            None => {}
        }
        Progress::Done
    }

    fn read(&self, queries: &[Queries]) -> Box<dyn Read> {
        let gpu = self.gpu.lock();
        let slots = queries.iter().flat_map(|queries| queries.slots.clone());
        Box::new(match () {
            () if gpu.is_lost => Values::Err(Timing::DeviceLost),
            () if gpu.fails_reads => Values::Err(Timing::Unreadable),
            () => Ok(slots
                .map(|slot| Some(*gpu.slots.get(&slot).unwrap_or(&0)))
                .collect()),
        })
    }

    fn calibrate(&self) -> Option<ClockSample> {
        let (gpu, earliest) = (self.gpu.lock(), time::now());
        Some(ClockSample {
            tick: gpu.ticks_at(earliest + gpu.calibration_error?),
            valid_bits: gpu.valid_bits,
            earliest,
            latest: time::now(),
        })
    }
}

pub struct Encoder {
    key: u64,
    /// Goes with each timestamp, so that a test can tell whose it was.
    pub owner: u64,
    pub open_labels: Vec<(String, Color)>,
    pub labels_pushed: usize,
    stamps: Vec<(u32, u64)>,
    tokens: Vec<Token>,
}

impl Encoder {
    pub fn new() -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(1);
        Self {
            key: NEXT_KEY.fetch_add(1, Relaxed),
            owner: 0,
            open_labels: Vec::new(),
            labels_pushed: 0,
            stamps: Vec::new(),
            tokens: Vec::new(),
        }
    }
}

raw_recorder!(Encoder, |this| this);

impl Commands for Encoder {
    type Driver = Scripted;

    fn place(&self) -> Place {
        Place {
            kind: Kind::Encoder,
            key: self.key,
        }
    }

    fn label_style(&self, _: Option<&Scripted>) -> LabelStyle {
        LabelStyle::PLAIN
    }

    fn push_label(&mut self, name: &mut String, color: Color, _: LabelStyle) {
        self.open_labels.push((name.clone(), color));
        self.labels_pushed += 1;
    }

    fn pop_label(&mut self) {
        self.open_labels.pop().expect("a label is open");
    }

    fn insert_label(&mut self, _: &mut String, _: Color, _: LabelStyle) {}

    fn timestamp_slots(&self, _: &Scripted, _: Option<bool>) -> Result<u32, Timing> {
        Ok(1)
    }

    fn write_timestamp(&mut self, _: &Scripted, slot: u32) {
        self.stamps.push((slot, self.owner));
    }

    fn watch(&mut self, token: Token) {
        self.tokens.push(token);
    }
}
