//! Names and options, on both macros.

use std::cell::Cell;

use gpu_scope::{Color, Config, Level, TimedPasses, Trace, gpu_scope, marker, scope};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
    renderdoc,
    tree::{self, scope as find},
};
use wgpu::{CommandEncoder, Features};

use crate::{check_on, labelled, leaf};

fn color(trace: &Trace, name: &str) -> Color {
    find(trace, name).color().unwrap()
}

#[test]
fn formatted_names() {
    #[gpu_scope("mip {level} of {}: {size:>width$} {{x}}", names.len(), size = 1 << level, width = 3)]
    fn mip(encoder: &mut CommandEncoder, level: u32, names: Vec<String>) {
        for name in names {
            scope!(encoder, "{name} {:.1}", 0.5);
        }
    }
    check_on(
        |_, encoder| mip(encoder, 2, vec!["a".into()]),
        &["mip 2 of 1:   4 {x}", "  a 0.5"],
    );
}

#[test]
fn amounts_of_any_integer_type_become_throughput() {
    #[gpu_scope(bytes = data.len(), items = count)]
    fn upload(encoder: &mut CommandEncoder, gpu: &Gpu, data: &[u8], count: u16) {
        scope!(encoder, "large", bytes = 5 << 30, items = -1_i32);
        gpu.work(encoder);
    }
    let trace = check_on(
        |gpu, encoder| upload(encoder, gpu, &[0; 100], 7),
        &["upload", "  large"],
    );
    let amounts = |name| (find(&trace, name).bytes(), find(&trace, name).items());
    assert_eq!(amounts("upload"), (Some(100), Some(7)));
    assert_eq!(amounts("large"), (Some(5 << 30), None));

    let summary = trace.summary();
    let row = summary.get(&["upload"]).unwrap();
    let seconds = find(&trace, "upload").gpu_time().unwrap().as_secs_f64();
    assert!((row.bytes_per_second().unwrap() * seconds - 100.0).abs() < 1e-3);
    assert!((row.items_per_second().unwrap() * seconds - 7.0).abs() < 1e-3);
}

#[test]
fn an_option_may_return_early() {
    #[gpu_scope(items = count.parse::<u32>().ok()?)]
    fn parses(encoder: &mut CommandEncoder, count: &str) -> Option<()> {
        leaf(encoder);
        Some(())
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        assert!(parses(encoder, "none").is_none() && parses(encoder, "3").is_some());
    };
    check_on(record, &["parses", "  leaf"]);
}

#[test]
fn file_and_line() {
    const LINE: u32 = line!();
    #[gpu_scope]
    #[track_caller]
    fn located(encoder: &mut CommandEncoder) {
        scope!(encoder, "statement");
        encoder.begin_compute_pass(&labelled("pass"));
    }
    let trace = check_on(
        |_, encoder| located(encoder),
        &["located", "  statement", "    pass"],
    );
    for (name, below) in [("located", 3), ("statement", 4), ("pass", 5)] {
        assert_eq!(find(&trace, name).location(), Some((file!(), LINE + below)));
    }
}

#[test]
fn a_named_profiler_comes_before_the_threads() {
    #[gpu_scope(profiler = gpu.profiler)]
    fn named(encoder: &mut CommandEncoder, gpu: &Gpu) {
        leaf(encoder);
    }
    let (entered, other) = (Gpu::new(Tier::Hooked), Gpu::new(Tier::Hooked));
    assert!(
        entered
            .trace(|| other.submit(|encoder| named(encoder, &other)))
            .is_empty()
    );
    assert_eq!(
        tree::timings(&other.profiler.flush().unwrap()),
        tree::lines(&["named: measured", "  leaf: measured"])
    );
}

