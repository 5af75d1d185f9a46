//! At `all`, other code's debug groups and passes are scopes.

use gpu_scope::{
    Config, Level, Profiler, TimedPasses, Timing, Trace, scope, set_level, trace::Origin,
};
use support::{
    gpu::{Gpu, Tier, compute_pipeline},
    tree::{self, lines},
};

use super::{assert_adds_up, at, buffer, dispatches, foreign_pass, loose, time};
use crate::{recorded, validated};

/// An engine's frame, in which the program has some scopes of its own.
pub fn mixed_frame(gpu: &Gpu) {
    scope!("frame");
    gpu.submit(|encoder| {
        encoder.push_debug_group("engine");
        foreign_pass(gpu, encoder, "shadows");
        {
            scope!(encoder, "mine");
            foreign_pass(gpu, encoder, "library");
            let descriptor = wgpu::ComputePassDescriptor {
                label: Some("timed"),
                timestamp_writes: None,
            };
            let mut pass = encoder.begin_timed_compute_pass(&descriptor);
            pass.push_debug_group("in pass");
            {
                scope!(pass, "innermost");
                gpu.dispatch(pass, 4);
            }
            pass.pop_debug_group();
        }
        encoder.pop_debug_group();
        foreign_pass(gpu, encoder, "post");
    });
}

const MIXED_FRAME: [&str; 9] = [
    "frame",
    "  engine",
    "    shadows",
    "    mine",
    "      library",
    "      timed",
    "        in pass",
    "          innermost",
    "  post",
];

fn unannotated_frame(gpu: &Gpu) {
    gpu.submit(|encoder| {
        encoder.push_debug_group("engine");
        foreign_pass(gpu, encoder, "shadows");
        foreign_pass(gpu, encoder, "light");
        encoder.pop_debug_group();
        gpu.work(encoder);
    });
}

const UNANNOTATED_FRAME: [&str; 4] = ["engine", "  shadows", "  light", "main"];

/// Each scope has a time and a colour, and runs within its parent.
#[track_caller]
fn assert_sound(trace: &Trace) {
    for scope in trace.scopes() {
        let span = scope.gpu_span().unwrap_or_else(|| panic!("{scope:?}"));
        assert!(scope.color().is_some());
        let is_adopted = scope.origin() != Origin::Annotation;
        assert_eq!(scope.location().is_none(), is_adopted, "{scope:?}");
        if let Some(parent) = trace.scopes().find(|it| Some(it.id()) == scope.parent()) {
            let around = parent.gpu_span().unwrap();
            assert!(around.start <= span.start && span.end <= around.end);
        }
    }
    assert_adds_up(trace);
}

#[test]
fn labels_and_annotated_scopes_are_one_tree() {
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| mixed_frame(gpu));
        assert_eq!(tree::executed(&trace), lines(&MIXED_FRAME));
        assert_sound(&trace);
        let origins = ["engine", "library", "timed"].map(|name| tree::scope(&trace, name).origin());
        assert_eq!(origins, [Origin::Label, Origin::Label, Origin::Annotation]);
        let counts = ["frame", "engine", "mine", "in pass"].map(|name| dispatches(&trace, name));
        assert_eq!(counts, [4, 3, 2, 1]);
    });
}

#[test]
fn stats_have_the_same_paths() {
    at(Level::All, |gpu| {
        gpu.trace(|| (0..3).for_each(|_| mixed_frame(gpu)));
        let stats = gpu.profiler.stats();
        let (mut path, mut paths) = (Vec::new(), Vec::new());
        for row in stats.iter().filter(|row| !row.name.starts_with("(wgpu")) {
            path.truncate(row.depth);
            path.push(&*row.name);
            paths.push(path.join("/"));
            assert!(row.count == 3 && row.median.is_some(), "{stats:#?}");
        }
        paths.sort();
        let expected = [
            "frame",
            "frame/engine",
            "frame/engine/mine",
            "frame/engine/mine/library",
            "frame/engine/mine/timed",
            "frame/engine/mine/timed/in pass",
            "frame/engine/mine/timed/in pass/innermost",
            "frame/engine/shadows",
            "frame/post",
        ];
        assert_eq!(paths, expected);
    });
}

