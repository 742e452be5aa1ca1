//! Writes the generated models of the Python tests into the folder that is given.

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

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder"));
    std::fs::create_dir_all(&folder)?;
    let models = [
        ("hello", recipes::hello()),
        ("endless", Parrot::endless()),
        ("markup", Parrot::saying(MARKUP)),
        ("caller", recipes::caller()),
        ("thinker", recipes::thinker()),
    ];
    models.iter().try_for_each(|(name, recipe)| {
        std::fs::write(folder.join(format!("{name}.gguf")), recipe.bytes())
    })
}
