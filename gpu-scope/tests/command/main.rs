//! The `gpu-scope` command, as a user runs it.

#[cfg(unix)]
mod browser;
mod diff;
#[cfg(unix)]
mod html;
mod other_tools;
mod tracked;

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

/// Files of format version 1. They never change: every release has to read them.
const SAVED: &str = "tests/fixtures/v1-saved.json";
const STREAMED: &str = "tests/fixtures/v1-streamed.json";
const TRACKED: &str = "tests/fixtures/v1-tracked.json";

const HOSTILE: &str = "=</script><img src=x onerror=\"window.ran=1\"><!--|*;\x1b[2J\n";

struct Output {
    code: i32,
    stdout: String,
    stderr: String,
}

fn gpu_scope(args: &[&str], stdin: &str) -> Output {
    let mut child = Command::new(env!("CARGO_BIN_EXE_gpu-scope"))
        .args(args)
        .env_remove("CLICOLOR_FORCE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It may refuse before it has read anything.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    let output = child.wait_with_output().unwrap();
    Output {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Frames of 1 ms in which `blur` takes the given microseconds, and then a scope with a bad name.
fn frames(count: u64, blur: u64) -> String {
    let events = (0..count).flat_map(|frame| {
        let scopes = [
            ("frame", 0, blur + 200),
            ("blur", 0, blur),
            (HOSTILE, blur, 200),
        ];
        (1..).zip(scopes).map(move |(nth, (name, start, length))| {
            let mut args = json!({"id": frame * 3 + nth, "timing": "measured", "color": "#e0a030"});
            if nth > 1 {
                args["parent"] = json!(frame * 3 + 1);
            }
            let ts = frame * 1000 + start;
            json!({"ph": "X", "cat": "gpu", "name": name, "ts": ts, "dur": length, "args": args})
        })
    });
    Value::from_iter(events).to_string()
}

#[test]
fn version_1_files_give_the_figures_they_always_gave() {
    let expected = fs::read_to_string("tests/fixtures/v1-summary.json").unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    for file in [SAVED, STREAMED] {
        let output = gpu_scope(&["summary", file, "--json"], "");
        assert_eq!(
            serde_json::from_str::<Value>(&output.stdout).unwrap(),
            expected,
            "{file}"
        );
    }
}

#[test]
fn summary_options_shape_the_output() {
    let trace = frames(4, 500);
    let folded =
        |options: &[&str]| gpu_scope(&[&["summary", "--folded"], options].concat(), &trace).stdout;
    assert_eq!(folded(&["--filter", "BLUR"]), "frame;blur 2000000\n");
    assert_eq!(
        folded(&["--depth", "1", "--skip-warmup", "1"]),
        "frame 2100000\n"
    );
    assert!(folded(&["--flat"]).starts_with("frame;blur"));
    assert!(folded(&["--sort", "name"]).starts_with("frame;="));

    let colored = gpu_scope(&["summary", "--color", "always"], &trace).stdout;
    assert!(colored.contains("\x1b[38;2;224;160;48m"));
}

#[test]
fn names_stay_text_in_every_format() {
    let trace = frames(1, 500);
    let print = |option| gpu_scope(&["summary", "-", option], &trace).stdout;
    for option in ["--flat", "--csv", "--markdown", "--folded", "--json"] {
        assert!(print(option).contains("[2J") && !print(option).contains('\x1b'));
    }
    let json: Value = serde_json::from_str(&print("--json")).unwrap();
    assert_eq!(json["rows"][2]["path"], json!(["frame", HOSTILE]));
    assert_eq!(print("--csv").lines().count(), 4);
    assert!(print("--csv").contains(r#","'=</script><img src=x onerror=""window"#));
    assert!(print("--markdown").contains(r"\|\*") && !print("--markdown").contains('<'));
    assert!(
        print("--folded")
            .lines()
            .all(|line| line.matches(';').count() == 1)
    );
}

#[test]
fn diff_exits_by_what_it_found() {
    let folder = tempfile::tempdir().unwrap();
    let base = folder.path().join("base.json");
    fs::write(&base, frames(20, 500)).unwrap();
    let diff = |new: &str, options: &[&str]| {
        gpu_scope(
            &[&["diff", base.to_str().unwrap(), "-"], options].concat(),
            new,
        )
    };
    assert_eq!(diff(&frames(20, 510), &[]).code, 0);
    assert_eq!(diff(&frames(20, 400), &[]).code, 0);

    let slower = frames(20, 600);
    let found = diff(&slower, &[]);
    assert_eq!(found.code, 1);
    assert!(
        found
            .stdout
            .ends_with("scope\nRegression: frame > blur is 20.0% slower\n")
    );
    assert!(diff(&slower, &["--markdown"]).stdout.contains("| SLOWER |"));
    let json: Value = serde_json::from_str(&diff(&slower, &["--json"]).stdout).unwrap();
    assert_eq!(json["regressed"], true);
    assert_eq!(json["changes"][1]["percent"], 20.0);

    assert_eq!(diff(&slower, &["--threshold", "25"]).code, 0);
    assert_eq!(diff(&slower, &["--threshold", "NaN"]).code, 2);
    assert_eq!(diff("[]", &[]).code, 2);
}

#[test]
fn bad_input_is_named_and_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["bad.json", "missing.json", "good.json"].map(|name| folder.path().join(name));
    let [bad, missing, good] = paths.each_ref().map(|path| path.to_str().unwrap());
    fs::write(bad, "[\n  {\"ph\": oops}]").unwrap();
    fs::write(good, frames(1, 500)).unwrap();
    for (args, expected) in [
        (
            &["summary", bad][..],
            "bad.json:2:10: expected a JSON value",
        ),
        (&["summary", "-"], "standard input: the trace is empty"),
        (&["diff", good, missing], "missing.json: cannot read"),
        (&["report", bad, "-o", good], "bad.json:2:10"),
        (
            &["report", good, "-o", good],
            "would overwrite its own trace",
        ),
    ] {
        let output = gpu_scope(args, "");
        assert_eq!((output.code, &*output.stdout), (2, ""));
        assert!(output.stderr.contains(expected), "{}", output.stderr);
    }
    assert_eq!(fs::read_to_string(good).unwrap(), frames(1, 500));
}

#[test]
fn summary_formats_without_footnotes_warn_on_standard_error() {
    let cut_off = r#"[{"ph":"X","cat":"kernel","name":"a","ts":0,"dur":5},{"ph":"X","#;
    for format in ["--csv", "--folded"] {
        let told = gpu_scope(&["summary", format], cut_off).stderr;
        assert!(
            told.contains("Guessed") && told.contains("Lost 1"),
            "{told}"
        );
        assert_eq!(gpu_scope(&["summary", format], &frames(2, 500)).stderr, "");
    }
}

#[test]
fn report_can_have_a_row_for_each_name() {
    let page = |by| gpu_scope(&["report", "-", "-o", "-", "--by", by], &frames(2, 500)).stdout;
    let nested_row = r#""depth":1"#;
    assert!(page("path").contains(nested_row));
    assert!(page("name").contains(r#"{"name":"blur""#) && !page("name").contains(nested_row));
}