#[test]
fn a_group_inside_a_label_is_its_child() {
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| {
            scope!("frame");
            gpu.submit(|encoder| {
                encoder.push_debug_group("engine");
                {
                    scope!("group");
                    for name in ["first", "second"] {
                        scope!(encoder, "{name}");
                        gpu.work(encoder);
                    }
                }
                encoder.pop_debug_group();
            });
        });
        let expected = [
            "frame",
            "  engine",
            "    group",
            "      first",
            "      second",
        ];
        assert_eq!(tree::executed(&trace), lines(&expected));
        assert_sound(&trace);
        assert!(time(&trace, "frame") >= time(&trace, "engine"));
        let stats = gpu.profiler.stats();
        let groups = stats.iter().filter(|row| row.name == "group");
        let groups: Vec<_> = groups.map(|row| (row.depth, row.count)).collect();
        assert_eq!(groups, [(2, 1)], "{stats:#?}");
    });
}

#[test]
fn a_root_scope_goes_under_the_group_that_submits_it() {
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| {
            let early = recorded(gpu, "early");
            scope!("submitter");
            gpu.queue.submit([early, loose(gpu, 1)]);
        });
        let expected = ["submitter", "  early", "  main"];
        assert_eq!(tree::executed(&trace), lines(&expected));
        assert_sound(&trace);
    });
}

#[test]
fn wgpus_own_commands_are_shown_under_its_names() {
    at(Level::All, |gpu| {
        let [from, to] = [256; 2].map(|size| buffer(gpu, size));
        let trace = gpu.trace(|| {
            gpu.queue.write_buffer(&from, 0, &[1; 256]);
            gpu.submit(|encoder| encoder.copy_buffer_to_buffer(&from, 0, &to, 0, 256));
        });
        let is_own = |name: &str| name.starts_with("(wgpu internal)");
        for scope in trace.scopes() {
            assert_eq!(scope.origin() == Origin::Housekeeping, is_own(scope.name()));
        }
        let writes = tree::scope(&trace, "(wgpu internal) PendingWrites");
        assert_eq!(writes.commands().unwrap().copied_bytes, 256);
        assert_sound(&trace);
        let outside = trace.summary().gpu_outside_scopes().unwrap();
        assert!(outside.is_zero(), "{}", trace.summary());
    });
}

#[test]
fn it_needs_no_annotation_no_entered_profiler_and_no_debug_flag() {
    validated(|| {
        set_level(Level::All);
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.backends = wgpu::Backends::VULKAN;
        options.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(options);
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let (device, queue) =
            pollster::block_on(gpu_scope::request_device(&adapter, &Default::default())).unwrap();
        let gpu = Gpu {
            pipeline: compute_pipeline(&device, "@compute @workgroup_size(1) fn main() {}"),
            profiler: Profiler::new(&device, &queue),
            device,
            queue,
        };
        unannotated_frame(&gpu);
        let trace = gpu.profiler.flush().unwrap();
        assert_eq!(tree::executed(&trace), lines(&UNANNOTATED_FRAME));
        assert_sound(&trace);
    });
}

#[test]
fn it_can_be_switched_while_running() {
    at(Level::Timers, |gpu| {
        for level in [Level::Timers, Level::Off, Level::Labels] {
            set_level(level);
            assert!(gpu.trace(|| unannotated_frame(gpu)).is_empty());
            set_level(Level::All);
            let trace = gpu.trace(|| unannotated_frame(gpu));
            assert_eq!(tree::executed(&trace), lines(&UNANNOTATED_FRAME));
            let has_missed_work = trace.summary().gpu_busy_is_lower_bound();
            assert_eq!(has_missed_work, level != Level::Timers);
            assert_sound(&gpu.trace(|| unannotated_frame(gpu)));
        }
    });
}

