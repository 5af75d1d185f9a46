//! Other code's labels on a queue. Each end of one that is adopted travels as a submission with no work.

use std::ffi::CStr;

use super::layout::Layout;
use crate::{
    Color, Level,
    backend::vulkan::tracker::{TrackedDevice, queue::Queue},
    current::owner,
    journal::{Event, LabelKind, Steps},
    level,
};

impl TrackedDevice {
    /// Returns the label's colour, if it is adopted.
    pub(in super::super) fn begin_queue_label(
        &self,
        queue: &Queue,
        name: &CStr,
        own_color: Option<Color>,
    ) -> Option<Color> {
        let is_adopted = level() == Level::All && !name.is_empty();
        let mut open = queue.labels.lock();
        let depth = owner::child_depth() + open.len() as u32;
        open.push(is_adopted);
        drop(open);
        if !is_adopted {
            return None;
        }
        let color = own_color.unwrap_or_else(|| self.profilers.color_at(depth));
        self.send(queue, |steps| {
            let adoption = steps.add_adoption(&name.to_string_lossy(), color);
            Event::Begin(LabelKind::OnQueue, Some(adoption))
        });
        Some(color)
    }

    pub(in super::super) fn end_queue_label(&self, queue: &Queue) {
        let is_adopted = queue.labels.lock().pop();
        if is_adopted == Some(true) {
            self.send(queue, |_| Event::End(LabelKind::OnQueue));
        }
    }

    fn send(&self, queue: &Queue, event: impl FnOnce(&mut Steps) -> Event) {
        let hubs = self.profilers.live();
        let around = self.scopes_around(queue, &hubs);
        let mut layout = Layout::new(self, around.submitter, None);
        let event = event(&mut layout.steps);
        layout.push(event);
        layout.push(Event::Pause);
        layout.finish();
        layout.is_awaited = true;
        queue.add_flight(self.flight_of(queue, layout, around, &hubs));
    }
}
