//! Images whose tokens attend to each other both ways. The backend refuses to split one over
//! passes, so each that is answered was read whole.

use lariat_core::{LoadSpec, Message, ModelConfig};
use lariat_fixtures::{Family, gemma4_projector, picture};

use super::rig::*;

/// The tokens that a picture of each size adds to a prompt.
fn tokens<const N: usize>(image_tokens: Option<usize>, sizes: [(u32, u32); N]) -> [usize; N] {
    let (file, projector) = (Family::Gemma3.model().file(), gemma4_projector());
    let projector = Some(projector.path.clone());
    let settings = image_tokens.into_iter().fold(ModelConfig::default(), ModelConfig::image_tokens);
    let mut rig = Rig::load(&LoadSpec { projector, ..spec(&file.path, settings) });
    let mut count = |message| rig.run(&chat(&[message], &saying("a"))).usage().prompt_tokens;
    let around = count(Message::user("<|image><image|>?"));
    sizes.map(|(width, height)| count(Message::user("?").image(picture(width, height, 0))) - around)
}

#[test]
fn a_gemma_4_image_of_over_512_tokens_is_read_in_one_pass() {
    assert_eq!(tokens(None, [(400, 400), (160, 112)]), [1089, 1120]);
}

#[test]
fn a_strip_stays_within_one_pass_and_within_twice_the_cap() {
    let strips = [(1, 4000), (1200, 2), (65_535, 1), (9000, 9)];
    let (free, capped) = (tokens(None, strips), tokens(Some(80), strips));
    assert!(free.iter().all(|tokens| (70..=1216).contains(tokens)), "{free:?}");
    assert!(capped.iter().all(|tokens| (40..=160).contains(tokens)), "{capped:?}");
}
