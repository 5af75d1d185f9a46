//! The sizes of images' texels, for counting copied bytes.

use ash::vk::{self, Format};

const ASTC_BLOCKS: [(u32, u32); 14] = [
    (4, 4),
    (5, 4),
    (5, 5),
    (6, 5),
    (6, 6),
    (8, 5),
    (8, 6),
    (8, 8),
    (10, 5),
    (10, 6),
    (10, 8),
    (10, 10),
    (12, 10),
    (12, 12),
];

/// Vulkan numbers its formats in runs of one size. Each row is a run's last format, and its bytes.
const RUNS: [(Format, u64); 28] = [
    (Format::R4G4_UNORM_PACK8, 1),
    (Format::A1R5G5B5_UNORM_PACK16, 2),
    (Format::R8_SRGB, 1),
    (Format::R8G8_SRGB, 2),
    (Format::B8G8R8_SRGB, 3),
    (Format::A2B10G10R10_SINT_PACK32, 4),
    (Format::R16_SFLOAT, 2),
    (Format::R16G16_SFLOAT, 4),
    (Format::R16G16B16_SFLOAT, 6),
    (Format::R16G16B16A16_SFLOAT, 8),
    (Format::R32_SFLOAT, 4),
    (Format::R32G32_SFLOAT, 8),
    (Format::R32G32B32_SFLOAT, 12),
    (Format::R32G32B32A32_SFLOAT, 16),
    (Format::R64_SFLOAT, 8),
    (Format::R64G64_SFLOAT, 16),
    (Format::R64G64B64_SFLOAT, 24),
    (Format::R64G64B64A64_SFLOAT, 32),
    (Format::D32_SFLOAT_S8_UINT, 4),
    (Format::BC1_RGBA_SRGB_BLOCK, 8),
    (Format::BC3_SRGB_BLOCK, 16),
    (Format::BC4_SNORM_BLOCK, 8),
    (Format::BC7_SRGB_BLOCK, 16),
    (Format::ETC2_R8G8B8A1_SRGB_BLOCK, 8),
    (Format::ETC2_R8G8B8A8_SRGB_BLOCK, 16),
    (Format::EAC_R11_SNORM_BLOCK, 8),
    (Format::EAC_R11G11_SNORM_BLOCK, 16),
    (Format::ASTC_12X12_SRGB_BLOCK, 16),
];

/// The bytes of one region of a copy. `None` for a format from an extension, such as those of video.
pub(super) fn copied_bytes(
    format: Format,
    part: &vk::ImageSubresourceLayers,
    extent: vk::Extent3D,
) -> Option<u64> {
    if part.layer_count == vk::REMAINING_ARRAY_LAYERS {
        return None;
    }
    let number = format.as_raw();
    let mut bytes = RUNS
        .iter()
        .find(|(last, _)| (1..=last.as_raw()).contains(&number))?
        .1;
    let has = |aspect| u64::from(part.aspect_mask.contains(aspect));
    if has(vk::ImageAspectFlags::COLOR) == 0 {
        let is_short = matches!(format, Format::D16_UNORM | Format::D16_UNORM_S8_UINT);
        let depth = if is_short { 2 } else { 4 };
        bytes = depth * has(vk::ImageAspectFlags::DEPTH) + has(vk::ImageAspectFlags::STENCIL);
    }
    let (width, height) = match usize::try_from(number - Format::ASTC_4X4_UNORM_BLOCK.as_raw()) {
        Ok(index) => ASTC_BLOCKS[index / 2],
        Err(_) if number >= Format::BC1_RGB_UNORM_BLOCK.as_raw() => (4, 4),
        Err(_) => (1, 1),
    };
    // A copy between an array and a 3D image gives its slices in both ways.
    let slices = extent.depth.max(part.layer_count);
    let blocks = [
        extent.width.div_ceil(width),
        extent.height.div_ceil(height),
        slices,
    ];
    Some(blocks.into_iter().map(u64::from).product::<u64>() * bytes)
}

#[test]
fn a_copy_has_the_size_of_its_whole_blocks() {
    use vk::ImageAspectFlags as Aspect;
    let bytes = |format, aspect, layers| {
        let part = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect)
            .layer_count(layers);
        copied_bytes(
            format,
            &part,
            vk::Extent3D::default().width(10).height(6).depth(1),
        )
    };
    assert_eq!(bytes(Format::B8G8R8A8_SRGB, Aspect::COLOR, 2), Some(480));
    assert_eq!(
        bytes(Format::R16G16B16A16_SFLOAT, Aspect::COLOR, 1),
        Some(480)
    );
    assert_eq!(
        bytes(Format::E5B9G9R9_UFLOAT_PACK32, Aspect::COLOR, 1),
        Some(240)
    );
    assert_eq!(bytes(Format::D16_UNORM, Aspect::DEPTH, 1), Some(120));
    assert_eq!(
        bytes(Format::D24_UNORM_S8_UINT, Aspect::STENCIL, 1),
        Some(60)
    );
    assert_eq!(
        bytes(Format::BC1_RGB_UNORM_BLOCK, Aspect::COLOR, 1),
        Some(3 * 2 * 8)
    );
    assert_eq!(
        bytes(Format::BC7_UNORM_BLOCK, Aspect::COLOR, 1),
        Some(3 * 2 * 16)
    );
    assert_eq!(
        bytes(Format::ASTC_8X5_SRGB_BLOCK, Aspect::COLOR, 1),
        Some(2 * 2 * 16)
    );
    assert_eq!(
        bytes(Format::G8_B8R8_2PLANE_420_UNORM, Aspect::PLANE_0, 1),
        None
    );
}
