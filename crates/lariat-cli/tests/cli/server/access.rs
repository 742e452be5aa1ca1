//! The API key, `Origin`, `Host` and CORS.

use lariat_server::{Config, Server};
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat};

#[test]
fn the_key_guards_all_but_the_page_and_a_bare_health() {
    let rig = Rig::with([("hello", hello())], |config| config.api_key = Some("sesame".into()));
    let request = chat(json!({})).to_string();
    let with = |value| rig.send("POST", CHAT, &[("authorization", value)], request.as_bytes());
    for wrong in ["", "Bearer ", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"] {
        with(wrong).fails(401, "invalid_api_key");
    }
    for path in ["/metrics", "/v1/models", "/v1/models/hello"] {
        assert_eq!(rig.get(path).headers["www-authenticate"], "Bearer");
    }
    assert_eq!(rig.get("/").status, 200);
    assert_eq!(rig.get("/health").ok(), json!({ "status": "ok" }));

    let health = rig.send("GET", "/health", &[("authorization", "bearer sesame")], b"").ok();
    assert_eq!(health["models"][0]["status"], "unloaded");
    with("Bearer sesame").ok();
}

#[test]
fn foreign_origins_and_hosts_are_refused() {
    let rig = Rig::with([("hello", hello())], |config| {
        config.allowed_hosts = vec!["proxy.example".into()]
    });
    let get = |headers: &[(&str, &str)]| rig.send("GET", "/v1/models", headers, b"");
    for origin in ["https://other.example", "null", "http://127.0.0.1:1", "http://localhost"] {
        get(&[("origin", origin)]).fails(403, "foreign_origin");
        let preflight = rig.send("OPTIONS", CHAT, &[("origin", origin)], b"");
        assert!(
            preflight.status == 403
                && !preflight.headers.contains_key("access-control-allow-origin")
        );
    }
    for host in
        ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "10.0.0.1"]
    {
        get(&[("host", host), ("origin", &format!("http://{host}"))]).fails(403, "foreign_host");
        rig.send("GET", "/", &[("host", host)], b"").fails(403, "foreign_host");
    }
    for host in ["localhost:9000", "LOCALHOST", "[::1]:8080", "127.0.0.1", "proxy.example"] {
        get(&[("host", host), ("origin", &format!("http://{host}"))]).ok();
    }
}

#[test]
fn cors_is_granted_to_the_listed_origins_without_waiving_the_key() {
    let origin = "https://app.example";
    let rig = Rig::with([("hello", hello())], |config| {
        (config.cors_origins, config.api_key) = (vec![origin.into()], Some("sesame".into()));
    });
    let asks = [("origin", origin), ("access-control-request-headers", "authorization")];
    let preflight = rig.send("OPTIONS", CHAT, &asks, b"");
    assert_eq!(preflight.status, 204);
    assert_eq!(preflight.headers["access-control-allow-headers"], "authorization");

    let refused = rig.send("GET", "/v1/models", &[("origin", origin)], b"");
    refused.fails(401, "invalid_api_key");
    assert_eq!(refused.headers["access-control-allow-origin"], origin);
    rig.send("GET", "/health", &[("origin", "https://other.example")], b"")
        .fails(403, "foreign_origin");
}

#[test]
fn an_open_address_needs_a_key_or_the_flag() {
    let mut config = Config::default();
    assert!(config.address.ip().is_loopback());
    config.address = "0.0.0.0:0".parse().unwrap();
    assert!(Server::bind(config.clone()).err().unwrap().to_string().contains("--allow-no-key"));
    config.api_key = Some(String::new());
    assert!(config.validate().unwrap_err().to_string().contains("--api-key"));
    config.api_key = Some("sesame".into());
    config.validate().unwrap();
    (config.api_key, config.allow_no_key) = (None, true);
    config.validate().unwrap();
}
