//! Traces in the shapes that other tools write.

use serde_json::{Value, json};

use super::gpu_scope;

fn slice(category: &str, name: &str, track: [u32; 2], start: u64, length: u64) -> Value {
    let [pid, tid] = track;
    json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start, "dur": length})
}

fn process(pid: u32, name: &str) -> Value {
    json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
}

fn thread(track: [u32; 2], name: &str) -> Value {
    json!({"ph": "M", "name": "thread_name", "pid": track[0], "tid": track[1], "args": {"name": name}})
}

fn summarise(events: &[Value], options: &[&str]) -> Value {
    let args = [&["summary", "--json"], options].concat();
    let output = gpu_scope(&args, &Value::from(events).to_string());
    serde_json::from_str(&output.stdout).expect(&output.stderr)
}

/// Each row's path and count, and its GPU and CPU totals in microseconds.
fn rows(summary: &Value) -> Vec<String> {
    let row = |row: &Value| {
        let path: Vec<String> = serde_json::from_value(row["path"].clone()).unwrap();
        let [gpu, cpu] = ["gpu_total_ns", "cpu_total_ns"].map(|key| {
            row[key]
                .as_u64()
                .map_or("-".into(), |ns| (ns / 1000).to_string())
        });
        format!("{} x{} gpu {gpu} cpu {cpu}", path.join("/"), row["count"])
    };
    summary["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

#[test]
fn an_annotation_is_one_scope_and_no_work() {
    let events = [
        slice("user_annotation", "train", [9, 9], 0, 40),
        slice("user_annotation", "train", [9, 9], 50, 40),
        slice("gpu_user_annotation", "train", [0, 7], 60, 400),
        slice("kernel", "gemm", [0, 7], 60, 30),
        slice("kernel", "gemm", [0, 7], 450, 10),
        slice("gpu_user_annotation", "train", [0, 7], 500, 20),
        slice("kernel", "gemm", [0, 7], 500, 20),
        slice("kernel", "reduce", [0, 8], 100, 5),
        slice("cuda_sync", "Stream Sync", [0, 8], 95, 300),
        slice("cuda_runtime", "cudaDeviceSynchronize", [9, 9], 90, 430),
    ];
    let summary = summarise(&events, &[]);
    let expected = [
        "train x2 gpu 60 cpu 80",
        "train/gemm x3 gpu 60 cpu -",
        "cudaDeviceSynchronize x1 gpu - cpu 430",
        "Stream Sync x1 gpu 0 cpu -",
        "reduce x1 gpu 5 cpu -",
    ];
    assert_eq!(rows(&summary), expected);
    assert_eq!(summary["rows"][0]["derived_span_ns"], 420_000);
    assert_eq!(summary["gpu_busy_ns"], 65_000);
    let wait = json!({"cause": "wait", "path": ["cudaDeviceSynchronize"], "ns": 395_000});
    assert_eq!(summary["idle"][0], wait);
}

#[test]
fn an_annotation_on_two_streams_holds_the_work_of_both() {
    let events = [
        slice("user_annotation", "step", [9, 9], 0, 10),
        slice("gpu_user_annotation", "step", [0, 7], 20, 30),
        slice("gpu_user_annotation", "step", [0, 8], 40, 30),
        slice("Kernel", "gemm", [0, 7], 20, 30),
        slice("Memcpy", "copy", [0, 8], 40, 30),
    ];
    let summary = summarise(&events, &[]);
    assert_eq!(rows(&summary)[0], "step x1 gpu 50 cpu 10");
    assert_eq!(summary["gpu_busy_ns"], 50_000);
}

#[test]
fn tensorflows_first_timeline_lists_an_operation_three_times() {
    for device in ["gpu:1", "device:GPU:1"] {
        let events = [
            slice("Op", "Conv", [1, 0], 0, 7),
            slice("Op", "Conv", [2, 0], 10, 300),
            slice("Op", "Conv", [3, 0], 10, 300),
            slice("Op", "Sort", [1, 0], 8, 2),
            slice("Op", "Sort", [3, 0], 400, 10),
            slice("Op", "Sort", [3, 0], 450, 10),
            slice("Op", "Read", [4, 0], 20, 9),
            process(
                1,
                &format!("/job:localhost/replica:0/task:0/{device} Compute"),
            ),
            process(2, &format!("/{device}/stream:all Compute")),
            process(3, &format!("/{device}/stream:13 Compute")),
            process(4, "/job:localhost/replica:0/task:0/cpu:0 Compute"),
        ];
        let expected = [
            "Conv x1 gpu 300 cpu 7",
            "Sort x1 gpu 20 cpu 2",
            "Sort/Sort x2 gpu 20 cpu -",
            "Read x1 gpu - cpu 9",
        ];
        assert_eq!(rows(&summarise(&events, &[])), expected);
    }
}

#[test]
fn xlas_derived_tracks_go_around_the_work_of_its_streams() {
    let events = [
        process(1, "/device:GPU:0"),
        thread([1, 1], "Stream #13(Compute)"),
        thread([1, 2], "Stream #14(MemcpyH2D)"),
        thread([1, 3], "XLA Modules"),
        thread([1, 4], "Steps"),
        process(2, "GPU Process"),
        slice("", "step", [1, 4], 0, 1000),
        slice("", "jit_f", [1, 3], 100, 500),
        slice("", "fusion", [1, 1], 100, 50),
        slice("", "copy", [1, 2], 120, 10),
        slice("", "fusion", [1, 1], 550, 50),
        slice("gpu", "flush", [2, 1], 700, 5),
    ];
    let summary = summarise(&events, &[]);
    let expected = [
        "step x1 gpu 100 cpu -",
        "step/jit_f x1 gpu 100 cpu -",
        "step/jit_f/fusion x2 gpu 100 cpu -",
        "step/jit_f/copy x1 gpu 10 cpu -",
        "flush x1 gpu - cpu 5",
    ];
    assert_eq!(rows(&summary), expected);
    assert_eq!(summary["gpu_busy_ns"], 100_000);
}

#[test]
fn older_pytorch_files_mark_the_gpu_in_their_ids() {
    let event = |category, name, pid: &str, tid: &str, ts, dur| json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur});
    let events = [
        event("", "linear", "CPU functions", "1", 0, 10),
        event("", "addmm", "CPU functions", "1", 2, 6),
        event("", "linear", "CUDA functions", "0", 5, 90),
        event("", "addmm", "CUDA functions", "0", 7, 80),
        event("user_annotation", "epoch", "0", "stream 7", 100, 500),
        event("", "fill", "0", "stream 7", 100, 20),
    ];
    let expected = [
        "linear x1 gpu 90 cpu 10",
        "linear/addmm x1 gpu 80 cpu 6",
        "epoch x1 gpu 20 cpu -",
        "epoch/fill x1 gpu 20 cpu -",
    ];
    assert_eq!(rows(&summarise(&events, &[])), expected);
}

