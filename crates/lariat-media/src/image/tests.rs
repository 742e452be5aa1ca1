use std::io::Cursor;

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::{GrayImage, ImageEncoder, Luma, Rgba, RgbaImage};

use super::*;

/// Blocks of 8 pixels, which JPEG keeps flat. No turn or flip maps it to itself.
const UPRIGHT: [&str; 3] = ["##", "#.", "#."];

fn drawing(rows: &[&str]) -> DynamicImage {
    let ink = |x: u32, y: u32| rows[y as usize / 8].as_bytes()[x as usize / 8] == b'#';
    let (width, height) = (rows[0].len() as u32 * 8, rows.len() as u32 * 8);
    GrayImage::from_fn(width, height, |x, y| Luma([if ink(x, y) { 0 } else { 255 }])).into()
}

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn seen(file: &[u8]) -> Result<Rgb> {
    decode_image(&file.to_vec().into())
}

#[track_caller]
fn assert_upright(file: &[u8], case: impl fmt::Debug) {
    let (seen, expected) = (seen(file).unwrap(), drawing(&UPRIGHT).into_rgb8());
    assert_eq!((seen.width, seen.height, seen.pixels.len()), (16, 24, expected.len()), "{case:?}");
    assert!(seen.pixels.iter().zip(expected.iter()).all(|(a, b)| a.abs_diff(*b) < 16), "{case:?}");
}

#[track_caller]
fn assert_refused(source: impl Into<ImageSource>, cause: &str) {
    match decode_image(&source.into()) {
        Err(Error::InvalidInput { field, reason, .. }) => {
            assert!(field == "image" && reason.contains(cause), "{field}: {reason}");
        }
        other => panic!("expected {cause:?}, got {other:?}"),
    }
}

fn write_tagged(mut encoder: impl ImageEncoder, image: &DynamicImage, orientation: u8) {
    let entry = [0x12, 0x01, 3, 0, 1, 0, 0, 0, orientation, 0, 0, 0];
    encoder.set_exif_metadata([b"II*\0\x08\0\0\0\x01\0", &entry[..], &[0; 4]].concat()).unwrap();
    image.write_with_encoder(encoder).unwrap();
}

#[test]
fn all_eight_orientations_come_out_upright() {
    let as_stored: [&[&str]; 8] = [
        &UPRIGHT,
        &["##", ".#", ".#"],
        &[".#", ".#", "##"],
        &["#.", "#.", "##"],
        &["###", "#.."],
        &["#..", "###"],
        &["..#", "###"],
        &["###", "..#"],
    ];
    for (orientation, rows) in (1..).zip(as_stored) {
        let (image, [mut jpeg, mut png, mut webp]) = (drawing(rows), [const { Vec::new() }; 3]);
        write_tagged(JpegEncoder::new(&mut jpeg), &image, orientation);
        write_tagged(PngEncoder::new(&mut png), &image, orientation);
        write_tagged(WebPEncoder::new_lossless(&mut webp), &image, orientation);
        [jpeg, png, webp].iter().for_each(|file| assert_upright(file, orientation));
    }
}

fn every_format() -> [Vec<u8>; 6] {
    use ImageFormat::*;
    [Jpeg, Png, WebP, Gif, Bmp, Tiff].map(|format| saved(drawing(&UPRIGHT).into_rgb8(), format))
}

#[test]
fn every_format_and_depth_gives_the_same_picture() {
    every_format().iter().for_each(|file| assert_upright(file, &file[..4]));
    let grey = drawing(&UPRIGHT);
    let depths: [DynamicImage; 5] = [
        grey.to_luma16().into(),
        grey.to_luma_alpha8().into(),
        grey.to_rgb16().into(),
        grey.to_rgba16().into(),
        grey,
    ];
    for image in depths {
        assert_upright(&saved(image.clone(), ImageFormat::Png), image.color());
    }
    // ffmpeg -f lavfi -i color=black:16x24,drawbox=8:8:8:16:white:fill -frames:v 1 -quality 100
    assert_upright(include_bytes!("lossy.webp"), "lossy");
}

#[test]
fn colours_keep_their_channels() {
    let orange = image::ImageBuffer::from_pixel(1, 1, image::Rgb([0xFFFF_u16, 0x8080, 0]));
    assert_eq!(seen(&saved(orange, ImageFormat::Png)).unwrap().pixels, [255, 128, 0]);
}

#[test]
fn text_on_transparency_gets_a_backdrop_that_shows_it() {
    // Editors leave any colour under transparent pixels, often the text's own.
    let levels = |pixels: &[(u8, u8)]| {
        let row = RgbaImage::from_fn(pixels.len() as u32, 1, |x, _| {
            let (level, alpha) = pixels[x as usize];
            Rgba([level, level, level, alpha])
        });
        let flat = seen(&saved(row, ImageFormat::Png)).unwrap().pixels;
        flat.into_iter().step_by(3).collect::<Vec<_>>()
    };
    assert_eq!(levels(&[(0, 0), (0, 255), (0, 128)]), [255, 0, 127]);
    assert_eq!(levels(&[(255, 0), (255, 255), (230, 255)]), [0, 255, 230]);
    assert_eq!(levels(&[(0, 0), (255, 255), (0, 255)]), [128, 255, 0]);
    assert_eq!(levels(&[(0, 0)]), [255]);
}

