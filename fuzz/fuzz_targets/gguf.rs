//! Any bytes are read as a GGUF header without a panic, a hang or much memory.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // The padding stands for tensors, which a header must have room for.
    for length in [0, 1 << 20] {
        lariat_fuzz::with_file(data, length, |path| {
            if let Ok(header) = lariat_llama::Header::read(path) {
                header.recommended_sampling().validate().unwrap();
            }
        });
    }
});
