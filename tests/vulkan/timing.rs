//! Scopes get their own times, without waiting, however they are submitted.

use std::{thread, time::Duration};

use ash::{khr, vk};
use gpu_scope::{
    Config, FlushError, Level, Parent, Timing, Trace, gpu_scope, marker, scope, trace::ClockMethod,
};
use support::tree;

use crate::{
    commands::{Gate, allocate, assert_ran_in_order, assert_tree, count},
    expect_warning,
    gpu::{Gpu, Setup, create_pool, on_each},
    script::script,
};

cases!(
    every_form_of_scope_is_timed,
    times_follow_the_order_of_submission,
    every_way_to_submit_works,
    queries_are_reset_from_the_host_where_that_is_on,
    nothing_waits_for_work_that_is_held_back,
    twenty_scopes_a_frame_with_room_for_eight_say_so,
    queries_are_used_again_and_again,
    kept_buffers_hold_only_their_own_queries,
    work_that_runs_before_its_parent_counts_once,
    threads_record_submit_and_collect_at_once,
    the_level_can_change_inside_a_scope,
);

#[gpu_scope("upload", bytes = 1 << 16)]
fn upload(gpu: &Gpu, commands: vk::CommandBuffer) {
    for part in 0..2 {
        scope!(commands, "part {part}");
        gpu.work_on(0, commands);
    }
    marker!(commands, "uploaded");
}

struct Frame<'a> {
    gpu: &'a Gpu,
    commands: vk::CommandBuffer,
}

impl Frame<'_> {
    #[gpu_scope(on = self.commands)]
    fn draw(&self) {
        upload(self.gpu, self.commands);
        self.gpu.work(self.commands, "last");
    }
}

#[gpu_scope]
fn render(gpu: &Gpu, commands: vk::CommandBuffer) {
    gpu.record_into(commands, |commands| Frame { gpu, commands }.draw());
}

pub fn assert_every_form_is_timed(gpu: &Gpu) -> Trace {
    let commands = gpu.primary();
    render(gpu, commands);
    gpu.submit(&[commands]);
    let trace = gpu.flush();
    let expected = [
        "render: measured",
        "  draw: measured",
        "    upload: measured",
        "      part 0: measured",
        "      part 1: measured",
        "    last: measured",
    ];
    assert_tree(&trace, &expected);
    assert_ran_in_order(&trace, &["part 0", "part 1", "last"]);
    let span = |name| tree::scope(&trace, name).gpu_span().unwrap();
    assert!(span("draw").start <= span("part 0").start && span("last").end <= span("draw").end);
    assert!(span("draw").start < span("draw").end);
    assert_eq!(trace.markers().count(), 1);
    trace
}

fn every_form_of_scope_is_timed() {
    on_each(Setup::default(), |gpu| {
        let trace = assert_every_form_is_timed(gpu);
        let can_calibrate = gpu
            .profiler()
            .capabilities()
            .calibrated_clock
            .is_available();
        let is_calibrated = trace.clock().unwrap().method == ClockMethod::Calibrated;
        assert_eq!(is_calibrated, can_calibrate);
        let queue = tree::scope(&trace, "draw").queue();
        assert_eq!(queue, Some("GPU graphics queue 0.0"));
    });
}

fn times_follow_the_order_of_submission() {
    on_each(Setup::default(), |gpu| {
        let [a, b, c] = ["a", "b", "c"].map(|name| gpu.record(|commands| gpu.work(commands, name)));
        gpu.submit(&[c]);
        let mut trace = gpu.flush();
        assert_tree(&trace, &["c: measured"]);
        gpu.submit(&[b, a]);
        trace.append(gpu.flush());
        assert_ran_in_order(&trace, &["c", "b", "a"]);
    });
}

