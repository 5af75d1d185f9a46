//! A scope's name, and the buffers for formatted ones.

use std::fmt::{self, Write};

use crate::{
    hub::Hub,
    journal::{Limits, LogItem},
    trace::Loss,
    warn::warn_once,
};

/// With a plain tag, which is quicker to test than a niche in the string.
#[derive(Clone, Debug)]
#[repr(u8)]
pub(crate) enum Name {
    /// Has no NUL.
    Fixed(&'static str),
    /// In a buffer that goes back to the thread's spares.
    Formatted(String),
}

impl Name {
    /// Inlined, so that the compiler does all the work for a literal.
    #[inline]
    pub fn new(name: fmt::Arguments<'_>) -> Self {
        match name.as_str() {
            Some(text) if !has_nul(text) => Self::Fixed(text),
            _ => Self::format(name),
        }
    }

    pub fn format(name: fmt::Arguments<'_>) -> Self {
        let mut buffer = super::spare_name();
        // A `Display` that fails leaves what it wrote so far.
        let _ = buffer.write_fmt(name);
        Self::Formatted(buffer)
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        match self {
            Self::Fixed(name) => name,
            Self::Formatted(name) => name,
        }
    }

    #[inline]
    pub fn fixed(&self) -> Option<&'static str> {
        match self {
            Self::Fixed(name) => Some(name),
            Self::Formatted(_) => None,
        }
    }

    /// Makes the name fit every label API, and the limit.
    #[inline(always)]
    pub(super) fn tidy(&mut self, hub: Option<&Hub>) {
        let limit = Limits::of(hub).max_name_len;
        let is_fit = match self {
            Self::Fixed(name) => name.len() <= limit,
            Self::Formatted(name) => name.len() <= limit && !has_nul(name),
        };
        if !is_fit {
            *self = Self::Formatted(mended(self.as_str(), limit, hub));
        }
    }
}

#[inline]
fn has_nul(text: &str) -> bool {
    text.bytes().any(|byte| byte == 0)
}

#[cold]
fn mended(name: &str, limit: usize, hub: Option<&Hub>) -> String {
    // Vulkan would end the label at a NUL.
    let mut name = name.replace('\0', "\u{FFFD}");
    if name.len() > limit {
        warn_once!("names are cut at {limit} bytes; see Config::max_name_len");
        if let Some(hub) = hub {
            hub.log(LogItem::Lost(Loss::NameCut), "");
        }
        let end = (0..=limit).rfind(|&at| name.is_char_boundary(at));
        name.truncate(end.unwrap_or(0));
        name.shrink_to_fit();
    }
    name
}

/// The buffers of past names, so that formatting a name allocates nothing.
#[derive(Default)]
pub(super) struct SpareNames(Vec<String>);

impl SpareNames {
    /// Takes the buffer out of a formatted name.
    pub fn recycle_name(&mut self, name: &mut Name) {
        if let Name::Formatted(buffer) = name {
            self.recycle(std::mem::take(buffer));
        }
    }

    #[inline]
    pub fn take(&mut self) -> String {
        self.0.pop().unwrap_or_default()
    }

    #[inline]
    pub fn recycle(&mut self, mut buffer: String) {
        if buffer.capacity() <= 4096 && self.0.len() < 64 {
            buffer.clear();
            self.0.push(buffer);
        }
    }
}
