//! `lariat tokenize`: text to token ids.

use clap::Args;

use crate::failure::Result;
use crate::input;
use crate::model_args::{ModelArgs, STARTER};
use crate::output::print_json;

#[derive(Args)]
pub struct Tokenize {
    /// The text [default: standard input, byte for byte]
    text: Option<String>,
    #[command(flatten)]
    model: ModelArgs,
}

impl Tokenize {
    pub fn run(mut self) -> Result {
        self.model.default_to_variable();
        let text = self
            .text
            .map_or_else(|| input::read_exactly(std::io::stdin(), "standard input"), Ok)?;
        let tokens = self
            .model
            .with_engine(STARTER, |engine| self.model.driver().wait(engine.tokenize(text)))?;
        Ok(print_json(&tokens)?)
    }
}
