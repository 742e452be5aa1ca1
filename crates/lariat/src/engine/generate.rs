//! Chat and raw completion.

use lariat_core::{
    Chat, Complete, CountTokens, Error, Generated, IntoMessages, Message, Reply, Result,
    TextOptions,
};

use crate::paths::absolute_media;
use crate::{Engine, Task};

impl Engine {
    /// Replies to a conversation, through the model's own chat template.
    pub fn chat(&self, messages: impl IntoMessages) -> Task<Reply> {
        self.chat_with(messages, &TextOptions::new())
    }

    /// Like [`chat`](Self::chat), with options.
    ///
    /// With tools, the reply may list calls for the caller to run. One that breaks its tool's
    /// schema fails the task. A [`ChatSession`](crate::ChatSession) runs them itself.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// use lariat::{Message, Sampling, TextOptions};
    ///
    /// let messages = [Message::system("Be brief."), Message::user("What is the capital of France?")];
    /// let options = TextOptions::new().sampling(Sampling::greedy()).max_tokens(20);
    /// assert!(engine.chat_with(messages, &options).await?.text.contains("Paris"));
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn chat_with(&self, messages: impl IntoMessages, options: &TextOptions) -> Task<Reply> {
        self.chat_with_faults(messages.into_messages(), options.clone()).and_then(without_faults)
    }

    /// Several replies to one conversation, which is checked, stored and prepared only once. With a
    /// seed, each reply has that seed plus its index.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let options = lariat::TextOptions::new().max_tokens(8);
    /// for choice in engine.chat_choices("Name a fruit.", &options, 3) {
    ///     println!("{}", choice.await?.text);
    /// }
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn chat_choices(
        &self,
        messages: impl IntoMessages,
        options: &TextOptions,
        count: usize,
    ) -> Vec<Task<Reply>> {
        let mut messages = messages.into_messages();
        if let Err(error) = absolute_media(&mut messages) {
            return (0..count).map(|_| Task::failed(error.clone())).collect();
        }
        let choices = self.run_choices(Chat { messages, options: options.clone() }, count);
        choices.into_iter().map(|choice| choice.and_then(without_faults)).collect()
    }

    /// How many tokens the prompt of this chat has, with its template, tools and images, and with no
    /// turn trimmed. Nothing is generated. For a chat far beyond the context, it is an estimate.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let options = lariat::TextOptions::new().max_tokens(1);
    /// let count = engine.count_tokens("Hello", &options).await?;
    /// assert_eq!(count, engine.chat_with("Hello", &options).await?.usage.prompt_tokens);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn count_tokens(&self, messages: impl IntoMessages, options: &TextOptions) -> Task<usize> {
        let mut messages = messages.into_messages();
        match absolute_media(&mut messages) {
            Ok(()) => self.run(CountTokens(Chat { messages, options: options.clone() })),
            Err(error) => Task::failed(error),
        }
    }

    /// A reply, and what is wrong with each of its calls.
    pub(crate) fn chat_with_faults(
        &self,
        mut messages: Vec<Message>,
        options: TextOptions,
    ) -> Task<Generated> {
        if let Err(error) = absolute_media(&mut messages) {
            return Task::failed(error);
        }
        self.run(Chat { messages, options })
    }

    /// Continues raw text. Spellings of control tokens in it are read as those tokens, so use
    /// [`chat`](Self::chat) for text that comes from users.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let reply = engine.complete("Once upon a", &lariat::TextOptions::new().max_tokens(1)).await?;
    /// assert_eq!(reply.usage.completion_tokens, 1);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn complete(&self, prompt: impl Into<String>, options: &TextOptions) -> Task<Reply> {
        let request = Complete { prompt: prompt.into(), options: options.clone() };
        self.run(request).and_then(without_faults)
    }

    /// Several continuations of raw text, as [`chat_choices`](Self::chat_choices) gives for a chat.
    pub fn complete_choices(
        &self,
        prompt: impl Into<String>,
        options: &TextOptions,
        count: usize,
    ) -> Vec<Task<Reply>> {
        let request = Complete { prompt: prompt.into(), options: options.clone() };
        let choices = self.run_choices(request, count);
        choices.into_iter().map(|choice| choice.and_then(without_faults)).collect()
    }
}

fn without_faults(Generated { reply, faults }: Generated) -> Result<Reply> {
    match faults.into_iter().flatten().next() {
        Some(fault) => Err(Error::inference(fault)),
        None => Ok(*reply),
    }
}
