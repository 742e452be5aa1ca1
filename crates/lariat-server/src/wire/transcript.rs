//! A transcript as OpenAI's `verbose_json`.

use lariat::{Segment, TranscribeOptions, Transcript};
use miniz_oxide::deflate::compress_to_vec_zlib;
use serde_json::{Value, json};

pub fn verbose_transcript(transcript: &Transcript, options: &TranscribeOptions) -> Value {
    let mut body = json!({
        "task": if options.translate { "translate" } else { "transcribe" },
        "language": transcript.language.as_deref().unwrap_or_default(),
        "duration": transcript.duration.as_secs_f64(),
        "text": transcript.text,
        "segments": transcript.segments.iter().enumerate().map(segment).collect::<Value>(),
    });
    if options.words {
        let words = transcript.segments.iter().flat_map(|segment| &segment.words).map(|word| {
            let times = json!(word);
            json!({ "word": word.text, "start": times["start"], "end": times["end"], "probability": word.confidence })
        });
        body["words"] = words.collect();
    }
    body
}

fn segment((id, segment): (usize, &Segment)) -> Value {
    let Segment { start, end, text, language, decoding, .. } = segment;
    let compressed = compress_to_vec_zlib(text.as_bytes(), 6);
    json!({
        "id": id,
        // In Whisper's frames of 10 ms.
        "seek": start.as_millis() as u64 / 10,
        "start": start.as_secs_f64(),
        "end": end.as_secs_f64(),
        "text": text,
        "language": language,
        "tokens": decoding.tokens,
        "temperature": decoding.temperature,
        "avg_logprob": decoding.mean_logprob,
        "compression_ratio": text.len() as f64 / compressed.len() as f64,
        "no_speech_prob": decoding.no_speech_probability.unwrap_or(0.0),
    })
}
