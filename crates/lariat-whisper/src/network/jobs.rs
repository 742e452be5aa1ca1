//! Runs a job of `lariat-kernels` on candle's tensors, on the calling thread.

use std::cell::RefCell;

use candle_core::{Context, Result, Storage, Tensor, bail};
use lariat_kernels::{Job, Output, Workspace};

use super::values;

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

/// `make` gets the values of contiguous tensors, and room for a result of `length` floats. A job is
/// a few milliseconds at most, so callers poll for a cancel between them.
pub fn run<const N: usize>(
    tensors: [&Tensor; N],
    length: usize,
    make: impl for<'a> FnOnce([&'a [f32]; N], Output<'a>) -> Option<Job<'a>>,
) -> Result<Vec<f32>> {
    let (guards, mut inputs) = (tensors.map(Tensor::storage_and_layout), [&[][..]; N]);
    for ((storage, layout), input) in guards.iter().zip(&mut inputs) {
        let Storage::Cpu(storage) = &**storage else { bail!("the tensor is not on the CPU") };
        *input = values(storage, layout)?;
    }
    let mut result = vec![0.0; length];
    let job = make(inputs, Output::new(&mut result)).context("no kernel takes these shapes")?;
    if !WORKSPACE.with_borrow_mut(|workspace| job.run(workspace, &|| false)) {
        bail!("there is no memory for a kernel's workspace")
    }
    Ok(result)
}
