//! The stages of one block, recorded with wgpu. Scopes nest as the calls do.

use gpu_scope::{gpu_scope, scope};
use wgpu::{Buffer, CommandEncoder, ComputePass};

use super::resources::Resources;
use crate::plan::{Block, Kernel, Storage};

#[gpu_scope("block", bytes = block.size())]
pub fn record_block(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block, staged: &Buffer) {
    upload(encoder, gpu, staged);
    lz77(encoder, gpu, block);
    huffman(encoder, gpu, block);
    readback(encoder, gpu, block);
}

// With no name given, a scope takes the function's.
#[gpu_scope(bytes = staged.size())]
fn upload(encoder: &mut CommandEncoder, gpu: &Resources, staged: &Buffer) {
    encoder.copy_buffer_to_buffer(staged, 0, gpu.buffer(Storage::Input), 0, staged.size());
}

#[gpu_scope("LZ77", bytes = block.size())]
fn lz77(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    build(encoder, gpu, block);
    find(encoder, gpu, block);
    resolve(encoder, gpu, block);
}

#[gpu_scope("LZ77 build", bytes = block.size())]
fn build(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    encoder.clear_buffer(gpu.buffer(Storage::Heads), 0, None);
    let mut pass = encoder.begin_compute_pass(&Default::default());
    steps(&mut pass, gpu, [Kernel::Link, Kernel::Stitch], block);
}

#[gpu_scope("LZ77 find", bytes = block.size())]
fn find(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch(&mut pass, Kernel::Find, block);
}

#[gpu_scope("LZ77 resolve", bytes = block.size())]
fn resolve(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch(&mut pass, Kernel::Resolve, block);
}

#[gpu_scope("Huffman", bytes = block.size())]
fn huffman(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    encoder.clear_buffer(gpu.buffer(Storage::Counts), 0, None);
    encoder.clear_buffer(gpu.buffer(Storage::Output), 0, None);
    histogram(encoder, gpu, block);
    codes(encoder, gpu, block);
    scan(encoder, gpu, block);
    pack(encoder, gpu, block);
}

#[gpu_scope("Huffman histogram", bytes = block.size())]
fn histogram(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch(&mut pass, Kernel::Histogram, block);
}

#[gpu_scope("Huffman codes", bytes = block.size())]
fn codes(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch(&mut pass, Kernel::Codes, block);
}

#[gpu_scope("Huffman scan", bytes = block.size())]
fn scan(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    steps(&mut pass, gpu, [Kernel::Measure, Kernel::PrefixSum], block);
}

#[gpu_scope("Huffman pack", bytes = block.size())]
fn pack(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch(&mut pass, Kernel::Pack, block);
}

#[gpu_scope(bytes = block.output_size())]
fn readback(encoder: &mut CommandEncoder, gpu: &Resources, block: &Block) {
    let output = gpu.buffer(Storage::Output);
    encoder.copy_buffer_to_buffer(output, 0, &gpu.readback, 0, block.output_size());
}

fn steps(pass: &mut ComputePass, gpu: &Resources, kernels: [Kernel; 2], block: &Block) {
    for kernel in kernels {
        // A scope as a statement: it lasts until the end of the enclosing braces.
        scope!(pass, "{}", kernel.name());
        gpu.dispatch(pass, kernel, block);
    }
}
