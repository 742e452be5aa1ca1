//! Writes a chat's KV cells to a file, and reads them back if they fit this model and build.
//!
//! The section is a fingerprint, a token count and a CRC-32 of the rest, each four bytes, then the
//! tokens and what the cache exports for them. Numbers are little-endian.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use lariat_core::{CacheType, CancelToken, Error, Host, LoadSpec, RequestId, Result};

use super::cache::{Key, Salt};
use super::cache_compatibility::{Adapters, CacheCompatibility};
use super::stepper::TextStepper;
use crate::ffi::{Token, llama_version};

/// Changes with the layout of the section, or with the meaning of its tokens.
const LAYOUT: u32 = 1;
/// Fine-tunes share their base's header, so weights are told apart by samples of their bytes.
const SAMPLES: u64 = 256;
const SAMPLE_BYTES: u64 = 1024;
/// Files are moved in pieces of this size, with a heartbeat and a look at the cancel flag between them.
const PIECE_BYTES: usize = 4 << 20;

pub struct CacheJob {
    pub work: CacheWork,
    pub file: PathBuf,
    pub salt: Salt,
    pub adapters: Adapters,
    pub cancel: CancelToken,
}

pub enum CacheWork {
    /// Saves as much of these tokens as is cached.
    Save(Vec<Token>),
    Restore {
        offset: u64,
    },
}

impl CacheJob {
    /// Does the job and returns how many tokens it moved, or `None` if it has to wait for room.
    pub fn run(
        &self,
        id: RequestId,
        stepper: &mut TextStepper,
        spec: &LoadSpec,
        runnable: &[RequestId],
        host: &dyn Host,
    ) -> Result<Option<usize>> {
        let compatibility = CacheCompatibility { adapters: self.adapters.clone(), alone: None };
        let moved = match &self.work {
            CacheWork::Save(_) if compatibility != stepper.compatibility => Ok(Some(0)),
            CacheWork::Save(tokens) if stepper.make_way(0, &compatibility, runnable) => {
                self.save(id, tokens, stepper, spec, host).map(Some)
            }
            CacheWork::Save(_) => Ok(None),
            CacheWork::Restore { offset } => {
                self.restore(id, *offset, stepper, spec, host, |stepper, cells| {
                    stepper.make_way(cells, &compatibility, runnable)
                })
            }
        };
        stepper.cache.release(id);
        moved
    }

    fn save(
        &self,
        id: RequestId,
        tokens: &[Token],
        stepper: &mut TextStepper,
        spec: &LoadSpec,
        host: &dyn Host,
    ) -> Result<usize> {
        // A slot of its own holds this chat's cells, and none that another chat added after them.
        let key = Key { tokens, salt: &self.salt };
        let slot = stepper.cache.claim(id, key, tokens.len()).map(|claim| claim.slot);
        let Some(slot) = slot.filter(|&slot| stepper.cache.cached(slot) > 0) else {
            return Ok(0);
        };
        let count = stepper.cache.cached(slot);
        let (tokens, state) = (
            tokens[..count].iter().flat_map(|token| token.to_le_bytes()).collect::<Vec<_>>(),
            stepper.cache.export(slot)?,
        );
        let mut sum = crc32fast::Hasher::new();
        [&tokens, &state].into_iter().for_each(|bytes| sum.update(bytes));
        let header = [fingerprint(spec, &self.adapters)?, count as u32, sum.finalize()]
            .map(u32::to_le_bytes);

        let unwritten = |error| Error::download(format!("the chat could not be written: {error}"));
        let mut file = OpenOptions::new().append(true).open(&self.file).map_err(unwritten)?;
        for piece in [header.as_flattened(), &tokens].into_iter().chain(state.chunks(PIECE_BYTES)) {
            host.heartbeat();
            self.cancel.check()?;
            file.write_all(piece).map_err(unwritten)?;
        }
        Ok(count)
    }

    fn restore(
        &self,
        id: RequestId,
        offset: u64,
        stepper: &mut TextStepper,
        spec: &LoadSpec,
        host: &dyn Host,
        make_way: impl FnOnce(&mut TextStepper, usize) -> bool,
    ) -> Result<Option<usize>> {
        let damaged = || Error::model("the saved cache is damaged or cut short");
        let mut header = [[0; 4]; 3];
        let mut file = File::open(&self.file).map_err(|_| damaged())?;
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| file.read_exact(header.as_flattened_mut()))
            .map_err(|_| damaged())?;
        let [saved_by, count, sum] = header.map(u32::from_le_bytes);
        let (count, cells) = (count as usize, stepper.cache.context.settings().cells);
        if saved_by != fingerprint(spec, &self.adapters)? {
            return Err(Error::model(
                "the cache was saved with another model, adapter, cache type or build",
            ));
        }
        if count >= cells {
            return Err(Error::context_exceeded(count, cells));
        }
        let nothing = Key { tokens: &[], salt: &self.salt };
        let Some(claim) =
            make_way(stepper, count).then(|| stepper.cache.claim(id, nothing, 0)).flatten()
        else {
            return Ok(None);
        };

        let mut rest = Vec::new();
        while (&mut file).take(PIECE_BYTES as u64).read_to_end(&mut rest).map_err(|_| damaged())?
            > 0
        {
            host.heartbeat();
            self.cancel.check()?;
        }
        let (tokens, state) = rest
            .split_at_checked(4 * count)
            .filter(|_| crc32fast::hash(&rest) == sum)
            .ok_or_else(damaged)?;
        let tokens: Vec<_> =
            tokens.as_chunks().0.iter().copied().map(Token::from_le_bytes).collect();
        stepper.cache.import(claim.slot, &tokens, state).map(|()| Some(count))
    }
}

/// Stands for everything that the cells depend on, apart from the tokens.
fn fingerprint(spec: &LoadSpec, adapters: &Adapters) -> Result<u32> {
    let mut sum = crc32fast::Hasher::new();
    let scales: Vec<_> = adapters.listed.iter().map(|adapter| adapter.scale).collect();
    sum.update(
        format!("{LAYOUT} {} {:?} {scales:?}", llama_version(), spec.settings.image_tokens)
            .as_bytes(),
    );
    // F16 adds nothing, so that files from before there was a choice still match.
    if let Some(cache_type) = spec.settings.cache_type.filter(|&chosen| chosen != CacheType::F16) {
        sum.update(cache_type.to_string().as_bytes());
    }
    let adapters = adapters.listed.iter().map(|adapter| Path::new(&adapter.source));
    for path in spec.weights.iter().chain(&spec.projector).map(PathBuf::as_path).chain(adapters) {
        sum.update(&samples(path).map_err(|error| {
            Error::model(format!("{} cannot be read: {error}", path.display()))
        })?);
    }
    Ok(sum.finalize())
}

fn samples(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut samples = length.to_le_bytes().to_vec();
    for sample in 0..SAMPLES {
        file.seek(SeekFrom::Start(length * sample / SAMPLES))?;
        (&mut file).take(SAMPLE_BYTES).read_to_end(&mut samples)?;
    }
    Ok(samples)
}
