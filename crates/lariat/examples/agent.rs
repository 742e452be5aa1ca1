//! A model that calls a Rust function: `cargo run -p lariat --example agent [MODEL]`

use lariat::{ChatSession, Engine, Event, Sampling, TextOptions, ToolChoice};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    /// The name of a city.
    city: String,
}

fn weather(place: Place) -> Result<String, String> {
    match place.city.as_str() {
        "Paris" => Ok("It is 23 degrees in Paris.".into()),
        other => Err(format!("there is no weather station in {other}")),
    }
}

fn main() -> lariat::Result<()> {
    let model =
        std::env::args().nth(1).unwrap_or("hf://HuggingFaceTB/SmolLM2-135M-Instruct".into());
    let engine = Engine::load(model).blocking().wait()?;
    // A model this small seldom reaches for a tool by itself.
    let options = TextOptions::new()
        .sampling(Sampling::greedy())
        .tool_choice(ToolChoice::Named("get_weather".into()));
    let chat = ChatSession::new(&engine).options(options).tool(
        "get_weather",
        "Gives the weather in a city.",
        weather,
    );

    let mut turn = chat.send("What is the weather in Paris?").blocking();
    for event in &mut turn {
        if let Event::ToolResult(result) = event {
            println!("The tool said: {}", result.text());
        }
    }
    println!("The model said: {}", turn.wait()?.text);
    engine.close().blocking().wait()
}
