//! Storage that is set in code.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use lariat::{Adapter, Engine, EngineConfig, ErrorKind, ModelConfig, Storage, SystemInfo};
use lariat_fixtures::{Parrot, SMOLLM2};
use tempfile::TempDir;

use crate::support::*;

/// A server with `/model.gguf` and nothing else, and the head of each request that it gets.
fn server() -> (String, mpsc::Receiver<String>) {
    let (listener, (send, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let (address, model) = (listener.local_addr().unwrap(), Parrot::saying(["Hi"]).bytes());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let (status, body) = if head.starts_with("GET /model.gguf") {
                (200, &model[..])
            } else {
                (404, &[][..])
            };
            let _ = send.send(head.to_lowercase());
            let length = body.len();
            let reply = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
            );
            connection.write_all(&[reply.as_bytes(), body].concat()).unwrap();
        }
    });
    (format!("http://{address}"), heads)
}

#[test]
fn a_folder_holds_all_that_is_fetched_and_is_used_offline() {
    let (folder, (address, requests)) = (TempDir::new().unwrap(), server());
    let (storage, source) = (Storage::in_folder(&folder), format!("{address}/model.gguf"));
    assert!(SystemInfo::detect_with(&storage).unwrap().hub_cache.starts_with(&folder));
    assert!(end(storage.pull(&source)).unwrap()[0].starts_with(&folder));
    assert_eq!(end(storage.list()).unwrap()[0].source, source);
    assert!(requests.try_iter().count() > 0);

    let config = EngineConfig::new().storage(storage.clone().offline(true));
    let engine = end(Engine::load_with(ModelConfig::new(&source).threads(1), config)).unwrap();
    assert_eq!(end(engine.chat("hi")).unwrap().text, "Hi");
    let adapter = engine.set_adapters([Adapter::new(format!("{address}/adapter.gguf"))]);
    assert!(refusal(adapter, ErrorKind::Download).contains("offline"));
    // Other tests have put this one in the environment's cache.
    assert!(refusal(engine.set_model(SMOLLM2), ErrorKind::Download).contains("offline"));
    assert_eq!(requests.try_iter().count(), 0);

    assert!(end(storage.remove(&source)).unwrap() > 0 && end(storage.list()).unwrap().is_empty());
}

#[test]
fn an_endpoint_gets_only_the_token_that_was_set_with_it() {
    let (folder, (address, requests)) = (TempDir::new().unwrap(), server());
    let storage = Storage::in_folder(&folder).endpoint(address).offline(false);
    for (storage, is_sent) in [(storage.clone(), false), (storage.token("hf_secret"), true)] {
        assert!(end(storage.pull("hf://owner/repo")).is_err());
        let head = requests.try_iter().collect::<Vec<_>>().remove(0);
        assert_eq!(head.contains("authorization"), is_sent, "{head}");
        assert_eq!(head.contains("bearer hf_secret"), is_sent);
        assert!(!format!("{storage:?}").contains("hf_secret"));
    }
}

#[test]
fn a_bad_setting_is_named_as_it_was_set() {
    assert_invalid(Storage::new().endpoint("ftp://hub").list(), "storage.endpoint");
    assert_invalid(Storage::new().token("a\nb").list(), "storage.token");
    assert_invalid(Storage::new().home("").list(), "storage.home");
}
