//! What a function may return.

use std::{cell::RefCell, fmt::Display};

use gpu_scope::gpu_scope;
use support::gpu::Gpu;
use wgpu::{CommandEncoder, ComputePass};

use crate::{check, check_on, labelled, leaf};

#[test]
fn a_pass() {
    type Compute<'a> = ComputePass<'a>;
    struct Holder<'a> {
        pass: ComputePass<'a>,
    }

    #[gpu_scope]
    fn plain(encoder: &mut CommandEncoder) -> ComputePass<'_> {
        encoder.begin_compute_pass(&Default::default())
    }
    #[gpu_scope]
    fn forgotten(encoder: &mut CommandEncoder) -> Option<Compute<'static>> {
        let pass = encoder.begin_compute_pass(&labelled("child"));
        Some(pass.forget_lifetime())
    }
    #[gpu_scope]
    fn wrapped(encoder: &mut CommandEncoder) -> Holder<'_> {
        let pass = encoder.begin_compute_pass(&Default::default());
        Holder { pass }
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        gpu.dispatch(&mut plain(encoder), 1);
        gpu.dispatch(&mut forgotten(encoder).unwrap(), 1);
        gpu.dispatch(&mut wrapped(encoder).pass, 1);
        leaf(encoder);
    };
    let tree = [
        "plain: pass-kept-open",
        "forgotten: pass-kept-open",
        "  child",
        "wrapped: pass-kept-open",
        "leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn a_pass_that_is_stored_for_later() {
    #[gpu_scope]
    fn store(encoder: &mut CommandEncoder, slot: &mut Option<ComputePass<'static>>) {
        *slot = Some(
            encoder
                .begin_compute_pass(&Default::default())
                .forget_lifetime(),
        );
    }
    #[gpu_scope]
    fn keep<'a>(encoder: &'a mut CommandEncoder, passes: &mut Vec<ComputePass<'a>>) {
        passes.push(encoder.begin_compute_pass(&Default::default()));
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let (mut slot, mut passes) = (None, Vec::new());
        store(encoder, &mut slot);
        gpu.dispatch(&mut slot.unwrap(), 1);
        keep(encoder, &mut passes);
        gpu.dispatch(&mut passes[0], 1);
    };
    check_on(record, &["store: pass-kept-open", "keep: pass-kept-open"]);
}

#[test]
fn a_borrow() {
    struct Targets([u32; 2]);
    impl Targets {
        #[gpu_scope]
        fn of_self(&mut self, encoder: &mut CommandEncoder) -> &mut u32 {
            leaf(encoder);
            &mut self.0[1]
        }
    }
    #[gpu_scope]
    fn of_parameter<'a>(encoder: &'a mut CommandEncoder, text: &'a str) -> &'a str {
        encoder.insert_debug_marker(text);
        text.trim()
    }
    #[gpu_scope]
    fn of_encoder(encoder: &mut CommandEncoder) -> &mut CommandEncoder {
        leaf(encoder);
        encoder
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        assert_eq!(*Targets([1, 2]).of_self(encoder), 2);
        assert_eq!(of_parameter(encoder, " a "), "a");
        leaf(of_encoder(encoder));
    };
    let tree = [
        "of_self",
        "  leaf",
        "of_parameter",
        "of_encoder: derived",
        "  leaf",
        "leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn impl_trait_and_coercions() {
    struct Frame<'a>(&'a mut CommandEncoder);
    impl Frame<'_> {
        #[gpu_scope(on = self.0)]
        fn opaque(&mut self) -> impl Iterator<Item = u32> + use<> {
            leaf(self.0);
            0..3
        }

        #[gpu_scope(on = self.0)]
        fn boxed(&mut self, early: bool) -> Box<dyn Display> {
            if early {
                return Box::new(1);
            }
            leaf(self.0);
            Box::new("two")
        }
    }
    #[gpu_scope]
    fn independent(encoder: &mut CommandEncoder) -> impl Display + use<> {
        leaf(encoder);
        5
    }
    #[gpu_scope]
    fn capturing(encoder: &mut CommandEncoder) -> impl FnMut() {
        leaf(encoder);
        move || leaf(encoder)
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        assert_eq!(Frame(encoder).opaque().sum::<u32>(), 3);
        assert_eq!(Frame(encoder).boxed(true).to_string(), "1");
        assert_eq!(independent(encoder).to_string(), "5");
        capturing(encoder)();
    };
    let tree = [
        "opaque",
        "  leaf",
        "boxed",
        "independent",
        "  leaf",
        "capturing: derived",
        "  leaf",
        "leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn a_group_over_several_submissions() {
    #[gpu_scope]
    fn compress(gpu: &Gpu) -> usize {
        (0..3).map(|_| gpu.submit(leaf)).count()
    }
    check(
        |gpu| assert_eq!(compress(gpu), 3),
        &["compress: derived", "  leaf", "  leaf", "  leaf"],
    );
}

#[test]
fn values_are_dropped_in_the_same_order() {
    struct Noisy<'a>(u8, &'a RefCell<Vec<u8>>);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }
    macro_rules! order {
        ($(#[$attribute:meta])?, $context:ident, $encoder:expr) => {{
            $(#[$attribute])?
            fn drops(first: Noisy<'_>, $context: &mut (&mut CommandEncoder,), _: Noisy<'_>, _last: Noisy<'_>) -> u8 {
                leaf($context.0);
                let _local = Noisy(4, first.1);
                Noisy(5, first.1).0
            }
            let log = RefCell::default();
            drops(Noisy(1, &log), &mut ($encoder,), Noisy(2, &log), Noisy(3, &log));
            log.into_inner()
        }};
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let plain = order!(, context, encoder);
        assert_eq!(order!(#[gpu_scope], context, encoder), plain);
        assert_eq!(
            order!(#[gpu_scope(on = context.0)], context, encoder),
            plain
        );
    };
    check_on(
        record,
        &["leaf", "drops: derived", "  leaf", "drops", "  leaf"],
    );
}
