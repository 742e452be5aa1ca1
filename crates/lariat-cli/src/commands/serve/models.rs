//! The usual model options, with `-m` and `--projector` made to repeat and to take names.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use lariat::ModelConfig;

use crate::failure::{Failure, Result};
use crate::model_args::{ModelArgs, STARTER};

pub struct Models {
    sources: Vec<String>,
    projectors: Vec<String>,
    /// What applies to every model.
    pub shared: ModelArgs,
}

impl Args for Models {
    fn augment_args(command: Command) -> Command {
        let repeating = |more: &'static str| {
            move |arg: Arg| {
                let help = format!(
                    "{}. {more}",
                    arg.get_help().map(ToString::to_string).unwrap_or_default()
                );
                arg.action(ArgAction::Append).value_name("[NAME=]SOURCE").help(help)
            }
        };
        ModelArgs::augment_args(command)
            .mut_arg("model", repeating("It can repeat, and requests choose by NAME"))
            .mut_arg("projector", repeating("Among several models, NAME says whose it is"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Models {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = |id| matches.get_many::<String>(id).into_iter().flatten().cloned().collect();
        Ok(Self {
            sources: all("model"),
            projectors: all("projector"),
            shared: ModelArgs::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|models| *self = models)
    }
}

impl Models {
    pub fn configs(&self) -> Result<Vec<(String, ModelConfig)>> {
        let shared = self.shared.model_config(STARTER);
        let starter = self.sources.is_empty().then_some(STARTER);
        let mut models: Vec<_> = (self.sources.iter().map(String::as_str).chain(starter))
            .map(|given| {
                let (name, source) = split_name(given);
                let mut config = shared.clone();
                (config.source, config.projector) = (source.to_owned(), None);
                (name.unwrap_or_else(|| default_name(source)).to_owned(), config)
            })
            .collect();

        for given in &self.projectors {
            let (owner, source) = split_name(given);
            let wrong = |why: String| Failure::Usage(format!("--projector {why}"));
            if owner.is_none() && models.len() > 1 {
                return Err(wrong("must be NAME=SOURCE when there are several models".into()));
            }
            let model = models.iter_mut().find(|(name, _)| owner.is_none_or(|owner| owner == name));
            let (name, config) = model
                .ok_or_else(|| wrong(format!("names no model: {}", owner.unwrap_or_default())))?;
            if config.projector.replace(source.to_owned()).is_some() {
                return Err(wrong(format!("is given twice for {name}")));
            }
        }
        Ok(models)
    }
}

/// An `=` in a URL's query, or in the path of a file that exists, belongs to the source.
fn split_name(given: &str) -> (Option<&str>, &str) {
    match given.split_once('=') {
        Some((name, source))
            if !name.is_empty() && !name.contains("://") && !Path::new(given).exists() =>
        {
            (Some(name), source)
        }
        _ => (None, given),
    }
}

/// The last part of the path. A URL's host and query can hold secrets, so they never count.
fn default_name(source: &str) -> &str {
    let path = match source.split_once("://") {
        Some((_, url)) => url
            .split(['?', '#'])
            .next()
            .and_then(|url| url.split_once('/'))
            .map_or("", |(_, path)| path),
        None => source,
    };
    let file = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or("model");
    [".gguf", ".litertlm"].iter().find_map(|extension| file.strip_suffix(extension)).unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_named_by_its_prefix_or_its_last_part() {
        for (given, name) in [
            ("org/chat:8b=models/a.gguf", "org/chat:8b"),
            ("models/Qwen3-0.6B.gguf", "Qwen3-0.6B"),
            ("models/SmolLM2/", "SmolLM2"),
            ("hf://owner/repo:Q4_K_M", "repo:Q4_K_M"),
            ("https://user:secret@files.example/m.gguf?signature=a/secret", "m"),
            ("https://user:secret@files.example?signature=a/secret", "model"),
        ] {
            let (prefix, source) = split_name(given);
            assert_eq!(prefix.unwrap_or_else(|| default_name(source)), name);
        }
    }
}
