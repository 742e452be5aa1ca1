//! One file for each command.

mod bench;
mod chat;
mod completions;
mod decide;
mod doctor;
mod embed;
mod inspect;
mod list;
mod pull;
mod rerank;
mod rm;
mod rpc_worker;
mod run;
mod runtime;
mod serve;
mod speak;
mod talk;
mod tokenize;
mod transcribe;

use clap::Subcommand;

use crate::failure::Result;
use crate::validate;
pub use {speak::default_speaker, transcribe::default_recognizer};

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
    /// Hold a spoken conversation
    Talk(talk::Talk),
    /// Serve models through OpenAI's and Anthropic's HTTP APIs, with a chat page
    Serve(serve::Serve),
    /// Print the token ids of standard input
    Tokenize(tokenize::Tokenize),
    /// Turn texts into vectors
    Embed(embed::Embed),
    /// Order documents by relevance to a query
    Rerank(rerank::Rerank),
    /// Answer typed questions about a text or JSON state
    Decide(decide::Decide),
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
    /// Manage the runtimes that are not built in
    #[command(subcommand)]
    Runtime(runtime::Action),
    /// Measure a text model's speed on this device
    Bench(bench::Bench),
    /// Lend this machine to a model that runs elsewhere with --rpc
    RpcWorker(rpc_worker::RpcWorker),
    /// Print a script that completes commands in your shell
    Completions(completions::Completions),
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
            Self::Talk(command) => command.run(json),
            Self::Serve(command) => command.run(json),
            Self::Tokenize(command) => command.run(),
            Self::Embed(command) => command.run(),
            Self::Rerank(command) => command.run(),
            Self::Decide(command) => command.run(),
            Self::Pull(command) => command.run(json),
            Self::List => list::run(json),
            Self::Rm(command) => command.run(json),
            Self::Inspect(command) => command.run(json),
            Self::Doctor => doctor::run(json),
            Self::Runtime(action) => action.run(json),
            Self::Bench(command) => command.run(json),
            Self::RpcWorker(command) => command.run(),
            Self::Completions(command) => command.run(json),
            Self::Validate(pack) => pack.run(json),
        }
    }
}
