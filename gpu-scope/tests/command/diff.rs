//! `gpu-scope diff` on programs that also spend time on the host.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{HOSTILE, Output, gpu_scope};

/// Times in microseconds.
#[derive(Clone, Copy)]
struct Program {
    jobs: u64,
    load: u64,
    blur: u64,
    copy: u64,
    /// After each job, outside every scope.
    pause: u64,
    /// The scope around the kernels.
    stage: &'static str,
    commit: &'static str,
}

const BASE: Program = Program {
    jobs: 20,
    load: 1000,
    blur: 2000,
    copy: 20,
    pause: 100,
    stage: "filter",
    commit: "old",
};

impl Program {
    fn trace(self) -> String {
        let metadata = json!({"version": 1, "notes": {"commit": self.commit, "size": "4"}});
        let mut events = vec![json!({"ph": "M", "args": {"gpu_scope": metadata}})];
        let work = self.blur + self.copy;
        for job in 0..self.jobs {
            let began = job * (self.load + work + self.pause);
            let submitted = began + self.load;
            let scopes = [
                (
                    "job",
                    None,
                    "derived",
                    [began, self.load + work],
                    Some([submitted, work]),
                ),
                ("load", Some(0), "nothing-timed", [began, self.load], None),
                (
                    self.stage,
                    Some(0),
                    "measured",
                    [submitted, 0],
                    Some([submitted, work]),
                ),
                (
                    "blur",
                    Some(2),
                    "measured",
                    [submitted, 0],
                    Some([submitted, self.blur]),
                ),
                (
                    "copy",
                    Some(2),
                    "measured",
                    [submitted, 0],
                    Some([submitted + self.blur, self.copy]),
                ),
                ("dropped", Some(0), "not-submitted", [submitted, 0], None),
            ];
            let first = job * 10 + 1;
            for (id, (name, parent, timing, cpu, gpu)) in (first..).zip(scopes) {
                let args =
                    json!({"id": id, "parent": parent.map(|nth| first + nth), "timing": timing});
                for (side, span) in [("cpu", Some(cpu)), ("gpu", gpu)] {
                    events.extend(span.map(|[ts, dur]| {
                        json!({"ph": "X", "cat": side, "name": name, "ts": ts, "dur": dur, "args": args})
                    }));
                }
            }
        }
        Value::from(events).to_string()
    }
}

fn directory(runs: impl IntoIterator<Item = Program>) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (nth, run) in runs.into_iter().enumerate() {
        fs::write(directory.path().join(format!("{nth}.json")), run.trace()).unwrap();
    }
    directory
}

fn diff_of(base: &Path, new: &Path, options: &[&str]) -> Output {
    let args = ["diff", base.to_str().unwrap(), new.to_str().unwrap()];
    gpu_scope(&[&args, options].concat(), "")
}

fn diff(new: Program, options: &[&str]) -> Output {
    diff_of(directory([BASE]).path(), directory([new]).path(), options)
}

fn regressions(output: &Output) -> Vec<&str> {
    let lines = output.stdout.lines();
    let named = lines.filter_map(|line| {
        let rest = line.strip_prefix("Regression: ")?;
        rest.trim_start_matches("in wall time, ")
            .split(" is ")
            .next()
    });
    let named: Vec<_> = named.collect();
    assert_eq!(
        output.code,
        i32::from(!named.is_empty()),
        "{}",
        output.stderr
    );
    named
}

fn row_names(output: &Output) -> Vec<&str> {
    let rows = output
        .stdout
        .lines()
        .skip(1)
        .take_while(|line| !line.is_empty());
    rows.filter_map(|row| row.split_whitespace().next())
        .collect()
}

#[test]
fn a_job_that_is_slower_on_the_host_is_never_just_unchanged() {
    assert!(diff(BASE, &[]).stdout.ends_with("No regression above 5%\n"));
    let slower = Program { load: 9000, ..BASE };
    let by_gpu = diff(slower, &[]);
    assert_eq!(by_gpu.code, 0);
    assert!(
        !by_gpu.stdout.contains("No regression"),
        "{}",
        by_gpu.stdout
    );
    assert!(
        by_gpu
            .stdout
            .contains("In wall time, job > load is 800.0% slower")
    );
    assert_eq!(
        regressions(&diff(slower, &["--time", "wall"])),
        ["job > load"]
    );

    let json: Value = serde_json::from_str(&diff(slower, &["--json"]).stdout).unwrap();
    assert_eq!([&json["regressed"], &json["wall_regressed"]], [false, true]);
    assert_eq!(json["changes"][1]["wall"]["new_ns"], 9_000_000);
}

