//! Code that has the compiler tell what kind of recorder a value is. The generated code calls
//! into the module `expansion` of gpu-scope.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Expr, Ident, Type,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::{
    parameters::{Api, Nature, Parameter, is_in_wgpu},
    target::Need,
};

impl Need {
    pub fn method(self) -> &'static str {
        match self {
            Self::Required => "required",
            Self::Lenient => "lenient",
            Self::Maybe => "maybe",
        }
    }
}

/// An expression for the kind of recorder that `value` is. `method` says which kinds count.
pub(crate) fn kind_of(value: &impl ToTokens, method: &str, root: &TokenStream) -> TokenStream {
    let method = Ident::new(method, Span::call_site());
    // Only the probe's type matters. Behind `if false` the probe takes no stack, even in a debug
    // build.
    quote!(if false {
        use #root::__expansion::recorders::methods::*;
        (&&&&#root::__expansion::probe(&#value)).#method()
    } else {
        ::core::default::Default::default()
    })
}

/// Calls a method of the right kind on the recorder that `on` gives.
pub(crate) fn call_on(
    on: &Expr,
    need: Need,
    method: &str,
    arguments: &TokenStream,
    root: &TokenStream,
) -> TokenStream {
    // A missing trait is then reported once, at the user's expression.
    let span = Span::mixed_site().located_at(on.span());
    let recorder = Ident::new("__gpu_scope_recorder", span);
    let method = Ident::new(method, span);
    let kind = kind_of(&recorder, need.method(), root);
    let mut on = on.clone();
    IgnorePoison { root }.visit_expr_mut(&mut on);
    quote_spanned! {span=> {
        use #root::__expansion::recorders::methods::{CopyHandle as _, Reborrow as _, ShareQueue as _};
        let __gpu_scope_result = match (#on).__gpu_scope_recorder() {
            #recorder => (#kind).#method(#recorder, #arguments),
        };
        __gpu_scope_result
    }}
}

/// Opens a scope on an expression that is not needed to end it: a Vulkan handle or a wgpu queue.
pub(crate) fn open_on_value(
    value: &Expr,
    arguments: &TokenStream,
    root: &TokenStream,
) -> TokenStream {
    let span = Span::mixed_site().located_at(value.span());
    let recorder = Ident::new("__gpu_scope_recorder", span);
    let kind = kind_of(&recorder, "expression", root);
    quote_spanned! {span=> {
        let #recorder = &(#value);
        (#kind).open(#recorder, #arguments)
    }}
}

/// A body that panics poisons the lock in `lock().unwrap()`, and the scope's label still has to
/// end.
struct IgnorePoison<'a> {
    root: &'a TokenStream,
}

impl VisitMut for IgnorePoison<'_> {
    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        if let Expr::MethodCall(lock) = &*call.receiver
            && (lock.method == "lock" || lock.method == "write")
            && (call.method == "unwrap" || call.method == "expect")
        {
            let locked = Ident::new("__gpu_scope_locked", Span::mixed_site());
            let kind = kind_of(&locked, "poison", self.root);
            *call.receiver =
                Expr::Verbatim(quote!((match #lock { #locked => (#kind).ignore(#locked) })));
        }
    }
}

/// A statement that fails to compile if the parameter has an API's type but the feature is off.
pub(crate) fn feature_check(parameter: &Parameter, root: &TokenStream) -> Option<TokenStream> {
    let Nature::Evident(api, ty) = &parameter.nature else {
        return None;
    };
    let value = quote!(#root::__expansion::type_hint::<&mut #ty>());
    let is_certain = *api == Api::Vulkan || matches!(&**ty, Type::Path(it) if is_in_wgpu(&it.path));
    // An engine may have a `RenderPass` of its own, but only wgpu's has this method.
    let origin = if is_certain {
        quote!(())
    } else {
        quote!({
            use #root::__expansion::recorders::NotFromWgpu as _;
            (&*#value).on_submitted_work_done(|| ())
        })
    };
    let kind = kind_of(&value, "maybe", root);
    let at = |token: Option<proc_macro2::TokenTree>| {
        Span::mixed_site().located_at(token.map_or_else(Span::call_site, |token| token.span()))
    };
    let name = match &**ty {
        Type::Path(it) => it.path.segments.last().map(|it| it.ident.clone().into()),
        _ => None,
    };
    let pair = quote_spanned!(at(name)=> (#kind, #origin));
    Some(quote!(if false { #root::__expansion::recorders::check_feature(#pair); }))
}
