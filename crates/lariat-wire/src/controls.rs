//! The methods of a task that is running.

use lariat::{Result, Task};
use schemars::SchemaGenerator;

use crate::media::Buffers;
use crate::messages::{self, WireMessage};
use crate::method::{Method, method};
use crate::started::Controls;

pub const ON_TASK: &[Method<Controls>] = &[
    method!("push_audio"(task; buffer: usize => samples_of) -> () {
        let input = task.input.clone();
        Task::of(async move { input.push_audio(&buffer).await })
    }),
    method!("end_audio"(task) -> () {
        let input = task.input.clone();
        Task::of(async move { input.end_audio().await })
    }),
    method!("push_text"(task; text: String) -> () {
        let input = task.input.clone();
        Task::of(async move { input.push_text(&text).await })
    }),
    method!("end_text"(task) -> () {
        let input = task.input.clone();
        Task::of(async move { input.end_text().await })
    }),
    method!("tool_result"(task; id: String, content: String; is_error: bool) -> bool {
        let content = if is_error { format!("Error: {content}") } else { content };
        Task::ready(Ok(task.tools.answer(&id, content)))
    }),
    method!("send"(task; messages: Vec<WireMessage> => messages::resolve) -> () {
        Task::ready(task.input.voice().and_then(|voice| voice.send(messages)))
    }),
    method!("end_turn"(task) -> () { Task::ready(task.input.voice().and_then(|voice| voice.end_turn())) }),
    method!("interrupt"(task) -> () { Task::ready(task.input.voice().and_then(|voice| voice.interrupt())) }),
];

fn samples_of(index: usize, buffers: &mut Buffers) -> Result<Vec<f32>> {
    buffers.samples("buffer", index)
}
