//! The functions of llama.cpp that can throw, as `caught.cpp` wraps them. An exception becomes the
//! function's own failure value, and its message is [logged](super::log::explained) as an error.

use std::ffi::{c_char, c_void};

use llama_cpp_sys_4::{self as sys, *};

macro_rules! caught {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("lariat_", stringify!($name))]
            pub fn $name($($argument: $type),*) $(-> $result)?;
        )*}
        // A change of signature in llama.cpp fails to compile here.
        $(const _: unsafe extern "C" fn($($type),*) $(-> $result)? = sys::$name;)*
    };
}

caught! {
    fn llama_tokenize(vocab: *const llama_vocab, text: *const c_char, length: i32, tokens: *mut i32,
        room: i32, add: bool, parse: bool) -> i32;
    fn llama_token_to_piece(vocab: *const llama_vocab, token: i32, piece: *mut c_char, room: i32,
        strip: i32, special: bool) -> i32;
    fn llama_decode(context: *mut llama_context, batch: llama_batch) -> i32;
    fn llama_sampler_apply(sampler: *mut llama_sampler, candidates: *mut llama_token_data_array);
    fn mtmd_bitmap_init(width: u32, height: u32, pixels: *const u8) -> *mut mtmd_bitmap;
    fn mtmd_bitmap_init_from_audio(count: usize, samples: *const f32) -> *mut mtmd_bitmap;
    fn mtmd_helper_decode_image_chunk(projector: *mut mtmd_context, context: *mut llama_context,
        chunk: *const mtmd_input_chunk, rows: *mut f32, position: i32, sequence: i32, batch: i32,
        next: *mut i32, callback: mtmd_helper_post_decode_callback, data: *mut c_void) -> i32;
    fn mtmd_helper_gen_audio_init(context: *mut llama_context, projector: *mut mtmd_context)
        -> *mut mtmd_helper_gen_audio;
    fn mtmd_helper_gen_audio_set_input(helper: *mut mtmd_helper_gen_audio,
        input: *const mtmd_helper_gen_audio_inp) -> i32;
    fn mtmd_helper_gen_audio_step_prompt(helper: *mut mtmd_helper_gen_audio, batch: i32) -> i32;
    fn mtmd_helper_gen_audio_step_gen(helper: *mut mtmd_helper_gen_audio, code: i32,
        state: *const f32, next: *mut *const f32, ended: *mut bool) -> i32;
    fn mtmd_helper_gen_audio_flush(helper: *mut mtmd_helper_gen_audio) -> i32;
    fn mtmd_helper_gen_audio_get_output(helper: *mut mtmd_helper_gen_audio, rate: *mut i32,
        data: *mut *const c_char, bytes: *mut usize, samples: *mut i64) -> i32;
}

// `caught.cpp` declares these itself.
const _: () =
    assert!(GGML_LOG_LEVEL_ERROR == 4 && size_of::<llama_batch>() == 7 * size_of::<usize>());