#[test]
fn wall_time_names_a_slower_kernel_and_time_outside_all_scopes() {
    let by_wall = |new| diff(new, &["--time", "wall"]);
    assert_eq!(
        regressions(&by_wall(Program { blur: 2300, ..BASE })),
        ["job > filter > blur"]
    );
    assert_eq!(
        regressions(&by_wall(Program {
            pause: 2000,
            ..BASE
        })),
        ["(whole trace)"]
    );

    let longer = by_wall(Program { jobs: 40, ..BASE });
    assert_eq!(longer.code, 0);
    assert!(
        longer.stdout.contains("over 40 repetitions against 20"),
        "{}",
        longer.stdout
    );
}

#[test]
fn by_name_compares_across_a_refactoring() {
    let moved = Program {
        stage: "effects",
        blur: 2400,
        ..BASE
    };
    assert_eq!(regressions(&diff(moved, &[])), ["job"]);
    assert_eq!(regressions(&diff(moved, &["--by", "name"])), ["blur"]);
    assert_eq!(
        regressions(&diff(moved, &["--by", "name", "--filter", "job"])),
        ["blur"]
    );
}

#[test]
fn options_choose_the_rows_and_what_can_fail() {
    let slower = Program { copy: 40, ..BASE };
    assert_eq!(
        row_names(&diff(slower, &[])),
        ["job", "load", "filter", "blur", "copy"]
    );
    let short = diff(slower, &["--hide-unchanged"]);
    assert_eq!(row_names(&short), ["job", "filter", "copy"]);
    assert_eq!(regressions(&short), ["job > filter > copy"]);

    assert_eq!(diff(slower, &["--min-share", "1.5"]).code, 1);
    assert_eq!(diff(slower, &["--min-share", "2.5"]).code, 0);
    assert_eq!(diff(slower, &["--min-share", "101"]).code, 2);
    let filtered = diff(slower, &["--filter", "BLUR"]);
    assert_eq!(
        (filtered.code, row_names(&filtered)),
        (0, vec!["job", "filter", "blur"])
    );
    assert_eq!(diff(slower, &["--filter", "bloom"]).code, 2);

    let on_host = diff(slower, &["--filter", "load"]);
    assert_eq!(on_host.code, 2);
    assert!(on_host.stderr.contains("--time wall"), "{}", on_host.stderr);
    assert_eq!(
        diff(slower, &["--filter", "load", "--time", "wall"]).code,
        0
    );
}

#[test]
fn directories_compare_programs_that_do_their_job_once() {
    let once = |blur, load| Program {
        jobs: 1,
        blur,
        load,
        ..BASE
    };
    let single = diff_of(
        directory([once(2000, 1000)]).path(),
        directory([once(2000, 9000)]).path(),
        &[],
    );
    assert!(
        single.stdout.contains("but the wall time grew by 264.9%"),
        "{}",
        single.stdout
    );

    for count in [3, 8] {
        let runs =
            |blur: u64, load: u64| directory((0..count).map(|n| once(blur + n * 7, load + n * 11)));
        let base = runs(2000, 1000);
        let against = |new: TempDir, options| diff_of(base.path(), new.path(), options);
        assert!(regressions(&against(runs(2010, 1020), &[])).is_empty());
        assert_eq!(
            regressions(&against(runs(2300, 1000), &[])),
            ["job > filter > blur"]
        );
        assert_eq!(
            regressions(&against(runs(2000, 1300), &["--time", "wall"])),
            ["job > load"]
        );
    }
}

#[test]
fn noise_between_runs_counts() {
    let runs = |blurs: [u64; 4]| directory(blurs.map(|blur| Program { blur, ..BASE }));
    let base = runs([2000, 2600, 1700, 2300]);
    let new = runs([2400, 1900, 2800, 2350]);
    let [first_base, first_new] = [&base, &new].map(|side| side.path().join("0.json"));
    assert_eq!(diff_of(&first_base, &first_new, &[]).code, 1);
    let all = diff_of(base.path(), new.path(), &[]);
    assert_eq!(all.code, 0);
    assert!(all.stdout.contains("too noisy"));
}

#[test]
fn what_is_wrong_with_a_directory_is_named() {
    let [good, other] = [directory([BASE]), directory([])];
    let check = |code, expected: &str| {
        let output = diff_of(good.path(), other.path(), &[]);
        assert_eq!(output.code, code);
        assert!(output.stderr.contains(expected), "{}", output.stderr);
    };
    check(2, "holds no trace");
    fs::write(other.path().join("run"), BASE.trace()).unwrap();
    fs::write(other.path().join("log.txt"), "done").unwrap();
    check(0, "log.txt\", which is no trace");
    fs::write(other.path().join("crashed.json"), "[]").unwrap();
    check(2, "crashed.json\" has no scopes");
    fs::write(other.path().join("bad.json"), "oops").unwrap();
    check(2, "bad.json:1:1");
}

