//! What a body does with a variable: whether a recorder is still there, and open, when the body
//! ends.
//!
//! A wrong "no" costs at most the scope's own timestamps, so in doubt the answer is "no".

use syn::{
    Block, Expr, Pat,
    visit::{self, Visit},
};

use crate::words::{Word, Words, is_among};

/// Whether the body reads the parameter, rather than only a later variable of the same name.
pub(crate) fn is_read(body: &Words, name: &str) -> bool {
    body.uses(name).next().is_some_and(|first| {
        let rest = (1..).map(|offset| first.at(offset));
        let mut statement = rest.take_while(|word| !matches!(*word, ";" | ""));
        !first.is_declared() || statement.any(|word| word == name)
    })
}

/// Whether every use of an owned recorder borrows it.
pub(crate) fn is_never_moved(code: &Words, name: &str) -> bool {
    let borrows =
        |word: Word<'_>| is_borrowed(word) || word.method().is_some_and(|method| !consumes(method));
    !code.has("move") && code.uses(name).all(borrows)
}

pub(crate) fn is_borrowed(word: Word<'_>) -> bool {
    matches!(word.at(-1), "&" | "mut") || is_scoped(word)
}

pub(crate) fn is_scoped(word: Word<'_>) -> bool {
    matches!(word.callee(), Some("scope" | "marker"))
}

/// Whether the code does more with the variable than to name it in a `scope!` or a `marker!`.
pub(crate) fn is_worked_on(code: &Words, name: &str) -> bool {
    code.uses(name).any(|word| !is_scoped(word))
}

pub(crate) fn consumes(method: &str) -> bool {
    method == "forget_lifetime" || method.starts_with("into") || ends_recording(method)
}

fn ends_recording(method: &str) -> bool {
    // Bevy's `RenderContext` finishes its encoder to keep the buffers in order.
    method == "add_command_buffer"
        || (method.split('_')).any(|part| is_among(part, "finish submit flush"))
}

/// Whether the body puts another recorder in the place of the one that `name` points to, or ends
/// the command buffer `name`.
pub(crate) fn is_replaced(body: &Words, name: &str) -> bool {
    body.uses(name).any(is_replaced_at)
}

/// As `is_replaced`, for one use of a variable.
pub(crate) fn is_replaced_at(word: Word<'_>) -> bool {
    const ENDING: &str = "replace swap take end_command_buffer reset_command_buffer";
    let is_whole = matches!(word.at(1), "," | ")");
    let is_swapped_in = || word.opening().at(-1) == "swap";
    is_whole && (word.callee().is_some_and(|it| is_among(it, ENDING)) || is_swapped_in())
        || (word.at(-1), word.at(1)) == ("*", "=")
}

/// Whether the body may end a Vulkan command buffer that lies somewhere within a parameter.
pub(crate) fn ends_command_buffer(body: &Words) -> bool {
    body.has("end_command_buffer")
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

pub(crate) fn untyped(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Type(typed) => &typed.pat,
        pattern => pattern,
    }
}
