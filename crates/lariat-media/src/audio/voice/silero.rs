//! Silero VAD's network: four convolutions over a short spectrogram, and one step of an LSTM.
//!
//! It is small enough to run as plain loops. That keeps it in every build, with no ONNX runtime.

use std::f32::consts::TAU;
use std::sync::{Arc, LazyLock};

use pulp::Arch;
use realfft::{RealFftPlanner, RealToComplex};
use safetensors::SafeTensors;

/// The new samples of one step, at 16 kHz.
pub const FRAME: usize = 512;
/// The network sees this many earlier samples too.
pub const OVERLAP: usize = 64;
const TRANSFORM: usize = 256;
const BINS: usize = TRANSFORM / 2 + 1;
const HIDDEN: usize = 128;
const TAPS: usize = 3;

static NETWORK: LazyLock<Network> = LazyLock::new(Network::load);

struct Network {
    transform: Arc<dyn RealToComplex<f32>>,
    window: [f32; TRANSFORM],
    convolutions: (Layer<128>, Layer<64>, Layer<64>, Layer<HIDDEN>),
    from_input: Layer<{ 4 * HIDDEN }>,
    from_hidden: Layer<{ 4 * HIDDEN }>,
    output: Layer<1>,
}

/// A row of weights for each input, one tap after another.
struct Layer<const OUTPUTS: usize> {
    rows: Vec<[f32; OUTPUTS]>,
    bias: [f32; OUTPUTS],
}

/// What the LSTM remembers.
#[derive(Clone)]
pub struct Silero {
    hidden: [f32; HIDDEN],
    cell: [f32; HIDDEN],
}

impl Silero {
    pub const FRESH: Self = Self { hidden: [0.0; HIDDEN], cell: [0.0; HIDDEN] };

    /// The probability that the next frame is speech.
    pub fn step(&mut self, samples: &[f32; OVERLAP + FRAME]) -> f32 {
        let network = &*NETWORK;
        let spectra = network.spectra(samples);
        let [logit] = Arch::new().dispatch(
            #[inline(always)]
            || {
                let (first, second, third, fourth) = &network.convolutions;
                let frames: [_; 2] = second.convolve(&first.convolve::<_, 4>(&spectra, 1), 2);
                let [features] = fourth.convolve(&third.convolve::<_, 1>(&frames, 2), 1);
                let from_input = network.from_input.apply(&features);
                let from_hidden = network.from_hidden.apply(&self.hidden);
                for unit in 0..HIDDEN {
                    let gate = |index| {
                        from_input[index * HIDDEN + unit] + from_hidden[index * HIDDEN + unit]
                    };
                    self.cell[unit] =
                        sigmoid(gate(1)) * self.cell[unit] + sigmoid(gate(0)) * gate(2).tanh();
                    self.hidden[unit] = sigmoid(gate(3)) * self.cell[unit].tanh();
                }
                network.output.apply(&self.hidden.map(|value| value.max(0.0)))
            },
        );
        sigmoid(logit)
    }
}

#[cfg(not(target_os = "emscripten"))]
pub fn weights() -> lariat_core::Result<&'static [u8]> {
    Ok(include_bytes!("../../../silero/silero_vad_16k.safetensors"))
}

/// In a browser, the first detector fetches them.
#[cfg(target_os = "emscripten")]
pub fn weights() -> lariat_core::Result<&'static [u8]> {
    static FETCHED: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    let failed = |cause: &dyn std::fmt::Display| {
        lariat_core::Error::download(format!("cannot fetch the voice detector: {cause}"))
    };
    if let Some(file) = FETCHED.get() {
        return Ok(file);
    }
    let file = lariat_browser::fetch_voice_detector().map_err(|error| failed(&error))?;
    SafeTensors::deserialize(&file).map_err(|error| failed(&error))?;
    Ok(FETCHED.get_or_init(|| file))
}

impl Network {
    fn load() -> Self {
        let file = weights().ok().and_then(|file| SafeTensors::deserialize(file).ok());
        let file = file.expect("a detector is made only once the weights are there");
        Self {
            transform: RealFftPlanner::new().plan_fft_forward(TRANSFORM),
            window: std::array::from_fn(|at| {
                0.5 - 0.5 * (TAU * at as f32 / TRANSFORM as f32).cos()
            }),
            convolutions: (
                Layer::load(&file, "conv1.#", TAPS),
                Layer::load(&file, "conv2.#", TAPS),
                Layer::load(&file, "conv3.#", TAPS),
                Layer::load(&file, "conv4.#", TAPS),
            ),
            from_input: Layer::load(&file, "lstm_cell.#_ih", 1),
            from_hidden: Layer::load(&file, "lstm_cell.#_hh", 1),
            output: Layer::load(&file, "final_conv.#", 1),
        }
    }

