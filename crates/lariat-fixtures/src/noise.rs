//! Seeded noise for weights.

use crate::Gguf;

/// A GGUF file whose weights are the same on every machine and in every version, since sample
/// files in the tests depend on them.
#[derive(Default)]
pub struct NoiseFile {
    pub gguf: Gguf,
    state: u64,
}

impl NoiseFile {
    /// Adds a tensor that keeps the size of a vector about the same.
    pub fn noise(&mut self, name: &str, shape: &[usize]) -> &mut Self {
        self.scaled_noise(name, shape, |_| 1.0)
    }

    /// Like [`noise`](Self::noise), with each row multiplied by `scale(row)`.
    pub fn scaled_noise(
        &mut self,
        name: &str,
        shape: &[usize],
        scale: impl Fn(usize) -> f32,
    ) -> &mut Self {
        let (state, amplitude) = (&mut self.state, (3.0 / shape[0] as f32).sqrt());
        self.gguf.shaped(name, shape, |at| {
            // Knuth's linear congruential generator, of which the high bits are the good ones.
            *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let uniform = (*state >> 40) as f32 / (1 << 23) as f32 - 1.0;
            uniform * amplitude * scale(at / shape[0])
        });
        self
    }

    /// Adds a tensor with `value` in every place.
    pub fn constant(&mut self, name: &str, shape: &[usize], value: f32) -> &mut Self {
        self.gguf.shaped(name, shape, |_| value);
        self
    }
}
