//! What requests must have in common to share the KV cache.

use std::path::Path;
use std::sync::Arc;

use lariat_core::{Adapter, CancelToken, RequestId, Result};

use crate::Header;
use crate::ffi::{Lora, Model};

/// Only requests with equal values can share cells, so a change empties the cache.
#[derive(Clone, Default, PartialEq)]
pub struct CacheCompatibility {
    pub adapters: Adapters,
    /// A reproducible request has the cache to itself, since rounding depends on what else is there.
    pub alone: Option<RequestId>,
}

/// Adapters with their weights. Those are freed once no request and no context uses them.
#[derive(Clone, Default)]
pub struct Adapters {
    pub listed: Vec<Adapter>,
    /// One for each that is listed.
    pub weights: Vec<(Arc<Lora>, f32)>,
}

impl Adapters {
    /// Loads `wanted`, whose sources are paths, reusing the weights that this set has.
    pub fn changed_to(
        &self,
        wanted: &[Adapter],
        model: &Arc<Model>,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let mut next = Self::default();
        for adapter in wanted {
            cancel.check()?;
            // llama.cpp would keep only the first scale of one that is listed twice.
            if let Some(at) = next.position(adapter) {
                next.listed[at].scale += adapter.scale;
                next.weights[at].1 += adapter.scale;
                continue;
            }
            let path = Path::new(&adapter.source);
            let weights = match self.position(adapter) {
                Some(at) => Arc::clone(&self.weights[at].0),
                None => Arc::new(Header::read(path).and_then(|_| Lora::load(path, model))?),
            };
            next.listed.push(adapter.clone());
            next.weights.push((weights, adapter.scale));
        }
        cancel.check().map(|()| next)
    }

    fn position(&self, adapter: &Adapter) -> Option<usize> {
        self.listed.iter().position(|listed| listed.source == adapter.source)
    }
}

impl PartialEq for Adapters {
    fn eq(&self, other: &Self) -> bool {
        self.weights.len() == other.weights.len()
            && self
                .weights
                .iter()
                .zip(&other.weights)
                .all(|(a, b)| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1)
    }
}
