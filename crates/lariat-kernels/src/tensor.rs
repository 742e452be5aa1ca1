//! Views of the memory that kernels read and write.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::Format;

/// Values to read, on four axes. The first axis runs along a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tensor<'a> {
    start: *const u8,
    bytes: usize,
    pub(crate) format: Format,
    pub(crate) shape: [usize; 4],
    /// In bytes. The first is from one block to the next.
    pub(crate) strides: [usize; 4],
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow of plain bytes.
unsafe impl Send for Tensor<'_> {}
// SAFETY: as above.
unsafe impl Sync for Tensor<'_> {}

impl<'a> Tensor<'a> {
    /// `None` if it is empty, splits a block or reaches beyond `data`.
    pub fn new<T: Pod>(
        data: &'a [T],
        format: Format,
        shape: [usize; 4],
        strides: [usize; 4],
    ) -> Option<Self> {
        // SAFETY: it is returned only if it lies within the borrowed slice.
        let tensor = unsafe { Self::from_raw(data.as_ptr().cast(), format, shape, strides) };
        tensor.filter(|tensor| tensor.bytes <= size_of_val(data))
    }

    /// One whose values lie side by side.
    pub fn dense<T: Pod>(data: &'a [T], format: Format, shape: [usize; 4]) -> Option<Self> {
        let row = format.bytes(shape[0]);
        let plane = row.checked_mul(shape[1])?;
        Self::new(data, format, shape, [format.block().1, row, plane, plane.checked_mul(shape[2])?])
    }

    /// # Safety
    /// Whenever a job that has the tensor runs, its bytes are readable and nothing writes to them.
    /// The one exception is an operation that says it can work in place.
    pub unsafe fn from_raw(
        start: *const u8,
        format: Format,
        shape: [usize; 4],
        strides: [usize; 4],
    ) -> Option<Self> {
        let (length, mut bytes) = format.block();
        if !shape[0].is_multiple_of(length) || start.is_null() {
            return None;
        }
        shape.iter().try_fold(4_usize, |size, &count| size.checked_mul(count))?;
        for (count, stride) in [shape[0] / length, shape[1], shape[2], shape[3]].iter().zip(strides)
        {
            bytes = bytes.checked_add(count.checked_sub(1)?.checked_mul(stride)?)?;
        }
        Some(Self { start, bytes, format, shape, strides, borrow: PhantomData })
    }

    /// The bytes from its first value to the end of its last.
    pub fn size(&self) -> usize {
        self.bytes
    }

    /// Whether the blocks of each row lie side by side.
    pub(crate) fn has_dense_rows(&self) -> bool {
        self.strides[0] == self.format.block().1
    }

    pub(crate) fn rows(&self) -> usize {
        self.shape[1..].iter().product()
    }

    /// Where a row starts, by its place on the last three axes.
    #[inline(always)]
    pub(crate) fn offset(&self, [row, plane, batch]: [usize; 3]) -> usize {
        row * self.strides[1] + plane * self.strides[2] + batch * self.strides[3]
    }

    /// The place of a row, by its number among all rows.
    #[inline(always)]
    pub(crate) fn place(&self, index: usize) -> [usize; 3] {
        let [_, rows, planes, _] = self.shape;
        if index < rows {
            [index, 0, 0]
        } else {
            [index % rows, index / rows % planes, index / rows / planes]
        }
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, offset: usize, length: usize) -> &[u8] {
        assert!(offset <= self.bytes && length <= self.bytes - offset);
        // SAFETY: the range is within the tensor, whose constructors vouch for its bytes.
        unsafe { std::slice::from_raw_parts(self.start.add(offset), length) }
    }

    /// A whole row of a tensor with dense rows.
    #[inline(always)]
    pub(crate) fn row(&self, place: [usize; 3]) -> &[u8] {
        self.bytes(self.offset(place), self.format.bytes(self.shape[0]))
    }

    /// An address to prefetch, which may lie outside the tensor.
    #[inline(always)]
    pub(crate) fn address(&self, offset: usize) -> usize {
        self.start.addr().wrapping_add(offset)
    }
}

/// Memory that a job's tasks write, each to its own part. A result's values lie side by side.
#[derive(Debug)]
pub struct Output<'a> {
    start: *mut u8,
    bytes: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it is an exclusive borrow of plain bytes.
unsafe impl Send for Output<'_> {}
// SAFETY: a shared one gives access only through unsafe methods, whose callers rule out races.
unsafe impl Sync for Output<'_> {}

impl<'a> Output<'a> {
    /// Borrows `data` for a job's result.
    pub fn new<T: Pod>(data: &'a mut [T]) -> Self {
        Self { start: data.as_mut_ptr().cast(), bytes: size_of_val(data), borrow: PhantomData }
    }

    /// # Safety
    /// Whenever a job that has it runs, the bytes are writable and nothing else uses them. The one
    /// exception is the input of an operation that says it can work in place.
    pub unsafe fn from_raw(start: *mut u8, bytes: usize) -> Self {
        Self { start, bytes, borrow: PhantomData }
    }

    /// Whether it is exactly the room for a result of this shape.
    pub(crate) fn fits<T>(&self, shape: &[usize]) -> bool {
        let bytes = shape.iter().try_fold(size_of::<T>(), |size, &count| size.checked_mul(count));
        bytes == Some(self.bytes) && self.start.cast::<T>().is_aligned()
    }

    #[inline(always)]
    fn checked<T>(&self, start: usize, count: usize) -> *mut T {
        let (first, room) = (self.start.cast::<T>(), self.bytes / size_of::<T>());
        assert!(start <= room && count <= room - start && first.is_aligned());
        first.wrapping_add(start)
    }

    /// # Safety
    /// Nothing else uses these values while the slice lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "the caller keeps the parts apart")]
    pub(crate) unsafe fn part<T: Pod>(&self, start: usize, count: usize) -> &mut [T] {
        // SAFETY: the range is checked, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.checked(start, count), count) }
    }

    /// # Safety
    /// Nothing writes to these values while the slice lives.
    #[inline(always)]
    pub(crate) unsafe fn written<T: Pod>(&self, start: usize, count: usize) -> &[T] {
        // SAFETY: the range is checked, and the caller rules out writers.
        unsafe { std::slice::from_raw_parts(self.checked(start, count), count) }
    }

    /// The address of a float, to prefetch.
    #[inline(always)]
    pub(crate) fn address(&self, index: usize) -> usize {
        self.start.addr().wrapping_add(4 * index)
    }
}
