//! The name and the options, which the attribute and the statement macros share.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    BinOp, Error, Expr, ExprLit, Ident, Lit, Path, Result, Token,
    ext::IdentExt,
    parse::{Parse, ParseStream},
    spanned::Spanned,
};

use crate::{
    name::{Name, string_literal},
    words::Words,
};

const VALUE_OPTIONS: [&str; 6] = ["bytes", "items", "color", "category", "heat", "profiler"];

#[derive(Clone, Default)]
pub(crate) struct Args {
    pub name: Option<Name>,
    format_arguments: Vec<TokenStream>,
    options: Vec<(Ident, Expr)>,
    pub on: Option<Expr>,
    pub group: Option<Ident>,
    pub skip: Option<Ident>,
    pub qualified: Option<Ident>,
    pub crate_path: Option<Path>,
}

impl Parse for Args {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut args = Self::default();
        let mut seen: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
                let key = Ident::parse_any(input)?;
                input.parse::<Token![=]>()?;
                if seen.contains(&key) {
                    return Err(Error::new(
                        key.span(),
                        format!("`{key}` is given twice; remove one"),
                    ));
                }
                seen.push(key.clone());
                args.parse_option(key, input)?;
            } else {
                args.take_positional(input.parse()?, seen.is_empty())?;
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let colours: Vec<_> = seen
            .iter()
            .filter(|key| *key == "color" || *key == "heat")
            .collect();
        if let [_, second] = colours[..] {
            return Err(Error::new(
                second.span(),
                "`color` and `heat` both set the colour; keep one",
            ));
        }
        if let (Some(group), Some(_)) = (&args.group, &args.on) {
            return Err(Error::new(
                group.span(),
                "a grouping scope has no recorder; keep `group` or `on`",
            ));
        }
        Ok(args)
    }
}

