//! `/health`, `/metrics` and `/v1/models`.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use lariat::Engine;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{ApiError, Result};
use crate::http::Authorized;
use crate::model::Model;

pub async fn health(
    State(app): State<Arc<App>>,
    Authorized(is_authorized): Authorized,
) -> impl IntoResponse {
    let models: Vec<_> = (app.models.iter())
        .map(|model| {
            let state = model.state();
            let worker = state.engine().and_then(Engine::worker_pid);
            json!({ "id": model.name, "status": state.status(), "pending": state.pending, "worker_pid": worker })
        })
        .collect();
    let any = |statuses: [&str; 2]| {
        models.iter().any(|model| statuses.iter().any(|status| model["status"] == *status))
    };
    let (code, status) = if any(["unresponsive", "cleanup_unverified"]) {
        (StatusCode::SERVICE_UNAVAILABLE, "unhealthy")
    } else if any(["crashed", "failed"]) {
        // The next request restarts the model, so a load balancer must go on sending requests.
        (StatusCode::OK, "degraded")
    } else {
        (StatusCode::OK, "ok")
    };
    let report = if is_authorized {
        json!({ "status": status, "models": models })
    } else {
        json!({ "status": status })
    };
    (code, Json(report))
}

pub async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse> {
    for model in &app.models {
        let (state, labels) = (model.state(), [&model.name]);
        app.metrics.pending.with_label_values(&labels).set(state.pending as f64);
        app.metrics.ready.with_label_values(&labels).set(f64::from(state.status() == "ready"));
    }
    let text = app.metrics.render().map_err(lariat::Error::inference)?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

pub async fn models(State(app): State<Arc<App>>) -> Json<Value> {
    let mut data = Vec::new();
    for model in &app.models {
        let mut entry = describe(&app, model);
        if entry["capabilities"].is_null() {
            entry["likely_capabilities"] = json!(model.likely_features().await);
        }
        data.push(entry);
    }
    Json(json!({ "object": "list", "data": data }))
}

pub async fn model(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>> {
    let Path(name) = name.map_err(|error| ApiError::invalid("model", error))?;
    let model = app.named(&name)?;
    model.learn_capabilities().await?;
    Ok(Json(describe(&app, model)))
}

fn describe(app: &App, model: &Model) -> Value {
    let state = model.state();
    let info = state.info.as_deref();
    json!({
        "id": model.name,
        "object": "model",
        "created": app.started,
        "owned_by": "lariat",
        "status": state.status(),
        "context_length": info.map(|info| info.context),
        "capabilities": info.map(|info| info.capabilities.supported().collect::<Vec<_>>()),
    })
}
