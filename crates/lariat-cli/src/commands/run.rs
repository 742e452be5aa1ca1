//! `lariat run`: one prompt, one reply.

use clap::Args;
use lariat::{Event, FinishReason, Message, Reply, Task};
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Result;
use crate::input;
use crate::model_args::{ModelArgs, STARTER};
use crate::output::{note, print, print_json};
use crate::sampling_args::TextArgs;

#[derive(Args)]
pub struct Run {
    /// The prompt. Piped input is added after it
    prompt: Option<String>,
    /// Continue the prompt as it is, without the chat template
    #[arg(long, conflicts_with = "system")]
    raw: bool,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Run {
    pub fn run(self, json: bool) -> Result {
        let options = self.text.options(&self.model)?;
        let prompt = input::argument_and_piped(self.prompt.as_deref(), "prompt")?;
        self.model.with_engine(STARTER, |engine| {
            let task = if self.raw {
                engine.complete(prompt, &options)
            } else {
                let system = self.text.system.iter().map(Message::system);
                engine
                    .chat_with(system.chain([Message::user(prompt)]).collect::<Vec<_>>(), &options)
            };
            show_reply(self.model.driver(), task, json, &mut String::new())
        })
    }
}

/// Prints a reply as it comes, or as one line of JSON at its end. `shown` gathers the text.
pub fn show_reply(driver: Driver, task: Task<Reply>, json: bool, shown: &mut String) -> Result {
    let outcome = driver.stream(task, |event| {
        match event {
            Event::Text(text) => {
                shown.push_str(&text);
                if !json {
                    print(&text)?;
                }
            }
            Event::Trimmed(count) => {
                note(format!("(The context is full, so the oldest {count} messages are left out.)"))
            }
            _ => {}
        }
        Ok(())
    });
    if !json && !shown.is_empty() && !shown.ends_with('\n') {
        print("\n")?;
    }
    let reply = outcome?;
    match reply.finish_reason {
        _ if json => print_json(&to_json(&reply))?,
        FinishReason::Length => note("(The reply was cut at --max-tokens.)"),
        FinishReason::ContextFull => {
            note("(The reply was cut because the context is full. See --context.)")
        }
        _ => {}
    }
    Ok(())
}

fn to_json(reply: &Reply) -> serde_json::Value {
    let ms = |time: std::time::Duration| time.as_micros() as f64 / 1e3;
    let timings = reply.timings;
    json!({
        "text": reply.text,
        "finish_reason": reply.finish_reason,
        "usage": reply.usage,
        "timings": { "queue_ms": ms(timings.queue), "prefill_ms": ms(timings.prefill), "decode_ms": ms(timings.decode) },
    })
}
