//! How much is reused, on every kind of model.

use lariat_core::{CacheType, LoadSpec, Message, ModelConfig, Usage};
use lariat_fixtures::{Family, ModelFile};

use super::rig::*;

/// A model whose every answer is checked against a cold run.
struct Checked {
    warm: Rig,
    cold: Rig,
    spec: LoadSpec,
    family: Family,
    _file: ModelFile,
}

impl Checked {
    fn new(family: Family, settings: ModelConfig) -> Self {
        let file = family.model().file();
        let spec = spec(&file.path, settings);
        Self { warm: Rig::load(&spec), cold: Rig::load(&spec), spec, family, _file: file }
    }

    #[track_caller]
    fn ask(&mut self, messages: &[Message]) -> Usage {
        let job = chat(messages, &saying("well"));
        let request = self.warm.run(&job);
        self.cold.assert_as_cold(&job, &request, &format!("{:?}", self.family));
        request.usage()
    }

    /// Adds a turn with a question of this length.
    #[track_caller]
    fn turn(&mut self, messages: &mut Vec<Message>, bytes: usize) -> Usage {
        messages.push(Message::user(words(messages.len() as u64, bytes)));
        let usage = self.ask(messages);
        messages.push(Message::assistant("well"));
        usage
    }

    #[track_caller]
    fn assert_reuses(&self, usage: Usage, percent: usize) {
        let is_enough = usage.cached_tokens * 100 > usage.prompt_tokens * percent;
        assert!(is_enough, "{:?}: {usage:?}", self.family);
    }
}

fn each_family() -> impl Iterator<Item = Checked> {
    Family::ALL.into_iter().map(|family| Checked::new(family, ModelConfig::default()))
}

fn system(seed: u64, bytes: usize) -> Vec<Message> {
    vec![Message::system(format!("{seed} {}", words(seed, bytes)))]
}

#[test]
fn turn_4_of_a_chat_of_1700_tokens_reuses_over_90_percent() {
    for mut model in each_family() {
        let mut messages = system(1, 1265);
        let usage = [80; 4].map(|bytes| model.turn(&mut messages, bytes))[3];
        assert!((1690..1710).contains(&usage.prompt_tokens), "{usage:?}");
        model.assert_reuses(usage, 90);
    }
}

#[test]
fn a_prefix_whose_window_another_chat_has_overwritten_is_not_trusted() {
    // With no memory to park in, both chats stay in the cache and contend for its cells.
    for settings in [ModelConfig::default(), ModelConfig::default().cache_ram(0)] {
        let mut model = Checked::new(Family::Gemma3, settings);
        let (a, b) = (words(1, 120), words(2, 1200));
        for text in [&a, &b, &format!("{a}{}", words(3, 400)), &format!("{} and so", &b[..300])] {
            model.ask(&[Message::user(text)]);
        }
    }
}

#[test]
fn editing_or_regenerating_the_last_turn_reuses_what_came_before() {
    for mut model in each_family() {
        let mut messages = system(1, 1500);
        messages.push(Message::user(words(2, 100)));
        model.ask(&messages);
        let again = model.ask(&messages);
        model.assert_reuses(again, 97);
        messages[1] = Message::user("something else");
        let edited = model.ask(&messages);
        model.assert_reuses(edited, 95);
    }
}

#[test]
fn a_restored_chat_reuses_its_cache_when_it_goes_on_and_when_its_last_turn_is_edited() {
    for mut model in each_family() {
        let (folder, mut messages) = (tempfile::tempdir().unwrap(), system(1, 1300));
        for bytes in [200, 100] {
            model.turn(&mut messages, bytes);
        }
        let file = folder.path().join("chat");
        let saved = model.warm.save(&messages, &saying("x"), &file);
        for kept in [messages.len(), messages.len() - 2] {
            model.warm = Rig::load(&model.spec);
            assert_eq!(model.warm.restore(&file), saved);
            let usage = model.ask(&[&messages[..kept], &[Message::user("and now?")]].concat());
            model.assert_reuses(usage, 95);
        }
    }
}

