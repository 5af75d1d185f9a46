//! How to write labels when no profiler tells the device: judged by the devices seen so far.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use crate::{
    current::{LabelStyle, Nesting},
    warn::warn_once,
};

const UNHOOKED: u8 = 1;
const PADDED: u8 = 2;
const UNPADDED: u8 = 4;
const FRAGILE: u8 = 8;

static SEEN: AtomicU8 = AtomicU8::new(0);
pub(super) static HOOKED_DEVICES: AtomicUsize = AtomicUsize::new(0);

pub(super) const FRAGILE_DRIVER: &str = "Mesa before 23.3 crashes on labels that span passes";

pub(super) fn note(style: LabelStyle) {
    let nesting = match style.nesting {
        Nesting::Plain => UNPADDED,
        Nesting::Padded => PADDED,
        Nesting::InPassesOnly => {
            if crate::level() != crate::Level::Off {
                warn_once!("{FRAGILE_DRIVER}, so labels are kept within passes");
            }
            FRAGILE
        }
    };
    SEEN.fetch_or(
        nesting | if style.as_markers { 0 } else { UNHOOKED },
        Relaxed,
    );
}

pub(super) fn likely_style() -> LabelStyle {
    let seen = SEEN.load(Relaxed);
    #[cfg(wgpu_vulkan)]
    if seen == 0 && super::mesa::any_is_fragile() {
        warn_once!(
            "no profiler tells which device is in use, and one here may be affected: \
             {FRAGILE_DRIVER}, so labels are kept within passes"
        );
        return LabelStyle::NONE;
    }
    let nesting = match seen & !UNHOOKED {
        PADDED => Nesting::Padded,
        kinds if kinds & FRAGILE != 0 => Nesting::InPassesOnly,
        _ => Nesting::Plain,
    };
    LabelStyle {
        as_markers: seen & UNHOOKED == 0 && HOOKED_DEVICES.load(Relaxed) > 0,
        nesting,
    }
}
