//! Telling a driver that asks for it which scope a pair of slots is for.

use super::{frame::Frame, open::Timer, session::Session, setting::Setting};
use crate::profiler::{
    driver::Announcement,
    inbox::{Plan, Shown},
};

#[cold]
pub(super) fn announce(
    session: Option<&Session>,
    stack: &[Frame],
    setting: &Setting,
    (id, name): (u64, &str),
    timer: Option<Timer>,
) -> Option<()> {
    let (session, timer) = session.zip(timer)?;
    let Plan::Measure { slot, .. } = timer.plan else {
        return None;
    };
    let above = |&index: &usize| {
        let parent = stack[index].parent;
        stack[..index]
            .iter()
            .rposition(|frame| frame.lineage.id == parent)
    };
    let mut ancestors = std::iter::successors(setting.kin.parent, above)
        .map(|index| &stack[index])
        .take_while(|frame| frame.lineage.profiler == session.id)
        .map(|frame| (frame.lineage.id, frame.name.as_str()));
    session.profiler.as_ref()?.driver.announce(Announcement {
        id,
        name: (timer.shown != Shown::Not).then_some(name),
        parent: setting.above.id,
        ancestors: &mut ancestors,
        slot,
        run: session.runs[timer.run?].id?.get(),
    });
    Some(())
}
