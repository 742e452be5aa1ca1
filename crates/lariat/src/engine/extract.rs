//! Replies as Rust values.

use lariat_core::{Error, FinishReason, Format, IntoMessages, Part, Role, TextOptions};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Engine, Task};

impl Engine {
    /// Replies with a `T`. The model is shown `T`'s schema, doc comments included, and held to it.
    /// A reply that a limit cuts short ends [`Truncated`](Error::Truncated).
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Person {
    ///     name: String,
    ///     age: u8,
    /// }
    ///
    /// let options = lariat::TextOptions::new().sampling(lariat::Sampling::greedy()).max_tokens(100);
    /// let person: Person = engine.extract("Maria is 31 years old. Give her name and age.", &options).await?;
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn extract<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        messages: impl IntoMessages,
        options: &TextOptions,
    ) -> Task<T> {
        self.extract_json(messages, schema_of::<T>(), options).and_then(|json| {
            serde_json::from_str(&json).map_err(|error| {
                Error::inference(format!(
                    "the type refused a reply that its schema allows: {error}"
                ))
            })
        })
    }

    /// The same for a schema from another language. It ends with the reply's text.
    #[doc(hidden)]
    pub fn extract_json(
        &self,
        messages: impl IntoMessages,
        schema: Value,
        options: &TextOptions,
    ) -> Task<String> {
        let clashes = [
            (options.format.is_some(), "format"),
            (!options.tools.is_empty(), "tools"),
            (!options.stop.is_empty(), "stop"),
            (options.continue_final_message, "continue_final_message"),
        ];
        if let Some((_, option)) = clashes.iter().find(|(is_set, _)| *is_set) {
            return Task::failed(Error::invalid(option, "the type decides the whole reply"));
        }
        let mut messages = messages.into_messages();
        if let Some(question) = messages.iter_mut().rfind(|message| message.role == Role::User) {
            // A blank line follows the schema. Between two texts, the prompt adds one line break.
            let gap =
                if matches!(question.content.first(), Some(Part::Text(_))) { "\n" } else { "\n\n" };
            let request = format!("Answer in JSON with this schema: {schema}{gap}");
            question.content.insert(0, Part::Text(request));
        }
        self.chat_with(messages, &options.clone().format(Format::JsonSchema(schema))).and_then(
            |reply| match reply.finish_reason {
                FinishReason::Length => {
                    Err(Error::truncated("the reply reached max_tokens", reply.text))
                }
                FinishReason::ContextFull => {
                    Err(Error::truncated("the reply filled the context", reply.text))
                }
                _ => Ok(reply.text),
            },
        )
    }
}

/// Definitions are written in place where they can be, which models and templates read better.
pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
