//! Search, and showing a match wherever its row is.

use super::{page::Page, traces};

#[test]
fn the_current_match_is_marked_and_no_tooltip_outlives_its_scope() {
    let mut page = Page::wide();
    page.open(&traces::game(true), &[]);
    let blur = page.on_timeline(5500, 2);
    let shadows = page.on_timeline(2700, 1);
    let lit = [page.pixel(blur), page.pixel(shadows)];
    page.click("#rows tr:first-child .fold");
    page.click("#search");
    page.type_text("BLU");
    assert_eq!(page.text("#matches"), "10 found");
    assert_eq!(page.texts(".name"), ["frame", "post", "blur"]);
    assert_eq!(page.pixel(blur), lit[0]);
    assert_ne!(page.pixel(shadows), lit[1]);

    page.press("Enter");
    let first_match = page.on_timeline(5500, 2);
    page.hover(first_match);
    page.assert_says("#details", "GPU 2.00 ms");
    page.press("Enter");
    assert_eq!(page.text("#matches"), "2 of 10");
    assert!(!page.text("#details").contains("2.00 ms"));
    page.assert_says("#picked", "GPU 2.01 ms");

    let elsewhere = page.middle("h1");
    page.hover(elsewhere);
    page.click("#fit");
    let second_edge = page.on_timeline(15_500, 2).moved(0.0, 3.0);
    let third_edge = page.on_timeline(25_500, 2).moved(0.0, 3.0);
    assert_eq!(page.pixel(second_edge)[3], 255, "no outline");
    assert_eq!(page.pixel(third_edge)[3], 0);

    // A row that is folded during the search opens again for the next match.
    page.click("#rows tr:first-child .fold");
    page.click("#next-match");
    assert!(page.in_sight("tr.selected"));
}

#[test]
fn a_far_row_is_shown_for_a_match_and_for_a_click() {
    let mut page = Page::wide();
    page.open(&traces::kernels(800), &[]);
    page.press("/");
    page.type_text("kernel");
    page.press("Shift+Enter");
    assert_eq!(page.text("tr.selected .name"), "kernel 799");
    assert!(page.in_sight("tr.selected") && page.in_sight("#search"));

    page.press("Escape Escape 0");
    let kernel = page.on_timeline(800 + 500 * 810 + 250, 1);
    page.click_at(kernel);
    let name = page.text("#picked-name");
    assert!(
        ["kernel 499", "kernel 500", "kernel 501"].contains(&&*name),
        "{name}"
    );
    assert_eq!(page.text("tr.selected .name"), name);
    assert!(page.in_sight("tr.selected"));

    // Under merged numbers, both the scope's own name and its row's are found.
    page.open(&traces::kernels(800), &["--merge-numbers"]);
    page.press("/");
    page.type_text("kernel 777");
    page.press("Enter");
    assert_eq!(page.text("#picked-name"), "kernel 777");
    assert_eq!(page.text("tr.selected .name"), "kernel #");
    page.press("Escape /");
    page.type_text("kernel #");
    assert_eq!(page.text("#matches"), "800 found");
    page.type_text("?");
    assert_eq!(page.text("#matches"), "No match");
}
