use std::{
    fs,
    io::{self, Cursor, Seek, SeekFrom, Write},
};

use serde_json::{Value, json};

use super::{
    EventWriter,
    pages::{PAGE, Pages, Storage},
};
use crate::{Color, Sink, Trace, format::destination, sink::TraceFile, trace::Loss};

fn saved_events(trace: &Trace) -> Vec<Value> {
    let mut file: Value = serde_json::from_slice(&trace.to_json()).unwrap();
    serde_json::from_value(file["traceEvents"].take()).unwrap()
}

fn slices(events: &[Value]) -> Vec<&Value> {
    events.iter().filter(|event| event["ph"] == "X").collect()
}

fn batch(ids: std::ops::Range<u64>) -> Trace {
    let mut trace = Trace::default();
    for id in ids {
        let name = "n".repeat(id as usize * 7 % 190);
        trace.sketch(id, 0, &name).recorded(id, id + 1);
    }
    trace
}

#[test]
fn a_scope_is_a_cpu_event_and_a_gpu_event_joined_by_an_arrow() {
    let mut trace = Trace::default();
    let child = trace.sketch(2, 1, "child");
    child.recorded(1500, 2001).ran(5000, 7000).outermost = true;
    child.bytes = Some(4000);
    child.color = Some(Color::rgb(255, 8, 0));
    let root = trace.sketch(1, 0, "root");
    root.recorded(1000, 3000).derived(5000, 9000, 2000);

    let events = saved_events(&trace);
    let [root, derived, recorded, ran] = slices(&events)[..] else {
        panic!("{events:?}");
    };
    assert_eq!(root["args"], json!({"id": 1, "timing": "derived"}));
    assert_eq!(derived["args"]["busy_ns"], 2000);
    let expected = json!({
        "ph": "X", "cat": "cpu", "pid": 1, "tid": 3, "ts": 1.5, "dur": 0.501, "name": "child",
        "args": {"id": 2, "parent": 1, "timing": "measured", "color": "#ff0800", "bytes": 4000},
    });
    assert_eq!(*recorded, expected);
    let arrow = events.iter().filter(|event| event["cat"] == "flow");
    let ends: Value = arrow
        .map(|e| json!([e["ph"], e["id"], e["tid"], e["ts"]]))
        .collect();
    assert_eq!(ends, json!([["s", 2, 3, 1.5], ["f", 2, ran["tid"], 5.0]]));
    assert_eq!(ran["args"]["bytes_per_second"], 2_000_000_000);
}

#[test]
fn no_arrow_points_back_in_time() {
    let mut trace = Trace::default();
    trace.sketch(1, 0, "").recorded(9, 20).ran(8, 30).outermost = true;
    let events = saved_events(&trace);
    assert!(events.iter().all(|event| event["cat"] != "flow"));
}

#[test]
fn awkward_names_come_back_unchanged() {
    for name in ["", "\"q\"", "a\\b\\", "\0\n\r\t\x1b", "😀</script>", ",\n"] {
        let mut trace = Trace::default();
        trace.sketch(1, 0, name).recorded(0, 1);
        assert_eq!(slices(&saved_events(&trace))[0]["name"], name);
        assert!(!trace.to_json().windows(3).any(|bytes| bytes == br#"\\""#));
    }
}

#[test]
fn a_stream_is_valid_after_every_batch_and_adds_up_its_losses() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let read = || serde_json::from_slice::<Vec<Value>>(&fs::read(&path).unwrap()).unwrap();
    let mut file = TraceFile::create(&path).unwrap();
    assert_eq!(read()[0]["args"]["gpu_scope"]["version"], 1);
    for round in 1..=3 {
        let mut trace = batch(round * 500..(round + 1) * 500);
        trace.sketch(round, 0, &"long".repeat(3000)).recorded(0, 1);
        trace.add_loss(Loss::TooDeep, 2);
        file.write(&trace).unwrap();
        let events = read();
        assert_eq!(slices(&events).len() as u64, round * 501);
        let metadata = events.iter().rev().find_map(|e| e["args"].get("gpu_scope"));
        assert_eq!(metadata.unwrap()["losses"]["too-deep"], round * 2);
        assert_eq!(events.last().unwrap()["cat"], "loss");
    }
}

struct Disk {
    file: Cursor<Vec<u8>>,
    capacity: usize,
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.capacity - self.file.position() as usize {
            0 => Err(io::ErrorKind::StorageFull.into()),
            room => self.file.write(&bytes[..bytes.len().min(room)]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Disk {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

impl Storage for Disk {
    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.file.get_mut().truncate(len as usize);
        Ok(())
    }
}

fn stream_to_disk(capacity: usize) -> (io::Result<()>, Vec<u8>) {
    let file = Cursor::default();
    let mut pages = Pages::new(Disk { file, capacity });
    let mut encoder = EventWriter::default();
    let mut batches = (1..30).map(|n| batch(n * n..(n + 1) * (n + 1)));
    let result = batches.try_for_each(|b| encoder.encode(&b, |events| pages.append(events)));
    (result, pages.storage.file.into_inner())
}

#[test]
fn a_stream_cut_at_any_page_ends_with_a_whole_event() {
    let (result, bytes) = stream_to_disk(usize::MAX);
    result.unwrap();
    assert!(bytes.len() > 40 * PAGE as usize);
    for cut in (PAGE as usize..bytes.len()).step_by(PAGE as usize) {
        serde_json::from_slice::<Value>(&[&bytes[..cut], b"]"].concat()).unwrap();
    }
}

#[test]
fn a_full_disk_leaves_a_valid_file_with_nearly_all_that_fitted() {
    for capacity in (10..60_000).step_by(997).chain([4096, 8192]) {
        let (result, bytes) = stream_to_disk(capacity);
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
        serde_json::from_slice::<Value>(&bytes).unwrap();
        assert!(bytes.len() + 2 * PAGE as usize > capacity);
    }
}

#[test]
fn a_failed_save_keeps_the_old_file_and_names_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    fs::write(&path, "good").unwrap();
    let failed = destination::replace(&path, |mut file| {
        file.write_all(b"half")?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(failed.unwrap_err().to_string().contains("trace.json"));
    assert_eq!(fs::read(&path).unwrap(), b"good");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let error = TraceFile::create(folder.path().join("missing/trace.json")).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
    assert!(error.to_string().contains("missing"));
}

#[cfg(target_os = "linux")]
#[test]
fn links_pipes_and_open_descriptors_are_written_through() {
    use std::os::fd::AsRawFd;

    let folder = tempfile::tempdir().unwrap();
    let [link, target, pipe, log] =
        ["link", "target", "pipe", "log"].map(|n| folder.path().join(n));
    let trace = batch(1..3);
    std::os::unix::fs::symlink("target", &link).unwrap();
    trace.save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(target).unwrap(), trace.to_json());

    fs::write(&log, "before").unwrap();
    let open = destination::append_to(&log).unwrap();
    trace.save(format!("/dev/fd/{}", open.as_raw_fd())).unwrap();
    let expected = [&b"before"[..], &trace.to_json()].concat();
    assert_eq!(fs::read(log).unwrap(), expected);

    let made = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    let mut stream = TraceFile::create(&pipe).unwrap();
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    stream.write(&trace).unwrap();
    drop(stream);
    let events: Vec<Value> = serde_json::from_slice(&reader.join().unwrap()).unwrap();
    assert_eq!(slices(&events).len(), 2);
}
