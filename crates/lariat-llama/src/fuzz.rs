//! What the fuzz targets call. Each function panics if it finds a fault.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use lariat_core::{Event, FinishReason, Message, Result, TextOptions, Tool};
use serde_json::json;

use crate::Header;
use crate::chat::ChatFormat;
use crate::ffi::{Model, Offload, Parser, Template, Token, Vocab};
use crate::reply::{Channel, Guides, Reader, Syntax};
use crate::tokenizer::Tokenizer;

pub struct Subject {
    tokenizer: Tokenizer,
    guides: Guides,
    options: TextOptions,
    parser: Arc<Parser>,
}

impl Subject {
    /// The model's template must have tools.
    pub fn new(model: &Path) -> Result<Self> {
        let header = Header::read(model)?;
        let model = Arc::new(Model::load(&[model.into()], Offload::none(), &|_| true)?.0);
        let vocab = Vocab::of(&model).expect("the model has a tokenizer");
        let (guides, tokenizer) = (Guides::new(&vocab), Tokenizer::new(vocab, &header)?);
        let options = TextOptions::new().tool(Tool::new("f", "?", json!({}))).stop("é.");
        let format = Template::new(&model).and_then(ChatFormat::new).expect("it has a template");
        let turn = format.render(&[Message::user("?")], &options, &tokenizer, &guides)?;
        Ok(Self { tokenizer, guides, options, parser: turn.rendered.parser })
    }

    /// A grammar is refused, or it accepts each token that its mask or its forced text offers.
    pub fn follow_grammar(&self, source: &str) {
        let Ok(mut guide) = self.guides.for_gbnf(source) else { return };
        for step in 0..8 {
            let (Ok(forced), Ok(mask)) = (guide.forced(&self.tokenizer), guide.mask()) else {
                return;
            };
            let allowed = mask.to_list();
            let chosen = allowed.get((source.len() + step * 31) % allowed.len().max(1));
            let Some(token) = forced.first().copied().or(chosen.map(|&token| token as Token))
            else {
                return;
            };
            assert_ne!(guide.allows(token), Ok(false), "token {token} at step {step}");
            if self.tokenizer.vocab.is_end(token) || guide.accept(token).is_err() {
                return;
            }
        }
    }

    /// What is streamed adds up to the reply. The first byte chooses how the rest is read.
    pub fn read_reply(&self, data: &[u8]) {
        let Some((&mode, reply)) = data.split_first() else { return };
        let syntax = match mode & 3 {
            0 => Syntax::Plain,
            1 => Syntax::GenericTools,
            _ => Syntax::Native(Arc::clone(&self.parser)),
        };
        let reason = if mode & 4 == 0 { FinishReason::Stop } else { FinishReason::Length };
        let mut reader = Reader::new(syntax, &self.options, vec!["<end>".into()], Vec::new());
        let streamed = RefCell::new([const { String::new() }; 3]);
        let emit = |event| match event {
            Event::Text(text) => streamed.borrow_mut()[0] += &text,
            Event::Reasoning(text) => streamed.borrow_mut()[1] += &text,
            Event::ToolCall(delta) => streamed.borrow_mut()[2] += &delta.arguments,
            _ => {}
        };
        for piece in reply.chunks(usize::from(mode >> 3 & 7) + 1) {
            if reader.push(piece, Channel::Answer, &emit).is_err() {
                return;
            }
            if reader.stopped() {
                break;
            }
        }
        let Ok(reply) = reader.finish(reason, &emit) else { return };
        let [text, reasoning, arguments] = streamed.into_inner();
        assert_eq!((text, reasoning), (reply.text, reply.reasoning));
        let of_calls: String = reply.tool_calls.iter().map(|call| &*call.arguments).collect();
        assert!(reply.tool_calls.is_empty() || arguments == of_calls);
    }
}
