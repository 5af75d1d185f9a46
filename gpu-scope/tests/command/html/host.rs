//! What the report takes from the summary: where the wall time went, and scopes on the host.

use gpu_scope::{
    Trace,
    report::{Grouping, HtmlReport},
};

use super::{page::Page, traces::Events};

#[test]
fn a_job_that_is_slow_on_the_host_says_where_its_time_went() {
    let mut events = Events::new();
    events.tracked_with_note("commit", "3f2a9c1");
    events.reason = "nothing-timed";
    events.scope(None, "parse", 0..5000, None);
    events.bytes(1_000_000);
    events.scope(None, "set up", 5000..8900, None);
    events.host_event("pipeline", "vkCreateComputePipelines", 5000..8000);
    events.scope(None, "kernel", 8900..9000, Some(9000..10_000));
    events.host_event("wait", "vkWaitForFences", 9000..10_000);
    let mut page = Page::wide();
    page.open(&events.finish(), &[]);

    assert_eq!(page.text("#trace-notes"), "commit = 3f2a9c1");
    page.assert_says(
        "#figures",
        "Wall time 10.0 ms GPU busy 1.00 ms 10.0% GPU idle 9.00 ms",
    );
    let parts = [
        "1.00 ms 10.0% GPU busy",
        "5.00 ms 50.0% idle: CPU in parse",
        "3.00 ms 30.0% idle: CPU creating pipelines, in set up",
        "900 µs 9.0% idle: CPU in set up",
        "100 µs 1.0% idle: CPU in kernel",
    ];
    assert_eq!(page.texts("#wall li"), parts);

    assert_eq!(
        page.texts("td.scope"),
        ["parse host", "set up host", "kernel"]
    );
    assert_eq!(page.column("throughput"), ["200 MB/s CPU", "", ""]);
    assert_eq!(page.column("CPU self"), ["5.00 ms", "3.90 ms", "100 µs"]);
    assert!(!page.text("body").contains("no time"));

    page.click("#wall button");
    page.assert_says(
        "#picked",
        "CPU 5.00 ms, with no GPU work Bytes 1.00 MB at 200 MB/s CPU",
    );
    page.press("/");
    page.type_text("fences");
    page.press("Enter");
    page.assert_says(
        "#picked",
        "Kind waiting for the GPU CPU 1.00 ms Thread main",
    );
    assert!(page.drawn_text().contains(&"vkWaitForFences".into()));
}

#[test]
fn by_name_a_scope_inside_its_namesake_counts_once_in_the_chart() {
    let mut events = Events::new();
    for at in [0, 1000] {
        let outer = events.scope(None, "scan", at..at + 20, Some(at + 100..at + 600));
        events.scope(Some(outer), "scan", at..at + 10, Some(at + 100..at + 400));
        events.mark("frame", "frame", at + 1000);
    }
    let trace = Trace::read(events.finish().as_bytes()).unwrap();
    let mut report = Vec::new();
    let by_name = HtmlReport::new(&trace).grouping(Grouping::default().by_name(true));
    by_name.write(&mut report).unwrap();
    let mut page = Page::wide();
    page.show(&report);
    assert_eq!(page.column("GPU total"), ["1.00 ms"]);
    let first_frame = page.along("#runs-chart", 0.25);
    page.hover(first_frame);
    page.assert_says("#details", "scan: 500 µs on the GPU");
}

#[test]
fn work_that_ran_untimed_does_not_pass_for_idle_time() {
    let mut events = Events::new();
    events.scope(None, "timed", 0..0, Some(0..1000));
    events.reason = "out-of-queries";
    events.scope(None, "untimed", 1000..4000, None);
    let mut page = Page::wide();
    page.open(&events.finish(), &[]);
    let parts = [
        "1.00 ms 25.0% GPU busy at least",
        "3.00 ms 75.0% idle or untimed: CPU in untimed",
    ];
    assert_eq!(page.texts("#wall li"), parts);
    page.assert_says("#figures", "GPU idle or untimed 3.00 ms");
}
