//! The tasks of a product: sorting its columns, preparing them, and multiplying.
#![allow(unsafe_code)]

use std::ops::Range;

#[cfg(not(target_family = "wasm"))]
use super::bytes::Bytes as Quantized;
use super::columns::{Columns, MOST_COLUMNS};
use super::convolution::Windows;
use super::floats::Floats;
use super::pairs::Pairs;
use super::unpack::{Q4_0, Q5_0, Q6K, Q8_0, WithMinimums};
#[cfg(target_family = "wasm")]
use super::widened::Widened as Quantized;
use super::{Arithmetic, Method, Prefetch, Rows, SEGMENT, VECTORS};
use crate::job::{Kernel, LINE, Plan, Task};
use crate::read::{read, with_format};
use crate::simd::{MAX_LANES, Simd, compiled};
use crate::{Format, Job, Level, Output, Tensor};

/// With two vectors, this many columns make 12 sums, which leaves AVX2 four registers to load into.
/// A browser keeps some registers for itself.
const TILE_COLUMNS: usize = if cfg!(target_family = "wasm") { 4 } else { 6 };
/// The words of the largest panel, and of what packing it needs.
const PANEL: usize = (VECTORS + 1) * SEGMENT * MAX_LANES;
/// The values that one task prepares.
const PREPARED_VALUES: usize = 1 << 13;
/// The most words of records that are read again for each panel. They must stay in the L2 cache.
const CACHED_RECORDS: usize = 1 << 16;
/// The most sums of one task, which stay there too.
const MOST_SUMS: usize = 1 << 16;
/// The most weights that a task multiplies by a few columns.
const MOST_WEIGHTS: usize = 1 << 21;

macro_rules! with_arithmetic {
    ($method:expr, $name:ident => $body:expr) => {
        with_arithmetic!($method, $name => $body,
            Method::Floats => Floats,
            Method::Quantized(Format::Q8_0) => Quantized<Q8_0>,
            Method::Quantized(Format::Q4_0) => Quantized<Q4_0>,
            Method::Quantized(Format::Q5_0) => Quantized<Q5_0>,
            Method::Quantized(Format::Q4_K) => Quantized<WithMinimums<4>>,
            Method::Quantized(Format::Q5_K) => Quantized<WithMinimums<5>>,
            Method::Quantized(_) => Quantized<Q6K>,
            Method::Pairs => Pairs)
    };
    ($method:expr, $name:ident => $body:expr, $($pattern:pat => $type:ty),*) => {
        match $method {$($pattern => {
            type $name = $type;
            $body
        })*}
    };
}

pub enum Weights<'a> {
    Stored(Tensor<'a>),
    Windows(Windows<'a>),
}

impl<'a> Weights<'a> {
    pub fn stored(weights: Tensor<'a>, input: &Tensor) -> Option<Self> {
        (weights.has_dense_rows() && weights.shape[0] == input.shape[0])
            .then_some(Self::Stored(weights))
    }

    fn rows(&self) -> usize {
        match self {
            Self::Stored(tensor) => tensor.shape[1],
            Self::Windows(windows) => windows.count,
        }
    }
}

pub struct Product<'a> {
    method: Method,
    weights: Weights<'a>,
    columns: Columns<'a>,
    output: Output<'a>,
    /// The words of all records, which are in order of segment and then of column. The table follows.
    records: usize,
    columns_a_task: usize,
    rows_a_task: usize,
}

/// One segment of one panel, and the columns to multiply it by.
struct Step<'a> {
    rows: Range<usize>,
    columns: Range<usize>,
    segment: usize,
    records: &'a [f32],
    table: &'a [u32],
}

