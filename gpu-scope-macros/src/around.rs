//! A body between two evaluations of `on`: one to open the scope, and one to close it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Block, Expr, Item,
    visit_mut::{self, VisitMut},
};

use crate::{
    expand::{Writer, mention},
    opening::hold,
    parameters::{Parameter, Passing},
    probes::{call_on, feature_check},
    target::{Need, On},
    words::Words,
};

/// What the old body is put into, so that every way out of it leads to the closing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Enclosure {
    /// Catches even a panic, and a `return` inside a macro.
    Closure,
    Future,
    /// For `#[track_caller]`, which does not reach into a closure.
    Block,
}

pub(crate) fn body(
    on: &On<'_>,
    mut body: Block,
    enclosure: Enclosure,
    writer: &mut Writer<'_>,
) -> TokenStream {
    let (root, span) = (writer.root, Span::mixed_site());
    let call = |method, argument| call_on(&on.recorder, on.need, method, &argument, root);
    let open = call("open", quote_spanned!(span=> scope));
    let close = call("close", quote_spanned!(span=> &mut held));
    let check =
        (on.owner.filter(|_| on.need == Need::Maybe)).and_then(|it| feature_check(it, root));
    let detach = (enclosure != Enclosure::Closure)
        .then(|| quote_spanned!(span=> #root::__expansion::detach(scope);));
    let hold = hold(writer.scope, &quote!(#detach #open), root);
    let reborrow = on.owner.map(|owner| reborrow(owner, &mut body, writer));

    let output = writer.output.clone();
    let result = match enclosure {
        Enclosure::Closure => {
            return quote_spanned! {span=>
                #check
                #hold
                let body = #root::__expansion::once(|| -> #output { #reborrow match () { () => #body } });
                if held.needs_recorder() {
                    #root::__expansion::end_then(#root::__expansion::run_body(body), || #close)
                } else {
                    body()
                }
            };
        }
        Enclosure::Future => {
            let hint = writer.return_type_hint();
            let (before, inside) = captures(on, writer);
            quote!({ #before async { #hint #inside #reborrow match () { () => #body } } }.await)
        }
        // The other branch keeps the closing reachable, for the lint, after a body that never ends.
        Enclosure::Block => {
            quote!(if true { #reborrow match () { () => #body } } else { #root::__expansion::type_hint() })
        }
    };
    quote_spanned! {span=>
        #check
        #hold
        let result: #output = #result;
        if held.needs_recorder() #close
        result
    }
}

/// Keeps the body from moving the `&mut` that is needed again after it.
fn reborrow(owner: &Parameter, body: &mut Block, writer: &Writer<'_>) -> TokenStream {
    let (name, value) = (&owner.name, mention(owner));
    if owner.passing != Passing::Mutable || owner.is_mut {
        return TokenStream::new();
    }
    if name == "self" {
        ReborrowSelf.visit_block_mut(body);
    } else if writer.words.is_used(&name.to_string()) {
        return quote!(let #name = &mut *#value;);
    }
    TokenStream::new()
}

/// `self` cannot be bound again, so it is reborrowed wherever it would be moved.
struct ReborrowSelf;

impl VisitMut for ReborrowSelf {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        visit_mut::visit_local_init_mut(self, init);
        reborrow_self(&mut init.expr);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        match expression {
            Expr::Call(it) => it.args.iter_mut().for_each(reborrow_self),
            Expr::MethodCall(it) => it.args.iter_mut().for_each(reborrow_self),
            Expr::Tuple(it) => it.elems.iter_mut().for_each(reborrow_self),
            Expr::Array(it) => it.elems.iter_mut().for_each(reborrow_self),
            Expr::Struct(it) => (it.fields.iter_mut()).for_each(|it| reborrow_self(&mut it.expr)),
            Expr::ForLoop(it) => reborrow_self(&mut it.expr),
            _ => {}
        }
    }
}

fn reborrow_self(expression: &mut Expr) {
    if matches!(expression, Expr::Path(it) if it.path.is_ident("self")) {
        *expression = Expr::Verbatim(quote!(&mut *#expression));
    }
}

/// Statements for before the inner future and for its start. It cannot be `async move`, since the
/// owner is needed afterwards; yet one `&` to a value that is not `Sync` would cost it its `Send`.
fn captures(on: &On<'_>, writer: &mut Writer<'_>) -> (TokenStream, TokenStream) {
    let (root, needed_again) = (writer.root, Words::of(&on.recorder));
    let (mut before, mut inside) = (TokenStream::new(), TokenStream::new());
    for (index, parameter) in writer.parameters.iter().enumerate() {
        let (name, value) = (parameter.name.to_string(), mention(parameter));
        if !writer.words.is_used(&name) {
            continue;
        }
        if name == "self" || needed_again.is_used(&name) {
            inside.extend(match parameter.passing {
                Passing::Mutable => quote!(let _ = &mut *#value;),
                Passing::Shared => quote!(let _ = &*#value;),
                _ => quote!(),
            });
        } else {
            let moved = quote::format_ident!("moved{index}", span = Span::mixed_site());
            before.extend(quote!(let #moved = #root::__expansion::Moved(#value);));
            inside.extend(writer.rebind(parameter, &quote!(#moved.into_inner())));
        }
    }
    (before, inside)
}
