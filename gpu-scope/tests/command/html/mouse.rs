//! The report with a mouse.

use serde_json::json;

use super::{page::Page, traces};
use crate::frames;

#[test]
fn the_timeline_shows_colours_and_details_and_zooms_and_pans() {
    let mut page = Page::wide();
    page.open(&frames(5, 500), &[]);
    let blur = page.on_timeline(1400, 1);
    assert_eq!(page.pixel(blur), json!([0xe0, 0xa0, 0x30, 255]));
    page.hover(blur);
    page.assert_says("#details", "blur GPU 500 µs, measured");

    assert_eq!(page.text("#range"), "4.75 ms");
    page.wheel(blur, 0.0, -300.0);
    page.wait_until("byId('range').innerText === '2.24 ms'");
    assert!((page.on_timeline(1400, 1).x - blur.x).abs() < 3.0);
    let left = blur.moved(-100.0, 0.0);
    page.drag(blur, left);
    assert!((page.on_timeline(1400, 1).x - left.x).abs() < 3.0);
    assert_eq!(page.text("#picked"), "", "a drag is no click");
    page.double_click_at(left);
    assert_eq!(page.text("#range"), "600 µs");
    page.click("#fit");
    assert_eq!(page.text("#range"), "4.75 ms");

    let at_the_far_left = "{ zoom(1e-3, whole.start); return view.start < 0 && view.end > 0 }";
    assert_eq!(page.eval(at_the_far_left), true);

    let background = "getComputedStyle(document.body).backgroundColor";
    let before = page.eval(background);
    page.click("#theme");
    assert_ne!(page.eval(background), before);
}

#[test]
fn the_panel_keeps_a_scope_and_leads_to_its_recording_and_its_peers() {
    let mut page = Page::wide();
    page.open(&traces::game(true), &[]);
    let second_blur = page.on_timeline(15_500, 2);
    page.click_at(second_blur);
    let elsewhere = page.middle("h1");
    page.hover(elsewhere);
    assert_eq!(page.text("#details"), "");
    page.assert_says("#picked", "blur × in frame › post");
    page.assert_says(
        "#picked",
        "GPU 2.01 ms, measured CPU 300 µs Thread recorder",
    );
    page.assert_says("#picked", "2 of 10");
    assert_eq!(page.text("tr.selected .name"), "blur");

    page.click("#copy");
    page.wait_until("byId('copy').innerText === 'Copied'");
    assert_eq!(page.clipboard(), "src/blur.rs:7");

    page.click("#to-recording");
    assert_eq!(
        page.eval("[view.start, view.end]"),
        json!([10_470_000, 10_830_000])
    );
    page.click("#to-execution");
    assert_eq!(
        page.eval("[view.start, view.end]"),
        json!([14_299_000, 16_711_000])
    );

    let bars = "[...byId('histogram').children].map(bar => bar.title).filter(Boolean)";
    let expected = [
        "9 scopes, 2.00 ms to 2.09 ms",
        "1 scope, 20.0 ms to 20.0 ms",
    ];
    assert_eq!(page.eval(bars), json!(expected));
    let outlier = page.along("#histogram", 0.99);
    page.click_at(outlier);
    page.assert_says("#picked", "the slowest of 10");
    assert_eq!(page.text("#range"), "24.0 ms");

    page.click("#unpick");
    assert_eq!(page.text("#picked, tr.selected"), "");
}

#[test]
fn a_bar_of_the_chart_leads_to_its_frame_or_run() {
    let mut page = Page::wide();
    page.open(&traces::game(true), &[]);
    page.assert_says("#runs", "Frame times · 10 frames, median 10.0 ms");
    let seventh = page.along("#runs-chart", 0.65);
    page.hover(seventh);
    page.assert_says(
        "#details",
        "frame 7 of 10: 28.0 ms frame: 24.0 ms on the GPU",
    );
    page.click_at(seventh);
    assert_eq!(
        page.eval("[view.start, view.end]"),
        json!([57_200_000, 90_800_000])
    );

    // With a row picked, the chart shows that row's part, and leads to its scope in a frame.
    page.click("#rows tr:last-child");
    let third = page.along("#runs-chart", 0.25);
    page.hover(third);
    page.assert_says("#details", "blur: 2.02 ms on the GPU");
    page.click_at(third);
    page.assert_says("#picked", "GPU 2.02 ms");

    page.open(&traces::game(true), &["--skip-warmup", "7"]);
    page.assert_says("#runs", "3 frames, median 10.0 ms");
    assert_eq!(page.text("#slowest-run"), "slowest: 10.0 ms");

    page.open(&traces::game(false), &[]);
    page.assert_says(
        "#runs",
        "GPU time of each “frame” · 10 runs, median 6.00 ms",
    );
    page.click("#slowest-run");
    assert_eq!(
        page.eval("[view.start, view.end]"),
        json!([59_600_000, 88_400_000])
    );
}

#[test]
fn the_table_sorts_folds_and_goes_flat_for_self_time() {
    let mut page = Page::wide();
    page.open(&traces::game(true), &[]);
    assert_eq!(
        page.column("max"),
        ["24.0 ms", "1.50 ms", "21.0 ms", "20.0 ms"]
    );
    let max = page.heading("max");
    page.click(&max);
    assert_eq!(page.texts(".name"), ["frame", "post", "blur", "shadows"]);

    let self_time = page.heading("self");
    page.click(&self_time);
    assert_eq!(page.texts(".name"), ["blur", "frame", "shadows", "post"]);
    page.assert_says("#rows tr:first-child", "blur in post ‹ frame");
    page.click("#as-tree");
    assert_eq!(page.texts(".name"), ["frame", "shadows", "post", "blur"]);
    page.click("#rows tr:nth-child(3) .fold");
    assert_eq!(page.texts(".name"), ["frame", "shadows", "post"]);
    page.click("#as-flat");
    assert_eq!(page.texts(".name"), ["blur", "frame", "shadows", "post"]);

    let blur = page.middle("#rows tr:first-child");
    page.double_click_at(blur);
    assert_eq!(page.text("#range"), "24.0 ms");
}
