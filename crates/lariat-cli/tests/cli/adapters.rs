//! LoRA adapters in a worker process.

use lariat::{Adapter, Engine, EngineConfig, ModelConfig};
use lariat_fixtures::{Gguf, ModelFile, Parrot};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// The parrot says "a", and this makes it begin with "b" instead.
fn files() -> (ModelFile, ModelFile) {
    let mut adapter = Gguf::default();
    adapter
        .text("general.architecture", "llama")
        .text("general.type", "adapter")
        .text("adapter.type", "lora");
    adapter.tensor("output.weight.lora_a", 32, 2, |_, channel| f32::from(channel == 0));
    adapter.tensor("output.weight.lora_b", 2, 261, |token, _| {
        9.0 * f32::from(token == usize::from(b'b'))
    });
    (Parrot::saying(["a"]).file(), ModelFile::new(&adapter.bytes()))
}

#[test]
fn the_flag_takes_a_scale() {
    let (model, adapter) = files();
    for (scale, expected) in [("", "b\n"), ("=0", "a\n")] {
        let flag = format!("--lora={}{scale}", adapter.path.display());
        assert_eq!(
            run(&mut with_model(&["run", "hi", "--max-tokens", "1", &flag], &model.path), "").ok(),
            expected
        );
    }
}

#[test]
fn a_restarted_worker_has_the_adapters_and_a_new_model_has_none() {
    let (model, adapter) = files();
    let config = ModelConfig::from(model.path.clone()).threads(1);
    let engine = Engine::load_with(config.clone(), EngineConfig::new().worker_executable(BINARY))
        .blocking()
        .wait()
        .unwrap();
    let said = || {
        engine
            .chat_with("hi", &lariat::TextOptions::new().max_tokens(1))
            .blocking()
            .wait()
            .unwrap()
            .text
    };
    engine.set_adapters([Adapter::from(adapter.path.as_path())]).blocking().wait().unwrap();
    kill_process(Pid::from_raw(engine.worker_pid().unwrap() as i32).unwrap(), Signal::KILL)
        .unwrap();
    eventually(|| engine.worker_pid().is_none());
    assert_eq!(said(), "b");
    engine.set_model(config).blocking().wait().unwrap();
    assert_eq!(said(), "a");
}
