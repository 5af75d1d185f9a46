//! The fast path changes nothing but the cost, and ordinary scopes stay on it.

use std::{collections::HashMap, panic::Location, sync::Arc};

use proptest::{collection::vec, option, prelude::*, sample::select};

use super::{
    HAS_FAST_PATH, SURVEYS,
    scripted::{Command, Descriptor, Encoder, Gpu, Tier, start},
    seeded,
};
use crate::{
    Color, Config, Level, Parent, Profiler, Scope, Timing, Trace,
    api::recorder::Sealed,
    current::{Name, Nesting, Opened, pass},
    journal::notices,
    level::OF_THIS_TEST,
    lock::Lock,
    lock::SHARD,
    trace::Loss,
};

const ENCODERS: usize = 3;

#[derive(Clone, Debug)]
struct Options {
    name: Name,
    category: Option<&'static str>,
    color: Option<Color>,
    bytes: Option<u64>,
    items: Option<u64>,
    /// The index of a profiler to name.
    profiler: Option<usize>,
    is_detached: bool,
}

#[derive(Clone, Copy, Debug)]
struct PassOptions {
    label: Option<&'static str>,
    /// The core sees the descriptor, and the encoder.
    is_seen: bool,
    shows_encoder: bool,
    has_timestamp_writes: bool,
    is_multiview: bool,
}

/// Steps on a recorder go to the current encoder, or to its pass while one is open.
#[derive(Clone, Debug)]
enum Step {
    Open(Options),
    Close,
    Siblings(Options, usize),
    OpenGroup(Options),
    CloseGroup,
    Marker(Options),
    BeginPass(PassOptions),
    EmptyPass(PassOptions),
    EndPass,
    Obstruct(Option<Timing>),
    SwitchTo(usize),
    Submit,
    Discard,
    Execute,
    Collect,
    SetLevel(Level),
    LoseDevice,
    OnThread { has_parent: bool, steps: Vec<Step> },
}

fn options() -> impl Strategy<Value = Options> {
    let name = prop_oneof![
        8 => select(&["a", "b", "a fixed name that is rather long"][..]).prop_map(Name::Fixed),
        6 => "[é\0a-c]{0,12}".prop_map(Name::Formatted),
        1 => "x{250,260}".prop_map(Name::Formatted),
    ];
    let category = option::weighted(0.1, select(&["one", "other"][..]));
    let color = option::weighted(0.1, Just(Color::rgb(1, 2, 3)));
    let amount = || option::weighted(0.15, any::<u64>());
    let rare = (
        option::weighted(0.04, 0..2_usize),
        prop::bool::weighted(0.03),
    );
    (name, category, color, amount(), amount(), rare).prop_map(
        |(name, category, color, bytes, items, (profiler, is_detached))| Options {
            name,
            category,
            color,
            bytes,
            items,
            profiler,
            is_detached,
        },
    )
}

fn pass_options() -> impl Strategy<Value = PassOptions> {
    let chance = prop::bool::weighted;
    let label = option::of(select(&["pass", "a pass with a long label"][..]));
    (label, chance(0.9), chance(0.8), chance(0.1), chance(0.1)).prop_map(
        |(label, is_seen, shows_encoder, has_timestamp_writes, is_multiview)| PassOptions {
            label,
            is_seen,
            shows_encoder,
            has_timestamp_writes,
            is_multiview,
        },
    )
}

