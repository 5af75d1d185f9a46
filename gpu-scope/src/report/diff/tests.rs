use super::{Diff, DiffError, DiffOptions, DiffTime, Verdict};
use crate::{Timing, Trace, trace::DeviceInfo};

/// A simulated GPU with the faults of real ones.
struct Gpu(u64);

const STAGES: [u64; 12] = [
    2000, 2500, 4000, 9000, 30_000, 45_000, 80_000, 120_000, 300_000, 400_000, 900_000, 2_000_000,
];

impl Gpu {
    /// Between -1 and 1.
    fn random(&mut self) -> f64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    /// Each repeat has two whole blocks and a short one. `cost` scales each stage.
    fn run(&mut self, repeats: u64, cost: impl Fn(usize) -> f64) -> Trace {
        let clock = 1.0 + 0.03 * self.random();
        let placement = STAGES.map(|_| 1.0 + 0.01 * self.random());
        let mut trace = Trace::default();
        let mut now = 0;
        let mut id = 0;
        let mut wander = 0.0;
        let mut next_id = || {
            id += 1;
            id
        };
        for repeat in 0..repeats {
            let root = next_id();
            let root_start = now;
            let cold = if repeat == 0 { 3.0 } else { 1.0 };
            for bytes in [1000, 1000, 170] {
                let block = next_id();
                let block_start = now;
                wander = 0.9 * wander + 0.008 * self.random();
                for (nth, nanos) in STAGES.into_iter().enumerate() {
                    let preempted = if self.random() > 0.98 { 2.0 } else { 1.0 };
                    let noise = (1.0 + wander + 0.02 * self.random()) * preempted * cold;
                    let nanos = (nanos * bytes / 1000) as f64 * clock * placement[nth] * noise;
                    let ticks = (nanos * cost(nth) / 1024.0 + 0.5 + 0.5 * self.random()) as u64;
                    let stage = trace.sketch(next_id(), block, &format!("stage {nth}"));
                    stage.ran(now, now + ticks * 1024);
                    now += ticks * 1024;
                }
                let block = trace.sketch(block, root, "block");
                block.ran(block_start, now).bytes = Some(bytes);
            }
            let root = trace.sketch(root, 0, "compress");
            root.derived(root_start, now, now - root_start);
        }
        trace
    }
}

fn compare(base: &Trace, new: &Trace) -> Diff {
    Diff::new(base, new, DiffOptions::default()).unwrap()
}

fn named(diff: &Diff) -> Vec<&str> {
    diff.regressions().map(|change| change.name()).collect()
}

/// Root scopes of one name, one after another.
fn series(name: &str, nanos: impl IntoIterator<Item = u64>) -> Trace {
    let mut trace = Trace::default();
    for (id, nanos) in (1..).zip(nanos) {
        trace.sketch(id, 0, name).ran(id << 30, (id << 30) + nanos);
    }
    trace
}

fn verdicts(base: &Trace, new: &Trace) -> Vec<Verdict> {
    compare(base, new).changes().map(|c| c.verdict()).collect()
}

#[test]
fn unchanged_runs_rarely_raise_an_alarm_and_a_slower_stage_is_named() {
    // With 4 repeats the samples are blocks, of two sizes.
    for repeats in [4, 20] {
        let mut gpu = Gpu(repeats);
        let mut false_alarms = 0;
        let mut found = 0;
        for pair in 0..60 {
            let base = gpu.run(repeats, |_| 1.0);
            false_alarms += named(&compare(&base, &gpu.run(repeats, |_| 1.0)))
                .len()
                .min(1);
            let stage = 4 + pair % 8;
            let slower = gpu.run(repeats, |nth| if nth == stage { 1.15 } else { 1.0 });
            found += usize::from(named(&compare(&base, &slower)) == [format!("stage {stage}")]);
        }
        println!("{repeats} repeats: {false_alarms} false alarms, {found} found, in 60");
        assert!(false_alarms <= 3 && found >= 57);
    }
}

