//! Turns a method's name and its JSON into a task. A request is read whole before any work starts.

use std::mem::take;
use std::path::PathBuf;
use std::time::Duration;

use lariat::{
    Adapter, DecisionRequest, Engine, EngineConfig, ModelConfig, Runtime, SpeechOptions,
    SystemInfo, Task, models, runtimes,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::json::{self, Fields};
use crate::media::{Buffers, Media};
use crate::messages;
use crate::running::Running;
use crate::status::{Failure, Result};

pub fn engine_config(json: &str) -> Result<EngineConfig> {
    let mut fields = Fields(json::object("config", json)?);
    let config = EngineConfig::new().limits(fields.or_default("limits")?);
    let worker: Option<PathBuf> = fields.or_default("worker_executable")?;
    fields.finish().map(|()| worker.into_iter().fold(config, EngineConfig::worker_executable))
}

pub struct Request<'a> {
    json: &'a str,
    fields: Fields,
    buffers: Buffers<'a>,
    timeout: Duration,
}

impl<'a> Request<'a> {
    pub fn new(json: &'a str, buffers: Vec<&'a [u8]>) -> Result<Self> {
        let mut fields = Fields(json::object("request", json)?);
        let seconds: Option<f64> = fields.or_default("timeout")?;
        let timeout = seconds.map_or(Ok(Duration::MAX), Duration::try_from_secs_f64);
        let timeout = timeout.map_err(|error| Failure::invalid("timeout", error))?;
        Ok(Self { json, fields, buffers: Buffers::new(buffers), timeout })
    }

    pub fn start_on(mut self, engine: &Engine, method: &str) -> Result<Running> {
        let Self { fields, buffers, .. } = &mut self;
        match method {
            "set_model" => {
                let model: ModelConfig = fields.require("model")?;
                self.start(|| engine.set_model(model))
            }
            "set_adapters" => {
                let adapters: Vec<Adapter> = fields.require("adapters")?;
                self.start(|| engine.set_adapters(adapters))
            }
            "status" => self.answer(json!({
                "health": engine.health(),
                "model": engine.model(),
                "worker_pid": engine.worker_pid(),
            })),
            "chat" => {
                let messages = messages::resolve(fields.require("messages")?, buffers)?;
                let options = fields.or_default("options")?;
                self.start(|| engine.chat_with(messages, &options))
            }
            "complete" => {
                let (prompt, options): (String, _) = with_options(fields, "prompt")?;
                self.start(|| engine.complete(prompt, &options))
            }
            "tokenize" => {
                let text: String = fields.require("text")?;
                self.start(|| engine.tokenize(text))
            }
            "detokenize" => {
                let tokens: Vec<u32> = fields.require("tokens")?;
                self.start(|| engine.detokenize(tokens))
            }
            "embed" => {
                let (texts, options): (Vec<String>, _) = with_options(fields, "texts")?;
                self.start(|| engine.embed(texts, &options))
            }
            "rerank" => {
                let query: String = fields.require("query")?;
                let (documents, options): (Vec<String>, _) = with_options(fields, "documents")?;
                self.start(|| engine.rerank(query, documents, &options))
            }
            "decide" => {
                DecisionRequest::refuse_repeats(self.json.as_bytes())?;
                let request = DecisionRequest::try_from(Value::Object(take(&mut fields.0)))?;
                self.start(|| engine.decide(request))
            }
            "speak" => {
                let (text, mut options): (String, SpeechOptions) = with_options(fields, "text")?;
                if options.speaker.is_some() {
                    return Err(Failure::invalid("options.speaker", "put it beside the options"));
                }
                let speaker: Option<Media> = fields.or_default("speaker")?;
                options.speaker =
                    speaker.map(|media| buffers.audio("speaker", media)).transpose()?;
                self.start(|| engine.speak(text, &options))
            }
            "transcribe" => {
                let (media, options) = with_options(fields, "audio")?;
                let audio = buffers.audio("audio", media)?;
                self.start(|| engine.transcribe(audio, &options))
            }
            "transcribe_live" => {
                let (sample_rate, options) = with_options(fields, "sample_rate")?;
                self.finish()?;
                let (audio, task) = engine.transcribe_live(sample_rate, &options);
                self.start(|| task).map(|running| running.with_audio(audio))
            }
            _ => Err(Failure::invalid("method", format!("lariat_start has no {method:?}"))),
        }
    }

    pub fn manage(mut self, method: &str) -> Result<Running> {
        let fields = &mut self.fields;
        match method {
            "system_info" => self.answer(SystemInfo::detect()?),
            "list" => self.start(models::list),
            "pull" => {
                let model: ModelConfig = fields.require("model")?;
                self.start(|| models::pull(model))
            }
            "inspect" => {
                let model: ModelConfig = fields.require("model")?;
                self.start(|| models::inspect(model))
            }
            "remove" => {
                let source: String = fields.require("source")?;
                self.start(|| models::remove(source))
            }
            "install_runtime" => {
                let runtime: Runtime = fields.require("runtime")?;
                let wheel: Option<PathBuf> = fields.or_default("wheel")?;
                self.start(|| match wheel {
                    Some(wheel) => runtimes::install_from(runtime, wheel),
                    None => runtimes::install(runtime),
                })
            }
            _ => Err(Failure::invalid("method", format!("lariat_manage has no {method:?}"))),
        }
    }

    fn start<T: Serialize + Send + 'static>(
        self,
        task: impl FnOnce() -> Task<T>,
    ) -> Result<Running> {
        self.finish().map(|()| Running::new(task().timeout(self.timeout)))
    }

    fn answer(self, result: impl Serialize) -> Result<Running> {
        self.finish().map(|()| Running::ended(result))
    }

    fn finish(&self) -> Result {
        self.fields.finish().and(self.buffers.finish())
    }
}

fn with_options<T, O>(fields: &mut Fields, input: &str) -> Result<(T, O)>
where
    T: serde::de::DeserializeOwned,
    O: serde::de::DeserializeOwned + Default,
{
    Ok((fields.require(input)?, fields.or_default("options")?))
}
