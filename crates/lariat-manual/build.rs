//! Makes each page of the manual the doc comment of a module.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// A model or a file that an example names, and the expression that stands in for it.
const STAND_INS: [(&str, &str); 6] = [
    // Now and then this model repeats itself until the context is full, so the context is small.
    (
        r#"ModelConfig::new("hf://HuggingFaceTB/SmolLM2-135M-Instruct")"#,
        "ModelConfig::new(lariat_fixtures::SMOLLM2).context(512)",
    ),
    (
        r#""hf://HuggingFaceTB/SmolLM2-135M-Instruct""#,
        "lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).context(512)",
    ),
    (r#""hf://convaiinnovations/laya""#, "lariat_fixtures::tiny_laya()"),
    (r#""model.gguf""#, "lariat_fixtures::SMOLLM2"),
    (r#""sign.png""#, r#""../lariat-fixtures/images/hotel.png""#),
    (r#""miso.chat""#, r#"concat!(env!("OUT_DIR"), "/miso.chat")"#),
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut pages = vec![Path::new("../../README.md").to_owned()];
    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");
    for entry in fs::read_dir("../../docs")? {
        pages.push(entry?.path());
    }
    let mut modules = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(page)?;
        if text.contains("```rust,") {
            return Err(format!("{}: every example must run as it stands", page.display()).into());
        }
        let text = STAND_INS.iter().fold(text, |text, (named, used)| text.replace(named, used));
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        writeln!(modules, "#[doc = {text:?}]\nmod {}_md {{}}", name.replace('-', "_"))?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
