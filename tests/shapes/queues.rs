//! Scopes on wgpu's queue, in each way that a program holds one.

use std::{
    future::ready,
    ops::{Deref, DerefMut},
    rc::Rc,
    sync::{Arc, Mutex},
    thread,
};

use gpu_scope::{Scope, gpu_scope, marker, scope};
use support::gpu::{Gpu, Tier};
use wgpu::Queue;

use crate::{assert_tree, leaf};

/// On a plain device, where a scope on the queue is measured and a grouping scope is not.
#[track_caller]
fn check(work: impl Fn(&Gpu), expected: &[&str]) {
    let gpu = Gpu::new(Tier::Encoders);
    assert_tree(&gpu.trace(|| work(&gpu)), expected);
}

fn flush(queue: &Queue) {
    queue.submit([]);
}

struct Wrapper {
    queue: Arc<Queue>,
    uses: u32,
}

impl Wrapper {
    fn new(gpu: &Gpu) -> Self {
        let queue = Arc::new(gpu.queue.clone());
        Self { queue, uses: 0 }
    }
}

impl Deref for Wrapper {
    type Target = Arc<Queue>;

    fn deref(&self) -> &Arc<Queue> {
        &self.queue
    }
}

#[test]
fn a_variable_keeps_its_type_in_the_block() {
    let work = |gpu: &Gpu| {
        let queue = gpu.queue.clone();
        {
            scope!(queue, "owned");
            flush(&queue);
            thread::scope(|threads| {
                threads.spawn(|| flush(&queue));
            });
            scope!(queue, "again");
            let _: Queue = queue;
        }
        let borrowed = &gpu.queue;
        {
            scope!(borrowed, "borrowed");
            flush(borrowed);
        }
        let shared = Arc::new(gpu.queue.clone());
        {
            scope!(shared, "arc");
            let other = Arc::clone(&shared);
            thread::spawn(move || flush(&other)).join().unwrap();
        }
        let local = Rc::new(gpu.queue.clone());
        scope!(local, "rc");
        flush(&local);
    };
    check(work, &["owned", "  again", "borrowed", "arc", "rc"]);
}

#[test]
fn a_queue_that_another_thread_has_borrowed_takes_a_scope() {
    let work = |gpu: &Gpu| {
        let queue = gpu.queue.clone();
        thread::scope(|threads| {
            let early = threads.spawn(|| flush(&queue));
            scope!(queue, "beside");
            flush(&queue);
            early.join().unwrap();
        });
    };
    check(work, &["beside"]);
}

#[test]
fn wrappers_and_expressions_take_a_scope() {
    fn mutable(wrapper: &mut Wrapper) {
        scope!(wrapper, "mutable");
        wrapper.uses += 1;
    }
    fn generic(queue: &impl Deref<Target = Queue>) {
        scope!(queue, "generic");
        flush(queue);
    }
    let work = |gpu: &Gpu| {
        let mut other = Wrapper::new(gpu);
        mutable(&mut other);
        generic(&other.queue);
        let mut wrapper = Wrapper::new(gpu);
        scope!(wrapper, "wrapper");
        wrapper.submit([]);
        scope!(gpu.queue, "field");
        scope!(&other, "reference");
        other.uses += 1;
        let locked = Mutex::new(gpu.queue.clone());
        scope!(locked.lock().unwrap(), "locked");
        flush(&locked.try_lock().unwrap());
        marker!(gpu.queue, "marker");
        gpu.submit(leaf);
        assert_eq!(other.uses, 2);
    };
    let expected = [
        "mutable",
        "generic",
        "wrapper",
        "  field",
        "    reference",
        "      locked",
        "        leaf",
    ];
    check(work, &expected);
}

struct Renderer {
    device: wgpu::Device,
    queue: Queue,
    frames: u32,
}

impl Renderer {
    fn new(gpu: &Gpu) -> Self {
        Self {
            device: gpu.device.clone(),
            queue: gpu.queue.clone(),
            frames: 0,
        }
    }

    fn advance(&mut self) {
        self.frames += 1;
    }

    fn queue(&self) -> &Queue {
        &self.queue
    }

