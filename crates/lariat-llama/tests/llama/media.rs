//! Images and sounds in chat messages.

use std::path::Path;

use lariat::{
    ChatSession, Engine, Error, ErrorKind, Event, Feature, Message, ModelConfig, Pcm, Stage,
};
use lariat_fixtures::{ASR, Parrot, SMOLVLM, SPOKEN_WAV, picture};

use crate::support::*;

const QUESTION: &str = "What word is written?";

fn sample(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../lariat-fixtures/images").join(name)
}

fn smolvlm() -> Engine {
    load(ModelConfig::new(SMOLVLM).context(1024).image_tokens(64))
}

#[test]
fn smolvlm_reads_a_sign_and_a_follow_up_encodes_nothing() {
    let chat = ChatSession::new(&smolvlm()).options(greedy(12));
    // It is upright only by its EXIF tag.
    let reply = end(chat.send(Message::user(QUESTION).image(sample("river.jpg")))).unwrap();
    assert!(
        reply.text.to_lowercase().contains("river") && !reply.text.starts_with(' '),
        "{reply:?}"
    );
    let usage = end(chat.send("What colour is it?")).unwrap().usage;
    assert!(
        usage.cached_tokens >= reply.usage.prompt_tokens && usage.cached_tokens > 128,
        "{usage:?}"
    );
}

#[test]
fn the_answer_after_a_cancel_inside_the_encoder_equals_a_clean_one() {
    let ask = |engine: &Engine| {
        engine.chat_with(Message::user(QUESTION).image(sample("hotel.png")), &greedy(4).logprobs(0))
    };
    let engine = smolvlm();
    let mut doomed = ask(&engine).blocking();
    doomed
        .find(
            |event| matches!(event, Event::Progress(progress) if progress.stage == Stage::Prefill),
        )
        .unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    doomed.cancel_handle().cancel();
    assert_eq!(doomed.wait(), Err(Error::Cancelled));
    assert_eq!(end(ask(&engine)).unwrap().logprobs, end(ask(&smolvlm())).unwrap().logprobs);
}

#[test]
fn a_strip_takes_no_more_than_twice_the_cap() {
    // A prompt that does not fit is counted without being encoded.
    let tokens = |config: ModelConfig, sizes: &[(u32, u32)]| -> Vec<_> {
        let engine = load(config.context(32));
        let count = |&(width, height): &_| match end(
            engine.chat(Message::user("?").image(picture(width, height, 0)))
        ) {
            Err(Error::ContextExceeded { tokens, .. }) => tokens,
            other => panic!("{other:?}"),
        };
        sizes.iter().map(count).collect()
    };
    let sizes = [(600, 600), (1, 4000), (1200, 2), (3000, 500), (65_535, 1)];
    let capped = tokens(ModelConfig::new(SMOLVLM).image_tokens(64), &sizes);
    // Two chunks of 64, and the text around them.
    assert!((128..160).contains(&capped[0]) && capped == [capped[0]; 5], "{capped:?}");
    let free = tokens(ModelConfig::new(SMOLVLM), &sizes);
    assert!(free.iter().all(|&tokens| (64..=free[0]).contains(&tokens)), "{free:?}");
}

#[test]
fn sounds_take_cells_of_their_own_and_are_told_apart() {
    let recipe = Parrot { width: 64, ..Parrot::saying(["heard"]) };
    let (engine, _file) = parrot_with(&recipe, |config| config.projector(ASR.projector));
    let tone = |level| Pcm::new(vec![level; 16_000], 16_000);
    let ask = |level| {
        end(engine.chat(Message::user("hi").audio(Path::new(SPOKEN_WAV)).audio(tone(level))))
            .unwrap()
    };
    let (first, same, other) = (ask(0.1), ask(0.1).usage, ask(0.2).usage);
    assert_eq!((first.text.as_str(), same.cached_tokens), ("heard", first.usage.prompt_tokens - 1));
    assert!(
        other.cached_tokens > 30 && other.cached_tokens + 13 < same.cached_tokens,
        "{other:?} {same:?}"
    );

    assert!(end(engine.chat(Message::user("hi").audio(Pcm::new(vec![0.0], 16_000)))).is_ok());
    let bare = greedy(1).template("{{ messages[0].content }}");
    assert!(end(engine.chat_with(Message::user("hi").audio(tone(0.1)), &bare)).is_ok());
    assert_invalid(engine.chat(Message::user("hi").audio(b"not a sound".to_vec())), "audio");
    assert!(
        refusal(
            engine.chat(Message::user("hi").image(sample("hotel.png"))),
            ErrorKind::Unsupported
        )
        .contains("no encoder")
    );
    let spelled = end(engine.chat("<__media__>\u{FDD0}\u{FDD2}")).unwrap().usage.prompt_tokens;
    assert_eq!(spelled, end(engine.chat("seventeen letters")).unwrap().usage.prompt_tokens);
}

#[test]
fn a_model_without_a_projector_refuses_media_and_its_settings() {
    let (engine, file) = parrot(&Parrot::saying(["ok"]));
    assert!(!engine.capabilities().supports(Feature::ImageInput));
    assert!(
        refusal(engine.chat(Message::user("hi").image(vec![1])), ErrorKind::Unsupported)
            .contains("no projector")
    );
    refusal(
        Engine::load(ModelConfig::from(file.path.clone()).image_tokens(64)),
        ErrorKind::Unsupported,
    );
}