    /// Four transforms that overlap by half. The last runs into a mirror image of the end.
    fn spectra(&self, samples: &[f32; OVERLAP + FRAME]) -> [[f32; BINS]; 4] {
        let last = samples.len() - 1;
        std::array::from_fn(|index| {
            let mut windowed: [f32; TRANSFORM] = std::array::from_fn(|at| {
                samples[last - last.abs_diff(index * TRANSFORM / 2 + at)] * self.window[at]
            });
            let mut bins = [Default::default(); BINS];
            self.transform.process(&mut windowed, &mut bins).expect("the lengths are the plan's");
            bins.map(|bin| bin.norm_sqr().sqrt())
        })
    }
}

impl<const OUTPUTS: usize> Layer<OUTPUTS> {
    /// `#` in `name` stands for "weight" and for "bias".
    fn load(file: &SafeTensors, name: &str, taps: usize) -> Self {
        let [weights, bias] = ["weight", "bias"].map(|part| -> Vec<f32> {
            let tensor = file.tensor(&name.replace('#', part)).expect("the weights are Silero's");
            tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
        });
        let inputs = weights.len() / OUTPUTS / taps;
        let row = |row: usize| {
            let (tap, input) = (row / inputs, row % inputs);
            std::array::from_fn(|output| weights[(output * inputs + input) * taps + tap])
        };
        Self {
            rows: (0..taps * inputs).map(row).collect(),
            bias: std::array::from_fn(|at| bias[at]),
        }
    }

    #[inline(always)]
    fn apply(&self, input: &[f32]) -> [f32; OUTPUTS] {
        self.add(self.bias, 0, input)
    }

    /// With one frame of zeros on each side, and then ReLU.
    #[inline(always)]
    fn convolve<const INPUTS: usize, const FRAMES: usize>(
        &self,
        input: &[[f32; INPUTS]],
        stride: usize,
    ) -> [[f32; OUTPUTS]; FRAMES] {
        let mut output = [self.bias; FRAMES];
        for (index, sums) in output.iter_mut().enumerate() {
            for tap in 0..TAPS {
                if let Some(frame) = input.get((index * stride + tap).wrapping_sub(1)) {
                    *sums = self.add(*sums, tap, frame);
                }
            }
            sums.iter_mut().for_each(|sum| *sum = sum.max(0.0));
        }
        output
    }

    #[inline(always)]
    fn add(&self, mut sums: [f32; OUTPUTS], tap: usize, input: &[f32]) -> [f32; OUTPUTS] {
        for (row, &value) in self.rows[tap * input.len()..].iter().zip(input) {
            // Most values are zero after a ReLU.
            if value != 0.0 {
                for lane in 0..OUTPUTS {
                    sums[lane] += row[lane] * value;
                }
            }
        }
        sums
    }
}

fn sigmoid(value: f32) -> f32 {
    (1.0 + (-value).exp()).recip()
}

#[test]
fn the_probabilities_are_those_of_the_onnx_model() {
    // From onnxruntime on silero_vad_16k_op15.onnx, for every fourth frame.
    let expected = [
        0.42518, 0.15007, 0.96670, 0.71990, 0.98070, 0.99314, 0.96825, 0.86754, 0.57881, 0.99232,
        0.71358, 0.06107,
    ];
    let file = include_bytes!("../../../tests/fixtures/reference.wav");
    let samples = file[44..].as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair));
    let samples: Vec<_> = [0; OVERLAP]
        .into_iter()
        .chain(samples)
        .map(|sample| f32::from(sample) / 32_768.0)
        .collect();
    let mut model = Silero::FRESH;
    let frames = samples.windows(OVERLAP + FRAME).step_by(FRAME);
    let all: Vec<_> = frames.map(|frame| model.step(frame.try_into().unwrap())).collect();
    assert_eq!(all.len().div_ceil(4), expected.len());
    for (got, expected) in all.iter().step_by(4).zip(expected) {
        assert!((got - expected).abs() < 1e-4, "{got} is not {expected}");
    }
}
