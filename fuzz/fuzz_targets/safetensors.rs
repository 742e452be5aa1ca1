//! A safetensors header that is accepted has every tensor inside its file.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Without this, any change of the header's length would be refused unread.
    let prefixed = [&(data.len() as u64).to_le_bytes(), data].concat();
    for (bytes, length) in [(data, 0), (&prefixed, 1 << 20)] {
        lariat_fuzz::with_file(bytes, length, |path| {
            let Ok((header, start)) = lariat_safetensors::read_header(path) else { return };
            for tensor in header.tensors().values() {
                assert!(start + tensor.data_offsets.1 as u64 <= path.metadata().unwrap().len());
            }
        });
    }
});
