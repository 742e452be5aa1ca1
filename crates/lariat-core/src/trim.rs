//! Drops a conversation's oldest turns until it fits.

use crate::{Error, Message, Result, Role};

/// The most room that trimming frees for the reply, as a share of the context.
const REPLY_SHARE: usize = 4;
/// A conversation of more turns is sized up from its end, so that the cost follows the context.
const TURNS_TRIED_WHOLE: usize = 256;

/// Renders the conversation if it leaves room for a reply, or else a tail of whole turns with
/// every system message. A turn starts at a user message, so a tool result stays with its call.
///
/// A cut spoils the cached prefix, so it goes a quarter further than it must: the next few turns
/// then need none. `render` returns a prompt and its token count, or `ContextExceeded`. The result
/// is the prompt and the number of messages dropped.
pub fn fit_turns<P>(
    messages: &[Message],
    context: usize,
    max_tokens: Option<usize>,
    mut render: impl FnMut(&[Message]) -> Result<(P, usize)>,
) -> Result<(P, usize)> {
    let budget = context - max_tokens.unwrap_or(context).min(context / REPLY_SHARE);
    let later_turns = (0..messages.len()).filter(|&at| messages[at].role == Role::User).skip(1);
    let cuts: Vec<usize> = std::iter::once(0).chain(later_turns).collect();
    let mut render_from = |cut: usize| {
        let system = messages[..cut].iter().filter(|message| message.role == Role::System);
        let kept: Vec<Message> = system.chain(&messages[cut..]).cloned().collect();
        render(&kept).map(|(prompt, tokens)| (prompt, tokens, messages.len() - kept.len()))
    };

    let (mut low, mut high, mut turns) = (0, cuts.len() - 1, TURNS_TRIED_WHOLE);
    while low == 0 && turns < cuts.len() {
        match render_from(cuts[cuts.len() - turns]) {
            Ok((_, tokens, _)) if tokens <= budget => turns *= 2,
            Ok(_) | Err(Error::ContextExceeded { .. }) => low = cuts.len() - turns + 1,
            Err(error) => return Err(error),
        }
    }

    // A binary search over the cuts, which tries the usual case of no cut first.
    let mut probe = if low == 0 { 0 } else { low.midpoint(high) };
    let mut best = None;
    while low < high {
        match render_from(cuts[probe]) {
            Ok((prompt, tokens, dropped)) if tokens <= budget - budget / 4 * probe.min(1) => {
                (high, best) = (probe, Some((prompt, dropped)))
            }
            Ok(_) | Err(Error::ContextExceeded { .. }) => low = probe + 1,
            Err(error) => return Err(error),
        }
        probe = low.midpoint(high);
    }
    best.map_or_else(|| render_from(cuts[high]).map(|(prompt, _, dropped)| (prompt, dropped)), Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each message costs ten tokens, and the reply one.
    fn fit(turns: usize, context: usize) -> Result<(String, usize)> {
        let mut messages = vec![Message::system("S")];
        for turn in 0..turns {
            messages.extend([Message::user(turn.to_string()), Message::assistant("a")]);
        }
        messages.push(Message::user("?"));
        fit_turns(&messages, context, Some(1), |kept| match kept.len() * 10 {
            tokens if tokens >= context => Err(Error::context_exceeded(tokens, context)),
            tokens => Ok((kept.iter().map(Message::text).collect(), tokens)),
        })
    }

    #[test]
    fn keeps_the_system_message_and_leaves_room_for_more_turns() {
        assert_eq!(fit(3, 81), Ok(("S0a1a2a?".into(), 0)));
        assert_eq!(fit(3, 80), Ok(("S1a2a?".into(), 2)));
        assert_eq!(fit(9, 60), Ok(("S8a?".into(), 16)));
        assert_eq!(fit(9, 21), Ok(("S?".into(), 18)));
    }

    #[test]
    fn a_very_long_conversation_is_never_rendered_whole_unless_it_fits() {
        let messages = vec![Message::user("?"); 9999];
        let fit = |context| {
            let mut rendered = 0;
            let fitted = fit_turns(&messages, context, Some(1), |kept| {
                rendered += kept.len();
                Ok((kept.len(), kept.len()))
            });
            (fitted.unwrap().0, rendered)
        };
        let (kept, rendered) = fit(401);
        assert!(kept == 300 && rendered < 5000, "{kept} kept, {rendered} rendered");
        assert_eq!(fit(10_000).0, 9999);
    }

    #[test]
    fn a_last_turn_that_does_not_fit_is_an_error() {
        assert_eq!(fit(3, 20), Err(Error::context_exceeded(20, 20)));
    }
}
