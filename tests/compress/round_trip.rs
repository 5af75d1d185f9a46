//! The output is standard gzip, small, and the same on both APIs.

use std::{fs, process::Command};

use support::programs::{on_system_lavapipe, succeed};

use crate::{
    APIS, Folder,
    inputs::{self, BLOCK, LOCK_FILE, PROSE, SOURCE},
};

/// Returns the compressed size.
#[track_caller]
fn round_trip(input: &[u8]) -> usize {
    let folder = Folder::with_input(input);
    let [wgpu, ash] = APIS.map(|api| {
        succeed(&mut folder.compress(api));
        folder.assert_restores();
        folder.read("output.gz")
    });
    assert!(wgpu == ash, "the two APIs give different bytes");
    wgpu.len()
}

fn size_by_gzip_1(input: &[u8]) -> usize {
    let folder = Folder::with_input(input);
    succeed(Command::new("gzip").arg("-1n").arg(folder.path("input")));
    folder.read("input.gz").len()
}

#[test]
fn an_empty_file() {
    round_trip(b"");
}

#[test]
fn one_byte() {
    round_trip(b"\xff");
}

#[test]
fn an_executable() {
    let executable = fs::read("/bin/sh").unwrap();
    assert!(round_trip(&executable) < executable.len());
}

#[test]
fn zeros() {
    assert!(round_trip(&vec![0; BLOCK + 1]) < BLOCK / 200);
}

#[test]
fn random_bytes_hardly_grow() {
    for size in [100, BLOCK + 70_000] {
        assert!(round_trip(&inputs::random(size)) <= size + size / 10_000 + 23);
    }
}

#[test]
fn stored_and_packed_blocks_in_turn() {
    round_trip(&[&inputs::log(BLOCK), &inputs::random(BLOCK), PROSE].concat());
}

#[test]
fn rare_symbols() {
    round_trip(&inputs::skewed(BLOCK));
}

#[test]
fn sizes_at_the_ends_of_segments_and_blocks() {
    for size in [1031, 1032, 1033, BLOCK - 1, BLOCK, BLOCK + 2] {
        round_trip(&inputs::copies(size));
    }
}

#[test]
fn fifty_megabytes() {
    round_trip(&inputs::log(50_000_000));
}

#[test]
fn text_is_within_a_fifth_of_gzip_1() {
    let texts = [
        ("a line", PROSE[200..280].to_vec()),
        ("a paragraph", PROSE[200..800].to_vec()),
        ("prose", PROSE.to_vec()),
        ("source", SOURCE.to_vec()),
        ("a lock file", LOCK_FILE.to_vec()),
        ("a log", inputs::log(300_000)),
        ("a short echo", inputs::repeated(b"hello world\n", 200)),
        ("a long echo", inputs::repeated(b"y\n", 300_000)),
        (
            "an echo across blocks",
            inputs::repeated(PROSE, BLOCK * 3 / 2),
        ),
    ];
    for (name, text) in texts {
        let (ours, gzip) = (round_trip(&text), size_by_gzip_1(&text));
        assert!(ours * 5 <= gzip * 6, "{name}: {ours} bytes, gzip -1 {gzip}");
    }
}

#[test]
fn more_effort_gives_a_smaller_file() {
    let folder = Folder::with_input(LOCK_FILE);
    let sizes = ["1", "1.5", "2", "256"].map(|effort| {
        succeed(folder.compress("wgpu").args(["--effort", effort]));
        folder.assert_restores();
        folder.read("output.gz").len()
    });
    assert!(sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
}

#[test]
fn the_systems_lavapipe_gives_the_same_bytes() {
    let folder = Folder::with_input(&inputs::log(BLOCK + 1000));
    succeed(&mut folder.compress("wgpu"));
    let expected = folder.read("output.gz");
    for api in APIS {
        fs::remove_file(folder.path("output.gz")).unwrap();
        succeed(on_system_lavapipe(&mut folder.compress(api)));
        assert!(folder.read("output.gz") == expected, "{api}");
    }
}
