//! Code as a flat list of words, which also sees into the arguments of macros.

use std::ops::Range;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

pub(crate) const PAIRS: [&str; 8] = ["::", "..", "==", "!=", "<=", ">=", "=>", "->"];

/// Identifiers, lifetimes, punctuation and brackets. A number stays as it is, since it may
/// be a field, and every other literal is `0`.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Words(Vec<String>);

impl From<Vec<String>> for Words {
    fn from(words: Vec<String>) -> Self {
        Self(words)
    }
}

impl Words {
    pub fn of(code: &impl ToTokens) -> Self {
        let mut words = Self(Vec::new());
        words.append(code.to_token_stream());
        words
    }

    fn append(&mut self, tokens: TokenStream) {
        let mut joint = None;
        for token in tokens {
            let previous = joint.take();
            let word = match token {
                TokenTree::Group(group) => {
                    let brackets = match group.delimiter() {
                        Delimiter::Parenthesis => Some(["(", ")"]),
                        Delimiter::Brace => Some(["{", "}"]),
                        Delimiter::Bracket => Some(["[", "]"]),
                        Delimiter::None => None,
                    };
                    if let Some([open, close]) = brackets {
                        self.0.push(open.into());
                        self.append(group.stream());
                        self.0.push(close.into());
                    } else {
                        self.append(group.stream());
                    }
                    continue;
                }
                TokenTree::Punct(punct) => {
                    joint = Some(punct.as_char()).filter(|_| punct.spacing() == Spacing::Joint);
                    punct.to_string()
                }
                TokenTree::Ident(ident) => ident.to_string(),
                TokenTree::Literal(literal) => Some(literal.to_string())
                    .filter(|text| text.starts_with(|first: char| first.is_ascii_digit()))
                    .unwrap_or_else(|| "0".into()),
            };
            let joined = previous
                .map(|previous| format!("{previous}{word}"))
                .filter(|joined| joined.starts_with('\'') || PAIRS.contains(&joined.as_str()));
            if joined.is_some() {
                self.0.pop();
            }
            self.0.push(joined.unwrap_or(word));
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// An empty word beyond the end.
    pub fn get(&self, index: usize) -> Word<'_> {
        Word { words: self, index }
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        let range = range.start..range.end.min(self.len());
        Self(self.0.get(range).unwrap_or_default().to_vec())
    }

    pub fn joined(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = Word<'_>> {
        (0..self.0.len()).map(|index| Word { words: self, index })
    }

    /// Each place where this word stands.
    pub fn each<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Word<'a>> {
        self.iter().filter(move |word| word.text() == text)
    }

    pub fn has(&self, text: &str) -> bool {
        self.each(text).next().is_some()
    }

    /// Each place where `name` is a variable, rather than a field, a method or part of a path.
    pub fn uses<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Word<'a>> {
        self.each(name).filter(|word| {
            let is_field_name = word.at(1) == ":" && matches!(word.at(-1), "{" | ",");
            !matches!(word.at(-1), "." | "::")
                && !matches!(word.at(1), "::" | "!")
                && !is_field_name
        })
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.uses(name).next().is_some()
    }

    /// Whether there is a macro that may hide anything, such as `return` or `.await`.
    pub fn has_unknown_macro(&self) -> bool {
        const KNOWN: &str = "scope marker assert assert_eq assert_ne debug_assert debug_assert_eq \
            debug_assert_ne print println eprint eprintln format write writeln vec matches panic \
            todo unimplemented unreachable trace debug info warn error";
        (self.iter()).any(|word| word.is_macro_name() && !is_among(word.text(), KNOWN))
    }
}

/// Whether `word` is one of the words in `list`.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    words: &'a Words,
    index: usize,
}

impl<'a> Word<'a> {
    pub fn text(self) -> &'a str {
        self.at(0)
    }

    /// The word `offset` places after this one, or before it if negative. Empty beyond either end.
    pub fn at(self, offset: isize) -> &'a str {
        let index = self.index.checked_add_signed(offset);
        index
            .and_then(|index| self.words.0.get(index))
            .map_or("", String::as_str)
    }

    pub fn index(self) -> usize {
        self.index
    }

    pub fn words(self) -> &'a Words {
        self.words
    }

    /// As `at`, for the word itself.
    pub fn step(self, offset: isize) -> Self {
        let index = self.index.checked_add_signed(offset);
        self.words.get(index.unwrap_or(self.words.len()))
    }

    pub fn is_name(self) -> bool {
        self.text()
            .starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    pub fn is_macro_name(self) -> bool {
        // After one of these keywords, `!` is a negation.
        const KEYWORDS: &str = "if while match return in";
        self.at(1) == "!"
            && matches!(self.at(2), "(" | "[" | "{")
            && self.is_name()
            && !is_among(self.text(), KEYWORDS)
    }

    /// The method in `word.method(`.
    pub fn method(self) -> Option<&'a str> {
        (self.at(1) == "." && matches!(self.at(3), "(" | "::")).then(|| self.at(2))
    }

    /// The function or macro whose first argument begins with this word, references aside.
    pub fn callee(self) -> Option<&'a str> {
        let bracket = (1..).find(|back| !matches!(self.at(-back), "&" | "mut" | "*"))?;
        let name = bracket + 1 + isize::from(self.at(-bracket - 1) == "!");
        (self.at(-bracket) == "(").then(|| self.at(-name))
    }
}
