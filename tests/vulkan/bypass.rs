//! Programs that go on using the original device. They get no times, and are told why.

use ash::{khr, vk};
use gpu_scope::scope;

use crate::{
    commands::{allocate, assert_tree, submit},
    expect_warning,
    gpu::{Setup, create_pool, on_each},
};

cases!(
    a_submission_out_of_sight_is_noticed,
    a_whole_run_out_of_sight_stays_valid,
    a_buffer_made_out_of_sight_is_left_alone,
    a_pool_made_out_of_sight_gives_labels_only,
);

fn a_submission_out_of_sight_is_noticed() {
    on_each(Setup::default(), |gpu| {
        let [plain, extended] =
            ["plain", "extended"].map(|name| gpu.record(|it| gpu.work(it, name)));
        submit(&gpu.original, gpu.queue(), &[plain]);
        let info = [vk::CommandBufferSubmitInfo::default().command_buffer(extended)];
        let batch = [vk::SubmitInfo2::default().command_buffer_infos(&info)];
        let extension = khr::synchronization2::Device::new(&gpu.instance, &gpu.original);
        unsafe { extension.queue_submit2(gpu.queue(), &batch, vk::Fence::null()) }.unwrap();
        gpu.wait_idle();
        assert_tree(&gpu.flush(), &["plain: bypassed", "extended: bypassed"]);

        // Without a host reset, no later timestamp could be trusted to be valid.
        gpu.run(|commands| gpu.work(commands, "later"));
        let later = match gpu.setup.host_reset {
            true => "later: measured",
            false => "later: bypassed",
        };
        assert_tree(&gpu.flush(), &[later]);
    });
    expect_warning("was not submitted through");
}

/// Long enough to use every query of a set again.
fn a_whole_run_out_of_sight_stays_valid() {
    let setup = Setup {
        config: gpu_scope::Config::default().max_query_sets(2),
        ..Setup::default()
    };
    on_each(setup, |gpu| {
        let commands = gpu.primary();
        let mut trace = gpu_scope::Trace::default();
        for _ in 0..50 {
            gpu.record_into(commands, |commands| {
                for _ in 0..100 {
                    scope!(commands, "scope");
                }
            });
            submit(&gpu.original, gpu.queue(), &[commands]);
            gpu.wait_idle();
            trace.append(gpu.profiler().collect());
        }
        gpu.record_into(commands, |_| ());
        trace.append(gpu.flush());
        assert_tree(&trace, &["scope: bypassed"; 5000]);
    });
    expect_warning("was not submitted through");
}

fn a_buffer_made_out_of_sight_is_left_alone() {
    on_each(Setup::default(), |gpu| {
        let level = vk::CommandBufferLevel::PRIMARY;
        let stranger = allocate(&gpu.original, gpu.queues[0].pool, level);
        {
            scope!("frame");
            gpu.record_into(stranger, |commands| gpu.work(commands, "stranger"));
            gpu.submit(&[stranger, gpu.record(|it| gpu.work(it, "known"))]);
        }
        let expected = [
            "frame: incomplete",
            "  stranger: bypassed",
            "  known: measured",
        ];
        assert_tree(&gpu.flush(), &expected);
    });
    expect_warning("was not allocated through");
}

fn a_pool_made_out_of_sight_gives_labels_only() {
    on_each(Setup::default(), |gpu| {
        let pool = create_pool(&gpu.original, 0);
        let commands = allocate(&gpu.device, pool, vk::CommandBufferLevel::PRIMARY);
        gpu.record_into(commands, |commands| gpu.work(commands, "work"));
        gpu.submit(&[commands]);
        assert_tree(&gpu.flush(), &["work: bypassed"]);
        unsafe { gpu.original.destroy_command_pool(pool, None) };
    });
}
