//! The built-in colours: by depth, by category and by heat.
//!
//! All are light enough for black text, which RenderDoc then uses. Neighbouring depths differ in
//! lightness as well as in hue, because lightness survives every colour-vision deficiency.

use std::{
    array,
    sync::{LazyLock, OnceLock},
};

use palette::{IsWithinBounds, Oklch, Srgb, convert::FromColorUnclamped};

use super::Color;

/// Lightness and hue. Light ones are warm and dark ones cool: blue against yellow is the contrast
/// that red-green deficiencies keep.
const DEPTHS: [(f32, f32); 8] = [
    (0.70, 255.0),
    (0.88, 85.0),
    (0.71, 335.0),
    (0.88, 150.0),
    (0.70, 295.0),
    (0.91, 110.0),
    (0.66, 205.0),
    (0.87, 45.0),
];
const CHROMA: f32 = 0.15;

const HUES: usize = 12;
/// The lightness of a category's levels; each is far from the next, and the last from the first.
const SHADES: [f32; 4] = [0.68, 0.85, 0.73, 0.91];
const HEAT_STEPS: usize = 64;

pub(crate) fn by_depth(depth: u32) -> Color {
    depths()[depth as usize % DEPTHS.len()]
}

/// An empty palette stands for ours.
pub(crate) fn palette_or_default(palette: &[Color]) -> &[Color] {
    if palette.is_empty() {
        depths()
    } else {
        palette
    }
}

pub(crate) fn depths() -> &'static [Color] {
    static COLORS: LazyLock<[Color; DEPTHS.len()]> =
        LazyLock::new(|| DEPTHS.map(|(lightness, hue)| oklch(lightness, CHROMA, hue)));
    &*COLORS
}

static CATEGORIES: LazyLock<[[Color; SHADES.len()]; HUES]> = LazyLock::new(|| {
    array::from_fn(|hue| SHADES.map(|shade| oklch(shade, CHROMA, 25.0 + 30.0 * hue as f32)))
});

pub(crate) fn by_category(category: &'static str, depth: u32) -> Color {
    CATEGORIES[hue_of(category)][depth as usize % SHADES.len()]
}

/// From pale yellow at 0 to red at 1, in even perceptual steps.
pub(crate) fn by_heat(heat: f64) -> Color {
    static COLORS: LazyLock<[Color; HEAT_STEPS + 1]> = LazyLock::new(|| {
        array::from_fn(|step| {
            let heat = step as f32 / HEAT_STEPS as f32;
            oklch(0.96 - 0.28 * heat, 0.06 + 0.15 * heat, 105.0 - 78.0 * heat)
        })
    });
    COLORS[(heat.clamp(0.0, 1.0) * HEAT_STEPS as f64).round() as usize]
}

/// The name picks the hue, so that it is the same in every run, unless another category has it.
fn hue_of(category: &'static str) -> usize {
    static OWNERS: [OnceLock<&str>; HUES] = [const { OnceLock::new() }; HUES];
    let hash = |hash: usize, byte: u8| (hash * 31 + usize::from(byte)) % 65_521;
    let preferred = category.bytes().fold(0, hash) % HUES;
    // Steps of five visit every hue, and land far from the one that was taken.
    (0..HUES)
        .map(|attempt| (preferred + 5 * attempt) % HUES)
        .find(|&hue| *OWNERS[hue].get_or_init(|| category) == category)
        .unwrap_or(preferred)
}

/// Gives up chroma until the colour fits sRGB; clipping would shift its hue and lightness.
fn oklch(lightness: f32, chroma: f32, hue: f32) -> Color {
    let at = |chroma: f32| Srgb::from_color_unclamped(Oklch::new(lightness, chroma, hue));
    let fitting = (0..=50)
        .map(|step| at(chroma * (1.0 - step as f32 / 50.0)))
        .find(IsWithinBounds::is_within_bounds);
    let (red, green, blue) = fitting.unwrap_or(at(0.0)).into_format().into_components();
    Color::rgb(red, green, blue)
}

#[cfg(test)]
mod tests {
    use palette::{FromColor, LinSrgb, Oklab, color_difference::*};

    use super::*;

