//! The usual model options, with `-m` and `--projector` made to repeat and to take names.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use lariat::ModelConfig;

use super::cached;
use crate::failure::{Failure, Result};
use crate::model_args::ModelArgs;
use crate::model_names::{self, short_name};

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
            .mut_arg(
                "model",
                repeating(
                    "It can repeat, and requests choose by NAME [default: every cached model]",
                ),
            )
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

pub struct Offer {
    pub models: Vec<(String, ModelConfig)>,
    /// How many of them, from the first, are to be fetched at the start.
    pub chosen: usize,
    /// The name of the one that any other name stands for.
    pub default: Option<String>,
}

impl Models {
    pub fn offer(&self, keeps_loaded: bool) -> Result<Offer> {
        if !self.sources.is_empty() {
            let models = self.configs(&self.sources)?;
            return Ok(Offer { chosen: models.len(), models, default: None });
        }
        let mut shared = self.shared.clone();
        shared.default_to_variable();
        // A whole cache would not fit in memory, and a projector is for one model.
        let is_alone = keeps_loaded || !self.projectors.is_empty();
        let cached = if is_alone { Vec::new() } else { cached::runnable()? };
        let default = match &shared.model {
            Some(source) => Some(model_names::expand(source)?),
            None => cached::default_among(&cached, shared.driver())?,
        };
        let mut models = self.configs(default.as_slice())?;
        let (chosen, default_name) = (models.len(), models.first().map(|(name, _)| name.clone()));
        let others =
            cached.into_iter().map(|(source, _)| source).filter(|it| Some(it) != default.as_ref());
        let sources = Vec::from_iter(default.clone().into_iter().chain(others));
        for source in &sources[chosen..] {
            let mut config = self.shared.config_of(source);
            config.quantization = None;
            models.push((cached::name_among(source, &sources).to_owned(), config));
        }
        Ok(Offer { models, chosen, default: default_name })
    }

    fn configs(&self, sources: &[String]) -> Result<Vec<(String, ModelConfig)>> {
        let mut models = Vec::new();
        for (name, source) in sources.iter().map(|given| split_name(given)) {
            let mut config = self.shared.config_of(&model_names::expand(source)?);
            config.projector = None;
            models.push((name.unwrap_or_else(|| short_name(source)).to_owned(), config));
        }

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
            assert_eq!(prefix.unwrap_or_else(|| short_name(source)), name);
        }
    }
}
