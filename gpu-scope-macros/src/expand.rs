//! Writing a function's new body.
//!
//! The old body keeps its braces and their span, so that lints and type errors see it as before.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{
    Expr, ImplItemFn, LitStr, Result, ReturnType, Signature, Stmt, Type,
    ext::IdentExt,
    parse_quote,
    visit_mut::{self, VisitMut},
};

use crate::{
    among,
    args::Args,
    around::{self, Enclosure},
    borrows::never_returns,
    futures,
    parameters::{self, Parameter},
    passes,
    target::{self, Function, Placement, Target},
    words::Words,
};

pub(crate) fn function(
    function: &mut ImplItemFn,
    args: &Args,
    root: &TokenStream,
    placement: Placement,
) -> Result<()> {
    let ImplItemFn {
        attrs, sig, block, ..
    } = function;
    let mut parameters = parameters::read(sig);
    let (contract, body) = match futures::only_statement(block) {
        Some(future) if sig.asyncness.is_none() => (futures::as_async_fn(sig), future),
        _ => (sig.clone(), block),
    };
    let words = Words::of(body);
    let on = Words::of(&args.on);
    if contract.asyncness.is_some() && sig.asyncness.is_none() {
        // The future's type may not allow it to hold a parameter that the body does not use.
        parameters.retain(|it| words.is_used(&it.name.to_string()) || on.has(&it.name.to_string()));
    }

    // A function that never awaits needs no task, and Clippy can then still see an unused `async`.
    let suspends = contract.asyncness.is_some()
        && (words.has("await") || on.has("await") || words.has_unknown_macro());
    let tracks_caller = attrs.iter().any(|it| it.path().is_ident("track_caller"));
    let enclosure = if suspends {
        Enclosure::Future
    } else if tracks_caller {
        Enclosure::Block
    } else {
        Enclosure::Closure
    };
    let leaves_early = || words.has("return") || words.has("?") || words.has_unknown_macro();
    let facts = Function {
        signature: &contract,
        parameters: &parameters,
        cannot_be_wrapped: enclosure == Enclosure::Block && leaves_early(),
        body,
        words,
    };
    let target = target::choose(&facts, args, placement)?;

    let default_name = LitStr::new(&sig.ident.unraw().to_string(), Span::call_site());
    let scope = args.scope(root, &default_name, sig.ident.span());
    let mut old = body.clone();
    passes::wrap_all(&mut old, root);
    let mut writer = Writer {
        root,
        scope: &scope,
        signature: sig,
        parameters: &parameters,
        words: &facts.words,
        output: nameable_output(&contract.output),
    };
    let hint = (!never_returns(&contract.output)).then(|| writer.return_type_hint());
    let mut new = match &target {
        Target::Among(candidates) => among::body(candidates, &old, &mut writer),
        Target::On(on) => around::body(on, old, enclosure, &mut writer),
    };
    if suspends {
        new = futures::in_own_task(&quote!(#hint #new), body.brace_token.span.join(), root);
    }
    body.stmts = vec![Stmt::Expr(Expr::Verbatim(new), None)];
    Ok(())
}

/// What the parts of a new body are written from.
pub(crate) struct Writer<'a> {
    pub root: &'a TokenStream,
    /// An expression of type `Scope`.
    pub scope: &'a TokenStream,
    pub signature: &'a mut Signature,
    pub parameters: &'a [Parameter],
    /// The old body.
    pub words: &'a Words,
    /// The type of the old body.
    pub output: Type,
}

impl Writer<'_> {
    /// A statement that gives an async block the function's return type.
    pub fn return_type_hint(&self) -> TokenStream {
        let Self { root, output, .. } = self;
        quote!(if false { return #root::__expansion::type_hint::<#output>(); })
    }

    /// A statement that binds a parameter's name again.
    pub fn rebind(&mut self, parameter: &Parameter, value: &TokenStream) -> TokenStream {
        let (attributes, binding) = parameters::rebind(self.signature, parameter);
        quote!(#(#attributes)* let #binding = #value;)
    }
}

/// The return type, with each `impl Trait` left to inference.
fn nameable_output(output: &ReturnType) -> Type {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let ReturnType::Type(_, output) = output else {
        return parse_quote!(());
    };
    let mut output = (**output).clone();
    Erase.visit_type_mut(&mut output);
    output
}
