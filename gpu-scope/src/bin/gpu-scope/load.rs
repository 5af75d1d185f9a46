//! Loads the traces that the command line names.

use std::{
    error::Error,
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use gpu_scope::{Trace, report::ReadOptions};

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn trace(path: &Path, options: &ReadOptions) -> Result<Trace, Box<dyn Error>> {
    if !is_dash(path) {
        return Ok(options.load(path)?);
    }
    if io::stdin().is_terminal() {
        return Err("name a trace, or pipe one in".into());
    }
    let read = options.read(io::stdin().lock());
    Ok(read.map_err(|error| format!("standard input: {error}"))?)
}

/// One trace, or those of a directory in the order of their names.
pub fn runs(path: &Path, options: &ReadOptions) -> Result<Vec<Trace>, Box<dyn Error>> {
    if is_dash(path) || !path.is_dir() {
        return Ok(vec![trace(path, options)?]);
    }
    let mut traces = Vec::new();
    for file in visible_entries(path).map_err(|error| format!("{path:?}: cannot read: {error}"))? {
        match options.load(&file) {
            Ok(trace) if trace.is_empty() => {
                return Err(format!("{file:?} has no scopes to compare").into());
            }
            Ok(trace) => traces.push(trace),
            Err(error) if is_named_as_a_trace(&file) => return Err(error.into()),
            Err(_) => crate::tell(format_args!("passing over {file:?}, which is no trace")),
        }
    }
    if traces.is_empty() {
        return Err(format!("the directory {path:?} holds no trace").into());
    }
    Ok(traces)
}

fn visible_entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_named_as_a_trace(file: &Path) -> bool {
    let name = file.to_string_lossy().to_lowercase();
    name.ends_with(".json") || name.ends_with(".json.gz")
}
