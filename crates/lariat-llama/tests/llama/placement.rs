//! Where the weights went is read from llama.cpp's log, so this fails if that line is reworded.

use lariat::Device;

use crate::support::*;

#[test]
fn the_weights_are_reported_by_device() {
    let model = load(smollm2().device(Device::Cpu)).model().unwrap();
    let weights: Vec<_> = model.weights.iter().collect();
    assert!(matches!(weights[..], [(device, bytes)] if device == "CPU" && *bytes > 100 << 20));
}
