//! Images and sounds in a prompt.
//!
//! Each of their KV cells stands in the prompt's tokens as a negative number that comes from the
//! media's hash. Prefix reuse then covers them like text, so a follow-up question encodes nothing.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use lariat_core::{
    AudioSource, CancelToken, Capabilities, Error, Feature, ImageSource, Part, Result,
};
use lariat_media::{AudioReader, decode_image_within, image_size_within};
use parking_lot::Mutex;

use super::cache::{Salt, UNPOSITIONED};
use super::image_limit::{ImageLimit, MOST_PIXELS};
use crate::ffi::{Bitmap, Chunk, Chunks, Context, Projector, Token, Watch};

const LONGEST_SOUND: Duration = Duration::from_secs(20 * 60);
/// How many cells' embeddings are kept for chats that lose their place in the KV cache.
const KEPT_CELLS: usize = 8192;
/// How many cells' tiles may wait for the encoder. A cell's take about 50 KB.
const TILED_CELLS: usize = 4096;

/// A projector, with the embeddings of the media that it encoded last.
pub struct MediaEncoder {
    projector: Projector,
    image_limit: ImageLimit,
    /// The most recently used is last.
    known: Mutex<VecDeque<Arc<Media>>>,
    /// The tiles that requests hold, each with its cells.
    tiled: Mutex<Vec<(Weak<Chunks>, usize)>>,
}

/// One image or sound, as the model reads it.
struct Media {
    hash: u64,
    tokens: Vec<Token>,
    /// Chunks with sizes and no content.
    layout: Chunks,
    /// One for each chunk.
    embeddings: Vec<OnceLock<Vec<f32>>>,
}

/// A request's own copy of an image or a sound.
struct Source {
    part: Part,
    /// Its pixels or spectrum as the encoder takes them, which is far larger than its embeddings.
    tiles: Mutex<Option<Arc<Chunks>>>,
}

/// A chunk of media at its place in a prompt.
#[derive(Clone)]
pub struct Placed {
    pub cells: Range<usize>,
    chunk: usize,
    media: Arc<Media>,
    source: Arc<Source>,
    encoder: Arc<MediaEncoder>,
}

impl MediaEncoder {
    pub fn new(projector: Projector, image_tokens: Option<usize>) -> Result<Arc<Self>> {
        let image_limit = ImageLimit::new(&projector, image_tokens)?;
        let (known, tiled) = Default::default();
        Ok(Arc::new(Self { projector, image_limit, known, tiled }))
    }

    /// The tokens that a pass must hold, so that no image is split where that would change it.
    pub fn batch(&self) -> usize {
        self.image_limit.batch
    }

    pub fn describe(encoder: Option<&Self>, capabilities: &mut Capabilities) {
        let lacking = |has: fn(&Projector) -> bool| match encoder {
            None => Some("no projector is loaded"),
            Some(encoder) => {
                (!has(&encoder.projector)).then_some("the projector has no encoder for it")
            }
        };
        capabilities.set(Feature::ImageInput, lacking(Projector::sees));
        capabilities
            .set(Feature::AudioInput, lacking(|projector| projector.input_rate().is_some()));
    }

    /// Appends an image or a sound to a prompt. Of an image, it reads only the header.
    pub fn place(
        self: &Arc<Self>,
        part: Part,
        salt: &Salt,
        tokens: &mut Vec<Token>,
        placed: &mut Vec<Placed>,
        cancel: &CancelToken,
    ) -> Result<()> {
        let (part, hash) = in_memory(part, salt)?;
        let found = self.known.lock().iter().find(|media| media.hash == hash).cloned();
        let media = found.map_or_else(|| self.lay_out(&part, hash, cancel).map(Arc::new), Ok)?;
        let mut known = self.known.lock();
        known.retain(|other| other.hash != hash);
        while known.iter().map(|media| media.tokens.len()).sum::<usize>() > KEPT_CELLS {
            known.pop_front();
        }
        known.push_back(Arc::clone(&media));
        drop(known);

        let (source, mut start) =
            (Arc::new(Source { part, tiles: Mutex::default() }), tokens.len());
        for (index, chunk) in media.layout.iter().enumerate() {
            let cells = start..start + chunk.cells();
            start = cells.end;
            if matches!(chunk, Chunk::Media(_)) {
                placed.push(Placed {
                    cells,
                    chunk: index,
                    media: Arc::clone(&media),
                    source: Arc::clone(&source),
                    encoder: Arc::clone(self),
                });
            }
        }
        tokens.extend(&media.tokens);
        Ok(())
    }

    fn lay_out(&self, source: &Part, hash: u64, cancel: &CancelToken) -> Result<Media> {
        let layout = Chunks::new(&self.projector, &self.bitmap(source, false, cancel)?)?;
        let mut tokens = Vec::new();
        for chunk in layout.iter() {
            match &chunk {
                Chunk::Tokens(text) => tokens.extend(*text),
                Chunk::Media(media) => {
                    let start = tokens.len();
                    tokens.extend(
                        (0..media.positions()).map(|cell| {
                            -2 - (hash.rotate_left((start + cell) as u32) >> 34) as Token
                        }),
                    );
                    tokens.resize(start + chunk.cells(), UNPOSITIONED);
                }
            }
        }
        Ok(Media {
            hash,
            tokens,
            embeddings: layout.iter().map(|_| OnceLock::new()).collect(),
            layout,
        })
    }

