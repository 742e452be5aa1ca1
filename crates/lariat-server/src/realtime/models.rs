//! The three models of a session, which stay loaded while it is open.

use std::sync::Arc;

use futures_util::future::select_all;
use lariat::{Engine, Feature};

use crate::app::App;
use crate::error::{ApiError, Result};
use crate::model::{Model, Permits};
use crate::wire::Fields;

/// The models that the URL names.
pub struct Chosen {
    chat: Option<Arc<Model>>,
    recognizer: Option<Arc<Model>>,
    voice: Option<Arc<Model>>,
}

pub struct Models {
    pub chat: Held,
    /// A session can do without these. Their errors are for the first event that needs one.
    pub recognizer: Result<Held>,
    pub voice: Result<Held>,
}

pub struct Held {
    pub engine: Engine,
    permits: Permits,
}

impl Held {
    pub fn model(&self) -> &Arc<Model> {
        &self.permits.model
    }
}

impl Models {
    /// A `model` that is not served, such as `gpt-realtime`, stands for the only one that chats.
    pub fn choose(app: &App, mut query: Fields) -> Result<Chosen> {
        let name: Option<String> = query.take("model")?;
        let chat = app.served(name.as_deref()).cloned();
        let mut named = |field| match query.take::<String>(field)? {
            Some(name) => app.named(&name).cloned().map(Some).map_err(|it| it.param(field)),
            None => Ok(None),
        };
        let (recognizer, voice) = (named("recognizer")?, named("speech")?);
        query.finish().map(|()| Chosen { chat, recognizer, voice })
    }

    pub async fn load(app: &App, chosen: Chosen) -> Result<Self> {
        let chat = find(app, chosen.chat, Feature::Chat, "model").await?;
        let recognizer = find(app, chosen.recognizer, Feature::Transcribe, "recognizer").await;
        let voice = find(app, chosen.voice, Feature::Speak, "speech").await;
        let mut all = vec![&chat];
        for model in recognizer.iter().chain(&voice) {
            if !all.iter().any(|other| Arc::ptr_eq(model, other)) {
                all.push(model);
            }
        }
        if app.config.max_loaded.is_some_and(|most| most.get() < all.len()) {
            let reason = format!("a session keeps {} models loaded: see --max-loaded", all.len());
            return Err(ApiError::unsupported("model", reason));
        }
        let chat = hold(&chat, &[]).await?;
        let recognizer = match recognizer {
            Ok(model) => Ok(hold(&model, &[&chat]).await?),
            Err(error) => Err(error),
        };
        let voice = match voice {
            Ok(model) => Ok(hold(&model, &Vec::from_iter(recognizer.iter().chain([&chat]))).await?),
            Err(error) => Err(error),
        };
        Ok(Self { chat, recognizer, voice })
    }

    /// Ends when the server wants one of them back. An open session would keep it waiting for good.
    pub fn lost(&self) -> impl Future<Output = ApiError> + use<> {
        lost(&Vec::from_iter(self.recognizer.iter().chain(&self.voice).chain([&self.chat])))
    }
}

fn lost(held: &[&Held]) -> impl Future<Output = ApiError> + use<> {
    let recalls = held.iter().map(|held| Box::pin(Arc::clone(held.model()).recalled()));
    let first = select_all(recalls);
    async { first.await.0 }
}

/// A load may make room by unloading a model that this session already holds, and would then wait for it.
async fn hold(model: &Arc<Model>, earlier: &[&Held]) -> Result<Held> {
    let entered = std::pin::pin!(model.enter(1));
    let (permits, engine) = if earlier.is_empty() {
        entered.await?
    } else {
        match futures_util::future::select(entered, Box::pin(lost(earlier))).await {
            futures_util::future::Either::Left((entered, _)) => entered?,
            futures_util::future::Either::Right((error, _)) => return Err(error),
        }
    };
    Ok(Held { engine, permits })
}

/// The model that was named, or else the only one that has `feature`.
async fn find(
    app: &App,
    named: Option<Arc<Model>>,
    feature: Feature,
    field: &str,
) -> Result<Arc<Model>> {
    if let Some(model) = named {
        model.learn_capabilities().await?;
        let checked = model.state().info.unwrap_or_default().capabilities.check(feature);
        return checked.map(|()| model).map_err(|cause| ApiError::unsupported(field, cause));
    }
    match app.able_to(feature).await.as_slice() {
        [only] => Ok(Arc::clone(only)),
        [] => Err(ApiError::unsupported(field, format!("this server has no model for {feature}"))),
        several => {
            let names: Vec<_> = several.iter().map(|model| model.name.as_str()).collect();
            let reason = format!("add {field}=NAME to the URL, for one of {}", names.join(", "));
            Err(ApiError::invalid(field, reason))
        }
    }
}
