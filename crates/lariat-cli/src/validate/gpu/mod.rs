//! The `gpu` pack, which runs a model on the GPU and on the CPU and compares the two.

mod divergence;
mod image;
mod text;

use std::time::{Duration, Instant};

use lariat::{Device, EmbedOptions, Error, Event, Feature, Reply, Stage, Task};

use super::report::{Problem, Report, Verdict, judge};
use super::subject::Subject;
use crate::failure::Result;
use crate::model_args::{ModelArgs, STARTER};

/// Rounding alone leaves two embeddings of one text closer than this.
const LEAST_COSINE: f32 = 0.999;

/// One model, loaded twice.
struct Pair {
    gpu: Subject,
    cpu: Subject,
}

pub fn run(model: &ModelArgs, report: &mut Report) -> Result {
    let mut gpu = Subject::new(model, STARTER)?;
    let mut cpu = gpu.sibling(gpu.config.clone());
    (gpu.model.device, cpu.model.device) = (Device::Gpu, Device::Cpu);
    let pair = Pair { gpu, cpu };

    report.require("load", || pair.gpu.load());
    report.require("load_on_cpu", || pair.cpu.load());
    report.check("offloaded", || pair.offloaded());
    let supports = |feature| pair.gpu.engine.capabilities().supports(feature);
    if supports(Feature::Completion) {
        text::check(&pair, report);
    }
    if supports(Feature::ImageInput) {
        image::check(&pair, report);
    }
    if supports(Feature::Embed) {
        report.check("embedding_parity", || pair.embedding_parity());
    }
    if !supports(Feature::Completion) && !supports(Feature::Embed) {
        report.check("parity", || Err(Problem::Skip("it takes a text or embedding model".into())));
    }
    report.blocked_by = None;
    report.check("dispose", || pair.cpu.close().and(pair.gpu.close()));
    Ok(())
}

impl Pair {
    fn offloaded(&self) -> Verdict {
        let model = self.gpu.engine.model().unwrap_or_default();
        let weights = model.weights.iter();
        let weights =
            weights.map(|(device, bytes)| format!("{} on {device}", indicatif::HumanBytes(*bytes)));
        let projector = model.projector_device.map(|device| format!("the projector on {device:?}"));
        judge(
            model.device == Device::Gpu && model.projector_device != Some(Device::Cpu),
            weights.chain(projector).collect::<Vec<_>>().join(", "),
        )
    }

    fn embedding_parity(&self) -> Verdict {
        let embed = |subject: &Subject| {
            let options = EmbedOptions::new().normalize(true).truncate(true);
            subject.outcome(subject.engine.embed(text::prompts(0), &options))
        };
        let (on_gpu, on_cpu) = (embed(&self.gpu)?.vectors, embed(&self.cpu)?.vectors);
        let cosines: Vec<f32> = (on_gpu.iter().zip(&on_cpu))
            .map(|(ours, theirs)| ours.iter().zip(theirs).map(|(a, b)| a * b).sum())
            .collect();
        let lowest = cosines.iter().copied().fold(1.0, f32::min);
        judge(
            cosines.iter().all(|&cosine| cosine >= LEAST_COSINE),
            format!(
                "lowest cosine {lowest:.5} in {} texts (at least {LEAST_COSINE})",
                cosines.len()
            ),
        )
    }

    /// Cancels a request on the GPU this long after it first reports progress in its prompt, and
    /// returns how soon it ended. It is `None` if the request ended first.
    fn cancel_in_prefill(&self, task: Task<Reply>, delay: Duration) -> Verdict<Option<Duration>> {
        let mut task = task.timeout(self.gpu.driver.timeout).blocking();
        let is_prefill = |event: &Event| match event {
            Event::Progress(progress) => progress.stage == Stage::Prefill,
            _ => false,
        };
        task.find(is_prefill);
        std::thread::sleep(delay);
        let asked = Instant::now();
        task.cancel();
        match task.wait() {
            Err(Error::Cancelled) => Ok(Some(asked.elapsed())),
            Err(error) => Err(error.into()),
            Ok(_) => Ok(None),
        }
    }
}

/// Says how a cancel went.
fn describe_cancel(latency: Option<Duration>) -> Verdict {
    let too_soon = || Problem::Skip("the request ends too soon to be cancelled".into());
    Ok(format!("ended Cancelled in {:.1?}", latency.ok_or_else(too_soon)?))
}