    #[gpu_scope(on = self.queue)]
    fn shared(&self) {
        let descriptor = wgpu::CommandEncoderDescriptor::default();
        let mut encoder = self.device.create_command_encoder(&descriptor);
        leaf(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    #[gpu_scope(on = self.queue)]
    fn mutable(&mut self) {
        self.advance();
        flush(&self.queue);
        self.advance();
    }

    fn statement(&mut self) {
        scope!(self.queue, "statement");
        self.advance();
    }

    #[gpu_scope(on = self.queue())]
    fn getter(&self) {
        let descriptor = wgpu::CommandEncoderDescriptor::default();
        let encoder = self.device.create_command_encoder(&descriptor);
        self.queue().submit([encoder.finish()]);
    }

    #[gpu_scope(on = self.queue)]
    fn lends(&mut self) -> &mut u32 {
        &mut self.frames
    }

    #[gpu_scope(on = self.queue)]
    async fn awaits(&mut self) {
        ready(()).await;
        self.advance();
        scope!(self.queue, "across");
        ready(()).await;
    }

    #[gpu_scope(on = self.queue)]
    fn consumes(self) -> Queue {
        self.queue
    }
}

#[gpu_scope(on = self.queue)]
impl Wrapper {
    fn reads(&self) {
        flush(&self.queue);
    }

    fn writes(&mut self) {
        self.uses += 1;
    }
}

fn block_on_send(future: impl Future<Output = ()> + Send) {
    pollster::block_on(future);
}

#[test]
fn a_field_takes_a_scope_and_leaves_its_owner_free() {
    let work = |gpu: &Gpu| {
        let mut renderer = Renderer::new(gpu);
        renderer.shared();
        renderer.mutable();
        renderer.statement();
        renderer.getter();
        block_on_send(renderer.awaits());
        assert_eq!(*renderer.lends(), 4);
        renderer.consumes();
        let mut wrapper = Wrapper::new(gpu);
        wrapper.reads();
        wrapper.writes();
    };
    let expected = [
        "shared",
        "  leaf",
        "mutable",
        "statement",
        "getter",
        "awaits",
        "  across",
        "lends",
        "consumes",
        "reads",
        "writes",
    ];
    check(work, &expected);
}

#[test]
fn a_parameter_takes_a_scope_where_it_is_named() {
    #[gpu_scope(on = queue)]
    fn borrowed(queue: &Queue, encoder: wgpu::CommandEncoder) {
        queue.submit([encoder.finish()]);
    }
    #[gpu_scope(on = queue)]
    fn mutable(queue: &mut Queue) {
        flush(queue);
    }
    #[gpu_scope(on = queue)]
    fn moved(queue: Arc<Queue>) {
        thread::spawn(move || flush(&queue)).join().unwrap();
    }
    #[gpu_scope(on = gpu.queue)]
    fn within(gpu: &Gpu) {
        gpu.submit(leaf);
    }
    #[gpu_scope(on = queue)]
    async fn awaits(queue: &Queue) {
        ready(()).await;
        flush(queue);
    }
    let work = |gpu: &Gpu| {
        borrowed(&gpu.queue, gpu.encoder());
        mutable(&mut gpu.queue.clone());
        moved(Arc::new(gpu.queue.clone()));
        within(gpu);
        block_on_send(awaits(&gpu.queue));
    };
    let expected = ["borrowed", "mutable", "moved", "within", "  leaf", "awaits"];
    check(work, &expected);
}

#[test]
fn a_parameter_is_never_chosen_unasked() {
    #[gpu_scope]
    fn borrowed(queue: &Queue) {
        flush(queue);
    }
    #[gpu_scope]
    fn mutable(queue: &mut impl DerefMut<Target = Queue>, other: &mut Queue) {
        flush(queue);
        flush(other);
    }
    #[gpu_scope]
    fn beside(queue: &mut Queue, encoder: &mut impl gpu_scope::Recorder) {
        flush(queue);
        encoder.raw_recorder();
    }
    let work = |gpu: &Gpu| {
        borrowed(&gpu.queue);
        mutable(&mut Box::new(gpu.queue.clone()), &mut gpu.queue.clone());
        beside(&mut gpu.queue.clone(), &mut gpu.encoder());
    };
    let expected = [
        "borrowed: nothing-timed",
        "mutable: nothing-timed",
        "beside: not-submitted",
    ];
    check(work, &expected);
}

#[test]
fn a_guard_stands_for_the_queue() {
    let work = |gpu: &Gpu| {
        let mut queue = &gpu.queue;
        let guard = Scope::new("guard").begin(&mut queue);
        guard.submit([]);
        gpu.submit(leaf);
        guard.end();
    };
    check(work, &["guard", "  leaf"]);
}

/// A recorder that also stands for its queue.
struct Context {
    encoder: wgpu::CommandEncoder,
    queue: Queue,
}

impl Deref for Context {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl gpu_scope::Recorder for Context {
    type Raw = wgpu::CommandEncoder;

    fn raw_recorder(&mut self) -> &mut wgpu::CommandEncoder {
        &mut self.encoder
    }
}

struct Owner {
    context: Context,
    wrapper: Wrapper,
}

impl Owner {
    #[gpu_scope(on = self.context)]
    fn field(&mut self) {}

    #[gpu_scope(on = &self.wrapper)]
    fn shared_wrapper(&self) {}
}

#[test]
fn a_recorder_that_dereferences_to_a_queue_stays_a_recorder() {
    let work = |gpu: &Gpu| {
        let (encoder, queue) = (gpu.encoder(), gpu.queue.clone());
        let mut context = Context { encoder, queue };
        {
            scope!(context, "owned");
        }
        let wrapper = Wrapper::new(gpu);
        let mut owner = Owner { context, wrapper };
        owner.field();
        owner.shared_wrapper();
    };
    // The encoder is dropped. A scope on the queue would have a time all the same.
    let expected = [
        "owned: not-submitted",
        "field: not-submitted",
        "shared_wrapper",
    ];
    check(work, &expected);
}
