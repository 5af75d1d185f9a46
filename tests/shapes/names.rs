//! Qualified names, and the names of the user's items.

use gpu_scope::gpu_scope;
use support::gpu::Gpu;
use wgpu::CommandEncoder;

use crate::check_on;

#[test]
fn qualified_puts_the_type_or_the_module_first() {
    trait Node {
        fn run(&self, encoder: &mut CommandEncoder);
    }
    struct Bloom<T>(T);
    struct Shadows;

    #[gpu_scope(qualified)]
    impl<T: Into<u32> + Copy> Node for Bloom<T> {
        fn run(&self, encoder: &mut CommandEncoder) {
            Self::level(encoder, self.0.into());
        }
    }
    #[gpu_scope(qualified)]
    impl<T> Bloom<T> {
        #[gpu_scope("level {index}")]
        fn level(_: &mut CommandEncoder, index: u32) {}
    }
    impl Node for Shadows {
        #[gpu_scope(qualified)]
        fn run(&self, encoder: &mut CommandEncoder) {
            run(encoder);
        }
    }
    #[gpu_scope(qualified)]
    fn run(_: &mut CommandEncoder) {}

    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        Bloom(2_u8).run(encoder);
        Shadows.run(encoder);
    };
    let tree = [
        "Bloom::run",
        "  Bloom::level 2",
        "Shadows::run",
        "  shapes::names::run",
    ];
    check_on(record, &tree);
}

#[allow(non_upper_case_globals, non_camel_case_types, dead_code)]
mod crowded {
    use std::sync::Mutex;

    use gpu_scope::{gpu_scope, marker};
    use wgpu::CommandEncoder;

    macro_rules! statics {
        ($($name:ident)*) => { $(static $name: u8 = 0;)* };
    }
    statics!(storage filled descriptor pass held scope loan loan0 kind0 moved1 _recorder_0);
    const result: u8 = 0;
    const locked: u8 = 0;
    struct body;
    struct recorder;
    struct doubts;

    #[gpu_scope]
    pub fn parameter(encoder: &mut CommandEncoder) {
        gpu_scope::scope!(encoder, "statement");
        marker!(encoder, "marker");
        encoder.begin_compute_pass(&crate::labelled("pass"));
    }

    #[gpu_scope]
    pub fn wildcard(_: &mut CommandEncoder) {}

    #[gpu_scope(on = shared.lock().unwrap())]
    pub async fn future(shared: &Mutex<&mut CommandEncoder>, count: u8) -> u8 {
        std::future::ready(count).await
    }
}

#[test]
fn an_expansion_binds_no_name_that_an_item_may_have() {
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        crowded::parameter(encoder);
        crowded::wildcard(encoder);
        assert_eq!(pollster::block_on(crowded::future(&encoder.into(), 1)), 1);
    };
    check_on(
        record,
        &["parameter", "  statement", "    pass", "wildcard", "future"],
    );
}

#[test]
fn a_type_without_a_name_qualifies_as_it_is_written() {
    trait Upload {
        fn upload(&self, encoder: &mut CommandEncoder);
    }
    #[gpu_scope(qualified)]
    impl Upload for &[u8] {
        fn upload(&self, _: &mut CommandEncoder) {}
    }
    impl Upload for (u8, String) {
        #[gpu_scope(qualified)]
        fn upload(&self, _: &mut CommandEncoder) {}
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        [1].as_slice().upload(encoder);
        (1, String::new()).upload(encoder);
    };
    check_on(record, &["&[u8]::upload", "(u8, String)::upload"]);
}
