//! Compiles GBNF for llguidance.
//!
//! llguidance has a greedy lexer in front of its parser, and GBNF has no lexer. Making a lexeme of
//! a part of a grammar would change the language: `[a-z]+` would swallow the `"ing"` after it. So
//! a grammar without recursion is one lexeme, and any other has a lexeme for each character.

mod lark;
#[cfg(test)]
mod oracle;
mod rewrite;
mod rules;
mod syntax;

use llguidance::ParserFactory;
use rules::{Rules, Symbol};
use syntax::Tokens;

use super::Guide;

/// A regular expression has a copy of a rule for each use. It may have this many symbols in all.
const MAX_REGEX_SYMBOLS: usize = 1 << 20;
const MAX_REGEX_DEPTH: usize = 200;
/// llguidance works out all the text that is forced at once, so that must be short.
const LONGEST_FORCED_TEXT: usize = 4096;
/// llguidance's compiler recurses along a chain of rules. Only touched pages cost memory.
const STACK_BYTES: usize = 8 << 20;
const STACK_BYTES_A_RULE: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };

/// `named` finds the token with a spelling. An error gives the cause, and the line if it has one.
pub fn compile(
    source: &str,
    named: &dyn Fn(&str) -> Option<u32>,
    factory: &ParserFactory,
) -> Result<Guide, String> {
    let trie = factory.tok_env().tok_trie();
    let count = trie.vocab_size() as u32;
    let mut rules = syntax::parse(source, &Tokens { count, named })?;
    let can_force =
        rules.named_tokens().is_empty() && rules.longest_required_text() <= LONGEST_FORCED_TEXT;
    let start = |lark: String, depth: usize| {
        let stack = STACK_BYTES + STACK_BYTES_A_RULE * depth;
        let mut guide = on_stack_of(stack, || Guide::compile(factory, &lark))?;
        (guide.spells_controls, guide.can_force) = (true, can_force);
        Ok::<_, String>(guide)
    };
    let regular = is_small_and_regular(&rules).then(|| lark::one_lexeme(&rules));
    let mut guide = match regular.map(|lark| start(lark, MAX_REGEX_DEPTH)) {
        Some(Ok(guide)) => guide,
        _ => {
            rewrite::remove_right_recursion(&mut rules);
            rewrite::factor_prefixes(&mut rules);
            let lark = lark::lexeme_a_character(&rules, trie.eos_tokens(), count);
            start(lark, rules.bodies.len())?
        }
    };
    let has_start = guide.mask().is_ok_and(|mask| !mask.is_zero());
    has_start.then_some(guide).ok_or_else(|| "no text matches it".into())
}

fn on_stack_of<T: Send>(
    bytes: usize,
    work: impl FnOnce() -> Result<T, String> + Send,
) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(bytes).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| format!("it is too large to compile: {error}"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn is_small_and_regular(rules: &Rules) -> bool {
    // A rule that has no measure when it is used is part of a cycle.
    let mut measures = vec![None; rules.bodies.len()];
    for rule in rules.in_use() {
        let (mut size, mut depth) = (1, 1);
        for symbol in rules.bodies[rule].symbols() {
            let measure = match symbol {
                Symbol::Rule(used) => measures[*used],
                Symbol::Token(_) | Symbol::OtherToken(_) => None,
                _ => Some((1, 0)),
            };
            let Some((its_size, its_depth)) = measure else { return false };
            (size, depth) = (size + its_size, usize::max(depth, its_depth + 1));
            if size > MAX_REGEX_SYMBOLS || depth > MAX_REGEX_DEPTH {
                return false;
            }
        }
        measures[rule] = Some((size, depth));
    }
    true
}
