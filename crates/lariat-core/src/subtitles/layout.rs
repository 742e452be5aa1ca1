//! Chooses where cues and lines break, by the least total cost.

use super::pieces::{Boundary, Piece, width};
use super::{GAP, LONGEST_CUE, SHORTEST_CUE};

/// No cue stays up through a longer silence, which would show words well before they are spoken.
const LONGEST_PAUSE: u64 = 1_500;
/// Pieces of no width fit without end, so this bounds the search.
const MOST_PIECES: usize = 200;
/// The cost of each cue. It keeps short sentences that follow at once from being shown apart.
const CUE: f64 = 5.0;
/// The cost of a cue that the next one leaves no time at all.
const FLASH: f64 = 80.0;
/// The cost of two lines of which one is empty.
const IMBALANCE: f64 = 6.0;

/// The pieces of one cue, by index. With one line, `second_line` is `end`.
#[derive(Clone, Copy)]
pub struct Layout {
    pub start: usize,
    pub second_line: usize,
    pub end: usize,
}

pub fn choose(pieces: &[Piece], line_width: u64) -> Vec<Layout> {
    // For each index, the cheapest way to lay out the pieces before it, and the last cue of that.
    let mut best =
        vec![(f64::INFINITY, Layout { start: 0, second_line: 0, end: 0 }); pieces.len() + 1];
    best[0].0 = 0.0;
    for start in 0..pieces.len() {
        for end in start + 1..=pieces.len().min(start + MOST_PIECES) {
            let shown = &pieces[start..end];
            let Some((upper, lines)) = lines(shown, line_width).filter(|_| may_share(shown)) else {
                break;
            };
            let cost = best[start].0 + lines + cue_cost(shown, pieces.get(end));
            if cost < best[end].0 {
                best[end] = (cost, Layout { start, second_line: start + upper, end });
            }
        }
    }
    let before = |layout: &Layout| Some(best[layout.start].1);
    let backwards = std::iter::successors(Some(best[pieces.len()].1), before);
    let mut layouts: Vec<_> = backwards.take_while(|layout| layout.end > 0).collect();
    layouts.reverse();
    layouts
}

/// Whether the last piece may join the others in their cue.
fn may_share(shown: &[Piece]) -> bool {
    let [.., before, last] = shown else { return true };
    last.end - shown[0].start <= LONGEST_CUE
        && last.start - before.end <= LONGEST_PAUSE
        && before.boundary != Boundary::Language
}

fn cue_cost(shown: &[Piece], next: Option<&Piece>) -> f64 {
    let Some(next) = next else { return CUE };
    let available = (next.start - shown[0].start).saturating_sub(GAP);
    let missing = SHORTEST_CUE.saturating_sub(available) as f64 / SHORTEST_CUE as f64;
    CUE + 2.0 * break_cost(&shown[shown.len() - 1]) + FLASH * missing
}

/// The pieces in the upper line and the cost of that, unless two lines are too few.
fn lines(shown: &[Piece], line_width: u64) -> Option<(usize, f64)> {
    // The end of a sentence or a clause is a break that was passed over, unless a line ends there.
    let passed = |piece: &Piece| match piece.boundary {
        Boundary::Sentence => 12.0,
        Boundary::Clause => 1.0,
        _ => 0.0,
    };
    let all_passed: f64 = shown[..shown.len() - 1].iter().map(passed).sum();
    let whole = width(shown);
    let (mut best, mut upper) = ((whole <= line_width).then_some((shown.len(), all_passed)), 0);
    for (index, pair) in shown.windows(2).enumerate() {
        upper += width(&pair[..1]);
        let space = width(pair) - width(&pair[..1]) - width(&pair[1..]);
        let lower = whole - upper - space;
        let imbalance = IMBALANCE * (upper.abs_diff(lower) as f64 / line_width as f64).powi(2);
        let cost = 2.0 + all_passed - passed(&pair[0]) * 0.6 + break_cost(&pair[0]) + imbalance;
        if upper.max(lower) <= line_width && best.is_none_or(|(_, least)| cost < least) {
            best = Some((index + 1, cost));
        }
        upper += space;
    }
    best
}

fn break_cost(before: &Piece) -> f64 {
    match before.boundary {
        Boundary::Language | Boundary::Sentence => 0.0,
        Boundary::Clause => 1.0,
        Boundary::Phrase => 3.0,
        Boundary::Word => 6.0,
        Boundary::Tight => 12.0,
    }
}
