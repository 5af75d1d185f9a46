//! Judging from syntax alone whether a borrow of a recorder outlives the body.
//!
//! A wrong "yes" only makes the scope a grouping one, so in doubt the answer is "yes".

use quote::{ToTokens, quote};
use syn::{
    Arm, Block, Expr, Item, Local, Pat, ReturnType, Stmt, Type, UnOp,
    visit::{self, Visit},
};

use crate::{
    parameters::{Api, Parameter, Passing, bindings},
    passes::begins_pass,
    target::Function,
    trail::is_moved_on,
    usage::{is_scoped, untyped},
    words::{Word, Words, is_among},
};

pub(crate) fn may_outlive(function: &Function<'_>, parameter: &Parameter) -> bool {
    let name = parameter.name.to_string();
    let output = Words::of(&function.signature.output);
    let mut may_be_returned = output.has("impl");
    if let Some(lifetime) = &parameter.lifetime {
        if may_be_stored(function, lifetime) && !is_only_called(function, parameter) {
            return true;
        }
        may_be_returned |= output.has(lifetime);
    } else {
        let is_elided = |word: Word<'_>| {
            word.text() == "'_" || word.text() == "&" && !word.at(1).starts_with('\'')
        };
        let self_lends = (function.parameters.first())
            .is_some_and(|first| first.name == "self" && first.passing != Passing::Owned);
        may_be_returned |= output.iter().any(is_elided) && (name == "self" || !self_lends);
    }
    if may_be_returned {
        reaches_result(function.body, name)
    } else {
        // A return type such as `View` can hide an elided lifetime.
        output.has("->") && is_in_result(function.body, name)
    }
}

pub(crate) fn never_returns(output: &ReturnType) -> bool {
    matches!(output, ReturnType::Type(_, output) if matches!(**output, Type::Never(_)))
}

