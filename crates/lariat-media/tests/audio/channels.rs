//! Mixing to mono loses no channel.

use crate::fixture::*;

#[track_caller]
fn assert_mixes_to(planes: &[Vec<f32>], expected: &[f32]) {
    let mono = decode(float_wav(planes)).unwrap();
    assert_eq!(mono.len(), expected.len());
    assert!(correlation(&mono, expected) > 0.99, "{}", correlation(&mono, expected));
    assert!((0.9..1.1).contains(&(energy(&mono) / energy(expected))));
}

#[test]
fn opposite_phases_do_not_cancel() {
    let speech = reference();
    assert_mixes_to(&[speech.clone(), scaled(&speech, -1.0)], &speech);
}

#[test]
fn a_phase_may_flip_in_mid_file() {
    let speech = [reference(), vec![0.0; SECOND]].concat();
    let (left, right) = (speech.repeat(2), [speech.clone(), scaled(&speech, -1.0)].concat());
    assert_mixes_to(&[left.clone(), right], &left);
}

#[test]
fn one_microphone_among_unused_inputs_keeps_its_level() {
    let speech = reference();
    for (channels, live) in [(2, 0), (2, 1), (6, 2), (64, 63)] {
        let mut planes = vec![vec![0.0; speech.len()]; channels];
        planes[live] = speech.clone();
        assert_mixes_to(&planes, &speech);
    }
}

#[test]
fn both_sides_of_a_call_are_kept() {
    let (loud, silence) = (reference(), vec![0.0; reference().len()]);
    let quiet = scaled(&loud, 0.01);
    let mono =
        decode(float_wav(&[[&loud[..], &silence].concat(), [&silence[..], &quiet].concat()]))
            .unwrap();
    let (first, second) = mono.split_at(loud.len());
    assert!(correlation(first, &loud) > 0.99 && correlation(second, &quiet) > 0.99);
}
