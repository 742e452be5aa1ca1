//! The results of a pack's checks.

use std::fmt::Debug;

use lariat::ErrorKind;
use serde::Serialize;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::output::{print_json, print_line};

/// A check's detail if it passed.
pub type Verdict<T = String> = std::result::Result<T, Problem>;

#[derive(Debug, PartialEq)]
pub enum Problem {
    Fail(String),
    /// It could not run, for this reason.
    Skip(String),
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Fail(error.to_string())
    }
}

/// Passes or fails with the same detail.
pub fn judge(holds: bool, detail: impl Into<String>) -> Verdict {
    if holds { Ok(detail.into()) } else { Err(Problem::Fail(detail.into())) }
}

/// Passes if `outcome` is an error of this kind.
pub fn expect_error<T: Debug>(outcome: lariat::Result<T>, kind: ErrorKind) -> Verdict {
    match outcome {
        Err(error) if error.kind() == kind => Ok(error.to_string()),
        Err(error) => {
            Err(Problem::Fail(format!("expected {kind:?}, but got {:?}: {error}", error.kind())))
        }
        Ok(_) => Err(Problem::Fail(format!("expected {kind:?}, but it succeeded"))),
    }
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: &'static str,
    detail: String,
}

pub struct Report {
    checks: Vec<Check>,
    json: bool,
    /// Set once a failure leaves nothing to run the later checks on.
    pub blocked_by: Option<&'static str>,
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { checks: Vec::new(), json, blocked_by: None }
    }

    /// Runs a check and records it. True if it passed.
    pub fn check(&mut self, name: &str, check: impl FnOnce() -> Verdict) -> bool {
        if crate::interrupt::is_exiting() {
            return false;
        }
        let verdict = self
            .blocked_by
            .map_or_else(check, |earlier| Err(Problem::Skip(format!("{earlier} failed"))));
        let (status, detail) = match verdict {
            Ok(detail) => ("pass", detail),
            Err(Problem::Fail(detail)) => ("fail", detail),
            Err(Problem::Skip(detail)) => ("skip", detail),
        };
        if !self.json {
            // A closed stdout shows in `finish`.
            let _ = print_line(format!("{status}  {name:<31} {detail}"));
        }
        self.checks.push(Check { name: name.into(), status, detail });
        status == "pass"
    }

    /// A check without which the later ones are skipped.
    pub fn require(&mut self, name: &'static str, check: impl FnOnce() -> Verdict) {
        if !self.check(name, check) {
            self.blocked_by.get_or_insert(name);
        }
    }

    pub fn finish(self) -> Result {
        if crate::interrupt::is_exiting() {
            return Err(lariat::Error::Cancelled.into());
        }
        let count = |status| self.checks.iter().filter(|check| check.status == status).count();
        if self.json {
            print_json(&json!({ "checks": self.checks }))?;
        } else {
            print_line(format!(
                "\nPassed {}, failed {}, skipped {}.",
                count("pass"),
                count("fail"),
                count("skip")
            ))?;
        }
        match count("fail") {
            0 => Ok(()),
            failed => Err(Failure::Checks(failed)),
        }
    }
}
