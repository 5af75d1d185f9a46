//! Finding the code that does a function's work, where that is in a future or a closure.
//!
//! A function that ends in `Box::pin(async move { .. })` is an `async fn` in all but name, and
//! attributes that come before ours may have wrapped the body. The scope belongs inside.

use quote::quote;
use syn::{Block, Expr, Stmt};

use crate::words::Words;

/// The statements before the future that a body ends in, and the future's block.
pub(crate) fn future(body: &mut Block) -> Option<(Words, &mut Block)> {
    let (Stmt::Expr(tail, None), mut before) = body.stmts.split_last_mut()? else {
        return None;
    };
    let mut tail = unboxed(tail)?;
    if let Expr::Path(name) = tail {
        let (Stmt::Local(local), earlier) = before.split_last_mut()? else {
            return None;
        };
        if !Words::of(&local.pat).has(&name.path.get_ident()?.to_string()) {
            return None;
        }
        (tail, before) = (unboxed(&mut local.init.as_mut()?.expr)?, earlier);
    }
    let before = Words::of(&quote!(#(#before)*));
    match tail {
        Expr::Async(future) if future.capture.is_some() => Some((before, &mut future.block)),
        Expr::Block(inner) if inner.label.is_none() => {
            let (further, block) = future(&mut inner.block)?;
            Some((before.joined(&further), block))
        }
        _ => None,
    }
}

fn unboxed(expression: &mut Expr) -> Option<&mut Expr> {
    let is_box = match &*expression {
        Expr::Call(call) => Words::of(&call.func).has("pin"),
        Expr::MethodCall(call) => call.method == "boxed" || call.method == "boxed_local",
        _ => false,
    };
    match (is_box, expression) {
        (true, Expr::Call(call)) => unboxed(call.args.first_mut()?),
        (true, Expr::MethodCall(call)) => unboxed(&mut call.receiver),
        (_, other) => Some(other),
    }
}

/// The old body, where `tracing::instrument` has moved it into a closure or a future. Out there,
/// that would seem to take the recorder away.
pub(crate) fn instrumented(body: &mut Block) -> &mut Block {
    let declares_span = |statement: &Stmt| matches!(statement, Stmt::Local(local) if Words::of(&local.pat).has("__tracing_attr_span"));
    if !body.stmts.iter().any(declares_span) {
        return body;
    }
    // With `err` or `ret`, a future is wrapped twice.
    let outer = moved(body, usize::MAX);
    moved(outer, 1)
}

/// The block that one of the first statements runs as a `move` closure or future, or else this one.
fn moved(block: &mut Block, statements: usize) -> &mut Block {
    fn inside(expression: &mut Expr) -> Option<&mut Block> {
        match expression {
            Expr::Match(it) => inside(&mut it.expr),
            Expr::Await(it) => inside(&mut it.base),
            Expr::Call(it) => inside(&mut it.func),
            Expr::Paren(it) => inside(&mut it.expr),
            Expr::Async(it) if it.capture.is_some() => Some(&mut it.block),
            Expr::Closure(it) if it.capture.is_some() => match &mut *it.body {
                Expr::Block(body) => Some(&mut body.block),
                _ => None,
            },
            _ => None,
        }
    }
    fn first(block: &mut Block, statements: usize) -> Option<&mut Block> {
        let mut statements = block.stmts.iter_mut().take(statements);
        statements.find_map(|statement| match statement {
            Stmt::Local(local) => inside(&mut local.init.as_mut()?.expr),
            Stmt::Expr(expression, _) => inside(expression),
            _ => None,
        })
    }
    if first(block, statements).is_none() {
        return block;
    }
    first(block, statements).expect("it has just been found")
}
