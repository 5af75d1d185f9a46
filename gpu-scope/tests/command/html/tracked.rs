//! What the report shows of a tracker's work, and of its absence.

use std::fs;

use super::page::Page;
use crate::{SAVED, TRACKED};

#[test]
fn a_tracked_report_has_counts_origins_and_loose_work() {
    let trace = fs::read_to_string(TRACKED).unwrap();
    let mut page = Page::wide();
    page.open(&trace, &[]);
    page.assert_says("#figures", "GPU busy 14.5 ms");
    page.assert_says("#figures", "Outside every scope 2.50 ms 17.2% of busy");
    assert_eq!(page.texts("td.scope")[2], "shadows label");
    assert_eq!(page.column("draws")[..4], ["84", "", "24", "60"]);
    assert_eq!(page.column("throughput")[1], "8.00 GB/s");
    assert_eq!(page.column("GPU total")[0], "~10.0 ms");
    assert!(page.column("GPU total").contains(&"≥2.00 ms".into()));

    page.click("tr[data-row='2'] td.scope");
    page.assert_says("#picked", "Commands 12 draws, 1 bind Origin a debug group");
    assert!(page.texts("#source-line").is_empty());
    page.press("/");
    page.type_text("outside");
    page.press("Enter");
    page.assert_says("#picked", "in no row GPU 1.25 ms, measured Queue graphics");
    let drawn = page.drawn_text();
    assert!(drawn.contains(&"work outside every scope".into()));

    page.open(&trace, &["--skip-warmup", "1"]);
    page.press("/");
    page.type_text("outside");
    assert_eq!(page.text("#matches"), "1 found");
}

#[test]
fn work_with_no_scope_at_all_is_on_the_timeline() {
    let trace = r#"[{"ph":"M","args":{"gpu_scope":{"version":1,"tracked":true}}},
        {"ph":"R","cat":"work","pid":2,"tid":3,"ts":5,"args":{"duration_ns":9000,"outside":true}}]"#;
    let mut page = Page::wide();
    page.open(trace, &[]);
    page.assert_says("#empty", "GPU_SCOPE=all");
    page.assert_says("#wall", "9.00 µs 100.0% GPU busy outside every scope");
    let drawn = page.drawn_text();
    assert!(drawn.contains(&"work outside every scope".into()));
}

#[test]
fn with_no_tracker_derived_times_are_lower_bounds() {
    let mut page = Page::wide();
    page.open(&fs::read_to_string(SAVED).unwrap(), &[]);
    assert_eq!(page.column("GPU total")[..2], ["≥3.40 ms", "2.40 ms"]);
    page.assert_says("#notes", "GPU busy is a lower bound");
    page.assert_says("#notes", "request_device");
    page.click("tr[data-row='0'] td.scope");
    page.assert_says("#picked", "GPU ≥1.70 ms, derived, a lower bound");
    page.assert_says("#spread", "median ≥1.70 ms");
}
