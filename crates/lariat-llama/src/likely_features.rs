//! What a model is for, as far as its header tells.

use lariat_core::Feature;

use crate::Header;
use crate::encoder::Purpose;
use crate::speech::{FAMILIES, Family};

pub fn of(model: &Header, projector: Option<&Header>) -> Vec<Feature> {
    if model.architecture() == "clip" {
        return Vec::new();
    }
    if let Some(purpose) = Purpose::in_header(model) {
        return vec![purpose.feature(), Feature::Tokenize];
    }
    let fits = |family: &&Family| projector.is_some_and(|it| family.check_projector(it).is_ok());
    let mut features = Vec::from_iter(FAMILIES.iter().filter(fits).map(|it| it.feature()));
    features.push(Feature::Tokenize);
    // Only its tokenizer tells a recogniser from a chat model that hears, so both are listed.
    if !FAMILIES.iter().any(|family| matches!(family, Family::Speaker(it) if it.matches(model))) {
        features.push(Feature::Completion);
        features.extend(
            model
                .text("tokenizer.chat_template")
                .filter(|it| !it.is_empty())
                .and(Some(Feature::Chat)),
        );
        let sees = projector.and_then(|it| it.metadata.get("clip.has_vision_encoder")?.as_bool());
        features.extend((sees == Some(true)).then_some(Feature::ImageInput));
    }
    features
}
