//! `lariat runtime`: the runtimes that are not built in.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use lariat::{Runtime, runtimes};
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{print_json, print_line};

#[derive(Subcommand)]
pub enum Action {
    /// Download a runtime with pip, check its hash, and unpack it under LARIAT_HOME
    Install {
        runtime: Name,
        /// Use this wheel instead of downloading it
        #[arg(long, value_name = "WHEEL")]
        from: Option<PathBuf>,
    },
}

#[derive(ValueEnum, Clone, Copy)]
pub enum Name {
    /// Google's LiteRT-LM, for .litertlm bundles
    Litert,
}

impl Action {
    pub fn run(self, json: bool) -> Result {
        let Self::Install { runtime: Name::Litert, from } = self;
        let library = Driver::default().wait(match from {
            Some(wheel) => runtimes::install_from(Runtime::LiteRtLm, wheel),
            None => runtimes::install(Runtime::LiteRtLm),
        })?;
        if json {
            return Ok(print_json(&json!({ "library": library }))?);
        }
        Ok(print_line(library.display())?)
    }
}
