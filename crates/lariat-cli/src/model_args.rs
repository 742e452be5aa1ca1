//! The options of every command that loads a model.

use std::time::Duration;

use clap::{Args, ValueEnum};
use lariat::{
    CacheType, Device, Engine, EngineConfig, Isolation, Kernels, ModelConfig, Quantization,
};

use crate::driver::Driver;
use crate::failure::Result;
use crate::model_names;
use crate::output::note;

/// The model of the text commands when none is named.
pub const STARTER: &str = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Model options")]
pub struct ModelArgs {
    /// A path, an https:// URL, hf://owner/repo[@revision][/file or :QUANT], or a cached model's name
    #[arg(short, long, value_name = "SOURCE")]
    pub model: Option<String>,
    /// The multimodal projector [default: the one in the model's repo]
    #[arg(long, visible_alias = "mmproj", value_name = "SOURCE")]
    projector: Option<String>,
    /// How to import a safetensors model: Q8_0, F16 or Q4_K_M [default: Q8_0; F16 for encoders]
    #[arg(long, value_name = "TYPE")]
    quantization: Option<Quantization>,
    /// CPU threads [default: the physical cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Tokens of context [default: the model's own, up to 32768 if memory allows]
    #[arg(long, value_name = "TOKENS")]
    context: Option<usize>,
    /// How the KV cache is stored: f16, q8_0 or q4_0 [default: f16]
    #[arg(long, value_name = "TYPE")]
    cache_type: Option<CacheType>,
    /// Memory for idle chats and snapshots [default: an eighth of what is free, up to 8192]
    #[arg(long, value_name = "MIB")]
    cache_ram: Option<usize>,
    /// See each image in about this many tokens; fewer are faster [default: the model's own]
    #[arg(long, value_name = "TOKENS")]
    image_tokens: Option<usize>,
    /// Spread the model over these `lariat rpc-worker`s
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',')]
    rpc: Vec<String>,
    /// Where the model runs
    #[arg(long, default_value = "auto")]
    device: DeviceArg,
    /// The CPU kernels: auto for Lariat's own where they are faster, or stock for the runtime's
    #[arg(long, default_value = "auto", value_name = "WHICH")]
    kernels: Kernels,
    /// Load the model even if it seems not to fit in free memory
    #[arg(long)]
    overcommit: bool,
    /// Whether native code runs in this process or in a child
    #[arg(long, default_value = "process")]
    isolation: IsolationArg,
    /// Give up on getting the model ready, or on any one request, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(ValueEnum, Clone, Copy, Default)]
enum DeviceArg {
    #[default]
    Auto,
    Cpu,
    Gpu,
    Npu,
}

#[derive(ValueEnum, Clone, Copy, Default)]
enum IsolationArg {
    #[default]
    Thread,
    Process,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("it must be a number of seconds above 0")
}

pub fn announce_starter(source: &str) {
    note(format!("Using {source} as a starter. Choose a model with -m."));
    if source == STARTER {
        note(
            "It is a toy, and often wrong. `lariat doctor` names real ones that suit this machine.",
        );
    }
}

impl ModelArgs {
    /// For the commands that write text. One model cannot be the default of the others too.
    pub fn default_to_variable(&mut self) {
        let variable = std::env::var("LARIAT_MODEL").ok().filter(|source| !source.is_empty());
        self.model = self.model.take().or(variable);
    }

    /// The model to load. Falling back on `default` is announced.
    pub fn model_config(&self, default: &str) -> Result<ModelConfig> {
        let source = self.model.as_deref().map(model_names::expand).transpose()?;
        if source.is_none() {
            announce_starter(default);
        }
        Ok(self.config_of(source.as_deref().unwrap_or(default)))
    }

    pub fn config_of(&self, source: &str) -> ModelConfig {
        let mut config = ModelConfig::new(source);
        config.projector.clone_from(&self.projector);
        config.quantization = self.quantization;
        config.threads = self.threads;
        config.context = self.context;
        config.cache_type = self.cache_type;
        config.cache_ram = self.cache_ram;
        config.rpc.clone_from(&self.rpc);
        config.kernels = self.kernels;
        config.overcommit = self.overcommit;
        config.image_tokens = self.image_tokens;
        config.device(match self.device {
            DeviceArg::Auto => Device::Auto,
            DeviceArg::Cpu => Device::Cpu,
            DeviceArg::Gpu => Device::Gpu,
            DeviceArg::Npu => Device::Npu,
        })
    }

    /// The options of a second model that works beside this one. It shares those about the machine.
    pub fn companion(&self, model: &Option<String>, projector: &Option<String>) -> Self {
        let Self { threads, kernels, overcommit, isolation, timeout, .. } = *self;
        let device =
            if matches!(self.device, DeviceArg::Cpu) { self.device } else { DeviceArg::Auto };
        let (model, projector) = (model.clone(), projector.clone());
        Self {
            model,
            projector,
            threads,
            device,
            kernels,
            overcommit,
            isolation,
            timeout,
            ..Self::default()
        }
    }

    /// Whether a setting is given that only GGUF models have.
    pub fn needs_llama_cpp(&self) -> bool {
        let counts = [self.context, self.cache_ram, self.image_tokens];
        self.projector.is_some()
            || self.cache_type.is_some()
            || counts.iter().any(Option::is_some)
            || !self.rpc.is_empty()
            || matches!(self.device, DeviceArg::Gpu)
    }

    pub fn engine_config(&self) -> EngineConfig {
        EngineConfig::new().isolation(match self.isolation {
            IsolationArg::Thread => Isolation::Thread,
            IsolationArg::Process => Isolation::Process,
        })
    }

    pub fn driver(&self) -> Driver {
        Driver { timeout: self.timeout.unwrap_or(Duration::MAX), ..Driver::default() }
    }

    /// Loads the model, does `work`, and closes the engine however that went.
    pub fn with_engine<T>(
        &self,
        default: &str,
        work: impl FnOnce(&Engine) -> Result<T>,
    ) -> Result<T> {
        let (model, engine) = (self.model_config(default)?, Engine::new(self.engine_config()));
        let done = self.driver().wait(engine.set_model(model)).and_then(|()| work(&engine));
        let closed = Driver::default().wait(engine.close());
        done.and_then(|value| closed.map(|()| value))
    }
}