/// Whether something that outlives the call can hold a reference of this lifetime.
fn may_be_stored(function: &Function<'_>, lifetime: &str) -> bool {
    let generics = &function.signature.generics;
    let inputs = &function.signature.inputs;
    let bounds = &generics.where_clause;
    let is_outermost = |word: Word<'_>| word.at(-1) == "&" && matches!(word.at(-2), ":" | "");
    // One mention in the generics is the lifetime's declaration, and a second is a bound. With no
    // mention, the lifetime is the `impl` block's or `'static`.
    Words::of(&quote!(#generics #bounds)).each(lifetime).count() != 1
        || !Words::of(inputs).each(lifetime).all(is_outermost)
}

/// Whether the body only calls wgpu's methods on the parameter, and ends each pass that it begins.
fn is_only_called(function: &Function<'_>, parameter: &Parameter) -> bool {
    let words = &function.words;
    let name = parameter.name.to_string();
    parameter.api() == Some(Api::Wgpu)
        && (words.uses(&name)).all(|word| word.method().is_some() || is_scoped(word))
        && !moves_pass_on(words)
}

fn moves_pass_on(body: &Words) -> bool {
    let begins = |word: &Word<'_>| begins_pass(&word.text().replace("_timed", ""));
    body.iter().filter(begins).any(is_moved_on)
}

/// Whether a pass that the body begins may be in its result, under a type of the user's.
pub(crate) fn may_return_pass(function: &Function<'_>) -> bool {
    let output = Words::of(&function.signature.output);
    let borrows = |text: &str| text == "impl" || text.starts_with('\'') && text != "'static";
    let is_returned = |it: &Parameter| {
        it.passing == Passing::Mutable && is_in_result(function.body, it.name.to_string())
    };
    output.has("->")
        && moves_pass_on(&function.words)
        && (output.iter().any(|it| borrows(it.text()))
            || function.parameters.iter().any(is_returned))
}

/// Whether a reference in this parameter, which is passed by value, may be lent beyond the body.
pub(crate) fn may_lend_onwards(function: &Function<'_>, parameter: &Parameter) -> bool {
    let (inputs, output) = (&function.signature.inputs, &function.signature.output);
    let is_named =
        |word: Word<'_>| word.text().starts_with('\'') && !is_among(word.text(), "'_ 'static");
    let borrows = |word: Word<'_>| is_among(word.text(), "& '_ impl");
    Words::of(&quote!(#inputs #output)).iter().any(is_named)
        || Words::of(output).iter().any(borrows)
        || may_hide_borrow(function, parameter)
}

/// Whether the result may borrow from the parameter through a lifetime that its type hides.
pub(crate) fn may_hide_borrow(function: &Function<'_>, parameter: &Parameter) -> bool {
    const PLAIN: &str = "Result Option Vec Box String Error CommandBuffer";
    let output = Words::of(&function.signature.output);
    let may_hide = |text: &str| text.starts_with(char::is_uppercase) && !is_among(text, PLAIN);
    output.iter().any(|it| may_hide(it.text()))
        && reaches_result(function.body, parameter.name.to_string())
}

/// Whether a returned expression is plainly built from the reference, as `Wrapper { encoder }` is.
fn is_in_result(body: &Block, name: String) -> bool {
    struct Holders {
        names: Vec<String>,
        returned: bool,
    }

    impl Holders {
        fn holds(&self, expression: &Expr) -> bool {
            match expression {
                Expr::Path(path) => self.names.iter().any(|name| path.path.is_ident(name)),
                Expr::Reference(it) => self.holds(place_root(&it.expr)),
                Expr::MethodCall(it) => {
                    begins_pass(&it.method.to_string()) && self.holds(place_root(&it.receiver))
                }
                Expr::Struct(it) => it.fields.iter().any(|field| self.holds(&field.expr)),
                Expr::Tuple(it) => it.elems.iter().any(|element| self.holds(element)),
                Expr::Call(it) => {
                    let callee = Words::of(&it.func);
                    let is_constructor = (callee.iter().last())
                        .is_some_and(|last| last.text().starts_with(char::is_uppercase));
                    is_constructor && it.args.iter().any(|argument| self.holds(argument))
                }
                Expr::If(it) => {
                    self.gives(&it.then_branch)
                        || (it.else_branch.as_ref()).is_some_and(|(_, other)| self.holds(other))
                }
                Expr::Match(it) => {
                    // In `Err(e) => Err(e)`, the name is not the encoder's.
                    let passes_error_on = |arm: &&Arm| {
                        let pattern = Words::of(&arm.pat);
                        pattern.has("Err") && self.names.iter().any(|name| pattern.has(name))
                    };
                    (it.arms.iter()).any(|arm| !passes_error_on(&arm) && self.holds(&arm.body))
                }
                Expr::Block(it) => self.gives(&it.block),
                Expr::Paren(it) => self.holds(&it.expr),
                Expr::Group(it) => self.holds(&it.expr),
                _ => false,
            }
        }

        fn gives(&self, block: &Block) -> bool {
            matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if self.holds(tail))
        }
    }

    impl Visit<'_> for Holders {
        fn visit_item(&mut self, _: &Item) {}

        fn visit_local(&mut self, local: &Local) {
            visit::visit_local(self, local);
            if let (Pat::Ident(binding), Some(init)) = (untyped(&local.pat), &local.init)
                && self.holds(&init.expr)
            {
                self.names.push(binding.ident.to_string());
            }
        }

        fn visit_expr_return(&mut self, it: &syn::ExprReturn) {
            self.returned |= it.expr.as_ref().is_some_and(|value| self.holds(value));
        }
    }

    let mut holders = Holders {
        names: vec![name],
        returned: false,
    };
    holders.visit_block(body);
    holders.returned || holders.gives(body)
}

fn place_root(place: &Expr) -> &Expr {
    match place {
        Expr::Field(it) => place_root(&it.base),
        Expr::Index(it) => place_root(&it.expr),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => place_root(&it.expr),
        root => root,
    }
}

/// Whether a returned expression mentions the variable, or a local that may hold a borrow of it.
fn reaches_result(body: &Block, name: String) -> bool {
    struct Taint {
        names: Vec<String>,
        assignable: Vec<String>,
        returned: bool,
    }

    impl Taint {
        fn touches(&self, code: &impl ToTokens) -> bool {
            let words = Words::of(code);
            self.names.iter().any(|name| words.is_used(name))
        }
    }

    impl Visit<'_> for Taint {
        fn visit_stmt(&mut self, statement: &Stmt) {
            visit::visit_stmt(self, statement);
            if !self.touches(statement) {
                return;
            }
            let words = Words::of(statement);
            let stored = self.assignable.extract_if(.., |name| words.is_used(name));
            self.names.extend(stored);
            match statement {
                Stmt::Local(local) => {
                    let bound = bindings(&local.pat).into_iter();
                    self.names.extend(bound.map(|it| it.ident.to_string()));
                }
                // A macro may return what it is given.
                Stmt::Macro(_) => self.returned |= words.has_unknown_macro(),
                _ => {}
            }
        }

        fn visit_local(&mut self, local: &Local) {
            let bound = bindings(&local.pat).into_iter();
            let assignable = bound.filter(|it| it.mutability.is_some() || local.init.is_none());
            self.assignable
                .extend(assignable.map(|it| it.ident.to_string()));
            visit::visit_local(self, local);
        }

        fn visit_expr(&mut self, expression: &Expr) {
            let source = match expression {
                Expr::Return(_) => Some(expression),
                // A `return` in the body of one of these may give a variable that the pattern
                // binds.
                Expr::Match(it) => Some(&*it.expr),
                Expr::If(it) => Some(&*it.cond),
                Expr::While(it) => Some(&*it.cond),
                Expr::ForLoop(it) => Some(&*it.expr),
                _ => None,
            };
            self.returned |= source.is_some_and(|source| self.touches(source))
                && Words::of(expression).has("return");
            visit::visit_expr(self, expression);
        }
    }

    let mut taint = Taint {
        names: vec![name],
        assignable: Vec::new(),
        returned: false,
    };
    taint.visit_block(body);
    let tail = (body.stmts.last()).filter(|it| matches!(it, Stmt::Expr(_, None) | Stmt::Macro(_)));
    taint.returned || tail.is_some_and(|tail| taint.touches(tail))
}
