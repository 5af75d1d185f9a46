//! Where the CPU waited: events on its threads' tracks.

use gpu_scope::{Level, Trace};
use serde_json::Value;

use crate::{
    gpu::{Setup, on_each},
    shaders::Shaders,
};

cases!(only_the_programs_own_calls_are_events);

/// Each as `kind name`, in order.
pub fn host_events(trace: &Trace) -> Vec<String> {
    let file: Value = serde_json::from_slice(&trace.to_json()).unwrap();
    let mut events = file["traceEvents"].as_array().unwrap().clone();
    events.retain(|event| event["cat"] == "host");
    events.sort_by(|a, b| a["ts"].as_f64().partial_cmp(&b["ts"].as_f64()).unwrap());
    let line = |event: &Value| {
        let words = [&event["args"]["host_event"], &event["name"]];
        words.map(|word| word.as_str().unwrap()).join(" ")
    };
    events.iter().map(line).collect()
}

fn only_the_programs_own_calls_are_events() {
    on_each(Setup::default(), |gpu| unsafe {
        let (device, shaders) = (&gpu.device, Shaders::new(gpu));
        shaders.compute(c"main");
        let fence = device.create_fence(&Default::default(), None).unwrap();
        let commands = [gpu.record(|commands| gpu.work(commands, "work"))];
        let batch = ash::vk::SubmitInfo::default().command_buffers(&commands);
        device.queue_submit(gpu.queue(), &[batch], fence).unwrap();
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        // With no timeout it cannot block.
        device.wait_for_fences(&[fence], true, 0).unwrap();
        device.device_wait_idle().unwrap();
        device.destroy_fence(fence, None);
        let trace = gpu.flush();
        let expected = [
            "pipeline vkCreateComputePipelines",
            "submit vkQueueSubmit",
            "wait vkWaitForFences",
            "wait vkDeviceWaitIdle",
            "wait Profiler::flush",
        ];
        assert_eq!(host_events(&trace), expected);
        assert_eq!(trace.len(), 1);

        gpu_scope::set_level(Level::Off);
        gpu.submit(&commands);
        gpu.wait_idle();
        assert_eq!(host_events(&gpu.flush()), [""; 0]);
        gpu_scope::set_level(Level::Timers);
    });
}
