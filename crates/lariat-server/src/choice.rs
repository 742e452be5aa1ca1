//! Which model a request gets.

use std::sync::Arc;

use axum::http::StatusCode;
use lariat::Feature;

use crate::app::App;
use crate::error::{ApiError, Result};
use crate::model::Model;
use crate::record::Record;
use crate::wire::Fields;

impl App {
    /// Takes a request's `model`. A name that is not served, or none, stands for the only model that
    /// can do `job`.
    pub async fn choose(&self, request: &mut Fields, job: Feature) -> Result<&Arc<Model>> {
        let name: Option<String> = request.take("model")?;
        let model = match (self.served(name.as_deref()), self.models.as_slice()) {
            (Some(model), _) | (None, [model]) => model,
            _ => match self.able_to(job).await.as_slice() {
                [only] => only,
                [] => {
                    return Err(self.no_such_model(name.as_deref(), &format!("none is for {job}")));
                }
                _ => {
                    return Err(
                        self.no_such_model(name.as_deref(), &format!("several are for {job}"))
                    );
                }
            },
        };
        let record = Record::current();
        record.set_model(&model.name);
        if name.is_some_and(|name| name != model.name) {
            record.note_ignored("model");
        }
        Ok(model)
    }

    /// For a request that has no job. Any name selects a lone model, or the default one.
    pub fn named(&self, name: &str) -> Result<&Arc<Model>> {
        let lone = self.models.first().filter(|_| self.models.len() == 1);
        let model = self.served(Some(name)).or(lone).or(self.default_model());
        model.ok_or_else(|| self.no_such_model(Some(name), "there are several"))
    }

    pub fn served(&self, name: Option<&str>) -> Option<&Arc<Model>> {
        self.models.iter().find(|model| Some(model.name.as_str()) == name)
    }

    /// The models that an unknown name could stand for. The default one comes before all others.
    pub async fn able_to(&self, job: Feature) -> Vec<&Arc<Model>> {
        if let Some(default) = self.default_model()
            && default.can(job).await
        {
            return vec![default];
        }
        // Encoders have tokenizers too, but clients count tokens in order to fill a chat's context.
        let preferred = (job == Feature::Tokenize).then_some(Feature::Chat);
        let mut able = Vec::new();
        for job in preferred.into_iter().chain([job]) {
            for model in &self.models {
                able.extend(model.can(job).await.then_some(model));
            }
            if !able.is_empty() {
                break;
            }
        }
        able
    }

    fn default_model(&self) -> Option<&Arc<Model>> {
        self.served(self.config.default_model.as_deref())
    }

    fn no_such_model(&self, name: Option<&str>, why_no_other: &str) -> ApiError {
        let names: Vec<_> = self.models.iter().map(|model| model.name.as_str()).collect();
        let choices = format!("and {why_no_other}. This server has: {}", names.join(", "));
        let Some(name) = name else {
            return ApiError::invalid("model", format!("it is missing, {choices}"));
        };
        let message = format!("there is no model named {name:?}, {choices}");
        ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message).param("model")
    }
}
