//! What a real RenderDoc capture shows.

use ash::vk::CommandBufferUsageFlags as Usage;
use gpu_scope::{Color, Level, marker, scope};
use support::{renderdoc::capture, tree::lines};

use crate::{
    child,
    gpu::{Gpu, Setup},
    labels::{OWN_COLOR, PALETTE, record_colors, with_palette},
    runs::record_command_buffer,
};

fn three_submissions(gpu: &Gpu) {
    for part in 0..3 {
        gpu.run(|commands| {
            scope!(commands, "part {part}");
            gpu.work(commands, "fill");
        });
    }
}

#[test]
fn a_queue_scope_is_one_node_and_objects_have_names() {
    let program = child(|| {
        let gpu = Gpu::new(Setup::default());
        let _active = gpu.profiler().enter();
        gpu.vulkan().set_name(gpu.buffers[0].0, "particles 🦀");
        gpu.vulkan().set_name(gpu.queue(), "main queue");
        gpu.run(|commands| gpu.work(commands, "too early"));
        for _ in 0..2 {
            scope!(gpu.queue(), "batch", color = "#336699");
            three_submissions(&gpu);
        }
        assert!(gpu.flush().scopes().all(|scope| scope.timing().has_time()));
    });
    let whole = capture(&program, "batch");
    let parts = (0..3).map(|part| format!("  part {part}\n    fill\n"));
    assert_eq!(
        whole.outline(),
        format!("batch\n{}", String::from_iter(parts))
    );

    let colors: Vec<_> = (whole.descendants().iter())
        .map(|(_, marker)| marker.color.unwrap())
        .collect();
    assert_eq!(colors[0], Color::rgb(0x33, 0x66, 0x99));
    assert_ne!(colors[1], colors[2]);
    assert_eq!(colors[1..], colors[1..3].repeat(3));
    for name in ["particles 🦀", "main queue", "gpu-scope timestamps"] {
        assert!(whole.objects.contains(&name.into()), "{:?}", whole.objects);
    }
}

#[test]
fn a_capture_lasts_until_its_work_is_submitted() {
    let program = child(|| {
        let gpu = Gpu::new(Setup {
            host_reset: false,
            ..Setup::default()
        });
        let _active = gpu.profiler().enter();
        let commands = gpu.primary();
        {
            scope!("frame");
            three_submissions(&gpu);
            gpu.begin(commands, Usage::empty());
            scope!(commands, "left open");
            marker!(commands, "mark");
            let record = |commands| gpu.work(commands, "secondary");
            let secondary = gpu.secondary(Usage::empty(), &Default::default(), record);
            gpu.execute(commands, &[secondary]);
            gpu.end(commands);
        }
        gpu.submit(&[commands]);
        gpu.run(|commands| gpu.work(commands, "too late"));
    });
    let parts = (0..3).map(|part| format!("frame\n  part {part}\n    fill\n"));
    let last = lines(&[
        "frame",
        "  left open",
        "    mark",
        "    vkCmdExecuteCommands(1)",
        "      secondary",
    ]);
    let outline = capture(&program, "frame").outline();
    assert_eq!(outline, String::from_iter(parts) + &last);
}

#[test]
fn other_codes_labels_are_colored_by_depth() {
    let program = child(|| {
        gpu_scope::set_level(Level::All);
        let gpu = Gpu::new(with_palette());
        let _active = gpu.profiler().enter();
        gpu.run_once(|commands| record_colors(&gpu, commands));
        assert!(gpu.flush().scopes().all(|scope| scope.timing().has_time()));
    });
    let whole = capture(&program, "outer");
    assert_eq!(
        whole.outline(),
        lines(&["outer", "  plain", "    own", "      inner"])
    );
    let colors: Vec<_> = whole
        .descendants()
        .iter()
        .map(|it| it.1.color.unwrap())
        .collect();
    assert_eq!(colors, [PALETTE[0], PALETTE[1], OWN_COLOR, PALETTE[3]]);
}

#[test]
fn a_function_that_begins_its_own_buffer_has_one_label() {
    let program = child(|| {
        let gpu = Gpu::new(Setup::default());
        let _active = gpu.profiler().enter();
        let commands = gpu.primary();
        record_command_buffer(&gpu, commands, Usage::empty());
        gpu.submit(&[commands]);
        gpu.flush();
    });
    let outline = capture(&program, "record_command_buffer").outline();
    assert_eq!(outline, lines(&["record_command_buffer", "  draw"]));
}
