//! Streams tensors into the GGUF file, in slices that threads convert side by side.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use lariat_core::{Error, Monitor, Progress, Quantization, Result, Stage};

use crate::architecture::RowOrder;
use crate::damage::damaged;
use crate::gguf::{self, ALIGNMENT, Metadata, TensorEntry};
use crate::stored::Stored;
use crate::tensor_type::{Role, TensorType};
use crate::weights::{Source, Tensor};

/// Weights converted between looks at the cancel flag: some 5 ms of the slowest quantizer.
/// Each slice opens its file, which in a browser takes longer than that.
const SLICE_VALUES: usize = if cfg!(target_family = "wasm") { 1 << 18 } else { 1 << 16 };
/// The most threads. More would only wait for the disk.
const MAX_THREADS: usize = 8;

/// A tensor with its format and its place among the file's data.
struct Placed<'a> {
    tensor: &'a Tensor,
    storage: TensorType,
    offset: u64,
}

impl Placed<'_> {
    /// How many values come before `row`.
    fn values_before(&self, row: usize) -> u64 {
        row as u64 * row_len(self.tensor) as u64
    }

    fn values(&self) -> u64 {
        self.values_before(self.tensor.shape[0])
    }

    fn slices(&self) -> impl Iterator<Item = (&Self, Range<usize>)> {
        let rows = self.tensor.shape[0];
        let step = (SLICE_VALUES / row_len(self.tensor)).max(1);
        (0..rows).step_by(step).map(move |start| (self, start..rows.min(start + step)))
    }

    fn source_bytes(&self, values: u64) -> u64 {
        match &self.tensor.source {
            Source::Stored(stored, _) | Source::Segmented(stored, _) => stored.bytes(values),
            Source::Computed(_) => 0,
        }
    }

    fn encode(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        match &self.tensor.source {
            Source::Computed(values) => {
                let within = |row| self.values_before(row) as usize;
                self.storage.encode(&values[within(rows.start)..within(rows.end)])
            }
            Source::Segmented(words, types) => {
                let (half, mut values) = (self.tensor.shape[0] / 2, Vec::new());
                for (added, first) in types.chunks(row_len(self.tensor)).zip([0, half]) {
                    let within = |row: usize| row.clamp(first, first + half) - first;
                    let rows = within(rows.start)..within(rows.end);
                    if !rows.is_empty() {
                        let part = words.read(rows, RowOrder::Unchanged)?;
                        values.extend(part.iter().zip(added.iter().cycle()).map(|(a, b)| a + b));
                    }
                }
                check_range(words, &values, self.storage.limit())?;
                self.storage.encode(&values)
            }
            Source::Stored(stored, order) => {
                let values = stored.read(rows, *order)?;
                check_range(stored, &values, self.storage.limit())?;
                self.storage.encode(&values)
            }
        }
    }
}

fn row_len(tensor: &Tensor) -> usize {
    tensor.shape.iter().skip(1).product()
}

/// One NaN or overflow would spoil every reply, and llama.cpp does not look for them on load.
fn check_range(stored: &Stored, values: &[f32], limit: f32) -> Result<()> {
    // Without an early exit, this loop is vectorised.
    if values.iter().fold(true, |fits, value| fits & (value.abs() <= limit)) {
        return Ok(());
    }
    let name = &stored.name;
    Err(match values.iter().find(|value| !value.is_finite()) {
        Some(value) => damaged(&stored.file, format!("`{name}` holds the value {value}")),
        None => Error::unsupported(
            format!("importing `{name}`"),
            format!("it has a weight beyond {limit}, the limit of 16-bit floats"),
        ),
    })
}

/// Gives each tensor its place, and the length of all the data.
fn place(tensors: &[Tensor], quantization: Quantization) -> (Vec<Placed<'_>>, u64) {
    let tied = tensors.iter().all(|tensor| tensor.role != Role::Output);
    let mut end = 0;
    let mut all = Vec::new();
    for tensor in tensors {
        let storage = TensorType::choose(quantization, tensor.role, row_len(tensor), tied);
        let placed = Placed { tensor, storage, offset: end };
        end = (end + storage.bytes(placed.values())).next_multiple_of(ALIGNMENT);
        all.push(placed);
    }
    (all, end)
}

pub fn write(
    path: &Path,
    metadata: Metadata,
    tensors: &[Tensor],
    quantization: Quantization,
    monitor: Monitor,
) -> Result<()> {
    let (placed, data_len) = place(tensors, quantization);
    let entries = placed.iter().map(|&Placed { tensor, storage, offset }| TensorEntry {
        name: &tensor.name,
        shape: &tensor.shape,
        type_id: storage.type_id(),
        offset,
    });
    let header = gguf::header(&metadata, &entries.collect::<Vec<_>>());
    drop(metadata);
    let data_start = header.len() as u64;

    let total = placed.iter().map(|placed| placed.source_bytes(placed.values())).sum();
    let output = Mutex::new(Output::create(path, total, monitor)?);
    for_each_in_parallel(placed.iter().flat_map(Placed::slices), |(placed, rows)| {
        monitor.cancel.check()?;
        let offset = placed.offset + placed.storage.bytes(placed.values_before(rows.start));
        let read = placed.source_bytes(placed.values_before(rows.len()));
        let bytes = placed.encode(rows)?;
        let mut output = lock(&output);
        output.write_at(data_start + offset, &bytes)?;
        output.advance(read);
        Ok(())
    })?;
    monitor.cancel.check()?;
    lock(&output).finish(&header, data_start + data_len)
}

/// The file and the progress count. They share a lock, which keeps reports in order.
struct Output<'a> {
    path: &'a Path,
    file: File,
    monitor: Monitor<'a>,
    read: u64,
    total: u64,
}

impl<'a> Output<'a> {
    fn create(path: &'a Path, total: u64, monitor: Monitor<'a>) -> Result<Self> {
        let file = File::create(path).map_err(|error| unwritable(path, error))?;
        let mut output = Self { path, file, monitor, read: 0, total };
        output.advance(0);
        Ok(output)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let written =
            self.file.seek(SeekFrom::Start(offset)).and_then(|_| self.file.write_all(bytes));
        written.map_err(|error| unwritable(self.path, error))
    }

    fn advance(&mut self, read: u64) {
        self.read += read;
        (self.monitor.report)(Progress::new(Stage::Import, "", self.read, Some(self.total)));
    }

    fn finish(&mut self, header: &[u8], len: u64) -> Result<()> {
        self.file.set_len(len).map_err(|error| unwritable(self.path, error))?;
        self.write_at(0, header)
    }
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::model(format!("cannot write {}: {error}", path.display()))
}

/// Runs `work` on every job, here and on helper threads. No job starts after the first error.
fn for_each_in_parallel<J>(
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> Result<()> + Sync,
) -> Result<()> {
    let queue = Mutex::new(Ok(jobs));
    let next = || lock(&queue).as_mut().ok().and_then(Iterator::next);
    let drain = || {
        while let Some(job) = next() {
            if let Err(error) = work(job) {
                *lock(&queue) = Err(error);
            }
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        for _ in 1..threads {
            // A helper that cannot start leaves its share to the others.
            let _ = thread::Builder::new().name("lariat-import".into()).spawn_scoped(scope, drain);
        }
        drain();
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).map(drop)
}

/// The scope passes a panic on, so a poisoned lock has nothing to add.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
