//! What the integration tests share.

pub mod gpu;
pub mod process;
pub mod programs;
pub mod renderdoc;
pub mod timestamps;
pub mod tree;
pub mod validation;
