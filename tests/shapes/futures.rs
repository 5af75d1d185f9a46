//! `async fn`, and functions that return a future.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::{Pin, pin},
    task::{Context, Poll, Waker},
    thread,
};

use gpu_scope::{gpu_scope, scope};
use pollster::block_on;
use support::gpu::Gpu;
use wgpu::CommandEncoder;

use crate::{check, check_on, leaf};

async fn suspend() {
    let mut is_ready = false;
    let poll = |context: &mut Context<'_>| {
        context.waker().wake_by_ref();
        match std::mem::replace(&mut is_ready, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    };
    poll_fn(poll).await;
}

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_ready()
}

const fn sendable<F: Future + Send>(future: F) -> F {
    future
}

#[gpu_scope("task {name}")]
async fn task(gpu: &Gpu, name: &str) {
    let mut encoder = gpu.encoder();
    suspend().await;
    stage(&mut encoder, name).await;
    gpu.queue.submit([encoder.finish()]);
}

#[gpu_scope("stage {name}")]
async fn stage(encoder: &mut CommandEncoder, name: &str) {
    scope!(encoder, "step {name}");
    suspend().await;
    leaf(encoder);
}

#[test]
fn tasks_that_take_turns_keep_their_own_parents() {
    let work = |gpu: &Gpu| {
        let (mut a, mut b) = (pin!(task(gpu, "a")), pin!(task(gpu, "b")));
        for _ in 0..2 {
            assert!(!poll(a.as_mut()) && !poll(b.as_mut()));
            gpu.submit(leaf);
        }
        assert!(poll(b) && poll(a));
    };
    let tree = [
        "task a: derived",
        "  stage a",
        "    step a",
        "      leaf",
        "task b: derived",
        "  stage b",
        "    step b",
        "      leaf",
        "leaf",
        "leaf",
    ];
    check(work, &tree);
}

#[test]
fn a_task_moves_between_threads() {
    let work = |gpu: &Gpu| {
        let mut future = pin!(sendable(task(gpu, "a")));
        assert!(!poll(future.as_mut()));
        for is_last in [false, true] {
            let future = future.as_mut();
            let is_ready = thread::scope(|threads| threads.spawn(|| poll(future)).join());
            assert_eq!(is_ready.unwrap(), is_last);
        }
    };
    check(
        work,
        &["task a: derived", "  stage a", "    step a", "      leaf"],
    );
}

struct Frame<'a> {
    encoder: &'a mut CommandEncoder,
    /// Makes it `Send` but not `Sync`.
    count: Cell<u32>,
}

impl<'a> Frame<'a> {
    const fn new(encoder: &'a mut CommandEncoder) -> Self {
        let count = Cell::new(0);
        Self { encoder, count }
    }

    #[gpu_scope(on = self.encoder, items = self.count.get())]
    async fn upload(&mut self, text: String, extra: Cell<u32>) -> anyhow::Result<u32> {
        suspend().await;
        self.count.set(text.parse()?);
        leaf(self.encoder);
        Ok(self.count.get() + extra.get())
    }
}

#[test]
fn on_a_field() {
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let mut frame = Frame::new(encoder);
        let mut upload = |text: &str| block_on(sendable(frame.upload(text.into(), 1.into())));
        assert!(upload("no number").is_err());
        assert_eq!(upload("2").unwrap(), 3);
    };
    check_on(record, &["upload", "upload", "  leaf"]);
}

#[test]
fn a_cancelled_future_leaves_the_encoder_usable() {
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        assert!(!poll(pin!(stage(encoder, "a"))));
        assert!(!poll(pin!(
            Frame::new(encoder).upload("1".into(), 1.into())
        )));
        drop(stage(encoder, "never polled"));
        leaf(encoder);
    };
    check_on(record, &["stage a", "  step a", "upload: unclosed", "leaf"]);
}

#[test]
fn futures_that_are_returned_by_hand_and_trait_methods() {
    trait Load {
        async fn load(&self, encoder: &mut CommandEncoder);
        fn opaque(&self, encoder: &mut CommandEncoder) -> impl Future<Output = u32> + Send;
        fn boxed<'a>(&'a self, encoder: &'a mut CommandEncoder) -> Boxed<'a>;
    }
    type Boxed<'a> = Pin<Box<dyn Future<Output = u32> + Send + 'a>>;

    #[gpu_scope]
    impl Load for u32 {
        async fn load(&self, encoder: &mut CommandEncoder) {
            assert_eq!(self.opaque(encoder).await, 7);
        }

        #[allow(clippy::manual_async_fn)]
        fn opaque(&self, encoder: &mut CommandEncoder) -> impl Future<Output = u32> + Send {
            async move { self.boxed(encoder).await }
        }

        fn boxed<'a>(&'a self, encoder: &'a mut CommandEncoder) -> Boxed<'a> {
            Box::pin(async move {
                suspend().await;
                leaf(encoder);
                *self
            })
        }
    }
    check_on(
        |_, encoder| block_on(7.load(encoder)),
        &["load", "  opaque", "    boxed", "      leaf"],
    );
}
