//! `lariat rerank`: documents in order of relevance to a query.

use clap::Args;
use lariat::{Hit, RerankOptions};
use serde::Serialize;

use crate::failure::Result;
use crate::input;
use crate::lines::Lines;
use crate::model_args::ModelArgs;
use crate::output::{note, print_json};

const DEFAULT_MODEL: &str = "hf://cross-encoder/ms-marco-MiniLM-L6-v2";

#[derive(Args)]
pub struct Rerank {
    /// What is being looked for
    query: String,
    /// The documents [default: each line of standard input]
    #[arg(value_name = "DOCUMENT")]
    documents: Vec<String>,
    /// Print only the best N
    #[arg(long, value_name = "N")]
    top_n: Option<usize>,
    /// Cut a document that is too long for the model, instead of failing
    #[arg(long)]
    truncate: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    hit: Hit,
    document: &'a str,
}

impl Rerank {
    pub fn run(self) -> Result {
        let mut options = RerankOptions::new().truncate(self.truncate);
        options.top_n = self.top_n;
        options.validate()?;
        let mut documents = self.documents;
        if documents.is_empty() {
            let piped = input::tidy(&input::piped()?.unwrap_or_default());
            documents.extend(piped.lines().map(str::to_owned));
        }
        if documents.is_empty() {
            return Err(Lines::none("documents"));
        }
        let ranking = self.model.with_engine(DEFAULT_MODEL, |engine| {
            self.model.driver().wait(engine.rerank(self.query, &documents, &options))
        })?;
        for index in ranking.truncated {
            note(format!(
                "(The document at index {index}, or the query beside it, was cut to fit.)"
            ));
        }
        let row = |hit: Hit| Row { hit, document: &documents[hit.index] };
        Ok(print_json(&ranking.hits.into_iter().map(row).collect::<Vec<_>>())?)
    }
}
