//! The `gpu-scope` command.

mod args;
mod load;

use std::{
    error::Error,
    fmt::Display,
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use anstream::{AutoStream, ColorChoice};
use args::{By, Cli, Command, Time};
use clap::Parser;
use gpu_scope::{
    Summary, Trace,
    report::{Diff, DiffError, DiffOptions, HtmlReport, ReadOptions},
};
use load::is_dash;

type Outcome = Result<ExitCode, Box<dyn Error>>;

const REGRESSION: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let colored = match cli.color {
        clap::ColorChoice::Auto => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        choice => choice == clap::ColorChoice::Always,
    };
    let reading = cli.read_options();
    let outcome = match cli.command {
        Command::Summary(args) => summary(&args, &reading, colored),
        Command::Diff(args) => diff(&args, &reading, colored),
        Command::Report(args) => report(&args, &reading),
    };
    outcome.unwrap_or_else(|error| {
        tell(error);
        ExitCode::from(BAD_INPUT)
    })
}

fn summary(args: &args::Summary, reading: &ReadOptions, colored: bool) -> Outcome {
    if args.paths.by == By::Name && args.depth.is_some() {
        return Err("--depth needs the tree, which --by name does not have".into());
    }
    let grouping = args.paths.grouping();
    let mut summary = Summary::new(&load::trace(&args.trace, reading)?, grouping);
    if args.flat {
        summary = summary.flat();
    }
    if let Some(text) = &args.filter {
        summary = summary.filter(text);
        if summary.rows().len() == 0 {
            tell(format_args!("no scope's name contains {text:?}"));
        }
    }
    if let Some(levels) = args.depth {
        summary = summary.max_depth(levels.get());
    }
    if let Some(column) = args.sort {
        summary = summary.sorted_by(column.into());
    }
    print(|out| match args {
        _ if args.json => summary.write_json(out),
        _ if args.csv => summary.write_csv(out),
        _ if args.markdown => summary.write_markdown(out),
        _ if args.folded => summary.write_folded(out),
        _ if colored => writeln!(out, "{}", summary.colored()),
        _ => writeln!(out, "{summary}"),
    })?;
    if args.csv || args.folded {
        summary.warnings().for_each(tell);
    }
    Ok(ExitCode::SUCCESS)
}

fn diff(args: &args::Diff, reading: &ReadOptions, colored: bool) -> Outcome {
    if is_dash(&args.base) && is_dash(&args.new) {
        return Err("only one of the traces can come from standard input".into());
    }
    let options = DiffOptions::default()
        .threshold(args.threshold)
        .min_share(args.min_share)
        .time(args.time.into())
        .grouping(args.paths.grouping());
    let base = load::runs(&args.base, reading)?;
    let new = load::runs(&args.new, reading)?;
    let mut diff = Diff::of_runs(&base, &new, options).map_err(|error| {
        let hint = match error {
            DiffError::Empty { base: true, .. } => why_no_scopes(&base),
            DiffError::Empty { .. } => why_no_scopes(&new),
            _ => "",
        };
        format!("{:?} against {:?}: {error}{hint}", args.base, args.new)
    })?;
    if let Some(text) = &args.filter {
        diff = diff.filter(text);
        // A gate that checks nothing would pass for ever.
        if diff.changes().len() == 0 {
            return Err(format!("no scope with a time has a name that contains {text:?}").into());
        }
        if !diff.has_paths_to_check() {
            let lack = match args.time {
                Time::Gpu => "a GPU time; --time wall checks time on the host",
                Time::Wall => "a wall time",
            };
            return Err(format!("no scope whose name contains {text:?} has {lack}").into());
        }
    }
    if args.hide_unchanged {
        diff = diff.without_unchanged();
    }
    print(|out| match args {
        _ if args.json => diff.write_json(out),
        _ if args.markdown => diff.write_markdown(out),
        _ if colored => writeln!(out, "{}", diff.colored()),
        _ => writeln!(out, "{diff}"),
    })?;
    let regressed = diff.regressions().next().is_some();
    Ok(ExitCode::from(if regressed { REGRESSION } else { 0 }))
}

fn why_no_scopes(side: &[Trace]) -> &'static str {
    match side.iter().find(|trace| trace.is_empty()) {
        None => " after the warm-up",
        // Only a tracker sees work outside scopes.
        Some(trace) if trace.summary().gpu_outside_scopes().is_some() => {
            "; GPU_SCOPE=all makes scopes of its work"
        }
        Some(_) => "",
    }
}

fn report(args: &args::Report, reading: &ReadOptions) -> Outcome {
    if let (Ok(input), Ok(output)) = (args.trace.canonicalize(), args.output.canonicalize())
        && input == output
    {
        return Err(format!("the report would overwrite its own trace, {:?}", args.trace).into());
    }
    let trace = load::trace(&args.trace, reading)?;
    let mut report = HtmlReport::new(&trace).grouping(args.paths.grouping());
    if let Some(name) = args.trace.file_name().filter(|_| !is_dash(&args.trace)) {
        report = report.title(name.to_string_lossy());
    }
    if is_dash(&args.output) {
        print(|out| report.write(out))?;
    } else {
        report.save(&args.output)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn tell(message: impl Display) {
    // With standard error closed, there is nobody to tell.
    let _ = writeln!(io::stderr(), "gpu-scope: {message}");
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), String> {
    // This passes everything through, and makes a Windows console understand colours.
    let mut out = BufWriter::new(AutoStream::always(io::stdout().lock()));
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| format!("cannot write to standard output: {error}")),
    }
}
