//! A report open in Chromium, used as a person would: with a mouse, keys or fingers.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{browser::Browser, gpu_scope};

/// Defines `inSight(element)`: whether the page shows that very element at its top left corner, so
/// that it is neither scrolled away nor covered.
const IN_SIGHT: &str = "window.inSight = e => {
    const r = e.getBoundingClientRect();
    return e.contains(document.elementFromPoint(r.x + Math.min(r.width / 2, 12), r.y + Math.min(r.height / 2, 12)));
}";

/// In pixels from the window's top left corner.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub fn moved(self, right: f64, down: f64) -> Self {
        Self {
            x: self.x + right,
            y: self.y + down,
        }
    }
}

/// Dropping it fails the test if the page has thrown, logged an error or fetched anything.
pub struct Page {
    browser: Browser,
    folder: TempDir,
    reports: usize,
}

impl Page {
    pub fn wide() -> Self {
        Self::start(json!({"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false}))
    }

    /// 400 pixels wide, with a touch screen.
    pub fn phone() -> Self {
        let screen = json!({"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": true});
        let mut page = Self::start(screen);
        let touch = json!({"enabled": true, "maxTouchPoints": 2});
        page.call("Emulation.setTouchEmulationEnabled", touch);
        page
    }

    fn start(screen: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let flags = ["--disable-gpu", "--disable-smooth-scrolling"];
        let mut page = Self {
            browser: Browser::start(folder.path(), &flags),
            folder,
            reports: 0,
        };
        page.call("Emulation.setDeviceMetricsOverride", screen);
        let focus = json!({"enabled": true});
        page.call("Emulation.setFocusEmulationEnabled", focus);
        page
    }

    /// Opens what `gpu-scope report` makes of the trace with these options.
    pub fn open(&mut self, trace: &str, options: &[&str]) {
        let made = gpu_scope(&[&["report", "-", "-o", "-"], options].concat(), trace);
        assert_eq!(made.code, 0, "{}", made.stderr);
        self.show(made.stdout.as_bytes());
    }

    pub fn show(&mut self, report: &[u8]) {
        self.assert_quiet();
        // Under the same name, Chromium would restore the last report's scroll position.
        self.reports += 1;
        let path = self.folder.path().join(format!("{}.html", self.reports));
        std::fs::write(&path, report).unwrap();
        self.browser.open(&path);
        self.eval(IN_SIGHT);
    }

    fn assert_quiet(&self) {
        let thrown = self.browser.reported("Runtime.exceptionThrown");
        assert!(thrown.is_empty(), "{thrown:#?}");
        for entry in self.browser.reported("Log.entryAdded") {
            assert_ne!(entry["params"]["entry"]["level"], "error", "{entry}");
        }
        let requests = self.browser.reported("Network.requestWillBeSent");
        assert_eq!(requests.len(), self.reports.min(1), "{requests:#?}");
    }

    fn call(&mut self, method: &str, params: Value) {
        self.browser.call(method, params);
    }

    pub fn eval(&mut self, code: &str) -> Value {
        self.browser.eval(code)
    }

    pub fn number(&mut self, code: &str) -> f64 {
        self.eval(code).as_f64().expect(code)
    }

    /// Waits for what the browser does in its own time, such as scrolling for a finger.
    pub fn wait_until(&mut self, condition: &str) {
        let holds = (0..600).any(|_| self.eval(condition) == true);
        assert!(holds, "never true: {condition}");
    }

    /// The text of the elements that are displayed, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let shown = format!("[...document.querySelectorAll({selector:?})]");
        let code = format!(
            r"{shown}.filter(e => e.checkVisibility()).map(e => e.innerText.replace(/\s+/g, ' ').trim())"
        );
        serde_json::from_value(self.eval(&code)).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join(" ")
    }

    #[track_caller]
    pub fn assert_says(&mut self, selector: &str, part: &str) {
        let text = self.text(selector);
        assert!(text.contains(part), "no {part:?} in {selector}: {text:?}");
    }

    pub fn in_sight(&mut self, selector: &str) -> bool {
        self.eval(&format!("inSight(document.querySelector({selector:?}))")) == true
    }

    pub fn has_focus(&mut self, selector: &str) -> bool {
        self.eval(&format!("document.activeElement.matches({selector:?})")) == true
    }

    /// A selector for the table's heading with this text.
    pub fn heading(&mut self, text: &str) -> String {
        let at = self.texts("th").iter().position(|heading| heading == text);
        format!("th:nth-child({})", at.expect(text) + 1)
    }

    /// The cells under a heading.
    pub fn column(&mut self, heading: &str) -> Vec<String> {
        let selector = self.heading(heading).replacen("th", "td", 1);
        self.texts(&selector)
    }

    /// The point at this fraction of the element's width.
    pub fn along(&mut self, selector: &str, fraction: f64) -> Point {
        self.point(&format!(
            "(r => [r.x + r.width * {fraction}, r.y + r.height / 2])
             (document.querySelector({selector:?}).getBoundingClientRect())"
        ))
    }

    pub fn middle(&mut self, selector: &str) -> Point {
        self.along(selector, 0.5)
    }

    /// A point on a level of the timeline's topmost track, below the text in its scopes.
    pub fn on_timeline(&mut self, micros: u64, level: u32) -> Point {
        self.point(&format!(
            "(r => [r.x + xOf({micros}e3), r.y + stacked[0].levelsTop + ({level} + 1) * LEVEL - 4])
             (canvas.getBoundingClientRect())"
        ))
    }

    fn point(&mut self, code: &str) -> Point {
        let [x, y] = serde_json::from_value(self.eval(code)).unwrap();
        Point { x, y }
    }

    /// The red, green, blue and alpha of the timeline at a point.
    pub fn pixel(&mut self, Point { x, y }: Point) -> Value {
        self.eval(&format!(
            "(r => [...canvas.getContext('2d').getImageData({x} - r.x, {y} - r.y, 1, 1).data])
             (canvas.getBoundingClientRect())"
        ))
    }

    /// The text that is in view on the timeline's canvas.
    pub fn drawn_text(&mut self) -> Vec<String> {
        let code = "{
            const drawn = [];
            const context = canvas.getContext('2d');
            context.fillText = (text, x, y) => y > 0 && y < canvas.clientHeight && drawn.push(text);
            draw();
            delete context.fillText;
            return drawn;
        }";
        serde_json::from_value(self.eval(code)).unwrap()
    }

    fn mouse(&mut self, kind: &str, at: Point, button: &str, clicks: u32) {
        let event =
            json!({"type": kind, "x": at.x, "y": at.y, "button": button, "clickCount": clicks});
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn hover(&mut self, at: Point) {
        self.mouse("mouseMoved", at, "none", 0);
    }

    pub fn click_at(&mut self, at: Point) {
        self.mouse("mousePressed", at, "left", 1);
        self.mouse("mouseReleased", at, "left", 1);
    }

    pub fn double_click_at(&mut self, at: Point) {
        self.click_at(at);
        self.mouse("mousePressed", at, "left", 2);
        self.mouse("mouseReleased", at, "left", 2);
    }

    pub fn click(&mut self, selector: &str) {
        let at = self.middle(selector);
        self.click_at(at);
    }

    pub fn drag(&mut self, from: Point, to: Point) {
        self.mouse("mousePressed", from, "left", 1);
        self.mouse("mouseMoved", to, "left", 0);
        self.mouse("mouseReleased", to, "left", 1);
    }

    pub fn wheel(&mut self, at: Point, right: f64, down: f64) {
        let event =
            json!({"type": "mouseWheel", "x": at.x, "y": at.y, "deltaX": right, "deltaY": down});
        self.call("Input.dispatchMouseEvent", event);
    }

    /// Presses each of the keys, which have spaces between them: `"/ a Shift+Enter"`.
    pub fn press(&mut self, keys: &str) {
        for chord in keys.split(' ') {
            let key = chord.trim_start_matches("Shift+");
            let modifiers = if key == chord { 0 } else { 8 };
            // The browser's own actions, such as moving the focus, go by the code and the text.
            let code = match key {
                "Tab" => 9,
                "Enter" => 13,
                _ => 0,
            };
            let text = match key {
                "Enter" => "\r",
                _ if key.len() == 1 => key,
                _ => "",
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({
                    "type": kind,
                    "key": key,
                    "text": text,
                    "modifiers": modifiers,
                    "windowsVirtualKeyCode": code,
                });
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn tab_to(&mut self, selector: &str) {
        for _ in 0..80 {
            self.press("Tab");
            if self.has_focus(selector) {
                return;
            }
        }
        panic!("Tab does not reach {selector}");
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn clipboard(&mut self) -> Value {
        let permissions = json!({"permissions": ["clipboardReadWrite"]});
        self.call("Browser.grantPermissions", permissions);
        self.eval("navigator.clipboard.readText()")
    }

    fn touch(&mut self, kind: &str, fingers: &[Point]) {
        let points = (0..).zip(fingers);
        let points =
            Value::from_iter(points.map(|(id, at)| json!({"id": id, "x": at.x, "y": at.y})));
        let event = json!({"type": kind, "touchPoints": points});
        self.call("Input.dispatchTouchEvent", event);
    }

    pub fn tap_at(&mut self, at: Point) {
        self.eval("{ window.tapped = false; addEventListener('click', () => tapped = true, {once: true}) }");
        self.touch("touchStart", &[at]);
        self.touch("touchEnd", &[]);
        self.wait_until("tapped");
    }

    pub fn tap(&mut self, selector: &str) {
        assert!(self.in_sight(selector), "{selector} cannot be tapped");
        let at = self.middle(selector);
        self.tap_at(at);
    }

    /// Moves each finger from its first point to its second.
    pub fn swipe(&mut self, fingers: &[[Point; 2]]) {
        let at = |part: f64| -> Vec<Point> {
            let moved = |&[from, to]: &[Point; 2]| {
                from.moved((to.x - from.x) * part, (to.y - from.y) * part)
            };
            fingers.iter().map(moved).collect()
        };
        self.touch("touchStart", &at(0.0));
        for part in [0.25, 0.5, 0.75, 1.0] {
            self.touch("touchMove", &at(part));
        }
        // Lifting the fingers would fling the page, and the next tap would only stop it.
        self.touch("touchCancel", &[]);
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.assert_quiet();
        }
    }
}
