//! The graphs of real voices, against rten's own run of the same files.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use lariat_core::{CancelToken, Error, Result, SpeechOptions};
use lariat_fixtures::{Kokoro, PIPER, model_file};
use lariat_kernels::Level;
use rten::{Model, ModelOptions, Value};
use rten_tensor::Tensor;

use crate::family::{Family, Manner, Synthesizer, floats};
use crate::graph::{Graph, Values, Watch, parse};

const THREADS: usize = 2;

fn kokoro() -> Kokoro {
    // A unit test is not told of `target/tmp`, and runs from `target/PROFILE/deps`.
    Kokoro::new(std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("tmp"))
}

fn own_kernels() -> Option<Level> {
    Level::choose().unwrap().ok()
}

struct Loaded(&'static Family, Box<dyn Synthesizer>);

impl Loaded {
    fn new(path: &Path, has_cancel_points: bool) -> Self {
        let file = parse(path).unwrap();
        let family = Family::of(&file, path).unwrap();
        let mut graph = Graph::load(file, THREADS, own_kernels()).unwrap();
        graph.has_cancel_points = has_cancel_points;
        Self(family, (family.load)(path, graph).unwrap())
    }

    /// The samples of a sentence, decoded `chunk` frames at a time.
    fn speak(&self, chunk: usize, watch: &Watch) -> Result<Vec<f32>> {
        let voice = self.1.voice(&SpeechOptions::new())?;
        let words = voice.language.pronounce("Light the lamp.", self.0.notation, watch.cancel)?;
        let mut manner = Manner { voice, speed: 1.0, random: fastrand::Rng::with_seed(1) };
        let encoded = self.1.encode(&words, &mut manner, watch)?;
        let chunks = encoded
            .frames
            .clone()
            .step_by(chunk)
            .map(|start| start..encoded.frames.end.min(start + chunk));
        let decode = |frames| self.1.decode(&encoded.signal, frames, &manner.voice, watch);
        Ok(chunks.map(decode).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// In decibels.
fn signal_to_noise(expected: &[f32], actual: &[f32]) -> f32 {
    assert_eq!(expected.len(), actual.len());
    let error: f32 = expected.iter().zip(actual).map(|(a, b)| (a - b).powi(2)).sum();
    10.0 * (expected.iter().map(|a| a * a).sum::<f32>() / error).log10()
}

#[test]
fn cancel_points_and_chunks_change_no_sample_and_each_stops_the_run() {
    let kokoro = kokoro();
    for path in [&model_file(PIPER), &kokoro.model] {
        let (points, cancel) = (AtomicUsize::new(0), &CancelToken::default());
        let whole =
            Loaded::new(path, false).speak(1 << 20, &Watch { cancel, alive: &|| {} }).unwrap();
        let model = Loaded::new(path, true);
        let counting = Watch { cancel, alive: &|| _ = points.fetch_add(1, Ordering::Relaxed) };
        let cut = model.speak(17, &counting).unwrap();
        // rten's own convolution, which other CPUs use, may sum in another order at a tile's edge.
        let least = if own_kernels().is_some() { f32::INFINITY } else { 80.0 };
        assert!(signal_to_noise(&whole, &cut) >= least, "{}", signal_to_noise(&whole, &cut));

        let total = points.load(Ordering::Relaxed);
        for stop in [0, total / 7, total / 2, total - 1] {
            let (seen, cancel) = (AtomicUsize::new(0), &CancelToken::default());
            let alive = &|| {
                if seen.fetch_add(1, Ordering::Relaxed) == stop {
                    cancel.cancel();
                }
            };
            assert_eq!(model.speak(17, &Watch { cancel, alive }), Err(Error::Cancelled));
            // Each task that was already handed out looks once, and does no work.
            assert!(seen.into_inner() <= stop + 64, "{stop} of {total}");
        }
        assert!(model.speak(17, &counting).unwrap() == cut);
    }
}

#[test]
fn piper_gives_the_samples_of_its_uncut_graph_on_either_kernels() {
    let path = model_file(PIPER);
    let ids: Vec<_> = [1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 10, 0, 2].into();
    // With no noise, it does not matter what is drawn.
    let inputs: [Value; 3] = [
        Tensor::from_data(&[1, 17], ids).into(),
        Tensor::from([17]).into(),
        Tensor::from([0.0, 1.0, 0.0]).into(),
    ];
    let mut file = parse(&path).unwrap();
    for node in &mut file.graph.as_mut().unwrap().node {
        if node.op_type.as_deref() == Some("RandomNormalLike") {
            (node.op_type, node.attribute) = (Some("Identity".into()), Vec::new());
        }
    }
    // Ours runs without the optimiser too. Its fusions alone round enough to use up the tolerance.
    let mut options = ModelOptions::with_all_ops();
    let uncut: Model = options.enable_optimization(false).load(file.write_buf().unwrap()).unwrap();
    let given =
        uncut.input_ids().iter().copied().zip(inputs.iter().map(|input| input.as_view().into()));
    let expected =
        floats(&uncut.run(given.collect(), uncut.output_ids(), None).unwrap()[0]).unwrap();

    for kernels in Level::available().into_iter().map(Some).chain([None]) {
        let graph = Graph::load(parse(&path).unwrap(), THREADS, kernels).unwrap();
        let mut values: Values = graph.inputs.iter().copied().zip(inputs.clone()).collect();
        let watch = Watch { cancel: &CancelToken::default(), alive: &|| {} };
        let plan = graph.plan(&[], &[graph.output]);
        graph
            .run(&plan, &mut values, &mut fastrand::Rng::with_seed(0), &watch, &|_, _| Ok(()))
            .unwrap();
        let ratio = signal_to_noise(&expected, &floats(&values[&graph.output]).unwrap());
        assert!(ratio > 80.0, "{ratio} dB on {kernels:?}");
    }
}
