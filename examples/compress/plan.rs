//! What the GPU does for one block, whichever API drives it: kernels, buffers and their sizes.

use bytemuck::{Pod, Zeroable};

/// The input is compressed this many bytes at a time.
pub const BLOCK: u32 = 1 << 20;
/// How far back a match can reach, also into the previous block.
pub const WINDOW: u32 = 1 << 15;
/// The literal and length symbols come first, then the distance symbols.
pub const FIRST_DISTANCE: u32 = 288;
const SYMBOLS: u32 = FIRST_DISTANCE + 32;

/// Invocations in a workgroup.
const GROUP: u32 = 64;
/// Bytes that share a hash table.
const TILE: u32 = 1 << 13;
const HASH_BITS: u32 = 14;
/// Bytes that are parsed and packed in sequence. No match crosses from one segment to the next,
/// so a segment holds a whole number of the longest matches.
const SEGMENT: u32 = 4 * 258;
/// Spare bytes after the input, which is read a word ahead, and after the packed bits.
const SLACK: u32 = 8;

/// One WGSL module with every kernel.
pub fn shader_source() -> String {
    let constants = [
        ("WINDOW", WINDOW),
        ("FIRST_DISTANCE", FIRST_DISTANCE),
        ("SYMBOLS", SYMBOLS),
        ("GROUP", GROUP),
        ("TILE", TILE),
        ("HASH_BITS", HASH_BITS),
        ("SEGMENT", SEGMENT),
        ("SLACK", SLACK),
    ];
    let constants = constants.map(|(name, value)| format!("const {name} = {value}u;\n"));
    constants.concat()
        + include_str!("shaders/bindings.wgsl")
        + include_str!("shaders/lz77.wgsl")
        + include_str!("shaders/codes.wgsl")
        + include_str!("shaders/huffman.wgsl")
}

/// An entry point of the shader module.
#[derive(Clone, Copy)]
pub enum Kernel {
    Link,
    Stitch,
    Find,
    Resolve,
    Histogram,
    Codes,
    Measure,
    PrefixSum,
    Pack,
}

impl Kernel {
    pub const ALL: [Self; 9] = [
        Self::Link,
        Self::Stitch,
        Self::Find,
        Self::Resolve,
        Self::Histogram,
        Self::Codes,
        Self::Measure,
        Self::PrefixSum,
        Self::Pack,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Stitch => "stitch",
            Self::Find => "find",
            Self::Resolve => "resolve",
            Self::Histogram => "histogram",
            Self::Codes => "codes",
            Self::Measure => "measure",
            Self::PrefixSum => "prefix_sum",
            Self::Pack => "pack",
        }
    }

    pub fn workgroups(self, block: &Block) -> u32 {
        let Header { start, end, .. } = block.header();
        let segments = (end - start) / SEGMENT + 1;
        match self {
            Self::Link => end.div_ceil(TILE),
            Self::Stitch => end.div_ceil(GROUP),
            Self::Find => (end - start).div_ceil(GROUP),
            Self::Resolve | Self::Measure | Self::Pack => segments.div_ceil(GROUP),
            Self::Histogram => segments,
            Self::Codes | Self::PrefixSum => 1,
        }
    }
}

/// A storage buffer. Its number is its binding in bindings.wgsl.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Input,
    Heads,
    Links,
    Matches,
    Tokens,
    Counts,
    Tables,
    Output,
}

impl Storage {
    pub const ALL: [Self; 8] = [
        Self::Input,
        Self::Heads,
        Self::Links,
        Self::Matches,
        Self::Tokens,
        Self::Counts,
        Self::Tables,
        Self::Output,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Heads => "heads",
            Self::Links => "links",
            Self::Matches => "matches",
            Self::Tokens => "tokens",
            Self::Counts => "counts",
            Self::Tables => "tables",
            Self::Output => "output",
        }
    }

    /// In bytes, for the largest block.
    pub fn size(self) -> u64 {
        u64::from(match self {
            Self::Input => size_of::<Header>() as u32 + WINDOW + BLOCK + SLACK,
            Self::Heads => 4 * ((WINDOW + BLOCK).div_ceil(TILE) << HASH_BITS),
            Self::Links => 4 * (WINDOW + BLOCK),
            Self::Matches | Self::Tokens => 4 * (BLOCK + 1),
            Self::Counts => 4 * SYMBOLS,
            Self::Tables => 4 * (7 * SYMBOLS + GROUP + 3 * (BLOCK / SEGMENT + 1)),
            Self::Output => size_of::<Packing>() as u32 + BLOCK + SLACK,
        })
    }
}

/// The start of `Input` in bindings.wgsl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    start: u32,
    end: u32,
    effort: f32,
}

/// The start of `Output` in bindings.wgsl. The packed bits follow it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Packing {
    pub bits: u32,
    pub uses_fixed_code: u32,
    pub literal_lengths: [u32; FIRST_DISTANCE as usize],
    pub distance_lengths: [u32; (SYMBOLS - FIRST_DISTANCE) as usize],
}

/// A piece of the input.
pub struct Block {
    /// Up to [`WINDOW`] bytes that came before it.
    pub history: Vec<u8>,
    /// Up to [`BLOCK`] bytes.
    pub data: Vec<u8>,
    pub is_last: bool,
    /// How many candidates [`Kernel::Find`] tries at each position.
    pub effort: f32,
}

impl Block {
    pub fn size(&self) -> u64 {
        self.data.len() as u64
    }

    /// What goes into [`Storage::Input`].
    pub fn input(&self) -> Vec<u8> {
        let mut bytes = [
            bytemuck::bytes_of(&self.header()),
            &self.history,
            &self.data,
        ]
        .concat();
        bytes.resize(self.input_size() as usize, 0);
        bytes
    }

    pub fn input_size(&self) -> u64 {
        size_of::<Header>() as u64 + u64::from(self.header().end / 4 * 4 + SLACK)
    }

    /// How much of [`Storage::Output`] this block can fill.
    pub fn output_size(&self) -> u64 {
        (size_of::<Packing>() as u64 + self.size() + u64::from(SLACK)).next_multiple_of(4)
    }

    fn header(&self) -> Header {
        Header {
            start: self.history.len() as u32,
            end: (self.history.len() + self.data.len()) as u32,
            effort: self.effort,
        }
    }
}
