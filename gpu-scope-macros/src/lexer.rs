//! Source text as words. The compiler's lexer gives a macro no lines for the tokens of a string,
//! and reports what it cannot read as the program's error.

use crate::words::{PAIRS, Words};

/// The words, and the line and column of each, both from 1.
pub(crate) fn split(text: &str) -> (Words, Vec<(usize, usize)>) {
    let (mut words, mut places) = (Vec::new(), Vec::new());
    let (mut line, mut column) = (1, 1);
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some(first) = rest.chars().next() {
        let (len, word) = match (blank(rest), literal(rest)) {
            (Some(len), _) => (len, None),
            (_, Some(len)) => (len, Some("0")),
            _ => {
                let len = word(rest, first);
                (len, Some(&rest[..len]))
            }
        };
        if let Some(word) = word {
            words.push(word.to_owned());
            places.push((line, column));
        }
        for passed in rest[..len].chars() {
            (line, column) = match passed {
                '\n' => (line + 1, 1),
                _ => (line, column + 1),
            };
        }
        rest = &rest[len..];
    }
    (words.into(), places)
}

/// The length of the white space or the comment at the start.
fn blank(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    if !text.starts_with("/*") {
        return Some(text.len() - text.trim_start().len()).filter(|&len| len > 0);
    }
    let (mut depth, mut len) = (1, 2);
    while depth > 0 && len < text.len() {
        (depth, len) = match text.as_bytes()[len..] {
            [b'/', b'*', ..] => (depth + 1, len + 2),
            [b'*', b'/', ..] => (depth - 1, len + 2),
            _ => (depth, len + 1),
        };
    }
    Some(len)
}

/// The length of the string or the character at the start.
fn literal(text: &str) -> Option<usize> {
    let unprefixed = text.strip_prefix(['b', 'c']).unwrap_or(text);
    if let Some(raw) = unprefixed.strip_prefix('r') {
        let quoted = raw.trim_start_matches('#');
        let end = format!("\"{}", &raw[..raw.len() - quoted.len()]);
        let (_, rest) = quoted.strip_prefix('"')?.split_once(&end)?;
        return Some(text.len() - rest.len());
    }
    let mut chars = unprefixed.chars();
    let quote = chars.next().filter(|first| matches!(first, '"' | '\''))?;
    let mut ahead = chars.clone();
    if quote == '\'' && ahead.next()? != '\\' && ahead.next()? != '\'' {
        // A lifetime.
        return None;
    }
    loop {
        match chars.next()? {
            '\\' => drop(chars.next()),
            last if last == quote => return Some(text.len() - chars.as_str().len()),
            _ => {}
        }
    }
}

/// The length of the name, the number or the punctuation at the start.
fn word(text: &str, first: char) -> usize {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    if is_in_name(first) || first == '\'' {
        let rest = text.strip_prefix("r#").unwrap_or(&text[first.len_utf8()..]);
        text.len() - rest.trim_start_matches(is_in_name).len()
    } else if PAIRS.iter().any(|pair| text.starts_with(pair)) {
        2
    } else {
        first.len_utf8()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_hide_their_brackets() {
        let text = "a /* { /* é */ } */ '}' '\\'' // {\n r#\"\" }\"# b\"\\\"}\" é<'b>::r#in -> 12";
        let (words, places) = split(text);
        let words: Vec<_> = words.iter().map(|word| word.text()).collect();
        assert_eq!(words.join(" "), "a 0 0 0 0 é < 'b > :: r#in -> 12");
        assert_eq!((places[1], places[6]), ((1, 21), (2, 19)));
    }

    #[test]
    fn text_that_is_cut_off_anywhere_still_ends() {
        let text = "f(\"é\\n\", r#\"é\"#, 'é', '\\n') /* é */ 'a";
        for (len, _) in text.char_indices().skip(1) {
            assert_eq!(split(&text[..len]).0.get(0).text(), "f");
        }
    }
}
