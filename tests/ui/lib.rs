//! The macros' compile errors. `TRYBUILD=overwrite` writes the expected ones afresh.

#![cfg(test)]

use renamed::{gpu_scope, scope};

#[test]
fn each_mistake_gets_one_error_that_names_the_fix() {
    trybuild::TestCases::new().compile_fail("syntax/*.rs");
}

#[test]
#[rustversion::attr(
    not(stable(1.95)),
    ignore = "the compiler words most of these errors, and the expected text is Rust 1.95's"
)]
fn a_wrong_type_or_a_missing_feature_gets_one_error_too() {
    trybuild::TestCases::new().compile_fail("types/*.rs");
}

#[test]
fn the_macros_find_a_renamed_dependency() {
    mod engine {
        pub use renamed as profiling;
    }

    #[gpu_scope(crate = engine::profiling)]
    fn through_a_path() -> String {
        format!("{:?}", renamed::Parent::current())
    }
    #[gpu_scope]
    fn outer() -> [String; 3] {
        let attribute = format!("{:?}", renamed::Parent::current());
        scope!("inner");
        let statement = format!("{:?}", renamed::Parent::current());
        [attribute, statement, through_a_path()]
    }
    for (parent, name) in outer().iter().zip(["outer", "inner", "through_a_path"]) {
        assert!(parent.contains(name), "{parent}");
    }
}
