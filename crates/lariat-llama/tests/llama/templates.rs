//! The chat templates of real models.

/// Runs `check` on the source of every real chat template, and reports all that fail.
pub fn on_every_chat_template(check: impl Fn(&str) -> Result<(), String>) {
    let templates = lariat_fixtures::real_templates(env!("CARGO_TARGET_TMPDIR"));
    // These spell text for a speech model, and take no conversation.
    let chats: Vec<_> = templates.iter().filter(|(name, _)| !name.ends_with("-tts")).collect();
    assert_eq!(chats.len(), 78);
    let failed =
        |(name, source): &(&String, &String)| Some(format!("{name}: {}", check(source).err()?));
    let failures: Vec<_> = chats.iter().filter_map(failed).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
