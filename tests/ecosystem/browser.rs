//! The example page, on the WebGPU of headless Chromium.

#[path = "../../gpu-scope/tests/command/browser.rs"]
#[allow(dead_code, reason = "the report's tests use the rest")]
mod chromium;

use std::{path::Path, process::Command};

use gpu_scope::{Timing, Trace};
use support::{programs::succeed, tree};

use chromium::Browser;

const FLAGS: [&str; 7] = [
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-unsafe-swiftshader",
    // A WebGPU canvas needs the page's own drawing on Vulkan too.
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--allow-file-access-from-files",
];

const FRAME: [&str; 6] = [
    "frame: derived",
    "  simulate: derived",
    "    step 0: derived",
    "    step 1: derived",
    "  draw: derived",
    "    water: measured",
];

/// Waits for the page to finish a run, and fetches the file that its link offers.
fn download(browser: &mut Browser) -> (String, Trace) {
    let summary = browser.eval(
        "new Promise(resolve => setInterval(() => {
            const text = document.querySelector('pre').textContent;
            if (!document.querySelector('button').disabled || text.startsWith('Failed')) resolve(text);
        }, 50))",
    );
    let summary = summary.as_str().unwrap().to_owned();
    assert!(!summary.starts_with("Failed"), "{summary}");
    let json = browser.eval("fetch(document.querySelector('a').href).then(file => file.text())");
    let trace = Trace::read(json.as_str().unwrap().as_bytes()).unwrap();
    (summary, trace)
}

#[test]
fn the_example_page_gives_a_nested_trace_with_pass_times() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/browser/build.sh");
    let folder = succeed(&mut Command::new(script)).stdout;
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Browser::start(profile.path(), &FLAGS);
    browser.open(&Path::new(folder.trim_end()).join("index.html"));

    let first = download(&mut browser);
    // The second run has the first one's queries again.
    browser.eval("document.querySelector('button').click()");
    for (summary, trace) in [first, download(&mut browser)] {
        assert_eq!(tree::timings(&trace), tree::lines(&FRAME).repeat(60));
        assert_eq!((trace.frames().count(), trace.losses().count()), (60, 0));
        assert_eq!(trace.device().unwrap().api, "wgpu 30 (BrowserWebGpu)");
        assert!(summary.contains("step 1"), "{summary}");

        let passes = (trace.scopes()).filter(|scope| scope.timing() == Timing::Measured);
        let spans: Vec<_> = passes.map(|pass| pass.gpu_span().unwrap()).collect();
        assert!(spans.iter().any(|span| !span.is_empty()), "{spans:?}");
        assert!(spans.is_sorted_by(|a, b| a.end <= b.start), "{spans:?}");
    }

    // WebGPU reports invalid commands in the log.
    for kind in ["Runtime.exceptionThrown", "Log.entryAdded"] {
        assert_eq!(browser.reported(kind), [] as [&serde_json::Value; 0]);
    }
}
