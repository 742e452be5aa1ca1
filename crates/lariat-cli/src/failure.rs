//! How a command fails, and the exit code for each way.

use std::io;
use std::process::ExitCode;

use lariat::{Error, ErrorKind};
use serde_json::json;

use crate::interrupt;
use crate::output::{note, print_json};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Lariat(#[from] Error),
    /// The command line or the input is wrong.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The checks have printed their own report.
    #[error("{0} of the checks failed")]
    Checks(usize),
}

impl Failure {
    pub fn report(self, json: bool) -> ExitCode {
        if interrupt::is_exiting() {
            return interrupt::EXIT_CODE.into();
        }
        let kind = match &self {
            // The reader, such as `head`, has all that it wanted.
            Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Lariat(error) => Some(error.kind()),
            Self::Usage(_) => Some(ErrorKind::InvalidInput),
            Self::Io(_) | Self::Checks(_) => None,
        };
        self.print();
        if json && !matches!(self, Self::Checks(_)) {
            let _ = print_json(&json!({ "error": { "kind": kind, "message": self.to_string() } }));
        }
        match kind {
            Some(ErrorKind::InvalidInput | ErrorKind::ContextExceeded | ErrorKind::Unsupported) => {
                2.into()
            }
            _ => ExitCode::FAILURE,
        }
    }

    pub fn print(&self) {
        note(format!("error: {self}"));
        if let Self::Lariat(Error::WorkerLost { log_tail, .. }) = self
            && !log_tail.is_empty()
        {
            note(format!("The worker's last output:\n{log_tail}"));
        }
    }
}
