//! What a server offers when no model is named.

use lariat::{Feature, ModelConfig, Storage, models};

use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::model_args::{STARTER, announce_starter};
use crate::model_names::short_name;
use crate::output::note;

/// The sources of the cached models that can run, each with whether it chats.
pub fn runnable() -> Result<Vec<(String, bool)>> {
    let (storage, mut found) = (Storage::new().offline(true), Vec::new());
    let all = Driver::default().wait(models::list())?;
    for model in all.into_iter().filter(|model| model.complete && model.unsupported.is_none()) {
        match Driver::default().wait(storage.likely_features(ModelConfig::new(&model.source))) {
            // A projector is listed too, and has none.
            Ok(features) if features.is_empty() => {}
            Ok(features) => {
                let chats =
                    features.contains(&Feature::Chat) && !features.contains(&Feature::Transcribe);
                found.push((model.source, chats));
            }
            Err(failure) => leave_out(&model.source, failure)?,
        }
    }
    Ok(found)
}

/// The model for a name that is not served. It is the starter, unless that would have to be
/// downloaded and another model chats.
pub fn default_among(cached: &[(String, bool)], driver: Driver) -> Result<Option<String>> {
    let has_starter = cached.iter().any(|(source, _)| source == STARTER);
    if !has_starter && cached.iter().any(|&(_, chats)| chats) {
        return Ok(None);
    }
    announce_starter(STARTER);
    // The other models are of use without it, as on a machine with no network.
    if !has_starter
        && !cached.is_empty()
        && let Err(failure) = driver.wait(models::inspect(STARTER))
    {
        return leave_out(STARTER, failure).map(|()| None);
    }
    Ok(Some(STARTER.into()))
}

fn leave_out(source: &str, failure: Failure) -> Result {
    if interrupt::is_exiting() {
        return Err(failure);
    }
    note(format!("{source} is left out: {failure}"));
    Ok(())
}

/// A short name, unless two would be the same or it would say nothing, as Kokoro's `model.onnx` does.
pub fn name_among<'a>(source: &'a str, all: &[String]) -> &'a str {
    let name = short_name(source);
    let is_shared = all.iter().filter(|other| short_name(other) == name).count() > 1;
    if is_shared || name == "model.onnx" { source } else { name }
}
