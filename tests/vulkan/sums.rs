//! Work outside measured scopes is in the sums of the grouping scopes that it belongs to.

use std::{thread, time::Duration};

use ash::{
    ext::multi_draw,
    vk::{self, CommandBufferUsageFlags as Usage},
};
use gpu_scope::{Level, scope};
use support::tree;

use crate::{
    commands::Gate,
    gpu::{Gpu, Setup, on_each, on_each_at_all},
    passes::rendering,
    paths::{assert_paths, assert_whole, span, time},
    script::script,
    shaders::Shaders,
};

cases!(
    groups_that_change_within_a_buffer_divide_its_time,
    groups_that_change_between_buffers_divide_a_batch,
    a_group_in_a_scope_has_the_work_after_its_children,
    a_group_shares_its_work_with_a_scope_of_another_thread,
    gaps_with_no_commands_are_in_no_sum,
    waits_between_batches_are_in_no_sum,
    work_outside_every_scope_is_in_gpu_busy,
    the_submitter_gets_work_that_has_no_owner,
    a_queue_scope_holds_the_work_of_other_threads,
    groups_that_change_where_no_timestamp_can_go_are_incomplete,
    an_unknown_command_makes_no_time_wrong,
    an_unknown_draw_is_in_its_own_pipelines_row,
    a_label_that_is_not_adopted_keeps_no_work_from_being_outside,
    the_submitter_has_a_scope_whose_parent_is_on_another_buffer,
    nothing_is_added_while_off,
    no_timestamp_is_added_with_labels_only,
    work_while_timers_were_off_is_not_idle_time,
);

fn group(gpu: &Gpu, commands: vk::CommandBuffer, name: &str) {
    scope!("{name}");
    gpu.work_on(0, commands);
}

fn groups_that_change_within_a_buffer_divide_its_time() {
    on_each(Setup::default(), |gpu| {
        {
            scope!("frame");
            gpu.run_once(|commands| {
                gpu.work(commands, "first");
                group(gpu, commands, "a");
                group(gpu, commands, "b");
                gpu.work_on(0, commands);
                gpu.work(commands, "last");
            });
        }
        let trace = gpu.flush();
        let expected = [
            "frame: derived 5",
            "frame/first: measured 1",
            "frame/a: derived 1",
            "frame/b: derived 1",
            "frame/last: measured 1",
        ];
        assert_whole(&trace, &expected);
        let [first, a, b, last] = ["first", "a", "b", "last"].map(|name| span(&trace, name));
        assert_eq!((first.end, a.end), (a.start, b.start));
        assert!(b.end < last.start);
        assert_eq!(time(&trace, "frame"), last.end - first.start);
    });
}

fn groups_that_change_between_buffers_divide_a_batch() {
    on_each(Setup::default(), |gpu| {
        let buffers = ["a", "b", "c"]
            .map(|name| gpu.record_as(Usage::ONE_TIME_SUBMIT, |it| group(gpu, it, name)));
        gpu.submit(&buffers);
        let trace = gpu.flush();
        assert_whole(&trace, &["a: derived 1", "b: derived 1", "c: derived 1"]);
        let [a, b, c] = ["a", "b", "c"].map(|name| span(&trace, name));
        assert_eq!((a.end, b.end), (b.start, c.start));
        assert_eq!(trace.summary().gpu_busy(), Some(c.end - a.start));
    });
}

fn a_group_in_a_scope_has_the_work_after_its_children() {
    on_each(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            scope!(commands, "outer");
            scope!("group");
            {
                scope!(commands, "child");
                group(gpu, commands, "inner");
            }
            gpu.work_on(0, commands);
        });
        let expected = [
            "outer: measured 2",
            "outer/group: derived 2",
            "outer/group/child: measured 1",
            "outer/group/child/inner: derived 1",
        ];
        assert_whole(&gpu.flush(), &expected);
    });
}

fn a_group_shares_its_work_with_a_scope_of_another_thread() {
    on_each(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            scope!(commands, "scope");
            let elsewhere = || {
                let _active = gpu.profiler().enter();
                group(gpu, commands, "job");
            };
            thread::scope(|threads| drop(threads.spawn(elsewhere)));
            gpu.work_on(0, commands);
        });
        assert_whole(&gpu.flush(), &["scope: measured 2", "job: derived 1"]);
    });
}

fn gaps_with_no_commands_are_in_no_sum() {
    on_each(Setup::default(), |gpu| {
        {
            scope!("frame");
            gpu.run_once(|commands| ["a", "b"].into_iter().for_each(|it| gpu.work(commands, it)));
            gpu.run_once(|_| ());
        }
        let trace = gpu.flush();
        assert_whole(
            &trace,
            &[
                "frame: derived 2",
                "frame/a: measured 1",
                "frame/b: measured 1",
            ],
        );
        assert_eq!(time(&trace, "frame"), time(&trace, "a") + time(&trace, "b"));
    });
}

