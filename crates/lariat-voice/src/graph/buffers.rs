//! The memory of long signals, which one run uses again and again.

use rten::Value;
use rten_tensor::Tensor;

/// glibc maps a block above 64 MiB by itself, and unmaps it when it is freed. Smaller ones would
/// stay with the process after the run. Pages that are never touched cost nothing.
const RESERVED_VALUES: usize = if cfg!(target_env = "gnu") { 17 << 20 } else { SHORTEST };
/// Shorter signals are not worth a mapping.
const SHORTEST: usize = 1 << 14;

#[derive(Default)]
pub struct Buffers(Vec<Vec<f32>>);

impl Buffers {
    /// A tensor with any values in it.
    pub fn take(&mut self, shape: &[usize]) -> Tensor<f32> {
        let count = shape.iter().product();
        if count < SHORTEST {
            return Tensor::zeros(shape);
        }
        // Each page of a new buffer costs a fault, so a used one is better.
        let used =
            self.0.iter().rposition(|buffer| buffer.len() >= count).map(|at| self.0.remove(at));
        let mut buffer = used.unwrap_or_else(|| {
            self.0.clear();
            vec![0.0; count.max(RESERVED_VALUES)]
        });
        buffer.truncate(count);
        Tensor::from_data(shape, buffer)
    }

    pub fn give_back(&mut self, value: Value) {
        let buffer = value.into_tensor::<f32>().map(Tensor::into_data);
        self.0.extend(buffer.filter(|buffer| buffer.capacity() >= RESERVED_VALUES));
    }
}
