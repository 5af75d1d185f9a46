//! The `gpu-scope` command.

mod args;

use std::{
    error::Error,
    io::{self, BufWriter, IsTerminal, Write},
    path::Path,
    process::ExitCode,
};

use anstream::{AutoStream, ColorChoice};
use args::{Cli, Command};
use clap::Parser;
use gpu_scope::{
    Summary, Trace,
    report::{Diff, DiffOptions, HtmlReport},
};

type Outcome = Result<ExitCode, Box<dyn Error>>;

const REGRESSION: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let colored = match cli.color {
        clap::ColorChoice::Auto => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        choice => choice == clap::ColorChoice::Always,
    };
    let outcome = match cli.command {
        Command::Summary(args) => summary(&args, colored),
        Command::Diff(args) => diff(&args, colored),
        Command::Report(args) => report(&args),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "gpu-scope: {error}");
        ExitCode::from(BAD_INPUT)
    })
}

fn summary(args: &args::Summary, colored: bool) -> Outcome {
    let mut summary = Summary::new(&load(&args.trace)?, args.paths.grouping());
    if args.flat {
        summary = summary.flat();
    }
    if let Some(text) = &args.filter {
        summary = summary.filter(text);
        if summary.rows().len() == 0 {
            let _ = writeln!(io::stderr(), "gpu-scope: no scope's name contains {text:?}");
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
    Ok(ExitCode::SUCCESS)
}

fn diff(args: &args::Diff, colored: bool) -> Outcome {
    if is_dash(&args.base) && is_dash(&args.new) {
        return Err("only one of the traces can come from standard input".into());
    }
    let options = DiffOptions::default()
        .threshold(args.threshold)
        .grouping(args.paths.grouping());
    let diff = Diff::new(&load(&args.base)?, &load(&args.new)?, options)
        .map_err(|error| format!("{:?} against {:?}: {error}", args.base, args.new))?;
    print(|out| match args {
        _ if args.json => diff.write_json(out),
        _ if args.markdown => diff.write_markdown(out),
        _ if colored => writeln!(out, "{}", diff.colored()),
        _ => writeln!(out, "{diff}"),
    })?;
    let regressed = diff.regressions().next().is_some();
    Ok(ExitCode::from(if regressed { REGRESSION } else { 0 }))
}

fn report(args: &args::Report) -> Outcome {
    if let (Ok(input), Ok(output)) = (args.trace.canonicalize(), args.output.canonicalize())
        && input == output
    {
        return Err(format!("the report would overwrite its own trace, {:?}", args.trace).into());
    }
    let trace = load(&args.trace)?;
    let mut report = HtmlReport::new(&trace).grouping(args.paths.grouping());
    if let Some(name) = args.trace.file_name().filter(|_| !is_dash(&args.trace)) {
        report = report.title(name.to_string_lossy());
    }
    match is_dash(&args.output) {
        true => print(|out| report.write(out))?,
        false => report.save(&args.output)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn load(path: &Path) -> Result<Trace, Box<dyn Error>> {
    match is_dash(path) {
        false => Ok(Trace::load(path)?),
        true if io::stdin().is_terminal() => Err("name a trace, or pipe one in".into()),
        true => Trace::read(io::stdin().lock()).map_err(|e| format!("standard input: {e}").into()),
    }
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
