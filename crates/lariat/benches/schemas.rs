//! Fills real JSON Schemas with SmolLM2, and checks each reply with an independent validator.
//!
//! `cargo bench -p lariat --bench schemas -- FOLDER...` takes 100 evenly spaced files of each folder.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use lariat::{Engine, ErrorKind, FinishReason, Format, Sampling, TextOptions};
use serde_json::Value;
use support::{Result, report};

const PER_FOLDER: usize = 100;

fn main() -> Result<ExitCode> {
    support::main(|folders| {
        let engine = Engine::load(lariat_fixtures::SMOLLM2).blocking().wait()?;
        let mut files = Vec::new();
        for folder in folders {
            let mut all = std::fs::read_dir(folder)?
                .map(|entry| Ok(entry?.path()))
                .collect::<Result<Vec<PathBuf>>>()?;
            all.sort();
            files.extend(
                all.iter().step_by((all.len() / PER_FOLDER).max(1)).take(PER_FOLDER).cloned(),
            );
        }
        let mut tasks = Vec::new();
        for file in &files {
            let schema: Value = serde_json::from_slice(&std::fs::read(file)?)?;
            let options = TextOptions::new()
                .sampling(Sampling::new().seed(1))
                .max_tokens(200)
                .format(Format::JsonSchema(schema.clone()));
            tasks.push((
                file.display(),
                schema,
                engine.chat_with("Write a short example record in JSON.", &options),
            ));
        }

        let (mut accepted, mut complete, mut valid, mut failed) = (0, 0, 0, 0);
        for (file, schema, task) in tasks {
            match task.blocking().wait() {
                Ok(reply) if reply.finish_reason == FinishReason::Stop => {
                    (accepted, complete) = (accepted + 1, complete + 1);
                    validate(schema, &reply.text).map_or_else(
                        |error| println!("invalid {file}: {error}\n{}", reply.text),
                        |()| valid += 1,
                    );
                }
                Ok(_) => accepted += 1,
                Err(error) => {
                    failed += usize::from(!matches!(
                        error.kind(),
                        ErrorKind::InvalidInput | ErrorKind::Unsupported
                    ));
                    println!("refused {file}: {error}");
                }
            }
        }
        let total = files.len();
        report(accepted * 10 >= total * 9, format!("accepted {accepted} of {total}"));
        report(complete * 10 >= total * 6, format!("complete within 200 tokens: {complete}"));
        report(
            valid == complete && failed == 0,
            format!("valid: {valid}; failed after being accepted: {failed}"),
        );
        Ok(())
    })
}

fn validate(schema: Value, reply: &str) -> Result {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("bench:///", schema)?;
    let compiled = compiler.compile("bench:///", &mut schemas)?;
    Ok(schemas
        .validate(&serde_json::from_str(reply)?, compiled)
        .map_err(|error| format!("{error:#}"))?)
}
