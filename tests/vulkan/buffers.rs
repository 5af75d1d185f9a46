//! The life of a command buffer: ended early, reset, freed, executed by another.

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use gpu_scope::{Config, Parent, Scope, Timing, Trace, scope, trace::Loss};

use crate::{
    commands::{allocate, assert_ran_in_order, assert_tree, count},
    gpu::{Gpu, Setup, create_pool, on_each},
    script::script,
};

cases!(
    scopes_end_with_their_buffer,
    unsubmitted_work_never_gets_an_earlier_time,
    a_reset_inside_a_scope_leaves_later_ones_alone,
    secondaries_are_timed,
    interleaved_buffers_keep_their_own_parents,
    a_failed_submission_can_be_repeated,
    a_panic_ends_its_scopes,
    a_buffer_can_change_threads,
);

fn losses(trace: &Trace) -> Vec<(Loss, u64)> {
    trace.losses().collect()
}

fn scopes_end_with_their_buffer() {
    on_each(Setup::default(), |gpu| {
        let mut trace = Trace::default();
        {
            let commands = gpu.primary();
            gpu.begin(commands, Usage::ONE_TIME_SUBMIT);
            scope!(commands, "outer");
            scope!(commands, "inner");
            gpu.work(commands, "work");
            gpu.end(commands);
            gpu.submit(&[commands]);
            trace.append(gpu.flush());

            gpu.begin(commands, Usage::ONE_TIME_SUBMIT);
            scope!(commands, "again");
            gpu.end(commands);
            gpu.submit(&[commands]);
        }
        trace.append(gpu.flush());
        let expected = [
            "outer: measured",
            "  inner: measured",
            "    work: measured",
            "again: measured",
        ];
        assert_tree(&trace, &expected);
    });
}

fn unsubmitted_work_never_gets_an_earlier_time() {
    let setup = Setup {
        config: Config::default().max_query_sets(1),
        ..Setup::default()
    };
    on_each(setup, |gpu| unsafe {
        let device = &gpu.device;
        let abandon: [&dyn Fn(vk::CommandPool, vk::CommandBuffer); 4] = [
            &|_, it| (device.reset_command_buffer(it, Default::default())).unwrap(),
            &|_, it| gpu.record_into(it, |_| ()),
            &|pool, it| device.free_command_buffers(pool, &[it]),
            &|pool, _| device.reset_command_pool(pool, Default::default()).unwrap(),
        ];
        // On new queries, and then on ones that hold times.
        for _ in 0..2 {
            let pool = create_pool(device, 0);
            let record = || {
                let commands = allocate(device, pool, vk::CommandBufferLevel::PRIMARY);
                gpu.record_into(commands, |commands| gpu.work(commands, "lost"));
                commands
            };
            for abandon in abandon {
                let commands = record();
                assert_tree(&gpu.flush(), &[]);
                abandon(pool, commands);
                assert_tree(&gpu.flush(), &["lost: not-submitted"]);
            }
            record();
            device.destroy_command_pool(pool, None);
            assert_tree(&gpu.flush(), &["lost: not-submitted"]);

            for _ in 0..3 {
                let commands = gpu.primary();
                gpu.begin(commands, Usage::ONE_TIME_SUBMIT);
                for _ in 0..800 {
                    scope!(commands, "filler");
                }
                gpu.end(commands);
                gpu.submit(&[commands]);
                assert_eq!(count(&gpu.flush(), Timing::Measured), 800);
            }
        }
    });
}

fn a_reset_inside_a_scope_leaves_later_ones_alone() {
    on_each(Setup::default(), |gpu| {
        let commands = gpu.primary();
        gpu.begin(commands, Usage::empty());
        scope!(commands, "cut short");
        std::mem::forget(Scope::new("leaked").begin(&mut { commands }));
        unsafe { (gpu.device).reset_command_buffer(commands, Default::default()) }.unwrap();
        gpu.record_into(commands, |commands| gpu.work(commands, "later"));
        gpu.submit(&[commands]);
        let expected = [
            "cut short: not-submitted",
            "  leaked: not-submitted",
            "later: measured",
        ];
        assert_tree(&gpu.flush(), &expected);
    });
}