fn every_way_to_submit_works() {
    for version in [vk::API_VERSION_1_2, vk::API_VERSION_1_3] {
        let setup = Setup {
            version,
            ..Setup::default()
        };
        on_each(setup, |gpu| unsafe {
            let (device, queue) = (&gpu.device, gpu.queue());
            let [a, b, c] = ["a", "b", "c"].map(|name| gpu.record(|it| gpu.work(it, name)));
            let fence = device.create_fence(&Default::default(), None).unwrap();
            let empty = vk::SubmitInfo::default();
            let batches = [empty, empty.command_buffers(std::slice::from_ref(&a))];
            device.queue_submit(queue, &batches, fence).unwrap();
            device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            device.destroy_fence(fence, None);
            device.queue_submit(queue, &[], vk::Fence::null()).unwrap();

            let [b, c] =
                [b, c].map(|it| [vk::CommandBufferSubmitInfo::default().command_buffer(it)]);
            let [b, c] = [&b, &c].map(|it| [vk::SubmitInfo2::default().command_buffer_infos(it)]);
            let extension = khr::synchronization2::Device::new(gpu.vulkan().instance(), device);
            let none = vk::Fence::null();
            extension.queue_submit2(queue, &b, none).unwrap();
            match version {
                vk::API_VERSION_1_3 => device.queue_submit2(queue, &c, none).unwrap(),
                _ => extension.queue_submit2(queue, &c, none).unwrap(),
            }
            assert_ran_in_order(&gpu.flush(), &["a", "b", "c"]);
        });
    }
}

fn queries_are_reset_from_the_host_where_that_is_on() {
    for host_reset in [true, false] {
        (script().host_resets, script().command_resets) = (0, 0);
        let gpu = Gpu::new(Setup {
            host_reset,
            ..Setup::scripted()
        });
        let _active = gpu.profiler().enter();
        assert_every_form_is_timed(&gpu);
        let support = gpu.profiler().capabilities().host_reset;
        assert_eq!(support.is_available(), host_reset);
        let script = script();
        assert_eq!(script.host_resets > 0, host_reset);
        assert_eq!(script.command_resets > 0, !host_reset);
    }
}

fn nothing_waits_for_work_that_is_held_back() {
    for host_reset in [true, false] {
        let gpu = Gpu::new(Setup {
            host_reset,
            config: Config::default().flush_timeout(Duration::from_millis(50)),
            ..Setup::default()
        });
        let _active = gpu.profiler().enter();
        gpu.run(|commands| gpu.work(commands, "done"));
        gpu.wait_idle();
        let gate = Gate::new(&gpu);
        gate.submit(gpu.record(|commands| gpu.work(commands, "held")));
        let abandoned = gpu.record(|commands| gpu.work(commands, "abandoned"));
        gpu.record_into(abandoned, |_| ());

        let trace = gpu.profiler().collect();
        assert_tree(&trace, &["done: measured", "abandoned: not-submitted"]);
        let flushed = gpu.profiler().flush();
        assert!(matches!(flushed, Err(FlushError::TimedOut(_))));
        drop(gate);
        assert_tree(&gpu.profiler().collect(), &["held: measured"]);
    }
}

