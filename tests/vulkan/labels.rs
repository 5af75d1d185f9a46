//! At `Level::All`, other code's labels are scopes.

use ash::vk::{
    self, CommandBufferUsageFlags as Usage, RenderingFlags as Flags, SubpassContents as Contents,
};
use gpu_scope::{
    Color, Config, Level, scope,
    trace::{Loss, Origin},
};
use support::tree;

use crate::{
    commands::assert_ran_in_order,
    expect_warning,
    gpu::{Gpu, Setup, on_each_at_all},
    passes::{Pass, rendering},
    paths::{assert_paths, assert_whole, runs, span, time},
};

cases!(
    labels_and_scopes_form_one_tree_in_every_run,
    a_label_can_span_buffers_batches_and_submissions,
    labels_in_a_secondary_go_under_what_executes_it,
    a_queue_label_holds_its_submissions,
    labels_can_cross_scopes,
    labels_say_why_a_subpass_has_no_timestamps,
    a_label_can_come_ahead_of_a_resumed_render_pass,
    own_colors_are_kept_and_others_go_by_depth,
    the_level_can_change_inside_a_label,
    labels_keep_to_the_limits,
    labels_that_never_run_leave_nothing,
    a_queue_scope_goes_under_a_queue_label,
    a_group_gets_no_work_from_a_label_that_outlives_it,
);

fn labels_and_scopes_form_one_tree_in_every_run() {
    on_each_at_all(Setup::default(), |gpu| {
        let scene = gpu.record(|commands| {
            gpu.push(commands, "engine");
            gpu.labelled(commands, "shadows");
            {
                scope!("plugin");
                gpu.labelled(commands, "library");
                scope!(commands, "ours");
                gpu.labelled(commands, "theirs");
            }
            gpu.pop(commands);
        });
        for _ in 0..3 {
            {
                scope!("frame");
                gpu.submit(&[scene]);
            }
            gpu.wait_idle();
            let trace = gpu.flush();
            let expected = [
                "frame: derived 3",
                "frame/engine: measured 3",
                "frame/engine/shadows: measured 1",
                "frame/engine/plugin: derived 2",
                "frame/engine/plugin/library: measured 1",
                "frame/engine/plugin/ours: measured 1",
                "frame/engine/plugin/ours/theirs: measured 1",
            ];
            assert_whole(&trace, &expected);
            assert_ran_in_order(&trace, &["shadows", "library", "ours"]);
            assert_eq!(time(&trace, "frame"), time(&trace, "engine"));
            let engine = tree::scope(&trace, "engine");
            assert_eq!((engine.origin(), engine.location()), (Origin::Label, None));
        }
    });
}

fn a_label_can_span_buffers_batches_and_submissions() {
    on_each_at_all(Setup::default(), |gpu| {
        let first = gpu.record(|commands| {
            gpu.push(commands, "long");
            gpu.labelled(commands, "a");
        });
        let middle = gpu.record(|commands| gpu.work(commands, "b"));
        let last = gpu.record(|commands| {
            gpu.work_on(0, commands);
            gpu.pop(commands);
        });
        // Mesa 22 crashes if a buffer begins a label after it has ended another buffer's.
        let after = gpu.record(|commands| gpu.labelled(commands, "after"));
        let buffers = [first, middle, last, after];
        let check = |timing| {
            gpu.wait_idle();
            let trace = gpu.flush();
            let long = format!("long: {timing} 3");
            assert_whole(
                &trace,
                &[
                    &long,
                    "long/a: measured 1",
                    "long/b: measured 1",
                    "after: measured 1",
                ],
            );
            assert_ran_in_order(&trace, &["long", "after"]);
            assert!(time(&trace, "long") > time(&trace, "a") + time(&trace, "b"));
        };
        gpu.submit(&buffers);
        check("measured");
        let batches: Vec<_> = buffers
            .chunks(1)
            .map(|it| vk::SubmitInfo::default().command_buffers(it))
            .collect();
        unsafe {
            gpu.device
                .queue_submit(gpu.queue(), &batches, vk::Fence::null())
        }
        .unwrap();
        check("derived");
        buffers.chunks(1).for_each(|it| gpu.submit(it));
        check("derived");
    });
}