    /// Normal vision, then full protanopia, deuteranopia and tritanopia (Machado et al., 2009).
    const VISIONS: [[[f32; 3]; 3]; 4] = [
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        [
            [0.152, 1.053, -0.205],
            [0.115, 0.786, 0.099],
            [-0.004, -0.048, 1.052],
        ],
        [
            [0.367, 0.861, -0.228],
            [0.280, 0.673, 0.047],
            [-0.012, 0.043, 0.969],
        ],
        [
            [1.256, -0.077, -0.179],
            [-0.078, 0.931, 0.148],
            [0.005, 0.691, 0.304],
        ],
    ];

    fn srgb(color: Color) -> Srgb {
        Srgb::<u8>::from(color.to_rgb()).into_format()
    }

    fn least_distance(a: Color, b: Color) -> f32 {
        let seen = |color, vision: [[f32; 3]; 3]| {
            let (r, g, b) = srgb(color).into_linear::<f32>().into_components();
            let mixed = vision.map(|row| (row[0] * r + row[1] * g + row[2] * b).clamp(0.0, 1.0));
            Oklab::from_color(LinSrgb::from(mixed))
        };
        let distances = VISIONS.map(|vision| seen(a, vision).distance(seen(b, vision)));
        distances.into_iter().fold(f32::MAX, f32::min)
    }

    #[test]
    fn neighbouring_depths_differ_for_every_vision() {
        for depth in 0..16 {
            let distance = least_distance(by_depth(depth), by_depth(depth + 1));
            assert!(distance > 0.15, "depth {depth}: {distance}");
        }
    }

    #[test]
    fn neighbouring_depths_of_a_category_differ_for_every_vision() {
        for shades in &*CATEGORIES {
            for (depth, &color) in shades.iter().enumerate() {
                let distance = least_distance(color, shades[(depth + 1) % SHADES.len()]);
                assert!(distance > 0.08, "{color}: {distance}");
            }
        }
    }

    #[test]
    fn no_two_of_eight_depths_look_alike() {
        let seen = |depth| Oklab::from_color(srgb(by_depth(depth)));
        for (a, b) in (0..8).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert!(seen(a).distance(seen(b)) > 0.06, "depths {a} and {b}");
        }
    }

    #[test]
    fn heat_can_be_told_in_quarters_by_every_vision() {
        let at = |quarter| by_heat(f64::from(quarter) / 4.0);
        for quarter in 0..4 {
            let distance = least_distance(at(quarter), at(quarter + 1));
            assert!(distance > 0.05, "quarter {quarter}: {distance}");
        }
    }

    #[test]
    fn black_text_is_readable_on_every_colour() {
        let heats = (0..=10).map(|step| by_heat(f64::from(step) / 10.0));
        let shades = CATEGORIES.into_iter().flatten();
        for color in (0..8).map(by_depth).chain(heats).chain(shades) {
            let contrast = srgb(color).relative_contrast(Srgb::new(0.0, 0.0, 0.0));
            assert!(contrast > 6.0, "{color}: {contrast}");
        }
    }

    #[test]
    fn a_category_keeps_its_hue_and_varies_its_lightness() {
        let at = |category, depth| Oklch::from_color(srgb(by_category(category, depth)));
        for depth in 0..8 {
            let (this, next) = (at("transfer", depth), at("transfer", depth + 1));
            assert!((this.hue - next.hue).into_degrees().abs() < 4.0);
            assert!((this.l - next.l).abs() > 0.09);
        }
        // These two names have the same hash.
        assert!((at("Aa", 0).hue - at("BB", 0).hue).into_degrees().abs() > 25.0);
    }

    #[test]
    fn heat_darkens_steadily_and_takes_any_number() {
        let lightness = |step| Oklch::from_color(srgb(by_heat(f64::from(step) / 8.0))).l;
        assert!((0..8).all(|step| lightness(step) - lightness(step + 1) > 0.025));
        assert_eq!(by_heat(7.0), by_heat(1.0));
        assert_eq!(by_heat(-1.0), by_heat(0.0));
        assert_eq!(by_heat(f64::NAN), by_heat(0.0));
    }
}
