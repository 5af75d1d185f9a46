mod tracked;

use std::{io::Write, time::Duration};

use flate2::{Compression, write::GzEncoder};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use crate::{
    Timing, Trace,
    report::{Diff, DiffOptions, DiffTime, Grouping, HtmlReport, Summary},
    sink::{Sink, TraceFile},
    trace::{HostKind, Interval, Loss},
};

const SAVED: &str = include_str!("../../../../tests/fixtures/v1-saved.json");

fn read(text: impl AsRef<[u8]>) -> Trace {
    Trace::read(text.as_ref()).unwrap()
}

fn error(text: impl AsRef<[u8]>) -> String {
    Trace::read(text.as_ref()).unwrap_err().to_string()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each row as its path and its total in nanoseconds.
fn tree(trace: &Trace) -> Vec<String> {
    let summary = trace.summary();
    let rows = summary.rows().map(|row| {
        let total = row.gpu().or(row.cpu()).map(|t| t.total().as_nanos());
        let total = total.map_or("-".into(), |total| total.to_string());
        format!("{} {total}", row.path().join("/"))
    });
    rows.collect()
}

#[test]
fn what_is_read_and_written_again_is_the_same_trace() {
    let mut trace = read(SAVED);
    trace.sketch(900, 0, "timeless \"\\\n\0😀\\");
    let again = read(trace.to_json());
    assert_eq!(again.to_json(), trace.to_json());
    assert_eq!(again.summary().to_string(), trace.summary().to_string());
}

#[test]
fn notes_are_joined_saved_and_streamed() {
    let noted = |key: &str, value: &str| {
        let mut trace = Trace::default();
        trace.set_note(key, value);
        trace
    };
    let batches = [
        noted("commit", "old"),
        noted("null", "null"),
        noted("\"\n\\", "😀\\"),
        noted("commit", "new"),
    ];
    let expected = [("\"\n\\", "😀\\"), ("commit", "new"), ("null", "null")];
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut stream = TraceFile::create(&file).unwrap();
    for batch in &batches {
        assert!(!batch.is_blank());
        stream.write(batch).unwrap();
    }
    assert!(Trace::load(&file).unwrap().notes().eq(expected));
    let joined: Trace = batches.into_iter().collect();
    assert!(read(joined.to_json()).notes().eq(expected));
}

#[test]
fn host_events_come_back_on_their_thread_and_are_no_scopes() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "frame").recorded(0, 100);
    let mut later = Trace::default();
    let spans = [(10, 20), (30, 40), (90, 110)].map(|(start, end)| Interval { start, end });
    for (kind, span) in HostKind::ALL.into_iter().zip(spans) {
        later.add_host_event(kind, kind.description(), 0, span);
    }
    trace.append(later);

    let file: serde_json::Value = serde_json::from_slice(&trace.to_json()).unwrap();
    let events = file["traceEvents"].as_array().unwrap();
    let on_the_thread = events.iter().filter(|event| event["tid"] == 3);
    let phases = on_the_thread.map(|event| &event["ph"]);
    assert!(phases.eq(&["M", "X", "R", "R", "R"]));
    let again = read(trace.to_json());
    assert_eq!((again.len(), again.markers().count()), (1, 0));
    assert_eq!(again.to_json(), trace.to_json());
}

