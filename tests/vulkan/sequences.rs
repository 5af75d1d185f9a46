//! Random sequences of all that a program may do with its command buffers.

use ash::vk::{self, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage};
use gpu_scope::{Config, Timing, Trace, scope};

use crate::{
    commands::allocate,
    gpu::{Gpu, Setup, on_each},
};

cases!(every_scope_gets_its_own_time_or_none);

/// A primary, and the secondary that only it executes.
struct Pair {
    buffers: [vk::CommandBuffer; 2],
    /// For each of the two, in the order in which they run. Each scope is named by its number.
    scopes: [Vec<u32>; 2],
    can_run: bool,
    is_one_time: bool,
    is_pending: bool,
}

#[derive(Default)]
struct Model {
    recorded: u32,
    /// In the order in which they run.
    submitted: Vec<u32>,
}

impl Pair {
    fn new(gpu: &Gpu) -> Self {
        let levels = [Level::PRIMARY, Level::SECONDARY];
        Self {
            buffers: levels.map(|level| allocate(&gpu.device, gpu.queues[0].pool, level)),
            scopes: Default::default(),
            can_run: false,
            is_one_time: false,
            is_pending: false,
        }
    }

    fn record(&mut self, gpu: &Gpu, model: &mut Model, random: &mut fastrand::Rng) {
        let [primary, secondary] = self.buffers;
        let inherited = Default::default();
        let info = vk::CommandBufferBeginInfo::default().inheritance_info(&inherited);
        unsafe { gpu.device.begin_command_buffer(secondary, &info) }.unwrap();
        self.is_one_time = random.bool();
        let usages = [Usage::empty(), Usage::ONE_TIME_SUBMIT];
        gpu.begin(primary, usages[usize::from(self.is_one_time)]);
        for (commands, scopes) in self.buffers.into_iter().zip(&mut self.scopes) {
            let count = random.choice([0, 1, 3, 30]).unwrap();
            *scopes = (model.recorded..model.recorded + count).collect();
            model.recorded += count;
            for number in scopes {
                scope!(commands, "{number}");
            }
        }
        gpu.end(secondary);
        gpu.execute(primary, &[secondary]);
        gpu.end(primary);
        self.can_run = true;
    }

    fn submit(&mut self, gpu: &Gpu, model: &mut Model) {
        gpu.submit(&self.buffers[..1]);
        model.submitted.extend(self.scopes.iter().flatten());
        (self.is_pending, self.can_run) = (true, !self.is_one_time);
    }
}

fn run(gpu: &Gpu, seed: u64) {
    let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Model::default());
    let (device, pool) = (&gpu.device, gpu.queues[0].pool);
    let mut pairs = [(); 4].map(|()| Pair::new(gpu));
    let mut trace = Trace::default();
    for _ in 0..300 {
        let index = random.usize(..pairs.len());
        if pairs[index].is_pending {
            gpu.wait_idle();
            pairs.iter_mut().for_each(|pair| pair.is_pending = false);
        }
        let pair = &mut pairs[index];
        match random.u8(..20) {
            0 => {
                unsafe { device.free_command_buffers(pool, &pair.buffers) };
                *pair = Pair::new(gpu);
            }
            1 => {
                let commands = random.choice(pair.buffers).unwrap();
                unsafe { device.reset_command_buffer(commands, Default::default()) }.unwrap();
                pair.can_run = false;
            }
            2 => trace.append(gpu.profiler().collect()),
            3..12 if pair.can_run => pair.submit(gpu, &mut model),
            _ => pair.record(gpu, &mut model, &mut random),
        }
    }
    gpu.wait_idle();
    unsafe { device.reset_command_pool(pool, Default::default()) }.unwrap();
    trace.append(gpu.flush());

    let numbers = |timing| {
        let mut scopes: Vec<_> = trace.scopes().filter(|it| it.timing() == timing).collect();
        scopes.sort_by_key(|it| (it.gpu_span().map(|span| span.start), it.id()));
        scopes
            .iter()
            .map(|it| it.name().parse().unwrap())
            .collect::<Vec<u32>>()
    };
    // A time from an earlier use of the query, or from another run, would be out of order.
    assert_eq!(numbers(Timing::Measured), model.submitted, "seed {seed}");
    let dropped: Vec<_> = (0..model.recorded)
        .filter(|it| !model.submitted.contains(it))
        .collect();
    assert_eq!(numbers(Timing::NotSubmitted), dropped, "seed {seed}");
    assert_eq!(
        trace.len(),
        model.submitted.len() + dropped.len(),
        "seed {seed}"
    );
    assert_eq!(trace.losses().count(), 0, "seed {seed}");
}

fn every_scope_gets_its_own_time_or_none() {
    let setup = Setup {
        config: Config::default().max_query_sets(3),
        ..Setup::default()
    };
    on_each(setup, |gpu| {
        let seed = 2 * u64::from(gpu.setup.scripted) + u64::from(gpu.setup.host_reset);
        run(gpu, seed);
    });
}
