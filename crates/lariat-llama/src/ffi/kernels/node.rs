//! A safe view of a graph's node, and its memory as the kernels take it.

use std::ops::Range;

use lariat_kernels::{Format, Output, Tensor};
use llama_cpp_sys_4 as sys;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(*mut sys::ggml_tensor);

impl Node {
    /// # Safety
    /// The tensor and its sources stay live and unchanged while the node is used. A job that is made
    /// from its memory runs only as its graph is computed, at a node where that memory is allocated.
    pub unsafe fn new(raw: *mut sys::ggml_tensor) -> Self {
        Self(raw)
    }

    pub fn raw(self) -> *mut sys::ggml_tensor {
        self.0
    }

    fn get(&self) -> &sys::ggml_tensor {
        // SAFETY: the promise of `new`.
        unsafe { &*self.0 }
    }

    pub fn op(self) -> sys::ggml_op {
        self.get().op
    }

    pub fn source(self, index: usize) -> Option<Self> {
        Some(self.get().src[index]).filter(|source| !source.is_null()).map(Self)
    }

    pub fn sources(self) -> impl Iterator<Item = Self> {
        self.get().src.into_iter().filter(|source| !source.is_null()).map(Self)
    }

    pub fn param(self, index: usize) -> i32 {
        self.get().op_params[index]
    }

    pub fn float_param(self, index: usize) -> f32 {
        f32::from_bits(self.param(index) as u32)
    }

    pub fn shape(self) -> [usize; 4] {
        self.get().ne.map(|count| count as usize)
    }

    pub fn strides(self) -> [usize; 4] {
        self.get().nb
    }

    pub fn values(self) -> usize {
        self.shape().iter().product()
    }

    /// Whether ggml does work for it. A graph can hold branches that are not computed.
    pub fn is_computed(self) -> bool {
        use sys::{
            GGML_OP_NONE, GGML_OP_PERMUTE, GGML_OP_RESHAPE, GGML_OP_TRANSPOSE, GGML_OP_VIEW,
        };
        self.get().flags & sys::GGML_TENSOR_FLAG_COMPUTE as i32 != 0
            && !matches!(
                self.op(),
                GGML_OP_NONE | GGML_OP_VIEW | GGML_OP_RESHAPE | GGML_OP_PERMUTE | GGML_OP_TRANSPOSE
            )
    }

    /// Whether the graph's caller reads it.
    pub fn is_result(self) -> bool {
        self.get().flags & sys::GGML_TENSOR_FLAG_OUTPUT as i32 != 0
    }

    pub fn is_view(self) -> bool {
        !self.get().view_src.is_null()
    }

    pub fn addresses(self) -> Range<usize> {
        let start = self.get().data.addr();
        // SAFETY: the tensor is live.
        start..start + unsafe { sys::ggml_nbytes(self.0) }
    }

    pub fn overlaps(self, other: &Range<usize>) -> bool {
        let own = self.addresses();
        own.start < other.end && other.start < own.end
    }

    pub fn is_contiguous(self) -> bool {
        // SAFETY: the tensor is live.
        unsafe { sys::ggml_is_contiguous(self.0) }
    }

    pub fn format(self) -> Option<Format> {
        Some(match self.get().type_ {
            // ggml sets this on weights that it has repacked.
            _ if !self.get().extra.is_null() => return None,
            sys::GGML_TYPE_F32 => Format::F32,
            sys::GGML_TYPE_F16 => Format::F16,
            sys::GGML_TYPE_BF16 => Format::BF16,
            sys::GGML_TYPE_I32 => Format::I32,
            sys::GGML_TYPE_Q8_0 => Format::Q8_0,
            sys::GGML_TYPE_Q4_0 => Format::Q4_0,
            sys::GGML_TYPE_Q5_0 => Format::Q5_0,
            sys::GGML_TYPE_Q4_K => Format::Q4_K,
            sys::GGML_TYPE_Q5_K => Format::Q5_K,
            sys::GGML_TYPE_Q6_K => Format::Q6_K,
            _ => return None,
        })
    }

    pub fn tensor(self) -> Option<Tensor<'static>> {
        self.tensor_as(self.shape(), self.strides())
    }

    /// Its memory in another shape, if that lies within it.
    pub fn tensor_as(self, shape: [usize; 4], strides: [usize; 4]) -> Option<Tensor<'static>> {
        // SAFETY: the promise of `new`. ggml lets a node write over a source only for the functions
        // of each value, which can work in place.
        let tensor =
            unsafe { Tensor::from_raw(self.get().data.cast(), self.format()?, shape, strides) };
        tensor.filter(|tensor| tensor.size() <= self.addresses().len())
    }

    /// Its memory, if it has this format and no gaps.
    pub fn output(self, format: Format) -> Option<Output<'static>> {
        self.output_start(format, self.addresses().len())
    }

    /// The first bytes of that.
    pub fn output_start(self, format: Format, bytes: usize) -> Option<Output<'static>> {
        let start = self.get().data;
        let fits = self.format() == Some(format)
            && self.is_contiguous()
            && bytes <= self.addresses().len();
        // SAFETY: as for `tensor_as`.
        (fits && !start.is_null()).then(|| unsafe { Output::from_raw(start.cast(), bytes) })
    }
}
