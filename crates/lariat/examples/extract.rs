//! Text in, a Rust value out, with async: `cargo run -p lariat --example extract [MODEL]`

use lariat::{Engine, Sampling, TextOptions};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Person {
    name: String,
    age: u8,
}

fn main() -> lariat::Result<()> {
    let model =
        std::env::args().nth(1).unwrap_or("hf://HuggingFaceTB/SmolLM2-135M-Instruct".into());
    // Any executor will do.
    pollster::block_on(async {
        let engine = Engine::load(model).await?;
        let options = TextOptions::new().sampling(Sampling::greedy()).max_tokens(100);
        let person: Person =
            engine.extract("Maria is 31 years old. Give her name and age.", &options).await?;
        println!("{} is {}.", person.name, person.age);
        engine.close().await
    })
}
