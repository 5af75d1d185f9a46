//! The encoder is, or only seems to be, replaced while a scope is open.

use std::{
    hash::{DefaultHasher, Hasher},
    io::Write,
    mem,
};

use gpu_scope::{gpu_scope, scope};
use support::{gpu::Gpu, process::child, programs::succeed};
use wgpu::CommandEncoder;

use crate::{check_plain_too, leaf};

fn restart(gpu: &Gpu, encoder: &mut CommandEncoder) {
    let old = mem::replace(encoder, gpu.encoder());
    gpu.queue.submit([old.finish()]);
}

#[test]
fn by_a_method_however_far_down() {
    struct Batch<'a> {
        gpu: &'a Gpu,
        encoder: CommandEncoder,
    }
    #[gpu_scope(on = self.encoder)]
    impl Batch<'_> {
        fn push(&mut self, is_full: bool) {
            leaf(&mut self.encoder);
            self.make_room(is_full);
        }

        #[gpu_scope(skip)]
        fn make_room(&mut self, is_full: bool) {
            if is_full {
                Self::send(self);
            }
        }

        fn send(&mut self) {
            restart(self.gpu, &mut self.encoder);
        }
    }
    #[gpu_scope(on = batch.encoder)]
    fn outside(batch: &mut Batch<'_>) {
        batch.make_room(true);
    }
    let work = |gpu: &Gpu| {
        let encoder = gpu.encoder();
        let mut batch = Batch { gpu, encoder };
        batch.push(false);
        batch.push(true);
        outside(&mut batch);
        gpu.queue.submit([batch.encoder.finish()]);
    };
    let tree = [
        "push",
        "  leaf",
        "push: derived",
        "  leaf",
        "  send: recorder-replaced",
        "outside: recorder-replaced",
        "  send: recorder-replaced",
    ];
    check_plain_too(work, &tree);
}

#[test]
fn in_a_statements_block_or_by_a_helper() {
    fn statements(gpu: &Gpu, encoder: &mut CommandEncoder) {
        scope!(encoder, "outer");
        for is_due in [false, true] {
            scope!(encoder, "inner");
            leaf(encoder);
            if is_due {
                let mut other = gpu.encoder();
                mem::swap(&mut other, encoder);
                gpu.queue.submit([other.finish()]);
            }
        }
    }
    #[gpu_scope]
    fn function(gpu: &Gpu, encoder: &mut CommandEncoder) {
        scope!(encoder, "statement");
        restart(gpu, encoder);
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        statements(gpu, encoder);
        function(gpu, encoder);
    };
    let tree = [
        "outer: derived",
        "  inner",
        "    leaf",
        "  inner: derived",
        "    leaf",
        "function: recorder-replaced",
        "  statement: recorder-replaced",
    ];
    check_plain_too(|gpu| gpu.submit(|encoder| record(gpu, encoder)), &tree);
}

#[test]
fn an_owner_that_is_left_empty() {
    struct Lazy(Option<CommandEncoder>);
    impl Lazy {
        const fn get(&mut self) -> &mut CommandEncoder {
            self.0.as_mut().expect("it is recording")
        }

        fn end(&mut self, gpu: &Gpu) {
            gpu.queue.submit(self.0.take().map(CommandEncoder::finish));
        }

        #[gpu_scope(on = self.0.as_mut().unwrap())]
        fn unwrapped(&mut self, gpu: &Gpu, ends: bool) {
            if ends {
                self.end(gpu);
            }
        }

        #[gpu_scope(on = self.get())]
        fn through_getter(&mut self, gpu: &Gpu) {
            leaf(self.get());
            self.end(gpu);
        }
    }
    let work = |gpu: &Gpu| {
        let mut lazy = Lazy(Some(gpu.encoder()));
        lazy.unwrapped(gpu, false);
        lazy.unwrapped(gpu, true);
        Lazy(Some(gpu.encoder())).through_getter(gpu);
    };
    let tree = [
        "unwrapped",
        "unwrapped: recorder-replaced",
        "through_getter: derived",
        "  leaf",
    ];
    check_plain_too(work, &tree);
}

#[test]
fn another_methods_name_costs_no_measurement() {
    type Commands = CommandEncoder;
    struct Context<'a> {
        encoder: &'a mut CommandEncoder,
        log: Vec<u8>,
    }
    impl Context<'_> {
        const fn encoder(&mut self) -> &mut CommandEncoder {
            self.encoder
        }

        fn submit_job(&mut self) {
            self.log.push(1);
        }

        #[gpu_scope(on = self.encoder)]
        fn field(&mut self) -> u64 {
            self.log.flush().unwrap();
            self.submit_job();
            DefaultHasher::new().finish()
        }

        #[gpu_scope(on = self.encoder())]
        fn getter(&mut self, hasher: &DefaultHasher) -> u64 {
            self.submit_job();
            self.log.clear();
            hasher.finish()
        }
    }
    #[gpu_scope]
    fn aliased(_commands: &mut Commands, hasher: &DefaultHasher) -> u64 {
        hasher.finish()
    }
    let record = |encoder: &mut CommandEncoder| {
        let (log, hasher) = Default::default();
        let mut context = Context { encoder, log };
        assert_eq!(context.field(), context.getter(&hasher));
        aliased(encoder, &hasher);
    };
    check_plain_too(|gpu| gpu.submit(record), &["field", "getter", "aliased"]);
}

