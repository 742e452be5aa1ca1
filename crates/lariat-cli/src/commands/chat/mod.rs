//! `lariat chat`: a conversation in the terminal.

mod input;
mod settings;

use std::path::PathBuf;

use clap::Args;
use input::{Input, Said};
use lariat::{ChatSession, Engine, Error, Feature, ImageSource, Message, Role, TextOptions};

use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};
use crate::model_args::{ModelArgs, STARTER};
use crate::output::note;
use crate::reply_display::show_reply;
use crate::text_args::TextArgs;

const GREETING: &str = "Ctrl-C stops a reply, and Ctrl-D leaves. /help lists the commands.";
const HELP: &str = r#"/system [TEXT]     show the instructions or replace them; "" removes them
/set [NAME VALUE]  show the options or change one, such as /set temperature 0.2
/image FILE        add a picture to your next message
/retry             answer your last message again
/save FILE         keep the chat, and /load FILE to carry it on
/clear             start over, with the same instructions
/exit              leave, as Ctrl-D does
For several lines, put """ before and after them, or end each typed one with \."#;

#[derive(Args)]
pub struct Chat {
    /// The model, as for -m
    #[arg(value_name = "MODEL", conflicts_with = "model")]
    source: Option<String>,
    /// Do not keep what you type for the up arrow of later chats
    #[arg(long)]
    no_history: bool,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    model: ModelArgs,
}

struct Conversation<'a> {
    engine: &'a Engine,
    session: ChatSession,
    options: TextOptions,
    driver: Driver,
    json: bool,
    /// What `/clear` keeps.
    instructions: Option<String>,
    /// They wait for the next message.
    images: Vec<ImageSource>,
    /// A message whose turn failed or was stopped before any reply, and so is not in the history.
    unanswered: Option<Message>,
}

impl Chat {
    pub fn run(mut self, json: bool) -> Result {
        self.model.model = self.source.take().or(self.model.model);
        self.model.default_to_variable();
        let options = self.text.options(&self.model)?;
        self.model.with_engine(STARTER, |engine| {
            let job = if options.template.is_some() { Feature::Template } else { Feature::Chat };
            engine.capabilities().check(job)?;
            self.text.apply_adapters(engine, self.model.driver())?;
            let conversation = Conversation {
                engine,
                session: ChatSession::new(engine).options(options.clone()),
                options,
                driver: Driver { on_interrupt: OnInterrupt::CancelOnly, ..self.model.driver() },
                json,
                instructions: self.text.system.clone(),
                images: Vec::new(),
                unanswered: None,
            };
            conversation.hold(Input::open(!self.no_history)?)
        })
    }
}

impl Conversation<'_> {
    fn hold(mut self, mut input: Input) -> Result {
        self.clear()?;
        if input.is_typed() {
            note(GREETING);
        }
        while let Some(said) = input.next()? {
            let outcome = match said {
                Said::Line(line) if matches!(line.trim(), "/exit" | "/quit") => break,
                Said::Line(line) => self.obey(&line),
                Said::Quoted(text) => self.say(text),
            };
            match outcome {
                Ok(()) => {}
                Err(Failure::Lariat(Error::Cancelled)) if !interrupt::is_exiting() => {
                    note("(stopped)")
                }
                // A person can try again, while a script must not miss the failure.
                Err(failure @ (Failure::Lariat(_) | Failure::Usage(_)))
                    if input.is_typed() && !interrupt::is_exiting() =>
                {
                    failure.print()
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    /// A line that is no command is a message, even if it starts with a slash, as a path does.
    fn obey(&mut self, line: &str) -> Result {
        let (command, rest) =
            line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        match (command, rest.trim()) {
            ("", _) => {}
            ("/help" | "/?", "") => note(HELP),
            ("/clear", "") => self.clear()?,
            ("/retry", "") => self.retry()?,
            ("/system", "") => {
                note(self.instructions.as_deref().unwrap_or("There are no instructions."))
            }
            ("/system", text) => self.instruct(unquoted(text))?,
            ("/set", "") => note(settings::describe(&self.options)?),
            ("/set", setting) => {
                self.options = settings::changed(&self.options, setting)?;
                self.session = self.session.clone().options(self.options.clone());
            }
            ("/save" | "/load" | "/image", "") => {
                return Err(Failure::Usage(format!("{command} needs the name of a file")));
            }
            ("/image", file) => self.attach(path_of(file))?,
            ("/load", file) => self.load(path_of(file))?,
            ("/save", file) => {
                let file = path_of(file);
                self.driver.wait(self.session.save(&file))?;
                note(format!(
                    "Saved {} messages to {}.",
                    self.session.history().len(),
                    file.display()
                ));
            }
            _ => self.say(line.to_owned())?,
        }
        Ok(())
    }

    fn say(&mut self, text: String) -> Result {
        let message = self.images.drain(..).fold(Message::user(text), Message::image);
        self.send(message)
    }

    fn send(&mut self, message: Message) -> Result {
        let before = self.session.history().len();
        let shown =
            show_reply(self.driver, self.session.send([message.clone()]), &self.options, self.json);
        self.unanswered = (self.session.history().len() == before).then_some(message);
        shown
    }

    fn retry(&mut self) -> Result {
        if let Some(message) = self.unanswered.take() {
            return self.send(message);
        }
        let history = self.session.history();
        let last = history.iter().rposition(|message| message.role == Role::User);
        let last =
            last.ok_or_else(|| Failure::Usage("there is no message to answer again".into()))?;
        self.session.set_history(history[..last].to_vec())?;
        let sent = self.send(history[last].clone());
        // A retry that gave nothing must not cost the reply that there was.
        if self.unanswered.take().is_some() {
            self.session.set_history(history)?;
        }
        sent
    }

    fn clear(&mut self) -> Result {
        (self.images, self.unanswered) = (Vec::new(), None);
        Ok(self
            .session
            .set_history(Vec::from_iter(self.instructions.iter().map(Message::system)))?)
    }

    fn instruct(&mut self, text: &str) -> Result {
        self.instructions = Some(text.to_owned()).filter(|text| !text.is_empty());
        let turns = self.session.history().into_iter().skip_while(|it| it.role == Role::System);
        let messages = self.instructions.iter().map(Message::system).chain(turns);
        Ok(self.session.set_history(Vec::from_iter(messages))?)
    }

    /// The file is read now, since every later turn needs it and it may be gone by then.
    fn attach(&mut self, file: PathBuf) -> Result {
        self.engine.capabilities().check(Feature::ImageInput)?;
        let mut probe = TextOptions::new();
        probe.template.clone_from(&self.options.template);
        self.driver
            .wait(self.engine.count_tokens([Message::user("").image(file.clone())], &probe))?;
        self.images
            .push(std::fs::read(&file).map_err(|error| Error::invalid("image", error))?.into());
        note(format!("{} goes with your next message.", file.display()));
        Ok(())
    }

    fn load(&mut self, file: PathBuf) -> Result {
        let restored = self.driver.wait(self.session.restore(file))?;
        let history = self.session.history();
        self.instructions = history.first().filter(|it| it.role == Role::System).map(Message::text);
        self.unanswered = None;
        note(format!("Loaded {} messages of a chat with {}.", history.len(), restored.model));
        if let Some(reason) = restored.cache_skipped {
            note(format!("The next reply reads them again, because {reason}."));
        }
        Ok(())
    }
}

fn unquoted(text: &str) -> &str {
    let inside =
        |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
    ['"', '\''].into_iter().find_map(inside).unwrap_or(text)
}

/// A terminal quotes or escapes the name of a file that is dropped on it, and no shell expands `~` here.
fn path_of(given: &str) -> PathBuf {
    let name = unquoted(given);
    let name = if cfg!(unix) && name == given { name.replace("\\ ", " ") } else { name.to_owned() };
    match name.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => name.into(),
    }
}
