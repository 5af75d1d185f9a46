//! A device of `request_device` beside a plain one. Mounted once for each wgpu version.

use gpu_scope::Profiler;
use wgpu::{DeviceDescriptor, Features, InstanceFlags, Limits};

use super::{VERSION, instance, wgpu};

#[path = "../../../gpu-scope/src/backend/wgpu/each/idle_dispatch.rs"]
mod idle_dispatch;

const TIMERS: Features = Features::TIMESTAMP_QUERY
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::TIMESTAMP_QUERY_INSIDE_PASSES);

fn adapter_of(instance: &wgpu::Instance) -> wgpu::Adapter {
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}

fn asking(required_features: Features, required_limits: Limits) -> DeviceDescriptor<'static> {
    DeviceDescriptor {
        required_features,
        required_limits,
        ..Default::default()
    }
}

/// The two requests must end alike. Returns whether our device is hooked, or `None` for a refusal.
/// Each has an adapter of its own, since a strict one gives a single device.
#[track_caller]
fn compare(instance: &wgpu::Instance, descriptor: &DeviceDescriptor<'_>) -> Option<bool> {
    let adapter = adapter_of(instance);
    let ours = pollster::block_on(gpu_scope::request_device(&adapter, descriptor));
    let plain = pollster::block_on(adapter_of(instance).request_device(descriptor));
    match (ours, plain) {
        (Ok((ours, queue)), Ok((plain, _))) => {
            let added = adapter.features() & TIMERS;
            assert_eq!(ours.features(), plain.features() | added);
            assert_eq!(ours.limits(), plain.limits());
            let capabilities = Profiler::new(&ours, &queue).capabilities();
            Some(capabilities.colors.is_available())
        }
        (Err(ours), Err(plain)) => {
            assert_eq!(ours.to_string(), plain.to_string());
            None
        }
        (ours, plain) => panic!("ours is {ours:?}, but the plain one is {plain:?}"),
    }
}

#[test]
fn features_and_limits_are_a_plain_devices() {
    let instance = instance(InstanceFlags::DEBUG);
    let adapter = adapter_of(&instance);
    let stable = adapter.features() - Features::all_experimental_mask();
    // wgpu 31 makes the limits of single stages follow these.
    let lopsided = Limits {
        max_storage_buffers_per_shader_stage: 12,
        max_storage_textures_per_shader_stage: 1,
        ..Limits::default()
    };
    for descriptor in [
        DeviceDescriptor::default(),
        asking(stable, adapter.limits()),
        asking(Features::empty(), Limits::downlevel_webgl2_defaults()),
        asking(Features::empty(), lopsided),
    ] {
        assert_eq!(compare(&instance, &descriptor), Some(true));
    }
}

#[test]
fn what_wgpu_refuses_is_refused_in_its_words() {
    let instance = instance(InstanceFlags::DEBUG);
    let greedy = Limits {
        max_bind_groups: u32::MAX,
        ..Limits::default()
    };
    let misaligned = Limits {
        min_uniform_buffer_offset_alignment: 1,
        ..Limits::default()
    };
    for descriptor in [
        asking(Features::empty(), greedy),
        asking(Features::empty(), misaligned),
        asking(Features::all(), Limits::default()),
        asking(Features::EXPERIMENTAL_MESH_SHADER, Limits::default()),
    ] {
        assert_eq!(compare(&instance, &descriptor), None, "{descriptor:?}");
    }
}

#[test]
fn a_strict_instance_adjusts_both_requests_alike() {
    let strict = InstanceFlags::from_name("STRICT_WEBGPU_COMPLIANCE");
    assert_eq!(strict.is_some(), VERSION >= 30);
    let instance = instance(InstanceFlags::DEBUG | strict.unwrap_or(InstanceFlags::empty()));
    for limits in [Limits::default(), Limits::downlevel_defaults()] {
        let descriptor = asking(Features::empty(), limits);
        assert_eq!(compare(&instance, &descriptor), Some(true));
    }
    let native = asking(Features::POLYGON_MODE_LINE, Limits::default());
    assert_eq!(compare(&instance, &native), Some(VERSION != 30));
}

/// Only Metal needs the idle_dispatch, so gpu-scope itself never records it here.
#[test]
fn a_padded_pass_has_one_invocation() {
    let adapter = adapter_of(&instance(InstanceFlags::DEBUG));
    let descriptor = asking(
        Features::PIPELINE_STATISTICS_QUERY | TIMERS,
        Limits::default(),
    );
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let config = gpu_scope::Config::default().pipeline_statistics(true);
    let profiler = Profiler::with_config(&device, &queue, config);
    let _active = profiler.enter();

    let mut encoder = device.create_command_encoder(&Default::default());
    for is_needed in [true, false] {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        gpu_scope::scope!(pass, "pass");
        idle_dispatch::IdleDispatch::new(is_needed).add_to(pass, &device);
    }
    queue.submit([encoder.finish()]);
    let trace = profiler.flush().unwrap();
    let counts = trace.scopes().map(|it| it.invocations().unwrap().compute);
    assert_eq!(counts.collect::<Vec<_>>(), [1, 0]);
}