#[test]
fn a_slowdown_of_everything_is_not_put_down_to_the_clock() {
    let mut gpu = Gpu(1);
    let base = gpu.run(20, |_| 1.0);
    let new = gpu.run(20, |_| 1.2);
    assert!(named(&compare(&base, &new)).len() >= 8);
    assert!(named(&compare(&new, &base)).is_empty());
    let lenient = Diff::new(&base, &new, DiffOptions::default().threshold(40.0));
    assert!(named(&lenient.unwrap()).is_empty());
}

#[test]
fn a_common_shift_is_given_in_full() {
    let mut gpu = Gpu(1);
    let diff = compare(&gpu.run(20, |_| 1.0), &gpu.run(20, |_| 2.3));
    let warning = diff.warnings().find(|w| w.contains("not be comparable"));
    let percent = warning.unwrap().split(['+', '%']).nth(1).unwrap();
    assert!((115.0..145.0).contains(&percent.parse::<f64>().unwrap()));
    assert!(
        !diff.to_string().contains("put down to the clock"),
        "{diff}"
    );
}

/// Jobs of four host stages and a kernel. Each host stage has a speed of its own for the whole run,
/// within `between_runs` of the usual, and varies by a quarter of that within the run.
fn host_run(gpu: &mut Gpu, jobs: u64, between_runs: f64, first_stage: f64) -> Trace {
    let costs = [2e6 * first_stage, 1e6, 2e5, 3e4];
    let costs = costs.map(|cost| cost * (1.0 + between_runs * gpu.random()));
    let mut trace = Trace::default();
    let mut now = 0;
    for job in (1..=jobs).map(|nth| nth * 10) {
        let began = now;
        for (nth, cost) in (1..).zip(costs) {
            let end = now + (cost * (1.0 + between_runs / 4.0 * gpu.random())) as u64;
            let stage = trace.sketch(job + nth, job, &format!("host {nth}"));
            stage.recorded(now, end).timing = Timing::NothingTimed;
            now = end;
        }
        let done = now + 500_000;
        trace
            .sketch(job + 5, job, "kernel")
            .recorded(now, now)
            .ran(now, done);
        trace
            .sketch(job, 0, "job")
            .recorded(began, done)
            .derived(now, done, 500_000);
        now = done;
    }
    trace
}

#[test]
fn noise_between_runs_rarely_raises_an_alarm_on_wall_time() {
    for (runs, jobs, noise, slowdown) in [
        (1, 30, 0.01, 1.15),
        (1, 30, 0.08, 1.5),
        (3, 1, 0.08, 2.0),
        (10, 1, 0.05, 1.15),
    ] {
        let mut gpu = Gpu(runs);
        let mut side =
            |cost| Vec::from_iter((0..runs).map(|_| host_run(&mut gpu, jobs, noise, cost)));
        let options = DiffOptions::default().time(DiffTime::Wall);
        let mut false_alarms = 0;
        let mut found = 0;
        for _ in 0..40 {
            let base = side(1.0);
            let against = |new: Vec<Trace>| Diff::of_runs(&base, &new, options).unwrap();
            false_alarms += named(&against(side(1.0))).len().min(1);
            found += usize::from(named(&against(side(slowdown))).contains(&"host 1"));
        }
        assert!(
            false_alarms <= 2 && found >= 38,
            "{runs} runs, {noise}: {false_alarms}, {found}"
        );
    }
}

#[test]
fn it_says_when_it_cannot_tell() {
    let steady = |nanos: u64, count: u64| series("a", (0..count).map(|n| nanos + n * 7 % 5));
    let few = compare(&steady(10_000, 3), &steady(20_000, 3));
    assert!(few.to_string().contains("Too few samples to tell"));
    assert!(named(&few).is_empty());
    let base = steady(100_000, 30);
    assert_eq!(verdicts(&base, &steady(104_000, 20)), [Verdict::Unchanged]);
    assert_eq!(verdicts(&base, &steady(106_000, 20)), [Verdict::Slower]);
    assert_eq!(verdicts(&base, &steady(90_000, 20)), [Verdict::Faster]);
    let wild = series("a", (0..12).map(|n| 60_000 + n * 7 % 12 * 9001));
    assert_eq!(verdicts(&base, &wild), [Verdict::TooNoisy]);
}