fn labels_in_a_secondary_go_under_what_executes_it() {
    on_each_at_all(Setup::default(), |gpu| {
        let secondary = gpu.secondary(Usage::empty(), &Default::default(), |commands| {
            gpu.push(commands, "chunk");
            gpu.work(commands, "ours");
            gpu.pop(commands);
        });
        let record = |commands| gpu.labelled(commands, "theirs");
        let theirs = gpu.secondary(Usage::empty(), &Default::default(), record);
        let loose = gpu.secondary(Usage::empty(), &Default::default(), |it| gpu.work_on(0, it));
        for name in ["depth", "color"] {
            gpu.run(|commands| {
                gpu.push(commands, name);
                gpu.execute(commands, &[secondary, theirs, loose]);
                gpu.pop(commands);
            });
            gpu.wait_idle();
            let expected = [
                format!("{name}: measured 3"),
                format!("{name}/theirs: measured 1"),
                format!("{name}/chunk: measured 1"),
                format!("{name}/chunk/ours: measured 1"),
            ];
            assert_whole(&gpu.flush(), &expected.each_ref().map(String::as_str));
        }
    });
}

fn a_queue_label_holds_its_submissions() {
    on_each_at_all(Setup::default(), |gpu| unsafe {
        let label = vk::DebugUtilsLabelEXT::default().label_name(c"on queue");
        gpu.run_once(|commands| gpu.labelled(commands, "before"));
        gpu.labels()
            .queue_begin_debug_utils_label(gpu.queue(), &label);
        gpu.run_once(|commands| gpu.labelled(commands, "a"));
        gpu.run_once(|commands| gpu.work(commands, "b"));
        gpu.labels().queue_end_debug_utils_label(gpu.queue());
        gpu.run_once(|commands| gpu.labelled(commands, "after"));
        let trace = gpu.flush();
        let expected = [
            "before: measured 1",
            "on queue: derived 2",
            "on queue/a: measured 1",
            "on queue/b: measured 1",
            "after: measured 1",
        ];
        assert_whole(&trace, &expected);
        assert_eq!(
            span(&trace, "on queue"),
            span(&trace, "a").start..span(&trace, "b").end
        );
        assert_eq!(
            time(&trace, "on queue"),
            time(&trace, "a") + time(&trace, "b")
        );
    });
}

fn labels_can_cross_scopes() {
    on_each_at_all(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            {
                scope!(commands, "opens");
                gpu.work_on(0, commands);
                gpu.push(commands, "crossing");
                gpu.work_on(0, commands);
            }
            gpu.work_on(0, commands);
            scope!(commands, "closes");
            gpu.work_on(0, commands);
            gpu.pop(commands);
            gpu.work_on(0, commands);
        });
        let trace = gpu.flush();
        let expected = [
            "opens: measured 2",
            "opens/crossing: measured 3",
            "opens/crossing/closes: measured 2",
        ];
        assert_paths(&trace, &expected);
        let [opens, crossing, closes] = ["opens", "crossing", "closes"].map(|it| span(&trace, it));
        let edges = [
            opens.start,
            crossing.start,
            opens.end,
            closes.start,
            crossing.end,
            closes.end,
        ];
        assert!(edges.is_sorted(), "{edges:?}");
        assert_eq!(trace.summary().gpu_busy(), Some(closes.end - opens.start));
    });
}

fn empty(gpu: &Gpu, commands: vk::CommandBuffer, name: &str) {
    gpu.push(commands, name);
    gpu.pop(commands);
}

