//! `scope!` and `marker!`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Error, Expr, Ident, Result, Token, UnOp,
    parse::{Parse, ParseStream},
    spanned::Spanned,
};

use crate::{args::Args, name::Name, probes::call_on, target::Need};

struct Statement {
    root: TokenStream,
    recorder: Option<Expr>,
    /// An expression of type `Option<Scope>`.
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
    let opening = match (recorder.as_ref().and_then(variable), &recorder) {
        (Some(name), _) => {
            let lend = call_on(
                &syn::parse_quote!(#name),
                Need::Required,
                "lend",
                &quote_spanned!(span=> &mut guard, &mut scope),
                &root,
            );
            // The last line spares an `allow`, which a `forbid` would turn into an error.
            quote_spanned! {span=>
                let mut guard = ::core::option::Option::None;
                let mut #name = #lend;
                let _ = &mut (#name);
            }
        }
        (None, Some(handle)) => {
            let handle = quote_spanned!(span.located_at(handle.span())=> &(#handle));
            quote_spanned!(span=> let _guard = #root::__expansion::recorders::Copied.guard(#handle, &mut scope);)
        }
        (None, None) => {
            quote_spanned!(span=> let _guard = #root::__expansion::group_if(true, &mut scope);)
        }
    };
    Ok(quote_spanned!(span=> let mut scope = #scope; #opening))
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
    Ok(quote!(if let ::core::option::Option::Some(#name) = (#scope) #mark))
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
