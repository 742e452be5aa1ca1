use lariat::{Engine, ErrorKind, Pcm, Sampling, SpeechOptions, TranscribeOptions};
use lariat_fixtures::{PIPER, SENTENCES, WHISPER_BASE, word_errors, words};
use lariat_testing::{assert_invalid, end, load, refusal};

use crate::{kokoro, seeded, streamed};

fn hear(whisper: &Engine, audio: Pcm, language: &str) -> String {
    end(whisper.transcribe(audio, &TranscribeOptions::new().language(language))).unwrap().text
}

#[test]
fn whisper_understands_both_voices() {
    let (whisper, kokoro) = (load(WHISPER_BASE), kokoro());
    for (voice, lines) in [(load(PIPER), 8), (load(kokoro.model.clone()), 4)] {
        let text = SENTENCES.lines().take(lines).collect::<Vec<_>>().join("\n\n");
        let heard = hear(&whisper, end(voice.synthesize(&text, &seeded())).unwrap().audio, "en");
        assert!(word_errors(&text, &heard) * 100 <= 3 * words(&text).len(), "{heard}");
    }
}

#[test]
fn audio_cut_where_a_word_starts_holds_the_words_before_it() {
    let text = "Zoë paid $25 for the tickets, and afterwards we went home.";
    let (whisper, kokoro) = (load(WHISPER_BASE), kokoro());
    for voice in [load(PIPER), load(kokoro.model.clone())] {
        let (mut audio, spoken) = streamed(voice.speak(text, &seeded()));
        assert_eq!(
            spoken.iter().map(|word| &text[word.bytes.clone()]).collect::<Vec<_>>().join(" "),
            text
        );
        assert!(
            spoken
                .iter()
                .all(|word| word.text == text[word.bytes.clone()] && word.start < word.end)
        );
        assert!(spoken.is_sorted_by(|one, next| one.end <= next.start));
        audio.samples.truncate((spoken[8].start * audio.sample_rate).as_secs() as usize);
        let heard = words(&hear(&whisper, audio, "en"));
        assert!(
            heard.contains(&"afterwards".into()) && !heard.contains(&"went".into()),
            "{heard:?}"
        );
    }
}

#[test]
fn piper_honours_speed_and_seeds_and_refuses_the_rest() {
    let (piper, text) = (load(PIPER), "The keeper lit the lamp and went to bed.");
    let speak = |options: SpeechOptions| end(piper.synthesize(text, &options)).unwrap().audio;
    let usual = speak(seeded());
    assert!(streamed(piper.speak(text, &seeded().voice("ljspeech").language("en-US"))).0 == usual);
    assert!(speak(SpeechOptions::new()) != speak(SpeechOptions::new()));
    for speed in [0.25, 2.0, 4.0] {
        let ratio = usual.duration().div_duration_f32(speak(seeded().speed(speed)).duration());
        assert!((ratio / speed - 1.0).abs() < 0.03, "{ratio} at {speed}");
    }

    let options = SpeechOptions::new;
    assert_invalid(piper.speak(text, &options().speed(f32::NAN)), "speed");
    assert_invalid(piper.speak(text, &options().voice("nobody")), "voice");
    assert!(
        refusal(piper.speak(text, &options().language("fr")), ErrorKind::InvalidInput)
            .contains("espeak-ng")
    );
    for other in [
        options().max_frames(9),
        options().speaker("a.wav"),
        options().sampling(Sampling::greedy()),
    ] {
        refusal(piper.speak(text, &other), ErrorKind::Unsupported);
    }
    for (text, cause) in
        [(" \n", "empty"), ("... **🎉** ---", "no word"), ("Привет, как дела?", "espeak-ng")]
    {
        assert!(
            refusal(piper.speak(text, &options()), ErrorKind::InvalidInput).contains(cause),
            "{text}"
        );
    }
}

#[test]
fn a_word_that_is_too_long_for_one_run_is_spoken_whole() {
    let (piper, digits) = (load(PIPER), "7".repeat(100));
    let seconds =
        |text: &str| streamed(piper.speak(text, &seeded().speed(4.0))).0.duration().as_secs_f32();
    let ratio = seconds(&digits) / seconds(&digits[..25]);
    assert!((3.2..4.8).contains(&ratio), "{ratio}");
}

#[test]
fn kokoro_has_voices_by_name_by_file_and_by_language() {
    let files = kokoro();
    let kokoro = load(files.model.clone());
    let voices = &kokoro.model().unwrap().voices;
    assert_eq!((voices[0].as_str(), voices.len()), ("af_heart", 54));
    let speak =
        |text, options: SpeechOptions| end(kokoro.synthesize(text, &options)).unwrap().audio;
    let options = SpeechOptions::new;
    let george = speak("Hi.", options().voice("bm_george"));
    assert!(
        george
            == speak("Hi.", options().voice(files.voices.join("bm_george.bin").to_str().unwrap()))
    );
    assert!(george != speak("Hi.", options()));
    assert!(
        speak("Hi.", options().voice("bm_george").speed(2.0)).duration()
            < george.duration().mul_f32(0.8)
    );

    let spanish = speak("Muchas gracias por la información.", options().language("es"));
    assert_eq!(
        word_errors(
            "Muchas gracias por la información.",
            &hear(&load(WHISPER_BASE), spanish, "es")
        ),
        0
    );
    assert_invalid(kokoro.speak("Hi.", &options().language("ja")), "language");
    for voice in ["jf_alpha", "nobody", "missing.bin"] {
        assert_invalid(kokoro.speak("Hi.", &options().voice(voice)), "voice");
    }
}