fn labels_say_why_a_subpass_has_no_timestamps() {
    on_each_at_all(Setup::default(), |gpu| {
        for (view_mask, timing) in [(0, "measured"), (0b11, "multiview")] {
            let pass = Pass::new(gpu, view_mask, false);
            let inherited = vk::CommandBufferInheritanceInfo::default()
                .render_pass(pass.pass)
                .subpass(1);
            let record = |commands| empty(gpu, commands, "secondary");
            let secondary = gpu.secondary(Usage::RENDER_PASS_CONTINUE, &inherited, record);
            gpu.run_once(|commands| {
                gpu.push(commands, "pass");
                pass.begin(commands, Contents::INLINE);
                gpu.push(commands, "subpasses");
                pass.next(commands, Contents::SECONDARY_COMMAND_BUFFERS);
                gpu.execute(commands, &[secondary]);
                pass.next(commands, Contents::INLINE);
                gpu.pop(commands);
                pass.end(commands);
                gpu.pop(commands);
            });
            let expected = [
                "pass: measured 0",
                &format!("pass/subpasses: {timing} 0"),
                &format!("pass/subpasses/secondary: {timing} 0"),
            ];
            assert_whole(&gpu.flush(), &expected);
        }
    });
}

/// Unlike a scope, a label makes no promise about the order of recording.
fn a_label_can_come_ahead_of_a_resumed_render_pass() {
    on_each_at_all(Setup::default(), |gpu| {
        let part = |flags, name: &str| {
            gpu.record(|commands| unsafe {
                gpu.push(commands, name);
                gpu.device.cmd_begin_rendering(commands, &rendering(flags));
                empty(gpu, commands, "inside");
                gpu.device.cmd_end_rendering(commands);
                gpu.pop(commands);
            })
        };
        let (second, first) = (
            part(Flags::RESUMING, "second"),
            part(Flags::SUSPENDING, "first"),
        );
        let after = gpu.record(|commands| gpu.labelled(commands, "after"));
        {
            scope!("frame");
            gpu.submit(&[first, second, after]);
        }
        let trace = gpu.flush();
        let expected = [
            "frame: derived 1",
            "frame/first: suspended-rendering 0",
            "frame/first/inside: measured 0",
            "frame/second: suspended-rendering 0",
            "frame/second/inside: measured 0",
            "frame/after: measured 1",
        ];
        assert_whole(&trace, &expected);
        assert_eq!(runs(&trace, "inside").len(), 2);
    });
}

pub const PALETTE: [Color; 4] = [
    Color::rgb(255, 0, 0),
    Color::rgb(0, 255, 0),
    Color::rgb(0, 0, 255),
    Color::rgb(0, 255, 255),
];
pub const OWN_COLOR: Color = Color::rgb(255, 0, 255);

pub fn with_palette() -> Setup {
    Setup {
        config: Config::default().palette(PALETTE),
        ..Setup::default()
    }
}

pub fn record_colors(gpu: &Gpu, commands: vk::CommandBuffer) {
    scope!(commands, "outer");
    gpu.push(commands, "plain");
    gpu.push_colored(commands, "own", [1.0, 0.0, 1.0, 1.0]);
    gpu.work(commands, "inner");
    gpu.pop(commands);
    gpu.pop(commands);
}

fn own_colors_are_kept_and_others_go_by_depth() {
    on_each_at_all(with_palette(), |gpu| {
        gpu.run_once(|commands| record_colors(gpu, commands));
        let trace = gpu.flush();
        let colors =
            ["outer", "plain", "own", "inner"].map(|it| tree::scope(&trace, it).color().unwrap());
        assert_eq!(colors, [PALETTE[0], PALETTE[1], OWN_COLOR, PALETTE[3]]);
    });
}

fn the_level_can_change_inside_a_label() {
    on_each_at_all(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            gpu.push(commands, "adopted");
            gpu_scope::set_level(Level::Timers);
            gpu.push(commands, "passed over");
            gpu.work(commands, "ours");
            gpu_scope::set_level(Level::All);
            gpu.labelled(commands, "inner");
            gpu.pop(commands);
            gpu_scope::set_level(Level::Timers);
            gpu.work_on(0, commands);
            gpu.pop(commands);
            gpu.labelled(commands, "late");
        });
        let expected = [
            "adopted: measured 3",
            "adopted/ours: measured 1",
            "adopted/inner: measured 1",
        ];
        assert_whole(&gpu.flush(), &expected);

        // A label that began in an earlier buffer still gets its end.
        gpu_scope::set_level(Level::All);
        gpu.run_once(|commands| {
            gpu.push(commands, "long");
            gpu.work_on(0, commands);
        });
        gpu_scope::set_level(Level::Off);
        gpu.run_once(|commands| gpu.pop(commands));
        gpu_scope::set_level(Level::All);
        gpu.run_once(|commands| gpu.labelled(commands, "next"));
        assert_paths(&gpu.flush(), &["long: labels-only 1", "next: measured 1"]);
    });
}

