//! A pass is open on the encoder as a scope begins or ends.

use std::{cell::RefCell, sync::Mutex};

use gpu_scope::{gpu_scope, marker, scope};
use support::{
    gpu::{Gpu, Tier},
    tree,
};
use wgpu::{CommandEncoder, ComputePass};

use crate::{Slot, Stash, check_plain_too, labelled, leaf, unseen_begin};

fn begin(encoder: &mut CommandEncoder) -> ComputePass<'static> {
    (encoder.begin_compute_pass(&Default::default())).forget_lifetime()
}

#[track_caller]
fn check_on(record: impl Fn(&Gpu, &mut CommandEncoder), expected: &[&str]) {
    check_plain_too(|gpu| gpu.submit(|encoder| record(gpu, encoder)), expected);
}

#[test]
fn parameters_and_results_are_known_by_their_types() {
    #[gpu_scope]
    fn alias(encoder: &mut CommandEncoder, slot: &mut Slot) {
        slot.get_or_insert_with(|| unseen_begin(encoder));
    }
    #[gpu_scope]
    fn list(encoder: &mut CommandEncoder, slots: &mut Vec<Option<Box<ComputePass<'_>>>>) {
        slots.push(Some(Box::new(unseen_begin(encoder))));
    }
    #[gpu_scope]
    fn lock(encoder: &mut CommandEncoder, slot: &Mutex<Slot>) {
        *slot.lock().unwrap() = Some(unseen_begin(encoder));
    }
    #[gpu_scope]
    fn field(encoder: &mut CommandEncoder, stash: &mut Stash) {
        stash.slot = Some(unseen_begin(encoder));
    }
    #[gpu_scope]
    fn result(encoder: &mut CommandEncoder) -> Result<Slot, String> {
        Ok(Some(unseen_begin(encoder)))
    }
    #[gpu_scope]
    fn ends(encoder: &mut CommandEncoder, pass: ComputePass<'_>) {
        drop(pass);
        leaf(encoder);
    }
    struct Both<'a> {
        encoder: &'a mut CommandEncoder,
        pass: Option<ComputePass<'static>>,
    }
    #[gpu_scope]
    fn pattern(Both { encoder, pass }: Both<'_>) {
        drop(pass);
        leaf(encoder);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let pass = Some(unseen_begin(encoder));
        pattern(Both { encoder, pass });
        alias(encoder, &mut None);
        list(encoder, &mut Vec::new());
        lock(encoder, &Mutex::default());
        field(encoder, &mut Stash::default());
        let pass = result(encoder).unwrap().unwrap();
        ends(encoder, pass);
    };
    let tree = [
        "pattern: pass-kept-open",
        "  leaf",
        "alias: pass-kept-open",
        "list: pass-kept-open",
        "lock: pass-kept-open",
        "field: pass-kept-open",
        "result: pass-kept-open",
        "ends: pass-kept-open",
        "  leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn a_shared_pass_counts_for_the_ancestor_and_for_no_call() {
    #[gpu_scope(group)]
    fn kernel(gpu: &Gpu, encoder: &mut CommandEncoder, slot: &mut Slot) {
        let options = labelled("shared");
        let pass =
            slot.get_or_insert_with(|| encoder.begin_compute_pass(&options).forget_lifetime());
        gpu.dispatch(pass, 4);
    }
    #[gpu_scope]
    fn job(gpu: &Gpu) {
        let (mut encoder, mut slot) = (gpu.encoder(), None);
        kernel(gpu, &mut encoder, &mut slot);
        kernel(gpu, &mut encoder, &mut slot);
        drop(slot);
        gpu.queue.submit([encoder.finish()]);
    }
    let tree = [
        "job: derived",
        "  kernel: pass-kept-open",
        "    shared",
        "  kernel: pass-kept-open",
    ];
    let hooked = check_plain_too(job, &tree);
    let gpu = Gpu::new(Tier::InPasses);
    let plain = gpu.trace(|| job(&gpu));
    let time = |trace, name| tree::scope(trace, name).gpu_time().unwrap();
    assert_eq!(time(&plain, "job"), time(&plain, "shared"));
    // A tracker also sees the barriers that wgpu puts around the pass.
    assert!(time(&hooked, "job") >= time(&hooked, "shared"));
    let counts = tree::scope(&hooked, "job").commands().unwrap();
    assert_eq!(counts.dispatches, 2);
}

