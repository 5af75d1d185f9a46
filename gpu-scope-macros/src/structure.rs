//! Brackets, statements and expressions in a list of words.

use std::{iter::successors, ops::Range};

use crate::words::{Word, is_among};

const KEYWORDS: &str = "let mut ref if else match return move in for while loop break unsafe as";

fn nesting(word: Word<'_>) -> isize {
    match word.text() {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

impl<'a> Word<'a> {
    /// From the inside out.
    pub fn brackets_around(self) -> impl Iterator<Item = Self> {
        let brackets = std::iter::successors(Some(self.opening()), |it| Some(it.opening()));
        brackets.take_while(|it| !it.text().is_empty())
    }

    /// The other bracket of the pair. Any other word is its own partner.
    pub fn partner(self) -> Self {
        let (mut word, mut depth) = (self, nesting(self));
        while depth != 0 && !word.text().is_empty() {
            word = word.step(nesting(self));
            depth += nesting(word);
        }
        word
    }

    /// This word and the later ones in the same brackets, with an opening one for each inner pair.
    pub fn onwards(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |word| {
            Some(word.partner().step(1)).filter(|_| nesting(*word) >= 0)
        })
        .take_while(|word| nesting(*word) >= 0 && !word.text().is_empty())
    }

    /// The index of the closing bracket around this word, or the number of words.
    pub fn block_end(self) -> usize {
        let end = self
            .onwards()
            .last()
            .map_or(self.index(), |last| last.partner().index() + 1);
        end.min(self.words().len())
    }

    /// The innermost statement around this word, with its `;`.
    pub fn statement(self) -> Range<usize> {
        let mut first = self;
        while first.index() > 0 && !matches!(first.at(-1), ";" | "{") {
            let previous = first.step(-1);
            let start = if nesting(previous) < 0 {
                previous.partner()
            } else {
                previous
            };
            if ends_statement(previous) || start.text().is_empty() {
                break;
            }
            first = start;
        }
        let mut rest = first.onwards().map(Self::partner);
        let last = rest.find(|&it| it.index() >= self.index() && ends_statement(it));
        first.index()..last.map_or_else(|| first.block_end(), |last| last.index() + 1)
    }

    /// Whether this names a variable or a static, rather than a function, a field or a type.
    pub fn is_variable(self) -> bool {
        let text = self.text();
        self.is_name()
            && (!text.starts_with(char::is_uppercase) || !text.contains(char::is_lowercase))
            && !is_among(text, KEYWORDS)
            && !matches!(self.at(-1), "." | "::")
            && !matches!(self.at(1), "(" | "::" | "!" | ":")
    }

    /// The fields in `word.first.second`.
    pub fn fields(self) -> impl Iterator<Item = &'a str> {
        let is_field = |word: &Self| {
            let is_index = word.text().parse::<u32>().is_ok();
            word.at(-1) == "."
                && (is_index || word.is_name() && word.text() != "await")
                && !matches!(word.at(1), "(" | "::")
        };
        let members = successors(Some(self.step(2)), |word| Some(word.step(2)));
        members.take_while(is_field).map(Self::text)
    }

    /// The last word of `word.first.second`.
    pub fn place_end(self) -> Self {
        self.step(2 * self.fields().count().cast_signed())
    }

    /// The opening bracket around this word.
    pub fn opening(mut self) -> Self {
        loop {
            self = self.step(-1);
            if nesting(self) > 0 || self.text().is_empty() {
                return self;
            }
            self = self.partner();
        }
    }

    /// Whether `=` or an operator such as `+=` follows.
    pub fn is_assigned(self) -> bool {
        self.at(1) == "=" || is_among(self.at(1), "+ - * / % ^ & |") && self.at(2) == "="
    }

    /// Whether this is the variable in `let variable` or `let mut variable`.
    pub fn is_declared(self) -> bool {
        self.at(-1) == "let" || (self.at(-2), self.at(-1)) == ("let", "mut")
    }

    pub fn is_called(self) -> bool {
        (self.at(1) == "(" || self.at(1) == "::" && self.at(2) == "<") && self.is_name()
    }

    /// The first word of the chain of paths, fields and calls that this name is in.
    pub fn root(self) -> Self {
        let mut word = self;
        while matches!(word.at(-1), "." | "::") {
            word = word.step(-2);
            while matches!(word.text(), ")" | "]" | "?") {
                let open = word.partner();
                if open.text() == "("
                    && (!open.step(-1).is_name() || is_among(open.at(-1), KEYWORDS))
                {
                    return open.step(1).dereferenced();
                }
                word = open.step(-1);
            }
        }
        word
    }

    /// The first word of each argument of the function that this names, references aside.
    pub fn arguments(self) -> impl Iterator<Item = Self> {
        let all = self.bracket().step(1).onwards();
        all.filter(|it| matches!(it.at(-1), "(" | ","))
            .map(Self::dereferenced)
    }

    /// The last word of the call of the function that this names, with any `?` or `unwrap`.
    pub fn call_end(self) -> Self {
        let end = self.bracket().partner();
        match end.method() {
            Some("unwrap" | "expect") => end.step(2).call_end(),
            _ => end.step((end.at(1) == "?").into()),
        }
    }

    fn bracket(self) -> Self {
        let is_open = |word: &Self| word.text() == "(";
        self.onwards().find(is_open).unwrap_or(self)
    }

    fn dereferenced(mut self) -> Self {
        while matches!(self.text(), "&" | "mut" | "*") {
            self = self.step(1);
        }
        self
    }
}

fn ends_statement(word: Word<'_>) -> bool {
    let next = word.step(1);
    let starts_another =
        next.is_name() && !is_among(next.text(), "else as") || is_among(next.text(), "# * {");
    word.text() == ";" || word.text() == "}" && starts_another
}
