//! A grammar as a flat list of rules. Groups and repetitions are rules too, so nothing that reads
//! it has to recurse.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Char(char),
    /// An index into [`Rules::classes`].
    Class(usize),
    Token(u32),
    /// Any token but this one.
    OtherToken(u32),
    Rule(usize),
    /// Matches no text at all, like the class `[z-a]`.
    Nothing,
}

impl Symbol {
    pub fn rule(&self) -> Option<usize> {
        if let Self::Rule(rule) = self { Some(*rule) } else { None }
    }
}

pub enum Body {
    Choice(Vec<Vec<Symbol>>),
    Repeat { item: Symbol, min: u32, max: Option<u32> },
}

impl Body {
    pub fn alternatives(&self) -> &[Vec<Symbol>] {
        if let Self::Choice(alternatives) = self { alternatives } else { &[] }
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        let repeated = if let Self::Repeat { item, .. } = self { Some(item) } else { None };
        self.alternatives().iter().flatten().chain(repeated)
    }
}

pub struct Rules {
    pub bodies: Vec<Body>,
    /// Each is a regular expression for one character.
    pub classes: Vec<String>,
    class_indexes: HashMap<String, usize>,
}

impl Rules {
    pub const ROOT: usize = 0;

    pub fn new() -> Self {
        let bodies = vec![Body::Choice(Vec::new())];
        Self { bodies, classes: Vec::new(), class_indexes: HashMap::new() }
    }

    /// The index of a new rule with no alternatives yet.
    pub fn reserve(&mut self) -> usize {
        self.bodies.push(Body::Choice(Vec::new()));
        self.bodies.len() - 1
    }

    pub fn add(&mut self, body: Body) -> Symbol {
        self.bodies.push(body);
        Symbol::Rule(self.bodies.len() - 1)
    }

    pub fn repeat(&mut self, sequence: Vec<Symbol>, min: u32, max: Option<u32>) -> Symbol {
        let body = match (min, max, sequence.as_slice()) {
            // As a choice, it shows a rule that ends in itself, as `list ::= item list?` does.
            (0, Some(1), _) => Body::Choice(vec![sequence, Vec::new()]),
            (_, _, &[item]) => Body::Repeat { item, min, max },
            _ => Body::Repeat { item: self.add(Body::Choice(vec![sequence])), min, max },
        };
        self.add(body)
    }

    /// One character that is in these ranges of code points or, if negated, in none of them.
    pub fn class(&mut self, is_negated: bool, ranges: &[(u32, u32)]) -> Symbol {
        const SCALARS: [(u32, u32); 2] = [(0, 0xD7FF), (0xE000, 0x10_FFFF)];
        let listed: String = (ranges.iter())
            .flat_map(|&(low, high)| SCALARS.map(|(first, last)| (low.max(first), high.min(last))))
            .filter(|(low, high)| low <= high)
            .map(|(low, high)| format!("\\x{{{low:X}}}-\\x{{{high:X}}}"))
            .collect();
        let regex = match (is_negated, listed.as_str()) {
            (false, "") => return Symbol::Nothing,
            (true, "") => "(?s:.)".to_owned(),
            (false, _) => format!("[{listed}]"),
            (true, _) => format!("[^{listed}]"),
        };
        Symbol::Class(*self.class_indexes.entry(regex).or_insert_with_key(|regex| {
            self.classes.push(regex.clone());
            self.classes.len() - 1
        }))
    }

    /// The rules that the root reaches. Each comes after those that it uses, unless they form a cycle.
    pub fn in_use(&self) -> Vec<usize> {
        let graph = self.graph(|body| body.symbols().filter_map(Symbol::rule).collect());
        let order = DfsPostOrder::new(&graph, NodeIndex::new(Self::ROOT));
        order.iter(&graph).map(NodeIndex::index).collect()
    }

    /// The tokens that the rules in use ask for, or rule out.
    pub fn named_tokens(&self) -> BTreeSet<u32> {
        let symbols = self.in_use().into_iter().flat_map(|rule| self.bodies[rule].symbols());
        let named = |symbol: &Symbol| match symbol {
            Symbol::Token(id) | Symbol::OtherToken(id) => Some(*id),
            _ => None,
        };
        symbols.filter_map(named).collect()
    }

    /// The groups of rules that lead back to themselves through the last symbols of alternatives.
    pub fn tail_cycles(&self) -> Vec<Vec<usize>> {
        let graph = self.graph(|body| {
            body.alternatives().iter().filter_map(|sequence| sequence.last()?.rule()).collect()
        });
        (kosaraju_scc(&graph).into_iter())
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))
            .map(|group| group.into_iter().map(NodeIndex::index).collect())
            .collect()
    }

    /// An upper bound on how many characters any one rule requires. A rule that never ends makes
    /// it `usize::MAX`.
    pub fn longest_required_text(&self) -> usize {
        /// Each pass can only lower the bounds, and real grammars settle in two.
        const PASSES: usize = 8;
        let (order, mut shortest) = (self.in_use(), vec![usize::MAX; self.bodies.len()]);
        for &rule in order.iter().cycle().take(PASSES * order.len()) {
            let length = |symbol: &Symbol| match symbol {
                Symbol::Rule(rule) => shortest[*rule],
                Symbol::Nothing => usize::MAX,
                _ => 1,
            };
            shortest[rule] = match &self.bodies[rule] {
                Body::Repeat { item, min, .. } => length(item).saturating_mul(*min as usize),
                Body::Choice(alternatives) => (alternatives.iter())
                    .map(|sequence| sequence.iter().map(length).fold(0, usize::saturating_add))
                    .fold(usize::MAX, usize::min),
            };
        }
        order.iter().map(|&rule| shortest[rule]).fold(0, usize::max)
    }

    fn graph(&self, targets: impl Fn(&Body) -> Vec<usize>) -> DiGraph<(), ()> {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = self.bodies.iter().map(|_| graph.add_node(())).collect();
        for (&node, body) in nodes.iter().zip(&self.bodies) {
            graph.extend_with_edges(targets(body).into_iter().map(|target| (node, nodes[target])));
        }
        graph
    }
}