#[test]
fn async_spans_that_share_an_id_keep_their_own_ends() {
    for [begin, end] in [["b", "e"], ["S", "F"]] {
        let edge = |ph, name: Option<&str>, ts| json!({"ph": ph, "cat": "io", "id": 4, "name": name, "ts": ts});
        let events = [
            edge(begin, Some("fetch"), 0),
            edge(begin, Some("decode"), 20),
            edge(end, Some("fetch"), 30),
            edge(begin, Some("store"), 100),
            edge(end, Some("decode"), 200),
            edge(end, None, 400),
        ];
        let expected = [
            "fetch x1 gpu - cpu 30",
            "decode x1 gpu - cpu 180",
            "store x1 gpu - cpu 300",
        ];
        assert_eq!(rows(&summarise(&events, &[])), expected);
    }
}

#[test]
fn a_guess_is_stated_and_an_option_overrides_it() {
    let events = [
        thread([1, 2], "Render queue"),
        slice("kernel", "page fault", [1, 1], 0, 3),
        slice("pass", "shadows", [1, 2], 10, 40),
    ];
    let guessed = summarise(&events, &[]);
    assert!(
        guessed["assumptions"][0]
            .as_str()
            .unwrap()
            .contains(r#"category "kernel""#)
    );
    for (which, busy) in [
        ("auto", json!(3000)),
        ("all", json!(43_000)),
        ("none", Value::Null),
        ("QUEUE", json!(40_000)),
        ("pass,kernel", json!(43_000)),
    ] {
        assert_eq!(
            summarise(&events, &["--gpu-events", which])["gpu_busy_ns"],
            busy,
            "{which}"
        );
    }
    let trace = Value::from(&events[..]).to_string();
    let refused = gpu_scope(&["summary", "--gpu-events", "pas,cuda"], &trace);
    assert_eq!(refused.code, 2);
    assert!(
        refused
            .stderr
            .contains(r#"contains "cuda"; there are "Render queue""#)
    );
}

#[test]
fn the_option_can_make_work_of_an_annotation() {
    let events = [
        thread([0, 7], "stream 7"),
        slice("gpu_user_annotation", "step", [0, 7], 0, 30),
    ];
    for (which, busy) in [
        ("auto", 0),
        ("stream", 0),
        ("all", 30_000),
        ("annotation", 30_000),
    ] {
        let summary = summarise(&events, &["--gpu-events", which]);
        assert_eq!(summary["gpu_busy_ns"], busy, "{which}");
    }
}

#[test]
fn kernels_that_overlap_on_a_stream_are_siblings() {
    let events = [
        slice("gpu_user_annotation", "graph", [0, 7], 0, 100),
        slice("kernel", "gemm", [0, 7], 0, 100),
        slice("kernel", "bias", [0, 7], 10, 50),
    ];
    let summary = summarise(&events, &[]);
    let expected = [
        "graph x1 gpu 100 cpu -",
        "graph/gemm x1 gpu 100 cpu -",
        "graph/bias x1 gpu 50 cpu -",
    ];
    assert_eq!(rows(&summary), expected);
    assert_eq!(summary["rows"][1]["self_ns"], 100_000);
}

#[test]
fn choosing_the_work_keeps_the_ranges_around_it() {
    let events = [
        slice("user_annotation", "step", [9, 9], 0, 10),
        slice("gpu_user_annotation", "step", [0, 7], 20, 300),
        slice("kernel", "gemm", [0, 7], 20, 30),
    ];
    let chosen = summarise(&events, &["--gpu-events", "kernel"]);
    let expected = ["step x1 gpu 30 cpu 10", "step/gemm x1 gpu 30 cpu -"];
    assert_eq!(rows(&chosen), expected);
}

#[test]
fn a_copy_on_two_combined_tracks_counts_once() {
    let events = [
        process(1, "/device:GPU:0/stream:all Compute"),
        process(2, "/device:GPU:0/memcpy Compute"),
        slice("Op", "MEMCPYHtoD", [1, 0], 10, 30),
        slice("Op", "MEMCPYHtoD", [2, 0], 10, 30),
    ];
    let expected = ["MEMCPYHtoD x1 gpu 30 cpu -"];
    assert_eq!(rows(&summarise(&events, &[])), expected);
}

#[test]
fn an_async_span_can_end_in_another_process_unless_its_id_is_local() {
    for (key, id, expected) in [
        ("id", json!(4), "call x1 gpu - cpu 30"),
        ("id2", json!({"global": "0x4"}), "call x1 gpu - cpu 30"),
        ("id2", json!({"local": "0x4"}), "call x1 gpu - cpu -"),
    ] {
        let edge = |ph, pid, ts| json!({"ph": ph, "name": "call", "pid": pid, "ts": ts, key: id});
        let events = [edge("b", 1, 0), edge("e", 2, 30)];
        assert_eq!(rows(&summarise(&events, &[])), [expected]);
    }
}

#[test]
fn another_tools_event_among_ours_casts_no_doubt_on_them() {
    let mut events: Vec<Value> = serde_json::from_str(&super::frames(2, 500)).unwrap();
    events.push(slice("io", "read", [9, 9], 0, 5));
    let summary = summarise(&events, &[]);
    let assumption = summary["assumptions"][0].as_str().unwrap();
    assert!(
        assumption.starts_with("No event from another tool"),
        "{assumption}"
    );
}

#[test]
fn deep_annotations_around_many_kernels_take_no_longer_than_others() {
    let count = 10_000;
    let seconds = |is_nested: bool| {
        let mut events = Vec::new();
        for nth in 0..count {
            let length = if is_nested { 4 * (count - nth) } else { 3 };
            events.push(slice(
                "gpu_user_annotation",
                "range",
                [0, 7],
                4 * nth,
                length,
            ));
            events.push(slice("kernel", "gemm", [0, 7], 4 * nth + 1, 1));
        }
        let began = std::time::Instant::now();
        let summary = summarise(&events, &["--depth", "1"]);
        assert_eq!(summary["rows"][0]["gpu_total_ns"], count * 1000);
        began.elapsed().as_secs_f64()
    };
    assert!(seconds(true) < 10.0 * seconds(false));
}

#[test]
fn work_at_the_same_time_on_another_device_is_no_repeat() {
    let events = [
        process(1, "/device:GPU:0/stream:all Compute"),
        process(2, "/device:GPU:0/stream:13 Compute"),
        process(3, "/device:GPU:1/stream:all Compute"),
        slice("Op", "Conv", [1, 0], 10, 30),
        slice("Op", "Conv", [2, 0], 10, 30),
        slice("Op", "Conv", [3, 0], 10, 30),
    ];
    assert_eq!(rows(&summarise(&events, &[])), ["Conv x2 gpu 60 cpu -"]);
}
