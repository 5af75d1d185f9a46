//! The HTML report in a real browser.

mod host;
mod keyboard;
mod mouse;
mod page;
mod search;
mod shapes;
mod touch;
mod traces;
mod tracked;
