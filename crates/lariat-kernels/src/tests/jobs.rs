//! What holds for every job: it stops when told to, and refuses what does not fit.

use std::cell::Cell;

use super::*;
use crate::{Precision, product};

fn level() -> Level {
    *Level::available().last().unwrap()
}

fn multiply<'a>(weights: &'a Sample, input: &'a Sample, output: &'a mut [f32]) -> Option<Job<'a>> {
    product(level(), weights.tensor(), input.tensor(), Precision::Full, Output::new(output), 2)
}

#[test]
fn a_job_does_no_more_once_it_is_told_to_stop() {
    let rng = &mut Rng::with_seed(1);
    let (weights, input) = (
        Sample::new(rng, Format::Q4_0, [1024, 512, 1, 1]),
        Sample::new(rng, Format::F32, [1024, 200, 1, 1]),
    );
    let run = |stop_at: usize| {
        let (mut output, polls) = (vec![f32::NAN; 512 * 200], Cell::new(0));
        let stop = || polls.replace(polls.get() + 1) >= stop_at;
        assert!(
            multiply(&weights, &input, &mut output).unwrap().run(&mut Workspace::default(), &stop)
        );
        (polls.get(), output.iter().filter(|value| !value.is_nan()).count())
    };
    let (all_polls, all_values) = run(usize::MAX);
    assert!(all_polls > 50 && all_values == 512 * 200);
    for stop_at in (0..all_polls * 3 / 4).step_by(5) {
        let (polls, values) = run(stop_at);
        assert!(polls <= stop_at + 2 && values <= all_values * (stop_at + 5) / all_polls);
    }
}

#[test]
fn a_product_reuses_only_columns_that_are_prepared_alike() {
    let rng = &mut Rng::with_seed(2);
    let [input, other] = [(); 2].map(|()| Sample::new(rng, Format::F32, [512, 9, 1, 1]));
    let [first, second] =
        [Format::Q4_K, Format::Q6_K].map(|format| Sample::new(rng, format, [512, 40, 1, 1]));
    for (weights, columns) in [(&first, &input), (&second, &input), (&first, &other)] {
        let ([mut earlier, mut alone, mut following], workspace) =
            ([[0.0; 360]; 3], &mut Workspace::default());
        run_on(1, &multiply(weights, columns, &mut alone).unwrap(), workspace);
        let earlier = multiply(&first, &input, &mut earlier).unwrap();
        let mut job = multiply(weights, columns, &mut following).unwrap();
        job.follow(&earlier);
        run_on(3, &earlier, workspace);
        run_on(3, &job, workspace);
        drop(job);
        assert_eq!(following, alone);
    }
}

#[test]
fn tensors_and_outputs_that_do_not_fit_are_refused() {
    let bytes = [0_u8; 68];
    assert!(Tensor::dense(&bytes, Format::Q8_0, [32, 2, 1, 1]).is_some());
    for shape in [[32, 3, 1, 1], [48, 1, 1, 1], [32, 0, 1, 1], [32, usize::MAX, 2, 1]] {
        assert!(Tensor::dense(&bytes, Format::Q8_0, shape).is_none());
    }
    let rng = &mut Rng::with_seed(3);
    let [short, long] = [8, 9].map(|length| Sample::new(rng, Format::F32, [length, 2, 1, 1]));
    assert!(multiply(&short, &short, &mut [0.0; 4]).is_some());
    assert!(
        multiply(&short, &long, &mut [0.0; 4]).is_none()
            && multiply(&short, &short, &mut [0.0; 3]).is_none()
    );
}

#[test]
fn the_level_can_be_held_down_by_name() {
    assert_eq!(Level::up_to(""), Ok(Ok(level())));
    let (lowest, highest) =
        if cfg!(target_family = "wasm") { ("simd128", "simd128") } else { ("avx2", "avx512-vnni") };
    let typed = format!(" {}\r", lowest.to_uppercase());
    assert_eq!(Level::up_to(&typed).unwrap().unwrap().name(), lowest);
    assert!(Level::up_to("stock").unwrap().is_err());
    assert!(Level::up_to("sse").unwrap_err().contains(highest));
}
