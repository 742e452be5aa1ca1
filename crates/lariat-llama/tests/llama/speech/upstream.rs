//! Equal samples to llama.cpp's own `llama-tts`: without the real weights, this is the evidence
//! that real speech will be right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use lariat::{Kernels, Pcm};
use lariat_fixtures::{SPOKEN_WAV, TTS};

use super::*;
use crate::support::*;

/// `llama-tts` gives its projector 4 threads whatever `-t` says. They spin at every node, which
/// on fewer free cores takes a minute for each frame.
const ONE_THREAD: &str = r#"
#include "mtmd.h"
extern "C" mtmd_context_params __real_mtmd_context_params_default();
extern "C" mtmd_context_params __wrap_mtmd_context_params_default() {
    mtmd_context_params params = __real_mtmd_context_params_default();
    params.n_threads = 1;
    return params;
}"#;

const LINK: &str = "-I../include -Wl,--wrap=mtmd_context_params_default
    tools/tts/CMakeFiles/llama-tts.dir/tts.cpp.o common/libllama-common.a
    common/libllama-common-base.a tools/mtmd/libmtmd.a src/libllama.a ggml/src/libggml.a
    ggml/src/libggml-cpu.a ggml/src/libggml-base.a vendor/cpp-httplib/libcpp-httplib.a
    vendor/hash/libvendor-hash.a -ldl -pthread";

/// Where the linked llama.cpp was built, as its build script printed.
fn native_build() -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let scripts = fs::read_dir(this_test.ancestors().nth(2).unwrap().join("build")).unwrap();
    let root = |script: fs::DirEntry| {
        let printed = fs::read_to_string(script.path().join("output")).ok()?;
        let root = Path::new(printed.lines().find_map(|line| line.strip_prefix("cargo:root="))?);
        Some((root.join("bin/llama-tts").metadata().ok()?.modified().ok()?, root.to_owned()))
    };
    scripts.flatten().filter_map(root).max().expect("llama-tts was not built").1
}

/// That build's `llama-tts`, linked again with `ONE_THREAD` added.
static LLAMA_TTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (root, program) =
        (native_build(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("llama-tts"));
    let wrapper = program.with_extension("cpp");
    fs::write(&wrapper, ONE_THREAD).unwrap();
    let settings = fs::read_to_string(root.join("build/CMakeCache.txt")).unwrap();
    let tls_libraries = (settings.lines().filter(|line| line.starts_with("OPENSSL_")))
        .filter_map(|line| Some(line.split_once("_LIBRARY:FILEPATH=")?.1))
        .filter(|path| path.starts_with('/'));
    let mut link = Command::new("c++");
    link.current_dir(root.join("build")).arg(wrapper).args(LINK.split_whitespace());
    // A build with the `rpc` feature has one library more.
    let rpc = root.join("build/ggml/src/ggml-rpc/libggml-rpc.a");
    link.args(rpc.exists().then_some(rpc));
    succeed(link.args(tls_libraries).arg("-o").arg(&program));
    program
});

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn upstream(text: &str, args: &[&str]) -> Vec<i16> {
    let wav = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("timeout");
    command.arg("120").arg(&*LLAMA_TTS);
    command.args(["-m", TTS.weights, "-mm", TTS.projector, "-t", "1", "-c", "2048", "-s", "7"]);
    succeed(command.args(["-p", text]).args(args).arg("-o").arg(wav.path()));
    let file = fs::read(wav).unwrap();
    file[44..].as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

/// On its kernels, and rounded as `llama-tts` rounds.
fn own(text: &str, options: &SpeechOptions) -> Vec<i16> {
    on_kernels(Kernels::Stock, text, options)
}

fn on_kernels(kernels: Kernels, text: &str, options: &SpeechOptions) -> Vec<i16> {
    let speech = end(load(TTS.config().kernels(kernels)).synthesize(text, options)).unwrap();
    speech.audio.samples.iter().map(|sample| (sample * 32767.0) as i16).collect()
}

#[test]
fn the_defaults_give_upstreams_samples() {
    let expected = upstream(TWO_WINDOWS, &[]);
    assert!(expected.len() > 72 * FRAME_SAMPLES && own(TWO_WINDOWS, &seeded(7)) == expected);

    // It asks for this penalty, but over a window that llama.cpp reads as empty.
    let penalised = SpeechOptions::new().sampling(Sampling::new().seed(7).repeat_penalty(1.05));
    assert!(own(TWO_WINDOWS, &penalised) != expected);
}

#[test]
fn a_language_a_voice_and_sampling_give_upstreams_samples() {
    let args = "--tts-lang de --temp 1.1 --top-k 9 --top-p 0.8 --min-p 0.01 --repeat-penalty 1.5 --repeat-last-n 2048";
    let folder = tempfile::tempdir().unwrap();
    // At the encoder's own rate, since the two programs have different resamplers.
    let reader = lariat_media::AudioReader::open(Path::new(SPOKEN_WAV).into(), 24_000).unwrap();
    let clip = reader.read_to_end(Duration::MAX, &Default::default()).unwrap();
    let voice = folder.path().join("voice.wav");
    fs::write(&voice, lariat_media::to_wav(&Pcm::new(clip, 24_000))).unwrap();

    let args: Vec<_> =
        args.split(' ').chain(["--tts-speaker-file", voice.to_str().unwrap()]).collect();
    let sampling = Sampling::new().seed(7).temperature(1.1).top_k(9).top_p(0.8).min_p(0.01);
    let options = SpeechOptions::new().language("de").speaker(voice.clone());
    let own = own(ONE_WINDOW, &options.sampling(sampling.repeat_penalty(1.5)));
    assert!(!own.is_empty() && own == upstream(ONE_WINDOW, &args));
}

#[test]
fn our_kernels_give_the_same_sound_for_the_same_codes() {
    let options = SpeechOptions::new().sampling(Sampling::new().seed(7).top_k(1)).max_frames(1);
    let decibels = ["One", "Two", "Three", "Four", "Five", "Six", "Seven"].map(|text| {
        let [ours, stock] =
            [Kernels::Auto, Kernels::Stock].map(|kernels| on_kernels(kernels, text, &options));
        assert_eq!([ours.len(), stock.len()], [FRAME_SAMPLES; 2]);
        let noise: f64 =
            ours.iter().zip(&stock).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum();
        10.0 * (noise / stock.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>()).log10()
    });
    // Generated weights have near ties, so rounding changes a code in about one frame of seven.
    // A fault in a kernel would spoil every frame.
    assert!(decibels.iter().filter(|&&level| level < -50.0).count() >= 3, "{decibels:?}");
}