#[test]
fn one_tick_of_a_coarse_timer_is_no_change() {
    let mostly = |usual: u64, rare| (0..60).map(move |n| if n % 9 == 0 { rare } else { usual });
    let base = series("a", mostly(200_000, 300_000));
    assert!(named(&compare(&base, &series("a", mostly(300_000, 200_000)))).is_empty());
    assert_eq!(
        named(&compare(&base, &series("a", mostly(400_000, 300_000)))),
        ["a"]
    );
}

#[test]
fn more_calls_in_a_frame_are_a_regression() {
    let frames = |calls: u64| {
        let mut trace = series("frame", [100_000; 20]);
        for call in 0..20 * calls {
            let frame = call / calls + 1;
            let start = (frame << 30) + call % calls * 10_000;
            trace
                .sketch(100 + call, frame, "draw")
                .ran(start, start + 10_000);
        }
        trace
    };
    let diff = compare(&frames(2), &frames(3));
    assert_eq!(named(&diff), ["draw"]);
    assert!(diff.to_string().contains("SLOWER (2 to 3 calls)"), "{diff}");
}

#[test]
fn other_scopes_and_other_devices_are_pointed_out() {
    let [mut base, mut new] = ["old", "new"].map(|name| {
        let mut trace = series(name, [5000; 9]);
        trace.device = Some(From::from(DeviceInfo {
            driver: name.into(),
            ..DeviceInfo::default()
        }));
        trace
    });
    base.sketch(20, 0, "dropped").ran(1 << 40, 1 << 41);
    new.sketch(20, 0, "dropped").timing = Timing::NotSubmitted;
    let expected = [Verdict::Removed, Verdict::NoTime, Verdict::Added];
    assert_eq!(verdicts(&base, &new), expected);
    let diff = compare(&base, &new);
    let warnings = Vec::from_iter(diff.warnings());
    assert_eq!(warnings.len(), 2, "{diff}");
    assert_eq!(warnings[0], "the driver differs: old before, new now");
    assert!(warnings[1].starts_with("no time for 1 scope of the new trace"));

    let mut labels = Trace::default();
    let refusal = |new: &Trace| Diff::new(&base, new, DiffOptions::default()).unwrap_err();
    assert_eq!(refusal(&labels), DiffError::Empty { base: false });
    labels.sketch(1, 0, "old").recorded(0, 9);
    assert_eq!(refusal(&labels), DiffError::NoGpuTimes { base: false });
    let by_wall = Diff::new(&base, &labels, DiffOptions::default().time(DiffTime::Wall)).unwrap();
    assert_eq!(
        by_wall
            .changes()
            .next()
            .unwrap()
            .after()
            .unwrap()
            .as_nanos(),
        9
    );
}

const MS: u64 = 1_000_000;

/// A set-up, and then 30 frames: the `stages` on the host, and a kernel.
fn frames_after(set_up: u64, stages: [u64; 2], kernel: u64) -> Trace {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "set up").recorded(0, set_up).timing = Timing::NothingTimed;
    let mut now = set_up;
    for frame in (1..=30).map(|nth| nth * 10) {
        let began = now;
        for (nth, nanos) in (1..).zip(stages) {
            let stage = trace.sketch(frame + nth, frame, &format!("host {nth}"));
            stage.recorded(now, now + nanos).timing = Timing::NothingTimed;
            now += nanos;
        }
        let done = now + kernel;
        let work = trace.sketch(frame + 3, frame, "kernel");
        work.recorded(now, now).ran(now, done);
        let frame = trace.sketch(frame, 0, "frame");
        frame.recorded(began, done).derived(now, done, kernel);
        now = done;
    }
    trace
}