#[test]
fn a_switch_between_finish_and_submit_leaves_no_label_open() {
    const LEVELS: [Level; 4] = [Level::Off, Level::Labels, Level::Timers, Level::All];
    at(Level::All, |gpu| {
        for (finishing, submitting) in LEVELS.iter().flat_map(|&it| LEVELS.map(|to| (it, to))) {
            let switched = gpu.trace(|| {
                let mut encoder = gpu.encoder();
                encoder.push_debug_group("switched");
                foreign_pass(gpu, &mut encoder, "pass");
                encoder.pop_debug_group();
                set_level(finishing);
                let commands = encoder.finish();
                set_level(submitting);
                gpu.queue.submit([commands]);
            });
            let found = tree::executed(&switched);
            let is_whole = found == lines(&["switched", "  pass"]);
            assert!(is_whole || found.is_empty(), "{finishing:?} {found}");
            set_level(Level::All);
            let trace = gpu.trace(|| unannotated_frame(gpu));
            assert_eq!(tree::executed(&trace), lines(&UNANNOTATED_FRAME));
        }
    });
}

#[test]
fn labels_keep_to_the_limits() {
    validated(|| {
        let with = |config| Gpu::with(Tier::Hooked, wgpu::Features::empty(), config);
        let config = Config::default;
        let [shallow, no_queries] =
            [config().max_timer_depth(1), config().max_query_sets(0)].map(with);
        set_level(Level::All);
        let trace = shallow.trace(|| unannotated_frame(&shallow));
        let timings = ["engine", "shadows"].map(|name| tree::scope(&trace, name).timing());
        assert_eq!(timings, [Timing::Measured, Timing::BelowTimerDepth]);

        let trace = no_queries.trace(|| unannotated_frame(&no_queries));
        assert_eq!(tree::scope(&trace, "engine").timing(), Timing::OutOfQueries);
        assert_eq!(dispatches(&trace, "engine"), 2);
    });
}

#[test]
fn an_encoder_that_fails_inside_a_label_does_not_disturb_later_ones() {
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| {
            {
                scope!("failed");
                let mut encoder = gpu.encoder();
                encoder.push_debug_group("left open");
                foreign_pass(gpu, &mut encoder, "fine");
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.push_debug_group("no pipeline");
                pass.dispatch_workgroups(1, 1, 1);
                drop(pass);
                let errors = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
                drop(encoder.finish());
                assert!(pollster::block_on(errors.pop()).is_some());
            }
            unannotated_frame(gpu);
        });
        let expected = lines(&["failed"]) + &lines(&UNANNOTATED_FRAME);
        assert_eq!(tree::executed(&trace), expected);
    });
}

#[test]
fn scopes_and_debug_groups_need_not_nest() {
    at(Level::All, |gpu| {
        let trace = gpu.trace(|| {
            scope!("frame");
            gpu.submit(|encoder| {
                encoder.push_debug_group("ends inside");
                {
                    scope!(encoder, "mine");
                    gpu.work(encoder);
                    encoder.pop_debug_group();
                    gpu.work(encoder);
                    encoder.push_debug_group("begins inside");
                }
                gpu.work(encoder);
                encoder.pop_debug_group();
            });
            unannotated_frame(gpu);
        });
        let names = ["frame", "ends inside", "mine", "begins inside"];
        assert_eq!(names.map(|name| dispatches(&trace, name)), [6, 1, 2, 1]);
        let frame = tree::scope(&trace, "frame");
        assert_eq!(tree::scope(&trace, "engine").parent(), Some(frame.id()));
        assert_eq!(trace.summary().gpu_busy(), frame.gpu_time());
    });
}
