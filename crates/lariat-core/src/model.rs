//! Which model to load, and what came of loading it.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::options::options;
use crate::{CacheType, Capabilities, Error, Kernels, Quantization, Result, setters};

const MAX_THREADS: usize = 512;
const MAX_CONTEXT: usize = 1 << 24;
const MAX_PARALLEL: usize = 64;
const MAX_RPC_WORKERS: usize = 16;
const MAX_IMAGE_TOKENS: usize = 1 << 16;
const MAX_CACHE_RAM_MIB: usize = 1 << 24;

/// Where a model runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Device {
    /// A GPU if this build finds one, or else the CPU.
    #[default]
    Auto,
    /// The CPU only.
    Cpu,
    /// A GPU. The load fails if there is none.
    Gpu,
    /// A neural accelerator, for a LiteRT-LM bundle built for it. The load fails if there is none.
    Npu,
    /// Other machines. It is reported for a model that has [`rpc`](field@ModelConfig::rpc) workers, and cannot be asked for.
    Rpc,
}

/// A model to load, and how. A string or a path converts into one with the defaults.
///
/// ```
/// # use lariat_core as lariat;
/// let model = lariat::ModelConfig::new("hf://HuggingFaceTB/SmolLM2-135M-Instruct").context(2048).threads(4);
/// assert!(model.validate().is_ok());
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelConfig {
    /// A path, an `https://` URL, or `hf://owner/repo[@revision][/file or :QUANT]`.
    pub source: String,
    /// The source of a multimodal projector. Default: the one beside the model in its repo.
    pub projector: Option<String>,
    /// How a safetensors model is imported. Default: the source's `:QUANT`, or Q8_0; F16 for an
    /// embedder, a reranker or a decision model.
    pub quantization: Option<Quantization>,
    /// CPU threads, up to 512. Default: the physical cores that this process may use, and for
    /// text fewer while other programs keep some of them busy.
    pub threads: Option<usize>,
    /// Tokens of context, shared by running requests. Default: the model's own, up to 8,192. A GGUF
    /// text model gets up to 32,768, as far as its cache fits in a third of the free memory.
    pub context: Option<usize>,
    /// How a GGUF text model's KV cache is stored. Default: F16.
    pub cache_type: Option<CacheType>,
    /// The MiB that a GGUF text model may keep of idle chats and snapshots, so that their prompts
    /// are not read again. Default: an eighth of the free memory, up to 8,192.
    pub cache_ram: Option<usize>,
    /// How many requests run at once, up to 64. Others wait their turn. Default 4.
    pub parallel: Option<usize>,
    /// Caps the detail of each image at about this many tokens. Encoding is the main cost of a
    /// question about an image, and falls with it. Default: the model's own limit.
    pub image_tokens: Option<usize>,
    /// The `HOST:PORT` of up to 16 RPC workers to spread a GGUF model over. It needs the `rpc`
    /// cargo feature and process isolation.
    pub rpc: Vec<String>,
    /// Where to run.
    pub device: Device,
    /// Which kernels run on the CPU. The two differ in rounding, so their replies can differ too.
    pub kernels: Kernels,
    /// Loads the model even if it seems not to fit in free memory. The system may then page its
    /// weights in and out, which is slow, or end the process.
    pub overcommit: bool,
}

options!(ModelConfig {
    source,
    projector,
    quantization,
    threads,
    context,
    cache_type,
    cache_ram,
    parallel,
    image_tokens,
    rpc,
    device,
    kernels,
    overcommit,
});

