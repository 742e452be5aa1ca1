//! `lariat embed`: texts to vectors.

use clap::Args;
use lariat::{EmbedOptions, Embeddings, Engine, Error};

use crate::failure::{Failure, Result};
use crate::lines::Lines;
use crate::model_args::ModelArgs;
use crate::output::{note, print, print_json};

const DEFAULT_MODEL: &str = "hf://sentence-transformers/all-MiniLM-L6-v2";

#[derive(Args)]
pub struct Embed {
    /// The texts, which give one array of vectors [default: each line of standard input, which
    /// gives one vector a line, as it comes]
    #[arg(value_name = "TEXT")]
    texts: Vec<String>,
    /// Keep only the first N dimensions
    #[arg(long, value_name = "N")]
    dimensions: Option<usize>,
    /// Leave each vector at the length that the model gave it
    #[arg(long)]
    no_normalize: bool,
    /// Cut a text that is too long for the model, instead of failing
    #[arg(long)]
    truncate: bool,
    #[command(flatten)]
    model: ModelArgs,
}

impl Embed {
    pub fn run(self) -> Result {
        let mut options = EmbedOptions::new().normalize(!self.no_normalize).truncate(self.truncate);
        options.dimensions = self.dimensions;
        options.validate()?;
        if !self.texts.is_empty() {
            let embeddings = self.model.with_engine(DEFAULT_MODEL, |engine| {
                self.embed(engine, self.texts.clone(), &options, |index| {
                    format!("text {}", index + 1)
                })
            })?;
            return Ok(print_json(&embeddings.vectors)?);
        }

        let mut lines = Lines::piped("texts")?;
        let mut batch = lines.batch()?;
        if batch.is_empty() {
            return Err(Lines::none("texts"));
        }
        self.model.with_engine(DEFAULT_MODEL, |engine| {
            let mut first = 1;
            while !batch.is_empty() {
                let name = |index| format!("line {}", first + index);
                let mut printed = String::new();
                let vectors = self.embed(engine, batch, &options, name)?.vectors;
                for vector in &vectors {
                    printed += &serde_json::to_string(vector).map_err(std::io::Error::from)?;
                    printed.push('\n');
                }
                print(&printed)?;
                first += vectors.len();
                batch = lines.batch()?;
            }
            Ok(())
        })
    }

    /// Reports a text that is cut or refused. `name` turns its index into words such as "line 3".
    fn embed(
        &self,
        engine: &Engine,
        texts: Vec<String>,
        options: &EmbedOptions,
        name: impl Fn(usize) -> String,
    ) -> Result<Embeddings> {
        let embeddings =
            self.model.driver().wait(engine.embed(texts, options)).map_err(|failure| {
                let Failure::Lariat(Error::InvalidInput { field, reason, .. }) = &failure else {
                    return failure;
                };
                match field
                    .strip_prefix("texts[")
                    .and_then(|rest| rest.trim_end_matches(']').parse().ok())
                {
                    Some(index) => Failure::Usage(format!("invalid {}: {reason}", name(index))),
                    None => failure,
                }
            })?;
        for &index in &embeddings.truncated {
            note(format!("(The end of {} was cut to fit the model.)", name(index)));
        }
        Ok(embeddings)
    }
}
