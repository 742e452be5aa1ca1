//! What `/metrics` reports.

use lariat::Reply;
use prometheus::core::Collector;
use prometheus::{CounterVec, GaugeVec, Opts, Registry, TextEncoder};

/// Label values come from the server's own settings and routes, so the tables cannot grow.
pub struct Metrics {
    registry: Registry,
    /// By route and status.
    pub responses: CounterVec,
    /// By model and outcome, as are the loads.
    pub requests: CounterVec,
    pub loads: CounterVec,
    /// By model, as are the rest.
    pub prompt_tokens: CounterVec,
    pub cached_tokens: CounterVec,
    pub completion_tokens: CounterVec,
    pub queue_seconds: CounterVec,
    pub prefill_seconds: CounterVec,
    pub decode_seconds: CounterVec,
    pub pending: GaugeVec,
    pub ready: GaugeVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("lariat".into()), None)?;
        let counter = |name: &str, labels: &[&str], help: &str| {
            registered(&registry, CounterVec::new(Opts::new(name, help), labels)?)
        };
        let of_model = |name, help| counter(name, &["model"], help);
        let gauge = |name: &str, help: &str| {
            registered(&registry, GaugeVec::new(Opts::new(name, help), &["model"])?)
        };
        Ok(Self {
            responses: counter(
                "http_responses_total",
                &["route", "status"],
                "Responses begun, by route and status.",
            )?,
            requests: counter(
                "requests_total",
                &["model", "outcome"],
                "Requests that reached a model, by how they ended.",
            )?,
            loads: counter(
                "model_loads_total",
                &["model", "outcome"],
                "Loads on first use, by how they ended.",
            )?,
            prompt_tokens: of_model("prompt_tokens_total", "Prompt tokens of finished replies.")?,
            cached_tokens: of_model("cached_tokens_total", "Prompt tokens that were reused.")?,
            completion_tokens: of_model("completion_tokens_total", "Tokens of finished replies.")?,
            queue_seconds: of_model("queue_seconds_total", "Time that finished replies waited.")?,
            prefill_seconds: of_model("prefill_seconds_total", "Time until their first tokens.")?,
            decode_seconds: of_model(
                "decode_seconds_total",
                "Time from their first tokens to their last.",
            )?,
            pending: gauge("requests_pending", "Requests running or waiting.")?,
            ready: gauge("model_ready", "1 if the model is loaded and its worker answers.")?,
            registry,
        })
    }

    pub fn count(&self, model: &str, Reply { usage, timings, .. }: &Reply) {
        for (metric, amount) in [
            (&self.prompt_tokens, usage.prompt_tokens as f64),
            (&self.cached_tokens, usage.cached_tokens as f64),
            (&self.completion_tokens, usage.completion_tokens as f64),
            (&self.queue_seconds, timings.queue.as_secs_f64()),
            (&self.prefill_seconds, timings.prefill.as_secs_f64()),
            (&self.decode_seconds, timings.decode.as_secs_f64()),
        ] {
            metric.with_label_values(&[model]).inc_by(amount);
        }
    }

    /// In Prometheus's text format.
    pub fn render(&self) -> prometheus::Result<String> {
        TextEncoder.encode_to_string(&self.registry.gather())
    }
}

fn registered<C: Collector + Clone + 'static>(to: &Registry, metric: C) -> prometheus::Result<C> {
    to.register(Box::new(metric.clone())).map(|()| metric)
}
