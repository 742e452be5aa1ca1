//! A streaming chat in the terminal: `cargo run -p lariat --example chat [MODEL]`

use std::io::{Write, stdin, stdout};

use lariat::{ChatSession, Engine, Event};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model =
        std::env::args().nth(1).unwrap_or("hf://HuggingFaceTB/SmolLM2-135M-Instruct".into());
    let engine = Engine::load(model).blocking().wait()?;
    let chat = ChatSession::new(&engine).system("Answer briefly.");
    eprintln!("Type a message, or Ctrl-D to leave.");
    for line in stdin().lines() {
        let mut reply = chat.send(line?).blocking();
        for event in &mut reply {
            if let Event::Text(text) = event {
                print!("{text}");
                stdout().flush()?;
            }
        }
        reply.wait()?;
        println!();
    }
    Ok(engine.close().blocking().wait()?)
}
