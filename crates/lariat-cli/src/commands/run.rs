//! `lariat run`: one prompt, one reply.

use std::path::PathBuf;

use clap::Args;
use lariat::Message;

use crate::failure::{Failure, Result};
use crate::input;
use crate::model_args::{ModelArgs, STARTER};
use crate::reply_display::show_reply;
use crate::text_args::TextArgs;

#[derive(Args)]
pub struct Run {
    /// The prompt. Piped input is added after it
    prompt: Option<String>,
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
    pub fn run(self, json: bool) -> Result {
        let options = self.text.options(&self.model)?;
        let prompt = input::argument_and_piped(self.prompt.as_deref(), "prompt")?;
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

    fn messages(&self, prompt: String) -> Vec<Message> {
        let question = self.image.iter().cloned().fold(Message::user(prompt), Message::image);
        let question = self.audio.iter().cloned().fold(question, Message::audio);
        self.text.system.iter().map(Message::system).chain([question]).collect()
    }
}