#[test]
fn ordinary_variants_give_the_same_summary() {
    let value: serde_json::Value = serde_json::from_str(SAVED).unwrap();
    let pretty = serde_json::to_string_pretty(&value).unwrap();
    let mut reversed = value["traceEvents"].as_array().unwrap().clone();
    reversed.reverse();
    let array = value["traceEvents"].to_string();
    let unclosed = array.trim_end_matches(']');
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        let units = "\u{feff}".encode_utf16().chain(SAVED.encode_utf16());
        units.flat_map(bytes).collect()
    };
    let (head, tail) = SAVED.as_bytes().split_at(500);
    let variants: [Vec<u8>; 11] = [
        pretty.replace('\n', "\r\n").into(),
        format!("\u{feff}{SAVED}").into(),
        // This puts the edge of the reader's window inside an event.
        format!("{}{SAVED}", " ".repeat((256 << 10) - 777)).into(),
        serde_json::to_vec(&reversed).unwrap(),
        format!("{unclosed},\n").into(),
        format!("{unclosed},]").into(),
        format!("{unclosed}\0\0\0\0").into(),
        SAVED.replace('😀', r"\ud83d\ude00").into(),
        [gzipped(head), gzipped(tail)].concat(),
        utf16(u16::to_le_bytes),
        gzipped(&utf16(u16::to_be_bytes)),
    ];
    let expected = read(SAVED).summary().to_string();
    for (nth, variant) in variants.iter().enumerate() {
        assert_eq!(read(variant).summary().to_string(), expected, "{nth}");
    }
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_events_and_says_so() {
    let mut scopes = 0;
    for cut in (SAVED.find(",\n").unwrap()..SAVED.len() - 3).step_by(7) {
        let trace = read(&SAVED.as_bytes()[..cut]);
        assert!(trace.len() >= scopes);
        scopes = trace.len();
        assert!(trace.losses().any(|loss| loss == (Loss::Unfinished, 1)));
        let honest = |s: crate::trace::TracedScope| s.timing().has_time() == s.gpu_time().is_some();
        assert!(trace.scopes().all(honest));
    }
    assert_eq!(scopes, read(SAVED).len());

    let packed = gzipped(SAVED.as_bytes());
    assert!((1..scopes).contains(&read(&packed[..packed.len() * 2 / 3]).len()));
}

const OTHER_TOOLS: &str = r#"{"other": {"traceEvents": 1}, "traceEvents": [
        {"ph":"E","pid":1,"tid":"io","ts":-9},
        {"ph":"X","pid":1,"tid":1,"ts":-2.5,"dur":"1e0","name":"leaf","args":[NaN]},
        {"ph":"B","pid":1,"tid":1,"ts":-5,"name":"outer"},
        {"ph":"B","pid":1,"tid":1,"ts":-5,"name":"inner"},
        {"ph":"X","pid":1,"tid":"io","ts":-4,"dur":1,"name":"read"},
        {"ph":"E","pid":1,"tid":1,"ts":0},
        {"ph":"E","pid":1,"tid":1,"ts":5},
        {"ph":"B","pid":1,"tid":1,"ts":5,"name":"open"},
        {"ph":"X","pid":1,"tid":1,"ts":6,"dur":0.0015,"name":"last"},
        {"ph":"b","pid":1,"tid":1,"ts":7,"id":"0x1","name":"task"},
        {"ph":"b","pid":1,"tid":1,"ts":8,"id":"0x2","name":"other task"},
        {"ph":"e","pid":1,"tid":2,"ts":9,"id":"0x1"},
        {"ph":"e","pid":1,"tid":2,"ts":12,"id":"0x2"},
        {"ph":"C","name":"counter"}, {}]}"#;

#[test]
fn other_tools_events_nest_by_time_on_each_thread() {
    let trace = read(OTHER_TOOLS);
    let expected = [
        "outer 10000",
        "outer/inner 5000",
        "outer/inner/leaf 1000",
        "read 1000",
        "task 2000",
        "other task 4000",
        "open -",
        "open/last 2",
    ];
    assert_eq!(tree(&trace), expected);
    assert_eq!(trace.losses().collect::<Vec<_>>(), [(Loss::Unfinished, 2)]);
    assert_eq!(trace.summary().gpu_busy(), None);
}

const GPU_TRACKS: &str = r#"[
{"ph":"X","cat":"user_annotation","pid":9,"tid":9,"ts":0,"dur":5,"name":"step"},
{"ph":"X","cat":"gpu_user_annotation","pid":0,"tid":7,"ts":2,"dur":90,"name":"step"},
{"ph":"B","cat":"gpu_user_annotation","pid":0,"tid":7,"ts":3,"name":"step"},
{"ph":"X","cat":"kernel","pid":0,"tid":7,"ts":4,"dur":10,"name":"fill"},
{"ph":"E","pid":0,"tid":7,"ts":30},
{"ph":"X","pid":"/gpu:0/stream:all","ts":50,"dur":10,"name":"step"},
{"ph":"X","pid":"/gpu:0/stream:1","ts":50,"dur":10,"name":"step"},
{"ph":"X","pid":"GPU 0","tid":"Steps","ts":40,"dur":30,"name":"0"}]"#;

