//! What the attribute stands on: a function, or an `impl` block of them.

use std::rc::Rc;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, Ident, ImplItem, ImplItemFn, Item, ItemImpl, Meta, Result, TraitItemFn,
};

use crate::{args::Args, expand, outline::Outline, target::Placement, words::Words};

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
    if let Ok(mut item) = syn::parse2(item.clone()) {
        function(&mut item, &args, &root, Placement::Function, None)?;
        return Ok(item.into_token_stream());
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
        return Err(Error::new_spanned(name, message));
    }
    let outline = Rc::new(Outline::of(Words::of(&block)));
    let mut errors = TokenStream::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && let Err(error) = method_of_block(method, args, root, &outline)
        {
            errors.extend(error.into_compile_error());
        }
    }
    Ok(quote!(#errors #block))
}

fn method_of_block(
    method: &mut ImplItemFn,
    block: &Args,
    root: &TokenStream,
    outline: &Rc<Outline>,
) -> Result<()> {
    let Some(own) = method.attrs.extract_if(.., |it| is_ours(it)).next() else {
        if method.sig.constness.is_some() || method.attrs.iter().any(may_be_ours) {
            return Ok(());
        }
        return expand::function(method, block, root, Placement::ImplBlock, Some(outline));
    };
    let mut args = match own.meta {
        Meta::Path(_) => Args::default(),
        _ => own.parse_args()?,
    };
    if args.skip.is_some() {
        return Ok(());
    }
    let placement = if args.on.is_none() && block.on.is_some() {
        Placement::ImplBlock
    } else {
        Placement::Function
    };
    args.inherit(block);
    function(method, &args, root, placement, Some(outline))
}

fn function(
    function: &mut ImplItemFn,
    args: &Args,
    root: &TokenStream,
    placement: Placement,
    block: Option<&Rc<Outline>>,
) -> Result<()> {
    match function.sig.constness {
        Some(constness) => Err(Error::new(
            constness.span,
            "a `const fn` cannot open a scope; remove `const` or the attribute",
        )),
        None => expand::function(function, args, root, placement, block),
    }
}

fn is_ours(attribute: &Attribute) -> bool {
    (attribute.path().segments.last()).is_some_and(|segment| segment.ident == "gpu_scope")
}

/// Whether the attribute may be `#[gpu_scope]` within `cfg_attr` or under another name. Such an
/// attribute expands by itself.
fn may_be_ours(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    match list.path.get_ident() {
        Some(name) if name == "cfg_attr" => Words::of(&list.tokens).has("gpu_scope"),
        Some(_) => list.tokens.to_string() == "skip",
        None => false,
    }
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
