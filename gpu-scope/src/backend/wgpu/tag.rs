//! Carries colours through wgpu's labels, which have none, to the Vulkan hook.
//!
//! A tagged label is a name and its colour, written as six variation selectors. These are
//! invisible, should the text reach an error message. A pass label can hold a whole path: each
//! further name is followed by its colour, its length in the same code, and a mark.

use crate::Color;

const MORE: &str = "\u{2063}";
/// Six hexadecimal digits of three bytes each.
#[cfg(wgpu_vulkan)]
const NUMBER_LEN: usize = 18;

#[inline]
pub(super) fn push_color(text: &mut String, color: Color) {
    let [red, green, blue] = color.to_rgb();
    push_number(text, u32::from_be_bytes([0, red, green, blue]));
}

pub(super) fn push_label(path: &mut String, name: &str, color: Color) {
    let is_first = path.is_empty();
    path.push_str(name);
    push_color(path, color);
    if !is_first {
        push_number(path, name.len() as u32);
        path.push_str(MORE);
    }
}

#[inline]
fn push_number(text: &mut String, number: u32) {
    const DIGITS: &str = "\u{FE00}\u{FE01}\u{FE02}\u{FE03}\u{FE04}\u{FE05}\u{FE06}\u{FE07}\
                          \u{FE08}\u{FE09}\u{FE0A}\u{FE0B}\u{FE0C}\u{FE0D}\u{FE0E}\u{FE0F}";
    for shift in [20, 16, 12, 8, 4, 0] {
        let at = 3 * (number >> shift & 15) as usize;
        text.push_str(&DIGITS[at..at + 3]);
    }
}

/// What comes before the last label, that label's name, and its colour.
#[cfg(wgpu_vulkan)]
#[inline]
pub(crate) fn split_last(text: &[u8]) -> Option<(&[u8], &[u8], Color)> {
    let (text, name_len) = match text.strip_suffix(MORE.as_bytes()) {
        Some(text) => split_number(text).map(|(text, len)| (text, Some(len as usize)))?,
        None => (text, None),
    };
    let (text, color) = split_number(text)?;
    let (before, name) = text.split_at(text.len().checked_sub(name_len.unwrap_or(text.len()))?);
    let [_, red, green, blue] = color.to_be_bytes();
    Some((before, name, Color::rgb(red, green, blue)))
}

/// Visits the labels from the outermost. Returns their number, which is zero for untagged text.
#[cfg(wgpu_vulkan)]
#[inline]
pub(crate) fn for_each(text: &[u8], mut visit: impl FnMut(&[u8], Color)) -> u32 {
    let Some((mut before, name, color)) = split_last(text) else {
        return 0;
    };
    let mut outer = Vec::new();
    while let Some((rest, name, color)) = split_last(before) {
        outer.push((name, color));
        before = rest;
    }
    outer
        .iter()
        .rev()
        .for_each(|&(name, color)| visit(name, color));
    visit(name, color);
    outer.len() as u32 + 1
}

#[cfg(wgpu_vulkan)]
#[inline]
fn split_number(text: &[u8]) -> Option<(&[u8], u32)> {
    let (text, digits) = text.split_last_chunk::<NUMBER_LEN>()?;
    let number = digits
        .chunks_exact(3)
        .try_fold(0, |number, digit| match *digit {
            [0xEF, 0xB8, last @ 0x80..=0x8F] => Some(number << 4 | u32::from(last & 15)),
            _ => None,
        })?;
    Some((text, number))
}

#[cfg(wgpu_vulkan)]
#[test]
fn any_path_comes_back_as_it_went_in() {
    let mut lookalike = String::from("x");
    push_label(&mut lookalike, "y", Color::rgb(1, 2, 3));
    let path = [
        ("", Color::rgb(0, 0, 0)),
        (&*lookalike, Color::rgb(255, 16, 1)),
        ("❤\u{FE0F}", Color::rgb(9, 8, 7)),
    ];
    let (mut text, mut seen) = (String::new(), Vec::new());
    path.iter()
        .for_each(|&(name, color)| push_label(&mut text, name, color));
    for_each(text.as_bytes(), |name, color| {
        seen.push((name.to_vec(), color))
    });
    assert_eq!(
        seen,
        path.map(|(name, color)| (name.as_bytes().to_vec(), color))
    );
    assert_eq!(
        for_each("a user's ❤\u{FE0F}".as_bytes(), |_, _| panic!(
            "not tagged"
        )),
        0
    );
}
