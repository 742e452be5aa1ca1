//! Carries out a plan.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand_contrib::RngExt;
use lariat_core::{CancelToken, Result};
use rten::{NodeId, RunOptions, Value, ValueOrView};
use rten_tensor::Tensor;
use rten_tensor::prelude::*;

use super::buffers::Buffers;
use super::plan::{Kind, Step};
use super::{Graph, Node, Plan};
use crate::damage::{damaged, guarded};

pub type Values = HashMap<NodeId, Value>;

/// What a run tells, and is told, at each cancel point.
pub struct Watch<'a> {
    pub cancel: &'a CancelToken,
    pub alive: &'a (dyn Fn() + Sync),
}

impl Watch<'_> {
    pub fn check(&self) -> Result<()> {
        (self.alive)();
        self.cancel.check()
    }
}

impl Graph {
    /// Adds the plan's wanted values to `values`, and removes those that it has used up. `amend`
    /// may change what a step has made, before later ones read it.
    pub fn run(
        &self,
        plan: &Plan,
        values: &mut Values,
        random: &mut fastrand::Rng,
        watch: &Watch,
        amend: &(dyn Fn(NodeId, &mut Value) -> Result<()> + Sync),
    ) -> Result<()> {
        self.threads.run(|| {
            let mut buffers = Buffers::default();
            for step in &plan.steps {
                watch.check()?;
                let made = match step.kind {
                    Kind::Operators => self.operators(step, values)?,
                    Kind::Channels => match self.by_channels(step, values, &mut buffers, watch)? {
                        Some(made) => made,
                        None => self.operators(step, values)?,
                    },
                    Kind::Noise(index) => noise(&self.nodes[index], values, random)?,
                    Kind::Recurrence(index) => self.recur(&self.nodes[index], values, watch)?,
                    Kind::Convolution(index) => {
                        self.convolve(step, &self.nodes[index], values, &mut buffers, watch)?
                    }
                };
                step.finished
                    .iter()
                    .filter_map(|input| values.remove(input))
                    .for_each(|value| buffers.give_back(value));
                for (id, mut value) in made {
                    amend(id, &mut value)?;
                    values.insert(id, value);
                }
            }
            Ok(())
        })
    }

    fn operators(&self, step: &Step, values: &mut Values) -> Result<Vec<(NodeId, Value)>> {
        // rten works in place on a value that it owns.
        let owned: Vec<_> =
            step.finished.iter().filter_map(|id| Some((*id, values.remove(id)?.into()))).collect();
        let lent =
            step.inputs.iter().filter_map(|id| Some((*id, values.get(id)?.as_view().into())));
        let made = self.call(lent.chain(owned).collect(), &step.outputs)?;
        Ok(step.outputs.iter().copied().zip(made).collect())
    }

    pub(super) fn call(
        &self,
        inputs: Vec<(NodeId, ValueOrView)>,
        outputs: &[NodeId],
    ) -> Result<Vec<Value>> {
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(&self.threads)));
        guarded(|| self.model.run(inputs, outputs, Some(options)))
    }
}

fn noise(node: &Node, values: &Values, random: &mut fastrand::Rng) -> Result<Vec<(NodeId, Value)>> {
    let like = node.inputs.first().and_then(|id| values.get(id)?.as_tensor_view::<f32>());
    let like = like.ok_or_else(|| damaged("its noise has no shape"))?;
    let mut noise = || Tensor::from_simple_fn(like.shape(), || random.f32_normal(0.0, 1.0)).into();
    Ok(node.outputs.iter().map(|&id| (id, noise())).collect())
}
