//! Where tokens, passwords and signatures may go.

use std::fs;

use lariat_core::ErrorKind::{Download, InvalidInput, Model};
use lariat_hub::{Settings, Store, redact};

use crate::fixture::*;
use crate::mock::{Fault, Mock, sha256};

fn redirect(location: &str) -> Fault {
    Fault::Status(302, format!("location: {location}\r\n"))
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_origin() {
    let (f, cdn) = (Fixture::new(), Mock::start());
    cdn.put(MODEL, weights(0));
    let signed = format!("{}/files/{MODEL}?signature=SECRET", cdn.url);
    for location in [signed.replace("127.0.0.1", "localhost"), signed] {
        f.mock.fail([redirect("/files/moved"), redirect(&location)]);
        assert!(f.read(REPO) == weights(0));
        f.remove(REPO).unwrap();
    }
    f.resolve(&format!("{}/files/{MODEL}", cdn.url)).unwrap();

    let bearer = format!("Bearer {TOKEN}");
    assert!(f.mock.state().requests.iter().all(|sent| sent.headers["authorization"] == bearer));
    assert_eq!(cdn.downloads().len(), 3);
    assert!(cdn.downloads().iter().all(|sent| !sent.headers.contains_key("authorization")));
}

#[test]
fn an_expired_token_does_not_keep_a_public_repository_from_downloading() {
    let f = Fixture::new();
    f.mock.state().refuse_tokens = true;
    f.mock.fail([redirect(&f.url()), Fault::Drop(40_000)]);
    assert!(f.read(REPO) == weights(0));
    assert_eq!(f.mock.ranges().last().unwrap(), "bytes=40000-");
}

#[test]
fn an_expired_token_is_named_where_a_good_one_is_needed() {
    let gated = "x-error-code: GatedRepo\r\n";
    let closures: [&dyn Fn(&Mock); 3] = [
        &|private| private.state().api_reply = Some((401, "", Vec::new())),
        &|gated_listing| gated_listing.state().mask_hashes = true,
        &|gated_files| gated_files.fail([Fault::Status(401, gated.into())]),
    ];
    for close in closures {
        let f = Fixture::new();
        f.mock.state().refuse_tokens = true;
        close(&f.mock);
        assert_fails(
            f.resolve(REPO),
            Download,
            "HF_TOKEN or the token file, which may have expired",
        );
    }
}

#[test]
fn a_signed_url_is_used_but_never_stored_or_shown() {
    let f = Fixture::new();
    let signed = format!("{}?signature=SECRET", f.url().replace("://", "://user:SECRET@"));
    f.mock.fail([Fault::Drop(10), redirect("/files/gone?signature=SECRET")]);
    assert_fails(f.resolve(&signed), Model, "not found");
    f.mock.fail(vec![Fault::Drop(0); 5]);
    assert_fails(f.resolve(&signed), Download, "tried 5 times");
    let resolved = f.resolve(&signed);
    let sent = &f.mock.downloads()[0];
    assert!(sent.target.ends_with("?signature=SECRET"));
    assert_eq!(sent.headers["authorization"], "Basic dXNlcjpTRUNSRVQ=");

    f.resolve(REPO).unwrap();
    for file in f.find("") {
        let contents = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!format!("{file:?} {contents}").contains("SECRET"), "{file:?}");
    }
    assert!(!format!("{:?} {:?}", f.store, f.store.list()).contains("SECRET"));
    let (listed, _) = &f.listed()[1];
    assert_eq!(f.refresh(listed), resolved);
    assert!(f.remove(listed).unwrap() >= SIZE as u64);
    assert_fails(f.resolve(listed), Download, "full URL");
}

#[test]
fn a_query_is_part_of_the_key_unless_a_hash_names_the_file() {
    let f = Fixture::new();
    let pin = format!("#sha256={}", sha256(&weights(0)));
    for (query, fragment) in [(1, ""), (2, ""), (3, &pin), (4, &pin)] {
        f.resolve(&format!("{}?id={query}{fragment}", f.url())).unwrap();
    }
    assert_eq!(f.mock.downloads().len(), 3);
    f.remove(&f.url()).unwrap();
    assert_eq!(f.listed(), []);
}

#[test]
fn redact_drops_the_user_and_the_query() {
    for (source, printed) in [
        ("https://user:SECRET@host:8443/a.gguf?key=SECRET#SECRET", "https://host:8443/a.gguf"),
        ("https://user:SEC/RE?T@host/a.gguf", "https://host/a.gguf"),
        ("https://host/a@b.gguf?mail=a@SECRET", "https://host/a@b.gguf"),
        ("http://[::1]/a@b", "http://[::1]/a@b"),
        ("hf://SECRET@owner/repo@dev:Q8_0?token=SECRET", "hf://owner/repo@dev:Q8_0"),
        ("models/what?.gguf", "models/what?.gguf"),
    ] {
        assert_eq!(redact(source), printed);
    }
}

#[test]
fn bad_settings_are_refused_without_being_shown() {
    let mut settings = Settings::new("lariat", "hub");
    settings.token = Some("SECRET\nSECRET".into());
    assert_fails(Store::new(settings.clone()), InvalidInput, "HF_TOKEN");
    settings.endpoint = "ftp://user:SECRET@host".into();
    assert_fails(Store::new(settings), InvalidInput, "HF_ENDPOINT");
}
