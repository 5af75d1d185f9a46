//! The annotations, as the trace, RenderDoc and the validation layer see them.

use std::{
    collections::{BTreeMap, HashSet},
    process::Command,
};

use serde_json::Value;
use support::{
    programs::{exit_with, on_system_lavapipe, succeed},
    renderdoc::{self, Marker},
    validation,
};

use crate::{
    APIS, Folder,
    inputs::{self, BLOCK, PROSE},
};

const ROOT: &str = "compress\n";
const ONE_BLOCK: &str = "  block
    upload
    LZ77
      LZ77 build
        link
        stitch
      LZ77 find
      LZ77 resolve
    Huffman
      Huffman histogram
      Huffman codes
      Huffman scan
        measure
        prefix_sum
      Huffman pack
    readback
";
const DISPATCHES: [&str; 9] = [
    "/compress/block/LZ77/LZ77 build/link",
    "/compress/block/LZ77/LZ77 build/stitch",
    "/compress/block/LZ77/LZ77 find",
    "/compress/block/LZ77/LZ77 resolve",
    "/compress/block/Huffman/Huffman histogram",
    "/compress/block/Huffman/Huffman codes",
    "/compress/block/Huffman/Huffman scan/measure",
    "/compress/block/Huffman/Huffman scan/prefix_sum",
    "/compress/block/Huffman/Huffman pack",
];

fn two_blocks() -> Folder {
    Folder::with_input(&inputs::log(BLOCK + 5000))
}

/// The trace's events of one category, in the order of their start.
fn events(folder: &Folder, category: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let all = trace.get("traceEvents").unwrap_or(&trace);
    let mut events = all.as_array().unwrap().clone();
    events.retain(|event| event["ph"] == "X" && event["cat"] == category);
    events.sort_by(|a, b| f64::total_cmp(&a["ts"].as_f64().unwrap(), &b["ts"].as_f64().unwrap()));
    events
}

fn outline(events: &[Value], parent: &Value, depth: usize) -> String {
    let children = events
        .iter()
        .filter(|event| event["args"]["parent"] == *parent);
    let subtree = |event: &Value| {
        let below = outline(events, &event["args"]["id"], depth + 1);
        "  ".repeat(depth) + event["name"].as_str().unwrap() + "\n" + &below
    };
    children.map(subtree).collect()
}

#[track_caller]
fn assert_traced(folder: &Folder, expected: &str) {
    // Every scope has a GPU event too, so every scope has a GPU time.
    let (cpu, gpu) = (events(folder, "cpu"), events(folder, "gpu"));
    assert_eq!(outline(&cpu, &Value::Null, 0), expected);
    assert_eq!(gpu.len(), cpu.len());
}

#[test]
fn both_apis_give_the_same_timed_tree() {
    let folder = two_blocks();
    for api in APIS {
        let summary = succeed(&mut folder.compress(api)).stdout;
        assert!(summary.contains("LZ77 find"), "{summary}");
        assert_traced(&folder, &[ROOT, ONE_BLOCK, ONE_BLOCK].concat());

        let finds = events(&folder, "gpu")
            .into_iter()
            .filter(|event| event["name"] == "LZ77 find");
        let bytes: Vec<_> = finds.map(|event| event["args"]["bytes"].clone()).collect();
        assert_eq!(bytes, [BLOCK, 5000]);
    }
}

#[test]
fn wgpu_profiler_gives_that_tree_too() {
    let folder = two_blocks();
    let timer = ["--timer", "wgpu-profiler"];
    validation::succeed_silently(folder.compress("wgpu").args(timer));
    assert_traced(&folder, &[ROOT, ONE_BLOCK, ONE_BLOCK].concat());
    assert!(String::from_utf8_lossy(&folder.read("trace.json")).contains("timed by wgpu-profiler"));
    folder.assert_restores();

    let refusal = exit_with(1, folder.compress("ash").args(timer)).stderr;
    assert!(refusal.contains("needs --api wgpu"), "{refusal}");
}

#[test]
fn the_systems_lavapipe_gives_that_tree_too() {
    let folder = Folder::with_input(PROSE);
    for api in APIS {
        succeed(on_system_lavapipe(&mut folder.compress(api)));
        assert_traced(&folder, &[ROOT, ONE_BLOCK].concat());
    }
}

#[test]
fn repeat_gives_more_samples_and_one_output() {
    let folder = Folder::with_input(PROSE);
    for api in APIS {
        succeed(folder.compress(api).args(["--repeat", "3"]));
        assert_traced(&folder, &[ROOT, ONE_BLOCK].concat().repeat(3));
        folder.assert_restores();
    }
}

#[test]
fn the_validation_layer_is_silent() {
    let folder = two_blocks();
    for api in APIS {
        validation::succeed_silently(folder.compress(api).args(["--repeat", "2"]));
        folder.assert_restores();
    }
}

#[track_caller]
fn assert_one_color_per_depth(capture: &Marker) {
    let mut by_depth = BTreeMap::new();
    for (depth, marker) in capture.descendants() {
        assert!(marker.color.is_some(), "{} has no colour", marker.name);
        let color = *by_depth.entry(depth).or_insert(marker.color);
        assert_eq!(marker.color, color, "{} at depth {depth}", marker.name);
    }
    let distinct: HashSet<_> = by_depth.values().collect();
    assert_eq!(distinct.len(), by_depth.len(), "{by_depth:?}");
}

/// The path of markers above each dispatch.
fn dispatches(marker: &Marker, path: &str) -> Vec<String> {
    let below = |child: &Marker| dispatches(child, &format!("{path}/{}", child.name));
    let mut paths = vec![path.to_owned(); marker.work];
    paths.extend(marker.children.iter().flat_map(below));
    paths
}

/// Captures a run over two blocks, and checks what holds on every driver.
#[track_caller]
fn captured(folder: &Folder, command: &Command) -> Marker {
    let capture = renderdoc::capture(command, "compress");
    folder.assert_restores();
    assert_eq!(dispatches(&capture, ""), DISPATCHES.repeat(2));
    assert_one_color_per_depth(&capture);
    capture
}

#[test]
fn renderdoc_shows_the_wgpu_tree() {
    let folder = two_blocks();
    let capture = captured(&folder, &folder.compress("wgpu"));

    // Where the driver needs labels kept within passes, each pass repeats its whole path instead.
    let printed = succeed(&mut folder.compress("wgpu"));
    if !printed.stderr.contains("labels are kept within passes") {
        // wgpu has no labels on queues, so the root is opened again in each submit.
        assert_eq!(capture.outline(), [ROOT, ONE_BLOCK].concat().repeat(2));
    }
}

#[test]
fn renderdoc_shows_the_ash_tree() {
    let folder = two_blocks();
    let capture = captured(&folder, &folder.compress("ash"));
    assert_eq!(capture.outline(), [ROOT, ONE_BLOCK, ONE_BLOCK].concat());
    for name in ["compute", "upload", "prefix_sum"] {
        let objects = &capture.objects;
        assert!(objects.contains(&name.into()), "{name} in {objects:?}");
    }
}

#[test]
fn renderdoc_shows_each_dispatchs_path_on_the_systems_lavapipe() {
    let folder = two_blocks();
    for api in APIS {
        captured(&folder, on_system_lavapipe(&mut folder.compress(api)));
    }
}
