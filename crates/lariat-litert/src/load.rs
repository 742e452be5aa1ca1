//! Loads a bundle, refusing each setting that the runtime would accept and ignore.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use lariat_core::{
    Capabilities, Device, Error, Feature, LoadSpec, Loaded, ModelInfo, Monitor, Progress, Result,
    Sequential, Stage,
};

use crate::bundle::Metadata;
use crate::cache::CompileCache;
use crate::ffi::{Api, Engine, EngineSettings, Facts};
use crate::text::TextModel;
use crate::tokenizer::Tokenizer;
use crate::{Bundle, Home};

const DEFAULT_CONTEXT: usize = 8192;
const DISPATCH_VARIABLE: &str = "LARIAT_LITERT_DISPATCH";

/// Loads the bundle that `spec` names.
pub fn load(spec: &LoadSpec, home: &Home, monitor: Monitor) -> Result<Loaded> {
    if spec.settings.parallel > Some(1) {
        return Err(Error::unsupported("parallel", "LiteRT-LM runs one request at a time"));
    }
    let path = only_file(&spec.weights)?;
    let Bundle { metadata, vocabulary, .. } = Bundle::open(path)?;
    let library = home.library()?;
    let api = Api::load(&library).map_err(|cause| {
        let reason = format!(
            "{} cannot be used: {cause}; `lariat runtime install litert` gets the right one",
            library.display()
        );
        Error::unsupported("a LiteRT-LM bundle", reason)
    })?;
    let refused =
        |cause| Error::model(format!("LiteRT-LM cannot load {}: {cause}", path.display()));
    let facts = Facts::read(api, path).map_err(refused)?;

    let mut info = ModelInfo::default();
    info.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    info.architecture = metadata.architecture().into();
    info.device = choose_device(spec.settings.device, &facts.devices)?;
    info.context = choose_context(spec.settings.context, &facts)?;
    info.vocabulary = vocabulary.size;
    info.threads = spec.settings.threads.unwrap_or(num_cpus::get().min(num_cpus::get_physical()));
    info.parallel = 1;
    info.capabilities = capabilities(&metadata);

    let device = device_name(info.device);
    let dispatch = (info.device == Device::Npu).then(|| npu_driver(&library)).transpose()?;
    let cache = CompileCache::lock(home, path, device, monitor)?;
    (monitor.report)(Progress::new(Stage::Load, "", 0, Some(100)));
    let settings = EngineSettings {
        bundle: &cache.link()?,
        device,
        threads: info.threads,
        context: info.context,
        cache: &cache.folder,
        dispatch: dispatch.as_deref(),
    };
    let engine = Rc::new(Engine::load(api, &settings).map_err(|cause| match info.device {
        Device::Cpu => refused(cause),
        _ => Error::unsupported(
            format!("device {device}"),
            format!("LiteRT-LM found none that runs this bundle ({cause})"),
        ),
    })?);
    cache.commit()?;
    monitor.cancel.check()?;

    let tokenizer = Tokenizer::new(&engine, vocabulary, &metadata)?;
    let model = TextModel::new(engine, tokenizer, metadata, info.context);
    Ok(Loaded { info, backend: Sequential::boxed(model) })
}

pub fn only_file(weights: &[PathBuf]) -> Result<&Path> {
    match weights {
        [file] => Ok(file),
        _ => Err(Error::model("a LiteRT-LM bundle is one file, not a set of shards")),
    }
}

fn device_name(device: Device) -> &'static str {
    match device {
        Device::Gpu => "gpu",
        Device::Npu => "npu",
        _ => "cpu",
    }
}

/// The runtime cannot list GPUs, so `Auto` leaves the CPU only for a bundle that cannot use it.
fn choose_device(wanted: Device, built_for: &[Device]) -> Result<Device> {
    match wanted {
        Device::Auto => Ok(built_for.first().copied().unwrap_or(Device::Cpu)),
        _ if built_for.contains(&wanted) => Ok(wanted),
        _ => {
            let names: Vec<_> = built_for.iter().copied().map(device_name).collect();
            Err(Error::unsupported(
                format!("device {}", device_name(wanted)),
                format!("this bundle was built for {}", names.join(" and ")),
            ))
        }
    }
}

