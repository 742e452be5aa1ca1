use lariat_core::*;
pub fn fetch(m: &ModelConfig, _: Monitor) -> Result<LoadSpec> {
    let p = std::path::PathBuf::from(&m.source);
    Ok(LoadSpec {
        runtime: crate::format::runtime_for(&p)?,
        weights: vec![p],
        projector: None,
        threads: m.threads,
        context: m.context,
        parallel: m.parallel,
        device: m.device,
    })
}
