//! The time to the first token of turn 10 in a 2,000-token chat: warm, restored and cold.
//!
//! `cargo bench -p lariat --bench sessions`

mod support;

use std::process::ExitCode;
use std::time::Instant;

use lariat::{ChatSession, Engine, Event, Sampling, TextOptions};
use support::{Result, median, report};

const ROUNDS: usize = 3;

fn main() -> Result<ExitCode> {
    support::main(|_| {
        let folder = tempfile::tempdir()?;
        let (chat, file) = (new_chat()?, folder.path().join("chat"));
        for turn in 1..10 {
            let log: String = (0..11)
                .map(|day| format!("On day {day} of week {turn} the tide was high. "))
                .collect();
            chat.send(log + "Sum that up in a sentence.").blocking().wait()?;
        }
        let (tokens, history) = (chat.save(&file).blocking().wait()?, chat.history());
        let [mut warm, mut restored, mut cold] = [const { Vec::new() }; 3];
        for round in 0..ROUNDS {
            // Each question starts differently, so that none of it is cached.
            let question =
                ["Which week came last?", "How high was the tide?", "Name the first week."][round];
            warm.push(ms_to_first_token(&chat, question, Instant::now())?);
            chat.set_history(history.clone())?;

            let (copy, began) = (new_chat()?, Instant::now());
            copy.restore(&file).blocking().wait()?;
            restored.push(ms_to_first_token(&copy, question, began)?);

            let copy = new_chat()?;
            copy.set_history(history.clone())?;
            cold.push(ms_to_first_token(&copy, question, Instant::now())?);
        }
        let cold = median(&cold);
        for (name, times) in [("warm", warm), ("restored, the restore included", restored)] {
            let time = median(&times);
            report(
                cold >= 10.0 * time,
                format!(
                    "{name}: {:.0}x sooner, {time:.0} against {cold:.0} ms, with {tokens} tokens",
                    cold / time
                ),
            );
        }
        Ok(())
    })
}

fn new_chat() -> Result<ChatSession> {
    let engine = Engine::load(lariat_fixtures::SMOLLM2).blocking().wait()?;
    Ok(ChatSession::new(&engine)
        .options(TextOptions::new().sampling(Sampling::greedy()).max_tokens(60)))
}

fn ms_to_first_token(chat: &ChatSession, question: &str, began: Instant) -> Result<f64> {
    chat.send(question)
        .blocking()
        .find(|event| matches!(event, Event::Text(_)))
        .ok_or("there was no reply")?;
    Ok(began.elapsed().as_secs_f64() * 1e3)
}
