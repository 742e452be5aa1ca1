//! Acts as the page, over pipes. The browser's own tests are in `bindings/browser`.

use std::io::{PipeReader, PipeWriter, Read, Write, pipe};

use serde_json::{Value, json};

struct Page(PipeWriter, PipeReader);

impl Page {
    fn open() -> Self {
        let ((orders, to), (from, replies)) = (pipe().unwrap(), pipe().unwrap());
        std::thread::spawn(move || lariat_web::serve(orders, replies));
        Self(to, from)
    }

    fn send(&mut self, header: Value, json: Value) {
        self.0.write_all(&2_u32.to_le_bytes()).unwrap();
        for part in [header.to_string(), json.to_string()] {
            self.0.write_all(&(part.len() as u32).to_le_bytes()).unwrap();
            self.0.write_all(part.as_bytes()).unwrap();
        }
    }

    fn number(&mut self) -> usize {
        let mut bytes = [0; 4];
        self.1.read_exact(&mut bytes).unwrap();
        u32::from_le_bytes(bytes) as usize
    }

    fn receive(&mut self) -> [Value; 2] {
        assert_eq!(self.number(), 3);
        let [header, json, _samples] = [(); 3].map(|()| {
            let mut part = vec![0; self.number()];
            self.1.read_exact(&mut part).map(|()| part).unwrap()
        });
        [header, json].map(|part| serde_json::from_slice(&part).unwrap())
    }

    fn call(&mut self, id: u32, target: u32, method: &str, request: Value) {
        self.send(
            json!({ "id": id, "order": "start", "target": target, "method": method }),
            request,
        );
        self.send(json!({ "id": id, "order": "read", "count": 1 }), json!({}));
    }
}

#[test]
fn bad_settings_fail_each_use_of_an_engine() {
    let mut page = Page::open();
    page.send(json!({ "id": 1, "order": "engine" }), json!({ "colour": "red" }));
    for id in [2, 3] {
        page.call(id, 1, "close", json!({}));
        let [header, event] = page.receive();
        assert_eq!(header, json!({ "reply": "event", "id": id }));
        assert_eq!(event["failed"]["field"], "colour");
    }
}

#[test]
fn a_new_status_comes_before_the_end_of_the_task_that_caused_it() {
    let mut page = Page::open();
    page.send(json!({ "id": 1, "order": "engine" }), json!({}));
    page.call(2, 1, "close", json!({}));
    let [[first, status], [_, event]] = [page.receive(), page.receive()];
    assert_eq!(first, json!({ "reply": "status", "id": 1 }));
    assert_eq!((&status["done"]["health"], event), (&json!("closed"), json!({ "done": null })));
}

#[test]
fn a_refused_history_is_put_back_and_fails_one_call() {
    let mut page = Page::open();
    page.send(json!({ "id": 1, "order": "engine" }), json!({}));
    page.send(json!({ "id": 2, "order": "session", "engine": 1 }), json!({}));
    for (edit, role) in [(1, "system"), (2, "robot")] {
        let messages = json!({ "messages": [{ "role": role, "content": "Be brief." }] });
        page.send(json!({ "id": 2, "order": "set_history", "edit": edit }), messages);
        let [header, history] = page.receive();
        assert_eq!(
            (&header["edit"], &history["done"][0]["role"]),
            (&json!(edit), &json!("system"))
        );
    }
    page.call(3, 2, "history", json!({}));
    assert_eq!(page.receive()[1]["failed"]["kind"], "InvalidInput");
    page.call(4, 2, "history", json!({}));
    assert_eq!(page.receive()[1]["done"][0]["role"], "system");
}
