//! Scans JSON in place.
//!
//! A general parser does not fit traces as they come: they stop in mid-air, hold `NaN` and trailing
//! commas, and need more digits in a timestamp than an `f64` has.

use std::borrow::Cow;

pub(super) const MAX_NESTING: usize = 128;

const IN_NUMBER: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E');
        byte += 1;
    }
    table
};

/// Why scanning stopped short.
pub(super) enum Stop {
    /// More bytes are needed.
    End,
    /// The position, and what was expected there.
    Expected(usize, &'static str),
    TooDeep(usize),
}

pub(super) struct Scanner<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

/// A value as it stands in the file; empty for one that is absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Raw<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            match self.bytes.get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(&byte) => return Ok(byte),
                None => return Err(Stop::End),
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> Result<bool, Stop> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8, what: &'static str) -> Result<(), Stop> {
        if !self.eat(byte)? {
            return Err(Stop::Expected(self.at, what));
        }
        Ok(())
    }

    /// Moves to the next element of an array or object, or past its `close`.
    #[inline(always)]
    pub fn has_element(&mut self, first: bool, close: u8) -> Result<bool, Stop> {
        if !first && !self.eat(b',')? {
            let what = match close {
                b']' => "',' or ']'",
                _ => "',' or '}'",
            };
            return self.expect(close, what).map(|()| false);
        }
        Ok(!self.eat(close)?)
    }

    /// A key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<&'a [u8], Stop> {
        self.expect(b'"', "a key in double quotes")?;
        let start = self.at;
        self.finish_string()?;
        let key = &self.bytes[start..self.at - 1];
        self.expect(b':', "':'").map(|()| key)
    }

    /// Calls `member` with each key that is left in an object; `first` if none has been read.
    #[inline(always)]
    pub fn members(
        &mut self,
        mut first: bool,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        while self.has_element(std::mem::take(&mut first), b'}')? {
            let key = self.key()?;
            member(self, key)?;
        }
        Ok(())
    }

    /// Moves past the text if just that comes next.
    #[inline(always)]
    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.bytes[self.at..].starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Raw<'a>, Stop> {
        self.value_at_depth(0)
    }

    #[inline(always)]
    fn value_at_depth(&mut self, depth: usize) -> Result<Raw<'a>, Stop> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => {
                self.at += 1;
                self.finish_string()?;
            }
            b'[' | b'{' => self.container(first, depth)?,
            _ => self.scalar()?,
        }
        Ok(Raw(&self.bytes[start..self.at]))
    }

    #[inline(never)]
    fn container(&mut self, open: u8, depth: usize) -> Result<(), Stop> {
        if depth == MAX_NESTING {
            return Err(Stop::TooDeep(self.at));
        }
        self.at += 1;
        if open == b'{' {
            return self.members(true, |scanner, _| {
                scanner.value_at_depth(depth + 1).map(drop)
            });
        }
        let mut first = true;
        while self.has_element(std::mem::take(&mut first), b']')? {
            self.value_at_depth(depth + 1)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Stop> {
        let rest = &self.bytes[self.at..];
        let mut len = rest
            .iter()
            .position(|&byte| !IN_NUMBER[usize::from(byte)])
            .ok_or(Stop::End)?;
        if len == 0 || !rest[len - 1].is_ascii_digit() {
            let in_word = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'-';
            len = rest.iter().position(|b| !in_word(b)).ok_or(Stop::End)?;
            let word = rest[..len].strip_prefix(b"-").unwrap_or(&rest[..len]);
            if !matches!(
                word,
                b"true" | b"false" | b"null" | b"NaN" | b"nan" | b"inf" | b"Infinity"
            ) {
                return Err(Stop::Expected(self.at, "a JSON value"));
            }
        }
        self.at += len;
        Ok(())
    }

    #[inline(always)]
    fn finish_string(&mut self) -> Result<(), Stop> {
        loop {
            let rest = self.bytes.get(self.at..).ok_or(Stop::End)?;
            self.at += first_special(rest).ok_or(Stop::End)?;
            match self.bytes[self.at] {
                b'"' => {
                    self.at += 1;
                    return Ok(());
                }
                b'\\' => self.at += 2,
                _ => return Err(Stop::Expected(self.at, "the string's closing quote")),
            }
        }
    }
}

/// The first quote, backslash or line feed. Strings are short, so eight bytes a step is fastest.
#[inline(always)]
fn first_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks::<8>();
    for (nth, word) in words.iter().enumerate() {
        let marks = [b'"', b'\\', b'\n'].map(|byte| {
            let zero_at_match = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            zero_at_match.wrapping_sub(ONES) & !zero_at_match & (ONES << 7)
        });
        let any = marks[0] | marks[1] | marks[2];
        if any != 0 {
            return Some(nth * 8 + any.trailing_zeros() as usize / 8);
        }
    }
    let found = tail.iter().position(|b| matches!(b, b'"' | b'\\' | b'\n'));
    found.map(|at| words.len() * 8 + at)
}

