//! What programs rely on without naming it: which types cross threads, what converts into a
//! source, and the JSON of options and results.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lariat::*;
use serde_json::json;

const _: () = {
    const fn shared<T: Clone + Send + Sync + 'static>() {}
    const fn movable<T: Send + Unpin + 'static>() {}
    const fn boxable<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(Engine, ChatSession, CancelHandle, Event, Reply, TextOptions, EngineConfig)>();
    shared::<(VoiceSession, VoiceSessionOptions)>();
    movable::<(Task<Reply>, TaskFuture<Reply>, Blocking<Reply>, LiveAudio)>();
    boxable::<Error>();
};

#[test]
fn every_source_takes_strings_and_paths() {
    macro_rules! check {
        ($($expected:expr),*) => {$({
            let (text, path) = (String::from("a.bin"), PathBuf::from("a.bin"));
            let all = [$expected, "a.bin".into(), (&text).into(), text.into(), Path::new("a.bin").into(), (&path).into(), path.into()];
            assert!(all.iter().all(|source| *source == all[0]), "{all:?}");
        })*};
    }
    check!(
        ModelConfig::new("a.bin"),
        Adapter::new("a.bin"),
        AudioSource::File("a.bin".into()),
        ImageSource::File("a.bin".into())
    );
}

#[test]
fn options_default_what_is_left_out_and_refuse_what_is_unknown() {
    macro_rules! check {
        ($($options:ty),*) => {$(
            assert_eq!(serde_json::from_str::<$options>("{}").unwrap(), <$options>::default());
            let error = serde_json::from_str::<$options>(r#"{"tpyo": 1}"#).unwrap_err();
            assert!(error.to_string().contains("tpyo"), "{error}");
        )*};
    }
    check!(ModelConfig, Limits, Sampling, TextOptions, EmbedOptions, RerankOptions);
    check!(SpeechOptions, TranscribeOptions, SubtitleOptions, VoiceDetectorOptions);
    check!(VoiceSessionOptions);
}

#[test]
fn json_has_seconds_and_plain_samples() {
    let mut segment = Segment::default();
    (segment.start, segment.end) = (Duration::from_millis(1140), Duration::new(86_400, 1));
    let written = json!(segment);
    assert_eq!(written["start"], 1.14);
    assert_eq!(serde_json::from_value::<Segment>(written).unwrap(), segment);
    assert!(serde_json::from_value::<Limits>(json!({ "close_timeout": -1 })).is_err());

    let pcm = Pcm::new(vec![0.5, -1.0], 16_000);
    assert_eq!(json!(pcm), json!({ "samples": [0.5, -1.0], "sample_rate": 16_000 }));
    let packed = rmp_serde::to_vec_named(&pcm).unwrap();
    assert!(packed.windows(8).any(|bytes| bytes == [0, 0, 0, 0x3F, 0, 0, 0x80, 0xBF]));
}