fn by_wall() -> DiffOptions {
    DiffOptions::default().time(DiffTime::Wall)
}

#[test]
fn a_long_set_up_does_not_make_the_frames_minor() {
    let [base, new] = [4, 11].map(|host| frames_after(10_000 * MS, [host * MS, MS], MS));
    for options in [by_wall(), by_wall().min_share(20.0)] {
        assert_eq!(named(&Diff::new(&base, &new, options).unwrap()), ["host 1"]);
    }
}

#[test]
fn a_minor_row_is_neither_passed_over_nor_called_unchanged() {
    let [base, new] = [100_000, 200_000].map(|small| frames_after(MS, [9 * MS, small], MS));
    let table = compare(&base, &new).without_unchanged().to_string();
    assert!(table.contains("host; wall slower, but minor"), "{table}");
    assert!(table.contains("host 2 is 100.0% slower"), "{table}");
    let lenient = Diff::new(&base, &new, by_wall().min_share(3.0)).unwrap();
    assert!(lenient.to_string().ends_with("No regression above 5%"));
}

#[test]
fn a_small_change_on_the_gpu_does_not_vouch_for_a_large_one_on_the_host() {
    let base = frames_after(MS, [500 * MS, MS], MS);
    let new = frames_after(MS, [540 * MS, MS], MS * 6 / 5);
    let diff = Diff::new(&base, &new, by_wall()).unwrap();
    assert_eq!(named(&diff), ["kernel"]);
}

/// Ten runs of a job whose root scopes are `count` of each kernel.
fn runs_of(kernels: u64, count: u64, nanos: u64) -> Vec<Trace> {
    let run = |nth: u64| {
        let nanos = nanos + nth * 500;
        let mut trace = Trace::default();
        for id in 1..=kernels * count {
            let kernel = trace.sketch(id, 0, &format!("kernel {}", id % kernels));
            kernel.ran(id * nanos, (id + 1) * nanos);
        }
        trace
    };
    (0..10).map(run).collect()
}

#[test]
fn no_drift_is_forgiven_between_several_runs() {
    let [base, new] = [MS, MS * 108 / 100].map(|nanos| runs_of(6, 1, nanos));
    let diff = Diff::of_runs(&base, &new, DiffOptions::default()).unwrap();
    assert_eq!(named(&diff).len(), 6);
    assert!(diff.warnings().any(|w| w.contains("moved together")));
}

#[test]
fn a_job_that_always_repeats_more_often_is_slower() {
    let [base, mut new] = [10, 20].map(|count| runs_of(1, count, MS));
    let diff = Diff::of_runs(&base, &new, by_wall()).unwrap();
    assert_eq!(named(&diff), ["(whole trace)"]);
    assert!(
        diff.warnings()
            .any(|w| w.contains("20 repetitions against 10"))
    );

    new.extend(runs_of(1, 21, MS));
    assert!(named(&Diff::of_runs(&base, &new, by_wall()).unwrap()).is_empty());
}

#[test]
fn one_run_against_several_is_judged_by_its_repetitions() {
    for (count, expected) in [(1, Verdict::TooFewSamples), (30, Verdict::Slower)] {
        let [base, new] = [MS, 2 * MS].map(|nanos| runs_of(1, count, nanos));
        let diff = Diff::of_runs(&base[..1], &new[..2], DiffOptions::default()).unwrap();
        assert!(diff.changes().map(|c| c.verdict()).eq([expected]));
        assert!(diff.warnings().any(|w| w.contains("a single trace")));
    }
}

#[test]
fn the_json_names_the_time_as_the_flag_does() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "parse").recorded(0, MS);
    let mut json = Vec::new();
    compare(&trace, &trace).write_json(&mut json).unwrap();
    let json = String::from_utf8(json).unwrap();
    assert!(json.contains(r#""time":"gpu","has_gpu_times":false"#));
}