const WGPU_PROFILER: &str = r#"{
"traceEvents": [
{ "pid":7, "tid":1, "ts":1766640000000000, "dur":100.1358, "ph":"X", "name":"frame" },
{ "pid":7, "tid":2, "ts":1766640000000000, "dur":50.0679, "ph":"X", "name":"say "hi"" },
{ "pid":7, "tid":1, "ts":1766640000000050, "dur":50.3063, "ph":"X", "name":"two
lines\" },
{ "pid":7, "tid":1, "ts":0, "dur":0, "ph":"X", "name":"unwritten" },
{ "pid":7, "tid":1, "ts":1766640000000200.3, "dur":-5, "ph":"X", "name":"reversed" },
]
}
"#;

#[test]
fn wgpu_profilers_files_are_read_with_all_their_faults() {
    let trace = read(WGPU_PROFILER);
    let expected = [
        "frame 100136",
        "frame/say \"hi\" 50068",
        "frame/two\nlines\\ 50306",
        "reversed -",
        "unwritten -",
    ];
    assert_eq!(tree(&trace), expected);
    let summary = trace.summary();
    assert_eq!(summary.gpu_busy(), Some(Duration::from_nanos(100_306)));
    assert!(summary.untimed().eq([(Timing::Invalid, 2)]));
}

#[test]
fn a_cpu_profiler_with_wgpu_profilers_keys_is_not_taken_for_it() {
    let trace = read(
        r#"{"traceEvents": [
        { "pid":1, "tid":1, "ts":10, "dur":20, "ph":"X", "name":"parse" },
        { "pid":1, "tid":1, "ts":0, "dur":100, "ph":"X", "name":"build" },
        { "pid":1, "tid":2, "ts":90, "dur":20, "ph":"X", "name":"link" }]}"#,
    );
    assert_eq!(
        tree(&trace),
        ["build 100000", "build/parse 20000", "link 20000"]
    );
    assert_eq!(trace.summary().gpu_busy(), None);
}

