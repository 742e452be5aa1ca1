//! The engine's LoRA adapters.

use lariat_core::{Adapter, Error, Job, Monitor, Output, Result};
use lariat_hub::{Resolved, Store};

use crate::task::Relay;
use crate::{Engine, Task, fetch, format};

impl Engine {
    /// Replaces the model's LoRA adapters with these, downloading them if need be. List several to
    /// stack them, and none to remove them all. A change of scale alone loads nothing again.
    ///
    /// Requests made after this task ends use the new set, and earlier ones finish with the old.
    /// After a failure the old set stays. A restarted worker keeps it, and a new model has none.
    ///
    /// ```no_run
    /// # async fn example(engine: lariat::Engine) -> lariat::Result<()> {
    /// use lariat::Adapter;
    ///
    /// engine.set_adapters([Adapter::new("legal.gguf"), Adapter::new("terse.gguf").scale(0.5)]).await?;
    /// engine.set_adapters([]).await
    /// # }
    /// ```
    pub fn set_adapters(&self, adapters: impl IntoIterator<Item = Adapter>) -> Task<()> {
        let adapters: Vec<_> = adapters.into_iter().collect();
        if let Err(error) = Adapter::validate_all(&adapters) {
            return Task::failed(error);
        }
        let (relay, engine) = (Relay::new(), self.clone());
        let fetched = relay.adopt(Self::chore(|monitor| {
            adapters.into_iter().map(|adapter| localize(adapter, monitor)).collect()
        }));
        relay.clone().task(async move {
            let adapters = relay.follow(fetched, |_| {}).await?;
            let applied = engine.run(Job::SetAdapters { adapters }, |output| {
                matches!(output, Output::Adapters(_)).then_some(())
            });
            relay.follow(applied, |_| {}).await
        })
    }
}

fn localize(mut adapter: Adapter, monitor: Monitor) -> Result<Adapter> {
    let not_one_file = || {
        Error::invalid(
            "adapter",
            "name one GGUF file; convert a PEFT adapter with llama.cpp's convert_lora_to_gguf.py",
        )
    };
    match Store::from_env()?
        .resolve_checked(&adapter.source, false, monitor, &|_| Err(not_one_file()))?
    {
        Resolved::Files { mut weights, .. } if weights.len() == 1 => {
            format::runtime_for(&weights[0])?;
            adapter.source = fetch::absolute(weights.remove(0))?.to_string_lossy().into_owned();
            Ok(adapter)
        }
        _ => Err(not_one_file()),
    }
}
