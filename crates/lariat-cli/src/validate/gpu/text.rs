//! The ways in which text reaches a GPU: whole prompts, single tokens, shared passes and the cache.

use std::time::Duration;

use lariat::{Reply, Task};

use super::divergence::{comparable, parity};
use super::{Pair, describe_cancel};
use crate::validate::common::within_bound;
use crate::validate::report::{Problem, Report, Verdict};
use crate::validate::subject::Subject;

const PASSAGE: &str = "The keeper of the lighthouse rose before dawn, as he had done for thirty \
    years. He climbed the stairs, wiped the salt from the great lens and wrote the weather in his \
    book. The wind had turned to the north during the night, and the fishing boats were still tied \
    up in the harbour. At noon his daughter came over the causeway with bread, a newspaper and a \
    letter from the city. He read the letter twice, folded it, and put it in the pocket of his coat \
    without a word. That evening he lit the lamp a little earlier than usual and watched the sea.";
/// More than a model has slots by default, so that some prompts come back from the host's memory.
const PROMPTS: usize = 8;
const REPLY_TOKENS: usize = 16;
/// Enough for several passes.
const LONG_TOKENS: usize = 2048;

/// Parts of the passage, from short to long. Each begins differently, so they share no cache.
pub fn prompts(round: usize) -> Vec<String> {
    let words: Vec<_> = PASSAGE.split(' ').collect();
    let prompt = |index: usize| {
        let part = words[..words.len() * (index + 1) / (PROMPTS + 1)].join(" ");
        format!("{}. {part}", round * PROMPTS + index + 1)
    };
    (0..PROMPTS).map(prompt).collect()
}

pub fn check(pair: &Pair, report: &mut Report) {
    let compare = |prompts: &[String], tokens| {
        parity(&in_turn(&pair.cpu, prompts, tokens)?, &in_turn(&pair.gpu, prompts, tokens)?)
    };
    report.check("prefill_parity", || compare(&[prompts(0), prompts(1)].concat(), 1));
    report.check("decode_parity", || compare(&prompts(2), REPLY_TOKENS));
    report.check("cached_parity", || cached_parity(pair));
    report.check("batched_parity", || {
        let prompts = prompts(4);
        let tasks: Vec<_> =
            prompts.iter().map(|prompt| ask(&pair.gpu, prompt, REPLY_TOKENS)).collect();
        let on_gpu: lariat::Result<Vec<_>> =
            tasks.into_iter().map(|task| pair.gpu.outcome(task)).collect();
        parity(&in_turn(&pair.cpu, &prompts, REPLY_TOKENS)?, &on_gpu?)
    });

    let (mut long, mut latency) = (PASSAGE.to_owned(), None);
    report.check("cancel_in_prefill", || {
        long = long_prompt(&pair.cpu)?;
        latency = pair.cancel_in_prefill(ask(&pair.gpu, &long, REPLY_TOKENS), Duration::ZERO)?;
        describe_cancel(latency)
    });
    report.check("after_prefill_cancel", || compare(std::slice::from_ref(&long), REPLY_TOKENS));
    report.check("prefill_cancel_latency_bound", || within_bound(latency));
}

/// The passage, as often as fits in half the context.
fn long_prompt(subject: &Subject) -> lariat::Result<String> {
    let once = subject.outcome(ask(subject, PASSAGE, 1))?.usage.prompt_tokens;
    let room = (subject.engine.model().unwrap_or_default().context / 2).min(LONG_TOKENS);
    Ok(PASSAGE.repeat((room / once.max(1)).max(1)))
}

/// The GPU carries on from prompts that it has cached, and the CPU reads the whole of each.
fn cached_parity(pair: &Pair) -> Verdict {
    let starts = prompts(3);
    in_turn(&pair.gpu, &starts, 1)?;
    let longer: Vec<_> = starts.iter().map(|start| format!("{start} and then")).collect();
    let on_gpu = in_turn(&pair.gpu, &longer, REPLY_TOKENS)?;
    let detail = parity(&in_turn(&pair.cpu, &longer, REPLY_TOKENS)?, &on_gpu)?;
    match on_gpu.iter().map(|reply| reply.usage.cached_tokens).sum::<usize>() {
        0 => Err(Problem::Skip("nothing was taken from the cache".into())),
        cached => Ok(format!("{detail}, after {cached} cached")),
    }
}

fn ask(subject: &Subject, prompt: &str, tokens: usize) -> Task<Reply> {
    subject.engine.complete(prompt, &comparable(tokens))
}

fn in_turn(subject: &Subject, prompts: &[String], tokens: usize) -> lariat::Result<Vec<Reply>> {
    prompts.iter().map(|prompt| subject.outcome(ask(subject, prompt, tokens))).collect()
}
