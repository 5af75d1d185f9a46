//! The recorder is reached through `on`.

use std::{
    cell::RefCell,
    panic::Location,
    sync::{Arc, Mutex, RwLock},
};

use gpu_scope::{gpu_scope, marker};
use support::gpu::Gpu;
use wgpu::CommandEncoder;

use crate::{check, check_on, leaf};

#[derive(Debug)]
struct Frame {
    encoder: CommandEncoder,
    count: u32,
}

impl Frame {
    const fn command_encoder(&mut self) -> &mut CommandEncoder {
        &mut self.encoder
    }

    fn step(&mut self) {
        self.count += 1;
        leaf(&mut self.encoder);
    }
}

#[track_caller]
fn check_frame(record: impl Fn(&Gpu, &mut Frame), expected: &[&str]) {
    let work = |gpu: &Gpu| {
        let encoder = gpu.encoder();
        let mut frame = Frame { encoder, count: 0 };
        record(gpu, &mut frame);
        gpu.queue.submit([frame.encoder.finish()]);
    };
    check(work, expected);
}

impl Frame {
    #[gpu_scope("tone {}", self.count, on = self.encoder)]
    fn tone(&mut self) -> String {
        self.step();
        marker!(self.encoder, "between");
        let this = self;
        this.nested();
        format!("{}", this.count)
    }

    #[gpu_scope(on = &mut self.encoder)]
    fn nested(&mut self) {
        assert!(format!("{self:?}").starts_with("Frame"));
        match self {
            Self { count: 0, .. } => unreachable!(),
            this => Self::step(this),
        }
    }
}

#[test]
fn a_field_while_the_body_uses_all_of_self() {
    check_frame(
        |_, frame| assert_eq!(frame.tone(), "2"),
        &["tone 0", "  leaf", "  nested", "    leaf"],
    );
}

#[test]
fn a_method_of_a_context() {
    #[gpu_scope(on = context.command_encoder())]
    fn node(mut context: &mut Frame, label: String) -> String {
        std::convert::identity(&mut context).step();
        let moved = context;
        moved.step();
        label
    }
    check_frame(
        |_, frame| assert_eq!(node(frame, "kept".into()), "kept"),
        &["node", "  leaf", "  leaf"],
    );
}

#[test]
fn a_borrowed_encoder_in_a_context_that_is_passed_by_value() {
    struct Context<'a> {
        encoder: &'a mut CommandEncoder,
    }
    #[gpu_scope(on = context.encoder)]
    fn node(context: Context<'_>) {
        context.encoder.insert_debug_marker("work");
    }
    #[gpu_scope(on = context.encoder)]
    fn passes_the_field_on(context: Context<'_>) {
        leaf(context.encoder);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        node(Context { encoder });
        passes_the_field_on(Context { encoder });
    };
    check_on(record, &["node", "passes_the_field_on: derived", "  leaf"]);
}

#[test]
fn behind_locks_that_the_body_takes_too() {
    struct Shared {
        mutex: Arc<Mutex<CommandEncoder>>,
        lock: RwLock<CommandEncoder>,
        cell: RefCell<Option<CommandEncoder>>,
    }
    impl Shared {
        #[gpu_scope(on = self.mutex.lock().unwrap())]
        fn in_mutex(&self) {
            leaf(&mut self.mutex.lock().unwrap());
        }

        #[gpu_scope(on = *self.lock.write().expect("it is not poisoned"))]
        fn in_lock(&self) {
            leaf(&mut self.lock.write().unwrap());
        }

        #[gpu_scope(on = self.cell.borrow_mut().as_mut().unwrap())]
        fn in_cell(&self) {
            leaf(self.cell.borrow_mut().as_mut().unwrap());
        }
    }
    let work = |gpu: &Gpu| {
        let shared = Shared {
            mutex: Arc::new(gpu.encoder().into()),
            lock: gpu.encoder().into(),
            cell: Some(gpu.encoder()).into(),
        };
        shared.in_mutex();
        shared.in_lock();
        shared.in_cell();
        let encoders = [
            Arc::into_inner(shared.mutex).unwrap().into_inner().unwrap(),
            shared.lock.into_inner().unwrap(),
            shared.cell.into_inner().unwrap(),
        ];
        gpu.queue.submit(encoders.map(CommandEncoder::finish));
    };
    check(
        work,
        &[
            "in_mutex", "  leaf", "in_lock", "  leaf", "in_cell", "  leaf",
        ],
    );
}

