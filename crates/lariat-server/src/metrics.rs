//! Counters, and Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;

use parking_lot::Mutex;

/// A name, and its description. By Prometheus's rule the counters end in `_total`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric(&'static str, &'static str);

pub const RESPONSES: Metric =
    Metric("http_responses_total", "Responses begun, by route and status.");
pub const REQUESTS: Metric =
    Metric("requests_total", "Requests that reached a model, by how they ended.");
pub const LOADS: Metric = Metric("model_loads_total", "Loads on first use, by how they ended.");
pub const PROMPT_TOKENS: Metric =
    Metric("prompt_tokens_total", "Prompt tokens of finished replies.");
pub const CACHED_TOKENS: Metric = Metric("cached_tokens_total", "Prompt tokens that were reused.");
pub const COMPLETION_TOKENS: Metric =
    Metric("completion_tokens_total", "Tokens of finished replies.");
pub const QUEUE_SECONDS: Metric =
    Metric("queue_seconds_total", "Time that finished replies waited.");
pub const PREFILL_SECONDS: Metric =
    Metric("prefill_seconds_total", "Time until their first tokens.");
pub const DECODE_SECONDS: Metric =
    Metric("decode_seconds_total", "Time from their first tokens to their last.");
pub const PENDING: Metric = Metric("requests_pending", "Requests running or waiting.");
pub const READY: Metric = Metric("model_ready", "1 if the model is loaded and its worker answers.");

type Labels<'a> = &'a [(&'a str, &'a str)];

/// Label values come from the server's own settings and routes, so the table cannot grow.
#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<Metric, BTreeMap<String, f64>>>);

impl Metrics {
    pub fn add(&self, metric: Metric, labels: Labels, amount: f64) {
        self.update(metric, labels, |value| *value += amount);
    }

    pub fn set(&self, metric: Metric, labels: Labels, to: f64) {
        self.update(metric, labels, |value| *value = to);
    }

    fn update(&self, metric: Metric, labels: Labels, change: impl FnOnce(&mut f64)) {
        let escaped =
            |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let pairs: Vec<_> =
            labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
        change(self.0.lock().entry(metric).or_default().entry(pairs.join(",")).or_default());
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for (Metric(name, help), series) in self.0.lock().iter() {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# HELP lariat_{name} {help}\n# TYPE lariat_{name} {kind}");
            for (labels, value) in series {
                let _ = writeln!(text, "lariat_{name}{{{labels}}} {value}");
            }
        }
        text
    }
}
