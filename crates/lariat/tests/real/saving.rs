//! Saved chats.

use lariat::{ChatSession, ErrorKind, Message, Part, ToolCall};
use lariat_fixtures::Parrot;
use tempfile::TempDir;

use crate::support::*;

#[test]
fn a_restored_chat_carries_on_from_its_cache_as_the_original_does() {
    let (folder, options) = (TempDir::new().unwrap(), greedy(8).logprobs(0).speculation(false));
    let file = folder.path().join("chat");
    let original = ChatSession::new(&load(smollm2())).options(options.clone());
    let first = end(original.send("My cat is called Miso.")).unwrap().usage;
    let saved = end(original.save(&file)).unwrap();
    assert!(saved >= first.prompt_tokens);

    let copy = ChatSession::new(&load(smollm2())).options(options);
    assert_eq!(end(copy.restore(&file)).unwrap().cached_tokens, saved);
    let [expected, got] =
        [original, copy].map(|chat| end(chat.send("What is my cat called?")).unwrap());
    assert_eq!((got.usage, got.logprobs), (expected.usage, expected.logprobs));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_history_opens_when_the_cache_cannot_and_damage_to_it_is_named() {
    let ((engine, _file), (other, _other_file)) =
        (parrot(&Parrot::saying(["one"])), parrot(&Parrot::saying(["two"])));
    let (folder, chat) = (TempDir::new().unwrap(), ChatSession::new(&engine));
    let file = folder.path().join("chat");
    end(chat.send("hi")).unwrap();
    end(chat.save(&file)).unwrap();
    let (bytes, history) = (std::fs::read(&file).unwrap(), chat.history());
    let open = |engine, bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        let copy = ChatSession::new(engine);
        end(copy.restore(&file)).inspect(|_| assert_eq!(copy.history(), history))
    };
    let flipped = |at: usize| [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat();

    assert!(open(&other, &bytes).unwrap().cache_skipped.unwrap().contains("another model"));
    for damaged in [flipped(bytes.len() - 9), bytes[..bytes.len() - 9].to_vec()] {
        assert!(open(&engine, &damaged).unwrap().cache_skipped.unwrap().contains("damaged"));
    }
    for (damaged, cause) in [
        (flipped(30), "damaged"),
        (flipped(19), "damaged"),
        (bytes[..10].to_vec(), "cut short"),
        (flipped(0), "not a saved chat"),
        (flipped(8), "newer"),
    ] {
        assert!(open(&engine, &damaged).unwrap_err().to_string().contains(cause));
    }
    refusal(chat.save(folder.path().join("no/such/folder")), ErrorKind::InvalidInput);
}

#[test]
fn a_file_holds_no_cells_of_another_chat() {
    let ((engine, _file), folder) = (parrot(&Parrot::saying(["ok"])), TempDir::new().unwrap());
    let chat = ChatSession::new(&engine).system("shared");
    end(engine.chat([Message::system("shared"), Message::user("secret".repeat(50))])).unwrap();
    assert!((7..30).contains(&end(chat.save(folder.path().join("chat"))).unwrap()));
}

#[test]
fn version_1_opens_whole() {
    let mut asked = Message::assistant("Let me see.");
    (asked.reasoning, asked.tool_calls) = ("hmm".into(), vec![ToolCall::new("id", "f", "{}")]);
    let mut question = Message::user("é").image(vec![1, 2]).audio(vec![3]);
    question.content.push(Part::Audio(lariat::Pcm::new(vec![0.5], 16_000).into()));
    let history = [Message::system("s"), question, asked, Message::tool_result("id", "done")];

    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    let chat = ChatSession::new(&engine);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/chat-v1.lariat");
    assert_eq!(end(chat.restore(sample)).unwrap().model, "model");
    assert_eq!(chat.history(), history);
}

#[test]
fn version_1_with_a_cache_carries_on_from_it() {
    let (engine, _file) = parrot(&Parrot::saying(["Hello", " there", "!"]));
    let chat = ChatSession::new(&engine);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/chat-v1-cached.lariat");
    let restored = end(chat.restore(sample)).unwrap();
    assert_eq!((restored.cache_skipped, chat.history().len()), (None, 3));
    let reply = end(chat.send("Again.")).unwrap();
    assert_eq!(reply.text, "Hello there!");
    assert!(reply.usage.cached_tokens > "Be brief.My cat is called Miso.".len());
}
