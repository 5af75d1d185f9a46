//! Traces of unusual shapes.

use std::collections::BTreeSet;

use serde_json::json;

use super::{page::Page, traces::Events};
use crate::{HOSTILE, frames};

#[test]
fn users_text_stays_text() {
    let mut events = Events::new();
    events.start_thread(2, HOSTILE);
    for at in [0, 100] {
        let outer = events.scope(None, HOSTILE, at..at + 50, Some(at + 50..at + 90));
        events.scope(
            Some(outer),
            "__proto__",
            at..at + 10,
            Some(at + 50..at + 60),
        );
    }
    events.mark("marker", HOSTILE, 70);
    events.tracked_with_note("commit", HOSTILE);
    let mut page = Page::wide();
    page.open(&events.finish(), &[]);
    let start = &HOSTILE[..40];
    let scope = page.on_timeline(75, 0);
    page.click_at(scope);
    page.hover(scope.moved(1.0, 0.0));
    for place in [
        "#rows",
        "#details",
        "#picked-name",
        "#picked-facts",
        "#source",
        "#trace-notes",
    ] {
        page.assert_says(place, start);
    }
    assert!(!page.text("body").contains('\x1b'));

    page.press("/");
    page.type_text("<img");
    page.press("Enter Enter");
    page.assert_says("#picked", "Kind marker");
    assert_eq!(
        page.eval("[window.ran, document.images.length]"),
        json!([null, 0])
    );
}

#[test]
fn queues_are_in_view_beside_twelve_threads_whose_names_can_be_read() {
    let mut events = Events::new();
    for nth in 1..=12 {
        events.start_thread(nth + 1, &format!("Compute Task Pool worker ({nth})"));
        let gpu = 1000 * nth..1000 * nth + 900;
        let outer = events.scope(None, &format!("job{nth}"), 0..100, Some(gpu.clone()));
        events.scope(Some(outer), "step", 0..50, Some(gpu));
    }
    let mut page = Page::wide();
    page.open(&events.finish(), &[]);
    let last = "Compute Task Pool worker (12)".to_string();
    let drawn = page.drawn_text();
    for text in ["graphics", "job12", "Compute Task Pool worker (2)"] {
        assert!(drawn.iter().any(|drawn| drawn == text), "{drawn:?}");
    }
    assert!(!drawn.contains(&last));
    let job = page.on_timeline(12_400, 0);
    page.click_at(job);
    page.click("#to-recording");
    assert!(page.drawn_text().contains(&last));
}

#[test]
fn long_names_that_differ_in_several_places_read_differently() {
    let filler = "detail::".repeat(20);
    let mut events = Events::new();
    for nth in 0..8 {
        let functor = ["Add", "Mul"][nth as usize % 2];
        let number = ["float", "half"][nth as usize / 2 % 2];
        let size = 128 + nth / 4;
        let name = format!(
            "void launcher<lib::ops::{functor}, {filler}{number}, {filler}{size}>({filler})"
        );
        events.scope(None, &name, nth..nth + 1, Some(nth + 10..nth + 11));
    }
    let mut page = Page::wide();
    page.open(&events.finish(), &[]);
    let names = BTreeSet::from_iter(page.texts(".name"));
    assert_eq!(names.len(), 8, "{names:#?}");
}

#[test]
fn a_trace_says_that_it_is_empty_or_an_hour_long_or_only_on_the_cpu() {
    let mut page = Page::wide();
    page.open("[]", &[]);
    page.assert_says("#empty", "This trace is empty");
    assert_eq!(page.text("main"), "");
    page.open(&frames(3, 500), &["--skip-warmup", "3"]);
    page.assert_says("#empty", "Nothing is left after the warm-up");

    let hour = 3_600_000_000;
    let mut events = Events::new();
    let job = events.scope(None, "job", 0..10, Some(0..hour));
    events.scope(Some(job), "last", 1..2, Some(hour - 100..hour - 50));
    page.open(&events.finish(), &[]);
    assert_eq!(page.column("GPU total"), ["1 h 0 min", "50.0 µs"]);
    assert!(page.drawn_text().contains(&"0:30:00".into()));
    page.press("/ l Enter");
    assert!(page.drawn_text().contains(&"0:59:59.99992".into()));

    // Its times count from 1970, which is more nanoseconds than JavaScript can tell apart.
    let step = |nth: u64| {
        let ts = 1_700_000_000_000_001 + nth * 10;
        json!({"ph": "X", "name": format!("step_{nth}"), "ts": ts, "dur": nth + 1})
    };
    page.open(&json!([step(0), step(1), step(2)]).to_string(), &[]);
    assert_eq!(page.column("max"), ["1.00 µs", "2.00 µs", "3.00 µs"]);
    assert_eq!(page.eval("extent.end - extent.start"), 23_000);
    page.assert_says("#runs", "CPU time of each “step_#” · 3 runs");
    page.click("#rows tr");
    page.assert_says("#picked", "CPU 1.00 µs");
    assert_eq!(page.text("#jumps, #source-line, .badge"), "");
}

#[test]
fn a_picture_takes_at_most_one_shape_for_each_pixel_of_a_level() {
    let mut page = Page::wide();
    page.open(&frames(10_000, 500), &[]);
    // Each shape asks for its paint.
    let count =
        "{ let n = 0; const paint = paintOf; paintOf = s => (n++, paint(s)); draw(); return n }";
    let shapes = page.number(count);
    assert!((1000.0..2000.0).contains(&shapes), "{shapes}");
}