fn labels_keep_to_the_limits() {
    let config = Config::default()
        .max_depth(3)
        .max_timer_depth(2)
        .max_name_len(5);
    on_each_at_all(
        Setup {
            config,
            ..Setup::default()
        },
        |gpu| {
            gpu.run_once(|commands| {
                let names = ["a", "bbbbé", "c", "d", "e"];
                names.iter().for_each(|name| gpu.push(commands, name));
                gpu.work_on(0, commands);
                names.iter().for_each(|_| gpu.pop(commands));
                gpu.labelled(commands, "after");
            });
            let trace = gpu.flush();
            let expected = [
                "a: measured 1",
                "a/bbbb: measured 1",
                "a/bbbb/c: below-timer-depth 1",
                "after: measured 1",
            ];
            assert_paths(&trace, &expected);
            assert_eq!(
                trace.losses().collect::<Vec<_>>(),
                [(Loss::TooDeep, 2), (Loss::NameCut, 1)]
            );
        },
    );
    expect_warning("max_depth");
}

fn labels_that_never_run_leave_nothing() {
    let config = Config::default().max_query_sets(1);
    on_each_at_all(
        Setup {
            config,
            ..Setup::default()
        },
        |gpu| {
            let commands = gpu.primary();
            // Together they need more queries than there are.
            for _ in 0..50 {
                gpu.record_into(commands, |it| {
                    (0..100).for_each(|_| gpu.labelled(it, "lost"))
                });
            }
            gpu.record_into(commands, |commands| gpu.labelled(commands, "kept"));
            gpu.submit(&[commands]);
            assert_whole(&gpu.flush(), &["kept: measured 1"]);
        },
    );
}

fn a_group_gets_no_work_from_a_label_that_outlives_it() {
    type Part<'a> = &'a dyn Fn(vk::CommandBuffer);
    let parts = |gpu: &Gpu, record: &dyn Fn(Part<'_>)| {
        for name in ["begin", "draw", "end"] {
            scope!("{name}");
            record(&|commands| {
                if name == "begin" {
                    gpu.push(commands, "pass");
                }
                gpu.work_on(0, commands);
                if name == "end" {
                    gpu.pop(commands);
                }
            });
        }
    };
    let expected = [
        "begin: derived 1",
        "begin/pass: measured 3",
        "begin/pass/draw: derived 1",
        "begin/pass/end: derived 1",
    ];
    on_each_at_all(Setup::default(), |gpu| {
        gpu.run_once(|commands| parts(gpu, &|part| part(commands)));
        assert_paths(&gpu.flush(), &expected);

        let buffers = std::cell::RefCell::new(Vec::new());
        parts(gpu, &|part| {
            let commands = gpu.primary();
            gpu.begin(commands, Usage::ONE_TIME_SUBMIT);
            part(commands);
            gpu.end(commands);
            buffers.borrow_mut().push(commands);
        });
        gpu.submit(&buffers.borrow());
        assert_paths(&gpu.flush(), &expected);
    });
}

fn a_queue_scope_goes_under_a_queue_label() {
    on_each_at_all(Setup::default(), |gpu| unsafe {
        let label = vk::DebugUtilsLabelEXT::default().label_name(c"theirs");
        gpu.labels()
            .queue_begin_debug_utils_label(gpu.queue(), &label);
        {
            scope!(gpu.queue(), "ours");
            gpu.run_once(|commands| gpu.work(commands, "work"));
        }
        gpu.labels().queue_end_debug_utils_label(gpu.queue());
        let expected = [
            "theirs: derived 1",
            "theirs/ours: derived 1",
            "theirs/ours/work: measured 1",
        ];
        assert_whole(&gpu.flush(), &expected);
    });
}
