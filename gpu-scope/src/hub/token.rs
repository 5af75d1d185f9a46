//! Tokens, which travel with a recorder's commands and report what became of them.

use std::sync::{Arc, Weak};

use super::Hub;
use crate::{
    Timing,
    gpu::{Execution, Fate, Run},
    time,
};

/// Dropping a token says that its commands will never run.
pub(crate) struct Token {
    run: Option<(Arc<Run>, Weak<Hub>)>,
    /// What has to last until the commands have run, such as a debugger capture.
    _kept: Option<Box<dyn Send + Sync>>,
}

impl Token {
    pub fn for_run(run: Arc<Run>, hub: &Arc<Hub>) -> Self {
        Self {
            run: Some((run, Arc::downgrade(hub))),
            _kept: None,
        }
    }

    pub fn keeping(kept: impl Send + Sync + 'static) -> Self {
        Self {
            run: None,
            _kept: Some(Box::new(kept)),
        }
    }

    pub fn run(&self) -> Option<&Arc<Run>> {
        self.run.as_ref().map(|(run, _)| run)
    }

    pub fn hub(&self) -> Option<Arc<Hub>> {
        self.run.as_ref()?.1.upgrade()
    }

    pub fn complete(mut self, execution: Execution) {
        let seen = time::now();
        self.settle(Fate::Done { execution, seen });
    }

    pub fn fail(mut self, reason: Timing) {
        self.settle(Fate::Failed(reason));
    }

    fn settle(&mut self, fate: Fate) {
        let Some((run, hub)) = self.run.take().filter(|(run, _)| !run.is_submitted()) else {
            return;
        };
        run.note_settled();
        if let Some(hub) = hub.upgrade() {
            hub.settle(run, fate);
        }
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.settle(Fate::Failed(Timing::NotSubmitted));
    }
}
