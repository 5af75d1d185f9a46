//! Bodies that are futures.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    AssocType, Signature, Type, parse_quote,
    visit::{self, Visit},
};

use crate::words::Words;

/// Gives the statements a stack of open scopes that stays theirs across `.await`.
pub(crate) fn in_own_task(statements: &TokenStream, body: Span, root: &TokenStream) -> TokenStream {
    // With the old body's span, lints look into the async block.
    let future = quote_spanned!(body=> async move { #statements });
    // Pinned here: each function that took the future by value would hold one more copy of it.
    quote_spanned! {Span::mixed_site()=>
        let __gpu_scope_body = ::core::pin::pin!(::core::option::Option::Some(#future));
        #root::__expansion::in_own_task(#root::__expansion::Pinned(__gpu_scope_body)).await
    }
}

/// The signature that a function which returns a future would have as an `async fn`.
pub(crate) fn as_async_fn(signature: &Signature) -> Signature {
    struct Output(Option<Type>);
    impl Visit<'_> for Output {
        fn visit_assoc_type(&mut self, associated: &AssocType) {
            if associated.ident != "Output" {
                visit::visit_assoc_type(self, associated);
            } else if self.0.is_none() {
                self.0 = Some(associated.ty.clone());
            }
        }
    }
    let mut output = Output(None);
    output.visit_return_type(&signature.output);
    let output = output.0.unwrap_or_else(|| parse_quote!(impl Sized));

    let mut signature = signature.clone();
    signature.asyncness = Some(Default::default());
    signature.output = parse_quote!(-> #output);
    // Bounds between lifetimes only say that the parameters outlive the future, so they are
    // dropped.
    if let Some(clause) = &mut signature.generics.where_clause {
        let is_about_types = |it: &_| {
            !Words::of(&quote!(#it))
                .iter()
                .all(|word| word.text().starts_with('\'') || word.text() == ":")
        };
        let predicates = std::mem::take(&mut clause.predicates).into_iter();
        clause.predicates = predicates.filter(is_about_types).collect();
    }
    signature
}