fn waits_between_batches_are_in_no_sum() {
    const WAIT: Duration = Duration::from_millis(20);
    on_each(Setup::default(), |gpu| {
        let mut trace = {
            scope!("frame");
            gpu.run_once(|commands| gpu.work_on(0, commands));
            gpu.wait_idle();
            // Under the script, reading that batch later would wait for the gate.
            let early = gpu.profiler().collect();
            let gate = Gate::new(gpu);
            gate.submit(gpu.record(|commands| gpu.work_on(0, commands)));
            thread::sleep(2 * WAIT);
            early
        };
        trace.append(gpu.flush());
        assert_whole(&trace, &["frame: derived 2"]);
        let frame = span(&trace, "frame");
        assert!(time(&trace, "frame") + WAIT < frame.end - frame.start);
    });
}

fn work_outside_every_scope_is_in_gpu_busy() {
    on_each(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            gpu.work(commands, "a");
            gpu.labelled(commands, "not adopted");
            gpu.work(commands, "b");
        });
        let trace = gpu.flush();
        assert_whole(&trace, &["a: measured 1", "b: measured 1"]);
        let (a, b, summary) = (span(&trace, "a"), span(&trace, "b"), trace.summary());
        assert_eq!(summary.gpu_outside_scopes(), Some(b.start - a.end));

        gpu.run_once(|commands| gpu.work_on(0, commands));
        let trace = gpu.flush();
        assert_whole(&trace, &[]);
        let summary = trace.summary();
        assert!(summary.gpu_outside_scopes() > Some(Duration::ZERO));
        assert!(summary.to_string().contains("GPU_SCOPE=all"), "{summary}");
    });
}

fn the_submitter_gets_work_that_has_no_owner() {
    on_each(Setup::default(), |gpu| {
        let commands = gpu.record_as(Usage::ONE_TIME_SUBMIT, |commands| {
            gpu.work_on(0, commands);
            group(gpu, commands, "owner");
            gpu.work_on(0, commands);
        });
        {
            scope!("submitter");
            gpu.submit(&[commands]);
        }
        let trace = gpu.flush();
        assert_whole(&trace, &["owner: derived 1", "submitter: derived 2"]);
        let whole = span(&trace, "submitter");
        assert_eq!(
            time(&trace, "submitter") + time(&trace, "owner"),
            whole.end - whole.start
        );
    });
}

fn a_queue_scope_holds_the_work_of_other_threads() {
    on_each(Setup::default(), |gpu| {
        let elsewhere = || {
            let _active = gpu.profiler().enter();
            gpu.run_once(|commands| gpu.work_on(0, commands));
            scope!("job");
            gpu.run_once(|commands| {
                gpu.work(commands, "kernel");
                gpu.work_on(0, commands);
            });
        };
        {
            scope!(gpu.queue(), "frame");
            thread::scope(|threads| drop(threads.spawn(elsewhere)));
        }
        gpu.run_once(|commands| gpu.work(commands, "late"));
        let trace = gpu.flush();
        let expected = [
            "frame: derived 3",
            "job: derived 2",
            "job/kernel: measured 1",
            "late: measured 1",
        ];
        assert_whole(&trace, &expected);
        let busy = time(&trace, "frame") + time(&trace, "late");
        assert_eq!(trace.summary().gpu_busy(), Some(busy));
    });
}

fn groups_that_change_where_no_timestamp_can_go_are_incomplete() {
    on_each(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        let pipeline = shaders.graphics(0b11);
        {
            scope!("frame");
            gpu.run_once(|commands| unsafe {
                let info = rendering(Default::default()).view_mask(0b11);
                gpu.device.cmd_begin_rendering(commands, &info);
                for name in ["a", "b"] {
                    scope!("{name}");
                    gpu.draw(commands, pipeline);
                }
                gpu.device.cmd_end_rendering(commands);
            });
        }
        let expected = [
            "frame: derived 0",
            "frame/a: incomplete 0",
            "frame/b: incomplete 0",
        ];
        assert_paths(&gpu.flush(), &expected);
    });
}

