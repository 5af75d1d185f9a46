//! Carries colours through wgpu's labels, which have none, to the Vulkan hook.
//!
//! A tagged label is a name, its colour and a mark. A number is two characters of 12 bits each, from
//! the block U+E0000 to U+E0FFF. Like the marks they are invisible, should the text reach an error
//! message. A pass label can hold a whole path: each further name is followed by its colour, its
//! length and a mark of another kind. A label that carries its timestamps ends in the number of the
//! first, and a third mark.

use crate::Color;

const ONLY: &str = "\u{2062}";
const MORE: &str = "\u{2063}";
const TIMED: &str = "\u{2064}";
/// In UTF-8 each of a number's two digits is F3 A0, and then two bytes with six bits each.
const NUMBER_ZERO: u64 = 0xF3A0_8080_F3A0_8080;

#[inline(always)]
pub(super) fn push_color(text: &mut String, color: Color) {
    push_numbers(text, [(number_of(color), ONLY)]);
}

#[inline(always)]
pub(super) fn push_color_and_timestamp(text: &mut String, color: Color, number: u32) {
    push_numbers(text, [(number_of(color), ONLY), (number, TIMED)]);
}

pub(super) fn push_label(path: &mut String, name: &str, color: Color) {
    let is_first = path.is_empty();
    path.push_str(name);
    if is_first {
        return push_color(path, color);
    }
    push_numbers(path, [(number_of(color), ""), (name.len() as u32, MORE)]);
}

#[inline]
fn number_of(color: Color) -> u32 {
    let [red, green, blue] = color.to_rgb();
    u32::from_be_bytes([0, red, green, blue])
}

/// Each number, and then its mark. Pushing them as characters would be a tenth of a scope's cost.
#[inline(always)]
#[allow(unsafe_code)]
fn push_numbers<const N: usize>(text: &mut String, numbers: [(u32, &str); N]) {
    let (mut bytes, mut len) = ([0; 32], 0);
    for (number, mark) in numbers {
        let digit = |bits: u32| u64::from(bits << 2 & 0x3F00 | bits & 0x3F);
        let digits = NUMBER_ZERO | digit(number >> 12) << 32 | digit(number);
        bytes[len..len + 8].copy_from_slice(&digits.to_be_bytes());
        bytes[len + 8..len + 8 + mark.len()].copy_from_slice(mark.as_bytes());
        len += 8 + mark.len();
    }
    // SAFETY: the marks are text, and any six bits in each of a digit's last two bytes are UTF-8.
    unsafe { text.as_mut_vec() }.extend_from_slice(&bytes[..len]);
}

#[cfg(wgpu_vulkan)]
#[inline]
pub(crate) fn split_timestamp(text: &[u8]) -> (&[u8], Option<u32>) {
    match text.strip_suffix(TIMED.as_bytes()).and_then(split_number) {
        Some((label, number)) if label.ends_with(ONLY.as_bytes()) => (label, Some(number)),
        _ => (text, None),
    }
}

/// What comes before the last label, that label's name, and its colour.
#[cfg(wgpu_vulkan)]
#[inline]
pub(crate) fn split_last(text: &[u8]) -> Option<(&[u8], &[u8], Color)> {
    let (text, name_len) = match text.strip_suffix(MORE.as_bytes()) {
        Some(text) => split_number(text).map(|(text, len)| (text, Some(len as usize)))?,
        None => (text.strip_suffix(ONLY.as_bytes())?, None),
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
    if before.is_empty() {
        visit(name, color);
        return 1;
    }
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
    let (text, &digits) = text.split_last_chunk()?;
    let digits = u64::from_be_bytes(digits);
    if digits & 0xFFFF_C0C0_FFFF_C0C0 != NUMBER_ZERO {
        return None;
    }
    let digit = |bytes: u64| (bytes >> 2 & 0xFC0 | bytes & 0x3F) as u32;
    let number = digit(digits >> 32) << 12 | digit(digits);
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
        for_each("a user's 🏴\u{E0067}\u{E007F}".as_bytes(), |_, _| panic!(
            "not tagged"
        )),
        0
    );
}
