//! The recorder is a parameter.

use std::ops::{Deref, DerefMut};

use gpu_scope::{Recorder, gpu_scope, scope};
use support::gpu::Gpu;
use wgpu::{CommandEncoder, ComputePass};

use crate::{check, check_on, leaf};

#[test]
fn the_parameter_keeps_its_type() {
    fn generic<T>(_: T) -> &'static str {
        std::any::type_name::<T>()
    }

    #[gpu_scope]
    fn outer(encoder: &mut CommandEncoder) {
        leaf(encoder);
        leaf(encoder);
        assert_eq!(
            generic(encoder),
            std::any::type_name::<&mut CommandEncoder>()
        );
    }
    check_on(|_, encoder| outer(encoder), &["outer", "  leaf", "  leaf"]);
}

#[test]
fn aliases_and_full_paths() {
    use wgpu::CommandEncoder as Renamed;
    type Commands = CommandEncoder;
    type Borrowed<'a> = &'a mut CommandEncoder;

    #[gpu_scope]
    fn full(encoder: &mut ::wgpu::CommandEncoder) {
        renamed(encoder);
    }
    #[gpu_scope]
    fn renamed(it: &mut Renamed) {
        alias(&mut Vec::new(), it);
    }
    #[gpu_scope]
    fn alias(other: &mut Vec<u8>, it: &mut Commands) {
        other.push(1);
        reference(it);
    }
    #[gpu_scope]
    fn reference(encoder: Borrowed<'_>) {
        leaf(encoder);
    }
    let tree = [
        "full",
        "  renamed",
        "    alias",
        "      reference",
        "        leaf",
    ];
    check_on(|_, encoder| full(encoder), &tree);
}

#[test]
fn patterns() {
    struct Context<'a> {
        encoder: &'a mut CommandEncoder,
        count: u32,
    }

    #[gpu_scope]
    fn wildcard(_: &mut CommandEncoder) {}
    #[gpu_scope]
    fn underscore(_encoder: &mut CommandEncoder) {}
    #[gpu_scope("tuple {count}")]
    fn tuple((encoder, count): (&mut CommandEncoder, u32)) {
        leaf(encoder);
    }
    #[gpu_scope("fields {count}")]
    fn fields(Context { encoder, count }: Context<'_>) {
        leaf(encoder);
    }
    #[gpu_scope]
    fn behind_reference(Context { encoder, .. }: &mut Context<'_>) {
        leaf(encoder);
    }
    #[gpu_scope]
    fn r#loop(r#in: &mut CommandEncoder, [first, ..]: [u8; 2], &flag: &bool) {
        assert!(flag && first == 1);
        leaf(r#in);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        wildcard(encoder);
        underscore(encoder);
        tuple((encoder, 1));
        fields(Context { encoder, count: 2 });
        behind_reference(&mut Context { encoder, count: 3 });
        r#loop(encoder, [1, 2], &true);
    };
    let tree = [
        "wildcard",
        "underscore",
        "tuple 1",
        "  leaf",
        "fields 2",
        "  leaf",
        "behind_reference",
        "  leaf",
        "loop",
        "  leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn a_mutable_binding_may_be_pointed_elsewhere() {
    #[gpu_scope(on = encoder)]
    fn switch<'a>(mut encoder: &'a mut CommandEncoder, other: &'a mut CommandEncoder) {
        leaf(encoder);
        encoder = other;
        leaf(encoder);
    }
    check_on(
        |gpu, encoder| gpu.submit(|other| switch(encoder, other)),
        &["switch", "  leaf", "  leaf"],
    );
}

#[test]
fn an_optional_encoder() {
    #[gpu_scope]
    fn maybe(encoder: Option<&mut CommandEncoder>) {
        if let Some(encoder) = encoder {
            leaf(encoder);
        }
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        maybe(Some(encoder));
        maybe(None);
    };
    check_on(record, &["maybe", "  leaf", "maybe: nothing-timed"]);
}

#[test]
fn one_of_two_recorders_or_neither() {
    #[gpu_scope(on = second)]
    fn chosen(first: &mut CommandEncoder, second: &mut CommandEncoder) {
        neither(first, second);
    }
    #[gpu_scope(group)]
    fn neither(first: &mut CommandEncoder, second: &mut CommandEncoder) {
        leaf(first);
        leaf(second);
    }
    check_on(
        |gpu, first| gpu.submit(|second| chosen(first, second)),
        &["chosen", "  neither: derived", "    leaf", "    leaf"],
    );
}

#[test]
fn owned_encoders_and_passes() {
    #[gpu_scope]
    fn finishes(mut encoder: CommandEncoder) -> wgpu::CommandBuffer {
        leaf(&mut encoder);
        encoder.finish()
    }
    #[gpu_scope]
    fn hands_back(mut encoder: CommandEncoder) -> CommandEncoder {
        leaf(&mut encoder);
        encoder
    }
    #[gpu_scope]
    fn consumes(mut pass: ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(&mut pass, 1);
    }
    let work = |gpu: &Gpu| {
        let mut encoder = hands_back(gpu.encoder());
        consumes(encoder.begin_compute_pass(&Default::default()), gpu);
        gpu.queue.submit([finishes(encoder)]);
    };
    let tree = [
        "hands_back: derived",
        "  leaf",
        "consumes",
        "finishes: derived",
        "  leaf",
    ];
    check(work, &tree);
}

