//! Every method, with its request and its result.

use std::path::PathBuf;
use std::sync::Arc;

use lariat::models::{CachedModel, Description};
use lariat::{
    Adapter, AudioSource, DecisionRequest, Decisions, EmbedOptions, Embeddings, Engine, Error,
    Health, ModelConfig, ModelInfo, Ranking, Reply, RerankOptions, Result, Runtime, Speech,
    SpeechOptions, Storage, SubtitleFormat, SubtitleOptions, SystemInfo, Task, TextOptions,
    TranscribeOptions, Transcript,
};
use lariat_core::json::refuse_repeats;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;
use crate::input::Feed;
use crate::media::{Buffers, Media};
use crate::messages::{self, WireMessage};
use crate::method::{Method, method};
use crate::started::Started;

pub const ON_ENGINE: &[Method<Engine>] = &[
    method!("set_model"(engine; model: ModelConfig) -> () { engine.set_model(model) }),
    method!("set_adapters"(engine; adapters: Vec<Adapter>) -> () { engine.set_adapters(adapters) }),
    method!("status"(engine) -> Status { Task::ready(Ok(Status::of(engine))) }),
    method!("close"(engine) -> () { engine.close() }),
    method!("chat"(
        engine; messages: Vec<WireMessage> => messages::resolve; options: TextOptions
    ) -> Reply {
        engine.chat_with(messages, &options)
    }),
    method!("extract"(
        engine; messages: Vec<WireMessage> => messages::resolve, schema: Value; options: TextOptions
    ) -> String {
        engine.extract_json(messages, schema, &options)
    }),
    method!("complete"(engine; prompt: String; options: TextOptions) -> Reply {
        engine.complete(prompt, &options)
    }),
    method!("count_tokens"(
        engine; messages: Vec<WireMessage> => messages::resolve; options: TextOptions
    ) -> usize {
        engine.count_tokens(messages, &options)
    }),
    method!("tokenize"(engine; text: String) -> Vec<u32> { engine.tokenize(text) }),
    method!("detokenize"(engine; tokens: Vec<u32>) -> String { engine.detokenize(tokens) }),
    method!("embed"(engine; texts: Vec<String>; options: EmbedOptions) -> Embeddings {
        engine.embed(texts, &options)
    }),
    method!("rerank"(
        engine; query: String, documents: Vec<String>; options: RerankOptions
    ) -> Ranking {
        engine.rerank(query, documents, &options)
    }),
    Method {
        name: "decide",
        required: &[
            ("state", SchemaGenerator::subschema_for::<Value>),
            ("questions", DecisionRequest::questions_schema),
        ],
        optional: &[("model", SchemaGenerator::subschema_for::<String>)],
        result: SchemaGenerator::subschema_for::<Decisions>,
        run: decide,
    },
    method!("speak"(
        engine;
        text: String;
        options: SpeechOptions => without_speaker, speaker: Option<Media> => speaker_of
    ) -> Speech {
        engine.speak(text, &speaker.into_iter().fold(options, SpeechOptions::speaker))
    }),
    method!("speak_live"(
        engine;; options: SpeechOptions => without_speaker, speaker: Option<Media> => speaker_of
    ) -> Speech {
        let (text, task) = engine.speak_live(&speaker.into_iter().fold(options, SpeechOptions::speaker));
        (Feed::Text(text), task)
    }),
    method!("transcribe"(engine; audio: Media => audio_of; options: TranscribeOptions) -> Transcript {
        engine.transcribe(audio, &options)
    }),
    method!("transcribe_live"(engine; sample_rate: u32; options: TranscribeOptions) -> Transcript {
        let (audio, task) = engine.transcribe_live(sample_rate, &options);
        (Feed::Audio(audio), task)
    }),
];

pub const WITHOUT_ENGINE: &[Method<()>] = &[
    method!("system_info"(_;; storage: Storage => checked) -> SystemInfo {
        Task::ready(SystemInfo::detect_with(&storage))
    }),
    method!("list"(_;; storage: Storage) -> Vec<CachedModel> { storage.list() }),
    method!("pull"(_; model: ModelConfig; storage: Storage) -> Vec<PathBuf> { storage.pull(model) }),
    method!("inspect"(_; model: ModelConfig; storage: Storage) -> Description {
        storage.inspect(model)
    }),
    method!("remove"(_; source: String; storage: Storage) -> u64 { storage.remove(source) }),
    method!("subtitles"(
        _; transcript: GivenTranscript, format: SubtitleFormat; options: SubtitleOptions
    ) -> String {
        Task::ready(transcript.0.to_subtitles(format, &options))
    }),
    method!("install_runtime"(
        _; runtime: Runtime; wheel: Option<PathBuf>, storage: Storage
    ) -> PathBuf {
        match wheel {
            Some(wheel) => storage.install_runtime_from(runtime, wheel),
            None => storage.install_runtime(runtime),
        }
    }),
];

/// A `Transcript`, as `transcribe` gave it or with its text corrected.
#[derive(Deserialize, JsonSchema)]
struct GivenTranscript(#[schemars(with = "serde_json::Map<String, Value>")] Transcript);

/// What an engine is doing.
#[derive(Serialize, JsonSchema)]
struct Status {
    /// The state of its worker.
    health: Health,
    /// Its model, once it has one.
    model: Option<Arc<ModelInfo>>,
    /// The id of its worker process, while there is one.
    worker_pid: Option<u32>,
}

impl Status {
    fn of(engine: &Engine) -> Self {
        Self { health: engine.health(), model: engine.model(), worker_pid: engine.worker_pid() }
    }
}

/// The request is in the System One shape, which the library reads itself.
fn decide(engine: &Engine, mut call: Call) -> Result<Started> {
    let timeout = call.timeout()?;
    refuse_repeats(call.json.as_bytes())?;
    let request = DecisionRequest::try_from(Value::Object(call.fields.take_rest()))?;
    call.start(timeout, || engine.decide(request))
}

/// Settings that cannot be used are refused by the call, and not by its task.
fn checked(storage: Storage, _: &mut Buffers) -> Result<Storage> {
    storage.validate().map(|()| storage)
}

pub fn without_speaker(options: SpeechOptions, _: &mut Buffers) -> Result<SpeechOptions> {
    match options.speaker {
        Some(_) => Err(Error::invalid("options.speaker", "put it beside the options")),
        None => Ok(options),
    }
}

pub fn speaker_of(media: Option<Media>, buffers: &mut Buffers) -> Result<Option<AudioSource>> {
    media.map(|media| buffers.audio("speaker", media)).transpose()
}

fn audio_of(media: Media, buffers: &mut Buffers) -> Result<AudioSource> {
    buffers.audio("audio", media)
}
