//! Frames the GPU's bits as DEFLATE blocks (RFC 1951) in a gzip file (RFC 1952).

use crate::plan::{Block, Packing};

/// DEFLATE, no name, no time, an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

const STORED: u32 = 0;
const FIXED_CODE: u32 = 1;
const OWN_CODE: u32 = 2;
const MAX_STORED: usize = u16::MAX as usize;
const STORED_OVERHEAD: usize = 5;

/// A block's code lengths are Huffman coded in their turn. That is a few dozen bytes, so one code
/// serves every block: these are its lengths.
const LENGTH_CODE: [u32; 19] = [3, 7, 6, 5, 4, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 0, 4, 5];
const LENGTH_CODE_ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];
const FEW_ZEROS: usize = 17;
const MANY_ZEROS: usize = 18;

/// One gzip file in the making.
pub struct Gzip {
    stream: BitStream,
    checksum: crc32fast::Hasher,
    size: u64,
}

impl Gzip {
    pub fn new() -> Self {
        let mut stream = BitStream::default();
        stream.put_bytes(&GZIP_HEADER);
        Self {
            stream,
            checksum: crc32fast::Hasher::new(),
            size: 0,
        }
    }

    /// Takes a block and the GPU's output for it, and returns the next bytes of the file.
    pub fn frame(&mut self, block: &Block, gpu_output: &[u8]) -> Vec<u8> {
        let (packing, packed) = gpu_output.split_at(size_of::<Packing>());
        let packing: Packing = bytemuck::pod_read_unaligned(packing);
        let header = block_header(&packing, block.is_last);

        let bits = packing.bits as usize;
        if header.len() + bits <= (block.data.len() + STORED_OVERHEAD) * 8 {
            self.stream.append(header);
            self.stream.put_bits(packed, bits);
        } else {
            self.store(block);
        }

        self.checksum.update(&block.data);
        self.size += block.size();
        if block.is_last {
            let trailer = [self.checksum.clone().finalize(), self.size as u32];
            self.stream
                .put_bytes(trailer.map(u32::to_le_bytes).as_flattened());
        }
        std::mem::take(&mut self.stream.bytes)
    }

    fn store(&mut self, block: &Block) {
        let mut pieces = block.data.chunks(MAX_STORED).peekable();
        while let Some(piece) = pieces.next() {
            let is_last = block.is_last && pieces.peek().is_none();
            let size = piece.len() as u16;
            self.stream.put(is_last.into(), 1);
            self.stream.put(STORED, 2);
            self.stream.put_bytes(&size.to_le_bytes());
            self.stream.put_bytes(&(!size).to_le_bytes());
            self.stream.put_bytes(piece);
        }
    }
}

fn block_header(packing: &Packing, is_last: bool) -> BitStream {
    let mut header = BitStream::default();
    header.put(is_last.into(), 1);
    if packing.uses_fixed_code == 1 {
        header.put(FIXED_CODE, 2);
        return header;
    }

    let literals = without_trailing_zeros(&packing.literal_lengths);
    let distances = without_trailing_zeros(&packing.distance_lengths);
    header.put(OWN_CODE, 2);
    header.put(literals.len() as u32 - 257, 5);
    header.put(distances.len() as u32 - 1, 5);
    header.put(LENGTH_CODE.len() as u32 - 4, 4);
    for symbol in LENGTH_CODE_ORDER {
        header.put(LENGTH_CODE[symbol], 3);
    }

    let lengths = [literals, distances].concat();
    let mut rest = &lengths[..];
    while let Some(&length) = rest.first() {
        let zeros = rest.iter().take(138).take_while(|&&next| next == 0).count();
        let (symbol, covered, extra, extra_bits) = match zeros {
            0..3 => (length as usize, 1, 0, 0),
            3..11 => (FEW_ZEROS, zeros, zeros - 3, 3),
            11.. => (MANY_ZEROS, zeros, zeros - 11, 7),
        };
        header.put(length_code(symbol), LENGTH_CODE[symbol]);
        header.put(extra as u32, extra_bits);
        rest = &rest[covered..];
    }
    header
}

fn without_trailing_zeros(lengths: &[u32]) -> &[u32] {
    let zeros = lengths.iter().rev().take_while(|&&length| length == 0);
    &lengths[..lengths.len() - zeros.count()]
}

/// Codes are handed out by length and then by symbol, and are written first bit first.
fn length_code(symbol: usize) -> u32 {
    let earlier = (LENGTH_CODE.into_iter().zip(0..))
        .filter(|&other| other.0 > 0 && other < (LENGTH_CODE[symbol], symbol));
    let code: u32 = earlier.map(|(length, _)| 1 << (32 - length)).sum();
    code.reverse_bits()
}

/// Bits, packed from the lowest bit of each byte upwards.
#[derive(Default)]
struct BitStream {
    bytes: Vec<u8>,
    pending: u32,
    pending_bits: u32,
}

impl BitStream {
    fn len(&self) -> usize {
        self.bytes.len() * 8 + self.pending_bits as usize
    }

    /// Appends the low `bits` bits of `value`: at most 24.
    fn put(&mut self, value: u32, bits: u32) {
        self.pending |= (value & ((1 << bits) - 1)) << self.pending_bits;
        self.pending_bits += bits;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    fn put_bits(&mut self, source: &[u8], bits: usize) {
        for (&byte, left) in source.iter().zip((1..=bits).rev().step_by(8)) {
            self.put(byte.into(), left.min(8) as u32);
        }
    }

    /// Starts on a byte boundary.
    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(0, (8 - self.pending_bits) % 8);
        self.bytes.extend_from_slice(bytes);
    }

    fn append(&mut self, other: Self) {
        self.put_bits(&other.bytes, other.bytes.len() * 8);
        self.put(other.pending, other.pending_bits);
    }
}
