//! Random valid programs, each run with scopes and without, under the validation layer.
//!
//! `SEEDS=7` runs one program on each target, and `SEEDS=0..1000` many. A failure prints its seed,
//! and the program with every step taken out that the failure can do without. With a tracker,
//! odd seeds run at `Level::All`.

mod checks;
mod execution;
mod generate;
mod host;
mod model;
mod on_ash;
mod on_wgpu;
mod program;

use std::{env, ops::Range, sync::mpsc, thread, time::Duration};

use anyhow::{Context, Result, bail};
use gpu_scope::{Level, Timing, Trace, trace::Origin};
use support::{gpu::Tier, process, validation};

use program::{Outcome, Program, Target};

const SEEDS: Range<u64> = 0..64;

#[test]
fn wgpu_from_request_device() {
    test(Target::Wgpu(Tier::Hooked));
}

#[test]
fn wgpu_with_all_timestamps() {
    test(Target::Wgpu(Tier::InPasses));
}

#[test]
fn wgpu_with_pass_timestamps() {
    test(Target::Wgpu(Tier::PassBoundaries));
}

#[test]
fn ash_with_host_reset() {
    test(Target::Ash { host_reset: true });
}

#[test]
fn ash_without_host_reset() {
    test(Target::Ash { host_reset: false });
}

fn test(target: Target) {
    let used: Vec<_> = SEEDS
        .flat_map(|seed| generate::generate(target, seed).1)
        .collect();
    for (construct, _) in generate::constructs(target) {
        assert!(used.contains(&construct), "no program has {construct:?}");
    }
    let mut child = process::child(|| run_seeds(target));
    // With threads of its own, lavapipe takes sixty times as long over a timestamp.
    let printed = validation::succeed_silently(child.env("LP_NUM_THREADS", "0"));
    println!("{}", printed.stdout);
}

fn run_seeds(target: Target) {
    let (seeds, rig) = (seeds(), Rig::new(target));
    let mut all = Trace::default();
    for seed in seeds.clone() {
        // For a crash, which leaves nothing else.
        eprintln!("seed {seed}");
        let (program, _) = generate::generate(target, seed);
        let adopts = target.is_tracked() && seed % 2 == 1;
        let level = if adopts { Level::All } else { Level::Timers };
        match rig.check(&program, level) {
            Ok(trace) => all.append(trace),
            Err(error) => {
                let (program, error) = rig.shrink(program, level, error);
                panic!("SEEDS={seed} fails on {target:?} at {level:?}: {error:#}\n{program}");
            }
        }
    }

    let count = |timing| all.scopes().filter(|it| it.timing() == timing).count();
    let (total, measured, derived) = (all.len(), count(Timing::Measured), count(Timing::Derived));
    println!("{total} scopes: {measured} measured, {derived} derived");
    if seeds.count() >= SEEDS.count() {
        // Where only passes have timestamps, they alone are measured.
        let share = match target {
            Target::Wgpu(Tier::PassBoundaries) => 20,
            _ => 3,
        };
        assert!(measured > total / share && derived > total / 40);
        let labels = all.scopes().filter(|it| it.origin() == Origin::Label);
        assert_eq!(labels.count() > 20, target.is_tracked());
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SEEDS") else {
        return SEEDS;
    };
    let number = |text: &str| text.parse().expect("SEEDS is like 7 or 0..1000");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

type Interpreter = Box<dyn Fn(&Program) -> Outcome + Sync>;

/// Two devices, which all programs share so that later scopes get the queries of earlier ones.
struct Rig {
    target: Target,
    bare: Interpreter,
    scoped: Interpreter,
}

impl Rig {
    fn new(target: Target) -> Self {
        let [bare, scoped] = [false, true].map(|is_profiled| -> Interpreter {
            match target {
                Target::Wgpu(tier) => {
                    let device = on_wgpu::Device::new(tier, is_profiled);
                    Box::new(move |program| device.run(program))
                }
                Target::Ash { host_reset } => {
                    let device = on_ash::Device::new(host_reset, is_profiled);
                    Box::new(move |program| device.run(program))
                }
            }
        });
        Self {
            target,
            bare,
            scoped,
        }
    }

    fn check(&self, program: &Program, level: Level) -> Result<Trace> {
        let bare = run(&self.bare, Level::Off, program).context("without scopes")?;
        let scoped = run(&self.scoped, level, program).context("with scopes")?;
        checks::is_unharmed(&bare, &scoped)?;
        checks::trace_is_true(&model::predict(self.target, program), level, &scoped)?;
        Ok(scoped.trace)
    }

    fn shrink(
        &self,
        mut program: Program,
        level: Level,
        mut error: anyhow::Error,
    ) -> (Program, anyhow::Error) {
        eprintln!("before shrinking: {error:#}");
        let ids: Vec<_> = program.steps().map(|(_, step)| step.id).collect();
        for keeps_body in [false, true] {
            for &id in &ids {
                let smaller = program.without(id, keeps_body);
                if smaller != program
                    && let Err(again) = self.check(&smaller, level)
                {
                    (program, error) = (smaller, again);
                }
            }
        }
        (program, error)
    }
}

/// On a new thread, so that a panic or a hang is caught, and leaves no scopes open here.
fn run(interpreter: &Interpreter, level: Level, program: &Program) -> Result<Outcome> {
    gpu_scope::set_level(level);
    let earlier = validation::complaints().len();
    let (sender, receiver) = mpsc::channel();
    let outcome = thread::scope(|threads| {
        let thread = threads.spawn(move || drop(sender.send(interpreter(program))));
        let outcome = receiver.recv_timeout(Duration::from_secs(180));
        if let Err(mpsc::RecvTimeoutError::Timeout) = outcome {
            eprintln!("this program hangs:\n{program}");
            std::process::abort();
        }
        thread.join().ok().and(outcome.ok())
    });
    if let Some(complaint) = validation::complaints().get(earlier) {
        bail!("{complaint}");
    }
    outcome.context("it panicked")
}
