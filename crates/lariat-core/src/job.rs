//! Requests and results as the plain data that crosses to a worker.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use serde_json::Value;

use crate::{
    Adapter, AudioSource, CacheType, Device, Error, Feature, Message, Part, Reply, Result, Runtime,
    Speech, SpeechOptions, TextOptions, TranscribeOptions, Transcript, conversation, speech,
};
use crate::{
    DecisionRequest, Decisions, EmbedOptions, Embeddings, Ranking, RerankOptions, embedding,
};

/// The most text in one request: about two million tokens.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// Far above any real schema, and below what any parser on the way would refuse.
const MAX_JSON_DEPTH: usize = 100;

/// Names one request for the life of an engine. Later requests have higher ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// Local files to load, with the caller's settings. See `ModelConfig` for their meaning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct LoadSpec {
    pub runtime: Runtime,
    /// What to call an imported model, whose file is named by a hash.
    pub name: Option<String>,
    /// One file, or every shard in order.
    pub weights: Vec<PathBuf>,
    pub projector: Option<PathBuf>,
    pub threads: Option<usize>,
    pub context: Option<usize>,
    pub cache_type: Option<CacheType>,
    pub cache_ram: Option<usize>,
    pub parallel: Option<usize>,
    pub image_tokens: Option<usize>,
    pub rpc: Vec<String>,
    pub device: Device,
    /// Set by the supervisor, so that a restarted worker has the adapters of the last.
    pub adapters: Vec<Adapter>,
}

/// Work for a loaded model. Each variant is described at the `Engine` method of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Job {
    Chat {
        messages: Vec<Message>,
        options: TextOptions,
    },
    Complete {
        prompt: String,
        options: TextOptions,
    },
    /// The sources are local paths by now.
    SetAdapters {
        adapters: Vec<Adapter>,
    },
    /// Appends what is cached of this chat to the file.
    SaveCache {
        messages: Vec<Message>,
        options: TextOptions,
        file: PathBuf,
    },
    RestoreCache {
        file: PathBuf,
        offset: u64,
    },
    Tokenize {
        text: String,
    },
    Detokenize {
        tokens: Vec<u32>,
    },
    Speak {
        text: String,
        options: SpeechOptions,
        streamed: bool,
    },
    Transcribe {
        audio: AudioSource,
        options: TranscribeOptions,
    },
    Embed {
        texts: Vec<String>,
        options: EmbedOptions,
    },
    Rerank {
        query: String,
        documents: Vec<String>,
        options: RerankOptions,
    },
    Decide(DecisionRequest),
}

/// What work ends with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Output {
    Done,
    Reply(Box<Reply>),
    /// A reply, and for each of its calls what is wrong with it. At least one has a fault.
    FaultyCalls(Box<Reply>, Vec<Option<String>>),
    /// The adapters that are now in use.
    Adapters(Vec<Adapter>),
    /// How many tokens of KV cache were saved or restored.
    Cached(usize),
    Tokens(Vec<u32>),
    Text(String),
    Speech(Speech),
    Transcript(Transcript),
    Embeddings(Embeddings),
    Ranking(Ranking),
    Decisions(Decisions),
}

impl Job {
    /// The features that the model must have.
    pub fn features(&self) -> Vec<Feature> {
        match self {
            Self::Chat { messages, options } => {
                let media =
                    messages.iter().flat_map(|message| &message.content).filter_map(|part| {
                        match part {
                            Part::Text(_) => None,
                            Part::Image(_) => Some(Feature::ImageInput),
                            Part::Audio(_) => Some(Feature::AudioInput),
                        }
                    });
                let chat =
                    if options.template.is_some() { Feature::Template } else { Feature::Chat };
                [chat].into_iter().chain(options.features()).chain(media).collect()
            }
            Self::Complete { options, .. } => {
                [Feature::Completion].into_iter().chain(options.features()).collect()
            }
            Self::Tokenize { .. } | Self::Detokenize { .. } => vec![Feature::Tokenize],
            Self::SetAdapters { .. } => vec![Feature::Adapters],
            Self::SaveCache { .. } | Self::RestoreCache { .. } => vec![Feature::SavedCache],
            Self::Speak { .. } => vec![Feature::Speak],
            Self::Transcribe { options, .. } => {
                let translate = options.translate.then_some(Feature::Translate);
                [Feature::Transcribe].into_iter().chain(translate).collect()
            }
            Self::Embed { .. } => vec![Feature::Embed],
            Self::Rerank { .. } => vec![Feature::Rerank],
            Self::Decide(_) => vec![Feature::Decide],
        }
    }

    /// Checks what can be checked without a model.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::SetAdapters { adapters } => Adapter::validate_all(adapters),
            Self::RestoreCache { .. } => Ok(()),
            Self::Chat { messages, options } | Self::SaveCache { messages, options, .. } => {
                conversation::validate(messages).and(options.validate())
            }
            Self::Complete { prompt, options } => {
                if let Some(option) = options.chat_only() {
                    return Err(Error::invalid(
                        option,
                        "it applies to chat, not to raw completion",
                    ));
                }
                at_most("prompt", prompt.len(), MAX_TEXT_BYTES, "bytes")?;
                options.validate()
            }
            Self::Speak { text, options, streamed } => {
                speech::validate_text(text, *streamed).and(options.validate())
            }
            Self::Transcribe { audio, options } => audio.validate().and(options.validate()),
            Self::Embed { texts, options } => {
                embedding::validate_items("texts", texts).and(options.validate())
            }
            Self::Rerank { query, documents, options } => embedding::validate_query(query)
                .and(embedding::validate_items("documents", documents))
                .and(options.validate()),
            Self::Decide(request) => request.validate(),
            Self::Tokenize { text } => at_most("text", text.len(), MAX_TEXT_BYTES, "bytes"),
            Self::Detokenize { tokens } => {
                at_most("tokens", tokens.len(), MAX_TEXT_BYTES / 4, "tokens")
            }
        }
    }
}

pub(crate) fn at_most(field: &str, count: usize, most: usize, unit: &str) -> Result<()> {
    if count > most {
        return Err(Error::invalid(field, format!("{count} {unit} is above the limit of {most}")));
    }
    Ok(())
}

/// Roughly the bytes of a JSON value. One that is nested too deeply is refused as `field`.
pub(crate) fn json_size(field: &str, value: &Value) -> Result<usize> {
    let (mut bytes, mut unvisited) = (0, vec![(value, 1)]);
    while let Some((value, depth)) = unvisited.pop() {
        at_most(field, depth, MAX_JSON_DEPTH, "levels of nesting")?;
        bytes += 2 + value.as_str().map_or(0, str::len);
        unvisited.extend(value.as_array().into_iter().flatten().map(|item| (item, depth + 1)));
        for (key, item) in value.as_object().into_iter().flatten() {
            bytes += key.len();
            unvisited.push((item, depth + 1));
        }
    }
    Ok(bytes)
}