#[test]
fn more_chats_than_slots_or_cells_all_stay_cached() {
    for family in Family::ALL {
        let small = ModelConfig::default().parallel(2).context(1024);
        let mut model = Checked::new(family, small);
        let mut chats = [1, 2, 3, 4].map(|seed| system(seed, 700));
        for messages in &mut chats {
            model.turn(messages, 10);
        }
        for messages in &mut chats {
            let usage = model.turn(messages, 10);
            model.assert_reuses(usage, 90);
        }
    }
}

#[test]
fn the_least_recently_used_chat_gives_way_when_the_budget_is_spent() {
    // A token takes 1.5 KiB, so 1 MiB parks two of these chats. A third is in the slot.
    let tight = ModelConfig::default().parallel(1).cache_ram(1);
    let mut model = Checked::new(Family::Llama, tight);
    let mut chats = [1, 2, 3, 4].map(|seed| system(seed, 200));
    for messages in &mut chats {
        model.turn(messages, 60);
    }
    let [newest, parked, oldest] = [3, 2, 0].map(|at| model.turn(&mut chats[at], 5).cached_tokens);
    assert!(newest > 250 && parked > 250 && oldest < 20, "{newest} {parked} {oldest}");
}

#[test]
fn choices_that_arrive_together_read_their_prompt_once() {
    for mut model in each_family() {
        let job = chat(&[Message::user(words(1, 900))], &saying("well then"));
        let ids = [(); 6].map(|()| model.warm.submit(&job));
        for id in &ids[1..] {
            let request = model.warm.finish(*id);
            model.cold.assert_as_cold(&job, &request, &format!("{:?}", model.family));
            model.assert_reuses(request.usage(), 95);
        }
    }
}

#[test]
fn chats_that_part_inside_a_message_share_it_from_the_third_on() {
    for mut model in each_family() {
        let ask = |ending: &str| [Message::user(words(1, 900) + &ending.repeat(30))];
        let usage = ["a", "b", "c"].map(|ending| model.ask(&ask(ending)))[2];
        model.assert_reuses(usage, 90);
    }
}

#[test]
fn a_cancelled_prefill_keeps_most_of_what_it_had_read() {
    for mut model in each_family() {
        let messages = [Message::user(words(1, 2400))];
        let id = model.warm.submit(&chat(&messages, &saying("well")));
        (0..4).for_each(|_| model.warm.step(&[id]));
        model.warm.cancel_after(&[id], 60);
        assert!(model.warm.finish(id).outcome.unwrap().is_err());
        let usage = model.ask(&messages);
        model.assert_reuses(usage, 40);
    }
}

#[test]
fn a_smaller_cache_type_stays_close_and_saves_smaller_files() {
    let (file, folder) = (Family::Gemma3.model().file(), tempfile::tempdir().unwrap());
    let messages = [Message::user(words(1, 100))];
    let [f16, q8, q4] = [CacheType::F16, CacheType::Q8_0, CacheType::Q4_0].map(|chosen| {
        let mut rig = Rig::load(&spec(&file.path, ModelConfig::default().cache_type(chosen)));
        let first = rig.run(&chat(&messages, &saying("a"))).logprobs[0].logprob;
        let saved = folder.path().join(chosen.to_string());
        assert_eq!(rig.save(&messages, &saying("a"), &saved), rig.restore(&saved));
        (first, saved.metadata().unwrap().len() as f32)
    });
    assert!((q8.0 - f16.0).abs() < 0.2 && (q4.0 - f16.0).abs() < 2.0, "{f16:?} {q8:?} {q4:?}");
    assert!((0.52..0.56).contains(&(q8.1 / f16.1)) && (0.27..0.31).contains(&(q4.1 / f16.1)));
}