#[test]
fn arguments_are_evaluated_once_and_only_while_recording_is_on() {
    fn count(calls: &Cell<u32>) -> u32 {
        calls.replace(calls.get() + 1)
    }
    #[gpu_scope("{}", count(calls), bytes = count(calls))]
    fn counted(encoder: &mut CommandEncoder, calls: &Cell<u32>) {
        scope!(encoder, "statement", items = count(calls));
        scope!("group", heat = count(calls));
        marker!(encoder, "{}", count(calls));
    }
    succeed(&mut child(|| {
        let (gpu, calls) = (Gpu::new(Tier::Hooked), Cell::new(0));
        for level in [Level::Timers, Level::Off] {
            gpu_scope::set_level(level);
            gpu.submit(|encoder| counted(encoder, &calls));
            assert_eq!(calls.get(), 5);
        }
    }));
}

#[gpu_scope]
fn colours(encoder: &mut CommandEncoder, gpu: &Gpu) {
    let mut child = |scope: fn(&mut CommandEncoder, &Gpu)| scope(encoder, gpu);
    child(|encoder, gpu| {
        scope!(encoder, "literal", color = "#ff8800");
        scope!(encoder, "by depth");
        gpu.dispatch(
            &mut encoder.begin_timed_compute_pass(&Default::default()),
            1,
        );
    });
    child(|encoder, gpu| {
        scope!(encoder, "value", color = Color::rgb(1, 2, 3));
        scope!(encoder, "text", color = format!("#0a0b{:02x}", 12));
        gpu.dispatch(
            &mut encoder.begin_timed_compute_pass(&Default::default()),
            1,
        );
    });
    child(|encoder, gpu| {
        scope!(encoder, "cold", heat = 0.0);
        scope!(encoder, "hot", heat = 1_f32);
        gpu.dispatch(
            &mut encoder.begin_timed_compute_pass(&Default::default()),
            1,
        );
    });
    child(transfer);
}

#[gpu_scope(category = "transfer")]
fn transfer(encoder: &mut CommandEncoder, gpu: &Gpu) {
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("inherits")), 1);
}

fn trace_colours(config: Config) -> Trace {
    let gpu = Gpu::with(Tier::Hooked, Features::empty(), config);
    gpu.trace(|| gpu.submit(|encoder| colours(encoder, &gpu)))
}

#[test]
fn colours_categories_and_heat() {
    let trace = trace_colours(Config::default());
    assert_eq!(color(&trace, "literal"), Color::rgb(255, 136, 0));
    assert_eq!(color(&trace, "value"), Color::rgb(1, 2, 3));
    assert_eq!(color(&trace, "text"), Color::rgb(10, 11, 12));
    assert_ne!(color(&trace, "by depth"), color(&trace, "literal"));

    let [red, green, _] = color(&trace, "cold").to_rgb();
    assert!(red > 230 && green > 230);
    let [red, green, _] = color(&trace, "hot").to_rgb();
    assert!(red > 230 && green < 110);

    assert_eq!(find(&trace, "inherits").category(), Some("transfer"));
    assert_ne!(color(&trace, "inherits"), color(&trace, "transfer"));
    assert_ne!(color(&trace, "inherits"), color(&trace, "by depth"));
}

#[test]
fn a_palette_replaces_only_the_colours_by_depth() {
    let palette = [Color::rgb(200, 0, 0), Color::rgb(0, 0, 200)];
    let own = trace_colours(Config::default().palette(palette));
    let built_in = trace_colours(Config::default());
    assert_eq!(color(&own, "colours"), palette[0]);
    assert_eq!(color(&own, "by depth"), palette[2 % palette.len()]);
    for name in ["literal", "hot", "inherits"] {
        assert_eq!(color(&own, name), color(&built_in, name));
    }
}

#[test]
fn renderdoc_shows_the_colours_of_the_trace() {
    let program = child(|| drop(trace_colours(Config::default())));
    let capture = renderdoc::capture(&program, "colours");
    let shown = capture.descendants();
    for scope in trace_colours(Config::default()).scopes() {
        let marker = shown.iter().find(|(_, marker)| marker.name == scope.name());
        assert_eq!(marker.unwrap().1.color, scope.color(), "{}", scope.name());
    }
}