impl<'a> Raw<'a> {
    pub fn is_absent(self) -> bool {
        matches!(self.0, b"" | b"null")
    }

    /// Tools differ on which numbers they put in quotes.
    #[inline(always)]
    pub fn unquoted(self) -> &'a [u8] {
        match self.0 {
            [b'"', inner @ .., b'"'] => inner,
            other => other,
        }
    }

    /// A member of an object; absent for anything else.
    pub fn get(self, wanted: &str) -> Raw<'a> {
        let mut found = Raw::default();
        self.each_member(|key, value| {
            if key == wanted.as_bytes() {
                found = value;
            }
        });
        found
    }

    /// Anything but an object has none.
    pub fn each_member(self, mut visit: impl FnMut(&'a [u8], Raw<'a>)) {
        let mut scanner = Scanner {
            bytes: self.0,
            at: 1,
        };
        if self.0.starts_with(b"{") {
            // It has been scanned once, so it is well formed.
            let _ = scanner.members(true, |scanner, key| {
                scanner.value().map(|value| visit(key, value))
            });
        }
    }

    /// Anything but an array has none.
    pub fn elements(self) -> Vec<Raw<'a>> {
        let mut scanner = Scanner {
            bytes: self.0,
            at: 1,
        };
        let mut elements = Vec::new();
        while self.0.starts_with(b"[")
            && let Ok(true) = scanner.has_element(elements.is_empty(), b']')
            && let Ok(element) = scanner.value()
        {
            elements.push(element);
        }
        elements
    }

    /// A string's text.
    pub fn text(self) -> Cow<'a, str> {
        if self.is_absent() {
            return Cow::Borrowed("");
        }
        unescape(self.unquoted())
    }

    #[inline(always)]
    pub fn whole(self) -> Option<u64> {
        match self.unquoted() {
            b"" => None,
            text => digits(text).or_else(|| u64::try_from(decimal(text, 0)?).ok()),
        }
    }

    /// Microseconds, as the nearest whole nanoseconds.
    #[inline(always)]
    pub fn nanos(self) -> Option<i64> {
        let text = self.unquoted();
        let nanos = match text {
            [micros @ .., b'.', _, _, _] => digits(micros)
                .zip(digits(&text[micros.len() + 1..]))
                .map(|(micros, nanos)| i128::from(micros) * 1000 + i128::from(nanos)),
            _ => None,
        };
        nanos.or_else(|| decimal(text, 3))?.try_into().ok()
    }
}

/// The text between a string's quotes. Broken escapes stay as they are, and broken UTF-8 is replaced.
pub(super) fn unescape(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if !text.contains('\\') {
        return text;
    }
    let mut units: Vec<u16> = Vec::with_capacity(text.len());
    let mut rest = &*text;
    while let Some((before, after)) = rest.split_once('\\') {
        let code = || u16::from_str_radix(after.get(1..5)?, 16).ok();
        let (unit, len) = match after.as_bytes().first() {
            Some(&same @ (b'"' | b'\\' | b'/')) => (same.into(), 1),
            Some(b'b') => (8, 1),
            Some(b't') => (9, 1),
            Some(b'n') => (10, 1),
            Some(b'f') => (12, 1),
            Some(b'r') => (13, 1),
            Some(b'u') => code().map_or((b'\\'.into(), 0), |unit| (unit, 5)),
            _ => (b'\\'.into(), 0),
        };
        units.extend(before.encode_utf16().chain([unit]));
        rest = &after[len..];
    }
    units.extend(rest.encode_utf16());
    Cow::Owned(String::from_utf16_lossy(&units))
}

#[inline(always)]
fn digits(text: &[u8]) -> Option<u64> {
    // Nineteen digits cannot overflow.
    if text.len() > 19 {
        return None;
    }
    text.iter().try_fold(0, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u64::from(digit))
    })
}

/// The number times ten to the `shift`, rounded.
fn decimal(text: &[u8], shift: i64) -> Option<i128> {
    let text = std::str::from_utf8(text).ok()?;
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !all.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // One digit more than is kept, to round by.
    let wanted = whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + shift + 1;
    let mut kept = all
        .chain(std::iter::repeat(b'0'))
        .take(wanted.max(0) as usize);
    let tenths = kept.try_fold(0i128, |value, byte| {
        value.checked_mul(10)?.checked_add((byte - b'0').into())
    })?;
    Some(sign * (tenths.checked_add(5)? / 10))
}
