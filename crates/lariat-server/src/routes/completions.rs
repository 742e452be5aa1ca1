//! `/v1/completions`: continuing raw text.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use lariat::{Event, Feature, Logprob, Reply};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::error::Result;
use crate::wire::Body;
use crate::wire::options::TextRequest;
use crate::wire::reply::{Dialect, respond};
use crate::work::Work;

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields)?;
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
    let work = Work::start(model, request.names.clone(), prompts.len() * each, |engine, index| {
        engine.complete(&prompts[index / each], &request.options_of(index % each))
    });
    let work = work.await?;
    let choices =
        prompts.iter().flat_map(|prompt| std::iter::repeat_n(prompt, each)).map(|prompt| Choice {
            echo: echo.then(|| prompt.clone()),
            logprobs: request.options.logprobs.map(|_| Vec::new()),
            offset: prompt.chars().count(),
        });
    respond(model, &request, work, choices.collect()).await
}

struct Choice {
    echo: Option<String>,
    /// If they are wanted: those that are waiting for the text of their tokens.
    logprobs: Option<Vec<Logprob>>,
    /// Where the next token starts, in characters from the start of the prompt.
    offset: usize,
}

impl Choice {
    fn text(&mut self, text: String) -> Value {
        let waiting = self.logprobs.as_mut().map(std::mem::take);
        json!({ "text": text, "logprobs": waiting.map(|tokens| self.columns(&tokens)) })
    }

    fn columns(&mut self, tokens: &[Logprob]) -> Value {
        let column = |cell: fn(&Logprob) -> Value| tokens.iter().map(cell).collect::<Value>();
        let offsets = tokens.iter().map(|token| {
            let begins_a_character = |byte: &&u8| **byte & 0xC0 != 0x80;
            let next = self.offset + token.bytes.iter().filter(begins_a_character).count();
            std::mem::replace(&mut self.offset, next)
        });
        json!({
            "text_offset": offsets.collect::<Value>(),
            "tokens": column(|token| token.text().into()),
            "token_logprobs": column(|token| super::finite(token.logprob).into()),
            "top_logprobs": column(likeliest),
        })
    }
}

/// Parts of characters all read as U+FFFD, and the likeliest of them keeps the key.
fn likeliest(token: &Logprob) -> Value {
    let mut top = Map::new();
    for other in &token.top {
        top.entry(other.text()).or_insert(super::finite(other.logprob).into());
    }
    top.into()
}

impl Dialect for Choice {
    const ID_PREFIX: &str = "cmpl";
    const OBJECT: &str = "text_completion";
    const CHUNK_OBJECT: &str = Self::OBJECT;

    fn whole(mut self, reply: &Reply) -> Value {
        self.logprobs.iter_mut().for_each(|all| all.clone_from(&reply.logprobs));
        let echo = self.echo.take().unwrap_or_default();
        self.text(echo + &reply.text)
    }

    fn opening(&mut self) -> Option<Value> {
        self.echo.take().map(|prompt| self.text(prompt))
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
