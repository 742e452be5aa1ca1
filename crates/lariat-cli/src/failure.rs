//! How a command fails, and the exit code for each way.

use std::io;
use std::process::ExitCode;

use lariat::{Error, ErrorKind};
use serde_json::{Value, json};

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
    /// Each has been reported.
    #[error("{failed} of the {all} files failed")]
    Files { failed: usize, all: usize, is_bad_input: bool },
    /// Its cause has been reported.
    #[error("the last turn failed")]
    LastTurn,
}

impl Failure {
    pub fn report(self, json: bool) -> ExitCode {
        if interrupt::is_exiting() {
            return interrupt::EXIT_CODE.into();
        }
        // The reader, such as `head`, has all that it wanted.
        if self.is_broken_pipe() {
            return ExitCode::SUCCESS;
        }
        self.print();
        if json && !matches!(self, Self::Checks(_) | Self::Files { .. } | Self::LastTurn) {
            let _ = print_json(&json!({ "error": self.to_json() }));
        }
        if self.is_bad_input() { 2.into() } else { ExitCode::FAILURE }
    }

    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    pub fn is_bad_input(&self) -> bool {
        use ErrorKind::{ContextExceeded, InvalidInput, Unsupported};
        matches!(self.kind(), Some(InvalidInput | ContextExceeded | Unsupported))
    }

    pub fn to_json(&self) -> Value {
        json!({ "kind": self.kind(), "message": self.to_string() })
    }

    fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::Lariat(error) => Some(error.kind()),
            Self::Usage(_) | Self::Files { is_bad_input: true, .. } => {
                Some(ErrorKind::InvalidInput)
            }
            Self::Io(_) | Self::Checks(_) | Self::Files { .. } | Self::LastTurn => None,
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