#[test]
fn notes_are_shown_and_stay_text() {
    let new = Program {
        commit: HOSTILE,
        ..BASE
    };
    let table = diff(new, &[]).stdout;
    assert!(
        table.contains("Note: commit = old before, =</script>")
            && table.contains("Note: size = 4\n")
    );
    let json: Value = serde_json::from_str(&diff(new, &["--json"]).stdout).unwrap();
    assert_eq!(
        [&json["base_notes"]["commit"], &json["new_notes"]["commit"]],
        ["old", HOSTILE]
    );

    let summary = |option| gpu_scope(&["summary", option], &new.trace()).stdout;
    let json: Value = serde_json::from_str(&summary("--json")).unwrap();
    assert_eq!(json["notes"]["commit"], HOSTILE);
    for text in [table, summary("--flat")] {
        assert!(text.contains("[2J\\n") && !text.contains('\x1b'));
    }
    for markdown in [summary("--markdown"), diff(new, &["--markdown"]).stdout] {
        assert!(markdown.contains("&lt;/script>") && !markdown.contains('<'));
    }
}

/// Compares with `BASE`, after `change` has had each event of the new trace.
fn diff_with_events(change: impl Fn(&mut Value), options: &[&str]) -> Output {
    let mut events: Vec<Value> = serde_json::from_str(&BASE.trace()).unwrap();
    events.iter_mut().for_each(change);
    events.retain(|event| !event.is_null());
    let new = directory([]);
    fs::write(new.path().join("0.json"), Value::from(events).to_string()).unwrap();
    diff_of(directory([BASE]).path(), new.path(), options)
}

#[test]
fn a_scope_that_lost_its_time_is_warned_of() {
    assert!(!diff(BASE, &[]).stdout.contains("Warning"));
    let drop_copy = |event: &mut Value| {
        if event["name"] == "copy" && event["cat"] == "gpu" {
            event.take();
        } else if event["name"] == "copy" {
            event["args"]["timing"] = json!("not-submitted");
        }
    };
    let table = diff_with_events(drop_copy, &[]).stdout;
    let expected = "Warning: no time for 20 scopes of the new trace (not-submitted)";
    assert!(table.contains(expected), "{table}");
}

#[test]
fn what_no_verdict_covers_is_not_passed_in_silence() {
    // It runs while the host loads, so the wall time stays as it was.
    let add_root = |event: &mut Value| {
        if event["name"] == "dropped" {
            let args = json!({"id": event["args"]["id"], "timing": "measured"});
            let ts = event["ts"].as_u64().unwrap() - 600;
            *event =
                json!({"ph": "X", "cat": "gpu", "name": "fog", "ts": ts, "dur": 505, "args": args});
        }
    };
    for by in ["path", "name"] {
        let table = diff_with_events(add_root, &["--by", by]).stdout;
        let expected = "but added scopes take 20.0% of the GPU time\n";
        assert!(table.ends_with(expected), "{table}");
    }
    let filtered = diff_with_events(add_root, &["--filter", "blur"]).stdout;
    assert!(filtered.ends_with("No regression above 5%\n"), "{filtered}");

    let minor = diff(Program { copy: 40, ..BASE }, &["--min-share", "3"]).stdout;
    assert!(minor.contains("of the whole to fail: 1 path"), "{minor}");
}

#[test]
fn a_warm_up_of_nothing_or_everything_is_named() {
    let all = diff(BASE, &["--skip-warmup", "20"]).stderr;
    assert!(all.ends_with("to compare after the warm-up\n"), "{all}");
    let once = directory([Program { jobs: 1, ..BASE }; 3]);
    let none = diff_of(once.path(), once.path(), &["--skip-warmup", "1"]).stdout;
    assert_eq!(none.matches("nothing is skipped").count(), 1, "{none}");
}

#[test]
fn a_note_that_only_some_runs_have_says_so() {
    let [base, new] = [directory([BASE]), directory([BASE])];
    let without_commit = BASE.trace().replace("commit", "branch");
    fs::write(new.path().join("stray.json"), without_commit).unwrap();
    let table = diff_of(base.path(), new.path(), &[]).stdout;
    assert!(
        table.contains("commit = old before, old, (none) now"),
        "{table}"
    );
}
