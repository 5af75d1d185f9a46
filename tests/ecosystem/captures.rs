//! Captures in a form that is the same on every driver.

use support::renderdoc::Marker;

/// As `Marker::outline`, with each path once: on old Mesa, every pass opens its whole path again.
pub fn distinct_outline(capture: &Marker) -> String {
    let (mut path, mut seen, mut text) = (Vec::new(), Vec::new(), String::new());
    for (depth, marker) in capture.descendants() {
        path.truncate(depth);
        path.push(&marker.name);
        if !seen.contains(&path) {
            seen.push(path.clone());
            text += &format!("{}{}\n", "  ".repeat(depth), marker.name);
        }
    }
    text
}
