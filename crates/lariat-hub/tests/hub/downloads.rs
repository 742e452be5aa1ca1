//! Transfers that go wrong, and the cache without a network.

use std::fs;
use std::time::Duration;

use lariat_core::ErrorKind::{Download, Model};

use crate::fixture::*;
use crate::mock::{Fault, sha256};

fn for_hub_and_url(test: impl Fn(&Fixture, &str)) {
    test(&Fixture::new(), REPO);
    let fixture = Fixture::new();
    test(&fixture, &fixture.url());
}

#[test]
fn a_connection_that_drops_at_40_percent_resumes() {
    for_hub_and_url(|f, source| {
        f.mock.fail([Fault::Drop(40_000)]);
        assert!(f.read(source) == weights(0));
        assert_eq!(f.mock.ranges(), ["", "bytes=40000-"]);
        assert!(f.find(".incomplete").is_empty() && f.find(".validator").is_empty());
    });
}

#[test]
fn drops_that_make_progress_do_not_use_up_the_retries() {
    let f = Fixture::new();
    f.mock.fail(vec![Fault::Drop(1000); 12]);
    assert!(f.read(REPO) == weights(0));
}

#[test]
fn a_stalled_read_times_out_and_is_tried_again() {
    let f = Fixture::new();
    f.mock.fail([Fault::Stall(40_000)]);
    let store = f.store_with(|settings| settings.stall_timeout = Duration::from_millis(500));
    assert!(fs::read(&paths(store.resolve(REPO, false, quiet()))[0]).unwrap() == weights(0));
}

#[test]
fn a_200_in_reply_to_a_range_restarts() {
    for_hub_and_url(|f, source| {
        f.mock.fail([Fault::Drop(40_000), Fault::IgnoreRange]);
        assert!(f.read(source) == weights(0));
        assert_eq!(f.mock.ranges(), ["", "bytes=40000-"]);
    });
}

#[test]
fn a_changed_etag_restarts_even_if_the_server_sends_the_range() {
    let f = Fixture::new();
    f.mock.fail([Fault::Drop(40_000), Fault::Replace(weights(1))]);
    assert!(f.read(&f.url()) == weights(1));
    assert_eq!(f.mock.ranges(), ["", "bytes=40000-", ""]);
}

#[test]
fn a_file_that_changed_between_two_pulls_restarts() {
    let f = Fixture::new();
    f.mock.fail([Fault::Drop(40_000), Fault::Status(403, String::new())]);
    assert_fails(f.resolve(&f.url()), Download, "denied");
    f.mock.put(MODEL, weights(1));
    assert!(f.read(&f.url()) == weights(1));
}

#[test]
fn without_a_validator_or_a_hash_nothing_is_resumed() {
    let f = Fixture::new();
    f.mock.state().omit_etag = true;
    f.mock.fail([Fault::Drop(40_000)]);
    assert!(f.read(&f.url()) == weights(0));
    assert_eq!(f.mock.ranges(), ["", ""]);
}

#[test]
fn a_wrong_hash_leaves_no_file() {
    let f = Fixture::new();
    f.mock.put("config.json", "{}");
    let pinned = format!("{}#sha256={}", f.url(), sha256(&weights(0)));
    for source in [REPO, "hf://owner/repo/config.json", &pinned] {
        f.mock.fail([Fault::Corrupt]);
        assert_fails(f.resolve(source), Download, "hash");
        assert!(f.find(".incomplete").is_empty());
        assert_fails(f.offline().resolve(source, false, quiet()), Download, "HF_HUB_OFFLINE");
        f.resolve(source).unwrap();
    }
}

#[test]
fn a_damaged_partial_is_downloaded_again() {
    for length in [40_000, SIZE, SIZE + 1] {
        let f = Fixture::new();
        f.mock.fail([Fault::Drop(10), Fault::Status(403, String::new())]);
        f.resolve(REPO).unwrap_err();
        fs::write(&f.find(".incomplete")[0], vec![7; length]).unwrap();
        assert!(f.read(REPO) == weights(0));
    }
}

#[test]
fn a_cached_file_that_was_cut_is_downloaded_again() {
    for_hub_and_url(|f, source| {
        fs::write(&paths(f.resolve(source))[0], "cut").unwrap();
        assert!(!f.listed()[0].1);
        assert!(f.read(source) == weights(0));
    });
}