impl ModelConfig {
    /// The model at `source`, with the defaults.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    setters! {
        quantization: Quantization,
        threads: usize,
        context: usize,
        cache_type: CacheType,
        cache_ram: usize,
        parallel: usize,
        image_tokens: usize,
        device: Device,
        kernels: Kernels,
        overcommit: bool,
    }

    /// Sets [`projector`](field@Self::projector).
    #[must_use]
    pub fn projector(mut self, source: impl Into<String>) -> Self {
        self.projector = Some(source.into());
        self
    }

    /// Adds an [`rpc`](field@Self::rpc) worker.
    #[must_use]
    pub fn rpc(mut self, address: impl Into<String>) -> Self {
        self.rpc.push(address.into());
        self
    }

    /// Checks the ranges, as every load does.
    pub fn validate(&self) -> Result<()> {
        let counts = [
            ("threads", self.threads, MAX_THREADS),
            ("context", self.context, MAX_CONTEXT),
            ("parallel", self.parallel, MAX_PARALLEL),
            ("image_tokens", self.image_tokens, MAX_IMAGE_TOKENS),
        ];
        for (field, count, most) in counts {
            if let Some(count) = count.filter(|count| !(1..=most).contains(count)) {
                return Err(Error::invalid(field, format!("{count} is not between 1 and {most}")));
            }
        }
        crate::limits::at_most("cache_ram", self.cache_ram.unwrap_or(0), MAX_CACHE_RAM_MIB, "MiB")?;
        crate::limits::at_most("rpc", self.rpc.len(), MAX_RPC_WORKERS, "workers")?;
        match self.rpc.iter().enumerate().find(|(at, address)| self.rpc[..*at].contains(address)) {
            Some((_, address)) => Err(Error::invalid("rpc", format!("{address} is listed twice"))),
            None => Ok(()),
        }
    }
}

// Sources are left out, since a URL can hold a password or a signature.
impl fmt::Debug for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelConfig")
            .field("quantization", &self.quantization)
            .field("threads", &self.threads)
            .field("context", &self.context)
            .field("cache_type", &self.cache_type)
            .field("cache_ram", &self.cache_ram)
            .field("parallel", &self.parallel)
            .field("image_tokens", &self.image_tokens)
            .field("rpc", &self.rpc)
            .field("device", &self.device)
            .field("kernels", &self.kernels)
            .field("overcommit", &self.overcommit)
            .finish_non_exhaustive()
    }
}

/// The native library that runs a model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runtime {
    /// llama.cpp, for GGUF files.
    #[default]
    LlamaCpp,
    /// LiteRT-LM, for `.litertlm` bundles.
    #[serde(rename = "litert_lm")]
    LiteRtLm,
    /// candle, for Whisper checkpoints.
    Whisper,
    /// One that has no variant here. [`ModelInfo::backend`] names it.
    Other,
    /// rten, for Piper and Kokoro voices.
    Rten,
}

/// A loaded model, and the settings that it really runs with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The name in the file, or else the file's own.
    pub name: String,
    /// The architecture, such as `llama`.
    pub architecture: String,
    /// What runs it.
    pub runtime: Runtime,
    /// The name of that, such as `llama.cpp`.
    pub backend: String,
    /// Where it runs: never [`Device::Auto`].
    pub device: Device,
    /// The bytes of weights on each device, such as `CPU` or `CUDA0`, if the runtime tells.
    pub weights: BTreeMap<String, u64>,
    /// Where its projector runs, if one is loaded.
    pub projector_device: Option<Device>,
    /// Tokens of context.
    pub context: usize,
    /// How the KV cache is stored, if the model has that setting.
    pub cache_type: Option<CacheType>,
    /// The MiB that idle chats and snapshots may take, if the model keeps any.
    pub cache_ram: Option<usize>,
    /// How many token ids there are.
    pub vocabulary: usize,
    /// CPU threads.
    pub threads: usize,
    /// The instructions of Lariat's own CPU kernels, such as `avx2`. `None` if only stock ones run.
    pub kernels: Option<String>,
    /// How many requests run at once.
    pub parallel: usize,
    /// The names of the voices that it can speak in, with the default first.
    #[serde(default)]
    pub voices: Vec<String>,
    /// What it can do.
    pub capabilities: Capabilities,
}