/// Without a vendor's driver the runtime would quietly simulate the NPU on the CPU.
fn npu_driver(library: &Path) -> Result<PathBuf> {
    let folder = match std::env::var_os(DISPATCH_VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => library.with_file_name(""),
    };
    let mut files = folder.read_dir().into_iter().flatten().flatten();
    if files.any(|file| file.file_name().to_string_lossy().contains("LiteRtDispatch")) {
        return Ok(folder);
    }
    let reason = format!(
        "there is no LiteRtDispatch library in {}; set {DISPATCH_VARIABLE} to the folder of your NPU's",
        folder.display()
    );
    Err(Error::unsupported("device npu", reason))
}

/// The reason for which a reply ended is worked out from this, so it must be the true limit.
fn choose_context(wanted: Option<usize>, facts: &Facts) -> Result<usize> {
    match (wanted, facts.context) {
        (Some(wanted), Some(most)) if wanted > most && !facts.grows => Err(Error::invalid(
            "context",
            format!("{wanted} is above the {most} tokens that this bundle was built for"),
        )),
        (Some(wanted), _) => Ok(wanted),
        (None, Some(most)) => Ok(most.min(DEFAULT_CONTEXT)),
        (None, None) if facts.grows => Ok(DEFAULT_CONTEXT),
        (None, None) => {
            Err(Error::invalid("context", "this bundle does not state its own, so it must be set"))
        }
    }
}

fn capabilities(metadata: &Metadata) -> Capabilities {
    let unless = |has: bool, reason| (!has).then_some(reason);
    let no_thoughts =
        unless(metadata.thought_opener.is_some(), "the bundle has no thought channel");
    let text_only = Some("LiteRT-LM bundles are run on text only");
    let features = [
        (
            Feature::Chat,
            unless(metadata.can_chat, "the bundle has no chat template; use raw completion"),
        ),
        (Feature::Completion, None),
        (Feature::Tokenize, None),
        (
            Feature::Tools,
            unless(
                metadata.tool_family.is_some(),
                "LiteRT-LM knows no tool-call format for this bundle's model type",
            ),
        ),
        (Feature::JsonSchema, None),
        (Feature::Regex, None),
        (Feature::Gbnf, Some("LiteRT-LM reads no GBNF; use a JSON Schema or a regex")),
        (Feature::Reasoning, no_thoughts),
        (Feature::ReasoningBudget, no_thoughts),
        (Feature::Logprobs, Some("LiteRT-LM does not report probabilities as it generates")),
        (Feature::Template, None),
        (Feature::Reproducible, None),
        (Feature::Speculation, Some("LiteRT-LM cannot check drafts that Lariat makes")),
        (Feature::Adapters, Some("adapters are GGUF files, which LiteRT-LM cannot read")),
        (Feature::SavedCache, Some("LiteRT-LM cannot export its KV cache")),
        (Feature::ImageInput, text_only),
        (Feature::AudioInput, text_only),
        (Feature::Speak, text_only),
        (Feature::Transcribe, text_only),
    ];
    let mut capabilities = Capabilities::default();
    features.into_iter().for_each(|(feature, lacking)| capabilities.set(feature, lacking));
    capabilities
}

#[test]
fn an_npu_needs_a_bundle_built_for_it_and_a_driver() {
    assert_eq!(choose_device(Device::Auto, &[Device::Npu]), Ok(Device::Npu));
    assert!(choose_device(Device::Npu, &[Device::Cpu, Device::Gpu]).is_err());
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("runtime.so");
    assert!(npu_driver(&library).unwrap_err().to_string().contains(DISPATCH_VARIABLE));
    std::fs::write(folder.path().join("libLiteRtDispatch_Vendor.so"), "").unwrap();
    assert_eq!(npu_driver(&library).unwrap(), folder.path());
}