#[test]
fn a_pass_that_ends_in_time_costs_no_measurement() {
    fn fill(encoder: &mut CommandEncoder, slot: &mut Slot) {
        *slot = Some(begin(encoder));
    }
    #[gpu_scope]
    fn local(gpu: &Gpu, encoder: &mut CommandEncoder) {
        let mut pass = begin(encoder);
        gpu.dispatch(&mut pass, 1);
    }
    #[gpu_scope]
    fn own_slot(encoder: &mut CommandEncoder) {
        let mut slot = None;
        fill(encoder, &mut slot);
    }
    #[gpu_scope]
    fn in_pass(pass: &mut ComputePass<'static>, _other: &mut Slot) {
        scope!(pass, "statement");
        pass.insert_debug_marker("work");
    }
    #[repr(C, packed)]
    struct Packed(u8, u32);
    #[gpu_scope]
    fn packed(encoder: &mut CommandEncoder, values: &Packed) -> u32 {
        scope!(encoder, "block");
        let pass = begin(encoder);
        drop(pass);
        u32::from(values.0) + values.1
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        local(gpu, encoder);
        own_slot(encoder);
        in_pass(&mut begin(encoder), &mut None);
        assert_eq!(packed(encoder, &Packed(1, 2)), 3);
    };
    let tree = [
        "local",
        "own_slot",
        "in_pass",
        "  statement",
        "packed",
        "  block",
    ];
    check_on(record, &tree);
}

#[test]
fn an_owners_pass_is_looked_at_as_each_method_begins_and_ends() {
    struct Painter<'a> {
        encoder: &'a mut CommandEncoder,
        slot: RefCell<Slot>,
        count: u32,
    }
    #[gpu_scope(on = self.encoder)]
    impl Painter<'_> {
        fn open(&mut self) {
            self.slot.replace(Some(unseen_begin(self.encoder)));
        }

        fn tally(&mut self) {
            self.count += 1;
        }

        fn close(&mut self) {
            self.slot.take();
        }

        fn whole(&mut self) {
            self.open();
            self.tally();
            self.close();
        }
    }
    impl Painter<'_> {
        #[gpu_scope(on = self.encoder)]
        fn alone(&mut self) {
            self.count += 1;
        }
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let (slot, count) = Default::default();
        let mut painter = Painter {
            encoder,
            slot,
            count,
        };
        painter.whole();
        painter.tally();
        painter.alone();
        painter.open();
        painter.alone();
    };
    let tree = [
        "whole",
        "  open: pass-kept-open",
        "  tally: pass-kept-open",
        "  close: pass-kept-open",
        "tally",
        "alone",
        "open: pass-kept-open",
        "alone: pass-kept-open",
    ];
    check_on(record, &tree);
}

#[test]
fn a_pass_in_a_type_of_the_users_or_in_the_callers_hands() {
    struct Open(ComputePass<'static>);
    struct Keeper<'a>(&'a mut CommandEncoder, Option<Open>);
    #[gpu_scope(on = self.0)]
    impl Keeper<'_> {
        fn keep(&mut self) {
            self.1 = Some(Open(begin(self.0)));
        }

        fn paint(&mut self) {
            self.1.as_mut().unwrap().0.insert_debug_marker("work");
        }

        fn copy(&mut self) {
            self.0.insert_debug_marker("work");
        }
    }
    struct Lender<'a>(&'a mut CommandEncoder, u32);
    #[gpu_scope(on = self.0)]
    impl Lender<'_> {
        fn lend(&mut self) -> Open {
            Open(begin(self.0))
        }

        fn count(&mut self) {
            self.1 += 1;
        }
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        let mut keeper = Keeper(encoder, None);
        keeper.copy();
        keeper.keep();
        keeper.paint();
        drop(keeper);
        let mut lender = Lender(encoder, 0);
        let _open = lender.lend();
        lender.count();
    };
    let tree = [
        "copy",
        "keep: pass-kept-open",
        "paint: pass-kept-open",
        "lend: pass-kept-open",
        "count: pass-kept-open",
    ];
    check_on(record, &tree);
}