fn twenty_scopes_a_frame_with_room_for_eight_say_so() {
    let setup = Setup {
        config: Config::default().max_query_sets(1),
        ..Setup::default()
    };
    let record = |gpu: &Gpu, commands, name: &str, count| {
        gpu.begin(commands, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        for _ in 0..count {
            scope!(commands, "{name}");
        }
        gpu.end(commands);
    };
    on_each(setup, |gpu| {
        // A set has room for 2,048 scopes, and is used again in blocks of 128. Work that is never
        // submitted holds all blocks but one for good, and most of that one in each frame.
        record(gpu, gpu.primary(), "held", 2048 - 128);
        let holders = [(); 128 - 8].map(|()| gpu.primary());
        let commands = gpu.primary();
        for _ in 0..50 {
            holders.iter().for_each(|&it| record(gpu, it, "held", 1));
            record(gpu, commands, "scope", 20);
            gpu.submit(&[commands]);
            holders.iter().for_each(|&it| record(gpu, it, "held", 0));

            let trace = gpu.flush();
            let timings = trace.scopes().filter(|scope| scope.name() == "scope");
            let mut timings: Vec<_> = timings.map(|scope| scope.timing()).collect();
            timings.sort();
            let expected = [&[Timing::Measured; 8][..], &[Timing::OutOfQueries; 12]];
            assert_eq!(timings, expected.concat());
        }
    });
    expect_warning("max_query_sets");
}

/// With two frames in flight, and nobody collecting.
fn queries_are_used_again_and_again() {
    let setup = Setup {
        config: Config::default().max_query_sets(2),
        ..Setup::default()
    };
    on_each(setup, |gpu| unsafe {
        let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        let fence = || gpu.device.create_fence(&signalled, None).unwrap();
        let frames = [(); 2].map(|()| (gpu.primary(), fence()));
        for &(commands, fence) in frames.iter().cycle().take(250) {
            (gpu.device.wait_for_fences(&[fence], true, u64::MAX)).unwrap();
            gpu.device.reset_fences(&[fence]).unwrap();
            gpu.record_into(commands, |commands| {
                for _ in 0..20 {
                    scope!(commands, "scope");
                }
            });
            let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            (gpu.device.queue_submit(gpu.queue(), &[batch], fence)).unwrap();
        }
        let trace = gpu.flush();
        assert_eq!((trace.len(), count(&trace, Timing::Measured)), (5000, 5000));
        let mut scopes: Vec<_> = trace.scopes().collect();
        scopes.sort_by_key(|scope| scope.id());
        assert!(scopes.is_sorted_by_key(|scope| scope.gpu_span().unwrap().start));
        gpu.wait_idle();
        for (_, fence) in frames {
            gpu.device.destroy_fence(fence, None);
        }
    });
}

fn threads_record_submit_and_collect_at_once() {
    on_each(Setup::default(), |gpu| {
        let queue = std::sync::Mutex::new(());
        let record = || {
            let pool = create_pool(&gpu.device, 0);
            let mut trace = Trace::default();
            for _ in 0..25 {
                let commands = allocate(&gpu.device, pool, vk::CommandBufferLevel::PRIMARY);
                gpu.record_into(commands, |commands| {
                    scope!(commands, "job");
                    gpu.work(commands, "work");
                });
                drop(queue.lock().inspect(|_| gpu.submit(&[commands])));
                trace.append(gpu.profiler().collect());
            }
            trace.append(gpu.flush());
            unsafe { gpu.device.destroy_command_pool(pool, None) };
            trace
        };
        let mut trace: Trace = {
            scope!("all");
            let parent = Parent::current();
            thread::scope(|threads| {
                let threads = [(); 4].map(|()| threads.spawn(|| parent.run(record)));
                threads.into_iter().map(|it| it.join().unwrap()).collect()
            })
        };
        trace.append(gpu.flush());
        let mut expected = vec!["all: derived"];
        expected.extend(["  job: measured", "    work: measured"].repeat(100));
        assert_tree(&trace, &expected);
    });
}

fn the_level_can_change_inside_a_scope() {
    on_each(Setup::default(), |gpu| {
        gpu.run(|commands| {
            scope!(commands, "outer");
            for level in [Level::Off, Level::Labels, Level::Timers] {
                gpu_scope::set_level(level);
                gpu.work(commands, &format!("{level:?}"));
            }
            gpu_scope::set_level(Level::Off);
        });
        gpu_scope::set_level(Level::Timers);
        let expected = [
            "outer: measured",
            "  Labels: labels-only",
            "  Timers: measured",
        ];
        assert_tree(&gpu.flush(), &expected);
    });
}

fn kept_buffers_hold_only_their_own_queries() {
    const KEPT_EACH_FRAME: usize = 45;
    let setup = Setup {
        config: Config::default().max_query_sets(1),
        ..Setup::default()
    };
    on_each(setup, |gpu| {
        let record = |scopes| {
            gpu.record(|commands| {
                for _ in 0..scopes {
                    scope!(commands, "one");
                }
            })
        };
        // The last frame needs 1,950 of the set's 2,048 pairs.
        for _ in 0..40 {
            let (kept, passing) = (record(KEPT_EACH_FRAME), record(150));
            gpu.submit(&[kept, passing]);
            assert_eq!(count(&gpu.flush(), Timing::Measured), KEPT_EACH_FRAME + 150);
            unsafe {
                gpu.device
                    .free_command_buffers(gpu.queues[0].pool, &[passing])
            };
        }
    });
}

fn work_that_runs_before_its_parent_counts_once() {
    on_each(Setup::default(), |gpu| {
        {
            scope!("frame");
            let frame = gpu.record(|commands| {
                scope!(commands, "draw");
                gpu.work_on(0, commands);
                gpu.run(|upload| gpu.work(upload, "upload"));
                gpu.wait_idle();
            });
            thread::sleep(Duration::from_millis(50));
            gpu.submit(&[frame]);
        }
        let trace = gpu.flush();
        assert_tree(
            &trace,
            &["frame: derived", "  draw: measured", "    upload: measured"],
        );
        let [frame, draw, upload] =
            ["frame", "draw", "upload"].map(|name| tree::scope(&trace, name).gpu_time().unwrap());
        assert_eq!(frame, draw + upload);
        let summary = trace.summary();
        assert_eq!(summary.gpu_busy(), Some(frame));
        let self_times = summary.rows().filter_map(|row| row.self_time());
        assert_eq!(self_times.sum::<Duration>(), frame);
    });
}
