//! The log-mel spectrogram that Whisper was trained on.

use std::f64::consts::TAU;

use candle_core::{DType, Device, Result, Tensor};

use crate::network::{Watch, by_blocks};

pub const SAMPLE_RATE: u32 = 16_000;
pub const SECOND: usize = SAMPLE_RATE as usize;
/// The network was trained on 30 s, in frames that are 10 ms apart.
pub const FRAMES: usize = 3_000;
const HOP: usize = 160;
/// The encoder halves the frames.
pub const POSITIONS: usize = FRAMES / 2;
pub const SAMPLES_PER_POSITION: usize = 2 * HOP;
const FRAME: usize = 400;
pub const BINS: usize = FRAME / 2 + 1;

pub struct Mel {
    /// The windowed Fourier transform as a matrix: the cosines, then the sines. That is a few percent of the
    /// work of the smallest model, so an FFT would gain nothing.
    transform: Tensor,
    /// From bins to bands.
    filters: Tensor,
}

impl Mel {
    pub fn new(bands: usize) -> Result<Self> {
        let angle = |turns: usize| TAU * turns as f64 / FRAME as f64;
        let transform = matrix(FRAME, 2 * BINS, |sample, column| {
            let wave = if column < BINS { f64::cos } else { f64::sin };
            (0.5 - 0.5 * angle(sample).cos()) * wave(angle(sample * (column % BINS)))
        })?;
        let edges = band_edges(bands);
        let filters = matrix(BINS, bands, |bin, band| {
            let hertz = bin as f64 * f64::from(SAMPLE_RATE) / FRAME as f64;
            let (low, peak, high) = (edges[band], edges[band + 1], edges[band + 2]);
            let triangle = ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak));
            triangle.max(0.0) * 2.0 / (high - low)
        })?;
        Ok(Self { transform, filters })
    }

    /// One row a frame, for the samples and the silence that fills the rest of so many `positions`.
    pub fn spectrogram(&self, samples: &[f32], positions: usize, watch: Watch) -> Result<Tensor> {
        let rows = 2 * positions;
        let heard = (samples.len() + FRAME / 2).div_ceil(HOP).min(rows);
        let mut padded = vec![0.0; FRAME / 2];
        padded.extend(samples);
        padded.resize(rows * HOP + FRAME, 0.0);
        // The first frame is centred on the first sample, with a mirror image before that.
        (0..FRAME / 2).for_each(|index| padded[index] = padded[FRAME - index]);
        let length = padded.len();
        let frames = Tensor::from_vec(padded, length, &Device::Cpu)?.unfold(0, FRAME, HOP)?;

        let power = by_blocks(heard, 0, watch, |start, rows| {
            let squares =
                frames.narrow(0, start, rows)?.contiguous()?.matmul(&self.transform)?.sqr()?;
            (squares.narrow(1, 0, BINS)? + squares.narrow(1, BINS, BINS)?)?.matmul(&self.filters)
        })?;
        let decades = (power.maximum(1e-10)?.log()? / std::f64::consts::LN_10)?;
        let floor = (decades.max_all()?.to_scalar::<f32>()? - 8.0).max(-10.0);
        let silence = Tensor::ones((rows - heard, self.filters.dim(1)?), DType::F32, &Device::Cpu)?;
        Tensor::cat(&[decades.maximum(floor)?, (silence * f64::from(floor))?], 0)?.affine(0.25, 1.0)
    }
}

fn matrix(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64) -> Result<Tensor> {
    let values = (0..rows * columns).map(|index| value(index / columns, index % columns) as f32);
    Tensor::from_vec(values.collect(), (rows, columns), &Device::Cpu)
}

/// In hertz, evenly spaced on Slaney's scale: linear up to 15 mels at 1 kHz, then logarithmic.
pub fn band_edges(bands: usize) -> Vec<f64> {
    let growth = 6.4_f64.ln() / 27.0;
    let highest = 15.0 + (f64::from(SAMPLE_RATE) / 2_000.0).ln() / growth;
    let hertz = |mel: f64| match mel {
        ..15.0 => mel * 1_000.0 / 15.0,
        _ => 1_000.0 * ((mel - 15.0) * growth).exp(),
    };
    (0..bands + 2).map(|edge| hertz(highest * edge as f64 / (bands + 1) as f64)).collect()
}
