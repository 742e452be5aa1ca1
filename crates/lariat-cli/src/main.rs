//! The `lariat` command.

mod arriving_text;
mod atomic_file;
mod audio_source;
mod commands;
mod driver;
mod failure;
mod input;
mod interrupt;
mod lines;
mod logging;
mod model_args;
mod model_names;
mod output;
#[cfg_attr(windows, path = "process/windows.rs")]
#[cfg_attr(unix, path = "process/unix.rs")]
mod process;
mod progress;
mod raw_samples;
mod reply_display;
mod sampling_args;
mod sound_output;
mod suggestions;
mod text_args;
mod validate;
mod voice_models;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;

/// Runs language models on this device.
#[derive(Parser)]
#[command(name = "lariat", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Print the native runtime's log
    #[arg(short, long, global = true)]
    verbose: bool,
}

fn main() -> ExitCode {
    lariat::init_worker();
    let cli = Cli::parse();
    let backlog = match &cli.command {
        Command::Serve(serve) => Some(logging::for_server(cli.verbose, !serve.quiet)),
        _ => {
            logging::to_stderr(cli.verbose);
            None
        }
    };
    let outcome = interrupt::install()
        .map_err(failure::Failure::from)
        .and_then(|()| cli.command.run(cli.json));
    drop(backlog);
    outcome.map_or_else(|failure| failure.report(cli.json), |()| ExitCode::SUCCESS)
}