#[test]
fn an_option_that_may_be_empty_or_be_emptied() {
    struct Lazy(Option<CommandEncoder>);
    impl Lazy {
        #[gpu_scope(on = self.0)]
        fn record(&mut self, gpu: &Gpu) {
            leaf(self.0.get_or_insert_with(|| gpu.encoder()));
        }

        #[gpu_scope(on = self.0)]
        fn end(&mut self, gpu: &Gpu) {
            leaf(self.0.as_mut().unwrap());
            gpu.queue.submit(self.0.take().map(CommandEncoder::finish));
        }
    }
    let work = |gpu: &Gpu| {
        let mut lazy = Lazy(None);
        lazy.record(gpu);
        lazy.record(gpu);
        lazy.end(gpu);
    };
    let tree = [
        "record: derived",
        "  leaf",
        "record",
        "  leaf",
        "end: derived",
        "  leaf",
    ];
    check(work, &tree);
}

impl Frame {
    #[gpu_scope(on = self.encoder)]
    fn restart(&mut self, gpu: &Gpu) {
        self.step();
        self.maybe_submit(gpu);
    }

    #[gpu_scope(on = self.encoder)]
    fn maybe_submit(&mut self, gpu: &Gpu) {
        let old = std::mem::replace(&mut self.encoder, gpu.encoder());
        gpu.queue.submit([old.finish()]);
    }

    #[gpu_scope(on = self.encoder)]
    fn end(mut self) -> wgpu::CommandBuffer {
        self.step();
        self.encoder.finish()
    }
}

#[test]
fn a_method_that_submits_or_consumes_the_encoder() {
    let record = |gpu: &Gpu, frame: &mut Frame| {
        frame.restart(gpu);
        let encoder = gpu.encoder();
        gpu.queue.submit([Frame { encoder, count: 0 }.end()]);
    };
    check_frame(
        record,
        &[
            "restart: derived",
            "  leaf",
            "  maybe_submit: recorder-replaced",
            "end: derived",
            "  leaf",
        ],
    );
}

impl Frame {
    #[gpu_scope(on = self.encoder)]
    fn own(&mut self) -> &mut u32 {
        self.step();
        &mut self.count
    }

    #[gpu_scope(on = self.encoder)]
    fn chained(&mut self) -> &mut Self {
        self.step();
        self
    }

    #[gpu_scope(on = self.encoder)]
    fn other<'a>(&mut self, values: &'a mut [u32]) -> &'a mut u32 {
        self.step();
        &mut values[0]
    }

    #[gpu_scope(on = self.encoder)]
    fn constant(&mut self) -> &'static str {
        self.step();
        "done"
    }
}

#[test]
fn results_that_borrow_from_the_owner_or_from_something_else() {
    let record = |_: &Gpu, frame: &mut Frame| {
        assert_eq!(*frame.own(), 1);
        assert_eq!(*frame.chained().other(&mut [7]), 7);
        assert_eq!(frame.constant(), "done");
    };
    let tree = [
        "own: derived",
        "  leaf",
        "chained: derived",
        "  leaf",
        "other",
        "  leaf",
        "constant",
        "  leaf",
    ];
    check_frame(record, &tree);
}

impl Frame {
    #[gpu_scope(on = self.encoder)]
    #[track_caller]
    fn tracked(&mut self) -> u32 {
        self.step();
        Location::caller().line()
    }
}

#[test]
fn track_caller_still_reaches_the_body() {
    check_frame(
        |_, frame| assert_eq!(frame.tracked(), line!()),
        &["tracked", "  leaf"],
    );
}

#[test]
fn a_body_that_moves_on_to_another_encoder() {
    struct Ring {
        encoders: [CommandEncoder; 2],
        index: usize,
    }
    #[gpu_scope(on = ring.encoders[ring.index])]
    fn advance(ring: &mut Ring) {
        leaf(&mut ring.encoders[ring.index]);
        ring.index += 1;
    }
    let work = |gpu: &Gpu| {
        let encoders = [gpu.encoder(), gpu.encoder()];
        let mut ring = Ring { encoders, index: 0 };
        advance(&mut ring);
        gpu.queue.submit(ring.encoders.map(CommandEncoder::finish));
    };
    check(work, &["advance: derived", "  leaf"]);
}

#[test]
fn a_body_that_finishes_something_else() {
    struct Uploader<'a> {
        encoder: &'a mut CommandEncoder,
        belt: wgpu::util::StagingBelt,
    }
    #[gpu_scope(on = uploader.encoder)]
    fn upload(uploader: &mut Uploader<'_>, gpu: &Gpu) {
        uploader.belt.finish();
        let other = gpu.device.create_command_encoder(&Default::default());
        gpu.queue.submit([other.finish()]);
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let belt = wgpu::util::StagingBelt::new(gpu.device.clone(), 256);
        upload(&mut Uploader { encoder, belt }, gpu);
    };
    check_on(record, &["upload"]);
}
