//! Mounted once for each wgpu version.

use std::sync::{Arc, Mutex};

use gpu_scope::{Color, Level, Profiler, Timing, Trace, gpu_scope, scope};
use support::{
    process::child,
    programs::succeed,
    renderdoc,
    tree::{self, lines},
    validation,
};
use wgpu::Features;

use super::{VERSION, instance, instance_with, pixel, wgpu};
use crate::captures::distinct_outline;

const SHADER: &str = "@compute @workgroup_size(64) fn main() {}";

const ALL_TIMERS: Features = Features::TIMESTAMP_QUERY
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::TIMESTAMP_QUERY_INSIDE_PASSES);

/// `None` is a device from `gpu_scope::request_device`. The others read results by a resolve.
const TIMED: [Option<Features>; 3] = [None, Some(ALL_TIMERS), Some(Features::TIMESTAMP_QUERY)];

const RED: Color = Color::rgb(255, 0, 0);

pub const SCENE: [&str; 7] = [
    "scene",
    "  simulate",
    "    step 0",
    "    step 1",
    "  draw",
    "    opaque",
    "      sky",
];

pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pub profiler: Profiler,
    pipeline: wgpu::ComputePipeline,
    target: wgpu::TextureView,
}

fn adapter() -> wgpu::Adapter {
    let instance = instance(wgpu::InstanceFlags::DEBUG);
    pollster::block_on(instance.request_adapter(&Default::default()))
        .expect("there is an adapter; ./tests/run.sh installs a software one")
}

impl Gpu {
    pub fn hooked() -> Self {
        Self::new(&adapter(), None)
    }