#[test]
fn a_statement_sees_its_block_and_what_came_before() {
    fn returns(encoder: &mut CommandEncoder) -> ComputePass<'static> {
        scope!(encoder, "returns");
        begin(encoder)
    }
    fn stores(encoder: &mut CommandEncoder) {
        let slot;
        {
            scope!(encoder, "stores");
            let pass = encoder.begin_compute_pass(&Default::default());
            slot = pass.forget_lifetime();
        }
        drop(slot);
        {
            let _ended = begin(encoder);
        }
        scope!(encoder, "afterwards");
    }
    fn begins_locked(encoder: &mut CommandEncoder) {
        let pass = begin(encoder);
        marker!(encoder, "marker");
        scope!(encoder, "begins locked");
        drop(pass);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        drop(returns(encoder));
        stores(encoder);
        begins_locked(encoder);
    };
    let tree = [
        "returns: pass-kept-open",
        "stores: pass-kept-open",
        "afterwards",
        "begins locked: pass-kept-open",
    ];
    check_on(record, &tree);
}

#[test]
fn where_only_passes_are_timed_a_stored_one_is_not_its_beginners() {
    struct Painter<'a>(&'a mut CommandEncoder, Slot);
    impl Painter<'_> {
        #[gpu_scope(on = self.0)]
        fn open(&mut self) {
            let pass = self.0.begin_compute_pass(&labelled("pass"));
            self.1 = Some(pass.forget_lifetime());
        }
    }
    let gpu = Gpu::new(support::gpu::Tier::PassBoundaries);
    let trace = gpu.trace(|| gpu.submit(|encoder| Painter(encoder, None).open()));
    crate::assert_tree(&trace, &["open: pass-kept-open", "  pass"]);
}

/// A label on a locked encoder would be an error of wgpu's.
#[test]
fn a_marker_sees_what_a_scope_sees() {
    struct Keeper<'a> {
        encoder: &'a mut CommandEncoder,
        pass: Option<ComputePass<'static>>,
    }
    impl Keeper<'_> {
        fn mark(&mut self) {
            marker!(self.encoder, "field");
            self.pass.take();
        }
    }
    fn parameter(encoder: &mut CommandEncoder, pass: &mut ComputePass<'_>) {
        marker!(encoder, "parameter");
        scope!(encoder, "statement");
        pass.insert_debug_marker("work");
    }
    #[gpu_scope]
    fn annotated(encoder: &mut CommandEncoder, _pass: &ComputePass<'_>, _owned: ComputePass<'_>) {
        marker!(encoder, "annotated");
    }
    fn two_steps(encoder: &mut CommandEncoder) {
        let pass = encoder.begin_compute_pass(&Default::default());
        let _pass = pass.forget_lifetime();
        marker!(encoder, "two steps");
    }
    fn borrowed(encoder: &mut CommandEncoder) {
        let _pass = &mut begin(encoder);
        marker!(encoder, "borrowed");
    }
    fn in_loop(encoder: &mut CommandEncoder) {
        let mut slot = None;
        for _ in 0..2 {
            marker!(encoder, "batch");
            let pass = slot.get_or_insert_with(|| begin(encoder));
            pass.insert_debug_marker("work");
        }
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let pass = Some(begin(encoder));
        Keeper { encoder, pass }.mark();
        let mut pass = begin(encoder);
        parameter(encoder, &mut pass);
        annotated(encoder, &pass, begin(&mut gpu.encoder()));
        drop(pass);
        two_steps(encoder);
        borrowed(encoder);
        in_loop(encoder);
    };
    check_on(
        record,
        &["statement: pass-kept-open", "annotated: pass-kept-open"],
    );
}

