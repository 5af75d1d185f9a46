//! A plain `GpuProfiler`'s results as a `Trace`.

use std::{ops::Range, time::Duration};

use gpu_scope::Trace;
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};
use wgpu_profiler::{GpuProfiler, GpuTimerQueryResult};

fn result<const N: usize>(
    label: &str,
    time: Option<Range<f64>>,
    inside: [GpuTimerQueryResult; N],
) -> GpuTimerQueryResult {
    GpuTimerQueryResult {
        label: label.into(),
        pid: 1,
        tid: std::thread::current().id(),
        time,
        nested_queries: inside.into(),
    }
}

#[test]
fn times_that_cannot_be_right_get_a_reason() {
    let results = [
        result(
            "zeros",
            Some(0.0..0.0),
            [result("good", Some(9.0..9.5), [])],
        ),
        result("from zero", Some(0.0..9.0), []),
        result("reversed", Some(9.5..9.0), []),
        result("to the end", Some(9.0..u64::MAX as f64 * 1e-9), []),
        result("no number", Some(f64::NAN..9.0), []),
        result("absent", None, []),
        result(
            "around \"two\" \\",
            None,
            [
                result("a", Some(10.0..11.0), []),
                result("b", Some(12.0..13.0), []),
            ],
        ),
        result(
            "around a bad one",
            None,
            [
                result("c", Some(14.0..15.0), []),
                result("d", Some(16.0..0.0), []),
            ],
        ),
    ];
    let trace = Trace::from_wgpu_profiler(&results);
    let expected = lines(&[
        "zeros: invalid-timestamps",
        "  good: measured",
        "from zero: invalid-timestamps",
        "reversed: invalid-timestamps",
        "to the end: invalid-timestamps",
        "no number: invalid-timestamps",
        "absent: unknown",
        "around \"two\" \\: derived",
        "  a: measured",
        "  b: measured",
        "around a bad one: incomplete",
        "  c: measured",
        "  d: invalid-timestamps",
    ]);
    assert_eq!(tree::timings(&trace), expected);
    let good = tree::scope(&trace, "good").gpu_span();
    assert_eq!(good, Some(Duration::ZERO..Duration::from_millis(500)));
    let derived = tree::scope(&trace, "around \"two\" \\").gpu_time();
    assert_eq!(derived, Some(Duration::from_secs(2)));

    let json = trace.to_json();
    serde_json::from_slice::<serde_json::Value>(&json).unwrap();
    assert_eq!(tree::timings(&Trace::read(&json[..]).unwrap()), expected);
}

#[test]
fn real_frames_are_summarised() {
    let gpu = Gpu::new(Tier::InPasses);
    let mut profiler = GpuProfiler::new(&gpu.device, Default::default()).unwrap();
    let mut results = Vec::new();
    for _ in 0..3 {
        gpu.submit(|encoder| {
            gpu.work(&mut profiler.scope("frame", encoder).scope("sky"));
            profiler.resolve_queries(encoder);
        });
        profiler.end_frame().unwrap();
        gpu.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        let period = gpu.queue.get_timestamp_period();
        results.extend(profiler.process_finished_frame(period).unwrap());
    }
    let trace = Trace::from_wgpu_profiler(&results);
    let frame = lines(&["frame: measured", "  sky: measured"]);
    assert_eq!(tree::timings(&trace), frame.repeat(3));
    let summary = trace.summary().to_string();
    let row = summary.lines().find(|line| line.contains("sky")).unwrap();
    assert!(row.split_whitespace().any(|cell| cell == "3"), "{summary}");
}
