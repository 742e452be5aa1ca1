//! `lariat chat`: a conversation in the terminal.

use std::io::{self, IsTerminal};

use clap::Args;
use lariat::{ChatSession, Engine, Error, Feature, Message, TextOptions};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Config, DefaultEditor};

use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};
use crate::lines::Lines;
use crate::model_args::{ModelArgs, STARTER};
use crate::output::note;
use crate::reply_display::show_reply;
use crate::text_args::TextArgs;

const HELP: &str = "Ctrl-C stops a reply. /save FILE and /load FILE keep a chat, /clear starts over, and /exit or Ctrl-D leaves.";

#[derive(Args)]
pub struct Chat {
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Chat {
    pub fn run(self, json: bool) -> Result {
        let options = self.text.options(&self.model)?;
        self.model.with_engine(STARTER, |engine| self.converse(engine, &options, json))
    }

    fn converse(&self, engine: &Engine, options: &TextOptions, json: bool) -> Result {
        engine.capabilities().check(if options.template.is_some() {
            Feature::Template
        } else {
            Feature::Chat
        })?;
        self.text.apply_adapters(engine, self.model.driver())?;
        let interactive = io::stdin().is_terminal();
        let mut typed = DefaultHistory::new();
        let opening: Vec<_> = self.text.system.iter().map(Message::system).collect();
        let session = ChatSession::new(engine).options(options.clone());
        session.set_history(opening.clone())?;
        let driver = Driver { on_interrupt: OnInterrupt::CancelOnly, ..self.model.driver() };
        if interactive {
            note(HELP);
        }
        let mut piped = (!interactive).then(|| Lines::piped("messages")).transpose()?;
        loop {
            let line = match &mut piped {
                Some(lines) => lines.line()?.ok_or(ReadlineError::Eof),
                None => read_line(&mut typed),
            };
            let line = match line {
                Ok(line) => crate::input::tidy(&line),
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(io::Error::other(error).into()),
            };
            let (command, file) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            let outcome = match (command, file.trim().trim_matches(['"', '\''])) {
                ("", _) => continue,
                ("/exit" | "/quit", "") => return Ok(()),
                ("/help", "") => {
                    note(HELP);
                    continue;
                }
                ("/clear", "") => session.set_history(opening.clone()).map_err(Failure::from),
                ("/save" | "/load", "") => {
                    Err(Failure::Usage(format!("{command} needs the name of a file")))
                }
                ("/save", file) => driver.wait(session.save(file)).map(|_| {
                    note(format!("Saved {} messages to {file}.", session.history().len()))
                }),
                ("/load", file) => load(&session, driver, file),
                _ => show_reply(driver, session.send(&line), options, json),
            };
            match outcome {
                Ok(()) => {}
                Err(Failure::Lariat(Error::Cancelled)) if !interrupt::is_exiting() => {
                    note("(stopped)")
                }
                // A person can try again, while a script must not miss the failure.
                Err(failure @ (Failure::Lariat(_) | Failure::Usage(_)))
                    if interactive && !interrupt::is_exiting() =>
                {
                    failure.print()
                }
                Err(failure) => return Err(failure),
            }
        }
    }
}

/// The line editor handles Ctrl-C for as long as it exists. One is made for each line, so that
/// Ctrl-C during a reply reaches our own handler.
fn read_line(typed: &mut DefaultHistory) -> rustyline::Result<String> {
    let config = Config::builder().auto_add_history(true).build();
    let mut editor = DefaultEditor::with_history(config, std::mem::take(typed))?;
    let line = editor.readline("> ");
    *typed = std::mem::take(editor.history_mut());
    line
}

fn load(session: &ChatSession, driver: Driver, file: &str) -> Result {
    let restored = driver.wait(session.restore(file))?;
    note(format!("Loaded {} messages of a chat with {}.", session.history().len(), restored.model));
    if let Some(reason) = restored.cache_skipped {
        note(format!("The next reply reads them again, because {reason}."));
    }
    Ok(())
}
