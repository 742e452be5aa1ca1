//! `ChatSession`: its history, and its tool loop.

use std::sync::mpsc;
use std::time::Duration;

use lariat::{ChatSession, Error, ErrorKind, Event, FinishReason, Message, Role, Tool, ToolChoice};
use lariat_fixtures::Parrot;
use serde_json::json;

use crate::support::*;

const CALL: &str =
    "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

fn weather(city: serde_json::Value) -> Tool {
    Tool::new("weather", "", json!({ "properties": { "city": city } }))
}

fn roles(chat: &ChatSession) -> String {
    chat.history().iter().map(|message| format!("{:?}", message.role).remove(0)).collect()
}

#[test]
fn the_starter_completes_a_forced_tool_round_trip() {
    let engine = load(smollm2());
    let chat = ChatSession::new(&engine).tool(
        "get_weather",
        "Gives the weather in a city.",
        |place: Place| Ok::<_, String>(format!("It is 23 degrees in {}.", place.city)),
    );
    let reply = end(chat.send_with(
        "What is the weather in Paris?",
        &greedy(60).tool_choice(ToolChoice::Named("get_weather".into())),
    ))
    .unwrap();
    assert_eq!(
        (roles(&chat), chat.history()[2].text()),
        ("UATA".into(), "It is 23 degrees in Paris.".into())
    );
    assert!(reply.text.contains("23") && reply.usage.cached_tokens > 50, "{reply:?}");
}

#[test]
fn a_turn_is_rolled_back_before_output_and_kept_after_it() {
    let (engine, _file) = parrot(&Parrot::endless());
    let chat = ChatSession::new(&engine).system("s");
    refusal(chat.send("x".repeat(9000)), ErrorKind::ContextExceeded);
    drop(chat.send("dropped"));
    assert_eq!(roles(&chat), "S");

    let mut turn = chat.send("hi").blocking();
    assert_eq!(turn.by_ref().filter(|event| matches!(event, Event::Text(_))).take(3).count(), 3);
    refusal(chat.send("too soon"), ErrorKind::Busy);
    turn.cancel_handle().cancel();
    let next = chat.send_with("again", &greedy(2));
    assert_eq!(turn.wait(), Err(Error::Cancelled));
    assert!(end(next).unwrap().usage.cached_tokens > 20);
    assert_eq!(
        chat.history().iter().map(Message::text).collect::<Vec<_>>(),
        ["s", "hi", "la di la ", "again", "la di "]
    );
}

#[test]
fn a_full_context_drops_whole_turns_and_says_so() {
    let (engine, _file) = parrot_with(&Parrot::agent([CALL]), |config| config.context(1500));
    let chat = ChatSession::new(&engine)
        .system("s")
        .options(greedy(9).tool(weather(json!({ "type": "string" }))));
    let (mut next, mut cuts) = (vec![Message::user("first")], Vec::new());
    for _ in 0..20 {
        let (events, reply) = events_and_end(chat.send(next));
        cuts.extend(events.into_iter().filter_map(|event| {
            if let Event::Trimmed(count) = event { Some(count) } else { None }
        }));
        next = vec![
            Message::tool_result(&reply.unwrap().tool_calls[0].id, "mild"),
            Message::user("more"),
        ];
    }
    assert!((2..8).contains(&cuts.len()) && cuts.iter().all(|count| count % 3 == 0), "{cuts:?}");
    assert_eq!(chat.history().len(), 60);
}

#[test]
fn errors_and_panics_go_back_to_the_model_until_the_round_limit() {
    let (engine, _file) = parrot(&Parrot::agent([CALL]));
    let failing = ChatSession::new(&engine)
        .async_tool("weather", "", async |place: Place| Err::<(), _>(format!("no {}", place.city)));
    let panicking =
        ChatSession::new(&engine).tool("weather", "", |place: Place| -> Result<(), String> {
            panic!("no {}", place.city)
        });
    for chat in [failing, panicking] {
        let (events, outcome) = events_and_end(chat.clone().tool_rounds(2).send("hi"));
        assert_eq!(
            (outcome.unwrap_err().kind(), roles(&chat).as_str()),
            (ErrorKind::Truncated, "UATATAT")
        );
        let results: Vec<_> = events
            .iter()
            .filter_map(|event| {
                if let Event::ToolResult(result) = event { Some(result.text()) } else { None }
            })
            .collect();
        assert!(
            results.len() == 2
                && results
                    .iter()
                    .all(|text| text.starts_with("Error: ") && text.ends_with("no Oslo")),
            "{results:?}"
        );
    }
}

#[test]
fn an_invalid_call_goes_back_to_the_model_and_a_valid_one_without_a_handler_to_the_caller() {
    let (engine, _file) = parrot(&Parrot::agent([CALL]));
    let chat = ChatSession::new(&engine).tool_rounds(1);
    let options = |schema| greedy(9).tool(weather(schema));
    refusal(
        chat.send_with("hi", &options(json!({ "not": { "const": "Oslo" } }))),
        ErrorKind::Truncated,
    );
    assert!(chat.history()[2].text().contains("is invalid"));
    assert_eq!(
        end(chat.send_with("hi", &options(json!({ "type": "string" })))).unwrap().finish_reason,
        FinishReason::ToolCalls
    );
    assert_eq!(chat.history().last().unwrap().role, Role::Assistant);
}

#[test]
fn a_cancel_or_a_deadline_does_not_wait_for_a_stuck_tool() {
    let (engine, _file) = parrot(&Parrot::agent([CALL]));
    let (entered, inside) = mpsc::channel();
    let chat = ChatSession::new(&engine).tool("weather", "", move |_: Place| {
        entered.send(()).map(|()| std::thread::sleep(Duration::MAX))
    });
    let turn = chat.send("hi");
    let handle = turn.cancel_handle();
    let waiter = std::thread::spawn(|| end(turn));
    inside.recv().unwrap();
    handle.cancel();
    assert_eq!((waiter.join().unwrap(), roles(&chat).as_str()), (Err(Error::Cancelled), "UAT"));
    refusal(chat.send("hi").timeout(Duration::from_millis(500)), ErrorKind::TimedOut);
}
