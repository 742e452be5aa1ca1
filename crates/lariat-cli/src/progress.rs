//! Shows progress on stderr: bars on a terminal, and elsewhere a line for each slow step.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use lariat::{Progress, Stage};

use crate::output::note;

/// A phase that is over sooner than this gets no bar, which would only flicker.
const BAR_DELAY: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct ProgressDisplay(Option<Step>);

struct Step {
    stage: Stage,
    item: String,
    done: u64,
    began: Instant,
    bar: Option<ProgressBar>,
}

impl ProgressDisplay {
    pub fn show(&mut self, progress: &Progress) {
        // It comes and goes within `Speak`, whose bar should stay.
        if progress.stage == Stage::Vocode {
            return;
        }
        let on_terminal = io::stderr().is_terminal();
        let in_bytes = matches!(progress.stage, Stage::Download | Stage::Import);
        // A rate limit that follows another starts its count again, and is announced again.
        let is_new_wait =
            |step: &Step| progress.stage == Stage::RateLimit && progress.done <= step.done;
        if self.0.as_ref().is_none_or(|step| {
            (step.stage, &step.item) != (progress.stage, &progress.item) || is_new_wait(step)
        }) {
            self.0 = Some(Step {
                stage: progress.stage,
                item: progress.item.clone(),
                done: progress.done,
                began: Instant::now(),
                bar: None,
            });
            if progress.stage == Stage::Wait {
                note(label(progress));
            } else if progress.stage == Stage::RateLimit {
                let (host, seconds) = (&progress.item, progress.total.unwrap_or_default());
                note(format!("{host} has had too many requests. Trying again in {seconds} s."));
            } else if in_bytes && !on_terminal {
                let size = progress.total.map(|total| format!(" ({})", HumanBytes(total)));
                note(label(progress) + &size.unwrap_or_default());
            }
        }
        let Some(step) = &mut self.0 else { return };
        step.done = progress.done;
        // A recording reports once a window, so a bar that waited would come seconds late.
        let is_listening = progress.stage == Stage::Transcribe && progress.total != Some(step.done);
        if on_terminal
            && progress.stage != Stage::Wait
            && (in_bytes || is_listening || step.began.elapsed() >= BAR_DELAY)
        {
            step.bar.get_or_insert_with(|| new_bar(progress, in_bytes)).set_position(progress.done);
        }
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn label(progress: &Progress) -> String {
    let action = match progress.stage {
        Stage::Wait => "Waiting for another process that has",
        Stage::RateLimit => "Waiting for",
        Stage::Download => "Downloading",
        Stage::Import => "Importing",
        Stage::Load => "Loading",
        Stage::Prefill => "Reading the prompt",
        Stage::Speak => "Speaking",
        Stage::Transcribe => "Transcribing",
        Stage::Encode => "Reading",
        _ => "Working",
    };
    format!("{action} {}", progress.item).trim_end().to_owned()
}

fn new_bar(progress: &Progress, in_bytes: bool) -> ProgressBar {
    let template = match (progress.total, in_bytes) {
        (Some(_), true) => "{msg} {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
        (Some(_), false) => "{msg} {wide_bar} {percent}%",
        (None, true) => "{msg} {spinner} {bytes}, {bytes_per_sec}",
        (None, false) => "{msg} {spinner}",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(progress.total.unwrap_or_default()).with_style(style);
    // A resumed download must not count what it already had as speed.
    let bar = bar.with_message(label(progress)).with_position(progress.done);
    bar.reset_eta();
    bar
}
