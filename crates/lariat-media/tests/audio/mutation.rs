//! No file makes the reader panic or hang. `LARIAT_MUTATIONS` sets the rounds for each fixture.

use std::time::Duration;

use lariat_core::{CancelToken, ErrorKind};
use lariat_media::AudioReader;

use crate::fixture::*;

fn mutate(file: &mut Vec<u8>, random: &mut fastrand::Rng) {
    // Half of the changes go to the header, where most decisions are made.
    let reach = if random.bool() { file.len().min(700) } else { file.len() };
    let start = random.usize(..reach);
    let span = start..file.len().min(start + random.usize(1..=8));
    match random.u8(..6) {
        0 => file[span].fill(0),
        1 => file[span].fill(0xff),
        2 => random.fill(&mut file[span]),
        3 => file.truncate(start + 1),
        4 => file.insert(start, random.u8(..)),
        _ => file[start] ^= 1 << random.u8(..8),
    }
}

#[test]
fn a_mutated_file_gives_finite_samples_or_a_refusal() {
    let rounds = std::env::var("LARIAT_MUTATIONS").map_or(30, |rounds| rounds.parse().unwrap());
    for name in names() {
        for seed in 0..rounds {
            let (mut file, mut random) = (bytes(&name), fastrand::Rng::with_seed(seed));
            (0..random.u8(1..4)).for_each(|_| mutate(&mut file, &mut random));
            let result = AudioReader::open(file.into(), RATE).and_then(|reader| {
                reader.read_to_end(Duration::from_secs(60), &CancelToken::default())
            });
            match result {
                Ok(samples) => {
                    assert!(samples.iter().all(|sample| sample.is_finite()), "{name}, seed {seed}")
                }
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{name}, seed {seed}")
                }
            }
        }
    }
}