    /// Decodes a file. Without its content, the bitmap can only be laid out.
    fn bitmap(&self, source: &Part, with_content: bool, cancel: &CancelToken) -> Result<Bitmap> {
        cancel.check()?;
        match (source, self.projector.input_rate()) {
            (Part::Image(image), _) => {
                let (width, height) = image_size_within(image, MOST_PIXELS)?;
                let (width, height) = self.image_limit.fit(&self.projector, width, height)?;
                if !with_content {
                    return Bitmap::blank_image(width, height);
                }
                let image = decode_image_within(image, MOST_PIXELS, cancel)?;
                Bitmap::image(width, height, &image.resized(width, height).pixels)
            }
            (Part::Audio(audio), Some(rate)) => {
                let mut samples =
                    AudioReader::open(audio.clone(), rate)?.read_to_end(LONGEST_SOUND, cancel)?;
                // A clip shorter than one analysis window fails an assert.
                samples.resize(samples.len().max(rate as usize / 2), 0.0);
                if with_content {
                    Bitmap::audio(&samples)
                } else {
                    Bitmap::blank_audio(samples.len())
                }
            }
            _ => Err(unreadable_part()),
        }
    }
}

impl Placed {
    /// Decodes and tiles the media ahead of its turn, unless it is already encoded. While too many
    /// tiles are waiting, that is left to [`encode`](Self::encode).
    pub fn prepare(&self, cancel: &CancelToken) -> Result<()> {
        let (cells, is_encoded) =
            (self.media.tokens.len(), self.media.embeddings[self.chunk].get());
        let mut tiled = self.encoder.tiled.lock();
        tiled.retain(|(tiles, _)| tiles.strong_count() > 0);
        let waiting: usize = tiled.iter().map(|(_, cells)| cells).sum();
        drop(tiled);
        if is_encoded.is_none() && (waiting == 0 || waiting + cells <= TILED_CELLS) {
            self.tiles(cancel)?;
        }
        Ok(())
    }

    /// The chunk's embeddings, which are computed once. It leaves the KV cache as it is.
    pub fn encode(&self, context: &mut Context, watch: &Watch) -> Result<&[f32]> {
        let (projector, kept) = (&self.encoder.projector, &self.media.embeddings[self.chunk]);
        let embeddings = match kept.get() {
            Some(embeddings) => embeddings,
            None => {
                let embeddings = self
                    .tiles(watch.cancel)?
                    .media(self.chunk)?
                    .encode(projector, context, watch)?;
                kept.get_or_init(|| embeddings)
            }
        };
        if self
            .media
            .layout
            .iter()
            .skip(self.chunk + 1)
            .all(|chunk| matches!(chunk, Chunk::Tokens(_)))
        {
            self.source.tiles.lock().take();
        }
        Ok(embeddings)
    }

    /// Adds the chunk to a sequence, at a position.
    pub fn decode(
        &self,
        embeddings: &[f32],
        context: &mut Context,
        place: (usize, usize),
        watch: &Watch,
    ) -> Result<()> {
        let chunk = self.media.layout.media(self.chunk)?;
        chunk.decode(&self.encoder.projector, context, embeddings, place, watch).map(drop)
    }

    fn tiles(&self, cancel: &CancelToken) -> Result<Arc<Chunks>> {
        let mut kept = self.source.tiles.lock();
        if let Some(tiles) = &*kept {
            return Ok(Arc::clone(tiles));
        }
        let bitmap = self.encoder.bitmap(&self.source.part, true, cancel)?;
        cancel.check()?;
        let tiles = Arc::new(Chunks::new(&self.encoder.projector, &bitmap)?);
        self.encoder.tiled.lock().push((Arc::downgrade(&tiles), self.media.tokens.len()));
        Ok(Arc::clone(kept.insert(tiles)))
    }
}

/// For a part that the capabilities do not allow, which the worker checks first.
pub fn unreadable_part() -> Error {
    Error::unsupported("this part of a message", "the model has no encoder for it")
}

/// The part with any file read, so that it cannot change under its hash, and that hash.
fn in_memory(part: Part, salt: &Salt) -> Result<(Part, u64)> {
    let part = match part {
        Part::Image(ImageSource::File(path)) => {
            Part::Image(read(&path, "image", ImageSource::MAX_BYTES)?.into())
        }
        Part::Audio(AudioSource::File(path)) => {
            Part::Audio(read(&path, "audio", AudioSource::MAX_BYTES)?.into())
        }
        other => other,
    };
    let mut hasher = DefaultHasher::new();
    std::mem::discriminant(&part).hash(&mut hasher);
    // No salt adds nothing, so that the cells in saved chats still match.
    salt.0.iter().for_each(|salt| salt.hash(&mut hasher));
    match &part {
        Part::Image(ImageSource::Bytes(bytes)) | Part::Audio(AudioSource::Bytes(bytes)) => {
            hasher.write(bytes)
        }
        Part::Audio(AudioSource::Pcm(pcm)) => pcm
            .samples
            .iter()
            .map(|sample| sample.to_bits())
            .chain([pcm.sample_rate])
            .for_each(|word| hasher.write_u32(word)),
        _ => return Err(unreadable_part()),
    }
    Ok((part, hasher.finish()))
}

fn read(path: &Path, field: &str, limit: usize) -> Result<Vec<u8>> {
    let refuse = |reason: String| Error::invalid(field, format!("{} {reason}", path.display()));
    let unreadable = |error| refuse(format!("cannot be read: {error}"));
    let about = std::fs::metadata(path).map_err(unreadable)?;
    if !about.is_file() || about.len() > limit as u64 {
        return Err(refuse(format!("is not a regular file of at most {limit} bytes")));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    Ok(bytes)
}
