//! The owner that `on` names is passed by value, or is out of reach when the body ends.

use gpu_scope::gpu_scope;
use support::{gpu::Gpu, process::child, programs::succeed};
use wgpu::CommandEncoder;

use crate::{check_on, leaf};

struct Context<'a> {
    encoder: &'a mut CommandEncoder,
    label: &'a str,
}

impl<'a> Context<'a> {
    const fn new(encoder: &'a mut CommandEncoder) -> Self {
        let label = "work";
        Self { encoder, label }
    }

    const fn commands(&mut self) -> &mut CommandEncoder {
        self.encoder
    }

    fn note(&mut self) {
        self.encoder.insert_debug_marker(self.label);
    }

    fn done(self) {
        self.encoder.insert_debug_marker(self.label);
    }
}

#[test]
fn an_owner_that_stays_is_measured() {
    #[gpu_scope(on = context.commands())]
    fn method(mut context: Context<'_>) {
        context.note();
    }
    #[gpu_scope(on = context.commands())]
    fn not_mutable(context: Context<'_>) -> usize {
        usize::from(context.label.is_empty()) + context.label.len()
    }
    #[gpu_scope(on = context.commands())]
    fn getter(mut context: Context<'_>) {
        let label = context.label;
        context.commands().insert_debug_marker(label);
        leaf(context.commands());
    }
    #[gpu_scope(on = context.encoder)]
    fn fields(context: Context<'_>) {
        context.encoder.insert_debug_marker(context.label);
    }
    #[gpu_scope(on = context.commands())]
    fn captured(mut context: Context<'_>, count: u32) -> u32 {
        Context::note(&mut context);
        (0..3).map(move |step| step * count).sum()
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        method(Context::new(encoder));
        assert_eq!(not_mutable(Context::new(encoder)), 4);
        getter(Context::new(encoder));
        fields(Context::new(encoder));
        assert_eq!(captured(Context::new(encoder), 2), 6);
    };
    check_on(
        record,
        &[
            "method",
            "not_mutable",
            "getter",
            "  leaf",
            "fields",
            "captured",
        ],
    );
}

#[test]
fn an_owner_that_is_rebuilt_or_lives_on_in_the_result_still_compiles() {
    const fn same(encoder: &mut CommandEncoder) -> &mut CommandEncoder {
        encoder
    }
    #[gpu_scope(on = context.commands())]
    fn rebuilt(mut context: Context<'_>) {
        context = Context::new(context.encoder);
        context.note();
    }
    #[gpu_scope(on = context.encoder)]
    fn lives_on(context: Context<'_>) -> &mut CommandEncoder {
        same(context.encoder)
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        rebuilt(Context::new(encoder));
        lives_on(Context::new(encoder));
    };
    check_on(record, &["rebuilt: out-of-reach", "lives_on: out-of-reach"]);
}

#[test]
fn an_owner_that_goes_gives_a_reason_and_one_warning() {
    const LINE: u32 = line!() + 2;
    #[gpu_scope(on = context.commands())]
    fn consumes(mut context: Context<'_>) {
        context.note();
        context.done();
    }
    #[gpu_scope(on = context.commands())]
    fn hands_on(context: Context<'_>) {
        consumes(context);
    }
    #[gpu_scope(on = context.commands())]
    fn borrows<'a>(context: &'a mut Context<'_>) -> &'a mut CommandEncoder {
        context.commands()
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        hands_on(Context::new(encoder));
        leaf(borrows(&mut Context::new(encoder)));
    };
    let tree = [
        "hands_on: out-of-reach",
        "  consumes: out-of-reach",
        "borrows: out-of-reach",
        "leaf",
    ];
    let printed = succeed(&mut child(|| drop(check_on(record, &tree)))).stderr;
    let warnings: Vec<_> = printed
        .lines()
        .filter(|it| it.contains("is not measured"))
        .collect();
    assert_eq!(warnings.len(), 3, "{printed}");
    let place = format!("{}:{LINE} ", file!());
    assert!(
        warnings[1].contains(&place) && warnings[1].contains("by `&mut`"),
        "{printed}"
    );
    assert!(warnings[2].contains("the result may borrow"), "{printed}");
}
