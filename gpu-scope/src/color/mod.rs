//! The colour of a label.

pub(crate) mod scheme;

use std::{fmt, str::FromStr};

/// An opaque sRGB colour. It parses from, and prints as, `#rrggbb`.
///
/// ```
/// let orange: gpu_scope::Color = "#ff8800".parse()?;
/// assert_eq!(orange, gpu_scope::Color::rgb(255, 136, 0));
/// # Ok::<(), gpu_scope::ParseColorError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color([u8; 3]);

impl Color {
    /// The colour with these components.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue])
    }

    /// Red, green and blue.
    pub const fn to_rgb(self) -> [u8; 3] {
        self.0
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// The text is not a colour of the form `#rrggbb`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a colour of the form \"#rrggbb\"")]
#[non_exhaustive]
pub struct ParseColorError;

impl FromStr for Color {
    type Err = ParseColorError;

    fn from_str(text: &str) -> Result<Self, ParseColorError> {
        let digits = text
            .strip_prefix('#')
            .filter(|digits| digits.len() == 6 && digits.bytes().all(|b| b.is_ascii_hexdigit()))
            .ok_or(ParseColorError)?;
        let [_, red, green, blue] = u32::from_str_radix(digits, 16)
            .map_err(|_| ParseColorError)?
            .to_be_bytes();
        Ok(Self::rgb(red, green, blue))
    }
}
