//! Writing a function's new body.
//!
//! The old body keeps its braces and their span, so that lints and type errors see it as before.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Block, Expr, ImplItemFn, LitStr, Result, ReturnType, Stmt, Type,
    ext::IdentExt,
    parse_quote,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::{
    args::Args,
    borrows::{flatten, is_punct, is_word, never_returns},
    passes,
    target::{self, Access, Api, Candidate, Placement, Target},
};

pub(crate) fn function(
    function: &mut ImplItemFn,
    args: &Args,
    root: &TokenStream,
    placement: Placement,
) -> Result<()> {
    let target = target::choose(&mut function.sig, &function.block, args, placement)?;
    // One that never awaits needs no task, and clippy can still tell that it needs no `async`.
    let suspends = function.sig.asyncness.is_some() && may_await(&function.block);
    passes::wrap_all(&mut function.block, root);

    let name = &function.sig.ident;
    let scope = args.scope(
        root,
        &LitStr::new(&name.unraw().to_string(), Span::call_site()),
        name.span(),
    );
    let output = nameable_output(&function.sig.output);
    let body = &function.block;
    // Temporaries at the end of the body are dropped at the end of the arm, before the guards.
    let body = quote!(match () { () => #body });
    let hint = (!never_returns(&function.sig))
        .then(|| quote!(if false { return #root::__expansion::type_hint::<#output>(); }));
    let rest = match &target {
        Target::Among(candidates) => among(candidates, root, &body),
        Target::On(on) if suspends => around_future(on, root, &quote!(async { #hint #body })),
        Target::On(on) => {
            let body = &function.block;
            around_closure(on, root, &quote!(|| -> #output #body))
        }
    };
    let mut new = quote_spanned!(Span::mixed_site()=> let mut scope = #scope; #rest);
    if suspends {
        new = quote!(#root::__expansion::in_own_task(async move { #hint #new }).await);
    }
    function.block = Block {
        brace_token: function.block.brace_token,
        stmts: vec![Stmt::Expr(Expr::Verbatim(new), None)],
    };
    Ok(())
}

/// An expression for the kind of recorder that `value` is. `method` says which kinds count.
pub(crate) fn kind_of(
    value: &impl quote::ToTokens,
    method: &str,
    root: &TokenStream,
) -> TokenStream {
    let method = format_ident!("{method}");
    quote!({
        use #root::__expansion::recorders::methods::*;
        (&&&&#root::__expansion::probe(&#value)).#method()
    })
}

/// Calls a method of the right kind on the recorder that `on` gives.
pub(crate) fn call_on(
    on: &Expr,
    method: &str,
    arguments: &TokenStream,
    root: &TokenStream,
) -> TokenStream {
    // A missing trait is then reported once, at the user's expression.
    let span = Span::mixed_site().located_at(on.span());
    let (recorder, method) = (
        syn::Ident::new("recorder", span),
        syn::Ident::new(method, span),
    );
    let kind = kind_of(&recorder, "required", root);
    quote_spanned! {Span::mixed_site()=> {
        use #root::__expansion::recorders::methods::{CopyHandle as _, Reborrow as _};
        let result = match (#on).__gpu_scope_recorder() {
            #recorder => (#kind).#method(#recorder, #arguments),
        };
        result
    }}
}

fn among(candidates: &[Candidate], root: &TokenStream, body: &TokenStream) -> TokenStream {
    let span = Span::mixed_site();
    let numbered = |name: &str| -> Vec<_> {
        (0..candidates.len())
            .map(|index| format_ident!("{name}{index}", span = span))
            .collect()
    };
    let (kinds, guards) = (numbered("kind"), numbered("guard"));
    let (mut probes, mut openings) = (Vec::new(), Vec::new());
    for ((candidate, kind), guard) in candidates.iter().zip(&kinds).zip(&guards) {
        let value = &candidate.value;
        // The use is ours, not the user's.
        let allow = quote!(#value)
            .to_string()
            .starts_with('_')
            .then(|| quote!(#[allow(clippy::used_underscore_binding)]));
        let method = match candidate.access {
            Access::Rebind { required: true, .. } => "required",
            Access::Rebind { .. } => "maybe",
            Access::Handle => "maybe_handle",
            Access::NamedHandle => "maybe_any_handle",
        };
        let (probe, check) = (
            kind_of(value, method, root),
            feature_check(candidate, kind, root),
        );
        probes.push(quote_spanned!(span=> #allow let #kind = #probe; #allow let () = { #check };));
        openings.push(match &candidate.access {
            Access::Rebind {
                binding,
                attributes,
                ..
            } => quote_spanned! {span=>
                let mut #guard = ::core::option::Option::None;
                #allow #(#attributes)* let #binding = #kind.lend(#value, &mut #guard, &mut scope);
            },
            _ => quote_spanned!(span=> #allow let #guard = #kind.guard(&#value, &mut scope);),
        });
    }
    quote_spanned! {span=>
        #(#probes)*
        let _group = #root::__expansion::group_if(0 #(+ #kinds.count())* != 1, &mut scope);
        #(#openings)*
        #body
    }
}

fn feature_check(
    candidate: &Candidate,
    kind: &syn::Ident,
    root: &TokenStream,
) -> Option<TokenStream> {
    let (api, span) = candidate.api?;
    let value = &candidate.value;
    let answer = match api {
        Api::Wgpu => quote!({
            use #root::__expansion::recorders::NotFromWgpu as _;
            (&*#value).on_submitted_work_done(|| ())
        }),
        Api::Vulkan => quote!(()),
    };
    let pair = quote_spanned!(Span::mixed_site().located_at(span)=> (#kind, #answer));
    Some(quote!(if false { #root::__expansion::recorders::check_feature(#pair); }))
}

fn open_and_close(on: &Expr, root: &TokenStream) -> (TokenStream, TokenStream) {
    let span = Span::mixed_site();
    let open = call_on(on, "open", &quote_spanned!(span=> scope), root);
    let close = call_on(on, "close", &quote_spanned!(span=> &mut opened), root);
    let open = quote_spanned! {span=>
        let mut opened = match &mut scope {
            ::core::option::Option::Some(scope) => #open,
            ::core::option::Option::None => #root::__expansion::Opened::NONE,
        };
    };
    (open, quote_spanned!(span=> if opened.is_open() #close))
}

/// A closure catches every way out of the body, including a `return` inside a macro.
fn around_closure(on: &Expr, root: &TokenStream, closure: &TokenStream) -> TokenStream {
    let (open, close) = open_and_close(on, root);
    quote_spanned! {Span::mixed_site()=>
        #open
        let result = #root::__expansion::run_body(#closure);
        #root::__expansion::end_then(result, || #close)
    }
}

fn around_future(on: &Expr, root: &TokenStream, future: &TokenStream) -> TokenStream {
    let (open, close) = open_and_close(on, root);
    quote_spanned! {Span::mixed_site()=>
        #root::__expansion::detach(&mut scope);
        #open
        let result = #future.await;
        #close
        result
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

/// Any macro but the best known may hide an `.await`.
fn may_await(body: &Block) -> bool {
    const KNOWN: [&str; 12] = [
        "scope",
        "marker",
        "assert",
        "assert_eq",
        "assert_ne",
        "println",
        "eprintln",
        "format",
        "vec",
        "panic",
        "todo",
        "unreachable",
    ];
    let tokens = flatten(body);
    let is_unknown_macro = |tokens: &[TokenTree]| {
        matches!(tokens, [name @ TokenTree::Ident(_), bang, TokenTree::Group(_)]
            if is_punct(bang, '!') && !KNOWN.iter().any(|known| is_word(name, known)))
    };
    tokens.iter().any(|token| is_word(token, "await")) || tokens.windows(3).any(is_unknown_macro)
}