#[test]
fn however_the_swap_or_the_call_is_written() {
    struct Ring {
        encoders: Vec<(CommandEncoder, u32)>,
        index: usize,
    }
    #[gpu_scope]
    #[rustfmt::skip]
    fn long_swap(ring: &mut Ring, encoder: &mut CommandEncoder) {
        mem::swap(&mut ring.encoders[ring.index % 2 + ring.index / 2].0, encoder,);
    }
    trait Split {
        fn split(&mut self, gpu: &Gpu);
    }
    impl Split for CommandEncoder {
        fn split(&mut self, gpu: &Gpu) {
            restart(gpu, self);
        }
    }
    #[gpu_scope]
    fn by_path(gpu: &Gpu, encoder: &mut CommandEncoder) {
        Split::split(encoder, gpu);
    }
    struct Cutter<'a>(&'a mut CommandEncoder);
    impl Cutter<'_> {
        fn cut(&mut self, gpu: &Gpu) {
            gpu.queue
                .submit([mem::replace(self.0, gpu.encoder()).finish()]);
        }
    }
    #[gpu_scope]
    fn in_context(gpu: &Gpu, encoder: &mut CommandEncoder) {
        let mut cutter = Cutter(encoder);
        cutter.cut(gpu);
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let (encoders, index) = (vec![(gpu.encoder(), 0)], 0);
        let mut ring = Ring { encoders, index };
        long_swap(&mut ring, encoder);
        gpu.queue.submit([ring.encoders.remove(0).0.finish()]);
        by_path(gpu, encoder);
        in_context(gpu, encoder);
    };
    let tree = [
        "long_swap: recorder-replaced",
        "by_path: recorder-replaced",
        "in_context: recorder-replaced",
    ];
    check_plain_too(|gpu| gpu.submit(|encoder| record(gpu, encoder)), &tree);
}

#[test]
fn on_is_not_evaluated_again_where_it_could_panic() {
    struct Ring {
        encoders: Vec<CommandEncoder>,
        index: usize,
    }
    impl Ring {
        #[gpu_scope(on = self.encoders[self.index])]
        fn stay(&mut self) {
            leaf(&mut self.encoders[self.index]);
        }

        #[gpu_scope(on = self.encoders[self.index])]
        fn advance(&mut self) {
            self.index += 1;
        }
    }
    struct Frame {
        open: Option<CommandEncoder>,
    }
    impl Frame {
        const fn current(&mut self) -> &mut CommandEncoder {
            self.open.as_mut().expect("it is recording")
        }

        #[gpu_scope(on = self.current())]
        fn destructured(&mut self, gpu: &Gpu) {
            let Self { open } = self;
            gpu.queue.submit(open.take().map(CommandEncoder::finish));
        }

        #[gpu_scope(on = self.current())]
        fn taken_if(&mut self, gpu: &Gpu) {
            let taken = self.open.take_if(|_| true);
            gpu.queue.submit(taken.map(CommandEncoder::finish));
        }

        #[gpu_scope(on = self.open.as_mut().unwrap())]
        fn unwrapped(&mut self, gpu: &Gpu) {
            let Self { open } = self;
            gpu.queue.submit(open.take().map(CommandEncoder::finish));
        }
    }
    let work = |gpu: &Gpu| {
        let (encoders, index) = (vec![gpu.encoder()], 0);
        let mut ring = Ring { encoders, index };
        ring.stay();
        ring.advance();
        gpu.queue.submit([ring.encoders.remove(0).finish()]);
        for end in [Frame::destructured, Frame::taken_if, Frame::unwrapped] {
            let open = Some(gpu.encoder());
            end(&mut Frame { open }, gpu);
        }
    };
    let tree = [
        "stay",
        "  leaf",
        "advance: out-of-reach",
        "destructured: out-of-reach",
        "taken_if: recorder-replaced",
        "unwrapped: recorder-replaced",
    ];
    let printed = succeed(&mut child(|| drop(check_plain_too(work, &tree)))).stderr;
    assert!(!printed.contains("panicked"), "{printed}");
    assert_eq!(printed.matches("is not measured").count(), 3, "{printed}");
}
