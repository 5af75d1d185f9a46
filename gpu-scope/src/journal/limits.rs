//! The limits on one scope.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub max_depth: u32,
    pub max_timer_depth: u32,
    pub max_name_len: usize,
}

impl Limits {
    /// These also apply to scopes that have no profiler.
    pub const DEFAULT: Self = Self {
        max_depth: 256,
        max_timer_depth: u32::MAX,
        max_name_len: 1024,
    };
}
