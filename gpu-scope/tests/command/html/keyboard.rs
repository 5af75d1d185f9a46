//! The report by keyboard alone.

use super::{page::Page, traces};

#[test]
fn everything_can_be_reached_by_keys() {
    let mut page = Page::wide();
    page.open(&traces::game(true), &[]);

    page.tab_to("#runs-chart");
    page.press("End ArrowLeft ArrowLeft ArrowLeft");
    page.assert_says("#runs", "frame 7 of 10: 28.0 ms");
    assert_eq!(page.text("#range"), "33.6 ms");
    page.press(". 0");
    page.assert_says("#runs", "frame 8 of 10");

    page.tab_to("#timeline");
    page.press("Enter ArrowRight ArrowDown");
    page.assert_says("#picked", "shadows");
    page.press("ArrowRight ArrowDown");
    page.assert_says(
        "#picked",
        "GPU 2.01 ms, measured CPU 300 µs Thread recorder",
    );
    page.press("f");
    assert_eq!(page.text("#range"), "2.41 ms");
    page.press("j");
    assert_eq!(page.text("#range"), "360 µs");
    page.press("j ] c");
    page.assert_says("#picked", "3 of 10");
    page.wait_until("byId('copy').innerText === 'Copied'");
    assert_eq!(page.clipboard(), "src/blur.rs:7");

    page.tab_to("#histogram");
    page.press("ArrowRight");
    page.assert_says("#picked", "GPU 20.0 ms");
    page.press("Escape");
    assert_eq!(page.text("#picked"), "");
    assert!(page.has_focus("#timeline"));

    let self_time = page.heading("self");
    page.tab_to(&format!("{self_time} button"));
    let view = page.eval("view");
    page.press("Enter ArrowRight");
    assert_eq!(page.texts(".name")[0], "blur");
    page.press("t");

    page.tab_to("#rows tr");
    page.press("Home ArrowDown ArrowDown ArrowLeft");
    assert!(page.has_focus("tr.selected[aria-expanded=false]"));
    assert_eq!(page.texts(".name"), ["frame", "shadows", "post"]);
    page.press("ArrowRight ArrowDown ArrowLeft ArrowDown");
    assert_eq!(page.text(":focus .name"), "blur");
    assert_eq!(page.text("#picked-name"), "blur");
    assert_eq!(page.eval("view"), view, "arrows in the table panned");
    page.press("0 Enter");
    assert_eq!(page.text("#range"), "24.0 ms");

    page.press("/ s h a d Enter Shift+Enter");
    assert_eq!(page.text("#matches"), "10 of 10");
    page.press("Escape ?");
    assert_eq!(page.texts(".name").len(), 4);
    assert!(page.in_sight("#keys"));
    page.assert_says("#keys", "J jump between recording and execution");
}

#[test]
fn the_focus_travels_through_thousands_of_rows_under_fixed_headings() {
    let mut page = Page::wide();
    page.open(&traces::kernels(3000), &[]);
    page.tab_to("#rows tr");
    page.press("End ArrowUp");
    assert_eq!(page.text(":focus .name"), "kernel 2998");
    assert!(page.in_sight("#rows :focus") && page.in_sight("th.scope"));
    assert!(page.texts("#rows tr").len() < 200);

    // The focused row leaves the document, and the keys still go on from it.
    page.eval("scroller.scrollTop = 0");
    page.wait_until("byId('rows').innerText.includes('root')");
    page.press("ArrowUp");
    assert_eq!(page.text(":focus .name"), "kernel 2997");
    assert!(page.in_sight("#rows :focus"));
}
