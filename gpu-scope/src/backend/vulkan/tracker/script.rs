//! A script: what a submission needs to know of one recording of a command buffer.

use std::sync::Arc;

use super::{command_buffer::CommandBuffer, queries::OwnSlots};
use crate::{
    hub::Claim,
    journal::{Owner, Step},
    trace::CommandCounts,
};

#[derive(Default)]
pub(super) struct Script {
    pub steps: Vec<Step>,
    pub names: String,
    /// The commands after the last step, and whether there may be work among them.
    pub tail: CommandCounts,
    pub ends_with_work: bool,
    /// The owner of its first commands, which has no step. The outer `None` is for a buffer with none.
    pub first_owner: Option<Option<Owner>>,
    /// It only prepares for the next buffer, and has that one's owner.
    pub is_prelude: bool,
    /// When the recording began, or the scope that it began in. Only where it may run again.
    pub start: u64,
    /// The steps that take their timestamp from just before the buffer.
    pub at_start: Vec<usize>,
    /// Each comes after the step with its index.
    pub secondaries: Vec<(usize, Arc<CommandBuffer>)>,
    /// The slots of its statistics queries.
    pub statistics: Vec<u32>,
    /// The labels of ours that it begins, less those that it ends.
    pub open_labels: i32,
    /// Taken by the first submission.
    pub claims: Vec<Arc<Claim>>,
    pub slots: Option<Arc<OwnSlots>>,
}

impl Script {
    /// Keeps the capacity of the lists that most scripts use.
    pub fn clear(&mut self) {
        self.steps.clear();
        self.names.clear();
        self.claims.clear();
        *self = Self {
            steps: std::mem::take(&mut self.steps),
            names: std::mem::take(&mut self.names),
            claims: std::mem::take(&mut self.claims),
            ..Self::default()
        };
    }
}
