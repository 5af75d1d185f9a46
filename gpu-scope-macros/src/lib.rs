//! The procedural macros of [gpu-scope](https://docs.rs/gpu-scope), where they are documented.
//! Depend on that crate instead.
//!
//! The attribute goes through four stages: `args` reads its arguments, `target` decides what the
//! scope is recorded on, `passes` wraps the passes that the body begins, and `expand` writes the
//! new body, through `among` or `around`. `target` has only syntax to go by, through `parameters`,
//! `usage` and `borrows`; what takes types is left to the compiler, through `probes`.

mod among;
mod args;
mod around;
mod borrows;
mod expand;
mod futures;
mod item;
mod name;
mod opening;
mod parameters;
mod passes;
mod probes;
mod statement;
mod target;
mod usage;
mod words;

use proc_macro::TokenStream;

#[allow(missing_docs, reason = "documented where gpu-scope exports it")]
#[proc_macro_attribute]
pub fn gpu_scope(arguments: TokenStream, item: TokenStream) -> TokenStream {
    item::annotate(arguments.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn scope(input: TokenStream) -> TokenStream {
    statement::scope(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[doc(hidden)]
#[proc_macro]
pub fn marker(input: TokenStream) -> TokenStream {
    statement::marker(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
