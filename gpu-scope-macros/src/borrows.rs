//! Judging from tokens alone whether a recorder is free again when the body ends.
//!
//! A wrong "no" only makes the scope a grouping one, so doubt goes that way.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Block, Expr, FnArg, Ident, Lifetime, Pat, ReturnType, Signature, Stmt, Type,
    visit::{self, Visit},
};

/// All tokens in order, with groups opened.
pub(crate) fn flatten(tokens: &impl ToTokens) -> Vec<TokenTree> {
    fn walk(tokens: TokenStream, flat: &mut Vec<TokenTree>) {
        for token in tokens {
            flat.push(token.clone());
            if let TokenTree::Group(group) = token {
                walk(group.stream(), flat);
                // So that a group's last token does not seem to be followed by what follows it.
                flat.push(proc_macro2::Punct::new(';', proc_macro2::Spacing::Alone).into());
            }
        }
    }
    let mut flat = Vec::new();
    walk(tokens.to_token_stream(), &mut flat);
    flat
}

pub(crate) fn is_word(token: &TokenTree, word: &(impl AsRef<str> + ?Sized)) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

pub(crate) fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub(crate) fn mentions(tokens: &impl ToTokens, word: &(impl ToString + ?Sized)) -> bool {
    let word = word.to_string();
    flatten(tokens).iter().any(|token| is_word(token, &word))
}

/// Whether every mention of the variable borrows it.
pub(crate) fn is_never_moved(statements: &[Stmt], name: &Ident) -> bool {
    let (tokens, name) = (
        statements.iter().flat_map(flatten).collect::<Vec<_>>(),
        name.to_string(),
    );
    let at = |index: usize, offset: isize| tokens.get(index.checked_add_signed(offset)?);
    let consumes = |token: &TokenTree| {
        let method = token.to_string();
        method == "finish" || method == "forget_lifetime" || method.starts_with("into")
    };
    let is_borrow = |index| {
        let before = at(index, -1).is_some_and(|token| {
            is_punct(token, '&') || is_punct(token, '.') || is_word(token, "mut")
        });
        let is_receiver = at(index, 1).is_some_and(|token| is_punct(token, '.'))
            && !at(index, 2).is_some_and(consumes);
        let is_scoped =
            at(index, -3).is_some_and(|token| is_word(token, "scope") || is_word(token, "marker"));
        before || is_receiver || is_scoped
    };
    !tokens.iter().any(|token| is_word(token, "move"))
        && (0..tokens.len())
            .filter(|&index| is_word(&tokens[index], &name))
            .all(is_borrow)
}

/// Whether a pass may still hold its encoder when the body ends.
pub(crate) fn pass_may_outlive(signature: &Signature, body: &Block) -> bool {
    let is_pass = |token: &TokenTree| matches!(token, TokenTree::Ident(name) if name.to_string().ends_with("Pass"));
    if flatten(&signature.output).iter().any(is_pass) {
        return true;
    }
    // After `forget_lifetime`, only a local that is never moved is sure to end in time.
    struct Harmless(usize);
    impl Visit<'_> for Harmless {
        fn visit_block(&mut self, block: &Block) {
            for (index, statement) in block.stmts.iter().enumerate() {
                if let Stmt::Local(local) = statement
                    && let (Pat::Ident(binding), Some(init)) = (&local.pat, &local.init)
                    && matches!(&*init.expr, Expr::MethodCall(call) if call.method == "forget_lifetime")
                    && is_never_moved(&block.stmts[index + 1..], &binding.ident)
                {
                    self.0 += 1;
                }
            }
            visit::visit_block(self, block);
        }
    }
    let mut harmless = Harmless(0);
    harmless.visit_block(body);
    flatten(body)
        .iter()
        .filter(|token| is_word(token, "forget_lifetime"))
        .count()
        > harmless.0
}

