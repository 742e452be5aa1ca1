//! `lariat rm`: delete from the cache.

use clap::Args;
use indicatif::HumanBytes;
use lariat::models;
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{print_json, print_line};

#[derive(Args)]
pub struct Rm {
    /// Sources as `lariat list` shows them
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
}

impl Rm {
    pub fn run(self, json: bool) -> Result {
        let each =
            self.sources.into_iter().map(|source| Driver::default().wait(models::remove(source)));
        let freed = each.sum::<Result<u64>>()?;
        if json {
            return Ok(print_json(&json!({ "freed_bytes": freed }))?);
        }
        Ok(print_line(format!("Freed {}.", HumanBytes(freed)))?)
    }
}
