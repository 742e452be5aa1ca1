//! `lariat decide`: typed questions about a state, as System One JSON.

use std::fs::File;
use std::path::PathBuf;

use clap::Args;
use lariat::DecisionRequest;
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::input::read_exactly;
use crate::model_args::ModelArgs;
use crate::output::print_json;

const DEFAULT_MODEL: &str = "hf://convaiinnovations/laya";

#[derive(Args)]
pub struct Decide {
    /// A JSON file with `state` and `questions`, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    model: ModelArgs,
}

impl Decide {
    pub fn run(self) -> Result {
        let request = DecisionRequest::try_from(self.read()?)?;
        request.validate()?;
        let decisions = self.model.with_engine(DEFAULT_MODEL, |engine| {
            self.model.driver().wait(engine.decide(request))
        })?;
        Ok(print_json(&decisions)?)
    }

    fn read(&self) -> Result<Value> {
        let is_piped = self.file.as_os_str() == "-";
        let name = if is_piped { "standard input".into() } else { self.file.to_string_lossy() };
        let text = if is_piped {
            read_exactly(std::io::stdin(), &name)?
        } else {
            let unreadable = |error| Failure::Usage(format!("{name} cannot be read: {error}"));
            read_exactly(File::open(&self.file).map_err(unreadable)?, &name)?
        };
        let request = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| Failure::Usage(format!("{name} is not valid JSON: {error}")))?;
        lariat_wire::refuse_repeats(text.as_bytes())?;
        Ok(request)
    }
}
