//! How fast traces are written and summarised:
//! `cargo bench -p gpu-scope --features cli --bench traces -- [SCOPES] [own-names]`

use std::{
    error::Error,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use gpu_scope::Trace;

/// A frame's scopes: the name, the parent's position, and the start and length in microseconds.
const FRAME: [(&str, Option<u64>, u64, u64); 5] = [
    ("frame", None, 0, 900),
    ("shadows", Some(0), 10, 200),
    ("main pass", Some(0), 220, 600),
    ("opaque", Some(2), 230, 400),
    ("particles", Some(2), 640, 150),
];

fn main() -> Result<(), Box<dyn Error>> {
    let scopes = std::env::args().find_map(|arg| arg.parse().ok());
    let own_names = std::env::args().any(|arg| arg == "own-names");
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace.json");
    invent(
        &path,
        scopes.unwrap_or(1_000_000) / FRAME.len() as u64,
        own_names,
    )?;
    let trace = Trace::load(&path)?;
    let events = 2.0 * trace.len() as f64;

    let encode = median_seconds(|| trace.write_json(io::sink()))?;
    let save = median_seconds(|| fs::remove_file(&path).and_then(|()| trace.save(&path)))?;
    println!(
        "{} scopes, {} MB",
        trace.len(),
        fs::metadata(&path)?.len() / 1_000_000
    );
    println!(
        "encode   {:.1} million slices a second",
        events / encode / 1e6
    );
    println!(
        "save     {:.1} million slices a second",
        events / save / 1e6
    );
    drop(trace);

    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-scope"));
    command.arg("summary").arg(&path).stdout(Stdio::null());
    let summary = median_seconds(|| match command.status()? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(status.to_string())),
    })?;
    println!("summary  {summary:.2} s");
    Ok(())
}

fn median_seconds(mut work: impl FnMut() -> io::Result<()>) -> io::Result<f64> {
    let mut seconds = [0.0; 3];
    for slot in &mut seconds {
        let start = Instant::now();
        work()?;
        *slot = start.elapsed().as_secs_f64();
    }
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[1])
}

/// With `own_names`, each scope makes a row of its own, as formatted names can.
fn invent(path: &Path, frames: u64, own_names: bool) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(b"[")?;
    for frame in 0..frames {
        let first = 1 + frame * FRAME.len() as u64;
        for (id, (name, parent, start, length)) in (first..).zip(FRAME) {
            let link = parent.map_or(r#""outermost":true"#.into(), |parent| {
                format!(r#""parent":{}"#, first + parent)
            });
            let name = if own_names {
                format!("{name} {id}")
            } else {
                name.into()
            };
            for (side, delay) in [("cpu", 0), ("gpu", 2000)] {
                let ts = frame * 1000 + start + delay;
                let jitter = id * 7919 % 1000;
                writeln!(
                    file,
                    r##"{{"ph":"X","cat":"{side}","name":"{name}","ts":{ts},"dur":{length}.{jitter:03},"args":{{"id":{id},{link},"timing":"measured","color":"#7db3f0","file":"src/render.rs","line":120}}}},"##
                )?;
            }
        }
    }
    file.flush()
}
