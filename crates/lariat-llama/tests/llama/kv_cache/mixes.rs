//! Random mixes of everything that cuts or copies a sequence.
//!
//! `LARIAT_SEEDS=100` tries more seeds than the usual few.

use fastrand::Rng;
use lariat_core::{
    Error, Generated, Job, LoadSpec, Message, ModelConfig, Output, RequestId, TextOptions,
};
use lariat_fixtures::{Family, NoiseModel, gemma4_projector, picture};

use super::rig::*;

const CHATS: usize = 4;
const ROUNDS: usize = 14;

struct Chat {
    messages: Vec<Message>,
    template: Option<String>,
}

impl Chat {
    /// Chats start with one of two system messages, so that they have prefixes in common.
    fn new(random: &mut Rng) -> Self {
        let system = [words(1, 150), words(2, 330)][random.usize(..2)].clone();
        let template = random.bool().then(|| PLAIN_TEMPLATE.into());
        Self { messages: vec![Message::system(system)], template }
    }

    fn options(&self, reply: &str) -> TextOptions {
        let mut options = saying(reply).trim(true);
        options.template.clone_from(&self.template);
        options
    }

    /// Ends the history with a question: a new one, an edited one, or the last one again.
    fn ask(&mut self, random: &mut Rng) {
        let turns = (self.messages.len() - 1) / 2;
        match random.usize(..8) {
            0 if turns > 0 => drop(self.messages.pop()),
            1 | 2 if turns > 0 => {
                self.messages.truncate(2 + 2 * random.usize(..turns));
                let old = self.messages.pop().unwrap().text();
                let edited =
                    [&old[..random.usize(..old.len())], &words(random.u64(..), 9)].concat();
                self.messages.push(Message::user(edited));
            }
            3 => {
                let image = picture(40, 32, random.u32(..3));
                self.messages.push(Message::user(words(random.u64(..), 20)).image(image));
            }
            _ => self.messages.push(Message::user(words(random.u64(..), random.usize(2..260)))),
        }
    }
}

/// What the mixes came to, to show that they tried what they are meant to.
#[derive(Debug, Default)]
struct Tally {
    reused: usize,
    drafted: usize,
    trimmed: usize,
    cancelled: usize,
    restored: usize,
}

fn mix(family: Family, seed: u64, tally: &mut Tally) {
    let (file, projector) =
        (NoiseModel { window: 64, ..family.model() }.file(), gemma4_projector());
    let (mut random, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let settings = (ModelConfig::default().image_tokens(80).context(1200))
        .parallel([3, 1, 4, 2][seed as usize % 4])
        // Plenty, so little that things are dropped all the time, and none.
        .cache_ram([64, 1, 0, 64, 1][seed as usize % 5]);
    let spec = LoadSpec { projector: Some(projector.path.clone()), ..spec(&file.path, settings) };
    let (mut warm, mut cold) = (Rig::load(&spec), Rig::load(&spec));
    let mut chats: Vec<_> = (0..CHATS).map(|_| Chat::new(&mut random)).collect();

    for round in 0..ROUNDS {
        let mut sent = Vec::new();
        random.shuffle(&mut chats);
        for chat in chats.iter_mut().take(random.usize(1..=3)) {
            if random.usize(..12) == 0 {
                *chat = Chat::new(&mut random);
            }
            chat.ask(&mut random);
            let mut reply = String::new();
            for _choice in 0..[1, 1, 1, 2][random.usize(..4)] {
                // The longest outgrows the cells that are set aside for a reply.
                let length = if random.usize(..16) == 0 { 320 } else { random.usize(2..40) };
                reply = words(random.u64(..), length);
                let job = super::rig::chat(&chat.messages, &chat.options(&reply));
                sent.push((warm.submit(&job), job));
            }
            chat.messages.push(Message::assistant(reply));
        }
        // Passes are sized by the clock, so the number of steps varies. With a generator of their
        // own, the steps do not change the chats that a seed gives.
        run_unevenly(&mut warm, &mut random.fork());
        check(
            &mut warm,
            &mut cold,
            sent,
            tally,
            &format!("{family:?}, seed {seed}, round {round}"),
        );

        if random.usize(..4) == 0 {
            let (chat, file) = (&chats[0], folder.path().join("chat"));
            let saved = warm.save(&chat.messages, &chat.options("x"), &file);
            if random.bool() {
                warm = Rig::load(&spec);
            }
            if saved > 0 {
                assert_eq!(warm.restore(&file), saved);
                tally.restored += 1;
            }
        }
    }
}

/// Steps the requests to their ends. Some are paused for a while, which lets others take their
/// place, and some are cancelled in the middle of a pass.
fn run_unevenly(rig: &mut Rig, random: &mut Rng) {
    let some = |ids: Vec<RequestId>, random: &mut Rng| {
        let kept: Vec<_> = ids.iter().copied().filter(|_| random.usize(..3) > 0).collect();
        if kept.is_empty() { ids } else { kept }
    };
    if random.usize(..3) == 0 {
        let nodes = 1 << random.usize(5..13);
        rig.cancel_after(&some(rig.unfinished(), random), random.usize(nodes..2 * nodes));
    }
    while !rig.unfinished().is_empty() {
        let awake = some(rig.unfinished(), random);
        for _ in 0..random.usize(1..20) {
            let mut runnable = rig.unfinished();
            runnable.retain(|id| awake.contains(id));
            if !runnable.is_empty() {
                rig.step(&runnable);
            }
        }
    }
}

fn check(warm: &mut Rig, cold: &mut Rig, sent: Vec<(RequestId, Job)>, tally: &mut Tally, at: &str) {
    for (id, job) in sent {
        let request = warm.finish(id);
        match request.outcome.as_ref().unwrap() {
            Ok(Output::Reply(Generated { reply, .. })) => {
                tally.reused += reply.usage.cached_tokens;
                tally.drafted += reply.usage.shortcut_tokens;
                tally.trimmed += reply.trimmed_messages;
            }
            Err(Error::Cancelled) => tally.cancelled += 1,
            other => panic!("{at}: {other:?}"),
        }
        cold.assert_as_cold(&job, &request, at);
    }
}

fn mixes(family: Family) {
    let seeds = std::env::var("LARIAT_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut tally = Tally::default();
    (0..seeds).for_each(|seed| mix(family, seed, &mut tally));
    let Tally { reused, drafted, trimmed, cancelled, restored } = tally;
    assert!(reused > 5000 && trimmed.min(cancelled).min(restored) > 0, "{tally:?}");
    let takes_drafts_back = matches!(family, Family::Llama | Family::Gemma3 | Family::Qwen3Moe);
    assert_eq!(drafted > 0, takes_drafts_back);
}

#[test]
fn on_full_attention() {
    mixes(Family::Llama);
}

#[test]
fn on_a_sliding_window() {
    mixes(Family::Gemma3);
}

#[test]
fn on_a_delta_net_hybrid() {
    mixes(Family::Qwen35);
}

#[test]
fn on_a_convolution_hybrid() {
    mixes(Family::Lfm2);
}

#[test]
fn on_a_recurrent_model() {
    mixes(Family::Mamba2);
}

#[test]
fn on_a_mixture_of_experts() {
    mixes(Family::Qwen3Moe);
}
