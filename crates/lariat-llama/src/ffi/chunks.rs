//! Media on its way into a model: samples, and the chunks that a projector cuts them into.

use std::ffi::CStr;
use std::ptr::NonNull;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::{Context, Projector, Token, Watch, log};

/// Owns an `mtmd_bitmap`, which is mtmd's name for sound too.
pub struct Bitmap(pub(super) NonNull<sys::mtmd_bitmap>);

impl Bitmap {
    /// Copies mono samples, which are at the projector's rate.
    pub fn audio(samples: &[f32]) -> Result<Self> {
        // SAFETY: the length is the slice's.
        let raw = unsafe { sys::mtmd_bitmap_init_from_audio(samples.len(), samples.as_ptr()) };
        NonNull::new(raw).map(Self).ok_or_else(|| Error::inference("the audio could not be copied"))
    }
}

impl Drop for Bitmap {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::mtmd_bitmap_free(self.0.as_ptr()) }
    }
}

/// Owns an `mtmd_input_chunks`: one piece of media, with the tokens that frame it.
pub struct Chunks(NonNull<sys::mtmd_input_chunks>);

pub enum Chunk<'a> {
    Tokens(&'a [Token]),
    Media(MediaChunk<'a>),
}

pub struct MediaChunk<'a>(&'a sys::mtmd_input_chunk);

impl Chunks {
    /// Prepares media for the encoder. This cannot be interrupted.
    pub fn new(projector: &Projector, media: &Bitmap) -> Result<Self> {
        // SAFETY: it takes no arguments.
        let raw = NonNull::new(unsafe { sys::mtmd_input_chunks_init() });
        let chunks = raw.map(Self).ok_or_else(|| Error::inference("out of memory"))?;
        // SAFETY: the marker is the projector's own string, everything outlives the call, and
        // the call catches its own exceptions.
        let (status, cause) = log::explained(|| unsafe {
            let marker = CStr::from_ptr(sys::mtmd_get_marker(projector.raw()));
            let text = sys::mtmd_input_text {
                text: marker.as_ptr(),
                text_len: marker.count_bytes(),
                add_special: false,
                parse_special: true,
            };
            let mut bitmaps = [media.0.as_ptr().cast_const()];
            sys::mtmd_tokenize(projector.raw(), chunks.0.as_ptr(), &text, bitmaps.as_mut_ptr(), 1)
        });
        if status == 0 { Ok(chunks) } else { Err(Error::inference(cause)) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Chunk<'_>> {
        // SAFETY: indexes stay below the size, and chunks and their tokens live as long as `self`.
        unsafe {
            (0..sys::mtmd_input_chunks_size(self.0.as_ptr())).map(|index| {
                let chunk = &*sys::mtmd_input_chunks_get(self.0.as_ptr(), index);
                if sys::mtmd_input_chunk_get_type(chunk) != sys::MTMD_INPUT_CHUNK_TYPE_TEXT {
                    return Chunk::Media(MediaChunk(chunk));
                }
                let mut count = 0;
                let tokens = sys::mtmd_input_chunk_get_tokens_text(chunk, &mut count);
                Chunk::Tokens(if count == 0 {
                    &[]
                } else {
                    std::slice::from_raw_parts(tokens, count)
                })
            })
        }
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::mtmd_input_chunks_free(self.0.as_ptr()) }
    }
}

impl Chunk<'_> {
    /// The KV cells that it takes.
    pub fn cells(&self) -> usize {
        match self {
            Self::Tokens(tokens) => tokens.len(),
            // SAFETY: the chunk is live.
            Self::Media(media) => unsafe { sys::mtmd_input_chunk_get_n_tokens(media.0) },
        }
    }
}

impl MediaChunk<'_> {
    /// Encodes the media, adds it to sequence 0 at `position`, and returns the next position.
    pub fn feed(
        &self,
        projector: &Projector,
        context: &mut Context,
        position: usize,
        watch: &Watch,
    ) -> Result<usize> {
        let (raw, batch, mut next) = (projector.raw(), context.settings().batch as i32, 0);
        // SAFETY: the chunk came from this projector.
        projector
            .compute(context, watch, |_| -unsafe { sys::mtmd_encode_chunk(raw, self.0) }.abs())?;
        // SAFETY: the encode was whole, so the projector holds this chunk's embeddings, and the
        // helper keeps each pass within the batch size.
        projector.compute(context, watch, |context| unsafe {
            let (embeddings, start, no_data) =
                (sys::mtmd_get_output_embd(raw), position as i32, std::ptr::null_mut());
            -sys::mtmd_helper_decode_image_chunk(
                raw, context, self.0, embeddings, start, 0, batch, &mut next, None, no_data,
            )
            .abs()
        })?;
        Ok(next as usize)
    }
}
