//! Warnings: through `log`, or on standard error in a program with no logger.

use std::{fmt, io::Write};

use crate::critical;

#[cold]
pub(crate) fn emit(message: fmt::Arguments<'_>) {
    let message = message.to_string();
    critical::later(move || {
        if log::max_level() == log::LevelFilter::Off {
            // `eprintln!` would panic on a closed stream.
            let _ = writeln!(std::io::stderr(), "gpu-scope: {message}");
        } else {
            log::warn!(target: "gpu_scope", "{message}");
        }
    });
}

/// Warns the first time that this line is reached in the process.
macro_rules! warn_once {
    ($($message:tt)*) => {{
        static SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        if !SAID.swap(true, std::sync::atomic::Ordering::Relaxed) {
            $crate::warn::emit(format_args!($($message)*));
        }
    }};
}

pub(crate) use warn_once;
