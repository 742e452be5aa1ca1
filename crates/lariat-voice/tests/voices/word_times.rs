//! Whisper's word times, against those of the voices that it listens to.

use lariat::TranscribeOptions;
use lariat_fixtures::{PIPER, SENTENCES, WHISPER_BASE};
use lariat_testing::{Reading, end, load};

use super::kokoro;

#[test]
fn nineteen_words_in_twenty_start_within_150_ms() {
    let (whisper, kokoro) = (load(WHISPER_BASE), kokoro());
    for (voice, sentences) in [(load(PIPER), 12), (load(kokoro.model.clone()), 3)] {
        let reading =
            Reading::new(&voice, &SENTENCES.lines().take(sentences).collect::<Vec<_>>().join(" "));
        let heard =
            end(whisper.transcribe(reading.pcm.clone(), &TranscribeOptions::new())).unwrap();
        let errors = reading.start_errors(&heard);
        let near = errors.iter().filter(|error| error.as_millis() <= 150).count();
        assert!(errors.len() * 10 >= reading.words.len() * 9, "{heard:?}");
        assert!(near * 20 >= errors.len() * 19, "{errors:?}");
    }
}
