//! `lariat chat`: a conversation in the terminal.

use std::io::{self, IsTerminal};

use clap::Args;
use lariat::{Engine, Error, Feature, Message, TextOptions};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::run::show_reply;
use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};
use crate::model_args::{ModelArgs, STARTER};
use crate::output::note;
use crate::sampling_args::TextArgs;

const HELP: &str = "Ctrl-C stops a reply. /clear starts over, and /exit or Ctrl-D leaves.";

#[derive(Args)]
pub struct Chat {
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Chat {
    pub fn run(self, json: bool) -> Result {
        let options = self.text.options(&self.model)?.trim(true);
        self.model.with_engine(STARTER, |engine| self.converse(engine, &options, json))
    }

    fn converse(&self, engine: &Engine, options: &TextOptions, json: bool) -> Result {
        engine.capabilities().check(Feature::Chat)?;
        let interactive = io::stdin().is_terminal();
        let config = Config::builder().auto_add_history(true).build();
        let mut editor = DefaultEditor::with_config(config).map_err(io::Error::other)?;
        let opening: Vec<_> = self.text.system.iter().map(Message::system).collect();
        let mut history = opening.clone();
        if interactive {
            note(HELP);
        }
        loop {
            let line = match editor.readline(if interactive { "> " } else { "" }) {
                Ok(line) => crate::input::tidy(&line),
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(io::Error::other(error).into()),
            };
            let outcome = match line.trim() {
                "" => continue,
                "/exit" | "/quit" => return Ok(()),
                "/help" => Ok(note(HELP)),
                "/clear" => Ok(history.clone_from(&opening)),
                _ => self.reply(engine, &mut history, line, options, json),
            };
            match outcome {
                Ok(()) => {}
                Err(Failure::Lariat(Error::Cancelled)) if !interrupt::is_exiting() => {
                    note("(stopped)")
                }
                // A person can try again, while a script must not miss the failure.
                Err(failure @ Failure::Lariat(_)) if interactive && !interrupt::is_exiting() => {
                    failure.print()
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    fn reply(
        &self,
        engine: &Engine,
        history: &mut Vec<Message>,
        line: String,
        options: &TextOptions,
        json: bool,
    ) -> Result {
        history.push(Message::user(line));
        let driver = Driver { on_interrupt: OnInterrupt::CancelOnly, ..self.model.driver() };
        let mut shown = String::new();
        let outcome =
            show_reply(driver, engine.chat_with(history.as_slice(), options), json, &mut shown);
        if outcome.is_ok() || !shown.is_empty() {
            history.push(Message::assistant(shown));
        } else {
            history.pop();
        }
        outcome
    }
}
