//! Q4_K_M against llama.cpp's own quantizer, which starts from the lossless F16 import.

use std::collections::BTreeSet;

use lariat_core::Quantization;

use crate::checkpoint::Sizes;
use crate::gguf::Gguf;
use crate::native;

/// `types` are the ggml types that the file must use, so that a case covers what it claims to.
fn assert_matches_llama_cpp(sizes: Sizes, types: &[u32]) {
    let checkpoint = sizes.seeded();
    let theirs = checkpoint.path("theirs.gguf");
    native::quantize_q4_k_m(&checkpoint.import(Quantization::F16).unwrap(), &theirs);
    let ours = checkpoint.import(Quantization::Q4_K_M).unwrap();
    assert!(native::Model::load(&ours).logits(&[5, 6]).iter().all(|logit| logit.is_finite()));

    let (ours, theirs) = (Gguf::read(&ours), Gguf::read(&theirs));
    assert_eq!(ours.tensors, theirs.tensors);
    assert_eq!(ours.metadata, theirs.metadata);
    let type_of = |summary: &String| summary.split(' ').next().unwrap().parse().unwrap();
    let used: BTreeSet<u32> = ours.tensors.values().map(type_of).collect();
    assert_eq!(Vec::from_iter(used), types);
}

#[test]
fn wide_rows_get_k_quants() {
    for tied in [false, true] {
        let sizes = Sizes { layers: 12, width: 256, feed_forward: 512, tied };
        assert_matches_llama_cpp(sizes, &[0, 6, 12, 14]);
    }
}

#[test]
fn other_rows_fall_back() {
    let sizes = Sizes { layers: 9, width: 96, feed_forward: 64, tied: true };
    assert_matches_llama_cpp(sizes, &[0, 6, 8]);
    let sizes = Sizes { layers: 2, width: 40, feed_forward: 72, tied: false };
    assert_matches_llama_cpp(sizes, &[0, 1, 6]);
}

#[test]
fn eighty_layers_get_wider_values() {
    let sizes = Sizes { layers: 80, width: 256, feed_forward: 32, tied: true };
    assert_matches_llama_cpp(sizes, &[0, 6, 8, 12, 13, 14]);
    assert_matches_llama_cpp(Sizes { width: 32, ..sizes }, &[0, 6, 7, 8]);
}