fn secondary(gpu: &Gpu, name: &str) -> vk::CommandBuffer {
    gpu.secondary(Usage::empty(), &Default::default(), |it| gpu.work(it, name))
}

fn secondaries_are_timed() {
    on_each(Setup::default(), |gpu| {
        let (early, unused) = (secondary(gpu, "early"), secondary(gpu, "unused"));
        gpu.run(|commands| {
            scope!(commands, "primary");
            gpu.work(commands, "first");
            gpu.execute(commands, &[secondary(gpu, "inner"), early]);
            gpu.work(commands, "last");
        });
        unsafe { (gpu.device).free_command_buffers(gpu.queues[0].pool, &[unused]) };
        let trace = gpu.flush();
        let expected = [
            "unused: not-submitted",
            "primary: measured",
            "  early: measured",
            "  first: measured",
            "  inner: measured",
            "  last: measured",
        ];
        assert_tree(&trace, &expected);
        assert_ran_in_order(&trace, &["first", "inner", "early", "last"]);
    });
}

fn interleaved_buffers_keep_their_own_parents() {
    on_each(Setup::default(), |gpu| {
        let (a, b) = (gpu.primary(), gpu.primary());
        gpu.begin(a, Usage::empty());
        gpu.begin(b, Usage::empty());
        scope!(a, "a");
        scope!(b, "b");
        gpu.work(a, "in a");
        gpu.end(a);
        gpu.work(b, "in b");
        gpu.end(b);
        gpu.submit(&[b, a]);
        let trace = gpu.flush();
        let expected = [
            "a: measured",
            "  b: measured",
            "    in b: measured",
            "  in a: measured",
        ];
        assert_tree(&trace, &expected);
        assert_ran_in_order(&trace, &["b", "a"]);
    });
}

fn a_failed_submission_can_be_repeated() {
    let gpu = Gpu::new(Setup::scripted());
    let _active = gpu.profiler().enter();
    let commands = [gpu.record(|commands| gpu.work(commands, "retried"))];
    let batch = vk::SubmitInfo::default().command_buffers(&commands);
    script().next_submit = Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    let result = unsafe { (gpu.device).queue_submit(gpu.queue(), &[batch], vk::Fence::null()) };
    assert_eq!(result, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    assert_tree(&gpu.flush(), &[]);

    gpu.submit(&commands);
    let trace = gpu.flush();
    assert_tree(&trace, &["retried: measured"]);
    assert_eq!(losses(&trace), []);
}

fn a_panic_ends_its_scopes() {
    on_each(Setup::default(), |gpu| {
        gpu.run(|commands| {
            let result = std::panic::catch_unwind(|| {
                scope!(commands, "unwound");
                std::panic::resume_unwind(Box::new(()));
            });
            assert!(result.is_err());
            gpu.work(commands, "after");
        });
        assert_tree(&gpu.flush(), &["unwound: measured", "after: measured"]);
    });
}

fn a_buffer_can_change_threads() {
    on_each(Setup::default(), |gpu| {
        let elsewhere = |work: &(dyn Fn() + Sync)| {
            let parent = Parent::current();
            std::thread::scope(|threads| drop(threads.spawn(|| parent.run(work))));
        };
        let commands = gpu.record(|commands| {
            scope!(commands, "outer");
            elsewhere(&|| gpu.work(commands, "there"));
            gpu.work(commands, "here");
        });
        elsewhere(&|| gpu.submit(&[commands]));
        let trace = gpu.flush();
        let expected = ["outer: measured", "  there: measured", "  here: measured"];
        assert_tree(&trace, &expected);
        assert_ran_in_order(&trace, &["there", "here"]);

        gpu.begin(commands, Usage::ONE_TIME_SUBMIT);
        {
            scope!(commands, "ended elsewhere");
            gpu.work(commands, "inside");
            elsewhere(&|| gpu.end(commands));
        }
        gpu.submit(&[commands]);
        let expected = ["ended elsewhere: unclosed", "  inside: measured"];
        assert_tree(&gpu.flush(), &expected);
    });
}
