//! Rewrites rules into forms that cost an Earley parser little, with the same language.

use std::collections::{BTreeSet, HashMap};

use super::rules::{Body, Rules, Symbol};

/// The most symbols that removing right recursion may add. Cycles beyond that stay as they are.
const MAX_ADDED_SYMBOLS: usize = 1 << 17;
/// A choice among this few is not worth factoring.
const FEW_ALTERNATIVES: usize = 8;

/// GBNF forbids left recursion, so grammars repeat with right recursion. That costs an Earley
/// parser one item for each repetition so far, at every character, where left recursion costs one.
///
/// The rules of a cycle are the states of an automaton. For a state at which the cycle is entered,
/// this makes one rule for each state: the text that leads from the entry to there.
pub fn remove_right_recursion(rules: &mut Rules) {
    let cycles = rules.tail_cycles();
    let places: HashMap<usize, (usize, usize)> = (cycles.iter().enumerate())
        .flat_map(|(cycle, states)| {
            states.iter().enumerate().map(move |(state, &rule)| (rule, (cycle, state)))
        })
        .collect();
    let next_state = |cycle: usize, sequence: &[Symbol]| {
        let &(its_cycle, state) = places.get(&sequence.last()?.rule()?)?;
        (its_cycle == cycle).then_some(state)
    };

    let mut entries = BTreeSet::from([Rules::ROOT]);
    for rule in rules.in_use() {
        let Some(&(cycle, _)) = places.get(&rule) else {
            entries.extend(rules.bodies[rule].symbols().filter_map(Symbol::rule));
            continue;
        };
        for sequence in rules.bodies[rule].alternatives() {
            let end = sequence.len() - usize::from(next_state(cycle, sequence).is_some());
            entries.extend(sequence[..end].iter().filter_map(Symbol::rule));
        }
    }

    let mut room = MAX_ADDED_SYMBOLS;
    for (cycle, states) in cycles.iter().enumerate() {
        let moves: Vec<_> =
            states.iter().map(|&rule| rules.bodies[rule].alternatives().to_vec()).collect();
        let size: usize = moves.iter().flatten().map(|sequence| sequence.len() + 1).sum();
        for (entry, &rule) in states.iter().enumerate().filter(|(_, rule)| entries.contains(rule)) {
            let Some(left) = room.checked_sub(size) else { break };
            room = left;
            let first = rules.bodies.len();
            let (mut paths, mut exits) = (vec![Vec::new(); states.len()], Vec::new());
            paths[entry].push(Vec::new());
            for (state, alternatives) in moves.iter().enumerate() {
                for sequence in alternatives {
                    let mut path = [&[Symbol::Rule(first + state)], sequence.as_slice()].concat();
                    match next_state(cycle, sequence) {
                        Some(next) => {
                            path.pop();
                            paths[next].push(path);
                        }
                        None => exits.push(path),
                    }
                }
            }
            // A cycle with no way out is a reply that goes on until its limit.
            if exits.is_empty() {
                exits.push(vec![Symbol::Rule(first + entry), Symbol::Nothing]);
            }
            rules.bodies.extend(paths.into_iter().map(Body::Choice));
            rules.bodies[rule] = Body::Choice(exits);
        }
    }
}

/// Turns each wide choice into a tree of common prefixes, so that a list of words costs one item
/// for each letter that can come next, and not one for each word.
pub fn factor_prefixes(rules: &mut Rules) {
    for rule in rules.in_use() {
        let mut sorted = match &mut rules.bodies[rule] {
            Body::Choice(wide) if wide.len() > FEW_ALTERNATIVES => std::mem::take(wide),
            _ => continue,
        };
        sorted.sort_unstable();
        sorted.dedup();
        // Each is a rule to fill, its sequences, and how many of their symbols are already matched.
        let mut branches = vec![(rule, sorted.as_slice(), 0)];
        while let Some((branch, sequences, depth)) = branches.pop() {
            let mut alternatives = Vec::new();
            for group in sequences.chunk_by(|a, b| a.get(depth) == b.get(depth)) {
                let (first, last) = (&group[0][depth..], &group[group.len() - 1][depth..]);
                let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
                let mut prefix = first[..shared].to_vec();
                if group.len() > 1 {
                    let rest = rules.reserve();
                    prefix.push(Symbol::Rule(rest));
                    branches.push((rest, group, depth + shared));
                }
                alternatives.push(prefix);
            }
            rules.bodies[branch] = Body::Choice(alternatives);
        }
    }
}
