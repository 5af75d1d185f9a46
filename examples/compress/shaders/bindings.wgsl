// What the stages hand to each other. plan.rs gives these buffers' sizes, and the constants that
// are not defined here.

// The block is the bytes `start..end` of `words`. Before it lies the end of the previous block.
struct Input {
    start: u32,
    end: u32,
    effort: f32,
    words: array<u32>,
}

struct Segment {
    tokens: u32,
    bits: u32,
    first_bit: u32,
}

struct Node {
    weight: u32,
    parent: u32,
}

// Much of this could be workgroup memory. But naga gives arrays there a layout that Vulkan's
// validation layer rejects (VUID-StandaloneSpirv-None-10684).
struct Tables {
    weights: array<u32, SYMBOLS>,
    leaf_of: array<u32, SYMBOLS>,
    // A Huffman tree: its leaves, lightest first, then its inner nodes in the order of their making.
    nodes: array<Node, 2 * SYMBOLS>,
    run_bits: array<u32, GROUP>,
    codes: array<u32, SYMBOLS>,
    segments: array<Segment>,
}

struct Output {
    bits: u32,
    uses_fixed_code: u32,
    code_lengths: array<u32, SYMBOLS>,
    words: array<atomic<u32>>,
}

@group(0) @binding(0) var<storage, read> input: Input;
@group(0) @binding(1) var<storage, read_write> heads: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> links: array<u32>;
@group(0) @binding(3) var<storage, read_write> matches: array<u32>;
@group(0) @binding(4) var<storage, read_write> tokens: array<u32>;
@group(0) @binding(5) var<storage, read_write> counts: array<atomic<u32>, SYMBOLS>;
@group(0) @binding(6) var<storage, read_write> tables: Tables;
@group(0) @binding(7) var<storage, read_write> output: Output;

// A token is a match, `length << 16 | distance`, or has length 0 and is a byte or END_OF_BLOCK.
const END_OF_BLOCK = 256u;
const MIN_MATCH = 3u;
const MAX_MATCH = 258u;

fn match_token(length: u32, distance: u32) -> u32 {
    return (length << 16) | distance;
}

fn length_of(token: u32) -> u32 {
    return token >> 16;
}

fn distance_of(token: u32) -> u32 {
    return token & 0xffff;
}

// The last segment is never full, so it has room for END_OF_BLOCK.
fn segment_count() -> u32 {
    return (input.end - input.start) / SEGMENT + 1;
}