#[test]
fn reasons_and_losses_from_a_later_release_are_still_counted() {
    let trace = read(
        r#"[{"ph":"M","args":{"gpu_scope":{"version":1,"losses":{"eaten":2,"mislaid":3}}}},
        {"ph":"X","cat":"cpu","ts":0,"dur":1,"name":"a","args":{"id":1,"timing":"on-strike"}}]"#,
    );
    assert!(trace.summary().untimed().eq([(Timing::Other, 1)]));
    assert!(trace.losses().eq([(Loss::Other, 5)]));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let far = format!("[{}{{\"é\" 1}}]", "{\"ph\":\"C\"},\n".repeat(30_000));
    let newer = SAVED.replace(r#""version":1"#, r#""version":2"#);
    let deep = format!(r#"[{{"args":{}"#, "[".repeat(100_000));
    let nested = format!("[{}", r#"{"ph":"B","ts":0},"#.repeat(16_385));
    for (text, expected) in [
        (" \n", "the trace is empty"),
        ("a,b\n1,2", "line 1, column 1: expected a Chrome trace"),
        ("PK\x03\x04", "a zip archive"),
        (r#"{"name": "x"}"#, "no \"traceEvents\" array"),
        (r#"[{"name": "x"}]"#, "no \"ph\" field"),
        ("[1, 2]", "column 2: expected an event"),
        (r#"[{"ph":"X""#, "cut off before"),
        ("[]\n[]", "line 2, column 1: expected nothing after"),
        (
            r#"[ {"ph":"X","dur":1}]"#,
            "column 3: the event has no \"ts\"",
        ),
        (r#"[{"ph":"X","ts":1,"dur":1e99}]"#, "\"dur\" is \"1e99\""),
        ("[\x1b[2J", r#"found "\u{1b}[2J""#),
        (&far, "line 30001, column 6: expected ':'"),
        (&newer, "format version 2, which is newer"),
        (&deep, "JSON is nested over 128 deep"),
        (&nested, "scopes are nested over 16384 deep"),
    ] {
        assert!(error(text).contains(expected), "{}", error(text));
    }
    let endless = std::io::Read::chain(&b"[{\"name\":\""[..], std::io::repeat(b'a'));
    let refused = Trace::read(endless).unwrap_err().to_string();
    assert!(refused.contains("limit of 64 MiB"), "{refused}");
}

fn use_in_every_way(trace: &Trace) {
    let table = trace.summary().to_string();
    assert!(!table.contains(|c: char| c.is_control() && c != '\n'));
    let mut json = Vec::new();
    trace.summary().write_json(&mut json).unwrap();
    serde_json::from_slice::<serde_json::Value>(&json).unwrap();
    let grouping = Grouping::default().by_name(true).skip_warmup(1);
    let by_name = Summary::new(trace, grouping);
    assert!(by_name.gpu_busy() <= Some(by_name.wall_time()));
    let runs = [trace.clone(), trace.clone()];
    let by_wall = DiffOptions::default()
        .grouping(grouping)
        .time(DiffTime::Wall);
    if let Ok(diff) = Diff::of_runs(&runs, &runs, by_wall) {
        assert!(!diff.to_string().contains("Regression"));
        let mut json = Vec::new();
        diff.write_json(&mut json).unwrap();
        serde_json::from_slice::<serde_json::Value>(&json).unwrap();
    }
    HtmlReport::new(trace).write(std::io::sink()).unwrap();
    match Trace::read(&trace.to_json()[..]) {
        Ok(again) => assert_eq!(again.len(), trace.len()),
        // Times at both ends of the range are too far apart once they count from zero.
        Err(error) => assert!(error.to_string().contains("292 years"), "{error}"),
    }
    match Diff::new(trace, trace, DiffOptions::default()) {
        Ok(diff) => assert_eq!(diff.regressions().count(), 0),
        Err(error) => assert!(trace.is_empty(), "{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_damage_to_the_values_causes_a_panic(edits in vec(any::<(Index, Index)>(), 1..12)) {
        const VALUES: [&str; 16] = [
            "0", "1", "2", "-1", "18446744073709551615", "9223372036854775.807",
            "-9223372036854775.808", "null", "\"B\"", "\"E\"", "\"gpu\"", "\"derived\"",
            "\"\\ud800\\u12\"", "\"kernel\"", "[{}]", "\"",
        ];
        let mut text = SAVED.to_owned();
        for (place, value) in edits {
            let starts: Vec<_> = text.match_indices("\":").map(|(at, _)| at + 2).collect();
            let start = *place.get(&starts);
            let len = text[start..].find([',', '}', '{']).unwrap_or(0);
            if !text[start..].starts_with(['{', '[']) {
                text.replace_range(start..start + len, VALUES[value.index(VALUES.len())]);
            }
        }
        match Trace::read(text.as_bytes()) {
            Ok(trace) => use_in_every_way(&trace),
            Err(error) => prop_assert!(error.place.is_some(), "{error}"),
        }
    }

    #[test]
    fn no_damage_to_the_bytes_causes_a_panic(
        file in select(&[SAVED, OTHER_TOOLS, GPU_TRACKS, WGPU_PROFILER][..]),
        packed in any::<bool>(),
        edits in vec(any::<(Index, Index, u8)>(), 1..4),
    ) {
        let mut bytes = if packed { gzipped(file.as_bytes()) } else { file.into() };
        for (at, from, byte) in edits {
            let at = at.index(bytes.len());
            let from = from.index(bytes.len());
            match byte % 4 {
                0 => bytes[at] = byte,
                1 => bytes[at] = bytes[from],
                2 => bytes.truncate(at + 1),
                _ => bytes = [&bytes[..at], &bytes[from..]].concat(),
            }
        }
        match Trace::read(&bytes[..]) {
            Ok(trace) => use_in_every_way(&trace),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
}
