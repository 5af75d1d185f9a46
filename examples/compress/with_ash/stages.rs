//! The stages of one block, recorded with ash. The macros are the same as on wgpu.

use ash::vk;
use gpu_scope::{gpu_scope, scope};

use super::resources::Resources;
use crate::plan::{Block, Kernel, Storage};

#[gpu_scope("block", bytes = block.size())]
pub fn record_block(cmd: vk::CommandBuffer, gpu: &Resources, block: &Block) {
    {
        scope!(cmd, "upload", bytes = block.input_size());
        let input = gpu.buffer(Storage::Input);
        gpu.copy(cmd, &gpu.upload, input, block.input_size());
    }
    lz77(cmd, gpu, block);
    huffman(cmd, gpu, block);

    scope!(cmd, "readback", bytes = block.output_size());
    let output = gpu.buffer(Storage::Output);
    gpu.copy(cmd, output, &gpu.readback, block.output_size());
}

#[gpu_scope("LZ77", bytes = block.size())]
fn lz77(cmd: vk::CommandBuffer, gpu: &Resources, block: &Block) {
    {
        scope!(cmd, "LZ77 build", bytes = block.size());
        gpu.clear(cmd, Storage::Heads);
        steps(cmd, gpu, [Kernel::Link, Kernel::Stitch], block);
    }
    stage(cmd, gpu, "LZ77 find", Kernel::Find, block);
    stage(cmd, gpu, "LZ77 resolve", Kernel::Resolve, block);
}

#[gpu_scope("Huffman", bytes = block.size())]
fn huffman(cmd: vk::CommandBuffer, gpu: &Resources, block: &Block) {
    gpu.clear(cmd, Storage::Counts);
    gpu.clear(cmd, Storage::Output);
    stage(cmd, gpu, "Huffman histogram", Kernel::Histogram, block);
    stage(cmd, gpu, "Huffman codes", Kernel::Codes, block);
    {
        scope!(cmd, "Huffman scan", bytes = block.size());
        steps(cmd, gpu, [Kernel::Measure, Kernel::PrefixSum], block);
    }
    stage(cmd, gpu, "Huffman pack", Kernel::Pack, block);
}

// A name is a format string, and can use the function's parameters.
#[gpu_scope("{name}", bytes = block.size())]
fn stage(cmd: vk::CommandBuffer, gpu: &Resources, name: &str, kernel: Kernel, block: &Block) {
    gpu.dispatch(cmd, kernel, block);
}

fn steps(cmd: vk::CommandBuffer, gpu: &Resources, kernels: [Kernel; 2], block: &Block) {
    for kernel in kernels {
        scope!(cmd, "{}", kernel.name());
        gpu.dispatch(cmd, kernel, block);
    }
}