fn plain_step() -> impl Strategy<Value = Step> {
    let obstacles = &[Timing::SecondariesOnly, Timing::Multiview][..];
    let levels = &[Level::Labels, Level::Timers, Level::Timers][..];
    prop_oneof![
        200 => options().prop_map(Step::Open),
        140 => Just(Step::Close),
        8 => (options(), 1..400_usize).prop_map(|(options, count)| Step::Siblings(options, count)),
        30 => options().prop_map(Step::OpenGroup),
        25 => Just(Step::CloseGroup),
        10 => options().prop_map(Step::Marker),
        30 => pass_options().prop_map(Step::BeginPass),
        40 => pass_options().prop_map(Step::EmptyPass),
        40 => Just(Step::EndPass),
        10 => option::weighted(0.3, select(obstacles)).prop_map(Step::Obstruct),
        30 => (0..ENCODERS).prop_map(Step::SwitchTo),
        20 => Just(Step::Submit),
        4 => Just(Step::Discard),
        20 => Just(Step::Execute),
        20 => Just(Step::Collect),
        6 => select(levels).prop_map(Step::SetLevel),
        1 => Just(Step::LoseDevice),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let on_thread = (any::<bool>(), vec(plain_step(), 0..12));
    prop_oneof![
        40 => plain_step(),
        1 => on_thread.prop_map(|(has_parent, steps)| Step::OnThread { has_parent, steps }),
    ]
}

fn tier() -> impl Strategy<Value = Tier> {
    let nestings = &[
        Nesting::Plain,
        Nesting::Plain,
        Nesting::Padded,
        Nesting::InPassesOnly,
    ][..];
    (0..6, any::<bool>(), select(nestings)).prop_map(|(timers, is_hooked, nesting)| Tier {
        pass_timers: timers >= 1,
        encoder_timers: timers >= 2,
        in_pass_timers: timers >= 3,
        is_hooked,
        nesting,
    })
}

fn config() -> impl Strategy<Value = Config> {
    let small = |limits| option::weighted(0.25, limits);
    let limits = (small(1..6_u32), small(0..4), small(0..20), small(0..2));
    (limits, prop::bool::weighted(0.25), any::<bool>()).prop_map(
        |((depth, timer_depth, name_len, sets), has_statistics, has_palette)| {
            let palette = [Color::rgb(9, 0, 0), Color::rgb(0, 9, 0)];
            Config::default()
                .max_depth(depth.unwrap_or(256))
                .max_timer_depth(timer_depth.unwrap_or(u32::MAX))
                .max_name_len(name_len.unwrap_or(1024) as usize)
                .max_query_sets(sets.unwrap_or(64))
                .pipeline_statistics(has_statistics)
                .palette(palette.into_iter().filter(|_| has_palette))
        },
    )
}

/// An encoder or a pass, with its open scopes.
struct Recording {
    recorder: Encoder,
    open: Vec<Opened>,
}

impl Recording {
    fn new(recorder: Encoder) -> Self {
        let open = Vec::new();
        Self { recorder, open }
    }

    fn close(&mut self) {
        if let Some(mut opened) = self.open.pop() {
            self.recorder.close_scope(&mut opened);
        }
    }

    fn finish(mut self) -> Encoder {
        while !self.open.is_empty() {
            self.close();
        }
        self.recorder
    }
}

struct Program {
    /// The first is entered. The second stands for another profiler of the same device.
    profilers: [Profiler; 2],
    gpu: Arc<Lock<Gpu>>,
    encoders: [(Recording, Option<(Descriptor, Recording)>); ENCODERS],
    current: usize,
    groups: Vec<Opened>,
    commands: Vec<Vec<Command>>,
    traces: Vec<Trace>,
}

impl Program {
    fn run(tier: Tier, config: &Config, steps: &[Step], has_fast_path: bool) -> Self {
        let set_up = |gpu: &mut Gpu| {
            gpu.tier = tier;
            gpu.tick_step = Some(10);
        };
        let (profiler, gpu) = start(config.clone(), set_up);
        // With no sets of its own, since the two would write to each other's slots.
        let (other, _) = start(config.clone().max_query_sets(0), set_up);
        let _active = profiler.enter();
        HAS_FAST_PATH.set(has_fast_path);
        // The order among shards shows in the order of markers, so both runs use the same ones.
        SHARD.set(1);
        OF_THIS_TEST.set(Some(Level::Timers));
        let mut program = Self {
            profilers: [profiler, other],
            gpu,
            encoders: std::array::from_fn(|_| (Recording::new(Encoder::new()), None)),
            current: 0,
            groups: Vec::new(),
            commands: Vec::new(),
            traces: Vec::new(),
        };
        let ending = (0..ENCODERS).flat_map(|index| [Step::SwitchTo(index), Step::Submit]);
        for step in steps.iter().cloned().chain(ending) {
            program.take(step);
        }
        program.groups.clear();
        for profiler in &program.profilers {
            program.traces.push(profiler.flush().unwrap());
            // What a lost device has left undone, which the other profiler would wait for.
            program.gpu.lock().queue.clear();
        }
        program
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Open(options) => {
                let (mut scope, mut opened) = (self.scope(options), Opened::NONE);
                let recording = self.recording();
                recording.recorder.open_scope(&mut scope, &mut opened);
                recording.open.push(opened);
            }
            Step::Close => self.recording().close(),
            Step::Siblings(options, count) => {
                for _ in 0..count {
                    self.take(Step::Open(options.clone()));
                    self.take(Step::Close);
                }
            }
            Step::OpenGroup(options) => {
                let mut opened = Opened::NONE;
                self.scope(options).open_group(&mut opened);
                self.groups.push(opened);
            }
            Step::CloseGroup => drop(self.groups.pop()),
            Step::Marker(options) => self.scope(options).mark(&mut self.recording().recorder),
            Step::BeginPass(options) => self.begin_pass(options),
            Step::EmptyPass(options) => {
                self.begin_pass(options);
                self.end_pass();
            }
            Step::EndPass => self.end_pass(),
            Step::Obstruct(reason) => self.recording().recorder.obstacle = reason,
            Step::SwitchTo(index) => self.current = index,
            Step::Submit => {
                let encoder = self.finish();
                self.gpu.lock().queue.push_back(encoder);
            }
            Step::Discard => drop(self.finish()),
            Step::Execute => _ = self.gpu.lock().execute_next(),
            Step::Collect => self.traces.push(self.profilers[0].collect()),
            Step::SetLevel(level) => OF_THIS_TEST.set(Some(level)),
            Step::LoseDevice => self.gpu.lock().is_lost = true,
            Step::OnThread { has_parent, steps } => self.on_thread(has_parent, steps),
        }
    }

    /// Scopes that the steps leave open, or find open, close on another thread than their own.
    fn on_thread(&mut self, has_parent: bool, steps: Vec<Step>) {
        let parent = has_parent.then(Parent::current).unwrap_or_default();
        let (is_on, level) = (HAS_FAST_PATH.get(), OF_THIS_TEST.get());
        let work = || {
            HAS_FAST_PATH.set(is_on);
            SHARD.set(steps.len() % 3);
            OF_THIS_TEST.set(level);
            let _active = self.profilers[0].enter();
            parent.run(|| steps.into_iter().for_each(|step| self.take(step)));
        };
        let worker = std::thread::Builder::new().name("worker".into());
        std::thread::scope(|threads| drop(worker.spawn_scoped(threads, work).unwrap()));
    }

    fn scope(&self, options: Options) -> Scope {
        let mut scope = Scope::with_name(Some(options.name), Location::caller());
        scope.options.category = options.category;
        scope.options.color = options.color;
        scope.options.bytes = options.bytes;
        scope.options.items = options.items;
        scope.options.hub = options.profiler.map(|it| self.profilers[it].hub().clone());
        scope.options.is_detached = options.is_detached;
        scope
    }

    fn recording(&mut self) -> &mut Recording {
        match &mut self.encoders[self.current] {
            (_, Some((_, pass))) => pass,
            (encoder, None) => encoder,
        }
    }

    fn begin_pass(&mut self, options: PassOptions) {
        self.end_pass();
        let (encoder, pass) = &mut self.encoders[self.current];
        let (mut filled, mut recorder) = (Descriptor::default(), Encoder::new_pass());
        if options.is_seen {
            if options.shows_encoder {
                pass::expect_on(&encoder.recorder);
            }
            let descriptor = pass::Descriptor {
                label: options.label,
                has_timestamp_writes: options.has_timestamp_writes,
                is_multiview: options.is_multiview,
                location: Location::caller(),
            };
            pass::prepare(&descriptor, &mut filled);
            pass::begin(&mut recorder);
        }
        *pass = Some((filled, Recording::new(recorder)));
    }

    fn end_pass(&mut self) {
        let (encoder, pass) = &mut self.encoders[self.current];
        if let Some((descriptor, pass)) = pass.take() {
            encoder.recorder.end_pass(descriptor, pass.finish());
        }
    }

    fn finish(&mut self) -> Encoder {
        self.end_pass();
        let fresh = Recording::new(Encoder::new());
        let encoder = std::mem::replace(&mut self.encoders[self.current].0, fresh).finish();
        self.commands.push(encoder.commands.clone());
        encoder
    }

    /// All of the traces but ids and CPU times: an indented tree with siblings in a fixed order.
    fn describe(&self) -> String {
        fn tree(of: Option<u64>, depth: usize, all: &Children) -> String {
            let children = all.get(&of).into_iter().flatten();
            let subtree = |(id, line): &(u64, String)| {
                format!("{:depth$}{line}\n{}", "", tree(Some(*id), depth + 1, all))
            };
            let mut subtrees: Vec<_> = children.map(subtree).collect();
            subtrees.sort();
            subtrees.concat()
        }
        type Children = HashMap<Option<u64>, Vec<(u64, String)>>;

        let (mut children, mut rest) = (Children::new(), String::new());
        for (nth, trace) in self.traces.iter().enumerate() {
            for it in trace.scopes() {
                let said = (it.name(), it.category(), it.color(), it.bytes(), it.items());
                let time = (
                    it.timing(),
                    it.gpu_time(),
                    it.record.outermost,
                    it.invocations(),
                );
                let line = format!(
                    "{said:?} {time:?} {:?} {:?} in {nth}",
                    it.thread(),
                    it.location()
                );
                children
                    .entry(it.parent())
                    .or_default()
                    .push((it.id(), line));
            }
            let markers: Vec<_> = trace.markers().map(|(name, _)| name).collect();
            rest += &format!("{markers:?} {:?}\n", trace.losses().collect::<Vec<_>>());
        }
        let scopes = tree(None, 0, &children);
        assert_eq!(
            scopes.lines().count(),
            self.traces.iter().map(Trace::len).sum::<usize>(),
            "no orphans"
        );
        let stats = self.profilers[0].stats();
        let mut stats: Vec<_> = stats
            .iter()
            .map(|it| (&it.name, it.depth, it.count))
            .collect();
        stats.sort();
        format!("{scopes}{rest}{stats:?}")
    }

    fn scopes_and_marks_kept_or_counted(&self) -> u64 {
        let count = |trace: &Trace| {
            let losses = trace
                .losses()
                .filter(|&(loss, _)| loss == Loss::NotCollected);
            (trace.len() + trace.marks.len()) as u64 + losses.map(|(_, count)| count).sum::<u64>()
        };
        self.traces.iter().map(count).sum()
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_same_commands_and_the_same_trace_without_it(
        tier in tier(), config in config(), steps in vec(step(), 0..100),
    ) {
        let [fast, general] = [true, false].map(|is_on| Program::run(tier, &config, &steps, is_on));
        prop_assert_eq!(&fast.commands, &general.commands);
        let (fast, general) = (fast.describe(), general.describe());
        prop_assert!(fast == general, "with the fast path:\n{fast}\nwithout:\n{general}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    /// A tape expires a stretch at a time, so here the traces may differ in which scopes they keep.
    #[test]
    fn the_same_commands_and_as_many_scopes_past_the_limit_on_pending_ones(
        tier in tier(), config in config(), limit in 1..60_usize, steps in vec(step(), 0..100),
    ) {
        let config = config.max_pending_scopes(limit);
        let [fast, general] = [true, false].map(|is_on| Program::run(tier, &config, &steps, is_on));
        prop_assert_eq!(&fast.commands, &general.commands);
        prop_assert_eq!(
            fast.scopes_and_marks_kept_or_counted(),
            general.scopes_and_marks_kept_or_counted()
        );
    }
}

#[test]
fn ordinary_scopes_stay_on_it() {
    let plain = Options {
        name: Name::Fixed("fixed"),
        category: None,
        color: None,
        bytes: None,
        items: None,
        profiler: None,
        is_detached: false,
    };
    let rich = Options {
        name: Name::Formatted("formatted".into()),
        category: Some("category"),
        color: Some(Color::rgb(1, 2, 3)),
        bytes: Some(1),
        items: Some(2),
        ..plain.clone()
    };
    let pass = |label| PassOptions {
        label,
        is_seen: true,
        shows_encoder: true,
        has_timestamp_writes: false,
        is_multiview: false,
    };
    let mut steps = vec![Step::OpenGroup(plain.clone())];
    // Enough for several tapes.
    for _ in 0..100 {
        steps.extend([Step::Open(rich.clone()), Step::EmptyPass(pass(None))]);
        steps.extend(vec![Step::Open(plain.clone()); 40]);
        steps.extend(vec![Step::Close; 41]);
    }
    steps.extend([
        Step::BeginPass(pass(Some("pass"))),
        Step::Siblings(rich, 1000),
    ]);

    for (is_hooked, timer_depth) in [(true, u32::MAX), (false, u32::MAX), (true, 3)] {
        let tier = Tier {
            is_hooked,
            ..Tier::default()
        };
        let config = Config::default().max_timer_depth(timer_depth);
        // A notice from another test ends the fast path too, so the count needs a quiet moment.
        let (surveys, program) = loop {
            let (notices, surveys) = (notices::posted(), SURVEYS.get());
            let program = Program::run(tier, &config, &steps, true);
            if notices::posted() == notices {
                break (SURVEYS.get() - surveys, program);
            }
        };
        assert_eq!(program.traces[0].len(), 5102);
        assert_eq!(
            surveys, 4,
            "the group, the labelled pass, and the first scope on each recorder"
        );
    }
}