impl<'a> Product<'a> {
    pub fn job(
        level: Level,
        method: Method,
        weights: Weights<'a>,
        columns: Columns<'a>,
        output: Output<'a>,
        threads: usize,
    ) -> Option<Job<'a>> {
        let (input, rows, groups) = (columns.input, weights.rows(), columns.groups());
        if !(input.format.is_readable()
            && input.has_dense_rows()
            && output.fits::<f32>(&[rows, columns.count]))
        {
            return None;
        }
        let (length, panel_rows) = (input.shape[0], VECTORS * level.0.lanes());
        let records =
            with_arithmetic!(method, A => A::RECORD) * length.div_ceil(SEGMENT) * columns.count;
        let (panels, widest) = (rows.div_ceil(panel_rows), columns.count.min(MOST_COLUMNS));
        // Several tasks for each thread even out their speeds. With few columns, each task starts by
        // waiting for memory, so there are fewer.
        let wanted = threads.max(1) * if widest > 4 * TILE_COLUMNS { 6 } else { 1 };
        let most = (MOST_SUMS / widest).min(MOST_WEIGHTS / length) / panel_rows;
        let parts = wanted.div_ceil(groups).max(panels.div_ceil(most.max(1)));
        let rows_a_task = panels.div_ceil(parts) * panel_rows;
        let columns_a_task = PREPARED_VALUES.div_ceil(length);
        let plan = Plan {
            tasks: [
                columns.table_length().min(1),
                columns.count.div_ceil(columns_a_task),
                groups * rows.div_ceil(rows_a_task),
            ],
            shared: records + columns.table_length(),
            local: 2 * PANEL + rows_a_task * widest,
        };
        let product =
            Self { method, weights, columns, output, records, columns_a_task, rows_a_task };
        Some(Job::new(level, plan, product))
    }

    fn length(&self) -> usize {
        self.columns.input.shape[0]
    }

    /// The values of a segment, as a range of a row.
    fn span(&self, segment: usize) -> Range<usize> {
        segment * SEGMENT..self.length().min((segment + 1) * SEGMENT)
    }

    #[inline(always)]
    fn prepare<S: Simd, A: Arithmetic>(&self, s: S, task: &mut Task, table: &[u32]) {
        let (first, format) = (task.index * self.columns_a_task, self.columns.input.format);
        let padded = task.local.first_chunk_mut::<SEGMENT>().expect("a panel is larger");
        for column in first..self.columns.count.min(first + self.columns_a_task) {
            let stored = self.columns.values(column, table);
            for (segment, bytes) in stored.chunks(format.bytes(SEGMENT)).enumerate() {
                let whole = bytemuck::try_cast_slice(bytes).ok().and_then(<[f32]>::first_chunk);
                let values = match whole {
                    Some(values) if format == Format::F32 => values,
                    _ => {
                        let (values, rest) = padded.split_at_mut(self.span(segment).len());
                        with_format!(format, format => read(s, format, bytes, values));
                        rest.fill(0.0);
                        &*padded
                    }
                };
                let start = (segment * self.columns.count + column) * A::RECORD;
                // SAFETY: in this phase, only the task that has a column touches its records.
                A::prepare(s, values, unsafe { task.shared.part(start, A::RECORD) });
            }
        }
    }

    fn multiply<S: Simd, A: Arithmetic>(&self, s: S, task: Task, table: &[u32]) {
        let (all_rows, panel_rows) = (self.weights.rows(), VECTORS * S::LANES);
        let parts = all_rows.div_ceil(self.rows_a_task);
        let first = task.index % parts * self.rows_a_task;
        let rows = first..all_rows.min(first + self.rows_a_task);
        let matrices = match &self.weights {
            Weights::Stored(tensor) => [tensor.shape[2], tensor.shape[3]],
            Weights::Windows(_) => [1, 1],
        };
        let group = self.columns.group(task.index / parts, matrices, table);
        let (Some([plane, batch]), false) = (group.matrix, group.columns.is_empty()) else {
            for column in group.columns {
                let start = self.columns.place(column, table) * all_rows + rows.start;
                // SAFETY: only this task has these rows of this column.
                unsafe { self.output.part(start, rows.len()) }.fill(0.0_f32);
            }
            return;
        };
        // SAFETY: the records were written in the phase before this one.
        let records = unsafe { task.shared.written(0, self.records) };
        let (panel, local) = task.local.split_at_mut(PANEL);
        let (padded, sums) = local.split_at_mut(PANEL);
        let (panels, segments) = (rows.len().div_ceil(panel_rows), self.length().div_ceil(SEGMENT));
        let width = group.columns.len();
        // If all the records stay in cache, one panel is finished before the next, which reads the
        // weights in their order in memory. If not, each segment's records serve every panel in turn.
        let run = if width * segments * A::RECORD <= CACHED_RECORDS { 1 } else { panels };

        let mut ahead = Prefetch::default();
        for first_panel in (0..panels).step_by(run) {
            if let Weights::Stored(tensor) = &self.weights {
                let address = |panel: usize| {
                    tensor.address(tensor.offset([rows.start + panel * panel_rows, plane, batch]))
                };
                let lines = panel_rows * tensor.format.bytes(self.length()) / (4 * LINE);
                let steps = self.length().div_ceil(32) * (2 + width.div_ceil(TILE_COLUMNS));
                let (next, end) =
                    (address(first_panel + 1), address(panels.min(first_panel + run + 1)));
                ahead = Prefetch { next, end, pace: lines.div_ceil(steps) };
            }
            // A short last segment goes first, so that there is time for the result's stores.
            for segment in (0..segments).rev() {
                for index in 0..run {
                    let start = rows.start + (first_panel + index) * panel_rows;
                    let (rows, span) =
                        (start..rows.end.min(start + panel_rows), self.span(segment));
                    match &self.weights {
                        Weights::Windows(windows) => windows.pack(s, rows.clone(), span, panel),
                        Weights::Stored(tensor) => {
                            let rows = stored_rows::<S>(
                                tensor,
                                [plane, batch],
                                rows.clone(),
                                span,
                                padded,
                            );
                            compiled!(s, {
                                let mut cursor = ahead;
                                A::pack(s, rows, panel, &mut cursor);
                                ahead = cursor;
                            });
                        }
                    }
                    let step =
                        Step { rows, columns: group.columns.clone(), segment, records, table };
                    let sums = &mut sums[index * width * panel_rows..];
                    ahead = self.tiles::<S, A>(s, &step, panel, sums, ahead);
                }
                if run > 1 && (task.stop)() {
                    return;
                }
            }
        }
    }

    #[inline(always)]
    fn tiles<S: Simd, A: Arithmetic>(
        &self,
        s: S,
        step: &Step,
        panel: &[f32],
        sums: &mut [f32],
        mut ahead: Prefetch,
    ) -> Prefetch {
        let mut first = step.columns.start;
        while first < step.columns.end {
            macro_rules! tiles {
                ($columns:expr, $count:expr, $cursor:expr) => {
                    compiled!(s, {
                        let (mut cursor, count) = ($cursor, $count);
                        for index in 0..count {
                            let first = first + index * $columns;
                            let sums =
                                &mut sums[(first - step.columns.start) * VECTORS * S::LANES..];
                            self.tile::<S, A, $columns>(s, step, first, panel, sums, &mut cursor);
                        }
                        (cursor, first + count * $columns)
                    })
                };
            }
            (ahead, first) = match step.columns.end - first {
                1 => tiles!(1, 1, ahead),
                2 => tiles!(2, 1, ahead),
                3 | 5 => tiles!(3, 1, ahead),
                4 | 7 | 8 => tiles!(4, 1, ahead),
                // An empty cursor compiles to a loop with no prefetches.
                left if ahead.next >= ahead.end => tiles!(
                    TILE_COLUMNS,
                    (left - 3).max(TILE_COLUMNS) / TILE_COLUMNS,
                    Prefetch::default()
                ),
                _ => tiles!(TILE_COLUMNS, 1, ahead),
            };
        }
        ahead
    }

    /// Adds a tile to the sums of the segments so far. After the last, they go to the result.
    #[inline(always)]
    fn tile<S: Simd, A: Arithmetic, const COLUMNS: usize>(
        &self,
        s: S,
        step: &Step,
        first: usize,
        panel: &[f32],
        sums: &mut [f32],
        ahead: &mut Prefetch,
    ) {
        let Step { rows, segment, records, table, .. } = step;
        let (span, all_rows) = (self.span(*segment), self.weights.rows());
        let records = &records[(segment * self.columns.count + first) * A::RECORD..];
        let sums = &mut sums[..COLUMNS * VECTORS * S::LANES];
        let mut tile = A::tile::<S, COLUMNS>(s, panel, records, span.len(), ahead);
        if span.end < self.length() {
            for index in 0..COLUMNS * VECTORS {
                let sum = &mut tile[index / VECTORS][index % VECTORS];
                *sum = s.add(*sum, s.load(&sums[index * S::LANES..]));
            }
        }
        if *segment > 0 || rows.len() < VECTORS * S::LANES {
            for index in 0..COLUMNS * VECTORS {
                s.store(&mut sums[index * S::LANES..], tile[index / VECTORS][index % VECTORS]);
            }
            if *segment == 0 {
                self.copy_short_rows(step, first, sums, VECTORS * S::LANES);
            }
            return;
        }
        for column in 0..COLUMNS {
            let start = self.columns.place(first + column, table) * all_rows + rows.start;
            // SAFETY: only this task has these rows of this column.
            let to: &mut [f32] = unsafe { self.output.part(start, VECTORS * S::LANES) };
            for vector in 0..VECTORS {
                s.store(&mut to[vector * S::LANES..], tile[column][vector]);
                s.prefetch(self.output.address(start + COLUMNS * all_rows + vector * S::LANES));
            }
        }
    }

    #[cold]
    fn copy_short_rows(&self, step: &Step, first: usize, sums: &[f32], panel_rows: usize) {
        for (column, sums) in (first..).zip(sums.chunks(panel_rows)) {
            let start =
                self.columns.place(column, step.table) * self.weights.rows() + step.rows.start;
            // SAFETY: only this task has these rows of this column.
            unsafe { self.output.part(start, step.rows.len()) }
                .copy_from_slice(&sums[..step.rows.len()]);
        }
    }
}

