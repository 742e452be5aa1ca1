//! `lariat completions`: a shell's completion script.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::failure::{Failure, Result};
use crate::output::print_line;

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, json: bool) -> Result {
        if json {
            return Err(Failure::Usage("--json does not apply to a shell script".into()));
        }
        // Through a buffer, since the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "lariat", &mut script);
        Ok(print_line(String::from_utf8_lossy(&script).trim_end())?)
    }
}
