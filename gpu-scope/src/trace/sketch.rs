//! Traces written out by hand, for tests.

use std::num::NonZeroU64;

use super::{CommandCounts, HostKind, Interval, LooseWork, Origin, Record, Timing, Trace};

impl Trace {
    pub(crate) fn tracked() -> Self {
        Self {
            is_tracked: true,
            ..Self::default()
        }
    }

    /// A frame of 10 ms, in which the GPU is busy for 6.25. Of that, 1 is the frame's own and 1.25 is
    /// outside it. The first frame has more barriers.
    pub(crate) fn tracked_frame(nth: u64) -> Self {
        let at = |micros: u64| (nth * 10_000 + micros) * 1000;
        let id = nth * 10 + 1;
        let mut trace = Self::tracked();
        trace.threads.insert(0, "main".into());
        trace.queues.insert(0, "graphics".into());
        let drawing = |draws| CommandCounts {
            draws,
            pipeline_binds: 1,
            ..CommandCounts::default()
        };
        let copying = CommandCounts {
            copies: 2,
            copied_bytes: 4_000_000,
            ..CommandCounts::default()
        };
        let all = CommandCounts {
            draws: 42,
            dispatches: 1,
            barriers: if nth == 0 { 9 } else { 3 },
            pipeline_binds: 3,
            other_work: 1,
            ..copying
        };

        let frame = trace.sketch(id, 0, "frame").recorded(at(0), at(900));
        frame.derived(at(1000), at(7000), 5_000_000).commands = Some(all);
        let draw = trace.sketch(id + 1, id, "draw").recorded(at(50), at(90));
        draw.ran(at(5000), at(7000)).commands = Some(drawing(30));
        let upload = trace
            .sketch(id + 2, id, "upload")
            .recorded(at(100), at(200));
        upload.ran(at(2000), at(2500)).commands = Some(copying);
        let shadows = trace.sketch(id + 3, id, "shadows").ran(at(3000), at(4500));
        shadows.origin = Origin::Label;
        shadows.commands = Some(drawing(12));
        trace.sketch_work(at(1000), at(2000));
        trace.sketch_work(at(7500), at(8750)).is_outside = true;
        let span = Interval {
            start: at(800),
            end: at(900),
        };
        trace.add_host_event(HostKind::Submit, "vkQueueSubmit", 0, span);
        trace
    }

    /// Adds a scope with no times; a `parent` of 0 makes a root.
    pub(crate) fn sketch(&mut self, id: u64, parent: u64, name: &str) -> &mut Record {
        let name = self.add_text(name);
        self.records.push(Record {
            parent: NonZeroU64::new(parent),
            ..Record::new(id, name, Timing::LabelsOnly)
        });
        self.records.last_mut().unwrap()
    }

    /// Adds work on queue 0 that a derived time holds.
    pub(crate) fn sketch_work(&mut self, start: u64, end: u64) -> &mut LooseWork {
        self.loose_work.push(LooseWork {
            queue: 0,
            span: Interval { start, end },
            is_outside: false,
        });
        self.loose_work.last_mut().unwrap()
    }
}

impl Record {
    pub(crate) fn recorded(&mut self, start: u64, end: u64) -> &mut Self {
        self.cpu = Some(Interval { start, end });
        self
    }

    pub(crate) fn ran(&mut self, start: u64, end: u64) -> &mut Self {
        self.gpu = Some(Interval { start, end });
        self.busy = end - start;
        self.timing = Timing::Measured;
        self
    }

    pub(crate) fn derived(&mut self, start: u64, end: u64, busy: u64) -> &mut Self {
        self.ran(start, end);
        self.busy = busy;
        self.timing = Timing::Derived;
        self
    }
}
