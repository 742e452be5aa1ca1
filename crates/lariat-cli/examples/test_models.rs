//! Writes the generated models of the Python tests into the folder that is given, or with
//! `--recipes` after that, the model of the recipes.

#[path = "../tests/cli/server/recipes.rs"]
mod recipes;

use lariat_fixtures::Parrot;

/// Markdown, with HTML that must stay text.
const MARKUP: [&str; 9] = [
    "A **script** element runs code as soon as the page reads it:\n\n",
    "```html\n<script>alert(1)</script>\n```\n\n",
    "In a reply, <script>",
    "window.hacked = true</script> is *only text*. So are:\n\n",
    "1. handlers, such as <img src=x onerror=\"window.hacked = true\">\n",
    "2. links that are [not on the web](javascript:window.hacked=true)\n   - nested `code`\n\n",
    "| Mark | Shown as |\n|---|---|\n",
    "| ![a picture](https://pictures.example/a.png) | a link |\n\n",
    "> 2 * 3 * 4 and snake_case_names stay as they are.",
];

/// A real model that makes tool calls, for the manual's recipes. Those set no temperature, so this
/// copy recommends 0, and then always answers the same.
#[cfg(unix)]
fn link_greedy_copy(to: &std::path::Path) -> std::io::Result<()> {
    const SETTINGS: &str = "generation_config.json";
    if to.join(SETTINGS).exists() && to.join("config.json").exists() {
        return Ok(());
    }
    let _ = std::fs::remove_dir_all(to);
    std::fs::create_dir_all(to)?;
    let original = lariat_fixtures::checkpoint_folder("hf://HuggingFaceTB/SmolLM2-1.7B-Instruct");
    for file in std::fs::read_dir(original)? {
        let file = file?;
        if file.file_name() != SETTINGS {
            std::os::unix::fs::symlink(file.path(), to.join(file.file_name()))?;
        }
    }
    std::fs::write(to.join(SETTINGS), r#"{"temperature": 0}"#)
}

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder"));
    std::fs::create_dir_all(&folder)?;
    #[cfg(unix)]
    if std::env::args_os().nth(2).is_some_and(|flag| flag == "--recipes") {
        return link_greedy_copy(&folder.join("greedy"));
    }
    let models = [
        ("hello", recipes::hello()),
        ("endless", Parrot::endless()),
        ("markup", Parrot::saying(MARKUP)),
        ("caller", recipes::caller()),
        ("plain_caller", recipes::plain_caller()),
        ("thinker", recipes::thinker()),
    ];
    models.iter().try_for_each(|(name, recipe)| {
        std::fs::write(folder.join(format!("{name}.gguf")), recipe.bytes())
    })
}
