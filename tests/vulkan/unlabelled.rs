//! At `Level::All`, work in no label is named after its pipeline or its command.

use ash::vk::{self, CommandBufferUsageFlags as Usage, RenderingFlags as Flags};
use gpu_scope::{scope, trace::Origin};
use support::tree;

use crate::{
    commands::assert_ran_in_order,
    gpu::{Setup, on_each_at_all},
    passes::rendering,
    paths::{assert_paths, assert_whole, span},
    shaders::Shaders,
};

cases!(
    each_dispatch_and_copy_has_a_row,
    neighbouring_draws_with_one_pipeline_share_a_row,
    a_pass_that_cannot_be_divided_is_one_row,
    a_secondary_names_its_draws,
    rows_stay_valid_around_suspended_rendering,
);

fn each_dispatch_and_copy_has_a_row() {
    on_each_at_all(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        let [first, second, named, blur] =
            [c"main", c"main", c"main", c"blur"].map(|it| shaders.compute(it));
        gpu.vulkan().set_name(named, "prefix sum");
        gpu.run_once(|commands| {
            for pipeline in [named, first, second, first] {
                gpu.dispatch(commands, pipeline);
            }
            unsafe {
                gpu.device
                    .cmd_update_buffer(commands, gpu.buffers[0].0, 0, &[0; 8])
            };
            scope!("group");
            gpu.dispatch(commands, blur);
            gpu.push(commands, "label");
            gpu.dispatch(commands, blur);
            gpu.pop(commands);
            scope!(commands, "scope");
            gpu.dispatch(commands, blur);
        });
        let trace = gpu.flush();
        let expected = [
            "prefix sum: measured 0",
            "main: measured 0",
            "main (2): measured 0",
            "main: measured 0",
            "vkCmdUpdateBuffer: measured 0",
            "group: derived 0",
            "group/blur: measured 0",
            "group/label: measured 0",
            "group/scope: measured 0",
        ];
        assert_whole(&trace, &expected);
        assert_ran_in_order(
            &trace,
            &[
                "prefix sum",
                "main (2)",
                "vkCmdUpdateBuffer",
                "blur",
                "label",
            ],
        );
        let blur = tree::scope(&trace, "blur");
        assert_eq!(
            (blur.origin(), blur.commands().unwrap().dispatches),
            (Origin::Pipeline, 1)
        );
    });
}

fn neighbouring_draws_with_one_pipeline_share_a_row() {
    on_each_at_all(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        let [unnamed, sky] = [(); 2].map(|()| shaders.graphics(0));
        gpu.vulkan().set_name(sky, "sky");
        gpu.run_once(|commands| unsafe {
            for draws in [&[sky, sky, sky, unnamed, unnamed][..], &[]] {
                gpu.device
                    .cmd_begin_rendering(commands, &rendering(Flags::empty()));
                draws.iter().for_each(|&it| gpu.draw(commands, it));
                gpu.device.cmd_end_rendering(commands);
            }
        });
        let trace = gpu.flush();
        assert_whole(
            &trace,
            &[
                "sky: measured 0",
                "shade: measured 0",
                "render pass: measured 0",
            ],
        );
        let draws = ["sky", "shade", "render pass"]
            .map(|it| tree::scope(&trace, it).commands().unwrap().draws);
        assert_eq!(draws, [3, 2, 0]);
        assert_eq!(span(&trace, "sky").end, span(&trace, "shade").start);
        assert_eq!(
            trace
                .summary()
                .gpu_outside_scopes()
                .unwrap_or_default()
                .as_nanos(),
            0
        );
    });
}

fn a_pass_that_cannot_be_divided_is_one_row() {
    on_each_at_all(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        let [a, b] = [(); 2].map(|()| shaders.graphics(0b11));
        gpu.run_once(|commands| unsafe {
            for draws in [[a, a], [a, b]] {
                gpu.device
                    .cmd_begin_rendering(commands, &rendering(Flags::empty()).view_mask(0b11));
                draws.iter().for_each(|&it| gpu.draw(commands, it));
                gpu.device.cmd_end_rendering(commands);
            }
        });
        assert_whole(
            &gpu.flush(),
            &["shade: measured 0", "render pass: measured 0"],
        );
    });
}

fn a_secondary_names_its_draws() {
    on_each_at_all(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        for (view_mask, expected) in [
            (0, &["sky: measured 0"][..]),
            (0b11, &["render pass: measured 0"]),
        ] {
            let pipeline = shaders.graphics(view_mask);
            gpu.vulkan().set_name(pipeline, "sky");
            let mut views = vk::CommandBufferInheritanceRenderingInfo::default()
                .view_mask(view_mask)
                .rasterization_samples(vk::SampleCountFlags::TYPE_1);
            let inherited = vk::CommandBufferInheritanceInfo::default().push_next(&mut views);
            let record = |commands| gpu.draw(commands, pipeline);
            let secondary = gpu.secondary(Usage::RENDER_PASS_CONTINUE, &inherited, record);
            gpu.run_once(|commands| unsafe {
                let info =
                    rendering(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS).view_mask(view_mask);
                gpu.device.cmd_begin_rendering(commands, &info);
                gpu.execute(commands, &[secondary]);
                gpu.device.cmd_end_rendering(commands);
            });
            assert_whole(&gpu.flush(), expected);
        }
    });
}

fn rows_stay_valid_around_suspended_rendering() {
    on_each_at_all(Setup::default(), |gpu| {
        let shaders = Shaders::new(gpu);
        let pipeline = shaders.graphics(0);
        let [second, first] = [Flags::RESUMING, Flags::SUSPENDING].map(|flags| {
            gpu.record(|commands| unsafe {
                gpu.device.cmd_begin_rendering(commands, &rendering(flags));
                gpu.draw(commands, pipeline);
                gpu.device.cmd_end_rendering(commands);
            })
        });
        gpu.submit(&[first, second]);
        assert_paths(&gpu.flush(), &["shade: measured 0"; 2]);
    });
}
