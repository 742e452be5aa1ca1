//! `lariat list`: the cached models.

use indicatif::HumanBytes;
use lariat::models;

use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{note, print_fields, print_json};

pub fn run(json: bool) -> Result {
    let cached = Driver::default().wait(models::list())?;
    if json {
        return Ok(print_json(&cached)?);
    }
    if cached.is_empty() {
        note("No models are cached. Get one with `lariat pull hf://OWNER/REPO`.");
    }
    let rows = cached.iter().map(|model| {
        let state = match model.unsupported {
            Some(_) => " (unsupported)",
            None if model.complete => "",
            None => " (incomplete)",
        };
        (model.source.as_str(), format!("{}{state}", HumanBytes(model.bytes)))
    });
    Ok(print_fields(&rows.collect::<Vec<_>>())?)
}
