//! Any bytes are read as a worker's frame without a panic, and what is read can be sent on.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/lariat/src/worker/frames.rs"]
mod frames;
#[allow(dead_code)]
#[path = "../../crates/lariat/src/worker/protocol.rs"]
mod protocol;

use protocol::{Order, Report};

fn echo<T: serde::Serialize + serde::de::DeserializeOwned>(mut frame: &[u8]) -> Option<T> {
    let (message, mut sent): (T, _) = (frames::read(&mut frame).ok()?, Vec::new());
    frames::write(&mut sent, &message).unwrap();
    Some(frames::read(&mut sent.as_slice()).unwrap())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut frames = vec![data.to_vec(), [&(data.len() as u32).to_le_bytes(), data].concat()];
    // The seeds are JSON, which people can read and write.
    if let Ok(value) = serde_json::from_slice::<serde_json::Value>(data) {
        frames.push(Vec::new());
        frames::write(&mut frames[2], &value).unwrap();
    }
    for frame in frames {
        echo::<Report>(&frame);
        echo::<lariat_core::LoadSpec>(&frame);
        if let Some(Order::Submit(_, job)) = echo(&frame) {
            let _ = (job.validate(), job.features(), job.is_large());
        }
    }
});
