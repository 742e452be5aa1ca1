//! `lariat run`: one prompt, one reply.

use std::path::PathBuf;

use clap::Args;
use lariat::Message;

use crate::failure::{Failure, Result};
use crate::model_args::{ModelArgs, STARTER};
use crate::output::note;
use crate::reply_display::show_reply;
use crate::text_args::TextArgs;
use crate::{input, model_names};

#[derive(Args)]
pub struct Run {
    /// The prompt, to which piped input is added. An hf:// source or a model file can come first
    #[arg(value_name = "[MODEL] PROMPT")]
    words: Vec<String>,
    /// Show the model this image; may be repeated
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Play the model this sound; may be repeated
    #[arg(long, value_name = "FILE")]
    audio: Vec<PathBuf>,
    /// Continue the prompt as it is, without the chat template
    #[arg(long, conflicts_with_all = ["system", "image", "audio"])]
    raw: bool,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Run {
    pub fn run(mut self, json: bool) -> Result {
        self.take_model()?;
        let options = self.text.options(&self.model)?;
        let prompt = input::argument_and_piped(Some(&self.words.join(" ")), "prompt")?;
        if let Some(missing) = self.image.iter().chain(&self.audio).find(|file| !file.is_file()) {
            return Err(Failure::Usage(format!("{} is not a file", missing.display())));
        }
        self.model.with_engine(STARTER, |engine| {
            self.text.apply_adapters(engine, self.model.driver())?;
            let task = if self.raw {
                engine.complete(prompt, &options)
            } else {
                engine.chat_with(self.messages(prompt), &options)
            };
            show_reply(self.model.driver(), task, &options, json)
        })
    }

    fn take_model(&mut self) -> Result {
        if let Some(first) = self.words.first().filter(|_| self.model.model.is_none()) {
            if model_names::is_unmistakable(first, self.words.len() > 1)? {
                self.model.model = Some(self.words.remove(0));
            } else if model_names::has_model_extension(first) && !first.contains(' ') {
                note(format!(
                    "{first} is taken as part of the prompt, since there is no such file."
                ));
            }
        }
        self.model.default_to_variable();
        Ok(())
    }

    fn messages(&self, prompt: String) -> Vec<Message> {
        let question = self.image.iter().cloned().fold(Message::user(prompt), Message::image);
        let question = self.audio.iter().cloned().fold(question, Message::audio);
        self.text.system.iter().map(Message::system).chain([question]).collect()
    }
}