    fn new(adapter: &wgpu::Adapter, plain: Option<Features>) -> Self {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: plain.unwrap_or_default(),
            ..Default::default()
        };
        let (device, queue) = match plain {
            None => pollster::block_on(gpu_scope::request_device(adapter, &descriptor)),
            Some(_) => pollster::block_on(adapter.request_device(&descriptor)),
        }
        .unwrap();
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            profiler: Profiler::new(&device, &queue),
            target: pixel(&device).create_view(&Default::default()),
            device,
            queue,
            pipeline,
        }
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    fn foreign_pass(&self, encoder: &mut wgpu::CommandEncoder, label: Option<&str>) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label,
            timestamp_writes: None,
        });
        pass.set_pipeline(&self.pipeline);
        pass.dispatch_workgroups(1, 1, 1);
    }

    #[gpu_scope]
    fn simulate(&self, encoder: &mut wgpu::CommandEncoder) {
        for step in 0..2 {
            scope!(encoder, "step {step}");
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.dispatch_workgroups(64, 1, 1);
        }
    }

    #[gpu_scope]
    fn draw(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("opaque"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.target,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        scope!(pass, "sky", color = RED);
        pass.set_stencil_reference(1);
    }

    #[gpu_scope]
    fn scene(&self, encoder: &mut wgpu::CommandEncoder) {
        self.simulate(encoder);
        self.draw(encoder);
    }

    pub fn submit_scene(&self) {
        let _active = self.profiler.enter();
        let mut encoder = self.encoder();
        self.scene(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    fn trace_scene(&self) -> Trace {
        self.submit_scene();
        self.profiler.flush().unwrap()
    }
}

#[test]
fn work_with_no_annotation_is_in_the_sums_and_is_named_at_all() {
    validation::succeed_silently(&mut child(|| {
        let gpu = Gpu::hooked();
        let _active = gpu.profiler.enter();
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 256,
            usage: wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let frame = || {
            scope!("frame");
            gpu.queue.write_buffer(&buffer, 0, &[1; 256]);
            let mut encoder = gpu.encoder();
            encoder.push_debug_group("engine");
            gpu.foreign_pass(&mut encoder, Some("pass"));
            encoder.pop_debug_group();
            gpu.foreign_pass(&mut encoder, None);
            gpu.queue.submit([encoder.finish()]);
        };
        let named = ["frame", "  engine", "    pass", "  main"];
        for (level, expected) in [(Level::Timers, &named[..1]), (Level::All, &named)] {
            gpu_scope::set_level(level);
            // A new device has a write of wgpu's own pending.
            gpu.queue.submit([]);
            gpu.profiler.flush().unwrap();
            frame();
            let trace = gpu.profiler.flush().unwrap();
            assert_eq!(tree::executed(&trace), lines(expected));
            assert!(trace.scopes().all(|scope| scope.timing().has_time()));
            let frame = tree::scope(&trace, "frame");
            let counts = frame.commands().unwrap();
            assert_eq!((counts.dispatches, counts.copied_bytes), (2, 256));
            let summary = trace.summary();
            assert_eq!(summary.gpu_busy(), frame.gpu_time(), "{summary}");
        }
    }));
}

#[test]
fn the_tree_is_the_same_on_every_tier_and_timed_as_far_as_the_device_goes() {
    use Timing::{Derived, Measured, Unsupported};
    let adapter = adapter();
    let expected = [
        [Measured, Measured, Measured],
        [Measured, Measured, Measured],
        [Derived, Measured, Unsupported],
        [Unsupported, Unsupported, Unsupported],
    ];
    let tiers = TIMED.into_iter().chain([Some(Features::empty())]);
    for (plain, expected) in tiers.zip(expected) {
        let trace = Gpu::new(&adapter, plain).trace_scene();

        assert_eq!(tree::names(&trace), lines(&SCENE), "{plain:?}");
        let found = ["step 1", "opaque", "sky"].map(|name| tree::scope(&trace, name));
        assert_eq!(found.map(|scope| scope.timing()), expected, "{plain:?}");
        assert!(found[0].gpu_time().is_none_or(|time| !time.is_zero()));
        let version = module_path!().split("::v").last().unwrap();
        let api = format!("wgpu {} (Vulkan)", version.trim_end_matches("::each"));
        assert_eq!(trace.device().unwrap().api, api);
    }
}

#[test]
fn a_capture_has_the_labels_in_their_colours() {
    let program = child(|| drop(Gpu::hooked().trace_scene()));
    let capture = renderdoc::capture(&program, "scene");

    assert_eq!(distinct_outline(&capture), lines(&SCENE));
    let trace = Gpu::hooked().trace_scene();
    for (_, marker) in capture.descendants() {
        assert!(marker.color.is_some(), "{marker:?}");
        assert_eq!(marker.color, tree::scope(&trace, &marker.name).color());
    }
    let color = |name| tree::scope(&trace, name).color();
    assert_ne!(color("simulate"), color("step 0"));
    assert_eq!(color("sky"), Some(RED));
}

#[test]
fn the_commands_are_valid() {
    validation::succeed_silently(&mut child(|| {
        let adapter = adapter();
        for plain in TIMED {
            let gpu = Gpu::new(&adapter, plain);
            (0..3).for_each(|_| assert_eq!(gpu.trace_scene().len(), SCENE.len()));
        }
    }));
}

/// Each device is the first of its instance, so before wgpu 31 their queues compare equal.
#[test]
fn a_scope_on_the_queue_is_timed_only_by_its_own_devices_profiler() {
    let other = Gpu::new(&adapter(), Some(ALL_TIMERS));
    for plain in TIMED {
        let gpu = Gpu::new(&adapter(), plain);
        let _active = gpu.profiler.enter();
        {
            scope!(gpu.queue, "own");
            gpu.submit_scene();
            scope!(other.queue, "foreign");
        }
        let trace = gpu.profiler.flush().unwrap();
        let [own, foreign] = ["own", "foreign"].map(|name| tree::scope(&trace, name));
        assert_eq!(foreign.timing(), Timing::OtherDevice);
        assert_eq!(tree::scope(&trace, "scene").parent(), Some(own.id()));
        assert!(plain.is_none() || own.timing() == Timing::Measured);
    }
}

#[test]
fn dropped_commands_get_no_earlier_scopes_time() {
    let adapter = adapter();
    for plain in TIMED {
        let gpu = Gpu::new(&adapter, plain);
        let _active = gpu.profiler.enter();
        for round in 0..4 {
            let mut encoder = gpu.encoder();
            gpu.simulate(&mut encoder);
            drop((round % 2 == 0).then(|| encoder.finish()));

            let trace = gpu.profiler.flush().unwrap();
            assert_eq!(trace.len(), 3, "{plain:?}");
            assert!(trace.scopes().all(|scope| scope.gpu_time().is_none()));
            let next = gpu.trace_scene();
            assert!(tree::scope(&next, "step 0").timing().has_time());
        }
    }
}

/// Before wgpu 30, resolving a query that such commands never wrote would wait forever.
#[test]
fn a_failed_submission_gives_no_time_and_no_hang() {
    let adapter = adapter();
    let failed = TIMED.map(|plain| {
        let gpu = Gpu::new(&adapter, plain);
        gpu.device.on_uncaptured_error(Arc::new(drop));
        let _active = gpu.profiler.enter();
        let mut encoder = gpu.encoder();
        gpu.draw(&mut encoder);
        let commands = encoder.finish();
        gpu.target.texture().destroy();
        gpu.queue.submit([commands]);
        (plain, gpu)
    });
    // The flush then samples the clock, which leaves fresh timestamps in the buffer for results.
    std::thread::sleep(std::time::Duration::from_millis(1100));

    for (plain, gpu) in failed {
        let trace = gpu.profiler.flush().unwrap();
        let timings = tree::timings(&trace);
        assert_eq!(trace.len(), 3, "{plain:?}");
        let has_no_time = trace.scopes().all(|scope| scope.gpu_time().is_none());
        assert!(has_no_time, "{plain:?}\n{timings}");
    }
}

#[gpu_scope]
fn dispatch_with_no_pipeline(encoder: &mut wgpu::CommandEncoder) {
    let descriptor = wgpu::ComputePassDescriptor {
        label: Some("invalid"),
        timestamp_writes: None,
    };
    encoder
        .begin_compute_pass(&descriptor)
        .dispatch_workgroups(1, 1, 1);
}

fn fail_a_timed_pass_and_outlive_the_profiler(plain: Option<Features>) {
    for is_submitted in [false, true] {
        let gpu = Gpu::new(&adapter(), plain);
        gpu.device.on_uncaptured_error(Arc::new(drop));
        let mut encoder = gpu.encoder();
        let active = gpu.profiler.enter();
        dispatch_with_no_pipeline(&mut encoder);
        let commands = encoder.finish();
        if is_submitted {
            gpu.queue.submit([commands]);
        }
        drop((active, gpu.profiler));
        gpu.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();

        let mut encoders = [(); 8].map(|()| gpu.device.create_command_encoder(&Default::default()));
        // Takes the memory of any pool that was freed.
        let filler: Vec<_> = (1..600).map(|size| vec![0xAB_u8; 64 * size]).collect();
        for encoder in &mut encoders {
            encoder.begin_compute_pass(&Default::default());
        }
        gpu.queue.submit(encoders.map(wgpu::CommandEncoder::finish));
        gpu.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        drop(std::hint::black_box(filler));
    }
}

/// Before wgpu 30, the next pass writes the last timestamp of one that has failed.
#[test]
fn a_failed_pass_leaves_nothing_to_write_on_a_hooked_device() {
    validation::succeed_silently(&mut child(|| {
        fail_a_timed_pass_and_outlive_the_profiler(None)
    }));
}

#[test]
fn a_failed_pass_writes_to_no_freed_set_on_a_plain_device() {
    succeed(&mut child(|| {
        fail_a_timed_pass_and_outlive_the_profiler(Some(ALL_TIMERS))
    }));
}

#[test]
fn a_profiler_whose_work_all_ran_lets_its_device_go() {
    let adapter = adapter();
    for plain in TIMED {
        let gpu = Gpu::new(&adapter, plain);
        let witness = Arc::new(());
        let held = witness.clone();
        gpu.device.set_device_lost_callback(move |_, _| _ = &held);
        gpu.trace_scene();
        drop(gpu);
        assert_eq!(std::sync::Arc::strong_count(&witness), 1, "{plain:?}");
    }
}

/// The attribute sees no pass in this.
type Hidden<'a> = &'a mut dyn FnMut(&mut wgpu::CommandEncoder);

#[gpu_scope]
fn around(encoder: &mut wgpu::CommandEncoder, hidden: Hidden<'_>) {
    hidden(encoder);
}

/// The text of all errors that the device has from now on.
fn errors_of(gpu: &Gpu) -> Arc<Mutex<String>> {
    let errors = Arc::new(Mutex::new(String::new()));
    let seen = errors.clone();
    let handler = move |error: wgpu::Error| *seen.lock().unwrap() += &error.to_string();
    gpu.device.on_uncaptured_error(Arc::new(handler));
    errors
}

#[test]
fn a_locked_encoder_is_noticed_from_version_31() {
    let gpu = Gpu::hooked();
    let errors = errors_of(&gpu);
    let _active = gpu.profiler.enter();
    let (mut encoder, mut kept) = (gpu.encoder(), None);
    around(&mut encoder, &mut |encoder| {
        let pass = encoder.begin_compute_pass(&Default::default());
        kept = Some(pass.forget_lifetime());
    });
    around(&mut encoder, &mut |_| {});
    drop(kept);
    around(&mut encoder, &mut |_| {});
    gpu.queue.submit([encoder.finish()]);

    let errors = errors.lock().unwrap();
    if VERSION < 31 {
        // The README quotes this.
        let quote = "Encoder is locked by a previously created";
        assert!(errors.contains(quote), "{errors}");
        return;
    }
    assert_eq!(*errors, "");
    let trace = gpu.profiler.flush().unwrap();
    let expected = ["unclosed", "pass-kept-open", "measured"];
    let expected = expected.map(|timing| format!("around: {timing}\n"));
    assert_eq!(tree::timings(&trace), expected.concat());
}

#[test]
fn a_replaced_encoder_is_noticed_even_at_the_same_address() {
    validation::succeed_silently(&mut child(|| {
        let gpu = Gpu::hooked();
        let mut encoder = gpu.encoder();
        let mut finished = Vec::new();
        // With no profiler, and so no run that would keep the first encoder's key.
        around(&mut encoder, &mut |encoder| {
            for _ in 0..2 {
                finished.push(std::mem::replace(encoder, gpu.encoder()).finish());
            }
        });
        gpu.queue.submit(finished);
        gpu.queue.submit([encoder.finish()]);
    }));
}

#[test]
fn another_plain_devices_profiler_gives_the_error_that_the_readme_quotes() {
    let adapter = adapter();
    let [own, other] = [(); 2].map(|()| Gpu::new(&adapter, Some(ALL_TIMERS)));
    let errors = errors_of(&own);
    let _active = other.profiler.enter();
    let mut encoder = own.encoder();
    around(&mut encoder, &mut |_| {});
    encoder.finish();
    let errors = errors.lock().unwrap();
    assert!(
        errors.contains("label doesn't match Device with"),
        "{errors}"
    );
}

#[test]
fn a_destroyed_device_loses_no_scope() {
    let adapter = adapter();
    for plain in TIMED {
        let gpu = Gpu::new(&adapter, plain);
        gpu.device.on_uncaptured_error(Arc::new(drop));
        gpu.submit_scene();
        let mut trace = gpu.profiler.collect();
        gpu.device.destroy();
        trace.append(gpu.profiler.flush().unwrap());
        assert_eq!(tree::names(&trace), lines(&SCENE), "{plain:?}");

        let after = gpu.trace_scene();
        assert_eq!(tree::names(&after), lines(&SCENE), "{plain:?}");
        assert!(after.scopes().all(|scope| scope.gpu_time().is_none()));
    }
}

#[test]
fn an_instance_without_labels_still_times_and_names_the_fix() {
    let instance = instance(wgpu::InstanceFlags::empty());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let gpu = Gpu::new(&adapter, None);

    let fix = gpu.profiler.capabilities().labels.why_not().unwrap();
    assert!(fix.contains("InstanceFlags::DEBUG"), "{fix}");
    let trace = gpu.trace_scene();
    assert_eq!(tree::scope(&trace, "sky").timing(), Timing::Measured);
}

/// gpu-scope reads the thresholds from what wgpu-hal prints, which only a real instance can show.
#[test]
fn a_hooked_device_takes_over_the_memory_thresholds_from_version_30() {
    let instance = instance_with(|options| {
        options.memory_budget_thresholds.for_resource_creation = Some(0);
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    // With no memory to spend, wgpu cannot even make a device's own buffers.
    let descriptor = Default::default();
    let plain = pollster::block_on(adapter.request_device(&descriptor));
    let hooked = pollster::block_on(gpu_scope::request_device(&adapter, &descriptor));
    // Debian 12's lavapipe lacks VK_EXT_memory_budget, so there no device has a budget.
    let has_budget = !adapter.get_info().driver_info.starts_with("Mesa 22.");
    assert_eq!(plain.is_err(), has_budget);
    assert_eq!(hooked.is_err(), has_budget && VERSION >= 30);
}
