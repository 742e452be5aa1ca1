//! The engine's LoRA adapters.

use lariat_core::{Adapter, Error, Monitor, Result, SetAdapters};
use lariat_hub::Resolved;

use crate::task::Composite;
use crate::{Engine, Storage, Task, paths, sniff};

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
        let (composite, engine) = (Composite::new(), self.clone());
        let storage = self.0.storage.clone();
        let fetched = composite.adopt(Self::spawn_blocking(move |monitor| {
            adapters.into_iter().map(|adapter| localize(adapter, &storage, monitor)).collect()
        }));
        composite.clone().task(async move {
            let adapters = composite.follow(fetched, |_| {}).await?;
            composite.follow(engine.run(SetAdapters(adapters)), |_| {}).await.map(drop)
        })
    }
}

fn localize(mut adapter: Adapter, storage: &Storage, monitor: Monitor) -> Result<Adapter> {
    let not_one_file = || {
        Error::invalid(
            "adapter",
            "name one GGUF file; convert a PEFT adapter with llama.cpp's convert_lora_to_gguf.py",
        )
    };
    match storage
        .open()?
        .resolve_checked(&adapter.source, false, monitor, &|_| Err(not_one_file()))?
    {
        Resolved::Files { mut weights, .. } if weights.len() == 1 => {
            sniff::provider_of_file(&weights[0])?;
            adapter.source = paths::absolute(weights.remove(0))?.to_string_lossy().into_owned();
            Ok(adapter)
        }
        _ => Err(not_one_file()),
    }
}
