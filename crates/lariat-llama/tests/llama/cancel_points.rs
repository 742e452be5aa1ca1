//! A cancel stops native work within a pass. Each graph node or cancel point is a heartbeat, so the
//! work that is done after a cancel can be counted.

use lariat::{Error, Message, ModelConfig, TextOptions};
use lariat_core::{Backend, Chat, Complete, Embed, Job, LoadSpec, Monitor};
use lariat_fixtures::{Family, decoder_embedder, gemma4_projector, picture, trace};

fn backend(weights: &std::path::Path, projector: Option<&std::path::Path>) -> Box<dyn Backend> {
    let spec = LoadSpec {
        weights: vec![weights.into()],
        projector: projector.map(Into::into),
        settings: ModelConfig::default().threads(1),
        ..LoadSpec::default()
    };
    let monitor = Monitor { cancel: &Default::default(), report: &|_| {} };
    lariat_llama::load(&spec, monitor).unwrap().backend
}

/// Cancels at heartbeats all through `job`. At most `slack` more may follow each.
#[track_caller]
fn assert_stops_early(mut fresh: impl FnMut() -> Box<dyn Backend>, job: &Job, slack: usize) {
    let whole = trace(&mut *fresh(), job, |_| false).heartbeats;
    assert!(whole >= 10 * slack.max(2), "only {whole} heartbeats");
    for at in (1..whole * 3 / 4).step_by(whole / 10) {
        let cancelled = trace(&mut *fresh(), job, |trace| trace.heartbeats >= at);
        assert_eq!(cancelled.outcome, Some(Err(Error::Cancelled)), "at {at} of {whole}");
        assert!(cancelled.heartbeats <= at + slack, "{} after {at}", cancelled.heartbeats - at);
    }
}

/// A reproducible request is read in the same passes every time.
fn options() -> TextOptions {
    TextOptions::new().max_tokens(4).reproducible(true).sampling(lariat::Sampling::greedy())
}

#[test]
fn a_prefill_and_a_reply_stop_at_the_next_node() {
    let file = Family::Llama.model().file();
    let job = Complete { prompt: "word ".repeat(300), options: options() }.into();
    assert_stops_early(|| backend(&file.path, None), &job, 0);
}

#[test]
fn an_image_stops_at_the_next_cancel_point() {
    let (file, projector) = (Family::Gemma3.model().file(), gemma4_projector());
    let messages = vec![Message::user("?").image(picture(400, 400, 0))];
    let job = Chat { messages, options: options() }.into();
    assert_stops_early(|| backend(&file.path, Some(&projector.path)), &job, 2);
}

#[test]
fn an_embedding_stops_at_the_next_node() {
    let file = decoder_embedder();
    let job = Embed { texts: vec!["word ".repeat(20)], options: Default::default() }.into();
    assert_stops_early(|| backend(&file.path, None), &job, 0);
}