/// Whether the borrow that `name` holds, of this lifetime, may outlive the body.
pub(crate) fn borrow_may_outlive(
    signature: &Signature,
    body: &Block,
    name: &Ident,
    lifetime: Option<&Lifetime>,
) -> bool {
    let output = flatten(&signature.output);
    let mut may_be_returned = output.iter().any(|token| is_word(token, "impl"));
    if let Some(lifetime) = lifetime.filter(|lifetime| lifetime.ident != "_") {
        let uses = |tokens: Vec<TokenTree>| {
            let is_use = |pair: &&[TokenTree]| {
                is_punct(&pair[0], '\'') && is_word(&pair[1], &lifetime.ident.to_string())
            };
            tokens.windows(2).filter(is_use).count()
        };
        let is_declared_here = signature
            .generics
            .lifetimes()
            .any(|declared| declared.lifetime == *lifetime);
        let in_output = uses(output);
        let everywhere = uses(flatten(signature));
        // Beyond its declaration and this parameter, it can be stored through another.
        if !is_declared_here || everywhere > 2 + in_output {
            return true;
        }
        may_be_returned |= in_output > 0;
    } else {
        let elided = output.windows(2).any(|pair| {
            is_punct(&pair[0], '&') && !is_punct(&pair[1], '\'')
                || is_punct(&pair[0], '\'') && is_word(&pair[1], "_")
        });
        let self_lends = signature.inputs.first().is_some_and(|first| {
            matches!(first, FnArg::Receiver(_))
                && flatten(first).iter().any(|token| is_punct(token, '&'))
        });
        may_be_returned |= elided && (name == "self" || !self_lends);
    }
    may_be_returned && reaches_result(body, name)
}

pub(crate) fn never_returns(signature: &Signature) -> bool {
    matches!(&signature.output, ReturnType::Type(_, output) if matches!(**output, Type::Never(_)))
}

/// Whether a returned expression mentions the variable, or a local that may hold on to it.
fn reaches_result(body: &Block, name: &Ident) -> bool {
    struct Taint {
        names: Vec<Ident>,
        mutable: Vec<Ident>,
        returned: bool,
    }

    impl Taint {
        fn touches(&self, tokens: &impl ToTokens) -> bool {
            self.names.iter().any(|name| mentions(tokens, name))
        }
    }

    impl Visit<'_> for Taint {
        fn visit_stmt(&mut self, statement: &Stmt) {
            visit::visit_stmt(self, statement);
            if self.touches(statement) {
                let stored = self
                    .mutable
                    .iter()
                    .filter(|local| mentions(statement, *local));
                self.names.extend(stored.cloned().collect::<Vec<_>>());
                if let Stmt::Local(local) = statement {
                    self.names.extend(
                        crate::target::bindings(&local.pat)
                            .into_iter()
                            .map(|binding| binding.ident),
                    );
                }
                // A macro may return what it is given.
                self.returned |=
                    matches!(statement, Stmt::Macro(_)) && mentions(statement, "return");
            }
        }

        fn visit_local(&mut self, local: &syn::Local) {
            let bindings = crate::target::bindings(&local.pat).into_iter();
            let assignable =
                bindings.filter(|binding| binding.mutability.is_some() || local.init.is_none());
            self.mutable.extend(assignable.map(|binding| binding.ident));
            visit::visit_local(self, local);
        }

        fn visit_expr(&mut self, expression: &Expr) {
            // Such a `return` may give a binding of the pattern that it is under.
            let matched = match expression {
                Expr::Return(_) => self.touches(expression),
                Expr::Match(it) => self.touches(&it.expr) && mentions(it, "return"),
                Expr::If(it) => self.touches(&it.cond) && mentions(it, "return"),
                Expr::ForLoop(it) => self.touches(&it.expr) && mentions(it, "return"),
                _ => false,
            };
            self.returned |= matched;
            visit::visit_expr(self, expression);
        }
    }

    let mut taint = Taint {
        names: vec![name.clone()],
        mutable: Vec::new(),
        returned: false,
    };
    taint.visit_block(body);
    let tail = body
        .stmts
        .last()
        .filter(|last| matches!(last, Stmt::Expr(_, None) | Stmt::Macro(_)));
    taint.returned || tail.is_some_and(|tail| taint.touches(tail))
}
