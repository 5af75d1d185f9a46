//! Code that runs only while recording is on.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::{doubts::Doubts, words::Words};

/// A statement that declares `__gpu_scope_held`. `open` makes its value from `__gpu_scope_scope`,
/// which is a `&mut Scope`, and `__gpu_scope_doubts`.
///
/// Every variable of an expansion has that prefix, since hygiene does not keep a pattern from
/// naming a user's static, constant or unit struct.
pub(crate) fn hold(
    scope: &TokenStream,
    doubts: &Doubts,
    open: &TokenStream,
    at: Span,
    root: &TokenStream,
) -> TokenStream {
    let span = Span::mixed_site();
    let doubts = doubts.at_start();
    let code = quote_spanned! {span=>
        let __gpu_scope_scope = &mut #scope;
        let __gpu_scope_doubts = #doubts;
        #open
    };
    let opening = if_enabled(&code, at, root);
    quote_spanned!(span=> let mut __gpu_scope_held = #opening else { #root::__expansion::Held::NONE };)
}

/// An `if` with no `else`. The statements go into a closure, unless they may leave or suspend the
/// function. What the closure cannot borrow is reported at `at`.
pub(crate) fn if_enabled(statements: &TokenStream, at: Span, root: &TokenStream) -> TokenStream {
    let words = Words::of(statements);
    let statements = if words.has("await") || words.has("?") || words.has("return") {
        statements.clone()
    } else {
        quote_spanned!(Span::mixed_site().located_at(at)=> #root::__expansion::outlined(|| { #statements }))
    };
    quote!(if #root::__expansion::COMPILED_IN && #root::__expansion::enabled() { #statements })
}
