//! Finds a checkpoint's chat templates, in the places and the order that Transformers looks.

use std::collections::BTreeMap;

use lariat_core::Result;
use serde::Deserialize;

use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;

const DEFAULT: &str = "default";
/// Templates saved as files. llama.cpp has no use for any other name.
const FILES: [(&str, &str); 2] =
    [(DEFAULT, "chat_template.jinja"), ("tool_use", "additional_chat_templates/tool_use.jinja")];

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a template or a list of named templates")]
enum Templates {
    One(String),
    Many(Vec<NamedTemplate>),
}

#[derive(Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

pub fn has_chat_template(folder: Folder) -> Result<bool> {
    Ok(find(folder, &folder.settings_or_empty("tokenizer_config.json")?)?.contains_key(DEFAULT))
}

fn find(folder: Folder, settings: &Settings) -> Result<BTreeMap<String, String>> {
    let mut templates = in_files(folder)?;
    if templates.is_empty() {
        templates = in_settings(settings)?;
    }
    if templates.is_empty() {
        templates = in_settings(&folder.settings_or_empty("chat_template.json")?)?;
    }
    Ok(templates)
}

/// Writes the templates. A base model has none, and is imported all the same.
pub fn describe(folder: Folder, settings: &Settings, metadata: &mut Metadata) -> Result<()> {
    let mut templates = find(folder, settings)?;
    if let Some(template) = templates.remove(DEFAULT) {
        metadata.set("tokenizer.chat_template", &*template);
    }
    if !templates.is_empty() {
        metadata.set_array("tokenizer.chat_templates", templates.keys().map(String::as_str));
    }
    for (name, template) in &templates {
        metadata.set(&format!("tokenizer.chat_template.{name}"), &**template);
    }
    Ok(())
}

fn in_files(folder: Folder) -> Result<BTreeMap<String, String>> {
    // Git on Windows rewrites line ends. Python undoes that on reading, and so must we.
    let read = |(name, file): (&str, &str)| {
        Ok((name.to_owned(), folder.text(file)?.replace("\r\n", "\n")))
    };
    FILES.into_iter().filter(|(_, file)| folder.has(file)).map(read).collect()
}

fn in_settings(settings: &Settings) -> Result<BTreeMap<String, String>> {
    let key_safe = |name: String| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    Ok(match settings.get("chat_template")? {
        None => BTreeMap::new(),
        Some(Templates::One(template)) => [(DEFAULT.to_owned(), template)].into(),
        Some(Templates::Many(list)) => {
            if list.iter().all(|entry| entry.name != DEFAULT) {
                return Err(settings.wrong("chat_template", "no template is named \"default\""));
            }
            list.into_iter().map(|entry| (key_safe(entry.name), entry.template)).collect()
        }
    })
}
