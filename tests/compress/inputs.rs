//! Things to compress. What is random is seeded.

use fastrand::Rng;

/// The compressor's block size.
pub const BLOCK: usize = 1 << 20;

pub const PROSE: &[u8] = include_bytes!("../../LICENSE-APACHE");
pub const SOURCE: &[u8] = include_bytes!("../../examples/compress/main.rs");
pub const LOCK_FILE: &[u8] = include_bytes!("../../Cargo.lock");

pub fn random(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    Rng::with_seed(1).fill(&mut bytes);
    bytes
}

pub fn repeated(piece: &[u8], size: usize) -> Vec<u8> {
    piece.iter().copied().cycle().take(size).collect()
}

pub fn log(size: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(2);
    let lines = (0..).flat_map(|request| {
        let (second, worker) = (request / 100, rng.u8(..4));
        format!("{second:08} INFO [worker-{worker}] GET /api/items status=200 id={request}\n")
            .into_bytes()
    });
    lines.take(size).collect()
}

/// Each byte value is half as common as the one before, which asks for very long codes.
pub fn skewed(size: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(3);
    let pair = |_| [rng.u32(..).trailing_zeros() as u8, rng.u8(64..)];
    (0..size / 2).flat_map(pair).collect()
}

/// Copies of every length from every distance, some from just too far back, between random bytes.
pub fn copies(size: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(4);
    let mut bytes = random(40_000);
    while bytes.len() < size {
        let scale = 1 << rng.u32(..=15);
        let distance = rng.usize(scale / 2..=scale) + 1;
        for _ in 0..rng.usize(1..300) {
            bytes.push(bytes[bytes.len() - distance]);
        }
        bytes.extend((0..rng.usize(..4)).map(|_| rng.u8(..)));
    }
    bytes.truncate(size);
    bytes
}
