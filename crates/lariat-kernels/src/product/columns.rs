//! Puts a product's columns in *groups*, each of which is multiplied by one matrix of weights.

use std::ops::Range;

use crate::{Format, Tensor};

/// The most columns that share a packed panel. Their records for one segment stay in the L2 cache.
pub const MOST_COLUMNS: usize = 512;

pub struct Columns<'a> {
    pub input: Tensor<'a>,
    /// How many columns the result has.
    pub count: usize,
    routing: Option<Routing<'a>>,
}

/// Experts are chosen while a graph runs, so the first task sorts the columns by expert. Its *table*
/// has each column's place in the result, and then each group's expert, start and end.
struct Routing<'a> {
    choices: Tensor<'a>,
    experts: usize,
}

pub struct Group {
    /// The weights' place on their last two axes, or `None` for a result of zeros.
    pub matrix: Option<[usize; 2]>,
    pub columns: Range<usize>,
}

impl<'a> Columns<'a> {
    pub fn all(input: Tensor<'a>) -> Self {
        Self { input, count: input.rows(), routing: None }
    }

    pub fn routed(input: Tensor<'a>, choices: Tensor<'a>, experts: usize) -> Option<Self> {
        let [used, tokens, 1, 1] = choices.shape else { return None };
        let fits = input.shape[2..] == [tokens, 1] && used.is_multiple_of(input.shape[1]);
        let routing = Some(Routing { choices, experts });
        (fits && choices.format == Format::I32 && u32::try_from(used * tokens + experts).is_ok())
            .then_some(Self { input, count: used * tokens, routing })
    }

    /// The most groups that there can be.
    pub fn groups(&self) -> usize {
        match &self.routing {
            Some(routing) => self.count.min(routing.experts + 1 + self.count / MOST_COLUMNS),
            None => self.count / self.input.shape[1] * self.input.shape[1].div_ceil(MOST_COLUMNS),
        }
    }

    pub fn table_length(&self) -> usize {
        self.routing.as_ref().map_or(0, |_| self.count + 3 * self.groups())
    }

    pub fn fill_table(&self, table: &mut [u32]) {
        let Some(Routing { choices, experts }) = &self.routing else { return };
        let expert = |place: usize| {
            let (slot, token) = (place % choices.shape[0], place / choices.shape[0]);
            let bytes = choices.bytes(slot * choices.strides[0] + token * choices.strides[1], 4);
            bytemuck::pod_read_unaligned::<u32>(bytes).min(*experts as u32)
        };
        let mut sorted: Vec<_> =
            (0..self.count).map(|place| (expert(place), place as u32)).collect();
        sorted.sort_unstable();
        let (places, groups) = table.split_at_mut(self.count);
        places.iter_mut().zip(&sorted).for_each(|(to, (_, place))| *to = *place);
        groups.fill(0);
        let runs = sorted.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.chunks(MOST_COLUMNS));
        let mut end = 0;
        for (group, run) in groups.as_chunks_mut().0.iter_mut().zip(runs) {
            *group = [run[0].0, end, end + run.len() as u32];
            end = group[2];
        }
    }

    /// `matrices` is the weights' size on their last two axes.
    pub fn group(&self, index: usize, matrices: [usize; 2], table: &[u32]) -> Group {
        if let Some(routing) = &self.routing {
            let field = |at: usize| table[self.count + 3 * index + at] as usize;
            let matrix = (field(0) < routing.experts).then_some([field(0), 0]);
            return Group { matrix, columns: field(1)..field(2) };
        }
        let [_, columns, planes, batches] = self.input.shape;
        let parts = columns.div_ceil(MOST_COLUMNS);
        let (plane, part) = (index / parts, index % parts);
        let matrix =
            [plane % planes * matrices[0] / planes, plane / planes * matrices[1] / batches];
        let bound = |part: usize| plane * columns + part * columns / parts;
        Group { matrix: Some(matrix), columns: bound(part)..bound(part + 1) }
    }

    /// Which column of the result a column is.
    #[inline(always)]
    pub fn place(&self, column: usize, table: &[u32]) -> usize {
        table.get(column).map_or(column, |&place| place as usize)
    }

    /// The stored values of a column.
    #[inline(always)]
    pub fn values(&self, column: usize, table: &[u32]) -> &[u8] {
        self.input.row(match &self.routing {
            None => self.input.place(column),
            Some(Routing { choices, .. }) => {
                let (place, used) = (self.place(column, table), choices.shape[0]);
                [place % used % self.input.shape[1], place / used, 0]
            }
        })
    }
}
