//! `lariat doctor`: what this build can use on this machine.

use lariat::SystemInfo;

use crate::failure::Result;
use crate::output::{note, print_fields, print_json};

pub fn run(json: bool) -> Result {
    let system = SystemInfo::detect()?;
    let list =
        |items: &[String]| if items.is_empty() { "none".to_owned() } else { items.join(", ") };
    let litert = match (&system.litert_lm, &system.litert_lm_library) {
        (Some(_), Some(library)) => library.display().to_string(),
        (Some(_), None) => "not found; run `lariat runtime install litert`".to_owned(),
        (None, _) => "left out of this build".to_owned(),
    };
    let kernels = match (&system.kernels, &system.stock_kernels_reason) {
        (Some(level), _) => format!("Lariat's, for {level}"),
        (None, reason) => format!("stock, since {}", reason.as_deref().unwrap_or_default()),
    };
    if json {
        print_json(&system)?;
    } else {
        print_fields(&[
            ("lariat", system.version.clone()),
            ("llama.cpp", system.llama_cpp.clone().unwrap_or_default()),
            ("vector instructions", list(&system.cpu_features)),
            ("CPU kernels", kernels),
            ("GPUs", list(&system.gpus)),
            ("LiteRT-LM", litert),
            ("cache", system.home.display().to_string()),
            ("hub cache", system.hub_cache.display().to_string()),
            ("downloads", if system.offline { "off (HF_HUB_OFFLINE)" } else { "on" }.to_owned()),
        ])?;
    }
    if !system.missing_cpu_features.is_empty() {
        note(format!(
            "warning: this build needs {}, which this CPU lacks, so it cannot run GGUF models. \
             Build Lariat from source on this machine.",
            list(&system.missing_cpu_features)
        ));
    } else if !system.unused_cpu_features.is_empty() {
        note(format!(
            "warning: this CPU also has {}, which this build's stock kernels do not use. \
             Build on this machine with the default features for full speed.",
            list(&system.unused_cpu_features)
        ));
    }
    Ok(())
}
