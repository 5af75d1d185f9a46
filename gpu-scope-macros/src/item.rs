//! What the attribute stands on: a function, or an `impl` block of them.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, Ident, ImplItem, ImplItemFn, Item, ItemImpl, Meta, Result, TraitItemFn,
};

use crate::{args::Args, expand, target::Placement};

/// The item is emitted even after an error, so that the error stays the only one.
pub(crate) fn annotate(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(arguments, item.clone()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let args: Args = syn::parse2(arguments)?;
    if args.skip.is_some() {
        return Ok(item);
    }
    let root = crate_root(&args);
    if let Ok(mut function) = syn::parse2::<ImplItemFn>(item.clone()) {
        if let Some(constness) = function.sig.constness {
            return Err(Error::new(
                constness.span,
                "a `const fn` cannot open a scope; remove `const` or the attribute",
            ));
        }
        expand::function(&mut function, &args, &root, Placement::Function)?;
        return Ok(function.into_token_stream());
    }
    if let Ok(method @ TraitItemFn { default: None, .. }) = syn::parse2(item.clone()) {
        let message = "this method has no body to put a scope around; put the attribute on its implementations";
        return Err(Error::new(method.sig.ident.span(), message));
    }
    match syn::parse2(item.clone()) {
        Ok(Item::Impl(block)) => impl_block(block, &args, &root),
        // Code that is being typed passes through, so that editors keep working.
        Ok(Item::Verbatim(_)) | Err(_) => Ok(item),
        Ok(_) => Err(Error::new(
            Span::call_site(),
            "`#[gpu_scope]` goes on a function or an `impl` block; move it there",
        )),
    }
}

fn impl_block(mut block: ItemImpl, args: &Args, root: &TokenStream) -> Result<TokenStream> {
    if let Some(name) = &args.name {
        let message = "on an `impl` block each method is named after itself; to rename one, give it an attribute of its own";
        return Err(Error::new(name.span(), message));
    }
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        // A method's own attribute expands by itself, later.
        if method.attrs.iter().any(is_skip) {
            method.attrs.retain(|attribute| !is_skip(attribute));
        } else if method.sig.constness.is_none() && !method.attrs.iter().any(is_ours) {
            expand::function(method, args, root, Placement::ImplBlock)?;
        }
    }
    Ok(block.into_token_stream())
}

fn is_ours(attribute: &Attribute) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|segment| segment.ident == "gpu_scope")
}

fn is_skip(attribute: &Attribute) -> bool {
    is_ours(attribute)
        && matches!(&attribute.meta, Meta::List(list) if list.tokens.to_string() == "skip")
}

fn crate_root(args: &Args) -> TokenStream {
    if let Some(path) = &args.crate_path {
        return path.into_token_stream();
    }
    let name = match crate_name("gpu-scope") {
        Ok(FoundCrate::Name(name)) => name,
        // Doc tests, and builds without Cargo.
        Ok(FoundCrate::Itself) | Err(_) => "gpu_scope".into(),
    };
    let name = Ident::new(&name, Span::call_site());
    quote!(::#name)
}