#[test]
fn retries_and_redirects_are_limited() {
    let f = Fixture::new();
    f.mock.fail(vec![Fault::Status(503, String::new()); 5]);
    assert_fails(f.resolve(REPO), Download, "503 Service Unavailable (tried 5 times)");
    f.mock.fail(vec![Fault::Status(302, "location: /files/loop\r\n".into()); 11]);
    assert_fails(f.resolve(REPO), Download, "more than 10 redirects");
    f.mock.fail(vec![Fault::Status(429, "retry-after: 0\r\n".into()); 4]);
    assert!(f.read(REPO) == weights(0));
}

#[test]
fn refusals_name_their_cause_and_leave_nothing() {
    let f = Fixture::new();
    for (status, headers, body, kind, cause) in [
        (401, "x-error-code: GatedRepo\r\n", vec![], Download, "gated"),
        (401, "", vec![], Download, "HF_TOKEN"),
        (403, "", vec![], Download, "denied"),
        (404, "", vec![], Model, "not found"),
        (404, "x-error-code: RevisionNotFound\r\n", vec![], Model, "no such revision"),
        (200, "", b"<html>".to_vec(), Download, "JSON"),
        (200, "", br#"{"sha":"../x"}"#.to_vec(), Download, "invalid commit"),
        (200, "", vec![b' '; 9 << 20], Download, "over 8 MiB"),
    ] {
        f.mock.state().api_reply = Some((status, headers, body));
        assert_fails(f.resolve(REPO), kind, cause);
    }
    assert_fails(f.resolve(&format!("{}.typo", f.url())), Model, "not found");
    assert_eq!(f.listed(), []);
}

#[test]
fn a_listed_name_that_leaves_the_folder_is_refused() {
    for name in ["../../../x.gguf", "a/../../x.gguf", "/x.gguf", "..\\x.gguf"] {
        let f = Fixture::with_files(&[MODEL, name]);
        assert_fails(f.resolve(REPO), Download, "unsafe file name");
        assert!(f.find("").is_empty());
    }
}

#[test]
fn a_cached_model_needs_no_network() {
    for_hub_and_url(|f, source| {
        assert_fails(f.offline().resolve(source, false, quiet()), Download, "HF_HUB_OFFLINE");
        assert!(f.mock.state().requests.is_empty());
        let resolved = f.resolve(source);
        f.mock.state().requests.clear();
        assert_eq!(f.resolve(source), resolved);
        assert_eq!(f.offline().resolve(source, true, quiet()), resolved);
        assert!(f.mock.state().requests.is_empty());
    });
}

#[test]
fn only_a_refresh_that_succeeds_replaces_the_model() {
    for_hub_and_url(|f, source| {
        f.resolve(source).unwrap();
        f.mock.put(MODEL, weights(1));
        f.mock.fail([Fault::Drop(10), Fault::Status(403, String::new())]);
        f.refresh(source).unwrap_err();
        assert!(f.read(source) == weights(0));
        f.refresh(source).unwrap();
        assert!(f.read(source) == weights(1));
    });
}

#[test]
fn a_new_commit_reuses_the_blobs_it_shares() {
    let f = Fixture::new();
    f.resolve(REPO).unwrap();
    f.mock.put("model-Q8_0.gguf", "larger");
    f.resolve("hf://owner/repo:Q8_0").unwrap();
    f.offline().resolve(REPO, false, quiet()).unwrap();
    f.refresh(REPO).unwrap();
    assert_eq!(f.mock.downloads().len(), 2);
}

#[test]
fn a_snapshot_that_another_tool_fetched_in_part_is_not_complete() {
    for keeps_listing in [true, false] {
        let f = Fixture::with_files(&["config.json", "model.safetensors", "chat_template.jinja"]);
        let template = f.checkpoint(REPO).dir.join("chat_template.jinja");
        fs::remove_file(template.canonicalize().unwrap()).unwrap();
        if !keeps_listing {
            fs::remove_dir_all(f.store.hub_cache().join("models--owner--repo/trees")).unwrap();
        }
        assert_fails(f.offline().resolve(REPO, false, quiet()), Download, "HF_HUB_OFFLINE");
        assert_eq!(f.listed(), [(REPO.into(), false)]);
        f.resolve(REPO).unwrap();
        assert!(template.is_file());
        assert_eq!(f.mock.downloads().len(), 4);
    }
}

#[test]
fn a_model_that_is_refused_by_name_is_not_downloaded() {
    for_hub_and_url(|f, source| {
        let store = f
            .store_with(|_| ())
            .checking_files(|file| Err(lariat_core::Error::invalid("cpu", file.display())));
        let refusal = store.resolve(source, false, quiet()).unwrap_err();
        assert!(refusal.to_string().contains(MODEL), "{refusal}");
        assert!(f.mock.downloads().is_empty());
    });
}
