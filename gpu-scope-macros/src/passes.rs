//! Wrapping each call of `begin_compute_pass` and `begin_render_pass` in a body.
//!
//! The method may be another crate's, so only types decide what happens. Everything is built from
//! `match`, because temporaries of a scrutinee live exactly as long as they did in the
//! original call.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Block, Expr, Ident, Item, UnOp,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::args::caller;

pub(crate) fn wrap_all(body: &mut Block, root: &TokenStream) {
    Wrapper { root }.visit_block_mut(body);
}

pub(crate) fn begins_pass(method: &str) -> bool {
    method == "begin_compute_pass" || method == "begin_render_pass"
}

struct Wrapper<'a> {
    root: &'a TokenStream,
}

impl VisitMut for Wrapper<'_> {
    /// A nested function is a function of its own.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let Some(wrapped) = self.wrap(expression) {
            *expression = wrapped;
        }
    }
}

/// The method's name, the encoder and the descriptor, if this call begins a pass.
fn parts(call: &mut Expr) -> Option<(&Ident, &Expr, &mut Expr)> {
    let (method, encoder, descriptor) = match call {
        Expr::MethodCall(call) if call.args.len() == 1 && call.attrs.is_empty() => {
            (&call.method, &*call.receiver, &mut call.args[0])
        }
        Expr::Call(call) if call.args.len() == 2 && call.attrs.is_empty() => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            let method = &function.path.segments.iter().skip(1).last()?.ident;
            let mut arguments = call.args.iter_mut();
            (method, &*arguments.next()?, arguments.next()?)
        }
        _ => return None,
    };
    begins_pass(&method.to_string()).then_some((method, encoder, descriptor))
}

impl Wrapper<'_> {
    fn wrap(&self, call: &mut Expr) -> Option<Expr> {
        let start = call.span();
        let (method, encoder, argument) = parts(call)?;
        // A descriptor of the wrong type is then reported at the user's argument.
        let at_argument = Span::mixed_site().located_at(argument.span());
        let root = self.root;
        let kind = |method: TokenStream, value: TokenStream| {
            quote!({
                use #root::__expansion::passes::methods::*;
                (&&&#root::__expansion::probe(&#value)).#method()
            })
        };
        // A place is named again rather than bound, so that a reborrow does not become a move.
        let (evaluated, descriptor) = match &*argument {
            place if is_place(place) => (quote!(()), quote!(#place)),
            Expr::Reference(reference) if reference.mutability.is_some() => return None,
            Expr::Reference(_)
            | Expr::Call(_)
            | Expr::MethodCall(_)
            | Expr::Macro(_)
            | Expr::If(_)
            | Expr::Match(_)
            | Expr::Try(_)
            | Expr::Group(_)
            | Expr::Paren(_) => (
                quote!(#argument),
                quote_spanned!(at_argument=> __gpu_scope_descriptor),
            ),
            _ => return None,
        };
        let binding = if is_place(argument) {
            quote!(())
        } else {
            descriptor.clone()
        };
        let descriptor_kind = kind(quote!(descriptor), descriptor.clone());
        let location = caller(method.span());
        // The first branch tells the compiler the type of `&Default::default()`.
        *argument = Expr::Verbatim(quote_spanned! {at_argument=>
            match (#evaluated, &mut ::core::default::Default::default(), &mut ::core::option::Option::None) {
                (#binding, __gpu_scope_storage, __gpu_scope_filled) => if false {
                    #descriptor
                } else {
                    match (#descriptor_kind).fill(&#descriptor, __gpu_scope_storage, __gpu_scope_filled, #location) {
                        ::core::option::Option::Some(__gpu_scope_filled) => __gpu_scope_filled,
                        ::core::option::Option::None => #descriptor,
                    }
                },
            }
        });

        let note_encoder = if is_place(encoder) {
            let kind = kind(quote!(encoder), quote!(#encoder));
            quote!((#kind).expect_pass(&#encoder))
        } else {
            quote!(#root::__expansion::passes::Expected)
        };
        let pass_kind = kind(
            quote!(pass),
            quote_spanned!(Span::mixed_site()=> __gpu_scope_pass),
        );
        let pass = quote_spanned! {Span::mixed_site().located_at(start)=>
            match (#note_encoder, #call) {
                (__gpu_scope_expected, mut __gpu_scope_pass) => {
                    __gpu_scope_expected.met();
                    (#pass_kind).began(&mut __gpu_scope_pass);
                    __gpu_scope_pass
                }
            }
        };
        // To lints, the wrapped expression is still a call that the user wrote.
        let pass = quote_spanned!(start=> ::core::convert::identity(#pass));
        Some(Expr::Verbatim(pass))
    }
}

/// Whether evaluating the expression twice is the same as evaluating it once.
fn is_place(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) => true,
        Expr::Index(index) => is_place(&index.expr) && is_simple_index(&index.index),
        Expr::Field(field) => is_place(&field.base),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_place(&unary.expr),
        Expr::Group(group) => is_place(&group.expr),
        _ => false,
    }
}

fn is_simple_index(index: &Expr) -> bool {
    matches!(index, Expr::Lit(_)) || is_place(index)
}
