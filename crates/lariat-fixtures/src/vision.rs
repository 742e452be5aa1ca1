//! A generated image projector, and pictures to show it.

use crate::ModelFile;
use crate::families::WIDTH;
use crate::noise::NoiseFile;

/// Gemma 4's unified projector with noise for weights, which fits any [`Family`](crate::Family).
/// A token is 4 by 4 pixels, an image takes 70 to 1,120, and they attend to each other both ways.
pub fn gemma4_projector() -> ModelFile {
    const PATCH: usize = 4;
    const PATCH_VALUES: usize = 3 * PATCH * PATCH;
    const LONGEST_SIDE: usize = 1120;
    let mut file = NoiseFile::default();
    file.gguf
        .text("general.architecture", "clip")
        .text("clip.projector_type", "gemma4uv")
        .flag("clip.has_vision_encoder", true)
        .float("clip.vision.attention.layer_norm_epsilon", 1e-6)
        .floats("clip.vision.image_mean", &[0.0; 3])
        .floats("clip.vision.image_std", &[1.0; 3]);
    for (key, count) in [
        ("embedding_length", WIDTH),
        ("feed_forward_length", WIDTH),
        ("projection_dim", WIDTH),
        ("attention.head_count", 1),
        ("block_count", 0),
        ("image_size", 64),
        ("patch_size", PATCH),
        ("projector.scale_factor", 1),
    ] {
        file.gguf.count(&format!("clip.vision.{key}"), count);
    }
    for (norm, width) in [(1, PATCH_VALUES), (2, WIDTH), (3, WIDTH)] {
        file.constant(&format!("v.patch_norm.{norm}.weight"), &[width], 1.0);
        file.constant(&format!("v.patch_norm.{norm}.bias"), &[width], 0.0);
    }
    file.noise("v.patch_embd.weight", &[PATCH_VALUES, WIDTH])
        .constant("v.patch_embd.bias", &[WIDTH], 0.0)
        .noise("v.position_embd.weight", &[WIDTH, LONGEST_SIDE, 2])
        .noise("mm.input_projection.weight", &[WIDTH, WIDTH]);
    ModelFile::new(&file.gguf.bytes())
}

/// A BMP file with a pattern that depends on `seed`.
pub fn picture(width: u32, height: u32, seed: u32) -> Vec<u8> {
    let row = (3 * width).next_multiple_of(4);
    // The file's size, the pixels' offset, then a BITMAPINFOHEADER for one plane of 24 bits.
    let header = [54 + row * height, 0, 54, 40, width, height, 1 | 24 << 16, 0, 0, 0, 0, 0, 0];
    let pixels = (0..row * height).map(|at| (at ^ seed).wrapping_mul(2_654_435_761) >> 24);
    let header = header.into_iter().flat_map(u32::to_le_bytes);
    b"BM".iter().copied().chain(header).chain(pixels.map(|byte| byte as u8)).collect()
}

/// A square PNG of one colour. It is a few kilobytes, and decodes to three bytes a pixel.
pub fn plain_png(side: u32, shade: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, side, side);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_palette(vec![shade; 3]);
    let rows = vec![0; (side.div_ceil(8) * side) as usize];
    encoder.write_header().unwrap().write_image_data(&rows).unwrap();
    bytes
}
