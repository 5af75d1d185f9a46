//! The well-known calls of GPU APIs, which other tools record as ordinary events.

use crate::trace::HostKind;

/// Each stands for all names that start with it, such as `cudaStreamSynchronize_ptsz`.
const WAITS: [&str; 19] = [
    "cudaDeviceSynchronize",
    "cudaStreamSynchronize",
    "cudaEventSynchronize",
    "cudaThreadSynchronize",
    "cuCtxSynchronize",
    "cuStreamSynchronize",
    "cuEventSynchronize",
    "hipDeviceSynchronize",
    "hipStreamSynchronize",
    "hipEventSynchronize",
    "vkDeviceWaitIdle",
    "vkQueueWaitIdle",
    "vkWaitForFences",
    "vkWaitSemaphores",
    "clFinish",
    "clWaitForEvents",
    "glFinish",
    "glClientWaitSync",
    "zeEventHostSynchronize",
];

const PIPELINES: [&str; 8] = [
    "vkCreateComputePipelines",
    "vkCreateGraphicsPipelines",
    "vkCreateRayTracingPipelines",
    "cuModuleLoad",
    "cuLibraryLoad",
    "hipModuleLoad",
    "clBuildProgram",
    "glLinkProgram",
];

const SUBMISSIONS: [&str; 7] = [
    "vkQueueSubmit",
    "cudaLaunchKernel",
    "cudaGraphLaunch",
    "cuLaunchKernel",
    "hipLaunchKernel",
    "hipModuleLaunchKernel",
    "clEnqueueNDRangeKernel",
];

pub(super) fn kind_of(name: &str) -> Option<HostKind> {
    let is_among = |calls: &[&str]| calls.iter().any(|call| name.starts_with(call));
    if is_among(&WAITS) {
        Some(HostKind::Wait)
    } else if is_among(&PIPELINES) {
        Some(HostKind::Pipeline)
    } else if is_among(&SUBMISSIONS) {
        Some(HostKind::Submit)
    } else {
        None
    }
}

/// PyTorch's profiler puts one event around its whole recording, which explains nothing.
pub(super) fn is_whole_session(name: &str) -> bool {
    name.starts_with("PyTorch Profiler (")
}
