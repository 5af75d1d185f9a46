//! A scope's name, which is a format string.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Macro};

#[derive(Clone)]
pub(crate) enum Name {
    Literal(LitStr),
    /// Such as `stringify!($name)`, in a macro that writes functions.
    Macro(Macro),
}

/// One `{argument:spec}` in a format string.
struct Placeholder {
    argument: String,
    spec: String,
}

impl Name {
    pub fn of(value: &Expr) -> Option<Self> {
        match value {
            Expr::Macro(it)
                if ["concat", "stringify"]
                    .iter()
                    .any(|m| it.mac.path.is_ident(m)) =>
            {
                Some(Self::Macro(it.mac.clone()))
            }
            Expr::Group(group) => Self::of(&group.expr),
            _ => string_literal(value).cloned().map(Self::Literal),
        }
    }

    /// The error for a value that stands in the place of the name, but is no name.
    pub fn error(value: &Expr) -> Error {
        Error::new_spanned(
            value,
            "the name must be a string literal; to use a variable, write `\"{variable}\"`",
        )
    }

    /// Whether the name has a placeholder for `key = value`.
    pub fn takes(&self, key: &Ident) -> bool {
        let is_for_key = |placeholder: &Placeholder| {
            *key == placeholder.argument || placeholder.spec.contains(&format!("{key}$"))
        };
        self.placeholders().iter().any(is_for_key)
    }

    pub fn positional_arguments(&self) -> usize {
        let mut implicit = 0;
        let mut explicit = 0;
        for Placeholder { argument, spec } in self.placeholders() {
            implicit += usize::from(argument.is_empty()) + usize::from(spec.contains(".*"));
            let counts = spec
                .split_inclusive('$')
                .filter_map(|part| part.strip_suffix('$'))
                .filter_map(|part| part.rsplit(|c: char| !c.is_alphanumeric()).next());
            let indices = counts
                .chain([argument.as_str()])
                .filter_map(|index| index.parse::<usize>().ok());
            explicit = indices.fold(explicit, |most, index| most.max(index + 1));
        }
        implicit.max(explicit)
    }

    fn placeholders(&self) -> Vec<Placeholder> {
        let text = match self {
            Self::Literal(literal) => literal.value(),
            Self::Macro(call) => call.tokens.to_string(),
        };
        let text = text.replace("{{", "");
        let insides = (text.split('{').skip(1)).map(|rest| rest.split('}').next().unwrap_or(rest));
        insides
            .map(|inside| {
                let (argument, spec) = inside.split_once(':').unwrap_or((inside, ""));
                Placeholder {
                    argument: argument.trim().to_owned(),
                    spec: spec.to_owned(),
                }
            })
            .collect()
    }
}

impl ToTokens for Name {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Literal(literal) => literal.to_tokens(tokens),
            Self::Macro(call) => call.to_tokens(tokens),
        }
    }
}

pub(crate) fn string_literal(value: &Expr) -> Option<&LitStr> {
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
        Expr::Group(group) => string_literal(&group.expr),
        _ => None,
    }
}