impl Args {
    /// An expression of type `Scope`. `qualifier` is a literal to go before the name.
    pub fn scope(
        &self,
        root: &TokenStream,
        qualifier: Option<TokenStream>,
        default_name: &dyn ToTokens,
        location: Span,
    ) -> TokenStream {
        let name = self.name.as_ref().map_or(default_name, |name| name);
        let arguments = &self.format_arguments;
        let location = caller(location);
        let mut name = quote!(::core::format_args!(#name #(, #arguments)*));
        if let Some(qualifier) = qualifier {
            // The compiler joins literals, so a fixed name stays one.
            name = quote!(::core::format_args!("{}::{}", #qualifier, #name));
        }
        let mut scope = quote!(#root::__expansion::named(#name, #location));
        for (key, value) in &self.options {
            // Type errors land on the value, yet lints see a macro's code.
            let span = Span::call_site().located_at(value.span());
            let method = Ident::new(&key.to_string(), span);
            scope = match key.to_string().as_str() {
                "color" => match literal_color(value) {
                    Some([red, green, blue]) => {
                        quote!(#scope.color(#root::Color::rgb(#red, #green, #blue)))
                    }
                    None => {
                        quote_spanned!(span=> #root::__expansion::ColorOption::apply(&(#value), #scope))
                    }
                },
                "profiler" => quote_spanned!(span=> #scope.profiler(&(#value))),
                // An untyped literal would be taken for an `i32`, and overflow at 2 GiB.
                "bytes" | "items" if is_untyped_integer(value) => {
                    quote!(#scope.#method(::core::convert::identity::<::core::primitive::u64>(#value)))
                }
                "bytes" | "items" => {
                    quote_spanned!(span=> #root::__expansion::Amount::#method(#value, #scope))
                }
                "category" => {
                    let category = quote_spanned!(span=> ::core::convert::identity::<&'static ::core::primitive::str>(#value));
                    quote!(#scope.category(#category))
                }
                _ => quote!(#scope.#method(#value)),
            };
        }
        scope
    }

    /// Whether the name or an option other than `on` needs this variable.
    pub fn uses(&self, variable: &Ident) -> bool {
        let (arguments, values) = (&self.format_arguments, self.options.iter().map(|it| &it.1));
        self.name.as_ref().is_some_and(|name| name.takes(variable))
            || Words::of(&quote!(#(#arguments,)* #(#values,)*)).is_used(&variable.to_string())
    }

    /// Adds to a method's options each option of its `impl` block that the method does not set.
    pub fn inherit(&mut self, block: &Self) {
        if self.on.is_none() && self.group.is_none() {
            self.on = block.on.clone();
            self.group = block.group.clone();
        }
        self.qualified = self.qualified.take().or_else(|| block.qualified.clone());
        let is_colour = |key: &Ident| key == "color" || key == "heat";
        for (key, value) in &block.options {
            let mut own = self.options.iter().map(|(own, _)| own);
            if !own.any(|own| own == key || is_colour(own) && is_colour(key)) {
                self.options.push((key.clone(), value.clone()));
            }
        }
    }

    fn take_positional(&mut self, value: Expr, before_options: bool) -> Result<()> {
        let word = match &value {
            Expr::Path(path) => path.path.get_ident(),
            _ => None,
        };
        let placeholders = self.name.as_ref().map_or(0, Name::positional_arguments);
        match (Name::of(&value), word) {
            _ if self.format_arguments.len() < placeholders => {
                self.format_arguments.push(value.into_token_stream())
            }
            (Some(name), _) if self.name.is_none() && before_options => self.name = Some(name),
            (_, Some(word)) if word == "group" => self.group = Some(word.clone()),
            (_, Some(word)) if word == "qualified" => self.qualified = Some(word.clone()),
            (_, Some(word)) if word == "skip" => self.skip = Some(word.clone()),
            (_, Some(word))
                if word == "on" || VALUE_OPTIONS.iter().any(|option| word == option) =>
            {
                return Err(Error::new(
                    word.span(),
                    format!("`{word}` needs a value: `{word} = ...`"),
                ));
            }
            (Some(name), _) if self.name.is_none() => {
                return Err(Error::new_spanned(name, "put the name before the options"));
            }
            _ if self.name.is_some() => {
                return Err(Error::new_spanned(
                    value,
                    "the name has no `{}` for this; add one, or write `option = value`",
                ));
            }
            _ => return Err(Name::error(&value)),
        }
        Ok(())
    }

    fn parse_option(&mut self, key: Ident, input: ParseStream<'_>) -> Result<()> {
        if key == "crate" {
            self.crate_path = Some(input.parse()?);
            return Ok(());
        }
        let value: Expr = input.parse()?;
        if key == "on" {
            if Words::of(&value).has("?") {
                let message = "`on` is evaluated again after the body, where `?` cannot return; use `unwrap`, or give the `Option` itself";
                return Err(Error::new_spanned(value, message));
            }
            self.on = Some(value);
        } else if VALUE_OPTIONS.iter().any(|option| key == option) {
            check_literal(&key, &value)?;
            self.options.push((key, value));
        } else if self.name.as_ref().is_some_and(|name| name.takes(&key)) {
            self.format_arguments.push(quote!(#key = #value));
        } else if key == "name" {
            return Err(Error::new(
                key.span(),
                "the name comes first and bare: `\"blur\"`",
            ));
        } else {
            let options = VALUE_OPTIONS.join("`, `");
            return Err(Error::new(
                key.span(),
                format!("unknown option `{key}`; use `{options}` or `on`"),
            ));
        }
        Ok(())
    }
}

/// The file and line of `span`. A constant, so that `#[track_caller]` does not change the
/// location.
pub(crate) fn caller(span: Span) -> TokenStream {
    let call = quote_spanned!(span=> ::core::panic::Location::caller());
    quote!(const { #call })
}

fn is_untyped_integer(value: &Expr) -> bool {
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Int(integer),
            ..
        }) => integer.suffix().is_empty(),
        Expr::Binary(it) => {
            is_untyped_integer(&it.left)
                && (matches!(it.op, BinOp::Shl(_)) || is_untyped_integer(&it.right))
        }
        Expr::Paren(it) => is_untyped_integer(&it.expr),
        Expr::Group(it) => is_untyped_integer(&it.expr),
        _ => false,
    }
}

fn literal_color(value: &Expr) -> Option<[u8; 3]> {
    let text = string_literal(value)?.value();
    let digits = text
        .strip_prefix('#')
        .filter(|digits| digits.len() == 6 && !digits.starts_with('+'))?;
    let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some([red, green, blue])
}

fn check_literal(key: &Ident, value: &Expr) -> Result<()> {
    if key == "color" && string_literal(value).is_some() && literal_color(value).is_none() {
        return Err(Error::new_spanned(
            value,
            "write the colour as \"#rrggbb\", such as \"#ff8800\"",
        ));
    }
    let number = value
        .to_token_stream()
        .to_string()
        .replace(' ', "")
        .parse::<f64>()
        .ok();
    let is_literal = matches!(value, Expr::Lit(_) | Expr::Unary(_));
    if key == "heat" && is_literal && number.is_some_and(|heat| !(0.0..=1.0).contains(&heat)) {
        return Err(Error::new_spanned(value, "`heat` goes from 0.0 to 1.0"));
    }
    Ok(())
}
