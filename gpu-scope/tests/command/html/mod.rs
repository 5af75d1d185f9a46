//! The HTML report in a real browser.

use serde_json::{Value, json};

use crate::{HOSTILE, browser::Browser, frames, gpu_scope};

type Point = (f64, f64);

fn mouse(browser: &mut Browser, kind: &str, (x, y): Point, button: &str) {
    let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
    browser.call("Input.dispatchMouseEvent", event);
}

fn point(browser: &mut Browser, code: &str) -> Point {
    serde_json::from_value(browser.eval(code)).unwrap()
}

fn click(browser: &mut Browser, selector: &str) {
    let rect = format!("document.querySelector('{selector}').getBoundingClientRect()");
    let at = point(browser, &format!("[{rect}.right - 9, {rect}.y + 9]"));
    mouse(browser, "mousePressed", at, "left");
    mouse(browser, "mouseReleased", at, "left");
}

/// Where on the canvas the second level is drawn at this many microseconds, below its text.
fn on_canvas(micros: u64) -> String {
    format!("[xOf({micros}e3), lanes[0].levelsTop + 2 * LEVEL - 3]")
}

fn on_page(browser: &mut Browser, micros: u64) -> Point {
    let (x, y) = point(browser, &on_canvas(micros));
    let (left, top) = point(browser, "(r => [r.x, r.y])(canvas.getBoundingClientRect())");
    (left + x, top + y)
}

fn pixel(browser: &mut Browser, micros: u64) -> Value {
    let at = on_canvas(micros);
    browser.eval(&format!(
        "[...canvas.getContext('2d').getImageData(...{at}, 1, 1).data]"
    ))
}

fn text(browser: &mut Browser, id: &str) -> String {
    serde_json::from_value(browser.eval(&format!("byId('{id}').innerText"))).unwrap()
}

#[test]
fn the_report_zooms_pans_searches_sorts_and_keeps_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    let made = gpu_scope(
        &["report", "-", "-o", page.to_str().unwrap()],
        &frames(5, 500),
    );
    assert_eq!(made.code, 0, "{}", made.stderr);
    let browser = &mut Browser::start(folder.path(), &["--disable-gpu"]);
    browser.open(&page);
    let in_its_color = json!([0xe0, 0xa0, 0x30, 255]);
    assert_eq!(pixel(browser, 1400), in_its_color);

    let blur = on_page(browser, 1400);
    mouse(browser, "mouseMoved", blur, "none");
    let details = text(browser, "details");
    assert!(
        details.contains("blur") && details.contains("500 µs, measured"),
        "{details}"
    );
    let hostile = on_page(browser, 1600);
    mouse(browser, "mouseMoved", hostile, "none");
    assert!(text(browser, "details").contains(&HOSTILE[..40]));
    assert!(text(browser, "rows").contains(&HOSTILE[..40]));

    assert_eq!(text(browser, "range"), "4.75 ms");
    let wheel =
        json!({"type": "mouseWheel", "x": blur.0, "y": blur.1, "deltaX": 0, "deltaY": -300});
    browser.call("Input.dispatchMouseEvent", wheel);
    assert_eq!(text(browser, "range"), "2.24 ms");
    assert!((on_page(browser, 1400).0 - blur.0).abs() < 3.0);
    let left = (blur.0 - 100.0, blur.1);
    mouse(browser, "mousePressed", blur, "left");
    mouse(browser, "mouseMoved", left, "left");
    mouse(browser, "mouseReleased", left, "left");
    assert!((on_page(browser, 1400).0 - left.0).abs() < 3.0);
    click(browser, "#fit");
    assert_eq!(text(browser, "range"), "4.75 ms");

    let at_the_far_left = "{ zoom(1e-3, whole.start); return view.start < 0 && view.end > 0 }";
    assert_eq!(browser.eval(at_the_far_left), true);
    click(browser, "#fit");

    let second_row = "byId('rows').children[1].innerText.includes('blur')";
    assert_eq!(browser.eval(second_row), true);
    click(browser, "th:nth-child(3)");
    click(browser, "th:nth-child(3)");
    assert_eq!(browser.eval(second_row), false);

    click(browser, "#search");
    browser.call("Input.insertText", json!({"text": "BLU"}));
    assert!(text(browser, "matches").starts_with("5 found"));
    assert_eq!(browser.eval("byId('rows').children.length"), 2);
    assert_eq!(pixel(browser, 1400), in_its_color);
    assert_ne!(pixel(browser, 1600), in_its_color);
    browser.call(
        "Input.dispatchKeyEvent",
        json!({"type": "keyDown", "key": "Enter"}),
    );
    assert_eq!(text(browser, "range"), "600 µs");

    let background = "getComputedStyle(document.body).backgroundColor";
    let before = browser.eval(background);
    click(browser, "#theme");
    assert_ne!(browser.eval(background), before);

    assert_eq!(
        browser.eval("[window.ran, document.images.length]"),
        json!([null, 0])
    );
    assert_eq!(
        browser.reported("Runtime.exceptionThrown"),
        [&Value::Null; 0]
    );
    for entry in browser.reported("Log.entryAdded") {
        assert_ne!(entry["params"]["entry"]["level"], "error", "{entry}");
    }
    assert_eq!(browser.reported("Network.requestWillBeSent").len(), 1);

    // However many scopes there are, a picture takes at most one shape for each pixel of a level.
    for (count, least) in [(0, 0), (34_000, 2)] {
        gpu_scope(
            &["report", "-", "-o", page.to_str().unwrap()],
            &frames(count, 500),
        );
        browser.open(&page);
        let shapes = browser
            .eval("{ let n = 0; canvas.getContext('2d').fillRect = () => n++; draw(); return n }");
        assert!(
            (least..3000).contains(&shapes.as_u64().unwrap()),
            "{shapes}"
        );
        assert_eq!(
            browser.reported("Runtime.exceptionThrown"),
            [&Value::Null; 0]
        );
    }
}
