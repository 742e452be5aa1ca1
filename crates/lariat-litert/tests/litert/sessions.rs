//! `ChatSession` on a bundle.

use lariat::{ChatSession, Error, Event, FinishReason, Role, Sampling};

use super::{letters, scripted};
use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

#[test]
fn a_session_reuses_its_conversation_and_survives_a_cancel_and_a_save() {
    let engine = scripted();
    let chat = ChatSession::new(&engine).options(greedy(99));
    let first = end(chat.send("hi")).unwrap();
    assert_eq!(first.text, "Hello there!");
    let second = end(chat.send_with("more", &greedy(2))).unwrap().usage;
    assert_eq!(second.cached_tokens, first.usage.prompt_tokens + first.usage.completion_tokens);

    let mut turn = chat.send_with("go", &letters(Sampling::greedy())).blocking();
    turn.find(|event| matches!(event, Event::Text(_)));
    turn.cancel_handle().cancel();
    assert!(matches!(turn.wait(), Ok(_) | Err(Error::Cancelled)));
    end(chat.send_with("again", &greedy(2))).unwrap();
    assert_eq!((chat.history().len(), chat.history()[1].text()), (8, first.text));

    let folder = tempfile::tempdir().unwrap();
    let (file, restored) = (folder.path().join("chat"), ChatSession::new(&engine));
    assert_eq!(end(chat.save(&file)).unwrap(), 0);
    end(restored.restore(&file)).unwrap();
    assert_eq!(restored.history(), chat.history());
}

#[test]
fn a_session_runs_the_tool_and_gives_the_model_its_result() {
    let weather = |place: Place| Ok::<_, String>(format!("Sun in {}.", place.city));
    let chat = ChatSession::new(&scripted()).tool("get_weather", "The weather.", weather);
    // What the tiny model makes of the result is noise, and may be another call.
    let (events, _) = events_and_end(chat.send_with("tool", &greedy(100)));
    assert!(events.iter().any(|event| matches!(event, Event::ToolResult(_))));
    let result = &chat.history()[2];
    assert_eq!((result.role, result.text()), (Role::Tool, "Sun in Seoul.".into()));
}

#[test]
fn a_long_session_is_trimmed_and_goes_on() {
    let chat = ChatSession::new(&scripted()).options(letters(Sampling::greedy()).max_tokens(20));
    let replies: Vec<_> = (0..20).map(|_| end(chat.send("a".repeat(30))).unwrap()).collect();
    assert!(replies.iter().all(|reply| reply.finish_reason == FinishReason::Length));
    assert!(replies.iter().any(|reply| reply.trimmed_messages > 0));
}
