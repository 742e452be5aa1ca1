//! Replies of 429. A long wait is cancelled as soon as it has been announced.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use lariat_core::ErrorKind::Download;
use lariat_core::{CancelToken, Error, Monitor, Progress, Result, Stage};

use crate::fixture::*;
use crate::mock::Fault;

fn limited(headers: &str) -> Fault {
    Fault::Status(429, format!("{headers}\r\n"))
}

/// The outcome and its waits' reports. A wait of over `patience` seconds is cancelled.
fn pull(f: &Fixture, source: &str, patience: u64) -> (Result<()>, Vec<Progress>) {
    let (cancel, waits) = (&CancelToken::default(), Mutex::new(Vec::new()));
    let report = &|progress: Progress| {
        if progress.stage == Stage::RateLimit {
            if progress.total > Some(patience) {
                cancel.cancel();
            }
            waits.lock().unwrap().push(progress);
        }
    };
    let outcome = f.store.resolve(source, true, Monitor { cancel, report }).map(drop);
    (outcome, waits.into_inner().unwrap())
}

fn wait(done: u64, total: u64) -> Progress {
    Progress::new(Stage::RateLimit, "127.0.0.1", done, Some(total))
}

#[test]
fn the_wait_is_what_the_headers_ask_and_a_cancel_ends_it() {
    for (headers, seconds) in [
        (
            "RateLimit: \"api\";r=0;t=55\r\nRateLimit-Policy: \"fixed window\";\"api\";q=500;w=300",
            56,
        ),
        ("ratelimit: \"resolvers\"; t = 300 ; r = 0", 301),
        ("ratelimit: \"day\";r=9;t=80000, \"api\";r=0;t=20\r\nratelimit: \"x\";r=0;t=40", 41),
        ("ratelimit: \"api\";r=7;t=55\r\nretry-after: 90", 90),
        ("ratelimit: \"api\";r=0;t=soon\r\nretry-after: 600", 600),
    ] {
        let f = Fixture::new();
        let expected = (Err(Error::Cancelled), vec![wait(0, seconds)]);
        for source in [REPO, &f.url()] {
            f.mock.fail([limited(headers)]);
            assert_eq!(pull(&f, source, 0), expected, "{headers}");
        }
        assert_eq!(f.mock.downloads().len(), 2);
    }
}

#[test]
fn the_api_is_waited_for_too() {
    let f = Fixture::new();
    f.mock.state().api_reply = Some((429, "RateLimit: \"api\";r=0;t=55\r\n", Vec::new()));
    assert_eq!(pull(&f, REPO, 0), (Err(Error::Cancelled), vec![wait(0, 56)]));
    assert_eq!(f.mock.state().requests.len(), 1);
}

#[test]
fn a_download_resumes_after_the_wait() {
    let f = Fixture::new();
    f.mock.fail([Fault::Drop(40_000), limited("ratelimit: \"resolvers\";r=0;t=1")]);
    assert_eq!(pull(&f, REPO, 2), (Ok(()), vec![wait(0, 2), wait(1, 2)]));
    assert_eq!(f.mock.ranges(), ["", "bytes=40000-", "bytes=40000-"]);
    assert!(f.read(REPO) == weights(0));
}

#[test]
fn waits_of_over_ten_minutes_in_all_are_refused_at_once() {
    let f = Fixture::new();
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for headers in [
        "ratelimit: \"api\";r=0;t=600".to_owned(),
        format!("ratelimit: \"api\";r=0;t={}", u64::MAX),
        format!("retry-after: {tomorrow}"),
    ] {
        f.mock.fail([limited(&headers)]);
        let (outcome, waits) = pull(&f, REPO, 0);
        assert_fails(outcome, Download, "waits at most 600 s");
        assert_eq!(waits, []);
    }
    f.mock.fail([limited("retry-after: 1"), limited("retry-after: 600")]);
    assert_fails(pull(&f, REPO, 1).0, Download, "try again in 600 s");
}

#[test]
fn a_limit_that_never_lifts_suggests_a_token() {
    let f = Fixture::new();
    f.mock.fail(vec![limited("retry-after: 0"); 5]);
    let anonymous = f.store_with(|settings| settings.token = None);
    let cause = "429 Too Many Requests; a valid HF_TOKEN raises the limit (tried 5 times)";
    assert_fails(anonymous.resolve(REPO, false, quiet()), Download, cause);
}
