//! Every format gives the reference waveform.

use lariat_media::AudioReader;

use crate::fixture::*;

/// The encoder's delay in a format that has no way to declare it, in samples at 16 kHz.
fn undeclared_delay(name: &str) -> usize {
    match name {
        "adts.aac" => 1024,
        "headerless.mp3" => 1105,
        "fragmented.m4a" => 1024 / 3,
        _ => 0,
    }
}

/// How much of the last block may be padding that the file does not let us remove.
fn padding(name: &str) -> usize {
    match name.split_once('.').unwrap() {
        (_, "aac" | "m4a" | "mp4" | "webm") | ("headerless" | "adpcm-ima" | "adpcm-ms", _) => 1024,
        // ffmpeg declares a little less padding than it adds.
        (_, "mp3") => 16,
        _ => 2,
    }
}

#[test]
fn every_format_gives_the_reference() {
    let reference = reference();
    let mut faults = Vec::new();
    for name in names().iter().filter(|name| !name.starts_with("unsupported")) {
        let decoded = decode(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(decoded == decode(bytes(name)).unwrap(), "{name} differs as bytes");
        let decoded = &decoded[undeclared_delay(name)..];
        let likeness = correlation(decoded, &reference);
        let level = (energy(decoded) / energy(&reference)).sqrt();
        let extra = decoded.len() as isize - reference.len() as isize;
        // ffmpeg lowers each channel by 3 dB when it makes stereo.
        if likeness < 0.98
            || !(0.65..1.05).contains(&level)
            || !(-1..=padding(name) as isize).contains(&extra)
        {
            faults.push(format!(
                "{name}: correlation {likeness}, level {level}, {extra} extra samples"
            ));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn duration_is_given_only_if_declared() {
    let duration = |name| AudioReader::open(path(name).into(), RATE).unwrap().duration();
    let expected = reference().len() as f64 / f64::from(RATE);
    for name in
        ["piped.wav", "speech.flac", "speech.mp3", "vorbis.ogg", "opus.ogg", "aac.m4a", "opus.webm"]
    {
        let seconds = duration(name).unwrap_or_else(|| panic!("{name} has none")).as_secs_f64();
        assert!((seconds - expected).abs() < 0.03, "{name}: {seconds}");
    }
    for name in ["browser.webm", "piped.flac", "headerless.mp3", "adts.aac"] {
        assert_eq!(duration(name), None, "{name}");
    }
}

/// As Chrome writes it. ffmpeg leaves only the segment's size unknown.
#[test]
fn webm_clusters_may_have_an_unknown_size() {
    let mut file = bytes("browser.webm");
    let clusters: Vec<_> = memchr::memmem::find_iter(&file, b"\x1f\x43\xb6\x75").collect();
    assert!(clusters.len() > 2);
    for cluster in clusters {
        let size = &mut file[cluster + 4..];
        let width = size[0].leading_zeros() as usize + 1;
        size[..width].fill(0xff);
        size[0] >>= width - 1;
    }
    assert!(decode(file).unwrap() == decode(path("browser.webm")).unwrap());
}

#[test]
fn joined_files_are_read_to_the_end() {
    let reference = reference();
    for (first, second) in [("speech.mp3", "speech.mp3"), ("vorbis.ogg", "opus.ogg")] {
        let decoded = decode([bytes(first), bytes(second)].concat()).unwrap();
        assert!(decoded.len() >= 2 * reference.len(), "{first}: {}", decoded.len());
        let ratio = energy(&decoded) / energy(&decode(path(first)).unwrap());
        assert!((1.9..2.1).contains(&ratio), "{first}: {ratio}");
    }
}

#[test]
fn a_tag_after_an_mp3_is_not_damage() {
    let tagged = [&bytes("speech.mp3"), b"TAG".as_slice(), &[b' '; 125]].concat();
    assert!(decode(tagged).unwrap() == decode(path("speech.mp3")).unwrap());
}

#[test]
fn an_interrupted_recording_gives_what_is_there() {
    for name in
        ["browser.webm", "opus.ogg", "headerless.mp3", "adts.aac", "piped.flac", "fragmented.m4a"]
    {
        let (file, whole) = (bytes(name), decode(path(name)).unwrap());
        let part = decode(file[..file.len() * 3 / 4].to_vec())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!((whole.len() / 3..whole.len()).contains(&part.len()), "{name}: {}", part.len());
        assert!(correlation(&part, &whole[..part.len()]) > 0.99, "{name}");
    }
}