#[test]
fn only_an_act_on_its_own_place_ends_a_pass() {
    fn others(encoder: &mut CommandEncoder, list: &mut Vec<u32>, text: String) {
        let _pass = begin(encoder);
        list.clear();
        drop(text);
        scope!(encoder, "others");
    }
    fn own(encoder: &mut CommandEncoder) {
        let mut slot = Some(begin(encoder));
        slot.take();
        let pass = begin(encoder);
        drop(pass);
        scope!(encoder, "own");
    }
    struct Open(#[expect(dead_code)] ComputePass<'static>);
    trait Shelf {
        fn put(&mut self, open: Open);
    }
    impl Shelf for Vec<Open> {
        fn put(&mut self, open: Open) {
            self.push(open);
        }
    }
    #[gpu_scope]
    fn taken_out(encoder: &mut CommandEncoder, shelf: &mut dyn Shelf, list: &mut Vec<u32>) {
        let mut slot = Some(Open(begin(encoder)));
        shelf.put(slot.take().unwrap());
        list.clear();
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        others(encoder, &mut Vec::new(), String::new());
        own(encoder);
        taken_out(encoder, &mut Vec::new(), &mut Vec::new());
    };
    check_on(
        record,
        &["others: pass-kept-open", "own", "taken_out: pass-kept-open"],
    );
}

#[test]
fn a_pass_is_followed_to_its_end_through_blocks_structs_and_helpers() {
    struct Tracked {
        pass: ComputePass<'static>,
    }
    fn consume(gpu: &Gpu, mut pass: ComputePass<'static>) {
        gpu.dispatch(&mut pass, 1);
    }
    #[gpu_scope]
    fn beside_closure(gpu: &Gpu, encoder: &mut CommandEncoder, list: &mut Vec<u32>, id: u32) {
        let mut pass = begin(encoder);
        list.retain(move |it| *it != id);
        gpu.dispatch(&mut pass, 1);
    }
    #[gpu_scope]
    fn by_value(gpu: &Gpu, encoder: &mut CommandEncoder) {
        let pass = begin(encoder);
        consume(gpu, pass);
        scope!(encoder, "afterwards");
    }
    #[gpu_scope]
    fn in_block(gpu: &Gpu, encoder: &mut CommandEncoder) {
        let mut pass = {
            let options = Default::default();
            encoder.begin_compute_pass(&options).forget_lifetime()
        };
        gpu.dispatch(&mut pass, 1);
    }
    #[gpu_scope]
    fn in_struct(gpu: &Gpu, encoder: &mut CommandEncoder) {
        let mut tracked = Tracked {
            pass: begin(encoder),
        };
        gpu.dispatch(&mut tracked.pass, 1);
    }
    #[gpu_scope]
    fn out_of_sight(encoder: &mut CommandEncoder) {
        let pass = begin(encoder);
        let end = move || drop(pass);
        end();
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        beside_closure(gpu, encoder, &mut Vec::new(), 0);
        by_value(gpu, encoder);
        in_block(gpu, encoder);
        in_struct(gpu, encoder);
        out_of_sight(encoder);
    };
    let tree = [
        "beside_closure",
        "by_value",
        "  afterwards",
        "in_block",
        "in_struct",
        "out_of_sight: pass-kept-open",
    ];
    check_on(record, &tree);
}

#[test]
fn a_callback_that_takes_a_pass_holds_none() {
    struct Callbacks(Vec<fn(&mut ComputePass<'static>)>);
    impl Callbacks {
        #[gpu_scope]
        fn prepare(&mut self, encoder: &mut CommandEncoder) {
            scope!(encoder, "statement");
            self.0.clear();
        }
    }
    #[gpu_scope]
    fn paint(encoder: &mut CommandEncoder, draw: impl FnOnce(&mut ComputePass<'static>)) {
        draw(&mut begin(encoder));
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        Callbacks(Vec::new()).prepare(encoder);
        paint(encoder, |_| ());
    };
    check_on(record, &["prepare", "  statement", "paint"]);
}

#[test]
fn a_pass_that_leaves_a_local_through_a_method_a_helper_or_a_guard_is_still_open() {
    struct Open(ComputePass<'static>);
    impl Open {
        fn park(self, shelf: &Mutex<Slot>) {
            *shelf.lock().unwrap() = Some(self.0);
        }
    }
    fn park(slot: &mut Slot, shelf: &Mutex<Slot>) {
        *shelf.lock().unwrap() = slot.take();
    }
    fn by_method(encoder: &mut CommandEncoder, shelf: &Mutex<Slot>) {
        scope!(encoder, "method");
        let open = Open(begin(encoder));
        open.park(shelf);
    }
    fn by_helper(encoder: &mut CommandEncoder, shelf: &Mutex<Slot>) {
        scope!(encoder, "helper");
        let mut slot = Some(begin(encoder));
        park(&mut slot, shelf);
    }
    fn by_guard(encoder: &mut CommandEncoder, shelf: &Mutex<Slot>) {
        scope!(encoder, "guard");
        let mut guard = shelf.lock().unwrap();
        *guard = Some(begin(encoder));
        drop(guard);
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        for keep in [by_method, by_helper, by_guard] {
            keep(encoder, &Mutex::default());
        }
    };
    check_on(
        record,
        &[
            "method: pass-kept-open",
            "helper: pass-kept-open",
            "guard: pass-kept-open",
        ],
    );
}