/// A panel's rows where they are stored, or if there are too few, a copy that is padded with zeros.
#[inline(always)]
fn stored_rows<'a, S: Simd>(
    tensor: &'a Tensor,
    [plane, batch]: [usize; 2],
    rows: Range<usize>,
    span: Range<usize>,
    padded: &'a mut [f32],
) -> Rows<'a> {
    let (format, stride, length) = (tensor.format, tensor.strides[1], span.len());
    let (start, row) = (
        tensor.offset([rows.start, plane, batch]) + format.bytes(span.start),
        format.bytes(length),
    );
    let bytes = tensor.bytes(start, (rows.len() - 1) * stride + row);
    if rows.len() == VECTORS * S::LANES {
        return Rows { bytes, stride, format, length };
    }
    let padded = &mut bytemuck::cast_slice_mut(padded)[..VECTORS * S::LANES * row];
    padded.fill(0);
    for index in 0..rows.len() {
        padded[index * row..][..row].copy_from_slice(&bytes[index * stride..][..row]);
    }
    Rows { bytes: padded, stride: row, format, length }
}

impl Kernel for Product<'_> {
    fn run<S: Simd>(&self, s: S, mut task: Task) {
        let length = self.columns.table_length();
        if task.phase == 0 {
            // SAFETY: this phase has one task.
            return self.columns.fill_table(unsafe { task.shared.part(self.records, length) });
        }
        // SAFETY: the table was written in the first phase.
        let table = unsafe { task.shared.written(self.records, length) };
        with_arithmetic!(self.method, A => match task.phase {
            1 => compiled!(s, self.prepare::<S, A>(s, &mut task, table)),
            _ => self.multiply::<S, A>(s, task, table),
        });
    }
}
