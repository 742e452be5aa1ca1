//! Media on its way into a model: samples, and the chunks that a projector cuts them into.

use std::ffi::CStr;
use std::ptr::NonNull;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::{Context, Projector, Token, Watch, caught, log};

/// Owns an `mtmd_bitmap`, which is mtmd's name for sound too.
pub struct Bitmap(pub(super) NonNull<sys::mtmd_bitmap>);

impl Bitmap {
    /// Copies mono samples, which are at the projector's rate.
    pub fn audio(samples: &[f32]) -> Result<Self> {
        // SAFETY: the length is the slice's.
        Self::own(unsafe { caught::mtmd_bitmap_init_from_audio(samples.len(), samples.as_ptr()) })
    }

    /// Copies rows of RGB bytes.
    pub fn image(width: u32, height: u32, pixels: &[u8]) -> Result<Self> {
        if pixels.is_empty() || pixels.len() as u128 != 3 * u128::from(width) * u128::from(height) {
            return Err(Error::invalid("image", "its pixels do not match its size"));
        }
        // SAFETY: the slice has three bytes for each pixel.
        Self::own(unsafe { caught::mtmd_bitmap_init(width, height, pixels.as_ptr()) })
    }

    /// An image without content, which can be laid out but not encoded.
    pub fn blank_image(width: u32, height: u32) -> Result<Self> {
        // SAFETY: null asks for a placeholder.
        Self::own(unsafe { caught::mtmd_bitmap_init(width, height, std::ptr::null()) })
    }

    /// A sound without content.
    pub fn blank_audio(samples: usize) -> Result<Self> {
        // SAFETY: null asks for a placeholder.
        Self::own(unsafe { caught::mtmd_bitmap_init_from_audio(samples, std::ptr::null()) })
    }

    fn own(raw: *mut sys::mtmd_bitmap) -> Result<Self> {
        NonNull::new(raw).map(Self).ok_or_else(|| Error::inference("the media could not be copied"))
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

// SAFETY: chunks are plain data that nothing changes once they are made.
unsafe impl Send for Chunks {}
// SAFETY: as above.
unsafe impl Sync for Chunks {}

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

    /// The chunk at `index`, which is not text.
    pub fn media(&self, index: usize) -> Result<MediaChunk<'_>> {
        match self.iter().nth(index) {
            Some(Chunk::Media(media)) => Ok(media),
            _ => Err(Error::inference("the projector cut the same media in two ways")),
        }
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
    /// The positions that it takes, which under M-RoPE are fewer than its cells.
    pub fn positions(&self) -> usize {
        // SAFETY: the chunk is live.
        unsafe { sys::mtmd_input_chunk_get_n_pos(self.0) as usize }
    }

    /// Encodes the media, adds it to sequence 0 at `position`, and returns the next position.
    pub fn feed(
        &self,
        projector: &Projector,
        context: &mut Context,
        position: usize,
        watch: &Watch,
    ) -> Result<usize> {
        let embeddings = self.encode(projector, context, watch)?;
        self.decode(projector, context, &embeddings, (0, position), watch)
    }

    /// Runs the encoder of the projector that the chunk came from.
    pub fn encode(
        &self,
        projector: &Projector,
        context: &mut Context,
        watch: &Watch,
    ) -> Result<Vec<f32>> {
        projector.compute(context, watch, |_| {
            // SAFETY: both are live, and the call catches its own exceptions.
            -unsafe { sys::mtmd_encode_chunk(projector.raw(), self.0) }.abs()
        })?;
        // SAFETY: the encode was whole, so the projector holds a row for each of the chunk's cells.
        Ok(unsafe {
            std::slice::from_raw_parts(
                sys::mtmd_get_output_embd(projector.raw()),
                self.values(context),
            )
        }
        .to_vec())
    }

    /// Adds embeddings to a sequence at a position, and returns the next position.
    pub fn decode(
        &self,
        projector: &Projector,
        context: &mut Context,
        embeddings: &[f32],
        (sequence, position): (usize, usize),
        watch: &Watch,
    ) -> Result<usize> {
        if embeddings.len() != self.values(context) {
            return Err(Error::inference("the embeddings are not this chunk's"));
        }
        // SAFETY: the projector and the chunk are live.
        let (cells, is_non_causal) = unsafe {
            let cells = sys::mtmd_input_chunk_get_n_tokens(self.0);
            (cells, sys::mtmd_decode_use_non_causal(projector.raw(), self.0))
        };
        // mtmd would silently split it, and its first part would not see the rest.
        if is_non_causal && cells > context.settings().batch {
            return Err(Error::inference(format!(
                "an image of {cells} tokens does not fit in one pass"
            )));
        }
        let (rows, batch, mut next) =
            (embeddings.as_ptr().cast_mut(), context.settings().batch as i32, 0);
        let (sequence, position, no_data) =
            (sequence as i32, position as i32, std::ptr::null_mut());
        // SAFETY: there is a row for each cell, which the helper only reads. It keeps each pass
        // within the batch size, and llama.cpp checks the sequence.
        projector.compute(context, watch, |context| unsafe {
            -caught::mtmd_helper_decode_image_chunk(
                projector.raw(),
                context,
                self.0,
                rows,
                position,
                sequence,
                batch,
                &mut next,
                None,
                no_data,
            )
            .abs()
        })?;
        Ok(next as usize)
    }

    fn values(&self, context: &Context) -> usize {
        // SAFETY: the chunk and the model are live.
        unsafe {
            sys::mtmd_input_chunk_get_n_tokens(self.0)
                * sys::llama_model_n_embd_inp(context.model.raw()) as usize
        }
    }
}
