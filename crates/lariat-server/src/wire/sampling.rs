//! Reads how tokens are chosen, under the names and habits of OpenAI's, llama-server's and vLLM's clients.

use lariat::Sampling;
use serde_json::Value;

use super::Fields;
use crate::error::Result;

/// Samplers that Lariat lacks, each with the values that turn it off and the settings that then do nothing.
const ABSENT: [(&str, &[f64], &[&str]); 11] = [
    ("mirostat", &[0.0], &["mirostat_tau", "mirostat_eta"]),
    ("mirostat_mode", &[0.0], &[]),
    (
        "dry_multiplier",
        &[0.0],
        &["dry_base", "dry_allowed_length", "dry_penalty_last_n", "dry_sequence_breakers"],
    ),
    ("xtc_probability", &[0.0], &["xtc_threshold"]),
    ("dynatemp_range", &[0.0], &["dynatemp_exponent"]),
    ("typical_p", &[1.0, 0.0, -1.0], &[]),
    ("tfs_z", &[1.0, 0.0, -1.0], &[]),
    ("top_n_sigma", &[0.0, -1.0], &[]),
    ("top_a", &[0.0, -1.0], &[]),
    ("min_keep", &[0.0, 1.0], &[]),
    ("min_tokens", &[0.0, -1.0], &[]),
];

pub fn read(request: &mut Fields) -> Result<Sampling> {
    let mut sampling = Sampling::new();
    sampling.temperature = request.take("temperature")?;
    sampling.top_p = request.take("top_p")?.map(|share| if share == -1.0 { 1.0 } else { share });
    sampling.min_p = request.take("min_p")?.map(|share| if share == -1.0 { 0.0 } else { share });
    sampling.top_k = count(request, "top_k", 0)?;
    let penalty = request.take_any::<f32>(&["repeat_penalty", "repetition_penalty"])?;
    sampling.repeat_penalty = penalty.map(|(_, it)| if it == 0.0 || it == -1.0 { 1.0 } else { it });
    // Here llama-server's -1 means the whole context.
    sampling.penalty_window = count(request, "repeat_last_n", u32::MAX)?;
    sampling.frequency_penalty = request.take("frequency_penalty")?;
    sampling.presence_penalty = request.take("presence_penalty")?;
    // -1 asks llama-server for a new seed. Any other negative one stands for its 64 bits.
    sampling.seed =
        request.take::<i128>("seed")?.filter(|&seed| seed != -1).map(|seed| seed as u64);
    if let Some(biases) = request.value("logit_bias") {
        let reason = "it must map token ids to numbers, or to false for a ban";
        sampling.logit_bias =
            logit_bias(&biases).ok_or_else(|| request.invalid("logit_bias", reason))?;
    }
    for (name, off, settings) in ABSENT {
        let reason = format!("there is no such sampler, so it can only be {}", off[0]);
        request.only(name, &Vec::from_iter(off.iter().map(|&it| it.into())), &reason)?;
        request.accept(settings);
    }
    Ok(sampling)
}

fn count(request: &mut Fields, name: &str, for_minus_one: u32) -> Result<Option<u32>> {
    if request.peek(name).is_some_and(|count| count == -1) {
        return Ok(request.value(name).and(Some(for_minus_one)));
    }
    request.take(name)
}

/// OpenAI's `{"id": bias}`, or llama-server's `[[id, bias]]`.
fn logit_bias(biases: &Value) -> Option<Vec<(u32, f32)>> {
    let amount = |bias: &Value| {
        if bias == false { Some(f32::NEG_INFINITY) } else { Some(bias.as_f64()? as f32) }
    };
    let pair = |pair: &Value| match pair.as_array()?.as_slice() {
        [id, bias] => Some((id.as_u64()?.try_into().ok()?, amount(bias)?)),
        _ => None,
    };
    match biases {
        Value::Object(map) => {
            map.iter().map(|(id, bias)| Some((id.parse().ok()?, amount(bias)?))).collect()
        }
        _ => biases.as_array()?.iter().map(pair).collect(),
    }
}