fn an_unknown_command_makes_no_time_wrong() {
    let setup = Setup {
        multi_draw: true,
        ..Setup::default()
    };
    on_each(setup, |gpu| {
        let extension = multi_draw::Device::new(gpu.vulkan().instance(), &gpu.device);
        let shaders = Shaders::new(gpu);
        let pipeline = shaders.graphics(0);
        let draw = |commands| unsafe {
            let draws = vk::MultiDrawInfoEXT::default().vertex_count(3);
            (extension.fp().cmd_draw_multi_ext)(commands, 1, &draws, 1, 0, 8);
        };
        {
            scope!("frame");
            gpu.run_once(|commands| unsafe {
                gpu.device
                    .cmd_begin_rendering(commands, &rendering(Default::default()));
                gpu.device
                    .cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                {
                    scope!("pair");
                    for name in ["a", "b"] {
                        {
                            scope!(commands, "{name}");
                        }
                        draw(commands);
                    }
                }
                {
                    scope!("unseen");
                    draw(commands);
                }
                gpu.device.cmd_end_rendering(commands);
            });
        }
        let trace = gpu.flush();
        let summary = trace.summary();
        let [frame, a, b] = ["frame", "a", "b"].map(|name| span(&trace, name));
        assert_eq!(time(&trace, "frame"), frame.end - frame.start);
        // Nothing tells where its last draw ends, and where the next group's begins.
        assert_eq!(time(&trace, "pair"), b.end - a.start, "{summary}");
        assert!(summary.get(&["frame", "pair"]).unwrap().is_lower_bound());
        assert!(!tree::scope(&trace, "unseen").timing().has_time());
    });
}

fn nothing_is_added_while_off() {
    gpu_scope::set_level(Level::Off);
    for host_reset in [true, false] {
        let gpu = Gpu::new(Setup {
            host_reset,
            ..Setup::scripted()
        });
        let _active = gpu.profiler().enter();
        let scene = gpu.record(|commands| {
            group(&gpu, commands, "group");
            gpu.labelled(commands, "label");
            gpu.work(commands, "scope");
        });
        for _ in 0..3 {
            scope!(gpu.queue(), "frame");
            gpu.submit(&[scene]);
            gpu.wait_idle();
        }
        assert!(gpu.flush().is_empty());
    }
    let script = script();
    assert_eq!(
        (
            script.timestamps,
            script.command_resets,
            script.submitted_buffers
        ),
        (0, 0, 6)
    );
}

fn work_while_timers_were_off_is_not_idle_time() {
    on_each(Setup::default(), |gpu| {
        for level in [Level::Off, Level::Labels] {
            for level in [Level::Timers, level, Level::Timers] {
                gpu_scope::set_level(level);
                gpu.run_once(|commands| gpu.work_on(0, commands));
            }
            assert!(gpu.flush().summary().gpu_busy_is_lower_bound());
            gpu.run_once(|commands| gpu.work_on(0, commands));
            assert_whole(&gpu.flush(), &[]);
        }
    });
}

fn no_timestamp_is_added_with_labels_only() {
    gpu_scope::set_level(Level::Labels);
    let gpu = Gpu::new(Setup::scripted());
    let _active = gpu.profiler().enter();
    let commands = gpu.primary();
    {
        scope!(commands, "begins its own");
        gpu.record_into(commands, |commands| group(&gpu, commands, "group"));
    }
    gpu.submit(&[commands]);
    assert_eq!(gpu.flush().len(), 2);
    assert_eq!(script().timestamps, 0);
}

fn an_unknown_draw_is_in_its_own_pipelines_row() {
    let setup = Setup {
        multi_draw: true,
        ..Setup::default()
    };
    on_each_at_all(setup, |gpu| {
        let extension = multi_draw::Device::new(gpu.vulkan().instance(), &gpu.device);
        let shaders = Shaders::new(gpu);
        gpu.run_once(|commands| unsafe {
            let (device, graphics) = (&gpu.device, vk::PipelineBindPoint::GRAPHICS);
            device.cmd_begin_rendering(commands, &rendering(Default::default()));
            device.cmd_bind_pipeline(commands, graphics, shaders.graphics(0));
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_bind_pipeline(commands, graphics, shaders.graphics(0));
            let draws = vk::MultiDrawInfoEXT::default().vertex_count(3);
            (extension.fp().cmd_draw_multi_ext)(commands, 1, &draws, 1, 0, 8);
            device.cmd_end_rendering(commands);
        });
        let trace = gpu.flush();
        assert!(span(&trace, "shade").end <= span(&trace, "shade (2)").start);
    });
}

fn a_label_that_is_not_adopted_keeps_no_work_from_being_outside() {
    on_each(Setup::default(), |gpu| {
        gpu.run_once(|commands| {
            group(gpu, commands, "group");
            gpu.labelled(commands, "theirs");
        });
        assert_whole(&gpu.flush(), &["group: derived 1"]);
    });
}

fn the_submitter_has_a_scope_whose_parent_is_on_another_buffer() {
    on_each_at_all(Setup::default(), |gpu| {
        let mut inner = vk::CommandBuffer::null();
        let outer = gpu.record_as(Usage::ONE_TIME_SUBMIT, |commands| {
            scope!(commands, "parent");
            gpu.work_on(0, commands);
            inner = gpu.record_as(Usage::ONE_TIME_SUBMIT, |it| gpu.work(it, "child"));
        });
        {
            scope!("frame");
            gpu.submit(&[inner, outer]);
        }
        let expected = [
            "frame: derived 2",
            "frame/parent: measured 1",
            "frame/parent/child: measured 1",
        ];
        assert_paths(&gpu.flush(), &expected);
    });
}
