//! `lariat validate`: packs of checks that users run with their own model and device.

mod common;
mod gpu;
mod lifecycle;
mod memory;
mod report;
mod stt;
mod subject;
mod text;
mod tts;
mod voice;

use clap::Subcommand;

use crate::commands::default_speaker;
use crate::failure::Result;
use crate::model_args::{ModelArgs, STARTER};
use report::Report;
use subject::Subject;

#[derive(Subcommand)]
pub enum Pack {
    /// Generation, cancellation, bad input, reloading and memory
    Text(ModelArgs),
    /// The same for text to speech, with a cancel inside the vocoder
    Tts(ModelArgs),
    /// The same for speech to text, with awkward audio
    Stt(stt::Stt),
    /// A spoken conversation: an answer, a barge-in, an echo and killed workers
    Voice(voice::Voice),
    /// Recovery from a missing model, a timeout, a killed worker and a careless exit
    Lifecycle(lifecycle::Lifecycle),
    /// Offloading, the same results as on the CPU, and cancels inside a prompt or an image
    Gpu(ModelArgs),
}

impl Pack {
    pub fn run(self, json: bool) -> Result {
        let mut report = Report::new(json);
        match self {
            Self::Text(model) => {
                common::run(&Subject::new(&model, STARTER)?, &text::Text, &mut report)
            }
            Self::Tts(model) => {
                let default = default_speaker(&model, &lariat::SpeechOptions::new());
                common::run(&Subject::new(&model, default)?, &tts::Tts, &mut report);
            }
            Self::Stt(pack) => pack.run(&mut report)?,
            Self::Voice(pack) => pack.run(&mut report)?,
            Self::Lifecycle(pack) if pack.abandon => return pack.leave_work_running(),
            Self::Lifecycle(pack) => pack.run(&mut report)?,
            Self::Gpu(model) => gpu::run(&model, &mut report)?,
        }
        report.finish()
    }
}
