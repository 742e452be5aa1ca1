//! `/v1/completions`: continuing raw text.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use lariat::{Event, Feature, Logprob, Reply};
use serde::Serialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::Result;
use crate::wire::Body;
use crate::wire::logprobs::{characters, in_columns};
use crate::wire::options::TextRequest;
use crate::wire::reply::{Dialect, respond};
use crate::work::Work;

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Completion).await?;
    let prompts = fields.strings("prompt")?.filter(|prompts| !prompts.is_empty());
    let prompts = prompts.ok_or_else(|| fields.invalid("prompt", "it is missing"))?;
    let mut request = TextRequest::read(&mut fields)?;
    request.options.logprobs = fields.take("logprobs")?;
    request.names.add(Feature::Logprobs, "logprobs");
    let echo = fields.flag("echo")?;
    if echo && request.options.logprobs.is_some() {
        return Err(fields.unsupported("echo", "there are no logprobs for the tokens of a prompt"));
    }
    fields.only("best_of", &[json!(request.choices)], "it must equal n")?;
    fields.only(
        "suffix",
        &[json!("")],
        "write the model's own fill-in tokens in the prompt instead",
    )?;
    fields.finish()?;
    request.validate()?;

    let each = request.choices;
    let work = Work::start_all(model, request.names.clone(), prompts.len() * each, |engine| {
        let choices = |prompt| engine.complete_choices(prompt, &request.options, each);
        prompts.iter().flat_map(choices).collect()
    });
    let work = work.await?;
    let choice = |prompt: String| Choice {
        logprobs: request.options.logprobs.map(|_| Vec::new()),
        offset: prompt.chars().count(),
        echo: echo.then(|| prompt.into()),
    };
    let choices = prompts.into_iter().flat_map(|prompt| std::iter::repeat_n(choice(prompt), each));
    respond(&app, model, &request, work, choices.collect()).await
}

#[derive(Clone)]
struct Choice {
    echo: Option<Arc<str>>,
    /// If they are wanted: those that are waiting for the text of their tokens.
    logprobs: Option<Vec<Logprob>>,
    /// Where the next token starts, in characters from the start of the prompt.
    offset: usize,
}

impl Choice {
    fn text(&mut self, text: String) -> Value {
        let waiting = self.logprobs.as_mut().map(std::mem::take);
        let piece = json!({ "text": text, "logprobs": waiting.as_deref().map(|tokens| in_columns(tokens, self.offset)) });
        self.offset += waiting.iter().flatten().map(characters).sum::<usize>();
        piece
    }
}

impl Dialect for Choice {
    const ID_PREFIX: &str = "cmpl";
    const OBJECT: &str = "text_completion";
    const CHUNK_OBJECT: &str = Self::OBJECT;

    fn whole(&self, reply: &Reply) -> Value {
        json!({ "text": format!("{}{}", self.echo.as_deref().unwrap_or_default(), reply.text) })
    }

    fn whole_logprobs(&self, reply: &Reply) -> Option<impl Serialize> {
        self.logprobs.as_ref().map(|_| in_columns(&reply.logprobs, self.offset))
    }

    fn opening(&mut self) -> Option<Value> {
        self.echo.take().map(|prompt| self.text(prompt.to_string()))
    }

    fn piece(&mut self, event: Event) -> Option<Value> {
        match event {
            Event::Text(text) => return Some(self.text(text)),
            Event::Logprob(logprob) => self.logprobs.as_mut()?.push(logprob),
            _ => {}
        }
        None
    }

    fn closing(&mut self) -> Value {
        self.text(String::new())
    }
}
