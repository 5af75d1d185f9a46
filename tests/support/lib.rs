//! What the integration tests share.

pub mod programs;
pub mod renderdoc;
pub mod validation;
