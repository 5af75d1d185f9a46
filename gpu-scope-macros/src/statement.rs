//! `scope!` and `marker!`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Error, Expr, Ident, Result, Token, UnOp,
    parse::{Parse, ParseStream},
    spanned::Spanned,
};

use crate::{
    args::Args,
    name::Name,
    opening::{hold, if_enabled},
    probes::call_on,
    target::Need,
};

struct Statement {
    root: TokenStream,
    recorder: Option<Expr>,
    /// An expression of type `Scope`.
    scope: TokenStream,
}

impl Parse for Statement {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let root = TokenStream::from(input.parse::<proc_macro2::TokenTree>()?);
        input.parse::<Token![;]>()?;
        let usage =
            "write a name, as in `(encoder, \"name\")`; to use a variable, write `\"{variable}\"`";
        let first: Expr = input
            .fork()
            .parse()
            .map_err(|error| Error::new(error.span(), usage))?;
        let mut recorder = None;
        if Name::of(&first).is_none() {
            recorder = Some(input.parse::<Expr>()?);
            if input.parse::<Token![,]>().is_err() || input.is_empty() {
                return Err(Error::new_spanned(first, usage));
            }
        }
        let name: Expr = input.fork().parse()?;
        let args: Args = input.parse()?;
        let name = args.name.as_ref().ok_or_else(|| Name::error(&name))?;
        let misplaced = [
            args.on.as_ref().map(Spanned::span),
            args.group.as_ref().map(Ident::span),
            args.skip.as_ref().map(Ident::span),
        ];
        if let Some(span) = misplaced.into_iter().flatten().next() {
            return Err(Error::new(
                span,
                "this is for the attribute; here the recorder comes first, or is left out",
            ));
        }
        let scope = args.scope(&root, name, Span::call_site());
        Ok(Self {
            root,
            recorder,
            scope,
        })
    }
}

pub(crate) fn scope(input: TokenStream) -> Result<TokenStream> {
    let Statement {
        root,
        recorder,
        scope,
    } = syn::parse2(input)?;
    let span = Span::mixed_site();
    let scope_variable = quote_spanned!(span=> scope);
    let Some(name) = recorder.as_ref().and_then(variable) else {
        let open = match recorder {
            Some(handle) => {
                let handle = quote_spanned!(span.located_at(handle.span())=> &(#handle));
                quote!(#root::__expansion::recorders::Copied.open(#handle, #scope_variable))
            }
            None => quote!(#root::__expansion::Held::group(#scope_variable)),
        };
        return Ok(hold(&scope, &open, span, &root));
    };
    let variable = syn::parse_quote!(#name);
    let call = |method, arguments| call_on(&variable, Need::Required, method, &arguments, &root);
    let hold = hold(&scope, &call("open", scope_variable), name.span(), &root);
    let lend = call("lend", quote_spanned!(span=> &mut loan, &mut held));
    // The last line uses the variable and its `mut`. An `allow` for those lints would be an error
    // under a `forbid`.
    Ok(quote_spanned! {span=>
        #hold
        let mut loan = ::core::option::Option::None;
        let mut #name = #lend;
        let _ = &mut #name;
    })
}

pub(crate) fn marker(input: TokenStream) -> Result<TokenStream> {
    let Statement {
        root,
        recorder,
        scope,
    } = syn::parse2(input)?;
    let recorder = recorder.ok_or_else(|| {
        Error::new(
            Span::call_site(),
            "a marker needs a recorder: `marker!(encoder, \"name\")`",
        )
    })?;
    let name = quote_spanned!(Span::mixed_site()=> scope);
    let mark = call_on(&recorder, Need::Required, "mark", &name, &root);
    Ok(if_enabled(
        &quote!(let #name = #scope; #mark),
        recorder.span(),
        &root,
    ))
}

/// The variable in `encoder`, `&mut encoder` or `&mut *encoder`.
fn variable(recorder: &Expr) -> Option<&Ident> {
    match recorder {
        Expr::Path(path) => path.path.get_ident().filter(|name| *name != "self"),
        Expr::Reference(reference) if reference.mutability.is_some() => variable(&reference.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => variable(&unary.expr),
        Expr::Group(group) => variable(&group.expr),
        _ => None,
    }
}
