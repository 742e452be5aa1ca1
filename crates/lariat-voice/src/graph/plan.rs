//! Cuts a graph into steps of a few milliseconds.

use std::collections::{HashMap, HashSet};

use rten::NodeId;

use super::{Graph, NOISE, Node};

pub const POINTWISE: &[&str] =
    &["Add", "Sub", "Mul", "Div", "Pow", "Sin", "LeakyRelu", "Relu", "Tanh", "Sigmoid"];
const BY_CHANNEL: &[&str] = &["ReduceMean", "Sqrt", "Pad"];
/// A step ends after each of these.
const COSTLY: &[&str] = &["Conv", "ConvTranspose", "MatMul", "LSTM", "STFT", "Resize"];

/// How to get some of a graph's values from others.
pub struct Plan {
    pub(super) steps: Vec<Step>,
    /// How many times of its input, on either side, the last value can depend on through convolutions.
    pub reach: usize,
    /// How many times that value has for each of the input's.
    pub upsampling: usize,
}

#[derive(Default)]
pub(super) struct Step {
    pub kind: Kind,
    pub inputs: Vec<NodeId>,
    /// What rten is asked for, and later steps need.
    pub outputs: Vec<NodeId>,
    /// The inputs that no later step needs.
    pub finished: Vec<NodeId>,
}

#[derive(Default, Clone, Copy)]
pub(super) enum Kind {
    #[default]
    Operators,
    /// Operators that may treat each channel by itself.
    Channels,
    /// The node of this index.
    Noise(usize),
    /// The node of this index.
    Recurrence(usize),
    /// The node of this index, with the pointwise operators that lead up to it.
    Convolution(usize),
}

impl Graph {
    /// The steps from `given` to `wanted`. One ends at each `wanted` value.
    pub fn plan(&self, given: &[NodeId], wanted: &[NodeId]) -> Plan {
        let (mut groups, mut pending) = (Vec::new(), Vec::new());
        // For each value, its times for one of the input's, and its reach.
        let mut scales = HashMap::<NodeId, (f64, f64)>::new();
        for index in self.order(given, wanted) {
            let node = &self.nodes[index];
            let known = node.inputs.iter().filter_map(|input| scales.get(input));
            let (mut rate, mut reach) =
                known.fold((1.0_f64, 0.0_f64), |most, one| (most.0.max(one.0), most.1.max(one.1)));
            if let Some(convolution) = &node.convolution {
                reach += convolution.padding[0].max(convolution.padding[1]) as f64 / rate;
                rate *= convolution.stride as f64;
                let leading = self.take_leading(&mut pending, node);
                groups.extend([
                    (Kind::Operators, std::mem::take(&mut pending)),
                    (Kind::Convolution(index), leading),
                ]);
            } else if node.operator == NOISE {
                groups.extend([
                    (Kind::Operators, std::mem::take(&mut pending)),
                    (Kind::Noise(index), Vec::new()),
                ]);
            } else if !node.recurrence.is_empty() && self.has_cancel_points {
                groups.extend([
                    (Kind::Operators, std::mem::take(&mut pending)),
                    (Kind::Recurrence(index), Vec::new()),
                ]);
            } else {
                pending.push(index);
                let is_wanted = node.outputs.iter().any(|output| wanted.contains(output));
                if is_wanted || (self.has_cancel_points && COSTLY.contains(&node.operator.as_str()))
                {
                    groups.push((Kind::Operators, std::mem::take(&mut pending)));
                }
            }
            scales.extend(node.outputs.iter().map(|&output| (output, (rate, reach))));
        }
        // Over an upsampled signal, or one that is normalised, one pass takes as long as a step should.
        let is_long = |&index: &usize| {
            let Node { operator, inputs, .. } = &self.nodes[index];
            operator == "ReduceMean"
                || inputs.iter().any(|input| scales.get(input).is_some_and(|scale| scale.0 > 1.0))
        };
        let is_by_channel = |&index: &usize| {
            let node = &self.nodes[index];
            node.is_pointwise || BY_CHANNEL.contains(&node.operator.as_str())
        };
        let mut steps = Vec::new();
        let mut needed: HashSet<_> = wanted.iter().copied().collect();
        for (kind, nodes) in groups.iter().rev() {
            if !matches!(kind, Kind::Operators)
                || !self.has_cancel_points
                || !nodes.iter().any(is_long)
            {
                steps.push(self.step(*kind, nodes, &mut needed));
                continue;
            }
            for alike in nodes.chunk_by(|one, next| is_by_channel(one) && is_by_channel(next)).rev()
            {
                let kind = if is_by_channel(&alike[0]) { Kind::Channels } else { Kind::Operators };
                steps.push(self.step(kind, alike, &mut needed));
            }
        }
        steps.retain(|step| !matches!(step.kind, Kind::Operators) || !step.outputs.is_empty());
        steps.reverse();
        let (rate, reach) =
            wanted.last().and_then(|value| scales.get(value)).unwrap_or(&(1.0, 0.0));
        Plan { steps, reach: reach.ceil() as usize, upsampling: *rate as usize }
    }

