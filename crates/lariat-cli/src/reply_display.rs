//! Prints a reply: its text on stdout, and its thinking and notes on stderr.

use std::time::Duration;

use lariat::{Error, Event, FinishReason, Reply, Task, TextOptions};
use serde_json::{Value, json};

use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{note, note_inline, print, print_json};

/// Prints a reply as it comes, or as one line of JSON at its end.
pub fn show_reply(driver: Driver, task: Task<Reply>, options: &TextOptions, json: bool) -> Result {
    let (mut in_thought, mut in_line) = (false, false);
    let outcome = driver.stream(task, |event| {
        match event {
            Event::Reasoning(thought) if !json => {
                in_thought = true;
                note_inline(&thought);
            }
            Event::Text(text) if !json => {
                if std::mem::take(&mut in_thought) {
                    note("\n");
                }
                in_line = !text.ends_with('\n');
                print(&text)?;
            }
            Event::Trimmed(count) => {
                note(format!("(The context is full, so the oldest {count} messages are left out.)"))
            }
            _ => {}
        }
        Ok(())
    });
    if in_thought {
        note("");
    }
    if in_line {
        print("\n")?;
    }
    let reply = outcome?;
    let limit = match reply.finish_reason {
        _ if json => return Ok(print_json(&to_json(&reply))?),
        FinishReason::Length => "--max-tokens",
        FinishReason::ContextFull => "the end of the context; see --context",
        _ => return Ok(()),
    };
    // A script must not take half of a JSON value for a result.
    if options.format.is_some() {
        return Err(Error::truncated(format!("the reply was cut at {limit}"), reply.text).into());
    }
    note(format!("(The reply was cut at {limit}.)"));
    Ok(())
}

fn to_json(reply: &Reply) -> Value {
    let ms = |time: Duration| time.as_micros() as f64 / 1e3;
    let timings = reply.timings;
    json!({
        "text": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "usage": reply.usage,
        "timings": { "queue_ms": ms(timings.queue), "prefill_ms": ms(timings.prefill), "decode_ms": ms(timings.decode) },
    })
}
