//! What a body does with a variable: whether a recorder is still there, and open, when the body
//! ends.
//!
//! A wrong "no" only makes the scope a grouping one, so in doubt the answer is "no".

use quote::quote;
use syn::{
    Block, Expr, Pat, ReturnType, Stmt,
    visit::{self, Visit},
};

use crate::words::{Word, Words, is_among};

/// Whether the body reads the parameter, rather than only a later variable of the same name.
pub(crate) fn is_read(body: &Words, name: &str) -> bool {
    body.uses(name).next().is_some_and(|first| {
        let is_declared = first.at(-1) == "let" || (first.at(-2), first.at(-1)) == ("let", "mut");
        let rest = (1..).map(|offset| first.at(offset));
        let mut statement = rest.take_while(|word| !matches!(*word, ";" | ""));
        !is_declared || statement.any(|word| word == name)
    })
}

/// Whether every use of an owned recorder borrows it.
pub(crate) fn is_never_moved(code: &Words, name: &str) -> bool {
    let borrows =
        |word: Word<'_>| is_borrowed(word) || word.method().is_some_and(|method| !consumes(method));
    !code.has("move") && code.uses(name).all(borrows)
}

/// Whether an owned value, whose methods may take `self`, keeps all its fields.
pub(crate) fn keeps_its_fields(body: &Words, name: &str) -> bool {
    let calls_on_field = |word: Word<'_>| {
        let fields = (1..).step_by(2).take_while(|&at| word.at(at) == ".");
        let end = 2 * fields.count().cast_signed();
        end > 2 && word.at(end + 1) == "(" && !consumes(word.at(end))
            || end > 0 && is_among(word.at(end + 1), "= + -")
    };
    !body.has("move")
        && body
            .uses(name)
            .all(|word| is_borrowed(word) || calls_on_field(word))
}

fn is_borrowed(word: Word<'_>) -> bool {
    matches!(word.at(-1), "&" | "mut") || is_scoped(word)
}

pub(crate) fn is_scoped(word: Word<'_>) -> bool {
    matches!(word.callee(), Some("scope" | "marker"))
}

fn consumes(method: &str) -> bool {
    method == "forget_lifetime" || method.starts_with("into") || ends_recording(method)
}

fn ends_recording(method: &str) -> bool {
    (method.split('_')).any(|part| is_among(part, "finish submit flush"))
}

/// Whether the body puts another recorder in the place of the one that `name` points to, or ends
/// the command buffer `name`.
pub(crate) fn is_replaced(body: &Words, name: &str) -> bool {
    const ENDING: &str = "replace swap take end_command_buffer reset_command_buffer";
    body.uses(name).any(|word| {
        let is_whole = matches!(word.at(1), "," | ")");
        let is_swapped_in = word.at(1) == ")" && (3..12).any(|back| word.at(-back) == "swap");
        is_whole && word.callee().is_some_and(|it| is_among(it, ENDING))
            || is_swapped_in
            || (word.at(-1), word.at(1)) == ("*", "=")
    })
}

/// Whether the body may finish or replace a recorder that lies somewhere within `owner`. `fields`
/// are the fields that lead to the recorder, as far as they are known.
pub(crate) fn may_finish_within(body: &Words, owner: &str, fields: &[&str]) -> bool {
    let is_created_here = |name: &str| {
        body.each(name).any(|word| {
            let rest = (1..).map(|offset| word.at(offset));
            let mut statement = rest.take_while(|word| !matches!(*word, ";" | ""));
            matches!(word.at(-1), "let" | "mut") && statement.any(|it| it.starts_with("create_"))
        })
    };
    let finishes = |word: Word<'_>| {
        let is_another = match word.at(-3) {
            // Such as `self.staging_belt`.
            "." => !fields.is_empty() && !fields.contains(&word.at(-2)),
            _ => is_created_here(word.at(-2)),
        };
        word.at(-1) == "." && !is_another
    };
    let replaces = |word: Word<'_>| {
        let is_taken = (2..10).any(|back| is_among(word.at(-back), "replace swap take"));
        word.at(-1) == "."
            && (word.at(1) == "="
                || is_among(word.at(1), "+ - % ^") && word.at(2) == "="
                || matches!(word.method(), Some("take" | "replace"))
                || is_taken && matches!(word.at(1), "," | ")"))
    };
    body.each("finish").any(finishes)
        || body.has("end_command_buffer")
        || fields.iter().any(|field| body.each(field).any(replaces))
        || is_replaced(body, owner)
        || (body.uses(owner).filter_map(Word::method)).any(ends_recording)
}

/// Whether a `move` closure or block takes the variable.
pub(crate) fn is_captured_by_move(body: &Block, name: &str) -> bool {
    struct Captures<'a>(&'a str, bool);
    impl Visit<'_> for Captures<'_> {
        fn visit_expr(&mut self, expression: &Expr) {
            let moves = match expression {
                Expr::Closure(closure) => closure.capture.is_some(),
                Expr::Async(block) => block.capture.is_some(),
                _ => false,
            };
            self.1 |= moves && Words::of(expression).is_used(self.0);
            visit::visit_expr(self, expression);
        }
    }
    let mut captures = Captures(name, false);
    captures.visit_block(body);
    captures.1
}

/// Whether a pass may still lock its encoder when the body ends.
pub(crate) fn pass_may_outlive(output: &ReturnType, body: &Block, words: &Words) -> bool {
    if Words::of(output)
        .iter()
        .any(|it| it.text().ends_with("Pass"))
    {
        return true;
    }
    let forgotten = words.each("forget_lifetime").count();
    forgotten > 0 && forgotten > short_lived(body, |method| method == "forget_lifetime")
}

/// Counts the calls of methods that `is_counted` picks, where the result is only borrowed, or is a
/// local that is never moved away.
pub(crate) fn short_lived(body: &Block, is_counted: fn(&str) -> bool) -> usize {
    struct Counter(fn(&str) -> bool, usize);
    impl Counter {
        fn matches(&self, expression: &Expr) -> bool {
            matches!(expression, Expr::MethodCall(call) if self.0(&call.method.to_string()))
        }
    }
    impl Visit<'_> for Counter {
        fn visit_block(&mut self, block: &Block) {
            for (index, statement) in block.stmts.iter().enumerate() {
                if let Stmt::Local(local) = statement
                    && let (Pat::Ident(binding), Some(init)) = (untyped(&local.pat), &local.init)
                    && self.matches(&init.expr)
                {
                    let rest = &block.stmts[index + 1..];
                    self.1 += usize::from(ends_in(&Words::of(&quote!(#(#rest)*)), &binding.ident));
                }
            }
            visit::visit_block(self, block);
        }

        fn visit_expr_reference(&mut self, reference: &syn::ExprReference) {
            self.1 += usize::from(self.matches(&reference.expr));
            visit::visit_expr_reference(self, reference);
        }
    }
    let mut counter = Counter(is_counted, 0);
    counter.visit_block(body);
    counter.1
}

/// Whether a local pass is dropped within this code.
fn ends_in(code: &Words, name: &syn::Ident) -> bool {
    let stays = |word: Word<'_>| {
        is_borrowed(word)
            || word.callee() == Some("drop")
            || word.method().is_some_and(|method| !consumes(method))
    };
    !code.has("move") && code.uses(&name.to_string()).all(stays)
}

pub(crate) fn untyped(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Type(typed) => &typed.pat,
        pattern => pattern,
    }
}