    /// The nodes that are needed, depth first, which keeps few values alive at once.
    fn order(&self, given: &[NodeId], wanted: &[NodeId]) -> Vec<usize> {
        let outputs = self
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(index, node)| node.outputs.iter().map(move |&output| (output, index)));
        let makers: HashMap<_, _> = outputs.filter(|(output, _)| !given.contains(output)).collect();
        let unvisited = |values: &[NodeId]| {
            values
                .iter()
                .rev()
                .filter_map(|value| Some((*makers.get(value)?, false)))
                .collect::<Vec<_>>()
        };
        let (mut stack, mut seen, mut order) = (unvisited(wanted), HashSet::new(), Vec::new());
        while let Some((index, has_inputs)) = stack.pop() {
            if has_inputs {
                order.push(index);
            } else if seen.insert(index) {
                stack.push((index, true));
                stack.extend(unvisited(&self.nodes[index].inputs));
            }
        }
        order
    }

    /// Takes the pointwise nodes that lead to `convolution`, and to no other `pending` node.
    fn take_leading(&self, pending: &mut Vec<usize>, convolution: &Node) -> Vec<usize> {
        let (mut inside, mut outside): (HashSet<_>, _) =
            (convolution.inputs.iter().collect(), HashSet::new());
        let mut leading = Vec::new();
        for &index in pending.iter().rev() {
            let node = &self.nodes[index];
            let leads = node.is_pointwise
                && node
                    .outputs
                    .iter()
                    .all(|output| inside.contains(output) && !outside.contains(output));
            if leads { &mut inside } else { &mut outside }.extend(&node.inputs);
            leading.extend(leads.then_some(index));
        }
        pending.retain(|index| !leading.contains(index));
        leading
    }

    /// Steps are made from the last to the first, and `needed` has what the later ones read.
    fn step(&self, kind: Kind, nodes: &[usize], needed: &mut HashSet<NodeId>) -> Step {
        let made: HashSet<_> = nodes.iter().flat_map(|&index| &self.nodes[index].outputs).collect();
        let own = match kind {
            Kind::Operators | Kind::Channels => None,
            Kind::Noise(index) | Kind::Recurrence(index) | Kind::Convolution(index) => Some(index),
        };
        let mut step = Step { kind, ..Step::default() };
        step.outputs.extend(made.iter().copied().filter(|output| needed.contains(output)));
        for input in nodes.iter().chain(&own).flat_map(|&index| &self.nodes[index].inputs) {
            if !made.contains(input) && !step.inputs.contains(input) {
                step.inputs.push(*input);
                step.finished.extend(needed.insert(*input).then_some(input));
            }
        }
        step
    }
}