#[test]
fn thin_images_are_read() {
    for (width, height) in [(1, 1), (1, 4000), (4000, 1)] {
        let seen = seen(&saved(GrayImage::new(width, height), ImageFormat::Jpeg)).unwrap();
        assert_eq!((seen.width, seen.height), (width, height));
    }
}

#[test]
fn a_cut_file_is_refused_or_complete() {
    for file in every_format() {
        for length in 16..file.len() {
            match seen(&file[..length]) {
                Ok(_) => assert_upright(&file[..length], (&file[..4], length)),
                Err(_) => assert_refused(file[..length].to_vec(), "cut short"),
            }
        }
    }
}

#[test]
fn only_a_jpegs_own_end_marker_counts() {
    let jpeg = saved(drawing(&UPRIGHT), ImageFormat::Jpeg);
    let with_thumbnail = [&jpeg[..2], b"\xFF\xE1\0\x06\xFF\xD8\xFF\xD9", &jpeg[2..]].concat();
    assert_upright(&[&with_thumbnail[..], b"\0\0\0\x18ftypmp42\xFF\xDA"].concat(), "motion photo");
    assert_refused(with_thumbnail[..with_thumbnail.len() - 5].to_vec(), "the JPEG is cut short");
}

#[test]
fn other_formats_are_named() {
    for (start, cause) in [
        (&b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"[..], "HEIC"),
        (b"\0\0\0\x1cftypavif\0\0\0\0avifmif1miaf", "AVIF"),
        (b"\xFF\x0A\xFA", "JPEG XL"),
        (b"%PDF-1.7", "PDF"),
        (b"\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<svg>", "SVG"),
        (b"qoif\0\0", "QOI"),
        (b"<!DOCTYPE html>", "not an image"),
        (b"", "empty"),
    ] {
        assert_refused(start.to_vec(), cause);
    }
}

#[test]
fn the_limits_are_checked_on_the_header() {
    let claiming = |width: u32, height: u32| {
        let mut bmp = saved(drawing(&UPRIGHT), ImageFormat::Bmp);
        bmp[18..26].copy_from_slice([width, height].map(u32::to_le_bytes).as_flattened());
        bmp
    };
    assert_refused(claiming(60_000, 60_000), "60000x60000 pixels, above the limit");
    assert_refused(saved(GrayImage::new(70_000, 1), ImageFormat::Png), "65535 a side");

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(ImageSource::MAX_BYTES as u64 + 1).unwrap();
    assert_refused(file.path(), "above the limit");
}

#[test]
fn a_file_is_read_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    let (path, png) = (folder.path().join("a.jpg"), saved(drawing(&UPRIGHT), ImageFormat::Png));
    assert_refused(path.clone(), "does not exist");
    assert_refused(folder.path(), "not a regular file");
    std::fs::write(&path, &png).unwrap();
    assert_eq!(decode_image(&path.into()), seen(&png));
}

#[test]
fn random_damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for file in every_format() {
        for _ in 0..100 {
            let mut damaged = file.clone();
            damaged[random.usize(..file.len())] ^= 1 << random.u8(..8);
            match seen(&damaged) {
                Ok(rgb) => assert_eq!(rgb.pixels.len(), (rgb.width * rgb.height * 3) as usize),
                Err(error) => assert_eq!(error.kind(), lariat_core::ErrorKind::InvalidInput),
            }
        }
    }
}

#[test]
fn a_large_image_is_reduced_to_the_size_that_its_header_promises() {
    let quarters = image::RgbImage::from_fn(301, 203, |x, y| {
        image::Rgb([if x < 150 { 255 } else { 0 }, if y < 100 { 255 } else { 0 }, 7])
    });
    let mut png = Vec::new();
    quarters.write_to(&mut Cursor::new(&mut png), ImageFormat::Png).unwrap();
    let (source, cancel) = (ImageSource::Bytes(png), CancelToken::default());
    let reduced = decode_image_within(&source, 8000, &cancel).unwrap();
    assert_eq!((reduced.width, reduced.height), (101, 68));
    assert_eq!(image_size_within(&source, 8000), Ok((101, 68)));
    let pixel = |x: usize, y: usize| &reduced.pixels[3 * (101 * y + x)..][..3];
    assert_eq!(
        [pixel(0, 0), pixel(100, 30), pixel(45, 67)],
        [[255, 255, 7], [0, 255, 7], [255, 0, 7]]
    );

    let bytes = bytes_of(&source).unwrap();
    let (decoder, ..) = open(&bytes, &cancel).unwrap();
    cancel.cancel();
    assert!(DynamicImage::from_decoder(decoder).is_err(), "the decoder must not read on");
    assert_eq!(decode_image_within(&source, 8000, &cancel), Err(Error::Cancelled));
}
