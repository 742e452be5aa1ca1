//! One file for each command.

mod chat;
mod doctor;
mod inspect;
mod list;
mod pull;
mod rm;
mod run;
mod speak;
mod tokenize;
mod transcribe;

use clap::Subcommand;

use crate::failure::Result;
use crate::validate;
pub use {speak::SPEAKER, transcribe::RECOGNIZER};

#[derive(Subcommand)]
pub enum Command {
    /// Answer one prompt
    Run(run::Run),
    /// Hold a conversation
    Chat(chat::Chat),
    /// Read text aloud, as WAV
    Speak(speak::Speak),
    /// Write down the words in a recording
    Transcribe(transcribe::Transcribe),
    /// Print the token ids of standard input
    Tokenize(tokenize::Tokenize),
    /// Download a model, or update it
    Pull(pull::Pull),
    /// List the cached models
    List,
    /// Delete models from the cache
    Rm(rm::Rm),
    /// Describe a model without loading it
    Inspect(inspect::Inspect),
    /// Show what this build can use on this machine
    Doctor,
    /// Check Lariat's promises with your model on this device
    #[command(subcommand)]
    Validate(validate::Pack),
}

impl Command {
    pub fn run(self, json: bool) -> Result {
        match self {
            Self::Run(command) => command.run(json),
            Self::Chat(command) => command.run(json),
            Self::Speak(command) => command.run(json),
            Self::Transcribe(command) => command.run(json),
            Self::Tokenize(command) => command.run(),
            Self::Pull(command) => command.run(json),
            Self::List => list::run(json),
            Self::Rm(command) => command.run(json),
            Self::Inspect(command) => command.run(json),
            Self::Doctor => doctor::run(json),
            Self::Validate(pack) => pack.run(json),
        }
    }
}
