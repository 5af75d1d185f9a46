//! The command line.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use gpu_scope::report::{Column, DiffTime, Grouping, ReadOptions};

/// Summarises, compares and draws GPU traces.
///
/// Reads Chrome traces from gpu-scope, wgpu-profiler and other tools: plain or gzipped, whole or
/// cut off. A trace named `-` is read from standard input.
#[derive(Parser)]
#[command(name = "gpu-scope", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// When to use colours; `auto` heeds NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Which of another tool's events are GPU time: `auto`, `all`, `none`, or texts that their
    /// category, process or thread contains
    #[arg(long, global = true, value_name = "WHICH,...", value_parser = gpu_events)]
    gpu_events: Option<ReadOptions>,
}

impl Cli {
    pub fn read_options(&self) -> ReadOptions {
        self.gpu_events.clone().unwrap_or_default()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Print statistics for each scope path
    Summary(Summary),
    /// Compare traces; exit 0 with no regression, 1 with one, 2 on bad input
    Diff(Diff),
    /// Write a timeline and a table as one self-contained HTML file
    Report(Report),
}

#[derive(Args)]
pub struct Summary {
    /// The trace, or `-` for standard input
    #[arg(default_value = "-")]
    pub trace: PathBuf,
    /// List whole paths, largest self time first, in place of the tree
    #[arg(long)]
    pub flat: bool,
    /// Sort siblings, or the whole list with --flat
    #[arg(long, value_name = "COLUMN")]
    pub sort: Option<SortBy>,
    /// Keep scopes whose name contains TEXT, in any case, and what is inside them
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Keep the top N levels
    #[arg(long, value_name = "N")]
    pub depth: Option<NonZeroUsize>,
    #[command(flatten)]
    pub paths: Paths,
    /// Print JSON
    #[arg(long, group = "format")]
    pub json: bool,
    /// Print CSV
    #[arg(long, group = "format")]
    pub csv: bool,
    /// Print a Markdown table
    #[arg(long, group = "format")]
    pub markdown: bool,
    /// Print folded stacks of self time in nanoseconds, for flame-graph tools
    #[arg(long, group = "format")]
    pub folded: bool,
}

#[derive(Args)]
pub struct Diff {
    /// The trace from before the change, or a directory with the traces of several runs
    pub base: PathBuf,
    /// The same from after it
    pub new: PathBuf,
    /// Let changes of up to this much through
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percent)]
    #[arg(allow_negative_numbers = true)]
    pub threshold: f64,
    /// Which time decides the exit code
    #[arg(long, value_name = "TIME", default_value = "gpu")]
    pub time: Time,
    /// Never fail on a scope that takes less than this share of the time
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = share)]
    #[arg(allow_negative_numbers = true)]
    pub min_share: f64,
    /// Show, and fail on, only scopes whose name contains TEXT, and what is inside them
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Leave out the rows that are unchanged
    #[arg(long)]
    pub hide_unchanged: bool,
    #[command(flatten)]
    pub paths: Paths,
    /// Print JSON
    #[arg(long, group = "format")]
    pub json: bool,
    /// Print a Markdown table
    #[arg(long, group = "format")]
    pub markdown: bool,
}

#[derive(Args)]
pub struct Report {
    /// The trace, or `-` for standard input
    pub trace: PathBuf,
    /// The HTML file to write, or `-` for standard output
    #[arg(short, long, value_name = "OUT.html")]
    pub output: PathBuf,
    #[command(flatten)]
    pub paths: Paths,
}

#[derive(Args)]
pub struct Paths {
    /// What makes a row
    #[arg(long, value_name = "KEY", default_value = "path")]
    pub by: By,
    /// Leave out the first N repetitions of each outermost scope that repeats
    #[arg(long, value_name = "N", default_value = "0")]
    skip_warmup: usize,
    /// Count "frame 1", "frame 2" and so on as one scope
    #[arg(long)]
    merge_numbers: bool,
}

impl Paths {
    pub fn grouping(&self) -> Grouping {
        Grouping::default()
            .by_name(self.by == By::Name)
            .skip_warmup(self.skip_warmup)
            .merge_numbers(self.merge_numbers)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum By {
    /// The names from the root down to the scope
    Path,
    /// The scope's own name, wherever it is called from
    Name,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Time {
    /// Time on the GPU
    Gpu,
    /// Time on the host as well
    Wall,
}

impl From<Time> for DiffTime {
    fn from(time: Time) -> Self {
        match time {
            Time::Gpu => Self::Gpu,
            Time::Wall => Self::Wall,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SortBy {
    Total,
    #[value(name = "self")]
    SelfTime,
    Median,
    P95,
    Count,
    Name,
    Cpu,
    CpuSelf,
}

impl From<SortBy> for Column {
    fn from(sort: SortBy) -> Self {
        match sort {
            SortBy::Total => Self::Total,
            SortBy::SelfTime => Self::SelfTime,
            SortBy::Median => Self::Median,
            SortBy::P95 => Self::P95,
            SortBy::Count => Self::Count,
            SortBy::Name => Self::Name,
            SortBy::Cpu => Self::Cpu,
            SortBy::CpuSelf => Self::CpuSelfTime,
        }
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected a number of percent, zero or more")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = percent(text).ok().filter(|&share| share <= 100.0);
    share.ok_or("expected a number of percent, from 0 to 100")
}

fn gpu_events(text: &str) -> Result<ReadOptions, &'static str> {
    let texts: Vec<&str> = text.split(',').map(str::trim).collect();
    let options = ReadOptions::default();
    match text {
        "auto" => Ok(options),
        "all" => Ok(options.all_gpu_events()),
        "none" => Ok(options.gpu_events(&[])),
        _ if texts.contains(&"") => Err("a text to look for is empty"),
        _ => Ok(options.gpu_events(&texts)),
    }
}
