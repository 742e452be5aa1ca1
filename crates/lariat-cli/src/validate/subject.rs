//! The engine that a pack checks.

use lariat::{Engine, EngineConfig, Isolation, ModelConfig, Task};

use super::report::Verdict;
use crate::driver::Driver;
use crate::failure::Result;
use crate::model_args::ModelArgs;

pub struct Subject {
    pub engine: Engine,
    pub model: ModelConfig,
    pub config: EngineConfig,
    pub driver: Driver,
}

impl Subject {
    pub fn new(args: &ModelArgs, default: &str) -> Result<Self> {
        let config = args.engine_config();
        let model = args.model_config(default)?;
        Ok(Self { engine: Engine::new(config.clone()), model, config, driver: args.driver() })
    }

    /// A new, empty engine for the same model.
    pub fn sibling(&self, config: EngineConfig) -> Self {
        Self {
            engine: Engine::new(config.clone()),
            model: self.model.clone(),
            config,
            driver: self.driver,
        }
    }

    pub fn in_process(&self) -> bool {
        self.config.isolation == Isolation::Process
    }

    pub fn load(&self) -> Verdict {
        let began = std::time::Instant::now();
        self.driver.wait(self.engine.set_model(self.model.clone()))?;
        let model = self.engine.model().unwrap_or_default();
        Ok(format!("{} on {:?} in {:.2?}", model.name, model.device, began.elapsed()))
    }

    pub fn outcome<T>(&self, task: Task<T>) -> lariat::Result<T> {
        task.timeout(self.driver.timeout).blocking().wait()
    }

    pub fn close(&self) -> Verdict {
        self.engine.close().blocking().wait()?;
        Ok("cleanup was verified".into())
    }
}
