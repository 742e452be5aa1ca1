//! `/v1/systemone`. The library reads and writes this JSON itself, since `lariat decide` does too.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use lariat::{DecisionRequest, Decisions, Feature};
use serde_json::Value;

use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};
use crate::wire::Body;
use crate::work::Work;

pub async fn create(State(app): State<Arc<App>>, body: Bytes) -> Result<Json<Decisions>> {
    let Body(mut fields) = Body::parse(&body)?;
    lariat_wire::refuse_repeats(&body)?;
    let model = app.choose(&mut fields, Feature::Decide).await?;
    let names = FieldNames::default().with("files", "files").with("images", "images");
    let request = DecisionRequest::try_from(Value::Object(fields.take_rest()))
        .map_err(|error| ApiError::from_library(&error, &names))?;
    let mut decisions = Work::run(model, names, |engine, _| engine.decide(request.clone())).await?;
    decisions.model.clone_from(&model.name);
    Ok(Json(decisions))
}