#[test]
fn an_encoder_that_is_replaced_and_submitted() {
    #[gpu_scope]
    fn restart(encoder: &mut CommandEncoder, gpu: &Gpu) {
        leaf(encoder);
        gpu.queue
            .submit([std::mem::replace(encoder, gpu.encoder()).finish()]);
        leaf(encoder);
    }
    check_on(
        |gpu, encoder| restart(encoder, gpu),
        &["restart: derived", "  leaf", "  leaf"],
    );
}

#[test]
fn generics_trait_implementations_and_default_methods() {
    trait Effect {
        fn apply(&self, encoder: &mut CommandEncoder);

        #[gpu_scope("twice {}", N)]
        fn twice<const N: usize>(&self, encoder: &mut CommandEncoder)
        where
            Self: Sized,
        {
            self.apply(encoder);
        }
    }
    impl<T: std::fmt::Debug> Effect for Option<T> {
        #[gpu_scope("apply {self:?}")]
        fn apply(&self, encoder: &mut CommandEncoder) {
            leaf(encoder);
        }
    }
    #[gpu_scope]
    fn bounded<R: Recorder>(recorder: &mut R, then: impl FnOnce(&mut R)) {
        then(recorder);
    }
    #[gpu_scope]
    fn opaque(recorder: &mut impl Recorder) {
        scope!(recorder, "inside");
    }
    #[gpu_scope]
    unsafe extern "C" fn foreign(encoder: &mut CommandEncoder) {
        leaf(encoder);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        Some(1).twice::<2>(encoder);
        bounded(encoder, opaque);
        // SAFETY: it asks for nothing.
        unsafe { foreign(encoder) };
    };
    let tree = [
        "twice 2",
        "  apply Some(1)",
        "    leaf",
        "bounded",
        "  opaque",
        "    inside",
        "foreign",
        "  leaf",
    ];
    check_on(record, &tree);
}

struct Wrapper<'a>(&'a mut CommandEncoder);

impl Recorder for Wrapper<'_> {
    type Raw = CommandEncoder;

    fn raw_recorder(&mut self) -> &mut CommandEncoder {
        self.0
    }
}

struct Tracked<'a>(ComputePass<'a>);

impl<'a> Deref for Tracked<'a> {
    type Target = ComputePass<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Tracked<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Wrapper<'_> {
    const fn size(&self) -> u64 {
        64
    }

    #[gpu_scope(on = self)]
    fn method(&mut self, gpu: &Gpu) {
        let pass = self.0.begin_compute_pass(&Default::default());
        through_deref(&mut Tracked(pass), gpu);
    }
}

#[gpu_scope]
fn through_deref(pass: &mut Tracked<'_>, gpu: &Gpu) {
    scope!(pass, "dispatch");
    gpu.dispatch(pass, 1);
}

#[test]
fn an_engines_own_wrappers() {
    #[gpu_scope(bytes = wrapper.size())]
    fn through_trait(wrapper: &mut Wrapper<'_>, gpu: &Gpu) {
        scope!(wrapper, "statement", bytes = wrapper.size());
        wrapper.method(gpu);
    }
    let tree = [
        "through_trait",
        "  statement",
        "    method",
        "      through_deref",
        "        dispatch",
    ];
    check_on(
        |gpu, encoder| through_trait(&mut Wrapper(encoder), gpu),
        &tree,
    );
}

#[test]
fn functions_that_a_macro_writes() {
    macro_rules! stage {
        ($name:ident, $encoder:ident: $type:ty, $body:block) => {
            #[gpu_scope(concat!("stage ", stringify!($name)))]
            fn $name($encoder: $type) $body
        };
    }
    macro_rules! step {
        ($recorder:expr, $name:literal) => {
            scope!($recorder, $name);
        };
    }
    stage!(blur, encoder: &mut CommandEncoder, {
        step!(encoder, "step");
        leaf(encoder);
    });
    check_on(
        |_, encoder| blur(encoder),
        &["stage blur", "  step", "    leaf"],
    );
}

#[test]
fn the_expansions_names_do_not_clash_with_the_users() {
    #[gpu_scope("{scope} {held}", items = kind0)]
    fn clash(loan0: &mut CommandEncoder, scope: u8, held: u8, kind0: u8) -> u8 {
        let loan = 4;
        gpu_scope::scope!(loan0, "{loan}");
        leaf(loan0);
        scope + held + kind0 + loan
    }
    check_on(
        |_, encoder| assert_eq!(clash(encoder, 1, 2, 3), 10),
        &["1 2", "  4", "    leaf"],
    );
}

#[test]
fn plain_guards_and_statements_on_owned_variables() {
    let work = |gpu: &Gpu| {
        let group = gpu_scope::Scope::new("group").begin_group();
        let mut encoder = gpu.encoder();
        let mut guard = gpu_scope::Scope::new("guard").begin(&mut encoder);
        leaf(&mut guard);
        guard.end();
        {
            scope!(&mut encoder, "first");
            scope!(encoder, "second");
            let mut pass = encoder.begin_compute_pass(&Default::default());
            scope!(pass, "third");
            pass.insert_debug_marker("work");
        }
        gpu.queue.submit([encoder.finish()]);
        group.end();
    };
    let tree = [
        "group: derived",
        "  guard",
        "    leaf",
        "  first",
        "    second",
        "      third",
    ];
    check(work, &tree);
}
