//! `lariat doctor`: what this build can use on this machine.

use indicatif::HumanBytes;
use lariat::SystemInfo;
use serde_json::json;

use crate::failure::Result;
use crate::model_args::STARTER;
use crate::output::{note, print_fields, print_json, print_line};
use crate::suggestions::{self, Suggestion};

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
    let suggested = system.memory.map_or(Vec::new(), suggestions::for_memory);
    if json {
        let row = |it: &&Suggestion| json!({ "source": it.source, "tested": it.is_tested });
        let mut report = serde_json::to_value(&system).map_err(std::io::Error::from)?;
        report["suggested_models"] = suggested.iter().map(row).collect();
        print_json(&report)?;
    } else {
        print_fields(&[
            ("lariat", system.version.clone()),
            ("llama.cpp", system.llama_cpp.clone().unwrap_or_default()),
            ("vector instructions", list(&system.cpu_features)),
            ("CPU kernels", kernels),
            ("memory", system.memory.map_or("unknown".into(), |it| HumanBytes(it).to_string())),
            ("GPUs", list(&system.gpus)),
            ("LiteRT-LM", litert),
            ("cache", system.home.display().to_string()),
            ("hub cache", system.hub_cache.display().to_string()),
            ("downloads", if system.offline { "off (HF_HUB_OFFLINE)" } else { "on" }.to_owned()),
        ])?;
        print_line(format!("\nThe starter model, {STARTER}, is a toy."))?;
        if !suggested.is_empty() {
            print_line(
                "These chat models suit this memory. The larger know more, and are slower:",
            )?;
        }
        for Suggestion { source, is_tested, .. } in suggested {
            let caveat = if *is_tested { "" } else { "  (we have not run this one)" };
            print_line(format!("  lariat chat {source}{caveat}"))?;
        }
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
