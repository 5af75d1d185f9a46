//! The report on a phone: 400 pixels wide, with fingers only.

use super::{
    page::Page,
    traces::{self, Events},
};

#[test]
fn everything_fits_and_works_by_touch() {
    let mut page = Page::phone();
    page.open(&traces::game(true), &[]);
    assert_eq!(page.eval("document.documentElement.scrollWidth"), 400);
    let cut_off = "[...document.querySelectorAll('#time :is(button, input)')]
        .filter(e => e.getBoundingClientRect().right > byId('time').getBoundingClientRect().right)
        .map(e => e.id).join()";
    assert_eq!(page.eval(cut_off), "");

    assert!(
        page.on_timeline(0, 2).y < 500.0,
        "the GPU's track is far down"
    );

    let seventh = page.along("#runs-chart", 0.65);
    page.tap_at(seventh);
    page.assert_says("#runs", "frame 7 of 10");

    let blur = page.on_timeline(74_000, 2);
    let aside = blur.moved(-80.0, 0.0);
    page.swipe(&[[blur, aside]]);
    assert!((page.on_timeline(74_000, 2).x - aside.x).abs() < 3.0);
    let near = [-30.0, 30.0].map(|right| blur.moved(right, 0.0));
    let far = [-60.0, 60.0].map(|right| blur.moved(right, 0.0));
    page.swipe(&[[near[0], far[0]], [near[1], far[1]]]);
    assert_eq!(page.text("#range"), "16.8 ms");

    let blur = page.on_timeline(80_000, 2);
    page.tap_at(blur);
    page.assert_says("#picked", "GPU 20.0 ms, measured");
    assert_eq!(page.text("#details"), "");
    page.tap("#to-recording");
    assert_eq!(page.text("#range"), "360 µs");
    let uncovered = "canvas.getBoundingClientRect().y + boxOf(picked).y + LEVEL
        <= byId('panel').getBoundingClientRect().y";
    assert_eq!(page.eval(uncovered), true);
    page.tap("#unpick");
    assert_eq!(page.text("#panel"), "");

    // A finger on the timeline still scrolls the page.
    let before = page.number("scrollY");
    let timeline = page.middle("#timeline");
    page.swipe(&[[timeline, timeline.moved(0.0, -300.0)]]);
    page.wait_until(&format!("scrollY > {before} + 200"));
    page.tap("#as-flat");
    assert!(page.in_sight("th[aria-sort]"));
    page.tap("#rows tr:nth-child(3) .scope");
    assert_eq!(page.text("#picked-name"), "shadows");
    assert!(page.in_sight("tr.selected") && page.in_sight("#picked-name"));
}

#[test]
fn names_stay_in_place_tell_rows_apart_and_say_what_has_no_time() {
    let [add, mul] = traces::long_names();
    let mut events = Events::new();
    events.scope(None, &add, 0..10, Some(10..20));
    events.scope(None, &mul, 10..20, Some(20..40));
    events.scope(None, "dropped", 20..30, None);
    let mut page = Page::phone();
    page.open(&events.finish(), &[]);

    let names = page.texts(".name");
    assert!(
        names[0].contains("Add") && names[1].contains("Mul"),
        "{names:?}"
    );
    let clipped =
        "[...document.querySelectorAll('.name')].some(e => e.scrollWidth > e.clientWidth)";
    assert_eq!(page.eval(clipped), false);

    let figures = page.middle("#rows tr:first-child td:nth-child(3)");
    page.swipe(&[[figures, figures.moved(-250.0, 0.0)]]);
    page.wait_until("scroller.scrollLeft > 150");
    assert!(page.in_sight(".name") && page.in_sight(".badge"));
    assert_eq!(page.text("#rows tr:last-child .scope"), "dropped no time");

    page.tap("#rows tr:nth-child(2) .scope");
    assert_eq!(page.text("#picked-name"), mul);
}
